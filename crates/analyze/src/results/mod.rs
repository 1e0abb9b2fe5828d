//! What `report`, `diff` and `table` find.
//!
//! A recording's feeds are joined into runs. A selection cuts each to a selected run, which leaves out its
//! warm-up and counts as one observation. A [`RunSummary`] holds the figures of one.

mod broken;
mod companions;
mod comparison;
mod correlated;
mod cpu_cost;
mod diff;
mod dips;
#[cfg(test)]
mod false_alarms;
mod gate;
mod hosts;
mod labels;
mod level;
mod outcome;
mod pairing;
mod percentiles;
mod problems;
mod report;
mod rounds;
mod selected;
mod selection;
mod stalls;
mod steadiness;
mod summary;
mod table;
mod thread_time;
mod turns;
mod warm_up;

pub use broken::{Break, BreakKind};
pub use companions::Companion;
pub use comparison::{Basis, Comparison, Errors, Judgement, Verdict};
pub use correlated::Correlated;
pub use diff::{Diff, Side};
pub use dips::{Dip, DipGroup};
pub use gate::{Gate, Ground, Regression};
pub use hosts::{HeldUp, Host, Hosts, SharedDip, Track};
pub use level::LevelChange;
pub use outcome::{Figure, Latency, Outcome, Reservation};
pub use pairing::Pair;
pub use percentiles::{Percentile, PercentileChange, PercentileName, PercentileSource};
pub use problems::{Error, UnlikeUnits, Warning};
pub use report::{Moment, Report, RunLine};
pub use rounds::{Meter, Pace, Part, Parts, RoundValues, Rounds, Slicing, StoppedBy};
pub use selected::SelectedRecording;
pub use selection::{Bound, Selection, Source};
pub use stalls::Stalls;
pub use steadiness::{Steadiness, SteadinessChange};
pub use summary::{RunSummary, ThroughputSummary};
pub use table::{Cell, Layout, Scaling, Table};
pub use thread_time::{Scale, ThreadTimeDiff, TimeChange};
pub(crate) use turns::outline;
pub use warm_up::WarmUp;
