//! A part of the CPU time on both sides, and whether its change is more than sampling error.

use super::samples::Samples;
use crate::Sides;
use serde::Serialize;

/// Standard errors in half of a 95% interval.
const Z_95: f64 = 1.96;
/// Standard errors from which a change counts. Dozens of parts are tested at once, so two would not do.
const Z_SURE: f64 = 3.0;

/// Amounts are in the unit of the explanation's measure.
#[derive(Clone, Debug, Serialize)]
pub struct CpuPart<Name> {
    pub name: Name,
    pub change: f64,
    /// Half the width of the 95% interval that sampling leaves around `change`.
    pub error: f64,
    /// Of all the CPU time that was spent on work.
    pub share_of_cpu: Sides<f64>,
    /// Its share moved by more than chance, so it did not merely grow with everything else.
    pub stands_out: bool,
    /// Most of it is in threads that serve no requests.
    pub is_background: bool,
}

/// The sums of the samples that belong to one part.
#[derive(Clone, Copy, Default)]
pub struct Sums {
    pub amounts: [f64; 2],
    pub in_background: f64,
}

impl<Name> CpuPart<Name> {
    pub(super) fn of(name: Name, sums: Sums, sides: [&Samples; 2]) -> Self {
        let shares = [0, 1].map(|at| sums.amounts[at] / sides[at].total.max(f64::MIN_POSITIVE));
        let [before, after] = [0, 1].map(|at| share_error(shares[at], sides[at].count));
        let change = sums.amounts[1] - sums.amounts[0];
        let moved = (shares[1] - shares[0]) * change.signum();
        Self {
            name,
            change,
            error: sampling_error([0, 1].map(|at| (sums.amounts[at], sides[at].total, sides[at].count))),
            share_of_cpu: Sides { before: shares[0], after: shares[1] },
            stands_out: sides[0].count > 0.0 && moved > Z_SURE * before.hypot(after),
            is_background: sums.in_background > (sums.amounts[0] + sums.amounts[1]) / 2.0,
        }
    }

    pub(super) fn is_sure(&self) -> bool {
        self.change.abs() > self.error / Z_95 * Z_SURE
    }
}

/// Half the width of the 95% interval of a part's change. Each side gives the part, the whole, and the
/// number of samples in the whole.
pub fn sampling_error(sides: [(f64, f64, f64); 2]) -> f64 {
    let [before, after] =
        sides.map(|(part, whole, count)| whole * share_error(part / whole.max(f64::MIN_POSITIVE), count));
    Z_95 * before.hypot(after)
}

/// Agresti and Coull's standard error, which leaves a doubt even about a share of zero.
fn share_error(share: f64, count: f64) -> f64 {
    let share = (share * count + 2.0) / (count + 4.0);
    (share * (1.0 - share) / (count + 4.0)).sqrt()
}
