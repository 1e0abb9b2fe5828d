//! Whether a difference is a regression that should fail a build.

use super::comparison::Rules;
use super::{Basis, Comparison, Errors, Judgement, Stalls, Verdict};
use crate::Sides;
use serde::Serialize;

/// What counts as a regression.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Gate {
    /// The share of speed that may be lost. None to judge nothing a regression.
    pub threshold: Option<f64>,
    /// The share by which identical runs are taken to differ, where there is one run a side.
    pub spread: f64,
    /// Two figures are the same if their whole interval lies within this of no change.
    pub margin: f64,
}

impl Default for Gate {
    fn default() -> Self {
        Self { threshold: None, spread: 0.1, margin: 0.03 }
    }
}

#[derive(Clone, Copy, Debug, Serialize)]
pub struct Regression {
    pub failed: bool,
    pub threshold: f64,
    /// Added to the threshold, with one run a side. Dips and errors get none.
    pub allowance: f64,
    pub ground: Ground,
    /// The share that `ground` is about. None for a broken run.
    pub loss: Option<f64>,
}

/// Why the gate failed or passed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Ground {
    Broken,
    /// The mean is worse, dips included.
    Mean,
    /// The mean outside the dips is worse.
    Level,
    /// Under a fixed rate, the tail of latency is longer.
    Tail,
    /// Dips lose more of the work.
    Stalls,
    /// Throughput falls during the run, and ends lower.
    Ending,
    /// More attempts fail.
    Errors,
    NoWorse,
    WithinLimit,
    /// The loss is past the limit, but may be chance.
    Unsure,
    /// The loss is past the limit only for one short dip.
    Blip,
}

/// What the gate weighs.
pub(super) struct Findings {
    pub mean: Comparison,
    pub level: Comparison,
    /// The tail of latency, under a fixed rate.
    pub tail: Option<Comparison>,
    pub stalls: Option<Stalls>,
    /// The throughput at which each side ends, if every run after falls to it.
    pub endings: Option<Sides<f64>>,
    pub errors: Option<Errors>,
}

impl Gate {
    pub(super) fn rules(self, is_paired: bool) -> Rules {
        Rules { spread: self.spread, margin: self.margin, is_paired }
    }

    pub(super) fn broken(self) -> Option<Regression> {
        Some(Regression {
            failed: true,
            threshold: self.threshold?,
            allowance: 0.0,
            ground: Ground::Broken,
            loss: None,
        })
    }

    pub(super) fn weigh(
        self,
        Findings { mean, level, tail, stalls, endings, errors }: Findings,
    ) -> Option<Regression> {
        let threshold = self.threshold?;
        let allowance = if mean.basis == Basis::WithinRun { self.spread } else { 0.0 };
        let limit = threshold + allowance;
        // Not the verdicts, whose margin may be wider than the threshold.
        let past = |it: Comparison| Some(it.loss()).filter(|loss| *loss > limit && it.is_sure());
        let stalled =
            stalls.filter(|it| it.is_sure).map(|it| it.after - it.before).filter(|more| *more > threshold);
        let only_blips = stalls.is_some_and(|it| it.only_blips && it.after > it.before);
        // An ending is a few windows, and varies between runs however many there are.
        let fallen =
            endings.map(|it| 1.0 - it.after / it.before).filter(|loss| *loss > threshold + self.spread);
        let failing = errors.filter(|it| it.verdict == Judgement::Worse).map(|it| it.after - it.before);
        let failures = [
            (Ground::Mean, past(mean).filter(|_| !only_blips)),
            (Ground::Level, past(level)),
            (Ground::Tail, tail.filter(|it| it.verdict == Verdict::Slower && !only_blips).and_then(past)),
            (Ground::Stalls, stalled.filter(|_| !only_blips)),
            (Ground::Ending, fallen),
            (Ground::Errors, failing.filter(|more| *more > threshold)),
        ];
        let failure = failures.into_iter().find_map(|(ground, loss)| Some((ground, loss?)));
        let (ground, loss) = failure.unwrap_or_else(|| match mean.loss().max(level.loss()) {
            loss if only_blips && (stalled.is_some() || past(mean).is_some()) => (Ground::Blip, loss),
            loss @ ..=0.0 => (Ground::NoWorse, loss),
            loss if loss <= limit => (Ground::WithinLimit, loss),
            loss => (Ground::Unsure, loss),
        });
        Some(Regression { failed: failure.is_some(), threshold, allowance, ground, loss: Some(loss) })
    }
}
