//! The programs that give the target its share of each CPU's counters: `counters.bpf.c`.

pub const OBJECT: &[u8] = object!("counters");

shared! {
    const EVENTS: usize = 8;
    const PIDS_PER_PAGE: usize = 64;
    /// The kernel allows no more than 2²² pids.
    const PID_PAGES: usize = (1 << 22) / PIDS_PER_PAGE;
    ---
    /// By pid: 1 for a process of the target.
    struct PidPage {
        members: [u8; PIDS_PER_PAGE],
    }

    /// An event's count, and the nanoseconds in which it was counting.
    struct Count {
        value: u64,
        running: u64,
    }

    /// One CPU's totals. A stint is an unbroken run of the target's threads.
    struct Share {
        /// Odd while the rest is changing.
        sequence: u64,
        /// When the open stint began, or 0.
        since: u64,
        /// Whether the counters were read when it began.
        is_measured: u64,
        next_measured: u64,
        /// The length of all closed stints, measured or not.
        target_ns: u64,
        /// Keeps each CPU to cache lines of its own.
        padding: [u64; 3],
        at_start: [Count; EVENTS],
        totals: [Count; EVENTS],
    }
}
