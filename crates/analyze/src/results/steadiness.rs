//! How much throughput varies within a run.

use super::dips::{self, Dip};
use super::selected::{SelectedRun, rates};
use super::{Judgement, Stalls};
use crate::throughput::Window;
use crate::{Sides, stats};
use serde::Serialize;

/// A window with less than this share of the usual throughput has stalled.
const STALLED: f64 = 0.1;

/// Of one run, or the mean of several.
#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct Steadiness {
    pub seconds: f64,
    /// The standard deviation of the windows over their mean.
    pub variation: f64,
    pub median: f64,
    /// The throughput that 99% of windows reach.
    pub low: f64,
    pub dips: f64,
    /// The length of the outages, each from the last success to the next.
    pub dead_s: f64,
    /// The time with under a tenth of the usual throughput, the outages too.
    pub stalled_s: f64,
}

impl Steadiness {
    pub(super) fn of(selected: &SelectedRun, dips: &[Dip]) -> Option<Self> {
        let rates = Some(rates(selected.windows)).filter(|rates| rates.len() >= 3)?;
        let run = selected.run?;
        // A run that starts dead has no last success, and so no outage.
        let below = |dip: &Dip, share: f64| {
            let low = run
                .windows_in(dip.start_s, dip.end_s)
                .iter()
                .filter(|window| window.rate() <= share * dip.usual);
            low.map(Window::seconds).sum::<f64>().max(dip.outage_s.unwrap_or(0.0))
        };
        let seconds_below = |share: f64| dips.iter().fold(0.0, |sum, dip| sum + below(dip, share));
        let spread = (stats::squares(&rates) / (rates.len() - 1) as f64).sqrt();
        Some(Self {
            seconds: selected.seconds(),
            variation: spread / stats::mean(&rates).max(f64::MIN_POSITIVE),
            median: stats::median(rates.iter().copied())?,
            low: stats::quantile(rates.iter().copied(), 0.01)?,
            dips: dips.len() as f64,
            dead_s: seconds_below(0.0),
            stalled_s: seconds_below(STALLED),
        })
    }

    pub(super) fn mean(runs: &[Self]) -> Option<Self> {
        let mean = |of: fn(&Self) -> f64| runs.iter().map(of).sum::<f64>() / runs.len() as f64;
        (!runs.is_empty()).then(|| Self {
            seconds: mean(|run| run.seconds),
            variation: mean(|run| run.variation),
            median: mean(|run| run.median),
            low: mean(|run| run.low),
            dips: mean(|run| run.dips),
            dead_s: mean(|run| run.dead_s),
            stalled_s: mean(|run| run.stalled_s),
        })
    }
}

#[derive(Clone, Copy, Debug, Serialize)]
pub struct SteadinessChange {
    pub before: Steadiness,
    pub after: Steadiness,
    pub verdict: Judgement,
}

impl SteadinessChange {
    pub(super) fn of(runs: Sides<&[SelectedRun]>, stalls: Option<Stalls>) -> Option<Self> {
        let side = |runs: &[SelectedRun]| {
            let runs = runs.iter().map(|selected| Steadiness::of(selected, &dips::find(selected)));
            Steadiness::mean(&runs.collect::<Option<Vec<_>>>()?)
        };
        let Sides { before, after } = runs.map(side).both()?;
        let varies_more =
            |one: Steadiness, other: Steadiness, times: f64| one.variation > times * (other.variation + 0.02);
        let verdict = match stalls.map(|stalls| stalls.verdict) {
            Some(verdict @ (Judgement::Worse | Judgement::Better)) => verdict,
            _ if varies_more(after, before, 2.0) => Judgement::Worse,
            _ if varies_more(before, after, 2.0) => Judgement::Better,
            _ if varies_more(after, before, 1.25) || varies_more(before, after, 1.25) => {
                Judgement::Inconclusive
            }
            _ => Judgement::Same,
        };
        Some(Self { before, after, verdict })
    }
}
