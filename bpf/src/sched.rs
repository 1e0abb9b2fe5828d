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
    /// Counts the time that went to a coarser site than its own, for lack of room.
    const SITE_POOLED: u32 = 23;
    const FIXED_SITES: u32 = 24;

    /// A retired site is not found again, but threads may still be at it.
    const SLOT_VACANT: u8 = 0;
    const SLOT_LIVE: u8 = 1;
    const SLOT_RETIRED: u8 = 2;

    /// A site's children are counted in two pools, so that its files cannot crowd out their directory.
    const POOL_SUBJECTS: usize = 0;
    const POOL_GROUPS: usize = 1;
    const POOLS: usize = 2;
    /// Past this many children in a pool, a new one must first earn a price in time waited.
    const FREE_CHILDREN: usize = 64;
    const FIRST_PRICE_NS: u64 = 250_000;
    const CHILDREN_PER_DOUBLING: usize = 32;
    /// The price must be earned within one period of 2³³ ns, which is 8.6 s.
    const EARNING_PERIOD_SHIFT: u32 = 33;

    const FLAG_UNINTERRUPTIBLE: u8 = 1;
    const FLAG_IO_WAIT: u8 = 2;
    /// The thread was asleep here before the programs were attached.
    const FLAG_SEEDED: u8 = 4;
    const FLAG_CLIENT: u8 = 8;
    const FLAG_KERNEL_THREAD: u8 = 16;
    /// A wait for AIO or io_uring has neither where the kernel does not tell.
    const FLAG_IN_FLIGHT: u8 = 32;
    const FLAG_NONE_IN_FLIGHT: u8 = 64;

    /// How a site differs from its parent.
    const SPLIT_LOCK: u16 = 1;
    const SPLIT_FILE: u16 = 2;
    const SPLIT_RIVAL: u16 = 3;
    /// Splits from this one on are counted in `POOL_GROUPS`.
    const FIRST_GROUP_SPLIT: u16 = SPLIT_DIRECTORY;
    const SPLIT_DIRECTORY: u16 = 4;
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
    const EVENT_LIBRARY: u16 = 5;
    const EVENT_STATEMENT: u16 = 6;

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
    /// Each pair of CPUs adds to one of this many copies of the sites' details.
    const SHARDS: usize = 8;
    const SHARD_ROWS: usize = 2 * ROWS;
    const MOST_SCRATCHES: usize = 32;

    /// What a pass of the task iterator is for. Each adds up the kernel's own CPU and run-queue times.
    const PASS_SETTLE: u32 = 0;
    const PASS_RESUME: u32 = 1;
    /// The same after an alarm, when the threads that sleep are likely to be in something rare.
    const PASS_ALARMED: u32 = 2;

    /// Why the kernel wakes the agent: tracing is dear, busy threads have stopped, a session is about
    /// to begin, or the waits that were being watched have all ended.
    const ALARM_COST: usize = 0;
    const ALARM_STALL: usize = 1;
    const ALARM_NEWCOMER: usize = 2;
    const ALARM_CALM: usize = 3;
    const ALARMS: usize = 4;
    const CLIENT_NAMES: usize = 16;

    /// What tracing is taken to cost a database, cache misses included: for any switch, for one away
    /// from the target on top of that, and for a call of a smaller program.
    const SWITCH_COST_NS: u64 = 700;
    const TARGET_COST_NS: u64 = 2200;
    const PROBE_COST_NS: u64 = 400;
    /// The share at which every tick of the CPU timer gives a sample.
    const ALL_SAMPLES: u32 = 1 << 16;

    const CALLER_SLOTS: usize = 8;
    const CALLER_BYTES: usize = 1024;
    const KERNEL_FRAMES: usize = 48;
    const STACK_BYTES: usize = 96 * 1024;
    const RING_BYTES: usize = 4 << 20;
    const STATIC_BOUNDS: usize = 512;
    const EVENT_SOURCES: usize = 8;
    ---
    /// One CPU's share of one site's totals. Nothing in it is ever reset, even for a new site.
    struct Row {
        /// Clock words, by thread state: asleep, in the run queue, on a CPU.
        clocks: [u64; 3],
        /// Waits ended; for a rival, the nanoseconds for which it delayed the target.
        count: u64,
    }

    /// The rest of a site's totals, too large for each CPU to have its own. They are never reset either.
    struct Detail {
        /// The traced nanoseconds of the waits that were seen to end, of which `behind` is a part.
        ended: u64,
        /// In units of 1,024 ns. For a rival, the first is the nanoseconds for which it delayed the client.
        behind: [u64; BEHIND_COUNT],
        /// By the kernel's own accounts, traced or not: nanoseconds in the run queue, and on a CPU.
        settled: [u64; 2],
        padding: u64,
        latencies: [u32; BUCKETS],
    }

    /// What tracing has cost one CPU, in nanoseconds.
    struct Meter {
        switches: u64,
        /// Of the programs for syncs and io_uring.
        probes: u64,
        /// What was traced, less what the kernel counted, in the run queue and on a CPU. These wrap.
        excess: [u64; 2],
        /// When `switches` last passed a multiple of a quantum.
        quantum_began: u64,
        /// From the scheduler's clock of tasks on this CPU to the monotonic one.
        clock_offset: u64,
        timer_ticks: u64,
        /// Sleeps that are no wait of their own, such as the later ones of an fsync.
        uncounted_sleeps: u64,
    }

    /// What tells one site from another.
    struct Key {
        /// The instruction pointer within its page, which is the same wherever the code is loaded.
        ip: u64,
        /// The lock, file or return address that splits it from its parent.
        object: u64,
        /// The parent's identity.
        parent: u64,
        /// The bytes of stack in use.
        depth: u32,
        /// The program, so that running it again makes no new sites. For a futex, whose children are
        /// told apart by addresses, the address space: a process and its forks.
        space: u32,
        /// A hash of the thread's name without its digits.
        role: u32,
        wait_event: u32,
        padding: u32,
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
        /// The hash of the key. It is the same whenever, and in whichever slot, the site is made.
        identity: u64,
        state: u8,
        /// What those who wait for a thread that sleeps here are behind. The agent may correct it.
        behind: u8,
        /// The parent's slot.
        parent: u16,
        wait_samples: u16,
        waker_samples: u16,
        next_wait_sample: u64,
        next_waker_sample: u64,
        callers: Callers,
        key: Key,
        /// By pool. The kernel counts the first, and the agent the second.
        children_added: [u32; POOLS],
        children_retired: [u32; POOLS],
        /// The static variable that holds the futex, or 0.
        lock: u64,
        /// How many of its stacks the agent has learned from.
        lessons: u16,
        /// Threads wait here for work. The agent sets it.
        is_idle: u16,
        device: u32,
        thread: [u8; 16],
        process: [u8; 16],
        directory: [u8; 48],
        file: [u8; 72],
    }

    /// Where PostgreSQL keeps the pointer to a process's wait event.
    struct EventSource {
        program: u32,
        /// From the start of the program's code.
        offset: u32,
    }

    struct Control {
        /// Rises whenever tracing resumes.
        epoch: u32,
        /// 0 between slices.
        is_traced: u32,
        /// When tracing last paused.
        paused_at: u64,
        /// A database's client that has just started, and until when it counts as a newcomer.
        starting_client: u64,
        starting_until: u64,
        /// Rises whenever the programs for io_uring are attached again.
        ring_epoch: u32,
        /// The time that each traced moment stands for, in sixteenths.
        scale: u32,
        /// The depth of the agent's pid namespace.
        pid_level: u32,
        /// Whether user memory may be copied in an interrupt, where some kernels can deadlock.
        copies_in_interrupts: u32,
        /// Past this many sites, any new one has a price, which doubles at each step.
        free_sites: u32,
        sites_per_doubling: u32,
        /// The parts of `ALL_SAMPLES` of the CPU timer's ticks that give a sample.
        cpu_sample_share: u32,
        /// The stopped threads, times the looks for which they have been so, that make a stall.
        stall_threshold: u32,
        /// The first eight bytes of the names of programs that open a session.
        client_names: [u64; CLIENT_NAMES],
        event_sources: [EventSource; EVENT_SOURCES],
        /// Sorted starts and ends of static data, then the largest address.
        static_bounds: [u64; STATIC_BOUNDS],
        /// The kernel's count of the target's sleeps, as of the last pass over its threads.
        settled_sleeps: u64,
        lost_threads: u64,
        lost_samples: u64,
        sites_added: u32,
        sites_freed: u32,
        /// Until then each sample wakes the agent, since a new library may soon be unloaded again.
        eager_until: u64,
        /// Each alarm rings once, and then waits to be armed again.
        armed: [u32; ALARMS],
        pass: u32,
        /// How many more stacks and statements of sleeping threads this pass may ask for.
        requests_left: u32,
        /// The long waits of sessions whose ends are looked out for between slices.
        watched: u32,
        next_sentinel: u32,
        /// The kernel counts the samples on a CPU, and takes none past the limit.
        cpu_samples: u64,
        cpu_sample_limit: u64,
    }

    /// Starts each record in the ring. The user stack follows it.
    struct Event {
        tag: u16,
        kernel_frames: u16,
        slot: u32,
        identity: u64,
        pid: u32,
        tid: u32,
        space: u32,
        program: u32,
        code_start: u64,
        /// The kernel's own number for the thread, to pair a wait with its end.
        thread: u64,
        /// The wait's length in nanoseconds, or the bytes of stack that a seeded thread uses.
        amount: u64,
        ip: u64,
        sp: u64,
        fp: u64,
        lr: u64,
        /// If not 0, the stack is only good while the thread has been given a CPU this many times.
        runs: u64,
    }

    /// A process is about to map a library.
    struct Library {
        tag: u16,
        padding: [u16; 3],
        pid: u32,
        space: u32,
        start: u64,
        length: u64,
        inode: u64,
        name: [u8; 64],
    }

    struct Sample {
        event: Event,
        kernel: [u64; KERNEL_FRAMES],
    }
}
