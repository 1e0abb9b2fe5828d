//! What makes a run suspect, and what makes two runs unfit to compare.

use super::catalogue::{Definition, figure};
use super::formula::{Formula, Side, Term::Of};
use super::{Span, settings};
use crate::threads::{LEAST_DURABLE_SYNCS_A_SECOND, Threads};
use crate::units::{counted, duration, grouped, number, percent, singular};
use hostprof_recording::metrics::*;

/// The share of a limit from which it is worth a warning, in percent.
const NEAR_LIMIT: f64 = 90.0;
/// In pages of 16 kB, and by the target alone, since others may read from its disks.
static PAGES_READ: Formula = Formula::sum(&[Of(&TARGET_READ_BYTES)], 1.0 / 16384.0);
/// A busy host always pools the turns of a few brief processes, and that is not worth a warning.
const NOTABLE_POOLED_US: usize = 100_000;

fn value(side: &Side, figure: &Definition) -> Option<f64> {
    side.value(&figure.formula, "").ok()
}

pub fn warnings(runs: &[Span]) -> Vec<String> {
    let side = Side::new(runs);
    let mut warnings = Vec::new();
    for limit in side.instances(&LIMIT_USED) {
        let [share, used] =
            figure!["limit.share", "limit.used"].map(|figure| side.peak(&figure.formula, limit));
        if let (Ok(share @ NEAR_LIMIT..), Ok(used)) = (share, used) {
            let (what, remedy) = match limit {
                "open_files" => ("open files", "the server's ulimit -n or LimitNOFILE"),
                "threads" => ("threads", "the server's ulimit -u or LimitNPROC"),
                "host_threads" => ("threads on the host", "kernel.threads-max and kernel.pid_max"),
                "pids" => ("tasks in its cgroup", "pids.max or TasksMax"),
                "mappings" => ("memory mappings", "vm.max_map_count"),
                "ports" => ("ephemeral ports towards one destination", "net.ipv4.ip_local_port_range"),
                _ => (limit, "it"),
            };
            let who = if ["host_threads", "ports"].contains(&limit) { "The host" } else { "The target" };
            warnings.push(format!(
                "{who} reached {} of a limit, with {} {what}. Raise {remedy}.",
                percent(share / 100.0),
                grouped(used as u64)
            ));
        }
    }
    let total = |metric| {
        side.mean(Of(metric), "")
            .ok()
            .map(|rate| (rate * side.seconds()).round() as usize)
            .filter(|count| *count > 0)
    };
    if let Some(count) = total(&TCP_LISTEN_OVERFLOWS) {
        warnings.push(format!(
            "A full listen queue dropped {} in the target's network namespace. If the queue was the server's, \
             raise its backlog and net.core.somaxconn.",
            counted(count, "connection")
        ));
    }
    if let Some(count) = total(&MEMORY_OOM_KILLS) {
        warnings.push(format!("The kernel ran out of memory and made {}.", counted(count, "kill")));
    }
    if let Some(count) = total(&HOSTPROF_LOST_STACKS) {
        warnings.push(format!(
            "Some stack samples were dropped under load ({}). Times and counts are exact, but some waits have fewer \
             stacks or none.",
            grouped(count as u64)
        ));
    }
    if let Some(microseconds @ NOTABLE_POOLED_US..) = total(&HOSTPROF_POOLED_WAITS) {
        warnings.push(format!(
            "There were too many files, locks or neighbours to name them all. The heaviest are named, and {} of \
             waiting on the rest is shown by directory, by caller or as other processes. Totals are exact.",
            duration(microseconds as f64 / 1e6)
        ));
    }
    if let Some(count) = total(&HOSTPROF_LOST_THREADS) {
        warnings.push(format!(
            "The time of {} is missing: the kernel had no memory to follow it.",
            counted(count, "thread")
        ));
    }
    if let Some(steal @ 10.0..) = value(&side, figure!("cpu.steal")) {
        warnings.push(format!(
            "The hypervisor took {} of the CPU time (steal), so results will vary from run to run.",
            percent(steal / 100.0)
        ));
    }
    warnings.extend(load_generator(&side));
    for change in runs.iter().flat_map(settings::changed_during) {
        warnings.push(format!("A setting changed during the run: {}.", change.sentence()));
    }
    warnings
}

fn load_generator(side: &Side) -> Option<String> {
    // A load that keeps to a rate is as fast as it was asked to be.
    if side.runs.iter().any(|run| run.span.work.as_ref().is_some_and(|work| work.fixed_rate)) {
        return None;
    }
    let (cores, target) = (value(side, figure!("cpu.load_generator"))?, value(side, figure!("target.cpu"))?);
    let threads = side.mean(Of(&LOAD_THREADS), "").ok()?.round().max(1.0);
    let busy_cores = [&HOST_CPU_USER, &HOST_CPU_SYSTEM, &HOST_CPU_IRQ].map(|state| side.mean(Of(state), ""));
    let busy_cores = busy_cores.into_iter().sum::<Result<f64, _>>().ok()? / 1e6;
    let fills_the_host = value(side, figure!("cpu.busy"))? >= 90.0 && cores > (busy_cores / 2.0).max(target);
    let sentence = if cores >= 0.9 * threads {
        format!(
            "The load generator was the bottleneck: it kept its {} busy. Give it more.",
            counted(threads as usize, "thread")
        )
    } else if fills_the_host {
        format!(
            "The load generator was the bottleneck: the CPUs were full, and it used most of them ({} cores). Run it on another host.",
            number(cores)
        )
    } else {
        return None;
    };
    // A target that never waits for a request is at its own limit, however busy the generator is.
    let awaits_input = |run: &Span| Threads::new(run.recording).share_awaiting_input(&run.ticks);
    side.runs.iter().all(|run| awaits_input(run.span).is_none_or(|share| share >= 0.1)).then_some(sentence)
}

/// `warnings` covers a load generator that was the bottleneck, since that holds for one run too.
pub fn like_for_like(before: &[Span], after: &[Span]) -> Vec<String> {
    let sides = [Side::new(before), Side::new(after)];
    let unit = before
        .iter()
        .find_map(|run| run.work.as_ref())
        .map_or("operation".into(), |work| singular(&work.unit));
    let mut warnings = Vec::new();
    let mut unlike = |sentence: Option<String>| {
        warnings.extend(sentence.map(|text| format!("Not like for like: {text}.")))
    };

    unlike(durability(&sides, before, after).map(|(run, other)| format!("the run {run} syncs to disk as it commits and the run {other} hardly does, so they differ in durability")));
    let reads = rates(&sides, PAGES_READ);
    let reads = reads.and_then(|rates| one_sided(&sides, rates, 0.01));
    unlike(reads.map(|(run, other)| {
        format!("the run {run} reads from disk for each {unit} and the run {other} is served from memory")
    }));
    if let [Some(before), Some(after)] = [before, after].map(clients)
        && (before - after).abs() > 0.1 * before.max(after)
    {
        unlike(Some(format!("the load had {before} clients before and {after} after")));
    }
    if let [Some(before), Some(after)] = sides.each_ref().map(|side| value(side, figure!("cpu.steal")))
        && (before - after).abs() >= 3.0
    {
        unlike(Some(format!(
            "the hypervisor took {} of the CPU time before and {} after (steal)",
            percent(before / 100.0),
            percent(after / 100.0)
        )));
    }
    for settings::UnlikeEvent { metric, before, after } in settings::unlike_events(before, after) {
        warnings.push(format!("{metric} is not compared: it counted {before} before and {after} after."));
    }
    warnings.extend(same_coverage(&sides, before, after));
    warnings
}

fn durability(sides: &[Side; 2], before: &[Span], after: &[Span]) -> Option<(&'static str, &'static str)> {
    let syncs = |side: &Side| {
        let each = side.runs.iter().map(|run| Threads::new(run.span.recording).commit_syncs(&run.span.ticks));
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

/// The names of the side that does much of something and of the side that does next to none.
/// `least_each` is what counts as much for one unit of work.
fn one_sided(sides: &[Side; 2], rates: [f64; 2], least_each: f64) -> Option<(&'static str, &'static str)> {
    let work = sides[0].work_rate().zip(sides[1].work_rate()).map(<[f64; 2]>::from);
    let each = work.map_or(rates, |work| [rates[0] / work[0], rates[1] / work[1]]);
    let is_much = |side: usize| {
        let is_often = rates[side] >= LEAST_DURABLE_SYNCS_A_SECOND && rates[side] >= 3.0 * rates[1 - side];
        is_often && (work.is_none() || each[side] >= least_each) && each[side] >= 10.0 * each[1 - side]
    };
    [("before", "after"), ("after", "before")]
        .into_iter()
        .enumerate()
        .find(|(side, _)| is_much(*side))
        .map(|(_, names)| names)
}

/// Rounded up, since the mean takes in the moments in which clients connect and leave.
fn clients(runs: &[Span]) -> Option<f64> {
    let sum: Option<f64> = runs.iter().map(|run| run.work.as_ref()?.clients).sum();
    sum.filter(|_| !runs.is_empty()).map(|sum| (sum / runs.len() as f64 - 1e-6).ceil())
}

fn same_coverage(sides: &[Side; 2], before: &[Span], after: &[Span]) -> Option<String> {
    let modes = ["thp.enabled", "thp.shmem_enabled", "target.thp_allowed"];
    let change =
        settings::settings_diff(before, after).into_iter().find(|change| modes.contains(&&*change.name))?;
    // Some servers turn huge pages off for themselves, and comparing two servers is no trial of the mode.
    let program = |runs: &[Span]| runs.first().and_then(|run| run.recording.header.target.clone());
    if change.name.starts_with("target.") && program(before) != program(after) {
        return None;
    }
    let (before, after) =
        (value(&sides[0], figure!("huge.coverage"))?, value(&sides[1], figure!("huge.coverage"))?);
    ((before - after).abs() < 5.0).then(|| {
        format!(
            "The THP mode differs ({}), but the share of the target's memory in huge pages does not: {} before, {} after. \
             These runs do not show what huge pages do. Restart the server after changing the mode; shared memory, such \
             as PostgreSQL's buffers, follows shmem_enabled.",
            change.sentence(),
            percent(before / 100.0),
            percent(after / 100.0)
        )
    })
}
