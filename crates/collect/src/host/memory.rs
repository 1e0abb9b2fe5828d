//! `/proc/meminfo` and `/proc/vmstat`: the host's memory.

use super::files::{KernelFile, Root, lookup, numbers};
use super::process::PAGE_BYTES;
use super::source::{Held, Outcome, Source, Tick};
use hostprof_recording::Metric;
use hostprof_recording::metrics::*;
use std::time::Instant;

/// The keys whose sum is each metric. They are listed in full because the kernel also splits the
/// same events in other ways, such as `pgsteal_anon` and `pgsteal_file`.
static VMSTAT: &[(&Metric, &[&str])] = &[
    (&MEMORY_FAULTS, &["pgfault"]),
    (&MEMORY_MAJOR_FAULTS, &["pgmajfault"]),
    (&MEMORY_SWAP_IN, &["pswpin"]),
    (&MEMORY_SWAP_OUT, &["pswpout"]),
    (&MEMORY_SCANNED, &["pgscan_kswapd", "pgscan_direct", "pgscan_khugepaged", "pgscan_proactive"]),
    (&MEMORY_RECLAIMED, &["pgsteal_kswapd", "pgsteal_direct", "pgsteal_khugepaged", "pgsteal_proactive"]),
    (
        &MEMORY_RECLAIM_STALLS,
        &[
            "allocstall",
            "allocstall_dma",
            "allocstall_dma32",
            "allocstall_normal",
            "allocstall_movable",
            "allocstall_device",
        ],
    ),
    (&MEMORY_REFAULTS, &["workingset_refault", "workingset_refault_anon", "workingset_refault_file"]),
    (&MEMORY_OOM_KILLS, &["oom_kill"]),
    (&MEMORY_COMPACTION_STALLS, &["compact_stall"]),
    (&MEMORY_COMPACTION_FAILURES, &["compact_fail"]),
    (&MEMORY_NUMA_MISSES, &["numa_miss"]),
    (&MEMORY_NUMA_HINT_FAULTS, &["numa_hint_faults"]),
    (&MEMORY_NUMA_MIGRATED, &["numa_pages_migrated"]),
    (&THP_FAULTS, &["thp_fault_alloc"]),
    (&THP_FALLBACKS, &["thp_fault_fallback"]),
    (&THP_COLLAPSE_FAILURES, &["thp_collapse_alloc_failed"]),
    (&THP_SPLITS, &["thp_split", "thp_split_page"]),
    (&MEMORY_DIRTY_LIMIT, &["nr_dirty_threshold", "nr_dirty_background_threshold"]),
    (&MEMORY_DIRTY, &["nr_dirty", "nr_writeback"]),
    (&THP_HOST, &["nr_anon_transparent_hugepages", "nr_shmem_hugepages"]),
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
                Some(sum) if std::ptr::eq(*metric, &MEMORY_DIRTY_LIMIT) => {
                    tick.out.value(metric, "", leading_bits(mebibytes(sum / 2, *PAGE_BYTES)));
                }
                Some(sum) if std::ptr::eq(*metric, &MEMORY_DIRTY) => {
                    tick.out.value(metric, "", mebibytes(sum, *PAGE_BYTES))
                }
                Some(sum) if std::ptr::eq(*metric, &THP_HOST) => {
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
        (&MEMORY_TOTAL, total),
        (&MEMORY_AVAILABLE, available),
        (&MEMORY_CACHED, cached),
        (&MEMORY_SWAPPED, swap.zip(swap_free).map(|(all, free)| all.saturating_sub(free))),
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
            return tick
                .out
                .unavailable(&[&MEMORY_TLB_SHOOTDOWNS], "this processor flushes TLBs without interrupts");
        };
        let last = self.last.replace((Instant::now(), total));
        match last
            .and_then(|(then, last)| Some(total.checked_sub(last)? as f64 / then.elapsed().as_secs_f64()))
        {
            Some(rate) => tick.out.value(&MEMORY_TLB_SHOOTDOWNS, "", rate.round() as u64),
            None => tick.out.readings.missing(&MEMORY_TLB_SHOOTDOWNS, "", super::source::NO_BASELINE),
        }
        Ok(())
    }
}
