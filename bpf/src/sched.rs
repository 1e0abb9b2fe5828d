//! The scheduler programs: `sched.bpf.c` and the headers under it.

pub const OBJECT: &[u8] = object!("sched");

/// Where a CPU's rows start, as in `moment_at`.
pub fn first_row(cpu: usize) -> usize {
    (cpu + cpu.min(ROOMY_CPUS)) * ROWS
}

shared! {
    const KIND_OTHER: u8 = 0;
    const KIND_START: u8 = 1;
    const KIND_FUTEX: u8 = 2;
    const KIND_FUTEX_BITSET: u8 = 3;
    const KIND_POLL: u8 = 4;
    const KIND_RECEIVE: u8 = 5;
    const KIND_SEND: u8 = 6;
    const KIND_FILE_READ: u8 = 7;
    const KIND_FILE_WRITE: u8 = 8;
    const KIND_SYNC: u8 = 9;
    const KIND_AIO: u8 = 10;
    const KIND_SLEEP: u8 = 11;
    const KIND_SYSTEM_LOCK: u8 = 12;
    const KIND_FAULT: u8 = 13;
    const KIND_MAPPING: u8 = 14;
    const KIND_COMPACTION: u8 = 15;
    const KIND_RECLAIM: u8 = 16;
    const KIND_STOPPED: u8 = 17;
    const KIND_KERNEL_WORKER: u8 = 18;
    /// Not a wait: a process that held a CPU while the target waited for it.
    const KIND_RIVAL: u8 = 19;

    /// Sites up to this one are fixed: each takes what overflows of the kind of the same number.
    const SITE_OTHER_RIVALS: u32 = KIND_RIVAL as u32;
    const SITE_TARGET_RIVAL: u32 = 20;
    const SITE_IDLE_RIVAL: u32 = 21;
    /// Counts the load generator's own time in the run queue.
    const SITE_CLIENT_QUEUED: u32 = 22;
    const FIXED_SITES: u32 = 23;

    const FLAG_UNINTERRUPTIBLE: u8 = 1;
    const FLAG_IO_WAIT: u8 = 2;
    /// The thread was asleep here before the programs were attached.
    const FLAG_SEEDED: u8 = 4;
    const FLAG_CLIENT: u8 = 8;
    const FLAG_KERNEL_THREAD: u8 = 16;

    /// How a site differs from its parent. A split by caller adds the number of the frame.
    const SPLIT_LOCK: u16 = 1;
    const SPLIT_FILE: u16 = 2;
    const SPLIT_DIRECTORY: u16 = 3;
    const SPLIT_RIVAL: u16 = 4;
    const SPLIT_SAME_CALLERS: u16 = 5;
    const SPLIT_CALLER: u16 = 6;

    const PARTY_TARGET: u8 = 1;
    const PARTY_CLIENT: u8 = 2;
    const PARTY_NONE: u8 = 3;

    const BEHIND_SYNC: u8 = 0;
    const BEHIND_DISK: u8 = 1;
    const BEHIND_MEMORY: u8 = 2;
    const BEHIND_NETWORK: u8 = 4;
    const BEHIND_RUNQUEUE: u8 = 5;
    const BEHIND_STOPPED: u8 = 6;
    const BEHIND_PEER: u8 = 7;
    const BEHIND_COUNT: usize = 8;
    const BEHIND_NOTHING: u8 = 8;

    const EVENT_WAIT: u16 = 0;
    const EVENT_WAKER: u16 = 1;
    const EVENT_CPU: u16 = 2;
    /// A thread that was already asleep. The agent reads its stack.
    const EVENT_SEED: u16 = 3;
    /// The end of a sampled wait.
    const EVENT_WAIT_END: u16 = 4;

    /// A clock word counts open intervals in its low bits, and time above them.
    const OPEN_BITS: u32 = 18;
    const TIME_UNIT_SHIFT: u32 = 8;
    /// The recording's number for the first latency bucket, which starts at 1,024 ns.
    const FIRST_BUCKET: usize = 40;
    const BUCKETS: usize = 104;

    /// Each CPU has this many rows, and the first few twice as many. A host with more CPUs than
    /// those has only `ROWS` sites, which keeps its memory down.
    const ROWS: usize = 2048;
    const ROOMY_CPUS: usize = 32;

    const CALLER_SLOTS: usize = 8;
    const CALLER_BYTES: usize = 1024;
    const KERNEL_FRAMES: usize = 48;
    const STACK_BYTES: usize = 96 * 1024;
    const RING_BYTES: usize = 8 << 20;
    const STATIC_BOUNDS: usize = 512;
    const EVENT_SOURCES: usize = 64;
    ---
    /// One CPU's share of one site's totals. Nothing in it is ever reset.
    struct Row {
        /// Clock words, by thread state: asleep, in the run queue, on a CPU.
        clocks: [u64; 3],
        /// Waits ended; for a rival, nanoseconds.
        count: u64,
        /// In units of 1,024 ns.
        behind: [u64; BEHIND_COUNT],
        latencies: [u32; BUCKETS],
    }

    /// What tells one site from another.
    struct Key {
        ip: u64,
        /// The lock, file or return address that splits it from its parent.
        object: u64,
        /// The distance from the stack pointer to the thread pointer.
        depth: u32,
        /// Equal in processes that forked from one another, and so have the same code.
        space: u32,
        /// A hash of the thread's name without its digits.
        role: u32,
        wait_event: u32,
        parent: u32,
        split: u16,
        kind: u8,
        flags: u8,
    }

    /// Where the innermost return addresses lay in a site's first stack. The agent fills it in.
    struct Callers {
        /// Written last. 0 until then.
        bytes: u64,
        offsets: [u16; CALLER_SLOTS],
        /// 0 in unused slots.
        addresses: [u64; CALLER_SLOTS],
    }

    struct Site {
        key: Key,
        next_wait_sample: u64,
        next_waker_sample: u64,
        wait_samples: u16,
        waker_samples: u16,
        children: u16,
        /// What those who wait for a thread that sleeps here are behind. The agent may correct it.
        behind: u8,
        ready: u8,
        callers: Callers,
        /// The static variable that holds the futex, or 0.
        lock: u64,
        pid: u32,
        device: u32,
        thread: [u8; 16],
        process: [u8; 16],
        directory: [u8; 48],
        file: [u8; 72],
    }

    /// Where PostgreSQL keeps the pointer to a process's wait event.
    struct EventSource {
        space: u64,
        pointer: u64,
    }

    struct Control {
        /// The depth of the agent's pid namespace.
        pid_level: u32,
        /// Few sites are left, so new ones are told apart by less.
        crowded: u32,
        /// One CPU sample in this many is kept.
        cpu_sample_stride: u64,
        lost_threads: u64,
        lost_samples: u64,
        event_sources: [EventSource; EVENT_SOURCES],
        /// Sorted starts and ends of static data, then the largest address.
        static_bounds: [u64; STATIC_BOUNDS],
    }

    /// Starts each record in the ring. The user stack follows it.
    struct Event {
        tag: u16,
        kernel_frames: u16,
        site: u32,
        pid: u32,
        space: u32,
        /// The kernel's own number for the thread, to pair a wait with its end.
        thread: u64,
        /// The wait's length in nanoseconds, or the bytes of stack that a seeded thread uses.
        amount: u64,
        ip: u64,
        sp: u64,
        fp: u64,
        lr: u64,
    }

    struct Sample {
        event: Event,
        kernel: [u64; KERNEL_FRAMES],
    }
}
