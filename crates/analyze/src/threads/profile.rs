//! Where the target's thread time went in some ticks.

use crate::Cause;
use hostprof_recording::Histogram;
use serde::Serialize;
use std::collections::BTreeMap;

/// What a thread was doing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Class {
    Cpu,
    Runqueue,
    Disk,
    Fsync,
    Lock,
    Allocator,
    Memory,
    Network,
    Stopped,
    Idle,
    Other,
}

impl Class {
    pub const ALL: [Self; 11] = [
        Self::Cpu,
        Self::Runqueue,
        Self::Disk,
        Self::Fsync,
        Self::Lock,
        Self::Allocator,
        Self::Memory,
        Self::Network,
        Self::Stopped,
        Self::Idle,
        Self::Other,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Self::Cpu => "cpu",
            Self::Runqueue => "runqueue",
            Self::Disk => "disk",
            Self::Fsync => "fsync",
            Self::Lock => "lock",
            Self::Allocator => "allocator",
            Self::Memory => "memory",
            Self::Network => "network",
            Self::Stopped => "stopped",
            Self::Idle => "idle",
            Self::Other => "other",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    /// Serves clients.
    Request,
    Background,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum LockKind {
    /// This and the next two are held until a transaction or statement ends, so a session is the blocker.
    Row,
    Table,
    Metadata,
    /// A latch or mutex, held for a moment.
    Latch,
    /// A turn at writing the log, or room in it.
    Log,
    #[default]
    Other,
}

/// Seconds by class, summed over threads. A class that could not be measured has no entry.
pub type ClassSeconds = BTreeMap<Class, f64>;

#[derive(Clone, Debug, Default, Serialize)]
pub struct Profile {
    /// False where the figures come from /proc, which knows few classes and no waits.
    pub traced: bool,
    /// The length of the ticks that these figures cover.
    pub seconds: f64,
    /// The share of that time in which waits were traced. The rest is estimated.
    pub traced_share: f64,
    pub thread_seconds: ClassSeconds,
    /// The standard error that estimating adds to each class. Empty where one tick cannot show it.
    pub thread_seconds_error: ClassSeconds,
    /// The part of `thread_seconds` that belongs to request threads.
    pub request_seconds: ClassSeconds,
    /// Longest first, like the lists below.
    pub waits: Vec<Wait>,
    /// The waits of classes `lock` and `allocator`, by name.
    pub locks: Vec<Lock>,
    /// The waits of classes `fsync` and `disk`, by file.
    pub files: Vec<FileWaits>,
    /// Empty where statements were not recorded. Time in no statement is left out.
    pub statements: Vec<StatementTime>,
    pub blocked: Vec<Blocked>,
    /// Who had the CPUs while threads of the target waited for one.
    pub runqueue: Vec<Blame>,
    /// Samples scaled to the measured CPU time.
    pub cpu_stacks: Vec<StackSeconds>,
    /// How many samples `cpu_stacks` and `functions` rest on.
    pub cpu_samples: f64,
    /// CPU time by innermost function. One with no name is `under` its nearest named caller.
    pub functions: Vec<FunctionSeconds>,
    /// The share of CPU samples inside the allocator, contended or not.
    pub allocator_cpu_share: Option<f64>,
    /// The share of lock wait time whose stack was unwound to its root.
    pub complete_lock_stacks: Option<f64>,
    /// The binaries that are worth their debug symbols.
    pub unnamed_code: Vec<UnnamedCode>,
}

#[derive(Clone, Debug, Serialize)]
pub struct UnnamedCode {
    pub module: String,
    /// The share of the target's busy time that is in its functions that have no names.
    pub share: f64,
}

#[derive(Clone, Debug, Serialize)]
pub struct Wait {
    pub class: Class,
    pub lock: Option<String>,
    pub file: Option<String>,
    pub role: Role,
    pub seconds: f64,
    /// As in `Profile::thread_seconds_error`, like those of locks and files.
    pub error: Option<f64>,
    pub count: u64,
    /// Function names, innermost first. Empty for time that has no stack.
    pub stack: Vec<String>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Lock {
    pub name: String,
    pub class: Class,
    /// That of most of its time.
    pub kind: LockKind,
    pub seconds: f64,
    pub error: Option<f64>,
    pub count: u64,
    pub latency: Histogram,
    /// The parts of `seconds` in which the thread that ended the wait was itself held up.
    pub behind: Vec<Blame>,
    pub waiters: Vec<StackSeconds>,
    pub releasers: Vec<StackSeconds>,
}

#[derive(Clone, Debug, Serialize)]
pub struct FileWaits {
    pub file: String,
    /// The table that it holds, or holds an index of, where the file's name does not say.
    pub table: Option<String>,
    pub device: Option<String>,
    pub class: Class,
    pub seconds: f64,
    pub error: Option<f64>,
    /// Calls for class `fsync`, sleeps for class `disk`.
    pub count: u64,
    pub latency: Histogram,
}

#[derive(Clone, Debug, Serialize)]
pub struct Blame {
    pub cause: Cause,
    /// The other process, where there is one.
    pub name: Option<String>,
    pub seconds: f64,
}

#[derive(Clone, Debug, Serialize)]
pub struct StackSeconds {
    /// Function names, innermost first. Kernel functions end in `_[k]`.
    pub stack: Vec<String>,
    /// The function that best says what the stack was doing, then its nearest callers.
    pub summary: String,
    #[serde(skip)]
    pub in_allocator: bool,
    pub seconds: f64,
}

#[derive(Clone, Debug, Serialize)]
pub struct FunctionSeconds {
    pub function: String,
    pub seconds: f64,
}

/// The recorder's name as a neighbour and as a client. It runs on both sides of every diff.
pub const RECORDER: &str = "hostprof";

/// The thread time of one statement's shape, as the load or one other client ran it.
#[derive(Clone, Debug, Serialize)]
pub struct StatementTime {
    pub text: String,
    pub seconds: f64,
    pub classes: ClassSeconds,
    /// The benchmark sent it.
    pub load: bool,
    /// The program or the address that sent it, if it is not the load's and has a client.
    pub client: Option<String>,
    pub locks: Vec<NamedSeconds>,
    pub ends: Vec<TransactionEnd>,
}

#[derive(Clone, Debug, Serialize)]
pub struct NamedSeconds {
    pub name: String,
    pub seconds: f64,
}

/// A part of a COMMIT's time: that of the transactions whose last statement was `after`.
#[derive(Clone, Debug, Serialize)]
pub struct TransactionEnd {
    pub after: String,
    pub share: f64,
}

impl TransactionEnd {
    /// Largest first. The commits whose transactions were seen stand for the rest.
    pub(crate) fn shares(seconds: &BTreeMap<String, f64>) -> Vec<Self> {
        let all: f64 = seconds.values().sum();
        let mut ends = Vec::from_iter(
            seconds.iter().map(|(after, part)| Self { after: after.clone(), share: part / all }),
        );
        ends.sort_by(|one, other| other.share.total_cmp(&one.share));
        ends
    }
}

/// The time for which one statement of the load waited for a lock that one other statement had taken.
#[derive(Clone, Debug, Serialize)]
pub struct Blocked {
    /// Where several locks are of one kind, the one with most of the time.
    pub lock: String,
    pub kind: LockKind,
    pub statement: String,
    pub table: Option<String>,
    pub blocker: Blocker,
    pub seconds: f64,
}

/// The session that held a lock, or that held up the session that did.
#[derive(Clone, Debug, Serialize)]
pub struct Blocker {
    /// The one that took the lock. None if it was not seen.
    pub statement: Option<String>,
    pub load: bool,
    pub client: Option<String>,
    /// What the session did for most of the wait, unless that was to run `statement`.
    pub meanwhile: Option<Meanwhile>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Meanwhile {
    /// It sat in its transaction, waiting for its client.
    Idle,
    Running(String),
}
