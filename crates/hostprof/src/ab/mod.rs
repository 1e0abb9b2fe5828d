//! `hostprof ab`.

mod command;
mod status;

pub use command::Args;
