//! Why time was lost: the time of a unit of work split among causes, and two such splits subtracted.

mod explanation;

pub use explanation::*;

/// Where the time of one unit of work goes. None if nothing about the target was measured.
pub fn budget(_runs: &[Stretch]) -> Option<Explanation> {
    None
}

/// What makes up the change from `before` to `after`: two sets of runs, or a dip's surroundings
/// and the dip. None if nothing about the target was measured on one side.
pub fn explain(_before: &[Stretch], _after: &[Stretch]) -> Option<Explanation> {
    None
}
