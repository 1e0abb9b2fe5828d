//! Why time was lost: the time of a unit of work split among causes, and two such splits subtracted.
//! `docs/architecture.md` explains the accounting.

mod advice;
mod client;
mod evidence;
mod explanation;
mod ledger;
mod outside;
mod running;
#[cfg(test)]
mod tests;
mod untraced;

pub use explanation::*;

use evidence::{Comparison, Side};
use hostprof_recording::EndReason;
use ledger::Ledger;
use std::collections::BTreeMap;

/// Below this share of the usual rate, the time of one unit of work is too large to mean anything.
const STANDSTILL: f64 = 0.002;
/// A cause under this share of the largest one is not worth a line.
const LEAST_SHARE: f64 = 0.002;

/// Where the time of one unit of work goes. None if nothing about the target was measured.
pub fn budget(runs: &[Stretch]) -> Option<Explanation> {
    split(&[], runs)
}

/// What makes up the change from `before` to `after`: two sets of runs, or a dip's surroundings
/// and the dip. None if nothing about the target was measured on one side.
pub fn explain(before: &[Stretch], after: &[Stretch]) -> Option<Explanation> {
    (!before.is_empty()).then(|| split(before, after))?
}

fn split(before: &[Stretch], after: &[Stretch]) -> Option<Explanation> {
    let runs: Vec<_> = before.iter().chain(after).collect();
    // What one side alone measured would pass for a change.
    let traced: Option<Vec<_>> = runs.iter().map(|run| Ledger::traced(run)).collect();
    let mut ledgers = traced.or_else(|| runs.iter().map(|run| untraced::ledger(run)).collect())?;
    let has_feed = runs.iter().all(|run| run.work.as_ref().is_some_and(|work| runs[0].counts(&work.unit)));
    let has_feed = has_feed && ledgers.iter().any(|ledger| ledger.ops > 0.0);
    let mut method = vec![if ledgers.first()?.is_traced { TRACED } else { untraced::METHOD }.to_owned()];

    let mut measure = match (has_feed, runs.iter().all(|run| run.is_a_job())) {
        (true, _) if runs.iter().flat_map(|run| &run.work).all(|work| work.fixed_rate) => Measure::Latency,
        (true, _) => Measure::TimePerUnit,
        (false, true) => Measure::Elapsed,
        (false, false) => Measure::BusyThreads,
    };
    outside::close(&mut ledgers, &runs, measure, &mut method);
    let after_ledger = Ledger::sum(ledgers.split_off(before.len()));
    let before_ledger = Ledger::sum(ledgers);

    // What each side's seconds are multiplied by.
    let rates = [&before_ledger, &after_ledger].map(|ledger| ledger.ops / ledger.seconds);
    let scales = match measure {
        Measure::Elapsed => [1.0 / before.len() as f64, 1.0 / after.len() as f64],
        Measure::BusyThreads => [1.0 / before_ledger.seconds, 1.0 / after_ledger.seconds],
        // The shares are those of time per unit, with both sides scaled to the slower one's work.
        _ if rates[0].min(rates[1]) < rates[0].max(rates[1]) * STANDSTILL => {
            measure = Measure::BusyThreads;
            let slowest = rates[0].min(rates[1]);
            let scale = |ledger: &Ledger, rate| {
                if rate > slowest { slowest / ledger.ops } else { 1.0 / ledger.seconds }
            };
            [scale(&before_ledger, rates[0]), scale(&after_ledger, rates[1])]
        }
        _ => [1.0 / before_ledger.ops, 1.0 / after_ledger.ops],
    };
    let scale_before = if before.is_empty() { 0.0 } else { scales[0] };
    let comparison = Comparison {
        measure,
        before: Side::new(before, before_ledger, scale_before),
        after: Side::new(after, after_ledger, scales[1]),
    };
    let (before, after) = (comparison.before.total(), comparison.after.total());
    Some(Explanation { measure, before, after, causes: rank(&comparison, after - before), method })
}

const TRACED: &str = "Causes come from the request threads' time, traced with eBPF.";

fn rank(comparison: &Comparison, whole: f64) -> Vec<CauseShare> {
    let mut changes = BTreeMap::<Cause, f64>::new();
    for (side, sign) in [(&comparison.before, -1.0), (&comparison.after, 1.0)] {
        for ((cause, _), seconds) in &side.ledger.lines {
            *changes.entry(*cause).or_default() += sign * seconds * side.scale;
        }
    }
    let largest = changes.values().fold(0.0, |largest, change| change.abs().max(largest));
    let mut changes: Vec<_> =
        changes.into_iter().filter(|(_, change)| change.abs() > largest * LEAST_SHARE).collect();
    changes.sort_by(|one, other| (other.1 * whole.signum()).total_cmp(&(one.1 * whole.signum())));
    let share = |(cause, change): (Cause, f64)| CauseShare {
        cause,
        change,
        share: if whole == 0.0 { 0.0 } else { change / whole },
        evidence: comparison.evidence(cause, change.signum()),
        advice: (change > 0.0).then(|| advice::Advice::for_cause(cause, comparison).to_string()),
    };
    changes.into_iter().map(share).collect()
}

impl Stretch<'_> {
    fn counts(&self, unit: &str) -> bool {
        self.work.as_ref().is_some_and(|work| work.unit == unit)
    }

    /// It has no feed, and lasted as long as its command or its target did.
    fn is_a_job(&self) -> bool {
        let recording = self.threads.recording;
        let ran_out = |reason| matches!(reason, EndReason::CommandEnded | EndReason::TargetExited);
        self.work.is_none() && recording.end.as_ref().is_some_and(|end| ran_out(end.reason))
    }

    fn metric_seconds(&self, name: &str) -> Option<f64> {
        crate::threads::metric_seconds(self.threads.recording, name, &self.ticks)
    }
}
