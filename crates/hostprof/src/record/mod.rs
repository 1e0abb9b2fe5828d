//! `hostprof record`.

mod command;
mod status;

pub use crate::arguments::{RecorderArgs, parse_label};
pub use command::Args;
