//! What a rule can say of a function.

/// A heading of the rules, where it is written in snake case.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Meaning {
    /// The program is a server whose request threads the next rules know, even while it has none.
    Server,
    /// The thread is serving a request, so a sleep on any futex is a wait for a lock.
    Request,
    /// The thread is one that serves requests, whether or not it has one now.
    RequestThread,
    /// The thread serves one connection, for as long as that is open.
    Session,
    /// A thread pool runs this for each request, so its caller is the loop of a request thread.
    PoolTask,
    /// The thread is not one that serves requests, whatever its outer frames say.
    Background,
    /// The thread spins here for want of work, and sleeps on a mutex.
    Parking,
    /// `THREAD=FUNCTION`: a thread of that name, less its number, starts in that function, which stripping
    /// leaves nameless.
    ThreadFunction,
    /// Waits for an event, which make the same futex call as a mutex does.
    Condition,
    /// A poll here waits for room in the socket.
    Sending,
    /// A sleep here is for a lock. Of this and the next four, the innermost frame decides the class.
    Lock,
    /// The thread has nothing to do.
    Idle,
    /// A commit waits for a replica.
    Network,
    /// The wait is for I/O that another thread or the kernel makes.
    Disk,
    /// The query asked to sleep.
    Other,
    /// The wait or the sync is for a commit to become durable.
    Commit,
    /// The wait or the sync is for room in a log or a cache, even if it happens within a commit.
    MakingRoom,
    /// The thread commits on a replica what a primary sends.
    Replay,
    /// A lock that is awaited here is a latch or mutex. Of this and the next three, the innermost frame
    /// decides the kind of lock.
    Latch,
    RowLock,
    /// It also turns a row lock further in into a table lock, since InnoDB awaits both in one function.
    TableLock,
    MetadataLock,
    /// The wait is for another thread to write or flush InnoDB's redo log, whatever lock it is on.
    LogFlush,
    /// The wait is for room in that log.
    LogSpace,
    /// The latches that this code takes are those of pages and indexes.
    Pages,
    /// A module whose unnamed functions make the futex call themselves only for latches and commits.
    BareLatch,
    /// The C library's function for making any system call.
    SystemCall,
    /// Spinning, which on a CPU is a wait for a lock, in these functions and in all that they call.
    Spin,
    /// Spinning for a lock in the function's own code. What it calls is work.
    LockLoop,
    /// The same, for the flush of the log.
    FlushLoop,
    /// The same, for want of work.
    IdleLoop,
    /// What such loops call to pause, and to see whether the wait is over.
    LoopCheck,
    /// An allocator.
    Allocator,
    /// An allocator that is on a CPU here is contending, and not merely at work.
    AllocatorLock,
    /// A lock is named for the first caller above these.
    Primitive,
    /// Variables that hold many locks, or whose names say nothing. Their locks are named for the caller.
    Container,
    /// `FUNCTION=NAME`: a lock that is taken in the function goes by that name.
    Renamed,
    /// A kernel function that waits for memory. Of the kernel's, the innermost decides.
    KernelMemory,
    KernelFault,
    KernelDisk,
    KernelSync,
    KernelFutex,
}

/// A set of meanings.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Meanings(pub(super) u64);

impl Meanings {
    pub fn contains(self, meaning: Meaning) -> bool {
        self.0 & 1 << meaning as u32 != 0
    }
}
