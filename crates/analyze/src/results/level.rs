//! A run outside its dips: the level that it holds, and the cliffs and decays of that level.

use super::selected::{SelectedRun, bounds};
use crate::Span;
use crate::stats::{self, Estimate, Move, Shortfall, Trend};
use crate::throughput::Window;
use serde::Serialize;
use std::ops::Range;

/// A run ends at the level of this last part of it.
const ENDING_PARTS: usize = 10;
const LEAST_ENDING_WINDOWS: usize = 4;
/// A run that has recovered from a dip may still be this share below its level.
const TAIL: f64 = 0.25;

/// A cliff, a decay, or the like upwards. Rates are per second.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct LevelChange {
    pub start_s: f64,
    /// The same as `start_s` for a step.
    pub end_s: f64,
    pub from: f64,
    pub to: f64,
}

/// The places in `all_windows` that lie after the warm-up and between the shortfalls.
fn between_dips(selected: &SelectedRun) -> Vec<Range<usize>> {
    let shortfalls = &selected.shortfalls;
    let (first, end) = (selected.all_windows.len() - selected.windows.len(), selected.all_windows.len());
    let starts = [first].into_iter().chain(shortfalls.iter().map(|dip| dip.affected.end.max(first)));
    let ends = shortfalls.iter().map(|dip| dip.affected.start).chain([end]);
    starts.zip(ends).map(|(start, end)| start..end).filter(|range| !range.is_empty()).collect()
}

fn windows<'a>(selected: &SelectedRun<'a>) -> Vec<&'a Window> {
    between_dips(selected).into_iter().flat_map(|range| &selected.all_windows[range]).collect()
}

/// `windows` are pairs of value and weight.
fn estimate(windows: &[(f64, f64)]) -> Option<Estimate> {
    let values: Vec<f64> = windows.iter().map(|(value, _)| *value).collect();
    match Trend::of(&values) {
        Some(trend) => Estimate::around_trend(windows, &trend.residuals(&values)),
        None => Estimate::of_windows(windows),
    }
}

pub(super) fn throughput(selected: &SelectedRun) -> Option<Estimate> {
    let rates: Vec<_> = windows(selected).iter().map(|window| (window.rate(), window.seconds())).collect();
    estimate(&rates).or_else(|| selected.throughput())
}

/// The mean of a latency that windows report. Under a fixed rate a stall may show in latency alone,
/// so its spikes are left out as dips are.
pub(super) fn latency(selected: &SelectedRun, of: fn(&Window) -> Option<f64>) -> Option<Estimate> {
    let known = windows(selected).into_iter().filter_map(|window| Some((of(window)?, window.ops)));
    let mut known: Vec<_> = known.collect();
    if selected.run?.fixed_rate {
        // These are no counts, and are made large so that they are not taken for few.
        let speeds: Vec<f64> = known.iter().map(|(latency, _)| 1e9 / latency.max(1e-9)).collect();
        for spike in stats::find_dips(&speeds, 0, 1.0) {
            known[spike.affected].iter_mut().for_each(|(_, weight)| *weight = 0.0);
        }
    }
    known.retain(|(_, weight)| *weight > 0.0);
    estimate(&known).or_else(|| selected.estimate(|window| Some((of(window)?, window.ops))))
}

/// Those after the run has settled, in order of time.
pub(super) fn changes(selected: &SelectedRun) -> Vec<LevelChange> {
    let windows = windows(selected);
    let rates: Vec<f64> = windows.iter().map(|window| window.rate()).collect();
    let Some(trend) = Trend::of(&rates) else { return Vec::new() };
    let change = |found: Move| {
        let [first, last] = found.windows.map(|at| windows[at]);
        let (start_s, end_s) =
            if found.is_step() { (last.start_s, last.start_s) } else { (first.start_s, last.end_s) };
        LevelChange { start_s, end_s, from: found.from.max(0.0), to: found.to.max(0.0) }
    };
    let settled_s = selected.all_windows[selected.settling].end_s;
    // A small move at the end of a dip from which the run recovered is that dip's tail.
    let is_tail = |found: &Move| {
        let ends = found.windows.map(|at| windows[at]);
        let ends_here =
            |dip: &Shortfall| dip.recovers && ends.contains(&&selected.all_windows[dip.affected.end]);
        let is_short = found.is_step() || found.to > found.from;
        is_short
            && found.size() < TAIL * found.from.max(found.to)
            && selected.shortfalls.iter().any(ends_here)
    };
    let changes = trend.moves(stats::mean(&rates)).into_iter().filter(|found| !is_tail(found)).map(change);
    changes.filter(|it| it.end_s > settled_s || it.to < it.from).collect()
}

/// The throughput at which the run ends.
pub(super) fn ending(selected: &SelectedRun) -> Option<f64> {
    let windows = windows(selected);
    let count = (windows.len() / ENDING_PARTS).max(LEAST_ENDING_WINDOWS);
    stats::median(windows.iter().rev().take(count).map(|window| window.rate()))
}

/// The ticks that no dip touches, and their work.
pub(super) fn span<'a>(selected: &SelectedRun<'a>) -> Span<'a> {
    if selected.shortfalls.is_empty() {
        return selected.span.clone();
    }
    // A tick counts by its middle, and may reach half its length into a dip.
    let inset_s = selected.recording().header.interval_us as f64 / 1e6 * 0.4;
    let spans = between_dips(selected).into_iter().map(|range| bounds(&selected.all_windows[range]));
    selected.part(spans.map(|(from_s, to_s)| (from_s + inset_s, to_s - inset_s)))
}
