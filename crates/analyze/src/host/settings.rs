//! Which settings differ, and which of those are likely to matter.

use super::{SettingChange, Span};
use crate::causes::Cause;
use hostprof_recording::Recording;
use std::collections::{BTreeMap, BTreeSet};

/// Parts of the names of settings that are known to bear on each cause, the strongest first.
#[rustfmt::skip]
const BEARING: &[(Cause, &[&str])] = &[
    (Cause::Fsync, &[
        "flush_log_at_trx_commit", "sync_binlog", "synchronous_commit", "fsync", "wal_sync_method", "flush_method",
        "log_file_buffering", "doublewrite", "commit_delay", "log_bin", "appendonly", "journal", "option.sync",
        "option._sync", "write_cache", "mount_options", "filesystem", "storage.log.",
    ]),
    (Cause::Throttled, &["cgroup.cpu_quota"]),
    (Cause::Disk, &[
        "buffer_pool_size", "shared_buffers", "cache_size", "cachesize", "cgroup.io_max", "cgroup.memory_", "io_capacity",
        "flush_method", "log_file_size", "redo_log_capacity", "max_wal_size", "checkpoint", "direct", "storage.",
        "vm.dirty_", "memory.total",
    ]),
    (Cause::Allocator, &["target.allocator", "MALLOC", "LD_PRELOAD", "GLIBC_TUNABLES"]),
    (Cause::Memory, &[
        "thp.", "thp_allowed", "hugetlb.", "huge_pages", "large_pages", "cgroup.memory_", "memory.", "numa", "swappiness",
        "zone_reclaim", "compaction_proactiveness", "watermark", "min_free_kbytes", "target.allocator", "MALLOC",
    ]),
    (Cause::Lock, &[
        "isolation", "thread_handling", "thread_pool", "thread_concurrency", "spin", "_instances", "query_cache",
        "adaptive_hash", "table_open_cache", "target.build_id",
    ]),
    (Cause::Cpu, &[
        "target.build_id", "target.binary", "kernel.release", "kernel.boot.", "cpu.", "cpu_affinity", "clocksource",
        "thp.enabled", "thp_allowed", "target.allocator", "performance_schema", "general_log", "query_cache", "ssl", "jit",
        "kernel.sched_", "target.seccomp",
    ]),
    (Cause::Network, &["sysctl.net."]),
    (Cause::Neighbour, &["cpu_affinity", "target.nice", "cpu.online", "isolcpus"]),
    (Cause::Steal, &["host."]),
];

/// The last words of options that differ from one server to the next and tune nothing.
const NOISE: &[&str] = &[
    "pid_file",
    "pidfile",
    "pidfilepath",
    "socket",
    "unixsocket",
    "unix_socket_directories",
    "port",
    "log_error",
    "logfile",
    "logpath",
    "tmpdir",
    "server_id",
    "server_uuid",
    "hostname",
    "-p",
    "-k",
];

const EVENT: &str = "perf.event.";

/// The value that each setting had last.
pub fn settings(recording: &Recording) -> BTreeMap<String, String> {
    recording.settings.iter().flat_map(|settings| settings.values.clone()).collect()
}

/// The values at the end of a span. One that was first read later is taken to have held then too.
fn in_effect<'a>(span: &Span<'a>) -> BTreeMap<&'a str, &'a str> {
    let end =
        span.ticks.last().map(|ticks| ticks.end).filter(|end| (1..span.recording.ticks().end).contains(end));
    let end_us = end.map_or(u64::MAX, |end| span.recording.tick_ends_us[end - 1]);
    let mut values = BTreeMap::new();
    for settings in &span.recording.settings {
        for (name, value) in &settings.values {
            if settings.at_us <= end_us || !values.contains_key(name.as_str()) {
                values.insert(name.as_str(), value.as_str());
            }
        }
    }
    values
}

/// Runs of one side that disagree give all their values.
pub(super) fn of_side(runs: &[Span]) -> BTreeMap<String, String> {
    let mut all = BTreeMap::<&str, BTreeSet<&str>>::new();
    for (name, value) in runs.iter().flat_map(in_effect) {
        all.entry(name).or_default().insert(value);
    }
    all.into_iter().map(|(name, values)| (name.into(), Vec::from_iter(values).join(" or "))).collect()
}

pub fn settings_diff(before: &[Span], after: &[Span]) -> Vec<SettingChange> {
    let sides = [of_side(before), of_side(after)];
    let names: BTreeSet<&String> = sides.iter().flat_map(BTreeMap::keys).collect();
    let change = |name: &String| {
        let [before, after] = sides.each_ref().map(|side| side.get(name).cloned());
        let is_known = sides.iter().all(|side| side.contains_key(name) || shows_unset(side, name));
        (before != after && is_known && !is_noise(name)).then(|| SettingChange {
            name: name.clone(),
            before,
            after,
            likely: rank(name).is_some(),
        })
    };
    let mut changes: Vec<_> = names.into_iter().filter_map(change).collect();
    changes.sort_by_key(|change| rank(&change.name).unwrap_or(usize::MAX));
    changes
}

/// Whether a side that lacks a setting was seen not to have it, or only could not read it.
fn shows_unset(side: &BTreeMap<String, String>, name: &str) -> bool {
    let witness = [
        ("target.option.", "target.nice"),
        ("target.env.", "target.binary"),
        ("kernel.", "kernel.release"),
        ("cpu.", "kernel.release"),
    ];
    witness.iter().any(|(family, witness)| name.starts_with(family) && side.contains_key(*witness))
}

fn is_noise(name: &str) -> bool {
    let option = name.strip_prefix("target.option.");
    name.starts_with(EVENT) || option.is_some_and(|option| NOISE.contains(&option))
}

/// Lower for a setting that is more likely to matter. None for one that bears on no cause.
fn rank(name: &str) -> Option<usize> {
    BEARING.iter().filter_map(|(_, parts)| parts.iter().position(|part| name.contains(part))).min()
}

pub(super) fn bears_on(name: &str, cause: Cause) -> bool {
    BEARING.iter().any(|(listed, parts)| *listed == cause && parts.iter().any(|part| name.contains(part)))
}

/// A counter that the two sides read from different hardware events.
pub(super) struct UnlikeEvent {
    pub metric: String,
    pub before: String,
    pub after: String,
}

pub(super) fn unlike_events(before: &[Span], after: &[Span]) -> Vec<UnlikeEvent> {
    let mut after = of_side(after);
    let unlike = of_side(before).into_iter().filter_map(|(name, before)| {
        let metric = format!("perf.{}", name.strip_prefix(EVENT)?);
        after.remove(&name).filter(|after| *after != before).map(|after| UnlikeEvent {
            metric,
            before,
            after,
        })
    });
    unlike.collect()
}

/// The settings that changed once the run was under way.
pub(super) fn changed_during(span: &Span) -> Vec<SettingChange> {
    // A command that is the target may still be starting, or go through a wrapper.
    const SETTLED_US: u64 = 2_500_000;
    let mut first = BTreeMap::new();
    for settings in &span.recording.settings {
        for (name, value) in &settings.values {
            let is_starting = name.starts_with("target.") && settings.at_us < SETTLED_US;
            if is_starting || !first.contains_key(name) {
                first.insert(name, value);
            }
        }
    }
    let last = in_effect(span);
    let changed = first
        .into_iter()
        .filter(|(name, value)| last[name.as_str()] != *value && !name.starts_with("storage."));
    let change = |(name, before): (&String, &String)| SettingChange {
        name: name.clone(),
        before: Some(before.clone()),
        after: Some(last[name.as_str()].into()),
        likely: rank(name).is_some(),
    };
    changed.map(change).filter(|change| !is_noise(&change.name)).collect()
}

impl SettingChange {
    /// `thp.enabled always → never`.
    pub(super) fn sentence(&self) -> String {
        let [before, after] = [&self.before, &self.after].map(|value| value.as_deref().unwrap_or("unset"));
        format!("{} {before} → {after}", self.name)
    }
}
