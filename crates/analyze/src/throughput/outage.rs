//! Times in which no work was done at all.

use super::Window;
use serde::Serialize;

/// A slow load leaves windows empty by chance; to miss this many operations is not chance.
const LEAST_MISSED_OPS: f64 = 10.0;

/// From the last success to the next.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Outage {
    /// Estimated within its window, from how much of the usual work that window holds.
    pub start_s: f64,
    pub end_s: f64,
    /// The length of the windows that are wholly empty.
    pub at_least_s: f64,
    /// False if the run ended in it.
    pub recovered: bool,
}

impl Outage {
    pub fn seconds(&self) -> f64 {
        self.end_s - self.start_s
    }
}

pub(super) fn find(windows: &[Window]) -> Vec<Outage> {
    let total = |of: fn(&Window) -> f64| windows.iter().map(of).sum::<f64>();
    let mean_rate = total(|window| window.ops) / total(Window::seconds);
    let stretches: Vec<_> = windows.chunk_by(|a, b| (a.ops > 0.0) == (b.ops > 0.0)).collect();
    let mut outages = Vec::new();
    for (index, dead) in stretches.iter().enumerate().skip(1).filter(|(_, stretch)| stretch[0].ops == 0.0) {
        let (from_s, to_s) = (dead[0].start_s, dead[dead.len() - 1].end_s);
        if mean_rate * (to_s - from_s) < LEAST_MISSED_OPS {
            continue;
        }
        let (before, after) = (stretches[index - 1], stretches.get(index + 1));
        let touching = |a: f64, b: f64| (a - b).abs() < 1e-3;
        let lead_s = touching(before[before.len() - 1].end_s, from_s).then(|| idle_part(before.iter().rev()));
        let lag_s =
            after.filter(|after| touching(after[0].start_s, to_s)).map(|after| idle_part(after.iter()));
        outages.push(Outage {
            start_s: from_s - lead_s.unwrap_or(0.0),
            end_s: to_s + lag_s.unwrap_or(0.0),
            at_least_s: dead.iter().map(Window::seconds).sum(),
            recovered: after.is_some(),
        });
    }
    outages
}

/// The seconds of the first window that were idle, had it otherwise run at the rate of the second.
fn idle_part<'a>(mut away_from_outage: impl Iterator<Item = &'a Window>) -> f64 {
    match (away_from_outage.next(), away_from_outage.next()) {
        (Some(edge), Some(usual)) => (edge.seconds() - edge.ops / usual.rate()).max(0.0),
        _ => 0.0,
    }
}
