//! Runs of two sides that were made in turns.

use super::broken::{self, Break};
use super::comparison::{Basis, Comparison};
use super::selected::{SelectedRecording, SelectedRun};
use crate::stats::student;

/// Two pairs leave one degree of freedom, which costs more than pairing gains.
const LEAST_PAIRS: usize = 3;

/// Whether the runs, as they are given, make pairs of which each was over before the next began.
pub(super) fn alternate(before: &[SelectedRun], after: &[SelectedRun]) -> bool {
    let pair = |(one, other): (&SelectedRun, &SelectedRun)| {
        let (one, other) = (started_us(one)?, started_us(other)?);
        Some((one.min(other), one.max(other)))
    };
    let pairs: Option<Vec<_>> = before.iter().zip(after).map(pair).collect();
    before.len() == after.len()
        && before.len() >= LEAST_PAIRS
        && pairs.is_some_and(|pairs| pairs.array_windows().all(|[earlier, later]| earlier.1 < later.0))
}

/// Puts each side in order of time, if the sides then alternate.
pub(super) fn line_up<'a>(before: &mut Vec<SelectedRun<'a>>, after: &mut Vec<SelectedRun<'a>>) {
    let [first, second] = [&*before, &*after].map(|side| {
        let mut runs = side.clone();
        runs.sort_by_key(started_us);
        runs
    });
    if alternate(&first, &second) {
        (*before, *after) = (first, second);
    }
}

fn started_us(selected: &SelectedRun) -> Option<i64> {
    let offset_s = selected.all_windows.first().map_or(0.0, |first| first.start_s);
    selected.recording().header.started_unix_us?.checked_add((offset_s * 1e6) as i64)
}

/// None with one run a side, which says nothing about how runs differ.
pub(super) fn more_runs(comparison: &Comparison, runs: usize, margin: f64) -> Option<usize> {
    let sides = match comparison.basis {
        Basis::PairedRuns => 1,
        Basis::BetweenRuns if runs > 1 => 2,
        _ => return None,
    };
    let critical = |runs: usize| student(0.05, (sides * (runs - 1)) as f64);
    Some(comparison.needed(runs, critical(runs), margin, |runs| Some(critical(runs)))? - runs)
}

/// The start and end of a recording's longest run, without its warm-up, and what is broken in the recording.
pub(crate) fn outline<'a>(input: &'a SelectedRecording<'a>) -> ((f64, f64), Vec<Break>) {
    let runs = input.runs();
    let longest = runs.iter().rev().max_by(|a, b| a.whole_seconds().total_cmp(&b.whole_seconds()));
    (longest.map_or((input.from_s, input.to_s), SelectedRun::bounds), broken::in_recording(input, &runs))
}
