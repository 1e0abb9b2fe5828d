//! Every figure that reports show, as a formula over recorded metrics.

use super::formula::{Formula, SLEEPS};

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
    /// Empty where the help of its one metric says it all.
    pub help: &'static str,
}

type Terms = &'static [&'static str];

const fn level(
    key: &'static str,
    label: &'static str,
    unit: &'static str,
    formula: Formula,
    floor: f64,
) -> Definition {
    Definition { key, label, unit, formula, per_op: None, floor, headline: false, peak: false, help: "" }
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

    const fn help(self, help: &'static str) -> Self {
        Self { help, ..self }
    }

    const fn floor(self, floor: f64) -> Self {
        Self { floor, ..self }
    }

    /// The metric whose instances each get a figure.
    pub fn each(&self) -> Option<&'static str> {
        self.label.contains("{}").then(|| self.formula.top[0])
    }
}

const BUSY: Terms = &["host.cpu_user", "host.cpu_system", "host.cpu_irq"];
const ALL_CPU: Terms = &[
    "host.cpu_user",
    "host.cpu_system",
    "host.cpu_irq",
    "host.cpu_idle",
    "host.cpu_iowait",
    "host.cpu_steal",
];
const RESIDENT: Terms = &["target.memory_anonymous", "target.memory_shared", "target.hugetlb@*"];
const SURVEYED: Terms = &["target.memory_surveyed", "target.memory_shared", "target.hugetlb@*"];
const HUGE: Terms = &["target.thp_anonymous", "target.thp_shared", "target.hugetlb@*"];

/// Each section's key, title and figures.
#[rustfmt::skip]
pub static SECTIONS: &[(&str, &str, &[Definition])] = &[
    ("target", "Target", &[
        time("target.cpu", "CPU", "cores", &["target.cpu_user", "target.cpu_system"]).headline()
            .help("CPU time in user code and in the kernel, children included."),
        time("target.cpu_user", "user CPU", "cores", &["target.cpu_user"]),
        time("target.cpu_system", "system CPU", "cores", &["target.cpu_system"]),
        time("target.runqueue_wait", "waiting for a CPU", "threads", &["target.runqueue_wait"]).floor(0.1),
        time("target.io_wait", "waiting for block I/O", "threads", &["target.io_wait"]).floor(0.1),
        time("target.throttled", "throttled by a CPU quota", "cores", &["target.throttled"]),
        cost("target.context_switches", "context switches", &["target.context_switches"], 200.0).headline(),
        cost("target.sleeps", "voluntary context switches", &[SLEEPS], 200.0).headline()
            .help("Times that one of its threads went to sleep."),
        cost("target.disk_reads", "reads on its disks", &["disk.reads@target"], 20.0).headline(),
        cost("target.disk_writes", "writes on its disks", &["disk.writes@target"], 50.0),
        cost("target.disk_flushes", "flushes on its disks", &["disk.flushes@target"], 20.0),
        data("target.read", "read from storage", &["target.read_bytes"]),
        level("target.disk_written", "written on its disks", "kB/s", Formula::sum(&["disk.write_sectors@target"], 0.5), 200.0).per_op(1.0, "kB").headline(),
        cost("target.read_calls", "read calls", &["target.read_calls"], 200.0),
        cost("target.write_calls", "write calls", &["target.write_calls"], 200.0),
        cost("target.minor_faults", "minor faults", &["target.minor_faults"], 2000.0),
        cost("target.major_faults", "major faults", &["target.major_faults"], 10.0),
        cost("target.dtlb_load_misses", "dTLB load misses", &["perf.dtlb_load_misses"], 1e4).headline(),
        count("target.threads", "threads", &["target.threads"]),
        count("target.processes", "processes", &["target.processes"]),
        level("target.stopped", "time stopped", "%", Formula::sum(&["target.stopped"], 100.0), 1.0)
            .help("Share of the time in which a signal or a debugger had stopped one of its processes."),
    ]),
    ("counters", "CPU counters of the target", &[
        level("perf.ipc", "instructions per cycle", "", Formula::ratio(&["perf.instructions"], &["perf.cycles"], 1.0), 0.05).headline()
            .help("Instructions completed in each cycle. It falls when the processor waits for memory."),
        cost("perf.cycles", "cycles", &["perf.cycles"], 1e7),
        cost("perf.instructions", "instructions", &["perf.instructions"], 1e7),
        level("perf.dtlb_mpki", "dTLB load misses per 1,000 instructions", "", Formula::ratio(&["perf.dtlb_load_misses"], &["perf.instructions"], 1e3), 0.02)
            .help("Loads that needed a page walk. Huge pages lower it."),
        cost("perf.dtlb_store_misses", "dTLB store misses", &["perf.dtlb_store_misses"], 1e4),
        cost("perf.itlb_misses", "iTLB misses", &["perf.itlb_misses"], 1e4),
        share("perf.walk_cycles", "cycles in page walks", &["perf.load_walk_cycles", "perf.store_walk_cycles"], &["perf.cycles"]).floor(0.5)
            .help("Share of cycles with a page walk under way: the most that huge pages can save."),
        cost("perf.llc_misses", "last-level cache misses", &["perf.llc_misses"], 1e4),
    ]),
    ("cpu", "Host CPU", &[
        share("cpu.busy", "busy", BUSY, ALL_CPU).headline()
            .help("Share of all CPUs' time in user code, the kernel and interrupts."),
        share("cpu.user", "user", &["host.cpu_user"], ALL_CPU)
            .help("Share of all CPUs' time in user code."),
        share("cpu.system", "system", &["host.cpu_system"], ALL_CPU)
            .help("Share of all CPUs' time in the kernel, less interrupts."),
        share("cpu.irq", "interrupts", &["host.cpu_irq"], ALL_CPU)
            .help("Share of all CPUs' time in hard and soft interrupts."),
        share("cpu.iowait", "iowait", &["host.cpu_iowait"], ALL_CPU)
            .help("Share of all CPUs' time that was idle while a task waited for I/O."),
        share("cpu.steal", "steal", &["host.cpu_steal"], ALL_CPU).floor(1.0).headline()
            .help("Share of all CPUs' time in which the hypervisor ran something else."),
        level("cpu.busiest", "busiest core", "%", Formula::sum(&["host.busiest_cpu"], 1.0), 10.0).headline(),
        count("cpu.count", "CPUs", &["host.cpus"]).floor(0.5),
        time("cpu.load_generator", "load generator's CPU", "cores", &["load.cpu"]),
        level("cpu.runnable", "run queue", "threads", Formula::sum(&["host.runnable"], 1.0), 2.0),
        level("cpu.blocked", "blocked on I/O", "threads", Formula::sum(&["host.blocked"], 1.0), 2.0),
        cost("cpu.context_switches", "context switches", &["host.context_switches"], 1000.0),
        rate("cpu.forks", "new processes and threads", &["host.forks"], 50.0),
        stalled("cpu.pressure", "CPU pressure", &["host.pressure_some@cpu"])
            .help("Share of the time in which some task waited for a CPU."),
    ]),
    ("memory", "Memory", &[
        kibibytes("memory.resident", "target's resident memory", RESIDENT).headline()
            .help("Private, shared and hugetlb memory, with what its processes share counted once."),
        kibibytes("memory.anonymous", "target's private memory", &["target.memory_anonymous"]),
        kibibytes("memory.shared", "target's shared memory", &["target.memory_shared"]),
        kibibytes("memory.files", "target's mapped files", &["target.memory_files"]),
        kibibytes("memory.page_tables", "target's page tables", &["target.page_tables"]).floor(4.0),
        kibibytes("memory.target_swapped", "target's memory in swap", &["target.swapped"]).floor(4.0),
        mebibytes("memory.available", "available", &["memory.available"]),
        mebibytes("memory.cached", "page cache", &["memory.cached"]),
        mebibytes("memory.swapped", "swap in use", &["memory.swapped"]).floor(16.0),
        cost("memory.faults", "host page faults", &["memory.faults"], 20_000.0),
        cost("memory.major_faults", "host major faults", &["memory.major_faults"], 20.0),
        cost("memory.swap_in", "pages swapped in", &["memory.swap_in"], 5.0),
        cost("memory.swap_out", "pages swapped out", &["memory.swap_out"], 5.0),
        cost("memory.refaults", "evicted pages read again", &["memory.refaults"], 100.0),
        cost("memory.reclaimed", "pages reclaimed", &["memory.reclaimed"], 500.0),
        share("memory.reclaim_efficiency", "scanned pages that were reclaimed", &["memory.reclaimed"], &["memory.scanned"]).floor(20.0)
            .help("Share of the pages looked at that could be freed. It falls as memory runs short."),
        cost("memory.reclaim_stalls", "direct reclaim stalls", &["memory.reclaim_stalls"], 1.0),
        cost("memory.tlb_shootdowns", "TLB shootdowns", &["memory.tlb_shootdowns"], 1000.0),
        cost("memory.numa_misses", "NUMA misses", &["memory.numa_misses"], 100.0),
        cost("memory.numa_hint_faults", "NUMA balancing faults", &["memory.numa_hint_faults"], 100.0),
        cost("memory.numa_migrated", "pages moved by NUMA balancing", &["memory.numa_migrated"], 100.0),
        stalled("memory.pressure", "memory pressure", &["host.pressure_some@memory"]).floor(1.0)
            .help("Share of the time in which some task was stalled on memory."),
    ]),
    ("huge_pages", "Huge pages", &[
        share("huge.coverage", "target's memory in huge pages", HUGE, SURVEYED).headline()
            .help("Share of its resident memory in transparent huge pages and hugetlb pages."),
        kibibytes("huge.anonymous", "target's private THP", &["target.thp_anonymous"]),
        kibibytes("huge.shared", "target's shared THP", &["target.thp_shared"]),
        kibibytes("huge.hugetlb", "target's hugetlb pages of {}", &["target.hugetlb"]),
        mebibytes("huge.host", "host's THP", &["thp.host"]),
        mebibytes("huge.pool", "hugetlb pool of {}", &["hugetlb.pool"]).floor(2.0),
        mebibytes("huge.pool_used", "hugetlb pool of {} in use", &["hugetlb.used"]).floor(2.0),
        cost("huge.faults", "THP faults", &["thp.faults"], 10.0),
        cost("huge.fallbacks", "THP faults that fell back", &["thp.fallbacks"], 2.0),
        rate("huge.collapses", "collapses by khugepaged", &["thp.collapses"], 0.5),
        rate("huge.collapse_failures", "collapses that found no page", &["thp.collapse_failures"], 0.5),
        cost("huge.splits", "THP splits", &["thp.splits"], 2.0),
        cost("huge.size_faults", "faults given a page of {}", &["thp.size_faults"], 100.0),
        cost("huge.size_fallbacks", "faults refused a page of {}", &["thp.size_fallbacks"], 20.0),
        rate("huge.size_collapses", "collapses to {}", &["thp.size_collapses"], 5.0),
        cost("huge.size_splits", "splits of {}", &["thp.size_splits"], 20.0),
        cost("huge.compaction_stalls", "direct compaction stalls", &["memory.compaction_stalls"], 0.5),
        rate("huge.compaction_failures", "compaction stalls that failed", &["memory.compaction_failures"], 0.5),
        time("huge.daemon_cpu", "CPU of {}", "cores", &["memory.daemon_cpu"]).floor(0.005),
    ]),
    ("storage", "Writeback", &[
        mebibytes("storage.dirty", "dirty pages", &["memory.dirty"]),
        share("storage.dirty_peak", "dirty pages at their peak, of the level that pauses writers", &["memory.dirty"], &["memory.dirty_limit"]).floor(25.0).peak()
            .help("Dirty pages as a share of the level at which the kernel starts to pause writers."),
        time("storage.dirty_pauses", "writers paused for dirty pages", "threads", &["memory.dirty_pauses"]),
        stalled("storage.pressure", "I/O pressure", &["host.pressure_some@io"])
            .help("Share of the time in which some task was stalled on I/O."),
    ]),
    ("network", "Network", &[
        data("net.received", "received on {}", &["net.received"]),
        data("net.sent", "sent on {}", &["net.sent"]),
        level("net.receive_use", "use of {}'s speed, receiving", "%", Formula::ratio(&["net.received"], &["net.speed"], 800.0), 10.0)
            .help("Data received, as a share of the link's speed."),
        level("net.send_use", "use of {}'s speed, sending", "%", Formula::ratio(&["net.sent"], &["net.speed"], 800.0), 10.0)
            .help("Data sent, as a share of the link's speed."),
        level("net.limit_use", "use of {}'s rate limit", "%", Formula::ratio(&["net.sent"], &["net.rate_limit"], 800.0), 10.0).headline()
            .help("Data sent, as a share of the rate that the link's queue allows."),
        level("net.backlog", "queued for {}", "kB", Formula::sum(&["net.backlog"], 1.0 / 1024.0), 8.0),
        rate("net.delayed", "packets held back on {}", &["net.delayed"], 20.0),
        rate("net.drops", "packets dropped on {}", &["net.drops"], 2.0),
        cost("tcp.retransmits", "TCP retransmits", &["tcp.retransmits"], 5.0),
        share("tcp.retransmitted", "segments retransmitted", &["tcp.retransmits"], &["tcp.segments"]).floor(0.5)
            .help("Share of TCP segments that were sent again."),
        rate("tcp.listen_overflows", "listen queue overflows", &["tcp.listen_overflows"], 0.1),
        cost("tcp.accepted", "new TCP connections", &["tcp.accepted"], 10.0),
        count("tcp.established", "open TCP sockets", &["tcp.established"]).floor(8.0),
    ]),
    ("limits", "Limits", &[
        count("limit.used", "most {}", &["limit.used"]).floor(500.0).peak(),
        share("limit.share", "most {}, of the limit", &["limit.used"], &["limit.max"]).floor(20.0).peak()
            .help("Use as a share of the limit."),
    ]),
    ("hostprof", "hostprof's own cost", &[
        level("hostprof.cpu", "CPU, less eBPF", "ms/s", Formula::sum(&["hostprof.cpu"], 1e-3), 20.0).headline(),
        mebibytes("hostprof.memory", "memory", &["hostprof.memory"]).peak(),
    ]),
];

pub fn definition(key: &str) -> &'static Definition {
    let found = SECTIONS.iter().flat_map(|(_, _, figures)| *figures).find(|definition| definition.key == key);
    found.unwrap_or_else(|| panic!("no figure is named {key}"))
}

#[test]
fn each_figure_of_several_metrics_has_its_own_help() {
    for definition in SECTIONS.iter().flat_map(|(_, _, figures)| *figures) {
        let terms = definition.formula.top.len() + definition.formula.bottom.len();
        assert!(terms == 1 || !definition.help.is_empty(), "{}", definition.key);
    }
}
