//! What to try about a cause, chosen by where its time went.

use super::Cause;
use super::evidence::Comparison;
use super::ledger::{Facts, Way};
use crate::host;
use crate::threads::Purpose;
use std::collections::BTreeMap;
use std::fmt;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Advice {
    StopNeighbour(Option<String>),
    TraceFunctions,
    TraceWaits,
    SeeFlameGraph,
    GiveCpus,
    RaiseQuota,
    AvoidSteal,
    CacheReads,
    WriteLess,
    CheckDurability,
    SyncLess,
    MakeRoom,
    HelpBackground,
    ShortenLock,
    PreloadAllocator,
    TuneAllocator,
    CheckMemory,
    RecordReplica,
    FasterLink,
    FindStopper,
    MoveClient,
    CheckClient,
    RemoveSleep,
    SeeOtherWaits,
}

impl Advice {
    pub fn for_cause(cause: Cause, comparison: &Comparison) -> Self {
        let lines = comparison.lines(cause, 1.0);
        let largest = lines.first().map(|(way, _)| way);
        let after = &comparison.after.ledger;
        let purposes = comparison.changes(|ledger| &ledger.facts.purposes, 1.0).into_iter();
        let purpose = purposes.filter(|((of, _), _)| *of == cause).map(|((_, purpose), _)| *purpose).next();
        let is_for = |wanted| purpose == Some(Some(wanted));
        let of_background = |way: &Way| matches!(way, Way::Waiting(lock) if after.facts.released_by_background.contains(lock));
        match cause {
            Cause::Neighbour => Self::StopNeighbour(lines.iter().find_map(|(way, _)| match way {
                Way::Queued(name) | Way::ClientQueued(name) => name.clone(),
                _ => None,
            })),
            Cause::Cpu if !after.is_traced => Self::TraceFunctions,
            Cause::Cpu if only_queued_longer(comparison) => Self::GiveCpus,
            Cause::Cpu => Self::SeeFlameGraph,
            Cause::Throttled => Self::RaiseQuota,
            Cause::Steal => Self::AvoidSteal,
            Cause::Lock | Cause::Disk | Cause::Fsync if is_for(Purpose::MakingRoom) => Self::MakeRoom,
            Cause::Disk if most_grown(comparison, |facts| &facts.disk_time) == Some(Transfer::Write) => {
                Self::WriteLess
            }
            Cause::Disk => Self::CacheReads,
            Cause::Fsync if after.is_traced && !after.has_durable_commits() => Self::SyncLess,
            Cause::Fsync => Self::CheckDurability,
            Cause::Lock if lines.iter().any(|(way, _)| of_background(way)) => Self::HelpBackground,
            Cause::Lock => Self::ShortenLock,
            Cause::Allocator if has_own_allocator(comparison) => Self::TuneAllocator,
            Cause::Allocator => Self::PreloadAllocator,
            Cause::Memory => Self::CheckMemory,
            Cause::Network if is_for(Purpose::Replica) => Self::RecordReplica,
            Cause::Network => Self::FasterLink,
            Cause::Stopped => Self::FindStopper,
            Cause::Client
                if matches!(largest, Some(Way::Queued(_) | Way::ClientQueued(_) | Way::Backlog)) =>
            {
                Self::MoveClient
            }
            Cause::Client => Self::CheckClient,
            Cause::Unexplained if !after.is_traced => Self::TraceWaits,
            Cause::Unexplained if is_for(Purpose::Sleep) => Self::RemoveSleep,
            Cause::Unexplained => Self::SeeOtherWaits,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Transfer {
    Read,
    Write,
}

fn most_grown<K: Ord + Copy>(comparison: &Comparison, sums: fn(&Facts) -> &BTreeMap<K, f64>) -> Option<K> {
    comparison.changes(|ledger| sums(&ledger.facts), 1.0).first().map(|(key, _)| **key)
}

/// Had queues only grown in step with the work, most of the change would not have happened.
fn only_queued_longer(comparison: &Comparison) -> bool {
    /// From this growth on, the work itself may be what filled the CPUs.
    const MUCH_MORE_WORK: f64 = 1.5;
    let [(work_before, before), (work_after, after)] = [&comparison.before, &comparison.after].map(|side| {
        let lines = side.ledger.lines.iter().filter(|((cause, _), _)| *cause == Cause::Cpu);
        let work = side.ledger.lines.get(&(Cause::Cpu, Way::Running)).unwrap_or(&0.0);
        (work * side.scale, lines.map(|(_, seconds)| seconds).sum::<f64>() * side.scale)
    });
    let growth = work_after / work_before;
    let lines = comparison.lines(Cause::Cpu, 1.0);
    matches!(lines.first(), Some((Way::Queued(_) | Way::ClientQueued(_), _)))
        && growth < MUCH_MORE_WORK
        && before * (growth - 1.0) < (after - before) / 2.0
}

fn has_own_allocator(comparison: &Comparison) -> bool {
    comparison.after.spans.iter().any(|span| {
        let allocator = host::settings(span.recording).remove("target.allocator").unwrap_or_default();
        ["jemalloc", "tcmalloc", "mimalloc"].iter().any(|name| allocator.contains(name))
    })
}

impl fmt::Display for Advice {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(match self {
            Self::StopNeighbour(name) => {
                let name = name.as_deref().unwrap_or("the other work");
                return write!(out, "Stop {name}, or pin it and the database to different CPUs.");
            }
            Self::TraceFunctions => "Record as root, with eBPF, to see which functions.",
            Self::TraceWaits => "Record as root, with eBPF, to see the waits.",
            Self::SeeFlameGraph => "See what calls these functions in the flame graph of the HTML report.",
            Self::GiveCpus => {
                "Most of this is a longer wait for a CPU, not more work: check the affinity and the number of clients."
            }
            Self::RaiseQuota => "Raise the cgroup's CPU quota, or give it a cpuset instead.",
            Self::AvoidSteal => "Repeat the run on a dedicated instance, or when the hypervisor is quieter.",
            Self::CacheReads => "Give the database a cache that holds the working set, or a faster device.",
            Self::WriteLess => {
                "The time is in writes: try a larger log or cache, fewer temporary files, or a faster device."
            }
            Self::CheckDurability => {
                "Check that the durability settings are as meant; then try larger commit groups or a faster log device."
            }
            Self::SyncLess => {
                "Few commits wait for a sync of their own: check checkpoints and flushing, or try a faster device."
            }
            Self::MakeRoom => {
                "Requests wait for room in the log or the cache: make it larger, or let the database flush faster."
            }
            Self::HelpBackground => {
                "Requests wait for background work: give it more threads or larger buffers, or less to do."
            }
            Self::ShortenLock => "Shorten or partition what this lock guards, or try fewer clients.",
            Self::PreloadAllocator => "Preload jemalloc or tcmalloc, or raise MALLOC_ARENA_MAX.",
            Self::TuneAllocator => "Give the allocator more arenas or larger thread caches.",
            Self::CheckMemory => {
                "Check free memory, the cgroup's limit, and the THP enabled and defrag settings."
            }
            Self::RecordReplica => {
                "Commits wait for a replica: record it too, to tell its own delay from the link's."
            }
            Self::FasterLink => {
                "Replies wait to be sent: check that the client keeps reading, then try a faster link or smaller replies."
            }
            Self::FindStopper => "Find what stops the server: SIGSTOP, a debugger, a snapshot or a freezer.",
            Self::MoveClient => "Run the load generator on other CPUs or another host.",
            Self::CheckClient => {
                "The database was waiting: check the load generator's think time, retries and CPU, any pooler or proxy, and the round trip."
            }
            Self::RemoveSleep => "The load's own statements sleep: check that this is meant.",
            Self::SeeOtherWaits => {
                "See the waits of classes other and idle in `hostprof report --format json`."
            }
        })
    }
}
