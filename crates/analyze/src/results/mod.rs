//! What `report`, `diff` and `table` say, and the statistics behind it.
//!
//! Each takes [`Source`]s, cuts them into trials (a run of the load, less its warm-up), and
//! returns plain data for the renderers.

mod broken;
mod comparison;
mod correlated;
mod course;
mod diff;
mod dips;
#[cfg(test)]
mod false_alarms;
mod gate;
mod hosts;
mod level;
mod outcome;
mod pairing;
mod report;
mod selection;
mod shifts;
mod stalls;
pub mod stats;
mod table;
mod trial;
mod warm_up;

pub use broken::{Break, BreakKind};
pub use comparison::{Basis, Comparison, Judgement, MARGIN, Sides, Verdict, Which};
pub use correlated::Correlated;
pub use course::{Course, Load, Steadiness};
pub use diff::{Diff, Side};
pub use dips::{Dip, DipGroup};
pub use gate::{Gate, Ground, Regression};
pub use hosts::{HeldUp, Host, Hosts, SharedDip, Track};
pub use level::LevelChange;
pub use outcome::{Errors, Figure, Latency, Outcome, Reservation};
pub use pairing::Pair;
pub use report::{Moment, Report, RunLine};
pub use selection::{Bound, Error, Selection, Source};
pub use shifts::{Scale, Shift, Shifts};
pub use stalls::{Stalls, SteadinessChange};
pub use table::{Cell, Layout, Scaling, Table};
pub use warm_up::WarmUp;
