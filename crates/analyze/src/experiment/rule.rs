//! When an experiment may stop, and how wide its interval must be for having been watched.

use crate::results::{Comparison, Figure, Pace, StoppedBy, Verdict};
use crate::stats::{Pairs, Sequence, student};

/// The 5% chance of a wrong interval is shared between all looks on the way, and one when time is up.
const RISK_ON_THE_WAY: f64 = 0.04;
const RISK_AT_THE_END: f64 = 0.01;
/// The interval is at its tightest, for the noise, after about this long.
const BEST_AFTER_S: f64 = 160.0;

#[derive(Clone, Copy, Debug)]
pub struct Rule {
    figure: Figure,
    margin: f64,
    threshold: Option<f64>,
    sequence: Sequence,
}

impl Rule {
    /// `threshold` is the limit of `--fail-on-regression`. `pace` is None unless the experiment is live.
    pub fn new(figure: Figure, margin: f64, threshold: Option<f64>, pace: Option<Pace>) -> Self {
        let best_rounds = pace.map_or(0.0, |pace| BEST_AFTER_S / (2.0 * (pace.settle_s + pace.measure_s)));
        let sequence = Sequence { risk: RISK_ON_THE_WAY, prior: (best_rounds / 10.0).max(1.0) };
        Self { figure, margin, threshold, sequence }
    }

    pub(super) fn sequence(&self) -> Sequence {
        self.sequence
    }

    /// The comparison with the confidence sequence's interval, which may be looked at after every round.
    pub fn look(&self, pairs: &Pairs) -> Comparison {
        self.compare(pairs, self.sequence.critical(pairs.count()))
    }

    /// Sure of a difference, or that there is none beyond the margin, and of which side of the gate it is on.
    pub fn is_sure(&self, pairs: &Pairs) -> bool {
        let seen = self.look(pairs);
        let Some([low, high]) = seen.interval else { return false };
        let limit = self.threshold.map(|loss| if self.figure == Figure::Throughput { -loss } else { loss });
        let straddles_gate = limit.is_some_and(|limit| low < limit && limit < high);
        let close_enough =
            self.threshold.filter(|it| *it > 0.0).map_or(self.margin, |it| it.min(self.margin));
        seen.verdict != Verdict::Inconclusive && !(straddles_gate && high - low > 2.0 * close_enough)
    }

    pub(super) fn compare(&self, pairs: &Pairs, critical: Option<f64>) -> Comparison {
        Comparison::of_rounds(pairs, critical, self.figure == Figure::Throughput, self.margin)
    }

    /// The half width of the final interval, in standard errors. None if there is to be no interval.
    pub(super) fn critical(&self, rounds: usize, stopped_by: StoppedBy) -> Option<f64> {
        let fixed = |risk| student(risk, rounds as f64 - 1.0);
        match (stopped_by, self.sequence.critical(rounds)) {
            _ if rounds < 2 => None,
            (StoppedBy::CarryOver, _) => None,
            // Nobody has seen an interval yet, so none of the risk is spent.
            (_, None) => Some(fixed(RISK_ON_THE_WAY + RISK_AT_THE_END)),
            (StoppedBy::Time, Some(watched)) => Some(watched.min(fixed(RISK_AT_THE_END))),
            (_, watched) => watched,
        }
    }

    /// How many rounds it would take to be sure, if the change and the noise stay as they are.
    pub(super) fn needed(&self, pairs: &Pairs) -> Option<usize> {
        let seen = self.compare(pairs, Some(1.0));
        seen.needed(pairs.count(), 1.0, self.margin, |rounds| self.critical(rounds, StoppedBy::Time))
    }
}
