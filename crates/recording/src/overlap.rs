//! When two feeds are one benchmark, restarted or counted twice. The live views, the sidecar and the
//! analysis all go by these rules.

use crate::feed::{Feed, Side};
use std::collections::BTreeMap;
use std::time::Duration;

/// A load or a server that is back within this time was restarted, and its run goes on.
pub const LONGEST_RESTART: Duration = Duration::from_secs(120);

/// Whether two pairs of tool and labels are of one test. A label that only one has is no difference.
pub fn is_same_test(
    one: (&str, &BTreeMap<String, String>),
    other: (&str, &BTreeMap<String, String>),
) -> bool {
    one.0 == other.0 && one.1.iter().all(|(key, value)| other.1.get(key).is_none_or(|theirs| theirs == value))
}

impl Feed {
    /// Whether this may be the output of `inner` read a second time, on its way out of a command.
    pub fn may_echo(&self, inner: &Self) -> bool {
        !self.nested && inner.nested && self.tool == inner.tool
    }

    /// Whether another of the feeds that are open, by number, counts the same work.
    pub fn is_counted_twice<'a>(&self, number: u64, mut open: impl Iterator<Item = (u64, &'a Self)>) -> bool {
        open.any(|(other_number, other)| match self.side {
            Side::Server => other.side == Side::Server && other.unit == self.unit && other_number < number,
            Side::Client => self.may_echo(other),
        })
    }
}
