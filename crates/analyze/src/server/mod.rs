//! What the server's own counters and catalog say of a run, and of the difference between two.

mod changes;
mod figures;
mod indexes;
mod measured;
mod rollbacks;
mod setup;
#[cfg(test)]
mod tests;

pub use changes::{CounterChange, ServerDiff, compare, surges};
pub use figures::{CounterFigure, figures};
pub use hostprof_known::counters::Topic;
pub use indexes::{IndexChange, Presence, changed_during, indexes};
pub(crate) use rollbacks::rollbacks_per_op;
pub use setup::{Server, Setup};
