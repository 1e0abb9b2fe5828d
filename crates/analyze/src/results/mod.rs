//! What `report`, `diff` and `table` say, and the statistics behind it.
//!
//! Each takes [`Source`]s, cuts them into trials (a run of the load, less its warm-up), and
//! returns plain data for the renderers.

mod comparison;
mod correlated;
mod course;
mod diff;
mod dips;
mod hosts;
mod outcome;
mod pairing;
mod report;
mod selection;
mod shifts;
pub mod stats;
mod table;
mod trial;

pub use comparison::{Basis, Comparison, Judgement, MARGIN, Verdict};
pub use correlated::Correlated;
pub use course::{Course, Load, Steadiness};
pub use diff::{Diff, Side};
pub use dips::{Dip, DipGroup};
pub use hosts::{HeldUp, Host, Hosts, SharedDip, Track};
pub use outcome::{Errors, Gate, Latency, Outcome, Regression, SteadinessChange};
pub use pairing::Pair;
pub use report::{Moment, Report, RunLine};
pub use selection::{Bound, Error, Selection, Source};
pub use shifts::{Scale, Shift, Shifts};
pub use table::{Cell, Layout, Scaling, Table};
