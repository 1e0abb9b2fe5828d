//! `hostprof record`, and the recorder that it shares with `top` and `serve`.

mod alarm;
mod command;
mod ending;
mod options;
mod output;
pub mod processes;
mod recorder;
mod schedule;
mod stacks;
mod status;
mod target;

pub use alarm::Alarm;
pub use command::Args;
pub use hostprof_collect::sched::Parties;
pub use options::{RecorderArgs, parse_duration, parse_label};
pub use recorder::{Plan, Recorder};
pub use status::{say, say_what_is_missing};
pub use target::TargetArgs;
