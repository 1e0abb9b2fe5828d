//! The target's CPU time for each unit of work, which is steadier than throughput.

use super::comparison::{Comparison, Sense};
use super::selected::SelectedRun;
use super::{Gate, turns};
use crate::stats::Estimate;
use crate::threads::metric_seconds;
use hostprof_recording::metrics::{TARGET_CPU_SYSTEM, TARGET_CPU_USER};

/// In seconds. None unless every run has a feed and the target's CPU time.
pub(super) fn compare(before: &[SelectedRun], after: &[SelectedRun], gate: Gate) -> Option<Comparison> {
    let rules = gate.rules(turns::alternate(before, after));
    let [before, after] = [before, after].map(|side| side.iter().map(estimate).collect::<Option<Vec<_>>>());
    Comparison::of(&before?, &after?, Sense::MoreIsSlower, rules)
}

/// Each tick is one observation, and weighs as much as its work.
fn estimate(selected: &SelectedRun) -> Option<Estimate> {
    let (run, recording) = (selected.run?, selected.recording());
    let (mut observed, mut cpu) = (Vec::new(), 0.0);
    for tick in selected.span.ticks.iter().cloned().flatten() {
        let ticks = std::array::from_fn::<_, 1, _>(|_| tick..tick + 1);
        let seconds = |metric| metric_seconds(recording, metric, &ticks);
        let Some((user, system)) = seconds(&TARGET_CPU_USER).zip(seconds(&TARGET_CPU_SYSTEM)) else {
            continue;
        };
        // What a tick with no work spent is carried to the next that has some.
        cpu += user + system;
        if let Some(ops) = run.work(recording, &ticks).map(|work| work.ops).filter(|ops| *ops > 0.0) {
            observed.push((std::mem::take(&mut cpu) / ops, ops));
        }
    }
    Estimate::of_windows(&observed).filter(|estimate| estimate.mean > 0.0)
}
