//! The indexes that a run had, and those that came or went.

use crate::Span;
use hostprof_recording::{Catalog, Index};
use serde::Serialize;
use std::collections::BTreeSet;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Presence {
    /// Dropped, or made invisible or invalid.
    Gone,
    New,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct IndexChange {
    pub change: Presence,
    pub name: String,
    pub table: String,
    pub columns: Vec<String>,
}

/// The lists that were read by the end of a span, or else the first one after it.
fn catalogs<'a>(span: &Span<'a>) -> Vec<&'a Catalog> {
    let last_tick = span.ticks.last().and_then(|ticks| ticks.end.checked_sub(1));
    let end_us = last_tick.map_or(u64::MAX, |tick| span.recording.tick_ends_us[tick]);
    let listed = span.recording.server.catalogs.iter().filter(|catalog| catalog.indexes.is_some());
    listed
        .enumerate()
        .filter(|(place, catalog)| *place == 0 || catalog.at_us <= end_us)
        .map(|(_, catalog)| catalog)
        .collect()
}

/// As they were at the end of a run. None if they were not read.
pub fn indexes(span: &Span) -> Option<Vec<Index>> {
    catalogs(span).last()?.indexes.clone()
}

/// Those that every run of one side has, and no run of the other.
pub(super) fn changes(before: &[Span], after: &[Span]) -> Vec<IndexChange> {
    let [before, after] =
        [before, after].map(|runs| Vec::from_iter(runs.iter().filter_map(|run| catalogs(run).pop())));
    between(&before, &after)
}

pub fn changed_during(span: &Span) -> Vec<IndexChange> {
    // The list from before a load began may be stale, and is read again within this time.
    const SETTLED_S: f64 = 3.0;
    let start_s = span
        .ticks
        .iter()
        .find(|ticks| !ticks.is_empty())
        .map_or(0.0, |ticks| span.recording.tick_span(ticks.start).0);
    let catalogs = catalogs(span);
    let settled = catalogs.iter().rfind(|catalog| catalog.at_us as f64 / 1e6 <= start_s + SETTLED_S);
    settled
        .or(catalogs.first())
        .zip(catalogs.last())
        .map_or(Vec::new(), |(first, last)| between(&[first], &[last]))
}

fn between(before: &[&Catalog], after: &[&Catalog]) -> Vec<IndexChange> {
    fn sets<'a>(side: &[&'a Catalog]) -> Vec<BTreeSet<&'a Index>> {
        side.iter().map(|catalog| catalog.indexes.iter().flatten().collect()).collect()
    }
    let Some((first, second)) = before.first().zip(after.first()) else { return Vec::new() };
    let (before, after) = (sets(before), sets(after));
    let tables = BTreeSet::from_iter(before[0].iter().map(|index| &index.table));
    // Lists of two unrelated databases say nothing about each other.
    if first.database != second.database && !after[0].iter().any(|index| tables.contains(&index.table)) {
        return Vec::new();
    }
    let only_in = |side: &[BTreeSet<&Index>], other: &[BTreeSet<&Index>], change| {
        let is_own = |index: &&&Index| {
            side.iter().all(|run| run.contains(*index)) && other.iter().all(|run| !run.contains(*index))
        };
        let own = side[0].iter().filter(is_own).map(|index| (*index).clone());
        Vec::from_iter(own.map(|Index { table, name, columns }| IndexChange { change, name, table, columns }))
    };
    [only_in(&before, &after, Presence::Gone), only_in(&after, &before, Presence::New)].concat()
}
