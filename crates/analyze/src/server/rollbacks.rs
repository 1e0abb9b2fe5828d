//! How many attempts the server rolled back.

use super::measured::Side;
use crate::Span;
use hostprof_known::counters::Topic;

/// For each unit of work. None where the server's counters were not read.
pub fn rollbacks_per_op(run: &Span) -> Option<f64> {
    let side = Side::of(std::slice::from_ref(run), true)?;
    // What no setting bears on, such as a count of error replies, is no conflict between transactions.
    let is_conflict = |name| {
        side.known
            .meaning(name)
            .is_some_and(|it| it.topic == Topic::Retry && it.preference == 0 && !it.settings.is_empty())
    };
    let counts = side.counters.iter().filter(|(counter, it)| !it.is_level && is_conflict(&counter.name));
    Some(counts.map(|(_, it)| it.value).fold(0.0, f64::max) / side.ops_per_second?)
}
