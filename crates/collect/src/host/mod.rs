//! The host and the target as procfs, sysfs and perf events show them.
//!
//! A collector is a `Source` in a file of its own. To add one, list it in [`Host::new`].

mod block_latency;
mod cgroup;
mod counters;
mod cpu;
mod credentials;
mod discover;
mod disk;
mod files;
mod huge_pages;
mod kernel_log;
mod limits;
mod load;
mod memory;
mod mounts;
mod network;
mod newcomers;
mod own_cost;
mod process;
mod settings;
mod source;
mod storage;
mod target;
mod target_memory;
mod thread_waits;
mod throttle;
mod tree;

pub use crate::descriptors::restore_file_limit;
pub use credentials::Credentials;
pub use discover::{Server, processes_named, running_servers};

use files::{Buffer, Root};
use hostprof_recording::metrics::HOSTPROF_KERNEL_CPU;
use hostprof_recording::{Collector, Entry, Readings, Status};
use own_cost::OwnCost;
use source::{Out, Source, Tick, Totals};
use std::path::PathBuf;
use std::time::{Duration, Instant};
use tree::Tree;

#[derive(Clone, Debug)]
pub struct Options {
    /// The directory that holds `proc` and `sys`.
    pub root: PathBuf,
    pub bpf: bool,
    /// The processor's counters.
    pub counters: bool,
    /// Keeps eBPF programs attached all the time, whatever that costs.
    pub exact: bool,
}

impl Default for Options {
    fn default() -> Self {
        Self { root: "/".into(), bpf: true, counters: true, exact: false }
    }
}

/// Every collector but the scheduler's.
pub struct Host {
    root: Root,
    tree: Tree,
    name: Option<String>,
    sources: Vec<Named>,
    own_cost: OwnCost,
    settings: settings::Watcher,
    scheduler_traced: bool,
    expects_exec: bool,
    kernel_cost_ns: u64,
    buffer: Buffer,
    totals: Totals,
    /// Entries that wait for the next call.
    pending: Vec<Entry>,
    tree_cost: Duration,
    settings_cost: Duration,
}

struct Named {
    name: &'static str,
    source: Box<dyn Source>,
    /// What the recording was last told: nothing yet, that it works, or why it does not.
    told: Option<source::Outcome>,
    cost: Duration,
}

fn timed<T>(cost: &mut Duration, work: impl FnOnce() -> T) -> T {
    let start = Instant::now();
    let result = work();
    *cost += start.elapsed();
    result
}

impl Host {
    /// Does the slow part of starting. With no pids, it reads the host alone.
    pub fn new(pids: &[u32], options: Options) -> anyhow::Result<Self> {
        let root = Root(options.root);
        let tree = Tree::new(&root, pids)?;
        let mut settings = settings::Watcher::new();
        let pending = settings.changes(&root, &tree, 0, false);
        let mut host = Self {
            name: tree.main().or(pids.first().copied()).and_then(|pid| discover::program_name(&root, pid)),
            root: root.clone(),
            tree,
            sources: Vec::new(),
            own_cost: OwnCost::new(),
            settings,
            scheduler_traced: false,
            expects_exec: false,
            kernel_cost_ns: 0,
            buffer: Buffer::default(),
            totals: Totals::default(),
            pending,
            tree_cost: Duration::ZERO,
            settings_cost: Duration::ZERO,
        };
        host.add("cpu", cpu::Cpus::new(&root));
        host.add("disk", disk::Disks::new(&root));
        host.add("pressure", cpu::Pressure::new(&root));
        host.add("memory", memory::Memory::new(&root));
        host.add("huge_pages", huge_pages::HugePages::new(&root));
        host.add("network", network::Network::new(&root, host.tree.main()));
        host.add("kernel_log", kernel_log::KernelLog::new(&root, host.settings.storage.names_in_messages()));
        let btf = host.add_block_latency(options.bpf, options.exact);
        if !pids.is_empty() {
            let counters = match options.counters {
                true => counters::Counters::open(&root, &host.tree, btf.as_ref(), options.exact),
                false => counters::Counters::turned_off(),
            };
            host.add("dtlb", counters);
            host.add("target", target::Usage);
            host.add("target_io", target::Io);
            host.add("target_memory", target_memory::Sizes::new());
            host.add("thp_coverage", target_memory::Coverage::new());
            host.add("cgroup", cgroup::Throttling::default());
            host.add("limits", limits::Limits::new());
        }
        host.read_sources(0, &mut Readings::default());
        Ok(host)
    }

    fn add(&mut self, name: &'static str, source: impl Source + 'static) {
        self.sources.push(Named { name, source: Box::new(source), told: None, cost: Duration::ZERO });
    }

    /// Returns the kernel's types if eBPF works.
    fn add_block_latency(&mut self, bpf: bool, exact: bool) -> Option<aya::Btf> {
        const NAME: &str = "block_latency";
        let attach = || {
            let btf = aya::Btf::from_sys_fs()?;
            anyhow::Ok((block_latency::BlockLatency::attach(&btf, exact)?, btf))
        };
        let state = match bpf.then(attach) {
            Some(Ok((source, btf))) => {
                self.add(NAME, source);
                return Some(btf);
            }
            Some(Err(error)) => crate::sched::explain(&error),
            None => crate::sched::turned_off(),
        };
        self.pending.push(Entry::Collector(Collector { name: NAME.into(), ..state }));
        None
    }

    /// Records the CPU time of the load generator's processes. Call before `start`.
    pub fn count_as_load(&mut self, pids: &[u32]) {
        if let Some(mut tree) = Tree::new(&self.root, pids).ok().filter(|_| !pids.is_empty()) {
            tree.adopt_orphans();
            self.add("load_generator", load::LoadGenerator(tree));
        }
    }

    /// Call before `start` for a target that is still the shell which will execute it.
    pub fn expect_exec(&mut self) {
        self.tree.adopt_orphans();
        self.expects_exec = true;
    }

    /// Call before `start`. Where the scheduler is traced, threads are not read one by one.
    pub fn set_scheduler_traced(&mut self, traced: bool) {
        self.scheduler_traced = traced;
    }

    /// Counts a helper process as part of hostprof's own cost.
    pub fn count_as_own(&mut self, pid: u32) {
        self.own_cost.add(pid);
    }

    /// Counts what the scheduler's programs have cost in the kernel, for the next reading.
    pub fn count_kernel_cost(&mut self, nanoseconds: u64) {
        self.kernel_cost_ns += nanoseconds;
    }

    /// Takes the baselines that the first tick is measured from. Returns each collector's state,
    /// the settings and the target's devices.
    pub fn start(&mut self) -> Vec<Entry> {
        if !self.scheduler_traced && !self.tree.members.is_empty() {
            self.add("thread_waits", thread_waits::ThreadWaits::new(&self.root));
        }
        self.settings.reads_target = true;
        if !self.expects_exec {
            self.pending.extend(self.settings.changes(&self.root, &self.tree, 0, false));
        }
        self.read_sources(0, &mut Readings::default());
        std::mem::take(&mut self.pending)
    }

    /// Adds what was measured since the last call, and returns what else has changed.
    pub fn read(&mut self, at_us: u64, readings: &mut Readings) -> Vec<Entry> {
        self.read_sources(at_us, readings);
        let changes = || self.settings.changes(&self.root, &self.tree, at_us, false);
        self.pending.extend(timed(&mut self.settings_cost, changes));
        std::mem::take(&mut self.pending)
    }

    /// The settings that have changed since they were last read.
    pub fn finish(&mut self, at_us: u64) -> Vec<Entry> {
        self.settings.changes(&self.root, &self.tree, at_us, true)
    }

    fn read_sources(&mut self, at_us: u64, readings: &mut Readings) {
        timed(&mut self.tree_cost, || self.tree.update(&mut self.buffer));
        self.totals.next_tick();
        let out = Out { at_us, readings, entries: &mut self.pending, totals: &mut self.totals };
        let mut tick = Tick { root: &self.root, target: &self.tree, buffer: &mut self.buffer, out };
        for Named { name, source, told, cost } in &mut self.sources {
            let outcome = timed(cost, || source.read(&mut tick));
            self.kernel_cost_ns += source.take_kernel_cost_ns();
            // What fails because the target has just gone says nothing about the collector.
            let is_news = told.as_ref().is_none_or(|told| *told != outcome && !self.tree.has_exited());
            if is_news {
                let status = match told {
                    _ if source.is_turned_off() => Status::Disabled,
                    Some(_) => Status::Failed,
                    None => Status::Unavailable,
                };
                tick.out.entries.push(Entry::Collector(match &outcome {
                    Ok(()) => Collector::active(name),
                    Err(reason) => Collector::with_reason(name, status, reason),
                }));
                *told = Some(outcome);
            }
        }
        tick.out.value(&HOSTPROF_KERNEL_CPU, "", std::mem::take(&mut self.kernel_cost_ns) / 1000);
        // It has no way to fail.
        let _ = self.own_cost.read(&mut tick);
    }

    /// The elapsed time that each collector has taken so far, its baselines included.
    pub fn costs(&self) -> Vec<(&'static str, Duration)> {
        let sources = self.sources.iter().map(|source| (source.name, source.cost));
        sources.chain([("processes", self.tree_cost), ("settings", self.settings_cost)]).collect()
    }

    /// Whether a process that was asked for is still running. A zombie is not.
    pub fn target_lives(&mut self) -> bool {
        self.tree.lives(&mut self.buffer)
    }

    pub fn target_name(&self) -> Option<String> {
        self.name.clone()
    }

    /// The target's processes as of the last reading, children included.
    pub fn pids(&self) -> Vec<u32> {
        self.tree.pids().collect()
    }
}
