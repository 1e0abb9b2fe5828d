//! `hostprof serve`, the recorder that runs all the time, and the commands that read what it keeps.

mod clock_range;
mod command;
mod config;
mod lookup;
mod metrics;
mod routing;
mod runs;
mod service;
mod sink;
mod store;
mod track;
mod watch;

pub use command::Args;
pub use lookup::look_up;
pub use runs::RunsArgs;
