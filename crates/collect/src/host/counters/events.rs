//! Which hardware event stands for each metric on each kind of processor.

use crate::host::files::{self, Root, field};
use hostprof_recording::Metric;
use hostprof_recording::metrics::*;
use std::io;
use std::os::fd::AsRawFd;

const HARDWARE: u32 = 0;
const CACHE: u32 = 3;
const RAW: u32 = 4;
const PMUS: &str = "sys/bus/event_source/devices";

/// Intel models from Skylake to Tiger Lake, and servers from Sapphire Rapids on.
const SKYLAKE: &[u32] =
    &[0x4e, 0x55, 0x5e, 0x66, 0x6a, 0x6c, 0x7d, 0x7e, 0x8c, 0x8d, 0x8e, 0x9e, 0xa5, 0xa6, 0xa7];
const SAPPHIRE_RAPIDS: &[u32] = &[0x8f, 0xcf, 0xad, 0xae];

#[derive(Clone, Debug)]
pub struct Event {
    pub metric: &'static Metric,
    /// As perf names it, after the maker where makers count different things under one name.
    pub name: String,
    pub kind: u32,
    pub config: u64,
}

/// One kind of core of a hybrid processor, or all the cores of any other.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Cores {
    /// The PMU's number, which generic events carry in the top half of their configuration.
    pub pmu: u64,
    /// None for all.
    pub cpus: Option<Vec<u32>>,
}

pub enum Scope {
    Cpu(u32),
    /// With the threads and processes that it starts from now on.
    Thread(u32),
}

pub fn for_processor(cpuinfo: &str) -> Vec<Event> {
    let event = |metric, name: &str, kind, config| Event { metric, name: name.into(), kind, config };
    // A cache event is the cache, then the operation, then 1 for a miss.
    let (load_miss, store_miss, fetch_miss) = (0x1_0003, 0x1_0103, 0x1_0004);
    let mut events = vec![
        event(&PERF_INSTRUCTIONS, "instructions", HARDWARE, 1),
        event(&PERF_CYCLES, "cycles", HARDWARE, 0),
    ];
    let model = field(cpuinfo, "model")
        .and_then(|model| model.parse().ok())
        .filter(|_| field(cpuinfo, "cpu family") == Some("6"));
    match field(cpuinfo, "vendor_id") {
        Some("GenuineIntel") => {
            events.extend([
                event(&PERF_DTLB_LOAD_MISSES, "Intel dTLB-load-misses", CACHE, load_miss),
                event(&PERF_DTLB_STORE_MISSES, "Intel dTLB-store-misses", CACHE, store_miss),
                event(&PERF_ITLB_MISSES, "Intel iTLB-load-misses", CACHE, fetch_miss),
                event(&PERF_LLC_MISSES, "Intel cache-misses", HARDWARE, 3),
            ]);
            let codes = [(SKYLAKE, [0x08, 0x49]), (SAPPHIRE_RAPIDS, [0x12, 0x13])];
            if let Some((_, [load, store])) =
                codes.into_iter().find(|(models, _)| model.is_some_and(|model| models.contains(&model)))
            {
                // Only four counters can count TLB events. A fifth would make every CPU take turns among them.
                events.retain(|event| *event.metric != PERF_ITLB_MISSES);
                // Unit mask 0x10 with a counter mask of 1: cycles with at least one walk under way.
                events.push(event(
                    &PERF_LOAD_WALK_CYCLES,
                    "Intel dtlb_load_misses.walk_active",
                    RAW,
                    0x0100_1000 | load,
                ));
                events.push(event(
                    &PERF_STORE_WALK_CYCLES,
                    "Intel dtlb_store_misses.walk_active",
                    RAW,
                    0x0100_1000 | store,
                ));
            }
        }
        // Its one event counts misses of the second-level TLB by loads and stores together.
        Some(_) => events.extend([
            event(&PERF_DTLB_LOAD_MISSES, "AMD dTLB-load-misses", CACHE, load_miss),
            event(&PERF_ITLB_MISSES, "AMD iTLB-load-misses", CACHE, fetch_miss),
            event(&PERF_LLC_MISSES, "AMD cache-misses", HARDWARE, 3),
        ]),
        // Arm's generic events count first-level misses, most of which need no walk.
        None => events.extend([
            event(&PERF_DTLB_LOAD_MISSES, "Arm dtlb_walk", RAW, 0x34),
            event(&PERF_ITLB_MISSES, "Arm itlb_walk", RAW, 0x35),
            event(&PERF_LLC_MISSES, "Arm ll_cache_miss_rd", RAW, 0x37),
        ]),
    }
    events
}

/// Arm's PMU opens any raw event and counts nothing for those that it lacks, but lists those that it has.
pub fn is_listed(root: &Root, event: &Event) -> bool {
    let pmus: Vec<String> =
        files::names(root.path(PMUS)).into_iter().filter(|pmu| pmu.starts_with("armv")).collect();
    let has = |name| pmus.iter().all(|pmu| root.path(format!("{PMUS}/{pmu}/events/{name}")).exists());
    event.name.strip_prefix("Arm ").is_none_or(has)
}

pub fn kinds_of_core(root: &Root) -> Vec<Cores> {
    let cores = |name: &String| {
        let cpus = cpu_list(&root.text(format!("{PMUS}/{name}/cpus"))?);
        Some(Cores { pmu: files::number(root.path(format!("{PMUS}/{name}/type")))?, cpus: Some(cpus) })
    };
    let names = files::names(root.path(PMUS));
    let kinds: Vec<Cores> = names
        .iter()
        .filter(|name| name.starts_with("cpu_") || name.starts_with("armv"))
        .filter_map(cores)
        .collect();
    if kinds.len() > 1 { kinds } else { vec![Cores::default()] }
}

/// `0-3,8`.
fn cpu_list(text: &str) -> Vec<u32> {
    let range = |part: &str| {
        let (first, last) = part.split_once('-').unwrap_or((part, part));
        Some(first.parse().ok()?..=last.parse().ok()?)
    };
    text.split(',').filter_map(range).flatten().collect()
}

impl Event {
    /// The type and configuration for one kind of core.
    pub fn encoding(&self, cores: &Cores) -> (u32, u64) {
        match self.kind {
            RAW if cores.pmu != 0 => (cores.pmu as u32, self.config),
            HARDWARE | CACHE => (self.kind, cores.pmu << 32 | self.config),
            _ => (self.kind, self.config),
        }
    }

    pub fn open(&self, cores: &Cores, scope: Scope, with_kernel: bool) -> io::Result<perf_event::Counter> {
        let mut builder = match scope {
            Scope::Cpu(cpu) => perf_event::Builder::new().any_pid().one_cpu(cpu as usize),
            Scope::Thread(tid) => perf_event::Builder::new().observe_pid(tid as i32),
        };
        builder.enabled(true).exclude_kernel(!with_kernel).inherit(matches!(scope, Scope::Thread(_)));
        (builder.attrs_mut().type_, builder.attrs_mut().config) = self.encoding(cores);
        let counter = builder.build()?;
        // SAFETY: the descriptor is open, and this sets a flag on it.
        unsafe { libc::fcntl(counter.as_raw_fd(), libc::F_SETFD, libc::FD_CLOEXEC) };
        Ok(counter)
    }
}
