//! One cause's part of a budget, or of a difference between two.

use super::evidence::Evidence;
use super::findings::Advice;
use crate::Cause;
use serde::Serialize;

#[derive(Clone, Debug, Serialize)]
pub struct CauseShare {
    pub cause: Cause,
    /// Its part of the change, in the unit of the measure.
    pub change: f64,
    /// `change` over the whole change. Negative for a cause that moved the other way.
    pub share: f64,
    /// The part of `change` that requests spent waiting for their turn at a CPU or a worker.
    pub queueing: f64,
    /// `change` over all that moved the way of the whole, so never over 1. None if it moved the other way.
    pub share_of_growth: Option<f64>,
    /// What that share is of. The CPU's work and its queue count apart in it.
    #[serde(skip)]
    pub growth: f64,
    #[serde(skip)]
    pub evidence: Vec<Evidence>,
    /// That of the finding which it holds most of.
    #[serde(skip)]
    pub advice: Option<Advice>,
}

impl CauseShare {
    /// Its change, or for the CPU that of the work and then that of the queue. When requests wait for
    /// something else the queue shrinks, which must not hide that the work has grown.
    pub fn parts(&self) -> (f64, Option<f64>) {
        if self.cause == Cause::Cpu {
            (self.change - self.queueing, Some(self.queueing))
        } else {
            (self.change, None)
        }
    }

    /// The share of some part. None if it moved against the whole.
    pub fn share_of(&self, part: f64) -> Option<f64> {
        Some(part / self.growth).filter(|share| share.is_finite() && *share > 0.0)
    }
}

/// Fills in `growth` and `share_of_growth`.
pub(super) fn share_out_growth(causes: &mut [CauseShare], direction: f64) {
    let parts = causes.iter().map(CauseShare::parts).flat_map(|(work, queue)| [work, queue.unwrap_or(0.0)]);
    let growth = parts.filter(|part| part * direction > 0.0).sum();
    for cause in causes {
        cause.growth = growth;
        cause.share_of_growth = cause.share_of(cause.change);
    }
}
