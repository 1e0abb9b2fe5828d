//! Which settings differ, and which of those are likely to matter.

use super::SettingChange;
use super::load_options::{self, LOAD};
use crate::{Cause, Span};
use hostprof_known::databases::{self, DATABASES, Resource};
use hostprof_known::load_options::{KEY_CHOICE, OVERHEAD};
use hostprof_recording::Recording;
use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

/// As [`databases::Database::tuning`], for the host's settings and those that many databases have.
#[rustfmt::skip]
const BEARING: &[(Cause, usize, &str)] = &[
    (Cause::Fsync, 3, "fsync"),
    (Cause::Fsync, 4, "cgroup.io_max"),
    (Cause::Fsync, 14, "write_cache mount_options filesystem storage.log."),
    (Cause::Throttled, 0, "cgroup.cpu_quota"),
    (Cause::Disk, 2, "cache_size"),
    (Cause::Disk, 4, "cgroup.io_max cgroup.memory_"),
    (Cause::Disk, 11, "checkpoint direct storage. vm.dirty_ memory.total"),
    (Cause::Allocator, 0, "target.allocator MALLOC LD_PRELOAD GLIBC_TUNABLES"),
    (Cause::Memory, 0, "thp. thp_allowed hugetlb."),
    (Cause::Memory, 5, "cgroup.memory_ memory. numa swappiness zone_reclaim compaction_proactiveness"),
    (Cause::Memory, 11, "watermark min_free_kbytes target.allocator MALLOC"),
    (Cause::Lock, 0, "isolation"),
    (Cause::Lock, 1, KEY_CHOICE),
    (Cause::Lock, 4, "spin"),
    (Cause::Lock, 9, "target.build_id"),
    (Cause::Cpu, 0, OVERHEAD),
    (Cause::Cpu, 0, "target.binary target.build_id kernel.release kernel.boot. cpu. cpu_affinity clocksource"),
    (Cause::Cpu, 7, "thp.enabled thp_allowed target.allocator"),
    (Cause::Cpu, 13, "ssl"),
    (Cause::Cpu, 15, "kernel.sched_ target.seccomp"),
    (Cause::Network, 0, "sysctl.net."),
    (Cause::Neighbour, 0, "cpu_affinity target.nice cpu.online isolcpus"),
    (Cause::Steal, 0, "host."),
];

/// As [`databases::Database::identifying_options`], for any server.
const NOISE: [&str; 4] = ["socket", "port", "tmpdir", "hostname"];

const VERSION: &str = "server.version";
const BUILD_ID: &str = "target.build_id";
/// The rank of an option of the load that bears on no cause in particular.
const RANK_OF_LOAD: usize = 3;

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
        // MySQL and MariaDB add `-log` to their version while a log is on.
        let is_same_version = name == VERSION
            && before
                .as_ref()
                .zip(after.as_ref())
                .is_some_and(|(one, other)| one.trim_end_matches("-log") == other.trim_end_matches("-log"));
        (before != after && !is_same_version && is_known && !is_noise(name)).then(|| SettingChange {
            name: name.clone(),
            before,
            after,
            likely: rank(name).is_some(),
        })
    };
    let mut changes: Vec<_> = names.into_iter().filter_map(change).collect();
    changes.extend(load_options::changes(before, after));
    // An option of the server shows both on its command line and among its variables.
    let bare = |change: &SettingChange| change.name.rsplit('.').next().map(|name| name.replace('-', "_"));
    if BTreeSet::from_iter(changes.iter().filter(|it| !it.is_location()).map(bare)).len() == 1 {
        changes.iter_mut().for_each(|sole| sole.likely = true);
    }
    rank_settings(&mut changes, &[], &[]);
    changes
}

/// Puts the version first, then the settings behind the counters that changed, then those behind the
/// largest causes. `causes` has each one's share, and `of_counters` the settings of each counter in turn.
pub fn rank_settings(changes: &mut [SettingChange], causes: &[(Cause, f64)], of_counters: &[&[&str]]) {
    let has_better_name = changes.iter().any(|change| [VERSION, "target.binary"].contains(&&*change.name));
    let counter = |name: &str| {
        let fits = |part: &&str| {
            name.strip_prefix(LOAD)
                .map_or(name.contains(part) && !part.starts_with('-'), |option| option == *part)
        };
        of_counters.iter().position(|settings| settings.iter().any(fits))
    };
    changes
        .iter_mut()
        .for_each(|it| it.likely = (it.likely || counter(&it.name).is_some()) && !it.is_location());
    changes.sort_by_cached_key(|change| {
        let SettingChange { name, likely, .. } = change;
        // What the load sends may lie behind any cause.
        let borne = causes.iter().filter(|(cause, _)| name.starts_with(LOAD) || bears_on(name, *cause));
        // In tenths, since a cause of a few percent says nothing about a setting.
        let share = (10.0 * borne.map(|(_, share)| share.min(1.0)).fold(0.0, f64::max)).round() as u8;
        let says_little = !likely || name == BUILD_ID && has_better_name;
        (
            name != VERSION,
            change.is_location(),
            says_little,
            counter(name).unwrap_or(usize::MAX),
            Reverse(share),
            rank(name).unwrap_or(usize::MAX),
        )
    });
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
    name.starts_with(EVENT)
        || option.is_some_and(|option| {
            databases::all_words(|database| database.identifying_options)
                .chain(NOISE)
                .any(|noise| noise == option)
        })
}

/// Lower for a setting that is more likely to matter. None for one that bears on no cause.
fn rank(name: &str) -> Option<usize> {
    bearings(name).map(|(_, rank)| rank).chain(name.starts_with(LOAD).then_some(RANK_OF_LOAD)).min()
}

pub(super) fn bears_on(name: &str, cause: Cause) -> bool {
    bearings(name).any(|(listed, _)| listed == cause)
}

/// Each cause that a setting bears on, with its rank.
fn bearings(name: &str) -> impl Iterator<Item = (Cause, usize)> {
    let of_databases =
        DATABASES.iter().flat_map(|database| database.tuning).map(|&(resource, rank, parts)| {
            let cause = match resource {
                Resource::Cpu => Cause::Cpu,
                Resource::Disk => Cause::Disk,
                Resource::Fsync => Cause::Fsync,
                Resource::Lock => Cause::Lock,
                Resource::Memory => Cause::Memory,
            };
            (cause, rank, parts)
        });
    of_databases
        .chain(BEARING.iter().copied())
        .filter_map(move |(cause, rank, parts)| {
            Some((cause, rank + parts.split(' ').position(|part| name.contains(part))?))
        })
        .chain((name == VERSION).then_some((Cause::Cpu, 0)))
}

/// Whether a setting says if a commit waits for the disk.
pub(crate) fn is_of_durability(name: &str) -> bool {
    databases::all_words(|database| database.durability).chain(["fsync"]).any(|part| name.contains(part))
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
    // A command that is the target may still be starting, or go through a wrapper, and a server
    // that was idle is asked for its settings only once the load has begun.
    const SETTLED_US: u64 = 2_500_000;
    let mut first = BTreeMap::new();
    for settings in &span.recording.settings {
        for (name, value) in &settings.values {
            let is_starting =
                (name.starts_with("target.") || name.starts_with("server.")) && settings.at_us < SETTLED_US;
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

#[test]
fn ports_and_paths_are_locations_but_libraries_and_modes_are_not() {
    let is_location = |name: &str, before: &str, after: &str| {
        SettingChange {
            name: name.into(),
            before: Some(before.into()),
            after: Some(after.into()),
            likely: true,
        }
        .is_location()
    };
    assert!(is_location("server.report_port", "3306", "3307"));
    assert!(is_location("server.datadir", "/srv/a/", "/srv/b/"));
    assert!(!is_location("server.transport", "tcp", "unix"));
    assert!(!is_location("server.slow_query_log_file", "", "/srv/slow.log"));
    assert!(!is_location("target.option.malloc_lib", "/lib/a.so", "/lib/b.so"));
    assert!(!is_location("target.binary", "/opt/a/mysqld", "/opt/b/mysqld"));
}
