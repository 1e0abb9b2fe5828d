//! What to change, or to record next, about a finding.

use super::finding::{Advice, Detail, Finding, Theme};
use super::settings;
use crate::causes::compared::Compared;
use crate::host::{self, Observation};
use crate::threads::{LockKind, RECORDER};
use crate::{Activity, Cause};
use hostprof_known::counters::Topic;
use hostprof_known::poolers::is_pooler;

/// The share of the CPU time in parsing under which a load has prepared its statements.
const PREPARED: f64 = 0.01;

pub fn advice(finding: &Finding, compared: &Compared) -> Option<Advice> {
    use Activity::*;
    let (after, run) = (&compared.after.budget, compared.after.spans.first()?);
    let look_at = |activity| settings::to_look_at(activity, run);
    if let Some(index) = &finding.index {
        return Some(Advice::RevisitIndex(index.clone()));
    }
    if let Some(setting) = finding.settings.first() {
        return Some(Advice::Revisit(setting.clone()));
    }
    if let Some(session) = &finding.session {
        return Some(Advice::CheckSession(session.clone()));
    }
    Some(match (&finding.theme, &finding.detail) {
        (Theme::Cpu | Theme::Cause(Cause::Unexplained), _) if !after.is_traced => Advice::Trace,
        (_, Some(Detail::SharedDisk { .. })) => Advice::FindDiskUser,
        _ if let Some(job) = finding.meanwhile => return look_at(job),
        (_, Some(Detail::Host(Observation::Device { name, .. }))) => Advice::CheckDevice(name.clone()),
        _ if finding.is_of_old_versions() => Advice::EndOldSnapshot,
        _ if finding.statement.as_ref().is_some_and(|it| !it.load) => Advice::StopSession,
        (Theme::Cpu, Some(Detail::Host(_))) => Advice::CheckMemory,
        (
            Theme::Activity(TableScan | IndexScan | IndexLookup | Joining | Sorting | Grouping | Expressions),
            _,
        ) => {
            if after.statements.is_some() {
                Advice::CheckPlan
            } else {
                Advice::RecordStatements
            }
        }
        (Theme::Activity(UpdatingIndexes | WritingRows), _) => Advice::CheckIndexes,
        // Planning with no parsing is of statements that are prepared already.
        (Theme::Activity(Planning), _)
            if finding.also.is_empty() && compared.after.facts.share_of(Parsing) < PREPARED =>
        {
            return look_at(Planning);
        }
        (Theme::Activity(Monitoring), _) => Advice::StopSession,
        (Theme::Activity(Parsing | Planning), _) => Advice::Prepare,
        (Theme::Activity(Connecting), _) => Advice::KeepConnections,
        (Theme::Activity(Tls), _) => return None,
        (Theme::Activity(activity), _) => return look_at(*activity),
        (Theme::CommitSyncs, _) if finding.topic() == Some(Topic::Transactions) => Advice::CommitLessOften,
        (Theme::CommitSyncs, Some(Detail::File { name, .. })) if name.contains("bin") => {
            return look_at(Binlog);
        }
        (Theme::CommitSyncs, None) => return None,
        (Theme::CommitSyncs | Theme::Cause(Cause::Fsync), _) => return look_at(WritingLog),
        (Theme::Cpu, Some(Detail::AllCpu(_))) if finding.statement.is_none() && finding.counter.is_none() => {
            Advice::Interleave
        }
        (Theme::CpuQueue, _) => Advice::GiveCpus,
        (Theme::Lock(..), Some(Detail::Blocked(it)))
            if !it.blocker.load || it.blocker.meanwhile.is_some() && it.kind != LockKind::Row =>
        {
            Advice::EndBlocker
        }
        (Theme::Lock(LockKind::Row, _), _) => Advice::SpreadRows,
        (Theme::Lock(..), _) if after.statements.is_none() && run.threads.reads_requests() => {
            Advice::RecordStatements
        }
        (Theme::Replica, _) => Advice::RecordReplica,
        (Theme::Sleep, _) => Advice::RemoveSleep,
        (_, Some(Detail::Session { .. })) => Advice::StopSession,
        (_, Some(Detail::Process(name))) if name == RECORDER => Advice::Interleave,
        (_, Some(Detail::Process(name))) if is_pooler(name) => Advice::RecordProxy(name.clone()),
        (_, Some(Detail::Process(name))) => Advice::StopNeighbour(Some(name.clone())),
        (Theme::Cause(Cause::Client), Some(Detail::Generator(_))) => Advice::MoveClient,
        (Theme::Cause(cause), _) => match cause {
            Cause::Neighbour => Advice::StopNeighbour(None),
            Cause::Throttled => Advice::RaiseQuota,
            Cause::Steal => Advice::AvoidSteal,
            Cause::Allocator if has_own_allocator(compared) => Advice::TuneAllocator,
            Cause::Allocator => Advice::PreloadAllocator,
            Cause::Memory => Advice::CheckMemory,
            Cause::Network => Advice::FasterLink,
            Cause::Stopped => Advice::FindStopper,
            Cause::Pool => Advice::GrowPool,
            Cause::Retries => Advice::ReduceConflicts,
            Cause::Client => Advice::RecordClient,
            Cause::Cpu | Cause::Disk | Cause::Fsync | Cause::Lock | Cause::Unexplained => return None,
        },
        (Theme::Cpu | Theme::Function(_) | Theme::Program(_) | Theme::Lock(..), _) => return None,
    })
}

fn has_own_allocator(compared: &Compared) -> bool {
    compared.after.spans.iter().any(|span| {
        let allocator = host::settings(span.recording).remove("target.allocator").unwrap_or_default();
        ["jemalloc", "tcmalloc", "mimalloc"].iter().any(|name| allocator.contains(name))
    })
}
