//! What a finding holds.

use crate::budget::OtherSession;
use crate::causes::evidence::WaitCount;
use crate::cpu::CpuPart;
use crate::host::{Observation, SettingChange};
use crate::server::{CounterChange, IndexChange};
use crate::threads::{Blocked, LockKind};
use crate::{Activity, Cause, Sides};
use hostprof_known::counters::Topic;

/// What time went to, in a database engineer's terms.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Theme {
    /// On a CPU or asleep.
    Activity(Activity),
    /// CPU time under a function that is part of no telling activity.
    Function(String),
    /// The CPU time of a program that is recorded with the server, such as a proxy or an archiver.
    Program(String),
    /// CPU time that nothing sets apart, with the queue that it makes.
    Cpu,
    /// A longer wait for a CPU than the work accounts for.
    CpuQueue,
    CommitSyncs,
    /// The kind of lock, and its name unless it is a row's or a table's.
    Lock(LockKind, Option<String>),
    Replica,
    /// The load's own statements ask to sleep.
    Sleep,
    /// Nothing more is known than the cause.
    Cause(Cause),
}

#[derive(Clone, Debug)]
pub struct Finding {
    pub theme: Theme,
    /// Activities that go with the theme's, and are counted in it.
    pub also: Vec<Activity>,
    /// The cause that holds most of it.
    pub cause: Cause,
    /// In the unit of the explanation's measure.
    pub change: f64,
    /// Of all that moved the same way, so never over 1.
    pub share: f64,
    /// It is of a kind and a size that two runs of the same thing do not show by chance.
    pub is_sure: bool,
    /// The background job that grew along with the waits.
    pub meanwhile: Option<Activity>,
    pub statement: Option<NamedStatement>,
    pub detail: Option<Detail>,
    pub counter: Option<CounterChange>,
    pub index: Option<IndexChange>,
    /// How many more of that table's indexes came or went with it.
    pub more_indexes: usize,
    /// Only the slower side has it.
    pub session: Option<OtherSession>,
    /// Those that differ and bear on it.
    pub settings: Vec<SettingChange>,
    pub advice: Option<Advice>,
}

#[derive(Clone, Debug)]
pub struct NamedStatement {
    pub text: String,
    /// Only one side ran it.
    pub is_new: bool,
    /// False if another client sent it to the thread that serves the load.
    pub load: bool,
}

/// The measurement that says most about a finding. Pairs are before and after.
#[derive(Clone, Debug)]
pub enum Detail {
    /// Its share of the CPU time, with those of `also`.
    Cpu(Sides<f64>),
    /// All CPU work, in the unit of the measure.
    AllCpu(Sides<f64>),
    /// The largest in one run.
    Activities(Vec<CpuPart<Activity>>),
    /// For each unit of work.
    Requests(Sides<f64>),
    Blocked(Blocked),
    File {
        name: String,
        waits: WaitCount,
    },
    Host(Observation),
    /// Other processes use the disk heavily. `processes` ran only on that side, which does not prove that they do.
    SharedDisk {
        bytes_per_second: f64,
        processes: Vec<String>,
    },
    Process(String),
    Session {
        client: String,
        statement: String,
    },
    Pool {
        pooler: Option<String>,
        clients: f64,
        connections: f64,
    },
    /// The load generator's CPU seconds for each unit of work.
    Generator(Sides<f64>),
    /// A function and its nearest callers.
    Place(String),
}

/// What to change or to record next. There is none where the measurements point to nothing.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Advice {
    Revisit(SettingChange),
    RevisitIndex(IndexChange),
    /// A setting that does not differ, with its value if that was recorded.
    LookAt(String, Option<String>),
    CheckSession(OtherSession),
    CheckPlan,
    CheckIndexes,
    Prepare,
    KeepConnections,
    CommitLessOften,
    EndOldSnapshot,
    SpreadRows,
    EndBlocker,
    GrowPool,
    ReduceConflicts,
    StopNeighbour(Option<String>),
    StopSession,
    FindDiskUser,
    GiveCpus,
    RaiseQuota,
    AvoidSteal,
    CheckDevice(String),
    PreloadAllocator,
    TuneAllocator,
    CheckMemory,
    FasterLink,
    FindStopper,
    MoveClient,
    RemoveSleep,
    RecordReplica,
    RecordProxy(String),
    RecordClient,
    RecordStatements,
    Trace,
    Interleave,
}

/// Work is new if its share of the CPU time has grown by this factor...
const NEW_FACTOR: f64 = 3.0;
/// ...to this much.
const NEW_SHARE: f64 = 0.08;

impl Finding {
    /// The work is new or gone, or something besides the samples of the CPUs shows it.
    pub(crate) fn is_more_than_a_shift(&self) -> bool {
        let is_new_work = matches!(self.detail, Some(Detail::Cpu(Sides { before, after }))
            if before.max(after) >= NEW_SHARE.max(NEW_FACTOR * before.min(after)));
        is_new_work
            || self.statement.as_ref().is_some_and(|it| it.is_new)
            || self.counter.is_some()
            || self.index.is_some()
            || !self.settings.is_empty()
    }

    pub(super) fn topic(&self) -> Option<Topic> {
        self.counter.as_ref()?.topic
    }

    /// Its CPU time went to row versions that have not been cleaned up.
    pub(super) fn is_of_old_versions(&self) -> bool {
        let piles_up = self.counter.as_ref().is_some_and(|it| it.is_level)
            && matches!(self.topic(), Some(Topic::OldVersions | Topic::Vacuum));
        self.theme == Theme::Activity(Activity::OldVersions)
            || (piles_up && matches!(self.theme, Theme::Activity(_) | Theme::Cpu | Theme::Function(_)))
    }

    /// The activities whose settings and counters bear on it, the likeliest first.
    pub(super) fn activities(&self) -> Vec<Activity> {
        use Activity::*;
        let own: &[Activity] = match &self.theme {
            Theme::Activity(activity) => std::slice::from_ref(activity),
            Theme::CommitSyncs | Theme::Cause(Cause::Fsync) => &[WritingLog, Binlog],
            Theme::Lock(LockKind::Row | LockKind::Table | LockKind::Metadata, _) => &[Locking],
            Theme::Replica => &[Replication],
            Theme::Cause(Cause::Retries) => &[Rollback, PredicateLocks, Locking],
            Theme::Cause(Cause::Network) => &[SendingRows],
            _ => &[],
        };
        own.iter().chain(&self.also).chain(&self.meanwhile).copied().collect()
    }
}
