//! What makes a run suspect, and what makes two runs unfit to compare.

use super::catalogue::{Definition, figure};
use super::formula::{Formula, Side, Term::Of};
use super::{SettingChange, settings};
use crate::threads::LEAST_DURABLE_SYNCS_A_SECOND;
use crate::{Span, Which};
use hostprof_recording::metrics::*;

/// The share of a limit from which it is worth a warning, in percent.
const NEAR_LIMIT: f64 = 90.0;
/// In pages of 16 kB, and by the target alone, since others may read from its disks.
static PAGES_READ: Formula = Formula::sum(&[Of(&TARGET_READ_BYTES)], 1.0 / 16384.0);
/// A busy host always pools the turns of a few brief processes, and that is not worth a warning.
const NOTABLE_POOLED_US: usize = 100_000;

/// Shares are fractions of 1. A pair is before and after.
#[derive(Clone, Debug)]
pub enum Warning {
    /// `limit` is an instance of the metric `limit.used`.
    NearLimit {
        limit: String,
        share: f64,
        used: u64,
    },
    ListenOverflows(usize),
    OomKills(usize),
    LostStacks(usize),
    PooledWaits {
        seconds: f64,
    },
    LostThreads(usize),
    Steal(f64),
    GeneratorThreadsBusy(usize),
    GeneratorFillsHost {
        cores: f64,
    },
    SettingChanged(SettingChange),
    /// Only this side syncs to disk as it commits.
    OnlySyncs(Which),
    /// Only this side reads from disk for each unit of work.
    OnlyReads {
        side: Which,
        work_unit: Option<String>,
    },
    UnlikeClients([f64; 2]),
    UnlikeSteal([f64; 2]),
    /// The two sides read a counter from different hardware events.
    UnlikeEvent {
        metric: String,
        before: String,
        after: String,
    },
    /// The THP mode differs, and the share of memory in huge pages does not.
    SameCoverage {
        mode: SettingChange,
        coverage: [f64; 2],
    },
}

fn value(side: &Side, figure: &Definition) -> Option<f64> {
    side.value(&figure.formula, "").ok()
}

pub fn warnings(runs: &[Span]) -> Vec<Warning> {
    let side = Side::new(runs);
    let mut warnings = Vec::new();
    for limit in side.instances(&LIMIT_USED) {
        let [share, used] =
            figure!["limit.share", "limit.used"].map(|figure| side.peak(&figure.formula, limit));
        if let (Ok(share @ NEAR_LIMIT..), Ok(used)) = (share, used) {
            warnings.push(Warning::NearLimit {
                limit: limit.into(),
                share: share / 100.0,
                used: used as u64,
            });
        }
    }
    let total = |metric| {
        side.mean(Of(metric), "")
            .ok()
            .map(|rate| (rate * side.seconds()).round() as usize)
            .filter(|count| *count > 0)
    };
    warnings.extend(total(&TCP_LISTEN_OVERFLOWS).map(Warning::ListenOverflows));
    warnings.extend(total(&MEMORY_OOM_KILLS).map(Warning::OomKills));
    warnings.extend(total(&HOSTPROF_LOST_STACKS).map(Warning::LostStacks));
    if let Some(microseconds @ NOTABLE_POOLED_US..) = total(&HOSTPROF_POOLED_WAITS) {
        warnings.push(Warning::PooledWaits { seconds: microseconds as f64 / 1e6 });
    }
    warnings.extend(total(&HOSTPROF_LOST_THREADS).map(Warning::LostThreads));
    if let Some(steal @ 10.0..) = value(&side, figure!("cpu.steal")) {
        warnings.push(Warning::Steal(steal / 100.0));
    }
    warnings.extend(load_generator(&side));
    warnings.extend(runs.iter().flat_map(settings::changed_during).map(Warning::SettingChanged));
    warnings
}

fn load_generator(side: &Side) -> Option<Warning> {
    // A load that keeps to a rate is as fast as it was asked to be.
    if side.runs.iter().any(|run| run.span.work.as_ref().is_some_and(|work| work.fixed_rate)) {
        return None;
    }
    let (cores, target) = (value(side, figure!("cpu.load_generator"))?, value(side, figure!("target.cpu"))?);
    let threads = side.mean(Of(&LOAD_THREADS), "").ok()?.round().max(1.0);
    let busy_cores = [&HOST_CPU_USER, &HOST_CPU_SYSTEM, &HOST_CPU_IRQ].map(|state| side.mean(Of(state), ""));
    let busy_cores = busy_cores.into_iter().sum::<Result<f64, _>>().ok()? / 1e6;
    let fills_the_host = value(side, figure!("cpu.busy"))? >= 90.0 && cores > (busy_cores / 2.0).max(target);
    let warning = if cores >= 0.9 * threads {
        Warning::GeneratorThreadsBusy(threads as usize)
    } else {
        fills_the_host.then_some(Warning::GeneratorFillsHost { cores })?
    };
    // A target that never waits for a request is at its own limit, however busy the generator is.
    let awaits_input = |run: &Span| run.threads.share_awaiting_input(run.totals()?);
    side.runs.iter().all(|run| awaits_input(run.span).is_none_or(|share| share >= 0.1)).then_some(warning)
}

/// `warnings` covers a load generator that was the bottleneck, since that holds for one run too.
pub fn like_for_like(before: &[Span], after: &[Span]) -> Vec<Warning> {
    let sides = [Side::new(before), Side::new(after)];
    let work_unit = before.iter().find_map(|run| Some(run.work.as_ref()?.unit.clone()));
    let mut warnings = Vec::from_iter(durability(&sides, before, after).map(Warning::OnlySyncs));
    let reads = rates(&sides, PAGES_READ).and_then(|rates| one_sided(&sides, rates, 0.01));
    warnings.extend(reads.map(|side| Warning::OnlyReads { side, work_unit }));
    if let [Some(before), Some(after)] = [before, after].map(clients)
        && (before - after).abs() > 0.1 * before.max(after)
    {
        warnings.push(Warning::UnlikeClients([before, after]));
    }
    if let [Some(before), Some(after)] = sides.each_ref().map(|side| value(side, figure!("cpu.steal")))
        && (before - after).abs() >= 3.0
    {
        warnings.push(Warning::UnlikeSteal([before / 100.0, after / 100.0]));
    }
    for settings::UnlikeEvent { metric, before, after } in settings::unlike_events(before, after) {
        warnings.push(Warning::UnlikeEvent { metric, before, after });
    }
    warnings.extend(same_coverage(&sides, before, after));
    warnings
}

fn durability(sides: &[Side; 2], before: &[Span], after: &[Span]) -> Option<Which> {
    let syncs = |side: &Side| {
        let each = side.runs.iter().map(|run| Some(run.span.threads.commit_syncs(run.span.totals()?)));
        Some(each.sum::<Option<f64>>()? / side.seconds())
    };
    if let Some(rates) = syncs(&sides[0]).zip(syncs(&sides[1])) {
        // One sync can cover the commits of any number of clients.
        return one_sided(sides, rates.into(), 0.0);
    }
    // A disk's flushes may be a checkpoint's or another process's, so they need a setting to bear them out.
    let changes = settings::settings_diff(before, after);
    changes.iter().find(|change| settings::is_of_durability(&change.name))?;
    one_sided(sides, rates(sides, figure!("target.disk_flushes").formula)?, 0.0)
}

fn rates(sides: &[Side; 2], formula: Formula) -> Option<[f64; 2]> {
    Some([sides[0].value(&formula, "").ok()?, sides[1].value(&formula, "").ok()?])
}

/// The side that does much of something, if the other does next to none.
/// `least_each` is what counts as much for one unit of work.
fn one_sided(sides: &[Side; 2], rates: [f64; 2], least_each: f64) -> Option<Which> {
    let work = sides[0].work_rate().zip(sides[1].work_rate()).map(<[f64; 2]>::from);
    let each = work.map_or(rates, |work| [rates[0] / work[0], rates[1] / work[1]]);
    let is_much = |side: usize| {
        let is_often = rates[side] >= LEAST_DURABLE_SYNCS_A_SECOND && rates[side] >= 3.0 * rates[1 - side];
        is_often && (work.is_none() || each[side] >= least_each) && each[side] >= 10.0 * each[1 - side]
    };
    [Which::Before, Which::After].into_iter().find(|side| is_much(*side as usize))
}

/// Rounded up, since the mean takes in the moments in which clients connect and leave.
fn clients(runs: &[Span]) -> Option<f64> {
    let sum: Option<f64> = runs.iter().map(|run| run.work.as_ref()?.clients).sum();
    sum.filter(|_| !runs.is_empty()).map(|sum| (sum / runs.len() as f64 - 1e-6).ceil())
}

fn same_coverage(sides: &[Side; 2], before: &[Span], after: &[Span]) -> Option<Warning> {
    let modes = ["thp.enabled", "thp.shmem_enabled", "target.thp_allowed"];
    let change =
        settings::settings_diff(before, after).into_iter().find(|change| modes.contains(&&*change.name))?;
    // Some servers turn huge pages off for themselves, and comparing two servers is no test of the mode.
    let program = |runs: &[Span]| runs.first().and_then(|run| run.recording.header.target.clone());
    if change.name.starts_with("target.") && program(before) != program(after) {
        return None;
    }
    let (before, after) =
        (value(&sides[0], figure!("huge.coverage"))?, value(&sides[1], figure!("huge.coverage"))?);
    let coverage = [before / 100.0, after / 100.0];
    ((before - after).abs() < 5.0).then_some(Warning::SameCoverage { mode: change, coverage })
}
