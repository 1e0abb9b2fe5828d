//! Ranks the causes of a budget, or of a difference between two, each with its evidence, and
//! joins them into findings.

mod compared;
mod evidence;
mod findings;
mod share;
mod statements;
#[cfg(test)]
mod tests;

pub use evidence::{Amount, Evidence, Per, Ranking, Sampled, WaitCount};
pub use findings::{Advice, Detail, Finding, HostSpeed, NamedStatement, Theme};
pub use share::CauseShare;
pub use statements::{Presence, StatementChange, Statements};

use crate::budget::{Difference, Measure, Method};
use crate::cpu::CpuSplit;
use crate::{Cause, Span};
use compared::Compared;
use serde::Serialize;

/// A cause under this share of the largest one is not worth a line.
const LEAST_SHARE: f64 = 0.002;

#[derive(Clone, Debug, Serialize)]
pub struct Explanation {
    pub measure: Measure,
    /// 0 in the breakdown of one run.
    pub before: f64,
    pub after: f64,
    /// Largest first, in the direction of the change. They add up to `after - before`.
    #[serde(skip)]
    pub causes: Vec<CauseShare>,
    /// The same by statement. None if a side has no statements.
    #[serde(skip)]
    pub statements: Option<Statements>,
    #[serde(skip)]
    pub methods: Vec<Method>,
    pub cpu: CpuSplit,
    /// What the answer says, the likeliest first.
    #[serde(skip)]
    pub findings: Vec<Finding>,
    /// Where none of those is sure: what surely moved the other way, and was outweighed by noise.
    #[serde(skip)]
    pub contrary: Vec<Finding>,
    /// Set where nothing but the speed of the host seems to differ.
    #[serde(skip)]
    pub host_speed: Option<HostSpeed>,
}

/// Where the time of one unit of work goes. None if nothing about the target was measured.
pub fn break_down(runs: &[Span]) -> Option<Explanation> {
    Compared::of(&[], runs).map(rank)
}

/// What makes up the change from `before` to `after`: two sets of runs, or a dip's surroundings
/// and the dip. None if nothing about the target was measured on one side.
pub fn explain(before: &[Span], after: &[Span]) -> Option<Explanation> {
    (!before.is_empty()).then(|| Compared::of(before, after))?.map(rank)
}

fn rank(compared: Compared) -> Explanation {
    let Difference { measure, before, after, .. } = compared.difference;
    let (mut changes, whole) = (Vec::from_iter(compared.difference.by_cause()), after - before);
    let largest = changes.iter().map(|(_, change)| change.abs()).fold(0.0, f64::max);
    changes.retain(|(_, change)| change.abs() > largest * LEAST_SHARE);
    changes.sort_by(|one, other| (other.1 * whole.signum()).total_cmp(&(one.1 * whole.signum())));
    let statements = statements::rank(&compared);
    let share = |(cause, change): (Cause, f64)| CauseShare {
        cause,
        change,
        share: if whole == 0.0 { 0.0 } else { change / whole },
        evidence: evidence::for_cause(&compared, statements.as_ref(), cause, change),
        queueing: compared.queueing(cause),
        share_of_growth: None,
        growth: 0.0,
        advice: None,
    };
    let mut causes = Vec::from_iter(changes.into_iter().map(share));
    share::share_out_growth(&mut causes, whole.signum());
    let evidence = Vec::from_iter(causes.iter().map(|it| (it.cause, &it.evidence[..])));
    let sources = findings::Sources::of(&compared, &evidence, statements.as_ref());
    let findings = sources.rank(whole.signum());
    let is_in_doubt = compared.before.budget.runs > 0 && findings.iter().all(|it| !it.is_sure);
    let mut contrary = if is_in_doubt { sources.rank(-whole.signum()) } else { Vec::new() };
    // A neighbour of the faster side is no news about the slower one.
    contrary.retain(|it| it.is_sure && it.cause != Cause::Neighbour);
    let host_speed = sources.host_speed(&findings);
    for cause in &mut causes {
        cause.advice = findings.iter().filter(|it| it.cause == cause.cause).find_map(|it| it.advice.clone());
    }
    Explanation {
        measure,
        before,
        after,
        causes,
        statements,
        methods: compared.difference.methods,
        cpu: compared.cpu,
        findings,
        contrary,
        host_speed,
    }
}
