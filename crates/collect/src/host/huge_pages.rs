//! The host's huge pages by size, and the kernel threads that make and reclaim them.

use super::files::{self, KernelFile, Root};
use super::process::{Stat, cpu_nanoseconds, numbered};
use super::source::{Held, Outcome, Source, Tick};
use hostprof_recording::Metric;
use hostprof_recording::metrics::*;

pub const THP: &str = "sys/kernel/mm/transparent_hugepage";
pub const HUGETLB: &str = "sys/kernel/mm/hugepages";
const DAEMONS: [&str; 3] = ["khugepaged", "kcompactd", "kswapd"];

pub struct HugePages {
    counters: Vec<(&'static Metric, String, KernelFile)>,
    daemons: Vec<(&'static str, Vec<u32>)>,
    pools: Held,
}

/// The page sizes that a sysfs directory lists, in KiB, each with its directory.
pub fn sizes(root: &Root, directory: &str) -> Vec<(u64, String)> {
    let size = |name: &str| name.strip_prefix("hugepages-")?.strip_suffix("kB")?.parse().ok();
    let names = files::names(root.path(directory));
    names.iter().filter_map(|name| Some((size(name)?, format!("{directory}/{name}")))).collect()
}

pub fn size_name(kib: u64) -> String {
    match kib {
        ..1024 => format!("{kib}kB"),
        1024..0x10_0000 => format!("{}MB", kib >> 10),
        _ => format!("{}GB", kib >> 20),
    }
}

pub fn pmd_bytes(root: &Root) -> Option<u64> {
    files::number(root.path(format!("{THP}/hpage_pmd_size"))).filter(|bytes| *bytes > 0)
}

/// The pool and its part in use, in KiB, by page size in KiB.
pub fn pools(root: &Root) -> impl Iterator<Item = (u64, u64, u64)> {
    sizes(root, HUGETLB).into_iter().filter_map(|(kib, directory)| {
        let pages = |file| files::number(root.path(format!("{directory}/{file}")));
        let pool = pages("nr_hugepages")?;
        let free = if pool == 0 { 0 } else { pages("free_hugepages")? };
        Some((kib, pool * kib, pool.saturating_sub(free) * kib))
    })
}

impl HugePages {
    pub fn new(root: &Root) -> Self {
        let mut paths = vec![(&THP_COLLAPSES, String::new(), format!("{THP}/khugepaged/pages_collapsed"))];
        for (kib, directory) in sizes(root, THP) {
            let is_on =
                root.text(format!("{directory}/enabled")).is_some_and(|mode| !mode.contains("[never]"));
            if is_on && Some(kib << 10) != pmd_bytes(root) {
                let files = [
                    (&THP_SIZE_FAULTS, "anon_fault_alloc"),
                    (&THP_SIZE_FALLBACKS, "anon_fault_fallback"),
                    (&THP_SIZE_COLLAPSES, "collapse_alloc"),
                    (&THP_SIZE_SPLITS, "split"),
                ];
                paths.extend(
                    files.map(|(metric, file)| (metric, size_name(kib), format!("{directory}/stats/{file}"))),
                );
            }
        }
        paths.retain(|(_, _, path)| root.path(path).exists());
        let counters =
            paths.into_iter().map(|(metric, size, path)| (metric, size, root.file(path))).collect();

        // They start at boot, so there is no need to look through all of a busy host's processes.
        let early = numbered(root.path("proc")).take(8192);
        let threads: Vec<_> = early.filter_map(|(pid, _)| Some((pid, Stat::of(root, pid)?))).collect();
        let pids_of = |daemon| {
            let named =
                threads.iter().filter(|(_, stat)| stat.is_kernel_thread && stat.name.starts_with(daemon));
            named.map(|(pid, _)| *pid).collect()
        };
        Self {
            counters,
            daemons: DAEMONS.map(|daemon| (daemon, pids_of(daemon))).into(),
            pools: Held::seconds(10),
        }
    }
}

impl Source for HugePages {
    fn read(&mut self, tick: &mut Tick) -> Outcome {
        for (metric, size, file) in &mut self.counters {
            if let Some(total) = file.number(tick.buffer) {
                tick.out.total(metric, size, total);
            }
        }
        for (daemon, pids) in &self.daemons {
            match pids.iter().filter_map(|pid| cpu_nanoseconds(*pid)).reduce(|sum, time| sum + time) {
                Some(nanoseconds) => tick.out.total(&MEMORY_DAEMON_CPU, daemon, nanoseconds / 1000),
                None => tick.out.readings.missing(
                    &MEMORY_DAEMON_CPU,
                    daemon,
                    "it is not running, or a container hides it",
                ),
            }
        }
        self.pools.read(tick, |tick| {
            for (kib, pool, used) in pools(tick.root) {
                tick.out.value(&HUGETLB_POOL, &size_name(kib), pool >> 10);
                tick.out.value(&HUGETLB_USED, &size_name(kib), used >> 10);
            }
            Ok(())
        })?;
        if self.counters.is_empty() {
            Err("this kernel has no transparent huge pages".into())
        } else {
            Ok(())
        }
    }
}
