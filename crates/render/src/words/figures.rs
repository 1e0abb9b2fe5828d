//! What the figures of the host and the server mean.

use hostprof_analyze::host::{Timeline, figure_key};

/// For the figures whose one metric does not say it all, and for the columns of the disk table.
#[rustfmt::skip]
static HELP: &[(&str, &str)] = &[
    (figure_key("target.cpu"), "CPU time in user code and in the kernel, children included."),
    (figure_key("target.sleeps"), "Times that one of its threads went to sleep."),
    (figure_key("target.stopped"), "Share of the time in which a signal or a debugger had stopped one of its processes."),
    (figure_key("perf.ipc"), "Instructions completed in each cycle. It falls when the processor waits for memory."),
    (figure_key("perf.dtlb_mpki"), "Loads that needed a page walk. Huge pages lower it."),
    (figure_key("perf.walk_cycles"), "Share of cycles with a page walk under way: the most that huge pages can save."),
    (figure_key("cpu.busy"), "Share of all CPUs' time in user code, the kernel and interrupts."),
    (figure_key("cpu.user"), "Share of all CPUs' time in user code."),
    (figure_key("cpu.system"), "Share of all CPUs' time in the kernel, less interrupts."),
    (figure_key("cpu.irq"), "Share of all CPUs' time in hard and soft interrupts."),
    (figure_key("cpu.iowait"), "Share of all CPUs' time that was idle while a task waited for I/O."),
    (figure_key("cpu.steal"), "Share of all CPUs' time in which the hypervisor ran something else."),
    (figure_key("cpu.pressure"), "Share of the time in which some task waited for a CPU."),
    (figure_key("memory.resident"), "Private, shared and hugetlb memory, with what its processes share counted once."),
    (figure_key("memory.reclaim_efficiency"), "Share of the pages looked at that could be freed. It falls as memory runs short."),
    (figure_key("memory.pressure"), "Share of the time in which some task was stalled on memory."),
    (figure_key("huge.coverage"), "Share of its resident memory in transparent huge pages and hugetlb pages."),
    (figure_key("storage.dirty_peak"), "Dirty pages as a share of the level at which the kernel starts to pause writers."),
    (figure_key("storage.pressure"), "Share of the time in which some task was stalled on I/O."),
    (figure_key("net.receive_use"), "Data received, as a share of the link's speed."),
    (figure_key("net.send_use"), "Data sent, as a share of the link's speed."),
    (figure_key("net.limit_use"), "Data sent, as a share of the rate that the link's queue allows."),
    (figure_key("tcp.retransmitted"), "Share of TCP segments that were sent again."),
    (figure_key("limit.share"), "Use as a share of the limit."),
    ("r/s", "Reads."),
    ("rkB/s", "Data read."),
    ("rrqm/s", "Reads merged."),
    ("%rrqm", "Share of reads merged."),
    ("r_await", "Mean time of a read, queueing included."),
    ("rareq-sz", "Mean size of a read."),
    ("w/s", "Writes."),
    ("wkB/s", "Data written."),
    ("wrqm/s", "Writes merged."),
    ("%wrqm", "Share of writes merged."),
    ("w_await", "Mean time of a write, queueing included."),
    ("wareq-sz", "Mean size of a write."),
    ("d/s", "Discards."),
    ("dkB/s", "Data discarded."),
    ("drqm/s", "Discards merged."),
    ("%drqm", "Share of discards merged."),
    ("d_await", "Mean time of a discard."),
    ("dareq-sz", "Mean size of a discard."),
    ("f/s", "Flushes of the write cache."),
    ("f_await", "Mean time of a flush."),
    ("aqu-sz", "Mean number of requests in flight."),
    ("%util", "Time with a request in flight. No measure of saturation on an SSD or array."),
    ("p50", "The median time of a request."),
    ("p99", "The time that 1 request in 100 exceeds."),
    ("max", "The time of the slowest request."),
];

/// Why a live experiment has none of the server's counters.
pub const COUNTERS_MIX_SIDES: &str = "its counters are read too seldom for slices this short";

pub fn figure_help<'a>(figure: &'a Timeline) -> &'a str {
    HELP.iter().find(|(name, _)| *name == figure.name).map_or(&figure.metric_help, |(_, help)| help)
}

#[test]
fn each_figure_of_several_metrics_and_each_disk_column_has_its_own_help() {
    use hostprof_analyze::host::{IOSTAT_COLUMNS, compound_figures};
    for name in compound_figures().chain(IOSTAT_COLUMNS) {
        assert!(HELP.iter().any(|(known, _)| *known == name), "{name}");
    }
}
