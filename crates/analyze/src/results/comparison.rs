//! One figure before and after, and what may be said of the difference.

use crate::stats::{Estimate, Pairs, Ratio};
use serde::Serialize;

/// An interval that holds no change, and whose ends are further apart than this factor, says nothing.
const VAGUE: f64 = 5.0;

/// How two sets of runs are compared.
#[derive(Clone, Copy, Debug)]
pub(super) struct Rules {
    /// The share by which identical runs differ.
    pub spread: f64,
    pub margin: f64,
    /// Each run before was made next to the run after in the same place.
    pub is_paired: bool,
}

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
    /// The runs alternated, and each pair of them is one observation.
    PairedRuns,
    /// Each round of an experiment is one observation.
    Rounds,
}

#[derive(Clone, Copy, Debug, Serialize)]
pub struct Comparison {
    pub before: f64,
    pub after: f64,
    /// `after / before - 1`. None if `before` is zero.
    pub change: Option<f64>,
    /// The 95% range of `change`. None where each side is a single figure, or if it is vague.
    pub interval: Option<[f64; 2]>,
    pub basis: Basis,
    pub verdict: Verdict,
    /// Its interval is so wide that it is left out.
    #[serde(skip)]
    pub is_vague: bool,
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
    /// Takes one estimate for each run.
    pub(super) fn of(before: &[Estimate], after: &[Estimate], sense: Sense, rules: Rules) -> Option<Self> {
        let (pooled_before, pooled_after) = (Estimate::of_runs(before)?, Estimate::of_runs(after)?);
        let (first, second, basis) = match (before.len(), after.len()) {
            (1, 1) => (pooled_before, pooled_after, Basis::WithinRun),
            (1, runs) => (pooled_before.varying_like(pooled_after, runs), pooled_after, Basis::BetweenRuns),
            (runs, 1) => (pooled_before, pooled_after.varying_like(pooled_before, runs), Basis::BetweenRuns),
            _ => (pooled_before, pooled_after, Basis::BetweenRuns),
        };
        let (ratio, basis) = match rules.is_paired.then(|| Estimate::paired_ratio(before, after)).flatten() {
            Some(ratio) => (Some(ratio), Basis::PairedRuns),
            None => (first.ratio_to(second), basis),
        };
        // With no interval to go by, only a change of more than twice the spread counts.
        let has_interval = ratio.is_some_and(|ratio| ratio.interval.is_some());
        let least = if has_interval { rules.margin } else { rules.margin.max(2.0 * rules.spread) };
        Some(Self::judged([first.mean, second.mean], ratio, basis, sense, rules.margin, least))
    }

    /// An experiment stops once it is sure of a difference, so any that passes the margin may count.
    /// `critical` is the interval's half width in standard errors.
    pub(crate) fn of_rounds(pairs: &Pairs, critical: Option<f64>, more_is_faster: bool, margin: f64) -> Self {
        let sense = if more_is_faster { Sense::MoreIsFaster } else { Sense::MoreIsSlower };
        let ratio = pairs.ratio(critical);
        let is_vague = ratio.is_some_and(|ratio| ratio.interval.is_none());
        let least = if is_vague { f64::INFINITY } else { 0.0 };
        let judged =
            Self::judged([pairs.before(), pairs.after()], ratio, Basis::Rounds, sense, margin, least);
        Self { is_vague: is_vague || judged.is_vague, ..judged }
    }

    /// A change of under `least` gets no verdict of slower or faster.
    fn judged(
        [before, after]: [f64; 2],
        ratio: Option<Ratio>,
        basis: Basis,
        sense: Sense,
        margin: f64,
        least: f64,
    ) -> Self {
        let (up, down) = match sense {
            Sense::MoreIsFaster => (Verdict::Faster, Verdict::Slower),
            Sense::MoreIsSlower => (Verdict::Slower, Verdict::Faster),
        };
        let verdict = match ratio.map(|ratio| (ratio.change, ratio.interval)) {
            None if after > 0.0 => up,
            None => Verdict::Same,
            Some((_, Some([low, high]))) if low >= -margin && high <= margin => Verdict::Same,
            Some((change, Some([low, _]))) if low > 0.0 && change >= least => up,
            Some((change, Some([_, high]))) if high < 0.0 && change <= -least => down,
            Some((change, None)) if change > least => up,
            Some((change, None)) if change < -least => down,
            Some(_) => Verdict::Inconclusive,
        };
        let (change, interval) = (ratio.map(|ratio| ratio.change), ratio.and_then(|ratio| ratio.interval));
        let is_vague =
            interval.is_some_and(|[low, high]| low <= 0.0 && high >= 0.0 && 1.0 + high > VAGUE * (1.0 + low));
        Self {
            before,
            after,
            change,
            interval: interval.filter(|_| !is_vague),
            basis,
            verdict,
            is_vague,
            sense,
        }
    }

    /// Whether the interval, if there is one, leaves out zero.
    pub fn is_sure(&self) -> bool {
        !self.is_vague && self.interval.is_none_or(|[low, high]| low > 0.0 || high < 0.0)
    }

    /// How many observations would settle an inconclusive comparison of `count`, if the change and the
    /// noise stay as they are. `critical` gives the half width of so many in standard errors, and `now`
    /// is that of this interval.
    pub(crate) fn needed(
        &self,
        count: usize,
        now: f64,
        margin: f64,
        critical: impl Fn(usize) -> Option<f64>,
    ) -> Option<usize> {
        let ([low, high], size) = (self.interval?, self.change?.abs());
        let (error, wanted) = ((high - low) / 2.0 / now, size.max(margin - size));
        let suffices = |more: &usize| {
            critical(*more).is_some_and(|it| it * error * (count as f64 / *more as f64).sqrt() < wanted)
        };
        let counts = std::iter::successors(Some(count + 1), |it| Some(it + 1 + it / 20));
        counts.take_while(|it| *it < 10_000 * count).find(suffices)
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
    pub(crate) fn of(comparison: Comparison, count: f64) -> Self {
        let is_chance = count > 0.0 && count < LEAST_ERRORS;
        let verdict = if is_chance { Judgement::Inconclusive } else { comparison.verdict.judgement() };
        Self { before: comparison.before, after: comparison.after, verdict }
    }
}
