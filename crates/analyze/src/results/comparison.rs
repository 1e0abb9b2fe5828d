//! One figure before and after, and what may be said of the difference.

use crate::stats::Estimate;
use serde::Serialize;

/// Two figures are the same if their whole interval lies within this of no change.
pub const MARGIN: f64 = 0.03;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    Slower,
    Faster,
    Same,
    Inconclusive,
    /// A run did not finish soundly, so its figures prove nothing.
    Broken,
}

/// A verdict on something other than speed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Judgement {
    Worse,
    Better,
    Same,
    Inconclusive,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Basis {
    /// One run a side: the interval is that of these two runs, and knows nothing of the next.
    WithinRun,
    BetweenRuns,
}

#[derive(Clone, Copy, Debug, Serialize)]
pub struct Comparison {
    pub before: f64,
    pub after: f64,
    /// `after / before - 1`. None if `before` is zero.
    pub change: Option<f64>,
    /// The 95% range of `change`. None where each side is a single figure.
    pub interval: Option<[f64; 2]>,
    pub basis: Basis,
    pub verdict: Verdict,
    #[serde(skip)]
    sense: Sense,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Sense {
    MoreIsFaster,
    MoreIsSlower,
}

impl Verdict {
    pub fn name(self) -> &'static str {
        match self {
            Self::Slower => "slower",
            Self::Faster => "faster",
            Self::Same => "same",
            Self::Inconclusive => "inconclusive",
            Self::Broken => "broken",
        }
    }

    pub fn differs(self) -> bool {
        matches!(self, Self::Slower | Self::Faster)
    }

    pub fn judgement(self) -> Judgement {
        match self {
            Self::Slower | Self::Broken => Judgement::Worse,
            Self::Faster => Judgement::Better,
            Self::Same => Judgement::Same,
            Self::Inconclusive => Judgement::Inconclusive,
        }
    }
}

impl Judgement {
    pub fn name(self) -> &'static str {
        match self {
            Self::Worse => "worse",
            Self::Better => "better",
            Self::Same => "same",
            Self::Inconclusive => "inconclusive",
        }
    }
}

impl Comparison {
    /// Takes one estimate for each run. With no interval to go by, only a change of more than
    /// twice `spread`, the share by which identical runs differ, counts.
    pub(super) fn of(before: &[Estimate], after: &[Estimate], sense: Sense, spread: f64) -> Option<Self> {
        let (pooled_before, pooled_after) = (Estimate::of_runs(before)?, Estimate::of_runs(after)?);
        let (first, second, basis) = match (before.len(), after.len()) {
            (1, 1) => (pooled_before, pooled_after, Basis::WithinRun),
            (1, runs) => (pooled_before.varying_like(pooled_after, runs), pooled_after, Basis::BetweenRuns),
            (runs, 1) => (pooled_before, pooled_after.varying_like(pooled_before, runs), Basis::BetweenRuns),
            _ => (pooled_before, pooled_after, Basis::BetweenRuns),
        };
        let ratio = first.ratio_to(second);
        let (up, down) = match sense {
            Sense::MoreIsFaster => (Verdict::Faster, Verdict::Slower),
            Sense::MoreIsSlower => (Verdict::Slower, Verdict::Faster),
        };
        let verdict = match ratio.map(|ratio| (ratio.change, ratio.interval)) {
            None if second.mean > 0.0 => up,
            None => Verdict::Same,
            Some((_, Some([low, high]))) if low >= -MARGIN && high <= MARGIN => Verdict::Same,
            Some((change, Some([low, _]))) if low > 0.0 && change >= MARGIN => up,
            Some((change, Some([_, high]))) if high < 0.0 && change <= -MARGIN => down,
            Some((change, None)) if change > (2.0 * spread).max(MARGIN) => up,
            Some((change, None)) if change < -(2.0 * spread).max(MARGIN) => down,
            Some(_) => Verdict::Inconclusive,
        };
        let (change, interval) = (ratio.map(|ratio| ratio.change), ratio.and_then(|ratio| ratio.interval));
        Some(Self { before: first.mean, after: second.mean, change, interval, basis, verdict, sense })
    }

    /// Whether the interval, if there is one, leaves out zero.
    pub fn is_sure(&self) -> bool {
        self.interval.is_none_or(|[low, high]| low > 0.0 || high < 0.0)
    }

    /// The share by which it got worse. Negative if it got better.
    pub fn loss(&self) -> f64 {
        let change = self.change.unwrap_or(if self.after > 0.0 { f64::INFINITY } else { 0.0 });
        if self.sense == Sense::MoreIsFaster { -change } else { change }
    }
}

/// Fewer errors than this in all, more or less, are chance.
const LEAST_ERRORS: f64 = 5.0;

/// The share of attempts that failed.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Errors {
    pub before: f64,
    pub after: f64,
    pub verdict: Judgement,
}

impl Errors {
    pub(super) fn of(comparison: Comparison, count: f64) -> Self {
        let is_chance = count > 0.0 && count < LEAST_ERRORS;
        let verdict = if is_chance { Judgement::Inconclusive } else { comparison.verdict.judgement() };
        Self { before: comparison.before, after: comparison.after, verdict }
    }
}
