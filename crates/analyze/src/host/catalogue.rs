//! Every figure that reports show, as a formula over recorded metrics.

use super::formula::Formula;
use super::formula::Term::{self, *};
use hostprof_recording::Metric;
use hostprof_recording::metrics::*;

#[derive(Clone, Copy)]
pub struct Definition {
    pub key: &'static str,
    /// With `{}` where there is one figure for each instance of the first metric.
    pub label: &'static str,
    pub unit: &'static str,
    pub formula: Formula,
    /// What turns the value over units of work a second into the amount for one unit, and its unit.
    pub per_op: Option<(f64, &'static str)>,
    /// A change smaller than this, in `unit`, is not worth a line.
    pub floor: f64,
    pub headline: bool,
    /// The highest tick, and not the mean.
    pub peak: bool,
}

type Terms = &'static [Term];

const fn level(
    key: &'static str,
    label: &'static str,
    unit: &'static str,
    formula: Formula,
    floor: f64,
) -> Definition {
    Definition { key, label, unit, formula, per_op: None, floor, headline: false, peak: false }
}

const fn count(key: &'static str, label: &'static str, terms: Terms) -> Definition {
    level(key, label, "", Formula::sum(terms, 1.0), 4.0)
}

const fn rate(key: &'static str, label: &'static str, terms: Terms, floor: f64) -> Definition {
    level(key, label, "/s", Formula::sum(terms, 1.0), floor)
}

const fn cost(key: &'static str, label: &'static str, terms: Terms, floor: f64) -> Definition {
    rate(key, label, terms, floor).per_op(1.0, "")
}

/// From microseconds a second.
const fn time(key: &'static str, label: &'static str, unit: &'static str, terms: Terms) -> Definition {
    level(key, label, unit, Formula::sum(terms, 1e-6), 0.02).per_op(1e6, "µs")
}

/// From bytes. A kB is 1,024 of them, as in iostat.
const fn data(key: &'static str, label: &'static str, terms: Terms) -> Definition {
    level(key, label, "kB/s", Formula::sum(terms, 1.0 / 1024.0), 200.0).per_op(1.0, "kB")
}

const fn kibibytes(key: &'static str, label: &'static str, terms: Terms) -> Definition {
    level(key, label, "MiB", Formula::sum(terms, 1.0 / 1024.0), 32.0)
}

const fn mebibytes(key: &'static str, label: &'static str, terms: Terms) -> Definition {
    level(key, label, "MiB", Formula::sum(terms, 1.0), 256.0)
}

const fn share(key: &'static str, label: &'static str, top: Terms, bottom: Terms) -> Definition {
    level(key, label, "%", Formula::ratio(top, bottom, 100.0), 5.0)
}

/// Microseconds a second as a share of the time.
const fn stalled(key: &'static str, label: &'static str, terms: Terms) -> Definition {
    level(key, label, "%", Formula::sum(terms, 1e-4), 3.0)
}

impl Definition {
    const fn per_op(self, scale: f64, unit: &'static str) -> Self {
        Self { per_op: Some((scale, unit)), ..self }
    }

    const fn headline(self) -> Self {
        Self { headline: true, ..self }
    }

    const fn peak(self) -> Self {
        Self { peak: true, ..self }
    }

    const fn floor(self, floor: f64) -> Self {
        Self { floor, ..self }
    }

    /// The metric whose instances each get a figure.
    pub fn each(&self) -> Option<&'static Metric> {
        self.formula.top[0].metric().filter(|_| self.label.contains("{}"))
    }
}

const BUSY: Terms = &[Of(&HOST_CPU_USER), Of(&HOST_CPU_SYSTEM), IfApart(&HOST_CPU_IRQ)];
const ALL_CPU: Terms = &[
    Of(&HOST_CPU_USER),
    Of(&HOST_CPU_SYSTEM),
    IfApart(&HOST_CPU_IRQ),
    Of(&HOST_CPU_IDLE),
    Of(&HOST_CPU_IOWAIT),
    Of(&HOST_CPU_STEAL),
];
const RESIDENT: Terms = &[Of(&TARGET_MEMORY_ANONYMOUS), Of(&TARGET_MEMORY_SHARED), AllOf(&TARGET_HUGETLB)];
const SURVEYED: Terms = &[Of(&TARGET_MEMORY_SURVEYED), Of(&TARGET_MEMORY_SHARED), AllOf(&TARGET_HUGETLB)];
const HUGE: Terms = &[Of(&TARGET_THP_ANONYMOUS), Of(&TARGET_THP_SHARED), AllOf(&TARGET_HUGETLB)];

/// Each section's key, title and figures.
#[rustfmt::skip]
pub static SECTIONS: &[(&str, &str, &[Definition])] = &[
    ("target", "Target", &[
        time("target.cpu", "CPU", "cores", &[Of(&TARGET_CPU_USER), Of(&TARGET_CPU_SYSTEM)]).headline(),
        time("target.cpu_user", "user CPU", "cores", &[Of(&TARGET_CPU_USER)]),
        time("target.cpu_system", "system CPU", "cores", &[Of(&TARGET_CPU_SYSTEM)]),
        time("target.runqueue_wait", "waiting for a CPU", "threads", &[Of(&TARGET_RUNQUEUE_WAIT)]).floor(0.1),
        time("target.io_wait", "waiting for block I/O", "threads", &[Of(&TARGET_IO_WAIT)]).floor(0.1),
        time("target.throttled", "throttled by a CPU quota", "cores", &[Of(&TARGET_THROTTLED)]),
        cost("target.context_switches", "context switches", &[Of(&TARGET_CONTEXT_SWITCHES)], 200.0).headline(),
        cost("target.sleeps", "voluntary context switches", &[Sleeps], 200.0).headline(),
        cost("target.disk_reads", "reads on its disks", &[OnTargetDisks(&DISK_READS)], 20.0).headline(),
        cost("target.disk_writes", "writes on its disks", &[OnTargetDisks(&DISK_WRITES)], 50.0),
        cost("target.disk_flushes", "flushes on its disks", &[OnTargetDisks(&DISK_FLUSHES)], 20.0),
        data("target.read", "read from storage", &[Of(&TARGET_READ_BYTES)]),
        level("target.disk_written", "written on its disks", "kB/s", Formula::sum(&[OnTargetDisks(&DISK_WRITE_SECTORS)], 0.5), 200.0).per_op(1.0, "kB").headline(),
        cost("target.read_calls", "read calls", &[Of(&TARGET_READ_CALLS)], 200.0),
        cost("target.write_calls", "write calls", &[Of(&TARGET_WRITE_CALLS)], 200.0),
        cost("target.minor_faults", "minor faults", &[Of(&TARGET_MINOR_FAULTS)], 2000.0),
        cost("target.major_faults", "major faults", &[Of(&TARGET_MAJOR_FAULTS)], 10.0),
        cost("target.dtlb_load_misses", "dTLB load misses", &[Of(&PERF_DTLB_LOAD_MISSES)], 1e4).headline(),
        count("target.threads", "threads", &[Of(&TARGET_THREADS)]),
        count("target.processes", "processes", &[Of(&TARGET_PROCESSES)]),
        level("target.stopped", "time stopped", "%", Formula::sum(&[Of(&TARGET_STOPPED)], 100.0), 1.0),
    ]),
    ("counters", "CPU counters of the target", &[
        level("perf.ipc", "instructions per cycle", "", Formula::ratio(&[Of(&PERF_INSTRUCTIONS)], &[Of(&PERF_CYCLES)], 1.0), 0.05).headline(),
        cost("perf.cycles", "cycles", &[Of(&PERF_CYCLES)], 1e7),
        cost("perf.instructions", "instructions", &[Of(&PERF_INSTRUCTIONS)], 1e7),
        level("perf.dtlb_mpki", "dTLB load misses per 1,000 instructions", "", Formula::ratio(&[Of(&PERF_DTLB_LOAD_MISSES)], &[Of(&PERF_INSTRUCTIONS)], 1e3), 0.02),
        cost("perf.dtlb_store_misses", "dTLB store misses", &[Of(&PERF_DTLB_STORE_MISSES)], 1e4),
        cost("perf.itlb_misses", "iTLB misses", &[Of(&PERF_ITLB_MISSES)], 1e4),
        share("perf.walk_cycles", "cycles in page walks", &[Of(&PERF_LOAD_WALK_CYCLES), Of(&PERF_STORE_WALK_CYCLES)], &[Of(&PERF_CYCLES)]).floor(0.5),
        cost("perf.llc_misses", "last-level cache misses", &[Of(&PERF_LLC_MISSES)], 1e4),
    ]),
    ("cpu", "Host CPU", &[
        share("cpu.busy", "busy", BUSY, ALL_CPU).headline(),
        share("cpu.user", "user", &[Of(&HOST_CPU_USER)], ALL_CPU),
        share("cpu.system", "system", &[Of(&HOST_CPU_SYSTEM)], ALL_CPU),
        share("cpu.irq", "interrupts", &[Of(&HOST_CPU_IRQ)], ALL_CPU),
        share("cpu.iowait", "iowait", &[Of(&HOST_CPU_IOWAIT)], ALL_CPU),
        share("cpu.steal", "steal", &[Of(&HOST_CPU_STEAL)], ALL_CPU).floor(1.0).headline(),
        level("cpu.busiest", "busiest core", "%", Formula::sum(&[Of(&HOST_BUSIEST_CPU)], 1.0), 10.0).headline(),
        count("cpu.count", "CPUs", &[Of(&HOST_CPUS)]).floor(0.5),
        time("cpu.load_generator", "load generator's CPU", "cores", &[Of(&LOAD_CPU)]),
        level("cpu.runnable", "run queue", "threads", Formula::sum(&[Of(&HOST_RUNNABLE)], 1.0), 2.0),
        level("cpu.blocked", "blocked on I/O", "threads", Formula::sum(&[Of(&HOST_BLOCKED)], 1.0), 2.0),
        cost("cpu.context_switches", "context switches", &[Of(&HOST_CONTEXT_SWITCHES)], 1000.0),
        rate("cpu.forks", "new processes and threads", &[Of(&HOST_FORKS)], 50.0),
        stalled("cpu.pressure", "CPU pressure", &[At(&HOST_PRESSURE_SOME, "cpu")]),
    ]),
    ("memory", "Memory", &[
        kibibytes("memory.resident", "target's resident memory", RESIDENT).headline(),
        kibibytes("memory.anonymous", "target's private memory", &[Of(&TARGET_MEMORY_ANONYMOUS)]),
        kibibytes("memory.shared", "target's shared memory", &[Of(&TARGET_MEMORY_SHARED)]),
        kibibytes("memory.files", "target's mapped files", &[Of(&TARGET_MEMORY_FILES)]),
        kibibytes("memory.page_tables", "target's page tables", &[Of(&TARGET_PAGE_TABLES)]).floor(4.0),
        kibibytes("memory.target_swapped", "target's memory in swap", &[Of(&TARGET_SWAPPED)]).floor(4.0),
        mebibytes("memory.available", "available", &[Of(&MEMORY_AVAILABLE)]),
        mebibytes("memory.cached", "page cache", &[Of(&MEMORY_CACHED)]),
        mebibytes("memory.swapped", "swap in use", &[Of(&MEMORY_SWAPPED)]).floor(16.0),
        cost("memory.faults", "host page faults", &[Of(&MEMORY_FAULTS)], 20_000.0),
        cost("memory.major_faults", "host major faults", &[Of(&MEMORY_MAJOR_FAULTS)], 20.0),
        cost("memory.swap_in", "pages swapped in", &[Of(&MEMORY_SWAP_IN)], 5.0),
        cost("memory.swap_out", "pages swapped out", &[Of(&MEMORY_SWAP_OUT)], 5.0),
        cost("memory.refaults", "evicted pages read again", &[Of(&MEMORY_REFAULTS)], 100.0),
        cost("memory.reclaimed", "pages reclaimed", &[Of(&MEMORY_RECLAIMED)], 500.0),
        share("memory.reclaim_efficiency", "scanned pages that were reclaimed", &[Of(&MEMORY_RECLAIMED)], &[Of(&MEMORY_SCANNED)]).floor(20.0),
        cost("memory.reclaim_stalls", "direct reclaim stalls", &[Of(&MEMORY_RECLAIM_STALLS)], 1.0),
        cost("memory.tlb_shootdowns", "TLB shootdowns", &[Of(&MEMORY_TLB_SHOOTDOWNS)], 1000.0),
        cost("memory.numa_misses", "NUMA misses", &[Of(&MEMORY_NUMA_MISSES)], 100.0),
        cost("memory.numa_hint_faults", "NUMA balancing faults", &[Of(&MEMORY_NUMA_HINT_FAULTS)], 100.0),
        cost("memory.numa_migrated", "pages moved by NUMA balancing", &[Of(&MEMORY_NUMA_MIGRATED)], 100.0),
        stalled("memory.pressure", "memory pressure", &[At(&HOST_PRESSURE_SOME, "memory")]).floor(1.0),
    ]),
    ("huge_pages", "Huge pages", &[
        share("huge.coverage", "target's memory in huge pages", HUGE, SURVEYED).headline(),
        kibibytes("huge.anonymous", "target's private THP", &[Of(&TARGET_THP_ANONYMOUS)]),
        kibibytes("huge.shared", "target's shared THP", &[Of(&TARGET_THP_SHARED)]),
        kibibytes("huge.hugetlb", "target's hugetlb pages of {}", &[Of(&TARGET_HUGETLB)]),
        mebibytes("huge.host", "host's THP", &[Of(&THP_HOST)]),
        mebibytes("huge.pool", "hugetlb pool of {}", &[Of(&HUGETLB_POOL)]).floor(2.0),
        mebibytes("huge.pool_used", "hugetlb pool of {} in use", &[Of(&HUGETLB_USED)]).floor(2.0),
        cost("huge.faults", "THP faults", &[Of(&THP_FAULTS)], 10.0),
        cost("huge.fallbacks", "THP faults that fell back", &[Of(&THP_FALLBACKS)], 2.0),
        rate("huge.collapses", "collapses by khugepaged", &[Of(&THP_COLLAPSES)], 0.5),
        rate("huge.collapse_failures", "collapses that found no page", &[Of(&THP_COLLAPSE_FAILURES)], 0.5),
        cost("huge.splits", "THP splits", &[Of(&THP_SPLITS)], 2.0),
        cost("huge.size_faults", "faults given a page of {}", &[Of(&THP_SIZE_FAULTS)], 100.0),
        cost("huge.size_fallbacks", "faults refused a page of {}", &[Of(&THP_SIZE_FALLBACKS)], 20.0),
        rate("huge.size_collapses", "collapses to {}", &[Of(&THP_SIZE_COLLAPSES)], 5.0),
        cost("huge.size_splits", "splits of {}", &[Of(&THP_SIZE_SPLITS)], 20.0),
        cost("huge.compaction_stalls", "direct compaction stalls", &[Of(&MEMORY_COMPACTION_STALLS)], 0.5),
        rate("huge.compaction_failures", "compaction stalls that failed", &[Of(&MEMORY_COMPACTION_FAILURES)], 0.5),
        time("huge.daemon_cpu", "CPU of {}", "cores", &[Of(&MEMORY_DAEMON_CPU)]).floor(0.005),
    ]),
    ("storage", "Writeback", &[
        mebibytes("storage.dirty", "dirty pages", &[Of(&MEMORY_DIRTY)]),
        share("storage.dirty_peak", "dirty pages at their peak, of the level that pauses writers", &[Of(&MEMORY_DIRTY)], &[Of(&MEMORY_DIRTY_LIMIT)]).floor(25.0).peak(),
        time("storage.dirty_pauses", "writers paused for dirty pages", "threads", &[Of(&MEMORY_DIRTY_PAUSES)]),
        stalled("storage.pressure", "I/O pressure", &[At(&HOST_PRESSURE_SOME, "io")]),
    ]),
    ("network", "Network", &[
        data("net.received", "received on {}", &[Of(&NET_RECEIVED)]),
        data("net.sent", "sent on {}", &[Of(&NET_SENT)]),
        level("net.receive_use", "use of {}'s speed, receiving", "%", Formula::ratio(&[Of(&NET_RECEIVED)], &[Of(&NET_SPEED)], 800.0), 10.0),
        level("net.send_use", "use of {}'s speed, sending", "%", Formula::ratio(&[Of(&NET_SENT)], &[Of(&NET_SPEED)], 800.0), 10.0),
        level("net.limit_use", "use of {}'s rate limit", "%", Formula::ratio(&[Of(&NET_SENT)], &[Of(&NET_RATE_LIMIT)], 800.0), 10.0).headline(),
        level("net.backlog", "queued for {}", "kB", Formula::sum(&[Of(&NET_BACKLOG)], 1.0 / 1024.0), 8.0),
        rate("net.delayed", "packets held back on {}", &[Of(&NET_DELAYED)], 20.0),
        rate("net.drops", "packets dropped on {}", &[Of(&NET_DROPS)], 2.0),
        cost("tcp.retransmits", "TCP retransmits", &[Of(&TCP_RETRANSMITS)], 5.0),
        share("tcp.retransmitted", "segments retransmitted", &[Of(&TCP_RETRANSMITS)], &[Of(&TCP_SEGMENTS)]).floor(0.5),
        rate("tcp.listen_overflows", "listen queue overflows", &[Of(&TCP_LISTEN_OVERFLOWS)], 0.1),
        cost("tcp.accepted", "new TCP connections", &[Of(&TCP_ACCEPTED)], 10.0),
        count("tcp.established", "open TCP sockets", &[Of(&TCP_ESTABLISHED)]).floor(8.0),
    ]),
    ("limits", "Limits", &[
        count("limit.used", "most {}", &[Of(&LIMIT_USED)]).floor(500.0).peak(),
        share("limit.share", "most {}, of the limit", &[Of(&LIMIT_USED)], &[Of(&LIMIT_MAX)]).floor(20.0).peak(),
    ]),
    ("hostprof", "hostprof's own cost", &[
        level("hostprof.cpu", "CPU, less eBPF", "ms/s", Formula::sum(&[Of(&HOSTPROF_CPU)], 1e-3), 20.0).headline(),
        level("hostprof.kernel_cpu", "eBPF, reckoned", "ms/s", Formula::sum(&[Of(&HOSTPROF_KERNEL_CPU)], 1e-3), 20.0).headline(),
        mebibytes("hostprof.memory", "memory", &[Of(&HOSTPROF_MEMORY)]).peak(),
    ]),
];

/// The definition of the figure with this key. A key that names none does not compile.
macro_rules! figure {
    ($key:literal) => {
        const { $crate::host::catalogue::definition($key) }
    };
    ($($key:literal),+ $(,)?) => {
        [$($crate::host::catalogue::figure!($key)),+]
    };
}
pub(crate) use figure;

/// Gives `key` back if it names a figure. In a constant, one that names none does not compile.
pub const fn figure_key(key: &str) -> &'static str {
    definition(key).key
}

pub const fn definition(key: &str) -> &'static Definition {
    let mut sections = SECTIONS;
    while let [(_, _, figures), later @ ..] = sections {
        let mut figures = *figures;
        while let [definition, rest @ ..] = figures {
            if definition.key.eq_ignore_ascii_case(key) {
                return definition;
            }
            figures = rest;
        }
        sections = later;
    }
    panic!("no figure has this key")
}

/// The keys of the figures that are made of several metrics, which no one metric's help describes.
pub fn compound_figures() -> impl Iterator<Item = &'static str> {
    let all = SECTIONS.iter().flat_map(|(_, _, figures)| *figures);
    all.filter(|it| it.formula.top.len() + it.formula.bottom.len() > 1).map(|it| it.key)
}
