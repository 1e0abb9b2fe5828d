//! Turns recordings into figures. It does no I/O, and `hostprof-render` puts its results into words.
//!
//! Data flows one way: [`stats`] → [`throughput`], [`threads`], [`host`], [`server`] → [`cpu`], [`budget`] → [`causes`] → [`results`]
//! → [`experiment`].

pub mod budget;
mod cause;
pub mod causes;
pub mod cpu;
pub mod experiment;
pub mod host;
pub mod live;
pub mod results;
pub mod server;
mod sides;
mod span;
pub mod stats;
pub mod threads;
pub mod throughput;
pub mod ticks;

pub use cause::Cause;
pub use hostprof_known::activities::Activity;
pub use sides::{Sides, Which};
pub use span::Span;
