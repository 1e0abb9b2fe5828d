//! `hostprof record`.

mod command;
mod options;
mod status;

pub use command::Args;
pub use hostprof_recorder::{Parties, Plan, say};
pub use options::{RecorderArgs, parse_label};
