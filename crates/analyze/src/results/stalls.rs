//! The work that dips cost each side.

use super::Judgement;
use super::selected::SelectedRun;
use crate::Sides;
use crate::stats::{self, Estimate};
use serde::Serialize;

/// A smaller difference in the share of work lost is none.
const LEAST_DIFFERENCE: f64 = 0.01;
/// A run's only dip is a blip if it costs less than the work of this many seconds.
const BLIP_S: f64 = 2.5;
/// By chance, one side's dips vary up to this many times as much as the other's.
const CHANCE_RATIO: f64 = 4.0;
/// A difference is beyond chance at this many standard errors.
const SURE_ERRORS: f64 = 2.5;

/// What one run's dips cost.
#[derive(Clone, Copy, Default)]
pub(super) struct Loss {
    /// Of the work that it would have done without them.
    pub share: f64,
    /// How much `share` would vary between runs, if dips like these came at random.
    pub variance: f64,
    is_blip: bool,
}

impl Loss {
    pub fn of(selected: &SelectedRun) -> Self {
        if selected.shortfalls.is_empty() {
            return Self::default();
        }
        let mut by_window = vec![0.0; selected.all_windows.len()];
        let by_dip = Vec::from_iter(selected.shortfalls.iter().map(|dip| {
            for at in dip.affected.clone() {
                let window = &selected.all_windows[at];
                by_window[at] = dip.usual * window.seconds() - window.ops;
            }
            by_window[dip.affected.clone()].iter().sum::<f64>().max(0.0)
        }));
        let lost: f64 = by_dip.iter().sum();
        let due =
            (lost + selected.windows.iter().map(|window| window.ops).sum::<f64>()).max(f64::MIN_POSITIVE);
        // Dips at a steady beat vary far less than dips that come at random.
        let at_random: f64 = by_dip.iter().map(|lost| lost * lost).sum();
        let as_seen = stats::long_run_variance(&by_window) * by_window.len() as f64;
        Self {
            share: lost / due,
            variance: at_random.min(as_seen) / due / due,
            is_blip: matches!(&selected.shortfalls[..], [only] if lost < BLIP_S * only.usual),
        }
    }

    /// The estimate of `mean`, which includes the dips, from that of the level.
    pub fn applied_to(self, level: Estimate, mean: f64, variance: f64) -> Estimate {
        level.moved_to(mean, variance / (1.0 - self.share).max(0.01).powi(2))
    }
}

/// The share of its work that each side's average run loses in dips.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Stalls {
    pub before: f64,
    pub after: f64,
    pub verdict: Judgement,
    /// No run after has more than one short dip.
    pub only_blips: bool,
    /// The variance that chance gives the share of one run.
    #[serde(skip)]
    pub(super) chance: f64,
    #[serde(skip)]
    pub(super) is_sure: bool,
}

impl Stalls {
    /// None if no run has a dip.
    pub(super) fn of(runs: Sides<&[SelectedRun]>) -> Option<Self> {
        runs.before.iter().chain(runs.after).find(|selected| !selected.shortfalls.is_empty())?;
        let Sides { before, after } = runs.map(|side| Vec::from_iter(side.iter().map(Loss::of)));
        let mean = |side: &[Loss], of: fn(&Loss) -> f64| side.iter().map(of).sum::<f64>() / side.len() as f64;
        // Dips that both sides have come and go by chance. Those of one side alone are a fact about it.
        let [one, other] = [&before, &after].map(|side| mean(side, |loss| loss.variance));
        let chance = one.max(other).min(CHANCE_RATIO * one.min(other));
        let error = (chance / before.len() as f64 + chance / after.len() as f64).sqrt();
        let only_blips = after.iter().all(|loss| loss.is_blip || loss.share == 0.0);
        let [before, after] = [&before, &after].map(|side| mean(side, |loss| loss.share));
        let is_sure = (after - before).abs() > SURE_ERRORS * error;
        let verdict = match after - before {
            more if more.abs() < LEAST_DIFFERENCE => Judgement::Same,
            _ if !is_sure => Judgement::Inconclusive,
            0.0.. => Judgement::Worse,
            _ => Judgement::Better,
        };
        Some(Self { before, after, verdict, only_blips, chance, is_sure })
    }
}
