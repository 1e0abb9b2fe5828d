//! Where the target's thread time went in some ticks.

use super::LockKind;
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

/// Seconds by class, summed over threads. A class that could not be measured has no entry.
pub type ClassSeconds = BTreeMap<Class, f64>;

#[derive(Clone, Debug, Default, Serialize)]
pub struct Profile {
    /// False where the figures come from /proc, which knows few classes and no waits.
    pub traced: bool,
    /// The length of the ticks that these figures cover.
    pub seconds: f64,
    pub thread_seconds: ClassSeconds,
    /// The part of `thread_seconds` that belongs to request threads.
    pub request_seconds: ClassSeconds,
    /// Longest first, like the lists below.
    pub waits: Vec<Wait>,
    /// The waits of classes `lock` and `allocator`, by name.
    pub locks: Vec<Lock>,
    /// The waits of classes `fsync` and `disk`, by file.
    pub files: Vec<FileWaits>,
    /// Who had the CPUs while threads of the target waited for one.
    pub runqueue: Vec<Blame>,
    /// Samples scaled to the measured CPU time.
    pub cpu_stacks: Vec<StackSeconds>,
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
    pub device: Option<String>,
    pub class: Class,
    pub seconds: f64,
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
