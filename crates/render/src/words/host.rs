//! What the host showed, and what makes a run suspect.

use crate::units::{counted, duration, grouped, number, percent, short_unit, singular, then_and_now};
use hostprof_analyze::Which;
use hostprof_analyze::host::{
    Absence, DiskNote, Figure, LinkLimit, Observation, SettingChange, Transfer, Warning,
};

pub fn observation(observation: &Observation) -> String {
    match observation {
        Observation::Device { name, transfer, await_ms, per_second, queue_depth } => {
            let letter = if *transfer == Transfer::Read { 'r' } else { 'w' };
            let [wait, rate, depth] = [await_ms, per_second, queue_depth].map(|sides| then_and_now(sides));
            format!("{name}: {letter}_await {wait} ms, {letter}/s {rate}, aqu-sz {depth}")
        }
        Observation::FullLink { name, capacity: None } => {
            format!("{name} is full: its queue holds packets back to keep to a rate")
        }
        Observation::FullLink { name, capacity: Some((limit, share, bits)) } => {
            let (verb, noun) = match limit {
                LinkLimit::RateLimit => ("sent", "rate limit"),
                LinkLimit::SendSpeed => ("sent", "speed"),
                LinkLimit::ReceiveSpeed => ("received", "speed"),
            };
            let (share, megabits) = (percent(*share), number(bits / 1e6));
            format!("{name} is full: it {verb} at {share} of its {noun} of {megabits} Mbit/s")
        }
        Observation::QuotaRanOut { quota, times_a_second } => {
            let quota =
                quota.as_ref().map_or("its CPU quota".into(), |quota| format!("its quota of {quota}"));
            format!("the cgroup ran out of {quota} {} times a second", number(*times_a_second))
        }
        Observation::Figure { sides, work_unit } => {
            figure(sides, &short_unit(work_unit.as_deref().unwrap_or("operations")))
        }
        Observation::Setting(change) => format!("setting {}", setting(change)),
    }
}

fn figure(sides: &[Figure], work_unit: &str) -> String {
    let Figure { label, unit, per_op_unit, .. } = &sides[0];
    let list = |pick: fn(&Figure) -> Option<f64>| sides.iter().map(pick).collect::<Option<Vec<_>>>();
    let (values, unit) = match list(|figure| figure.per_op) {
        Some(values) if per_op_unit.is_empty() => (values, format!("per {work_unit}")),
        Some(values) => (values, format!("{per_op_unit} per {work_unit}")),
        None => (list(|figure| figure.value).unwrap_or_default(), unit.to_string()),
    };
    let space = if unit.is_empty() || unit.starts_with(['%', '/']) { "" } else { " " };
    format!("{label} {}{space}{unit}", then_and_now(&values))
}

/// Such as `thp.enabled always → never`.
fn setting(SettingChange { name, before, after, .. }: &SettingChange) -> String {
    let [before, after] = [before, after].map(|value| value.as_deref().unwrap_or("unset"));
    format!("{name} {before} → {after}")
}

/// Why a figure has no value.
pub fn absence(figure: &Figure) -> Option<&str> {
    Some(match figure.missing.as_ref()? {
        Absence::NotRecorded => "not recorded",
        Absence::Missing(reason) => reason,
        Absence::Undefined => "there was none",
    })
}

pub fn disk_note(note: &DiskNote) -> String {
    match note {
        DiskNote::Uncounted => {
            "It has no figures: it served requests and counted none, as with queue/iostats at 0.".into()
        }
        DiskNote::OverBusy => {
            "The kernel counted it as more than 100% busy, so its %util is unreliable.".into()
        }
        DiskNote::Gap { reason, is_whole: true } => format!("It has no figures: {reason}."),
        DiskNote::Gap { reason, is_whole: false } => {
            format!("Its figures are incomplete: {reason}.")
        }
    }
}

pub fn warning(warning: &Warning) -> String {
    let unlike = |text: String| format!("Not like for like: {text}.");
    let names = |side: &Which| if *side == Which::Before { ("before", "after") } else { ("after", "before") };
    match warning {
        Warning::NearLimit { limit, share, used } => near_limit(limit, *share, *used),
        Warning::ListenOverflows(count) => format!(
            "A full listen queue dropped {} in the target's network namespace. If the queue was the \
             server's, raise its backlog and net.core.somaxconn.",
            counted(*count, "connection")
        ),
        Warning::OomKills(count) => {
            format!("The kernel ran out of memory and made {}.", counted(*count, "kill"))
        }
        Warning::LostStacks(count) => format!(
            "Some stack samples were dropped under load ({}). Times and counts are exact, but some waits \
             have fewer stacks or none.",
            grouped(*count as u64)
        ),
        Warning::PooledWaits { seconds } => format!(
            "There were too many files, locks or neighbours to name them all. The heaviest are named, and {} \
             of waiting on the rest is shown by directory, by caller or as other processes. Totals are exact.",
            duration(*seconds)
        ),
        Warning::LostThreads(count) => format!(
            "The time of {} is missing: the kernel had no memory to follow it.",
            counted(*count, "thread")
        ),
        Warning::Steal(share) => format!(
            "The hypervisor took {} of the CPU time (steal), so results will vary from run to run.",
            percent(*share)
        ),
        Warning::GeneratorThreadsBusy(threads) => format!(
            "The load generator was the bottleneck: it kept its {} busy. Give it more.",
            counted(*threads, "thread")
        ),
        Warning::GeneratorFillsHost { cores } => format!(
            "The load generator was the bottleneck: the CPUs were full, and it used most of them ({} cores). \
             Run it on another host.",
            number(*cores)
        ),
        Warning::SettingChanged(change) => format!("A setting changed during the run: {}.", setting(change)),
        Warning::OnlySyncs(side) => {
            let (run, other) = names(side);
            unlike(format!(
                "the run {run} syncs to disk as it commits and the run {other} hardly does, \
                 so they differ in durability"
            ))
        }
        Warning::OnlyReads { side, work_unit } => {
            let ((run, other), unit) = (names(side), singular(work_unit.as_deref().unwrap_or("operations")));
            unlike(format!(
                "the run {run} reads from disk for each {unit} and the run {other} is served from memory"
            ))
        }
        Warning::UnlikeClients([before, after]) => {
            unlike(format!("the load had {before} clients before and {after} after"))
        }
        Warning::UnlikeSteal(shares) => {
            let [before, after] = shares.map(percent);
            unlike(format!("the hypervisor took {before} of the CPU time before and {after} after (steal)"))
        }
        Warning::UnlikeEvent { metric, before, after } => {
            format!("{metric} is not compared: it counted {before} before and {after} after.")
        }
        Warning::SameCoverage { mode, coverage } => {
            let (mode, [before, after]) = (setting(mode), coverage.map(percent));
            format!(
                "The THP mode differs ({mode}), but the share of the target's memory in huge pages does not: \
                 {before} before, {after} after. These runs do not show what huge pages do. Restart the server \
                 after changing the mode; shared memory, such as PostgreSQL's buffers, follows shmem_enabled."
            )
        }
    }
}

fn near_limit(limit: &str, share: f64, used: u64) -> String {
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
    format!("{who} reached {} of a limit, with {} {what}. Raise {remedy}.", percent(share), grouped(used))
}
