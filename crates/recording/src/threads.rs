//! The target's thread time, by the place where each thread last went to sleep, and its stacks.

use crate::pack::pack_fields;
use crate::{Histogram, Rows, StatementTick};
use serde::{Deserialize, Serialize};

/// A binary or library, or one of the made-up modules [`Module::KERNEL`] and [`Module::UNKNOWN`].
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Module {
    pub path: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub build_id: Option<String>,
}

impl Module {
    pub const KERNEL: &str = "[kernel]";
    /// Its one frame stands at the root of a stack that could not be unwound to the end.
    pub const UNKNOWN: &str = "[unknown]";

    pub fn file_name(&self) -> &str {
        self.path.rsplit('/').next().unwrap_or_default()
    }
}

/// A function, or the variable that holds a lock. Stored as `[module, offset, name]`.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(from = "FrameCells", into = "FrameCells")]
pub struct Frame {
    pub module: u64,
    /// Where it starts, as the ELF file's symbols would say. Always 0 in the kernel.
    pub offset: u64,
    pub name: Option<String>,
}

type FrameCells = (u64, u64, Option<String>);

impl From<FrameCells> for Frame {
    fn from((module, offset, name): FrameCells) -> Self {
        Self { module, offset, name }
    }
}

impl From<Frame> for FrameCells {
    fn from(frame: Frame) -> Self {
        (frame.module, frame.offset, frame.name)
    }
}

/// What a thread had asked of the kernel when it went to sleep.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum WaitKind {
    /// Nothing yet: the thread has not slept since it started or since the recording began.
    Start,
    /// A futex wait as mutexes make it: the plain or a priority-inheriting operation.
    Futex,
    /// A futex wait as condition variables, semaphores and rwlocks make it.
    FutexBitset,
    /// poll, select, epoll or accept.
    Poll,
    /// Reading a socket, pipe or terminal.
    Receive,
    /// Writing to a socket, or connecting it.
    Send,
    FileRead,
    FileWrite,
    /// fsync and its kin, or a write to a file opened with `O_DSYNC`.
    Sync,
    /// Waiting for AIO or io_uring completions.
    Aio,
    /// A timer, a signal or a child.
    Sleep,
    /// flock, fcntl or a System V semaphore.
    SystemLock,
    Fault,
    /// mmap, munmap, madvise, mprotect, mremap or brk.
    Mapping,
    /// Direct compaction. The site's CPU time is part of the stall.
    Compaction,
    /// Direct reclaim. The site's CPU time is part of the stall.
    Reclaim,
    /// By a signal, a debugger or a freezer.
    Stopped,
    /// An io_uring worker, which has no user stack.
    KernelWorker,
    #[default]
    Other,
}

/// A place where threads sleep.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Site {
    pub kind: WaitKind,
    /// The name of the program. Empty, like `thread`, on a site that takes what overflows.
    pub process: String,
    /// The name of the thread that first slept here.
    pub thread: String,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub uninterruptible: bool,
    /// The kernel counted the sleep as waiting for block I/O.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub io_wait: bool,
    /// On a wait for AIO or io_uring: whether any I/O on a file was in flight. None if not known.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub in_flight: Option<bool>,
    /// The file's directory and name, or the directory alone with a closing slash.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub file: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub device: Option<String>,
}

/// What a site waits for, learned after the site was defined.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct SiteName {
    pub site: u64,
    /// The frame of the static variable that holds the futex.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub lock: Option<u64>,
    /// PostgreSQL's wait event, such as `LWLock:WALWrite`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub wait_event: Option<String>,
}

/// Who had a CPU while a thread of the target, or of the load generator, waited for it.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Rival {
    Target,
    /// Nobody: the CPU was waking from idle, or a quota held the thread back.
    Idle,
    /// A process of the load generator, by name.
    Client(String),
    /// A kernel thread, by the name of its family.
    Kernel(String),
    /// Any other process, by name.
    Process(String),
}

/// What the thread that ended a wait was doing during it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Behind {
    Sync = 0,
    Disk = 1,
    Memory = 2,
    Allocator = 3,
    Network = 4,
    Runqueue = 5,
    Stopped = 6,
    /// Overlaps the others: the waker had itself waited on the same futex, as a lock's holders do.
    Peer = 7,
}

impl Behind {
    pub const ALL: [Self; 8] = [
        Self::Sync,
        Self::Disk,
        Self::Memory,
        Self::Allocator,
        Self::Network,
        Self::Runqueue,
        Self::Stopped,
        Self::Peer,
    ];
}

fn is_zero(number: &u64) -> bool {
    *number == 0
}

/// The thread time of one tick. Times are in microseconds, and include waits still open.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ThreadTick {
    /// The part of the tick in which nothing was traced. The rows include an estimate for it.
    #[serde(skip_serializing_if = "is_zero")]
    pub untraced: u64,
    /// Rows of site, time asleep and waits ended.
    #[serde(skip_serializing_if = "Rows::is_empty")]
    pub waits: Rows<3>,
    /// Rows of site, time on a CPU and time in the run queue, of threads that last slept at that
    /// site or at another of the same kind of thread.
    #[serde(skip_serializing_if = "Rows::is_empty")]
    pub running: Rows<3>,
    /// Rows of site, [`Behind`] and time, for the waits that ended in this tick.
    #[serde(skip_serializing_if = "Rows::is_empty")]
    pub behind: Rows<3>,
    /// Rows of rival and the time for which it kept threads of the target off a CPU.
    #[serde(skip_serializing_if = "Rows::is_empty")]
    pub rivals: Rows<2>,
    /// The time that the load generator itself spent in the run queue, where hostprof started it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub client_queued: Option<u64>,
    /// Rows of rival and the time for which it kept the load generator off a CPU.
    #[serde(skip_serializing_if = "Rows::is_empty")]
    pub client_rivals: Rows<2>,
    /// Rows of stack and samples taken on a CPU.
    #[serde(skip_serializing_if = "Rows::is_empty")]
    pub cpu_stacks: Rows<2>,
    /// Rows of site, stack and weight. A site's time is split among its stacks by weight.
    #[serde(skip_serializing_if = "Rows::is_empty")]
    pub wait_stacks: Rows<3>,
    /// Rows of site, the stack of a thread that ended a wait there, and samples.
    #[serde(skip_serializing_if = "Rows::is_empty")]
    pub waker_stacks: Rows<3>,
    /// Each site's waits since its previous histogram. They are not written in every tick.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub latencies: Vec<(u64, Histogram)>,
    #[serde(skip_serializing_if = "StatementTick::is_empty")]
    pub statements: StatementTick,
}

pack_fields!(ThreadTick {
    untraced,
    waits,
    running,
    behind,
    rivals,
    client_queued,
    client_rivals,
    cpu_stacks,
    wait_stacks,
    waker_stacks,
    latencies,
    statements,
});
