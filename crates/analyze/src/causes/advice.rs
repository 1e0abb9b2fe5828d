//! What to try about a cause, chosen by where its time went.

use super::compared::Compared;
use crate::Cause;
use crate::budget::{Key, Mechanism};
use crate::host::{self, Transfer};
use crate::threads::Purpose;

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
    pub(super) fn for_cause(cause: Cause, compared: &Compared) -> Self {
        let lines = compared.lines(cause, 1.0);
        let largest = lines.first().map(|(key, _)| key.mechanism);
        let (after, facts) = (&compared.after.budget, &compared.after.facts);
        let purposes = compared.changes(|facts| &facts.purposes, 1.0).into_iter();
        let purpose = purposes.filter(|((of, _), _)| *of == cause).map(|((_, purpose), _)| *purpose).next();
        let is_for = |wanted| purpose == Some(Some(wanted));
        let of_background = |key: &Key| {
            key.mechanism == Mechanism::Waiting
                && key.subject_name().is_some_and(|lock| facts.released_by_background.contains(lock))
        };
        let transfer =
            compared.changes(|facts| &facts.disk_time, 1.0).first().map(|(transfer, _)| **transfer);
        match cause {
            Cause::Neighbour => {
                let mut queued = lines.iter().filter(|(key, _)| is_queueing(key.mechanism));
                Self::StopNeighbour(queued.find_map(|(key, _)| key.subject_name()).map(String::from))
            }
            Cause::Cpu if !after.is_traced => Self::TraceFunctions,
            Cause::Cpu if only_queued_longer(compared) => Self::GiveCpus,
            Cause::Cpu => Self::SeeFlameGraph,
            Cause::Throttled => Self::RaiseQuota,
            Cause::Steal => Self::AvoidSteal,
            Cause::Lock | Cause::Disk | Cause::Fsync if is_for(Purpose::MakingRoom) => Self::MakeRoom,
            Cause::Disk if transfer == Some(Transfer::Write) => Self::WriteLess,
            Cause::Disk => Self::CacheReads,
            Cause::Fsync if after.is_traced && !facts.has_durable_commits(after.seconds, after.ops) => {
                Self::SyncLess
            }
            Cause::Fsync => Self::CheckDurability,
            Cause::Lock if lines.iter().any(|(key, _)| of_background(key)) => Self::HelpBackground,
            Cause::Lock => Self::ShortenLock,
            Cause::Allocator if has_own_allocator(compared) => Self::TuneAllocator,
            Cause::Allocator => Self::PreloadAllocator,
            Cause::Memory => Self::CheckMemory,
            Cause::Network if is_for(Purpose::Replica) => Self::RecordReplica,
            Cause::Network => Self::FasterLink,
            Cause::Stopped => Self::FindStopper,
            Cause::Client if largest.is_some_and(|it| is_queueing(it) || it == Mechanism::Backlog) => {
                Self::MoveClient
            }
            Cause::Client => Self::CheckClient,
            Cause::Unexplained if !after.is_traced => Self::TraceWaits,
            Cause::Unexplained if is_for(Purpose::Sleep) => Self::RemoveSleep,
            Cause::Unexplained => Self::SeeOtherWaits,
        }
    }
}

fn is_queueing(mechanism: Mechanism) -> bool {
    matches!(mechanism, Mechanism::Queued | Mechanism::ClientQueued)
}

/// Whether the run queue grew by far more than the growth in CPU work accounts for.
fn only_queued_longer(compared: &Compared) -> bool {
    /// From this growth on, the work itself may be what filled the CPUs.
    const MUCH_MORE_WORK: f64 = 1.5;
    let [(work_before, before), (work_after, after)] = [&compared.before, &compared.after].map(|side| {
        let of_cpu = || side.budget.lines.iter().filter(|(key, _)| key.cause == Cause::Cpu);
        let work = of_cpu().filter(|(key, _)| key.mechanism == Mechanism::Running);
        let [work, all]: [f64; 2] =
            [work.map(|(_, line)| line.seconds).sum(), of_cpu().map(|(_, line)| line.seconds).sum()];
        (work * side.scale, all * side.scale)
    });
    let growth = work_after / work_before;
    let lines = compared.lines(Cause::Cpu, 1.0);
    lines.first().is_some_and(|(key, _)| is_queueing(key.mechanism))
        && growth < MUCH_MORE_WORK
        && before * (growth - 1.0) < (after - before) / 2.0
}

fn has_own_allocator(compared: &Compared) -> bool {
    compared.after.spans.iter().any(|span| {
        let allocator = host::settings(span.recording).remove("target.allocator").unwrap_or_default();
        ["jemalloc", "tcmalloc", "mimalloc"].iter().any(|name| allocator.contains(name))
    })
}
