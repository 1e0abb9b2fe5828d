//! `/proc/meminfo` and `/proc/vmstat`: the host's memory.

use super::files::{KernelFile, Root, lookup, numbers};
use super::process::PAGE_BYTES;
use super::source::{Held, Outcome, Source, Tick, metrics};
use hostprof_recording::Metric;
use std::time::Instant;

metrics! {
    TOTAL = gauge("memory.total", "MiB", "Usable memory.");
    AVAILABLE = gauge("memory.available", "MiB", "Memory that can be had without swapping.");
    CACHED = gauge("memory.cached", "MiB", "The page cache, shared memory included.");
    SWAPPED = gauge("memory.swapped", "MiB", "Swap space in use.");
    DIRTY = gauge("memory.dirty", "MiB", "Cached pages that wait to be written or are being written.");
    DIRTY_LIMIT = gauge("memory.dirty_limit", "MiB", "The level of dirty pages at which the kernel starts to pause writers.");
    FAULTS = counter("memory.faults", "faults", "Page faults of all kinds.");
    MAJOR_FAULTS = counter("memory.major_faults", "faults", "Page faults that waited for a device.");
    SWAP_IN = counter("memory.swap_in", "pages", "Pages read from swap.");
    SWAP_OUT = counter("memory.swap_out", "pages", "Pages written to swap.");
    SCANNED = counter("memory.scanned", "pages", "Pages looked at for reclaim, less reclaim for cgroup limits.");
    RECLAIMED = counter("memory.reclaimed", "pages", "Pages reclaimed, less reclaim for cgroup limits.");
    RECLAIM_STALLS = counter("memory.reclaim_stalls", "stalls", "Times that a thread had to reclaim memory itself.");
    REFAULTS = counter("memory.refaults", "pages", "Pages read again soon after they were evicted.");
    OOM_KILLS = counter("memory.oom_kills", "processes", "Processes killed for lack of memory.");
    COMPACTION_STALLS = counter("memory.compaction_stalls", "stalls", "Times that a thread had to compact memory itself.");
    COMPACTION_FAILURES = counter("memory.compaction_failures", "stalls", "Compaction stalls that found no large page.");
    NUMA_MISSES = counter("memory.numa_misses", "pages", "Pages allocated on another node than the one preferred.");
    NUMA_HINT_FAULTS = counter("memory.numa_hint_faults", "faults", "Faults that NUMA balancing provoked.");
    NUMA_MIGRATED = counter("memory.numa_migrated", "pages", "Pages that NUMA balancing moved.");
    SHOOTDOWNS = gauge("memory.tlb_shootdowns", "/s", "Interrupts that flush another CPU's TLB, on x86.");
    HOST_THP = gauge("thp.host", "MiB", "Anonymous and shared memory in transparent huge pages, over the whole host.");
    THP_FAULTS = counter("thp.faults", "faults", "Faults that were given a PMD-sized huge page.");
    THP_FALLBACKS = counter("thp.fallbacks", "faults", "Faults that wanted a PMD-sized huge page and got small ones.");
    THP_COLLAPSE_FAILURES = counter("thp.collapse_failures", "pages", "Collapses that found no free huge page.");
    THP_SPLITS = counter("thp.splits", "pages", "Huge pages split into small ones.");
}

/// The keys whose sum is each metric. They are listed in full because the kernel also splits the
/// same events in other ways, such as `pgsteal_anon` and `pgsteal_file`.
static VMSTAT: &[(&Metric, &[&str])] = &[
    (&FAULTS, &["pgfault"]),
    (&MAJOR_FAULTS, &["pgmajfault"]),
    (&SWAP_IN, &["pswpin"]),
    (&SWAP_OUT, &["pswpout"]),
    (&SCANNED, &["pgscan_kswapd", "pgscan_direct", "pgscan_khugepaged", "pgscan_proactive"]),
    (&RECLAIMED, &["pgsteal_kswapd", "pgsteal_direct", "pgsteal_khugepaged", "pgsteal_proactive"]),
    (
        &RECLAIM_STALLS,
        &[
            "allocstall",
            "allocstall_dma",
            "allocstall_dma32",
            "allocstall_normal",
            "allocstall_movable",
            "allocstall_device",
        ],
    ),
    (&REFAULTS, &["workingset_refault", "workingset_refault_anon", "workingset_refault_file"]),
    (&OOM_KILLS, &["oom_kill"]),
    (&COMPACTION_STALLS, &["compact_stall"]),
    (&COMPACTION_FAILURES, &["compact_fail"]),
    (&NUMA_MISSES, &["numa_miss"]),
    (&NUMA_HINT_FAULTS, &["numa_hint_faults"]),
    (&NUMA_MIGRATED, &["numa_pages_migrated"]),
    (&THP_FAULTS, &["thp_fault_alloc"]),
    (&THP_FALLBACKS, &["thp_fault_fallback"]),
    (&THP_COLLAPSE_FAILURES, &["thp_collapse_alloc_failed"]),
    (&THP_SPLITS, &["thp_split", "thp_split_page"]),
    (&DIRTY_LIMIT, &["nr_dirty_threshold", "nr_dirty_background_threshold"]),
    (&DIRTY, &["nr_dirty", "nr_writeback"]),
    (&HOST_THP, &["nr_anon_transparent_hugepages", "nr_shmem_hugepages"]),
];

pub struct Memory {
    meminfo: KernelFile,
    vmstat: KernelFile,
    /// The row of `VMSTAT` that each line of the file adds to. A kernel never changes their order.
    rows: Vec<Option<usize>>,
    huge_page_bytes: u64,
    shootdowns: Shootdowns,
    levels_pace: Held,
    /// The file has a column for each CPU and a row for each queue: megabytes on a large host.
    shootdowns_pace: Held,
}

impl Memory {
    pub fn new(root: &Root) -> Self {
        Self {
            meminfo: root.file("proc/meminfo"),
            vmstat: root.file("proc/vmstat").table(),
            rows: Vec::new(),
            huge_page_bytes: super::huge_pages::pmd_bytes(root).unwrap_or(0),
            shootdowns: Shootdowns { file: root.file("proc/interrupts").table(), last: None },
            levels_pace: Held::seconds(3),
            shootdowns_pace: Held::seconds(10),
        }
    }
}

impl Source for Memory {
    fn read(&mut self, tick: &mut Tick) -> Outcome {
        let mut sums = [None; VMSTAT.len()];
        let text = self.vmstat.read(tick.buffer).map_err(|error| self.vmstat.failure(&error))?;
        for (number, line) in text.lines().enumerate() {
            if number == self.rows.len() {
                let key = line.split(' ').next().unwrap_or_default();
                self.rows.push(VMSTAT.iter().position(|(_, keys)| keys.contains(&key)));
            }
            if let Some(row) = self.rows[number]
                && let Some(value) = line.split_once(' ').and_then(|(_, value)| value.parse().ok())
            {
                sums[row] = Some(sums[row].unwrap_or(0u64).saturating_add(value));
            }
        }
        let mebibytes = |pages: u64, bytes| pages.saturating_mul(bytes).saturating_add(1 << 19) >> 20;
        for ((metric, _), sum) in VMSTAT.iter().zip(sums) {
            match sum {
                None => tick.out.readings.missing(metric, "", "this kernel does not count it"),
                // Pauses start halfway between the two thresholds. It drifts, so keep it coarse.
                Some(sum) if std::ptr::eq(*metric, &DIRTY_LIMIT) => {
                    tick.out.value(metric, "", leading_bits(mebibytes(sum / 2, *PAGE_BYTES)));
                }
                Some(sum) if std::ptr::eq(*metric, &DIRTY) => {
                    tick.out.value(metric, "", mebibytes(sum, *PAGE_BYTES))
                }
                Some(sum) if std::ptr::eq(*metric, &HOST_THP) => {
                    tick.out.value(metric, "", mebibytes(sum, self.huge_page_bytes));
                }
                Some(sum) => tick.out.total(metric, "", sum),
            }
        }
        // Other processors have no such interrupt, which is no fault of this collector.
        let _ = self.shootdowns_pace.read(tick, |tick| self.shootdowns.read(tick));
        self.levels_pace.read(tick, |tick| read_levels(&mut self.meminfo, tick))
    }
}

fn leading_bits(value: u64) -> u64 {
    let dropped = value.max(1).ilog2().saturating_sub(6);
    value >> dropped << dropped
}

fn read_levels(meminfo: &mut KernelFile, tick: &mut Tick) -> Outcome {
    let text = meminfo.read(tick.buffer).map_err(|error| meminfo.failure(&error))?;
    let [total, available, cached, swap, swap_free] =
        lookup(text, ["MemTotal", "MemAvailable", "Cached", "SwapTotal", "SwapFree"]);
    for (metric, kib) in [
        (&TOTAL, total),
        (&AVAILABLE, available),
        (&CACHED, cached),
        (&SWAPPED, swap.zip(swap_free).map(|(all, free)| all.saturating_sub(free))),
    ] {
        match kib {
            Some(kib) => tick.out.value(metric, "", (kib + 512) >> 10),
            None => tick.out.readings.missing(metric, "", "this kernel does not count it"),
        }
    }
    Ok(())
}

struct Shootdowns {
    file: KernelFile,
    last: Option<(Instant, u64)>,
}

impl Shootdowns {
    fn read(&mut self, tick: &mut Tick) -> Outcome {
        let row = self.file.read(tick.buffer).ok().and_then(|text| text.rsplit_once("TLB:"));
        let Some(total) = row.map(|(_, counts)| numbers(counts).sum::<u64>()) else {
            return tick.out.unavailable(&[&SHOOTDOWNS], "this processor flushes TLBs without interrupts");
        };
        let last = self.last.replace((Instant::now(), total));
        match last
            .and_then(|(then, last)| Some(total.checked_sub(last)? as f64 / then.elapsed().as_secs_f64()))
        {
            Some(rate) => tick.out.value(&SHOOTDOWNS, "", rate.round() as u64),
            None => tick.out.readings.missing(&SHOOTDOWNS, "", super::source::NO_BASELINE),
        }
        Ok(())
    }
}
