//! The stacks that an export holds.

use crate::views::{Sampled, StackFilter, stacks};
use hostprof_analyze::threads::Profile;

pub struct Stacks<'a> {
    /// Each statement's part of the stacks, or all of them with no statement.
    pub parts: Vec<(Option<&'a str>, Profile)>,
    pub filter: StackFilter,
    /// A stack's statement is its outermost frame.
    pub rooted_in_statements: bool,
}

impl Stacks<'_> {
    /// Each with its statement.
    pub(super) fn iter(&self) -> impl Iterator<Item = (Option<&str>, Sampled<'_>)> {
        let parts = self.parts.iter();
        parts.flat_map(|(statement, part)| stacks(part, self.filter).map(|sampled| (*statement, sampled)))
    }
}
