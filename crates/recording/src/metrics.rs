//! Every metric that hostprof records. Collectors and reports name a metric by its static here.
//!
//! A recording carries its own copy of each declaration, and is read by that copy. So a name that
//! has been released keeps its unit and its meaning.

use crate::Metric;

macro_rules! metrics {
    ($($constant:ident = $kind:ident($($argument:expr),+);)+) => {
        $(pub static $constant: Metric = Metric::$kind($($argument),+);)+
        pub static ALL: &[&Metric] = &[$(&$constant),+];
    };
}

metrics! {
    TARGET_CPU_USER = counter("target.cpu_user", "µs", "CPU time in user code, children included.");
    TARGET_CPU_SYSTEM = counter("target.cpu_system", "µs", "CPU time in the kernel, children included.");
    TARGET_MINOR_FAULTS = counter("target.minor_faults", "faults", "Page faults served from memory.");
    TARGET_MAJOR_FAULTS = counter("target.major_faults", "faults", "Page faults that waited for a device.");
    TARGET_READ_BYTES = counter("target.read_bytes", "bytes", "Data fetched from storage, not from the page cache.");
    TARGET_WRITTEN_BYTES = counter("target.written_bytes", "bytes", "The kernel's count of data dirtied, which takes in whole folios and deleted files. It is no measure of what storage wrote.");
    TARGET_READ_CALLS = counter("target.read_calls", "calls", "Calls of read, pread and their kin; not recv or asynchronous I/O.");
    TARGET_WRITE_CALLS = counter("target.write_calls", "calls", "Calls of write, pwrite and their kin; not send or asynchronous I/O.");
    TARGET_THREADS = gauge("target.threads", "threads", "Threads, over all of its processes.");
    TARGET_PROCESSES = gauge("target.processes", "processes", "Processes.");
    TARGET_STOPPED = gauge("target.stopped", "", "1 while a signal or a debugger has stopped one of its processes.");
    TARGET_RUNQUEUE_WAIT = counter("target.runqueue_wait", "µs", "Time that its threads waited for a CPU. Only without eBPF.");
    TARGET_CONTEXT_SWITCHES = counter("target.context_switches", "switches", "Times that one of its threads got a CPU. Only without eBPF.");
    TARGET_IO_WAIT = counter("target.io_wait", "µs", "Time that its threads waited for block I/O. Only without eBPF.");
    TARGET_THROTTLED = counter("target.throttled", "µs", "Time that a CPU quota held its cgroup back, summed over CPUs.");
    TARGET_THROTTLED_PERIODS = counter("target.throttled_periods", "periods", "Quota periods in which its cgroup ran out.");
    TARGET_MEMORY_ANONYMOUS = gauge("target.memory_anonymous", "KiB", "Resident private memory, summed over its processes.");
    TARGET_MEMORY_FILES = gauge("target.memory_files", "KiB", "Resident mapped files, in the process that has the most.");
    TARGET_PAGE_TABLES = gauge("target.page_tables", "KiB", "Page tables, summed over its processes.");
    TARGET_SWAPPED = gauge("target.swapped", "KiB", "Private memory that is in swap.");
    TARGET_MEMORY_SHARED = gauge("target.memory_shared", "KiB", "Resident shared memory, counted once for all of its processes.");
    TARGET_MEMORY_SURVEYED = gauge("target.memory_surveyed", "KiB", "Resident private memory at the time when its huge pages were counted.");
    TARGET_THP_ANONYMOUS = gauge("target.thp_anonymous", "KiB", "Private memory in PMD-sized transparent huge pages.");
    TARGET_THP_SHARED = gauge("target.thp_shared", "KiB", "Shared memory in PMD-sized transparent huge pages.");
    TARGET_HUGETLB = gauge("target.hugetlb", "KiB", "Memory in hugetlb pages, by page size, counted once.");

    PERF_DTLB_LOAD_MISSES = counter("perf.dtlb_load_misses", "misses", "Loads that missed every data TLB. On AMD and Arm, stores too.");
    PERF_DTLB_STORE_MISSES = counter("perf.dtlb_store_misses", "misses", "Stores that missed every data TLB, on Intel.");
    PERF_ITLB_MISSES = counter("perf.itlb_misses", "misses", "Instruction fetches that missed every TLB.");
    PERF_LOAD_WALK_CYCLES = counter("perf.load_walk_cycles", "cycles", "Cycles with a page walk for a load under way, on Intel.");
    PERF_STORE_WALK_CYCLES = counter("perf.store_walk_cycles", "cycles", "Cycles with a page walk for a store under way, on Intel.");
    PERF_CYCLES = counter("perf.cycles", "cycles", "CPU cycles.");
    PERF_INSTRUCTIONS = counter("perf.instructions", "instructions", "Instructions completed.");
    PERF_LLC_MISSES = counter("perf.llc_misses", "misses", "Misses of the last-level cache; on AMD, of the second level.");

    LOAD_CPU = counter("load.cpu", "µs", "CPU time of the load command, where hostprof started it.");
    LOAD_THREADS = gauge("load.threads", "threads", "Threads of the load command.");

    HOST_CPU_USER = counter("host.cpu_user", "µs", "CPU time in user code, nice and guests included, over all CPUs.");
    HOST_CPU_SYSTEM = counter("host.cpu_system", "µs", "CPU time in the kernel, less interrupts.");
    HOST_CPU_IDLE = counter("host.cpu_idle", "µs", "Idle time with no I/O outstanding.");
    HOST_CPU_IOWAIT = counter("host.cpu_iowait", "µs", "Idle time of CPUs whose last task waits for I/O.");
    HOST_CPU_IRQ = counter("host.cpu_irq", "µs", "CPU time in hard and soft interrupts.");
    HOST_CPU_STEAL = counter("host.cpu_steal", "µs", "Time in which the hypervisor ran something else.");
    HOST_CPUS = gauge("host.cpus", "CPUs", "CPUs online.");
    HOST_BUSIEST_CPU = gauge("host.busiest_cpu", "%", "How busy the busiest CPU was during the tick.");
    HOST_CONTEXT_SWITCHES = counter("host.context_switches", "switches", "Context switches.");
    HOST_FORKS = counter("host.forks", "tasks", "Processes and threads created.");
    HOST_RUNNABLE = gauge("host.runnable", "threads", "Threads running or waiting for a CPU, less hostprof's own.");
    HOST_BLOCKED = gauge("host.blocked", "threads", "Threads waiting for I/O.");
    HOST_PRESSURE_SOME = counter("host.pressure_some", "µs", "Time in which some task was stalled, by resource.");
    HOST_PRESSURE_FULL = counter("host.pressure_full", "µs", "Time in which every busy task was stalled, by resource.");

    DISK_READS = counter("disk.reads", "requests", "Reads completed.");
    DISK_READ_MERGES = counter("disk.read_merges", "requests", "Reads merged into another before they were issued.");
    DISK_READ_SECTORS = counter("disk.read_sectors", "sectors", "Data read, in sectors of 512 bytes.");
    DISK_READ_TIME = counter("disk.read_time", "ms", "Time that completed reads took, queueing included.");
    DISK_WRITES = counter("disk.writes", "requests", "Writes completed.");
    DISK_WRITE_MERGES = counter("disk.write_merges", "requests", "Writes merged into another before they were issued.");
    DISK_WRITE_SECTORS = counter("disk.write_sectors", "sectors", "Data written, in sectors of 512 bytes.");
    DISK_WRITE_TIME = counter("disk.write_time", "ms", "Time that completed writes took, queueing included.");
    DISK_IN_FLIGHT = gauge("disk.in_flight", "requests", "Requests issued and not yet completed.");
    DISK_BUSY = counter("disk.busy", "ms", "Time with at least one request in flight.");
    DISK_QUEUE_TIME = counter("disk.queue_time", "ms", "Time in flight, summed over requests.");
    DISK_DISCARDS = counter("disk.discards", "requests", "Discards completed.");
    DISK_DISCARD_MERGES = counter("disk.discard_merges", "requests", "Discards merged into another.");
    DISK_DISCARD_SECTORS = counter("disk.discard_sectors", "sectors", "Data discarded, in sectors of 512 bytes.");
    DISK_DISCARD_TIME = counter("disk.discard_time", "ms", "Time that completed discards took.");
    DISK_FLUSHES = counter("disk.flushes", "requests", "Flushes of the device's write cache.");
    DISK_FLUSH_TIME = counter("disk.flush_time", "ms", "Time that completed flushes took.");
    DISK_READ_LATENCY = histogram("disk.read_latency", "Time from a read's creation to its completion, by device.");
    DISK_WRITE_LATENCY = histogram("disk.write_latency", "Time from a write's creation to its completion, by device.");
    DISK_FLUSH_LATENCY = histogram("disk.flush_latency", "Time of a flush of the write cache, by device.");

    MEMORY_DIRTY_PAUSES = counter("memory.dirty_pauses", "µs", "Time for which the kernel paused writers because too many pages were dirty.");
    MEMORY_TOTAL = gauge("memory.total", "MiB", "Usable memory.");
    MEMORY_AVAILABLE = gauge("memory.available", "MiB", "Memory that can be had without swapping.");
    MEMORY_CACHED = gauge("memory.cached", "MiB", "The page cache, shared memory included.");
    MEMORY_SWAPPED = gauge("memory.swapped", "MiB", "Swap space in use.");
    MEMORY_DIRTY = gauge("memory.dirty", "MiB", "Cached pages that wait to be written or are being written.");
    MEMORY_DIRTY_LIMIT = gauge("memory.dirty_limit", "MiB", "The level of dirty pages at which the kernel starts to pause writers.");
    MEMORY_FAULTS = counter("memory.faults", "faults", "Page faults of all kinds.");
    MEMORY_MAJOR_FAULTS = counter("memory.major_faults", "faults", "Page faults that waited for a device.");
    MEMORY_SWAP_IN = counter("memory.swap_in", "pages", "Pages read from swap.");
    MEMORY_SWAP_OUT = counter("memory.swap_out", "pages", "Pages written to swap.");
    MEMORY_SCANNED = counter("memory.scanned", "pages", "Pages looked at for reclaim, less reclaim for cgroup limits.");
    MEMORY_RECLAIMED = counter("memory.reclaimed", "pages", "Pages reclaimed, less reclaim for cgroup limits.");
    MEMORY_RECLAIM_STALLS = counter("memory.reclaim_stalls", "stalls", "Times that a thread had to reclaim memory itself.");
    MEMORY_REFAULTS = counter("memory.refaults", "pages", "Pages read again soon after they were evicted.");
    MEMORY_OOM_KILLS = counter("memory.oom_kills", "processes", "Processes killed for lack of memory.");
    MEMORY_COMPACTION_STALLS = counter("memory.compaction_stalls", "stalls", "Times that a thread had to compact memory itself.");
    MEMORY_COMPACTION_FAILURES = counter("memory.compaction_failures", "stalls", "Compaction stalls that found no large page.");
    MEMORY_NUMA_MISSES = counter("memory.numa_misses", "pages", "Pages allocated on another node than the one preferred.");
    MEMORY_NUMA_HINT_FAULTS = counter("memory.numa_hint_faults", "faults", "Faults that NUMA balancing provoked.");
    MEMORY_NUMA_MIGRATED = counter("memory.numa_migrated", "pages", "Pages that NUMA balancing moved.");
    MEMORY_TLB_SHOOTDOWNS = gauge("memory.tlb_shootdowns", "/s", "Interrupts that flush another CPU's TLB, on x86.");
    MEMORY_DAEMON_CPU = counter("memory.daemon_cpu", "µs", "CPU time of khugepaged, kcompactd and kswapd, each over all nodes.");

    THP_HOST = gauge("thp.host", "MiB", "Anonymous and shared memory in transparent huge pages, over the whole host.");
    THP_FAULTS = counter("thp.faults", "faults", "Faults that were given a PMD-sized huge page.");
    THP_FALLBACKS = counter("thp.fallbacks", "faults", "Faults that wanted a PMD-sized huge page and got small ones.");
    THP_COLLAPSE_FAILURES = counter("thp.collapse_failures", "pages", "Collapses that found no free huge page.");
    THP_SPLITS = counter("thp.splits", "pages", "Huge pages split into small ones.");
    THP_COLLAPSES = counter("thp.collapses", "pages", "Huge pages that khugepaged made out of small ones.");
    THP_SIZE_FAULTS = counter("thp.size_faults", "faults", "Faults that were given a huge page, by size below the PMD's.");
    THP_SIZE_FALLBACKS = counter("thp.size_fallbacks", "faults", "Faults that wanted a huge page of that size and got none.");
    THP_SIZE_COLLAPSES = counter("thp.size_collapses", "pages", "Huge pages of that size allocated for a collapse.");
    THP_SIZE_SPLITS = counter("thp.size_splits", "pages", "Huge pages of that size that were split.");

    HUGETLB_POOL = gauge("hugetlb.pool", "MiB", "Memory set aside as hugetlb pages, by page size.");
    HUGETLB_USED = gauge("hugetlb.used", "MiB", "The part of the pool that is in use, by page size.");

    NET_RECEIVED = counter("net.received", "bytes", "Data received, by interface.");
    NET_SENT = counter("net.sent", "bytes", "Data sent, by interface.");
    NET_DROPS = counter("net.drops", "packets", "Packets that an interface dropped or found faulty.");
    NET_SPEED = gauge("net.speed", "bit/s", "The speed of a link that has one.");
    NET_RATE_LIMIT = gauge("net.rate_limit", "bit/s", "The rate that a tbf, netem or cake queue holds an interface to.");
    NET_BACKLOG = gauge("net.backlog", "bytes", "Data queued for an interface.");
    NET_DELAYED = counter("net.delayed", "times", "Times that an interface's queue held a packet back to keep to a rate.");

    TCP_SEGMENTS = counter("tcp.segments", "segments", "TCP segments sent.");
    TCP_RETRANSMITS = counter("tcp.retransmits", "segments", "TCP segments sent again.");
    TCP_ACCEPTED = counter("tcp.accepted", "connections", "Incoming TCP connections.");
    TCP_ESTABLISHED = gauge("tcp.established", "connections", "Open TCP sockets; a connection over loopback has two.");
    TCP_LISTEN_OVERFLOWS = counter("tcp.listen_overflows", "connections", "Connections dropped because a listen queue was full.");

    LIMIT_USED = gauge("limit.used", "", "Use of open_files, threads, host_threads, pids, mappings, and ephemeral ports towards any one destination.");
    LIMIT_MAX = gauge("limit.max", "", "The limit on each of them, where there is one.");

    HOSTPROF_CPU = counter("hostprof.cpu", "µs", "CPU time of the recorder and its helper processes, less its eBPF programs.");
    HOSTPROF_KERNEL_CPU = counter("hostprof.kernel_cpu", "µs", "CPU time that its eBPF programs and timers take from other processes, reckoned from how often they ran.");
    HOSTPROF_MEMORY = gauge("hostprof.memory", "MiB", "Anonymous memory of the recorder and its helper processes.");
    HOSTPROF_LOST_THREADS = counter("hostprof.lost_threads", "threads", "Threads that the kernel had no memory to follow.");
    HOSTPROF_LOST_STACKS = counter("hostprof.lost_stacks", "stacks", "Stack samples dropped under load. Totals stay exact.");
    HOSTPROF_WAIT_SITES = gauge("hostprof.wait_sites", "sites", "Places of waiting that are being told apart.");
    HOSTPROF_POOLED_WAITS = counter("hostprof.pooled_waits", "µs", "Waiting that was too light to be given a file, lock or neighbour of its own in a full table.");
}
