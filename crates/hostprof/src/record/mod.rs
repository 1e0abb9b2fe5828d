//! `hostprof record`, and the recorder that it shares with `top` and `serve`.

mod recorder;
mod schedule;
mod stacks;

pub use hostprof_collect::sched::Parties;
pub use recorder::{Plan, Recorder};
