//! Summaries, time budgets, dips and diffs of hostprof recordings. Pure: it does no I/O.

pub mod causes;
pub mod host;
pub mod results;
pub mod threads;
pub mod throughput;
pub mod units;
pub mod views;
