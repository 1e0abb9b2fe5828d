//! `hostprof record`.

mod command;
mod status;

pub use command::Args;
