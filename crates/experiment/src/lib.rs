//! The loop of `hostprof ab`: it runs each side's command and the load, records, and keeps the rounds.
//!
//! `live` alternates the sides under one running load, and `turns` runs the load once for each turn. When
//! to stop and how long a slice must be is decided in `hostprof_analyze::experiment`.

mod directory;
mod experiment;
mod live;
mod meters;
mod output;
mod run;
mod switch;
mod targets;
mod turns;

pub use directory::{JOURNAL, read_journal};
pub use experiment::{Options, Progress};
pub use run::{Finished, run};
