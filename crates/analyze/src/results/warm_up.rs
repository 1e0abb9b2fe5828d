//! One warm-up for all runs that are compared, so that the cut itself makes no difference.

use super::selected::{SelectedRun, rates};
use crate::{Sides, Which, stats};
use serde::Serialize;

/// A side warms up much more slowly if it takes this many times as long, and also this many windows
/// and this share of the run more.
const SLOWER_TIMES: f64 = 2.0;
const SLOWER_WINDOWS: f64 = 3.0;
const SLOWER_SHARE: f64 = 0.05;
/// A start that averages more than this share of the level is hardly a warm-up.
const NEAR_LEVEL: f64 = 0.85;

#[derive(Clone, Copy, Debug, Serialize)]
pub struct WarmUp {
    /// From the start of every run.
    pub left_out_s: f64,
    /// How long each side's median run takes to rise to its level.
    pub settles_s: Sides<f64>,
    /// The side that takes much longer than the other.
    pub slower: Option<Which>,
}

/// Leaves out as much of each as the slowest needs and all can spare.
pub(super) fn align<'a: 'b, 'b>(runs: impl IntoIterator<Item = &'b mut SelectedRun<'a>>) {
    let runs = Vec::from_iter(runs);
    let needed_s = runs.iter().map(|selected| selected.seconds_of(selected.settling)).fold(0.0, f64::max);
    let cut_s =
        runs.iter().map(|selected| selected.seconds_of(selected.most_warm_up())).fold(needed_s, f64::min);
    for selected in runs {
        let middle_s = |window: usize| selected.seconds_of(window).midpoint(selected.seconds_of(window + 1));
        let windows = (0..selected.most_warm_up()).take_while(|window| middle_s(*window) < cut_s).count();
        selected.leave_out(windows);
    }
}

impl WarmUp {
    /// None if no run has one.
    pub(super) fn of(runs: Sides<&[SelectedRun]>) -> Option<Self> {
        let all = || runs.before.iter().chain(runs.after);
        let most = |of: &dyn Fn(&SelectedRun) -> f64| all().map(of).fold(0.0, f64::max);
        let settles_s = runs.map(|side| stats::median(side.iter().map(rise_s)).unwrap_or(0.0));
        let least_s = most(&|selected| {
            (SLOWER_WINDOWS * selected.window_s()).max(SLOWER_SHARE * selected.whole_seconds())
        });
        let lags = |one_s: f64, other_s: f64| one_s >= SLOWER_TIMES * other_s && one_s - other_s >= least_s;
        let slower = match () {
            () if lags(settles_s.after, settles_s.before) && starts_low(runs.after) => Some(Which::After),
            () if lags(settles_s.before, settles_s.after) && starts_low(runs.before) => Some(Which::Before),
            () => None,
        };
        let left_out_s = most(&|selected| selected.warm_up_s());
        (left_out_s > 0.0 || slower.is_some()).then_some(Self { left_out_s, settles_s, slower })
    }
}

fn starts_low(side: &[SelectedRun]) -> bool {
    side.iter().any(|selected| {
        let (early, late) = selected.all_windows.split_at(selected.settling);
        stats::median(rates(late)).is_some_and(|level| stats::mean(&rates(early)) < NEAR_LEVEL * level)
    })
}

/// A run that starts fast and then settles has not been slow to warm up.
fn rise_s(selected: &SelectedRun) -> f64 {
    let (early, late) = selected.all_windows.split_at(selected.settling);
    let rises = early.first().zip(late.first()).is_some_and(|(first, settled)| first.rate() < settled.rate());
    if rises { selected.seconds_of(selected.settling) } else { 0.0 }
}
