//! Use of the limits that stop a run with many connections.

use super::cgroup::Cgroups;
use super::files::{self, KernelFile};
use super::network::ports::{self, Ports};
use super::source::{Held, Outcome, Remembered, Source, Tick, in_turn};
use hostprof_recording::metrics::*;
use procfs::FromRead;
use procfs::process::{Limit, LimitValue};
use std::path::PathBuf;

/// Open files are counted in this many processes in turn, and in the one that had the most.
const PROCESSES: usize = 16;

pub struct Limits {
    counts: Held,
    mappings: Held,
    ports: Held,
    maxima: Held,
    port_range: Option<Ports>,
    /// Counting them takes milliseconds, however few there are: the table's size goes by the host's memory.
    ports_used: Remembered<(Option<Ports>, Vec<String>), Option<u64>>,
    /// The cgroup whose `pids.max` is tightest.
    pids_group: Option<PathBuf>,
    most_files_in: Option<u32>,
    round: usize,
}

impl Limits {
    pub fn new() -> Self {
        Self {
            counts: Held::seconds(3),
            mappings: Held::seconds(30),
            maxima: Held::seconds(60),
            ports: Held::seconds(30),
            port_range: None,
            ports_used: Remembered::new(),
            pids_group: None,
            most_files_in: None,
            round: 0,
        }
    }
}

/// None for no limit.
pub fn soft(limit: Limit) -> Option<u64> {
    if let LimitValue::Value(value) = limit.soft_limit { Some(value) } else { None }
}

impl Source for Limits {
    fn read(&mut self, tick: &mut Tick) -> Outcome {
        let root = tick.root;
        let main = tick.target.main().unwrap_or_default();
        let record = |tick: &mut Tick, metric, values: &[(&str, Option<u64>)]| {
            for (name, value) in values.iter().filter_map(|(name, value)| Some((name, (*value)?))) {
                tick.out.value(metric, name, value);
            }
            Ok(())
        };
        self.maxima.read(tick, |tick| {
            let limits = procfs::process::Limits::from_file(root.process(main, "limits")).ok();
            let sysctl = |name| files::number(root.path("proc/sys").join(name));
            self.port_range = ports::range(root, main);
            let (most_pids, group) = Cgroups::of(root, main).limit("pids", &["pids.max"]).unzip();
            self.pids_group = group;
            // The kernel does not hold root to its limit on processes.
            let is_root =
                files::lookup(&files::text(root.process(main, "status")).unwrap_or_default(), ["Uid"])
                    == [Some(0)];
            let maxima = [
                ("open_files", limits.as_ref().and_then(|limits| soft(limits.max_open_files))),
                ("threads", limits.and_then(|limits| soft(limits.max_processes)).filter(|_| !is_root)),
                ("host_threads", sysctl("kernel/threads-max").min(sysctl("kernel/pid_max"))),
                ("pids", most_pids),
                ("mappings", sysctl("vm/max_map_count")),
                ("ports", self.port_range.clone().map(|range| range.count() as u64)),
            ];
            record(tick, &LIMIT_MAX, &maxima)
        })?;
        self.counts.read(tick, |tick| {
            let pids = in_turn(tick.target.pids().collect(), PROCESSES, self.round).chain(self.most_files_in);
            let (files, pid) =
                pids.filter_map(|pid| Some((open_files(root.process(pid, "fd"))?, pid))).max().unzip();
            (self.most_files_in, self.round) = (pid, self.round + 1);
            let counts = [
                ("open_files", files),
                ("threads", Some(tick.target.threads())),
                ("host_threads", tick.target.host_threads),
                (
                    "pids",
                    self.pids_group.as_ref().and_then(|group| files::number(group.join("pids.current"))),
                ),
            ];
            record(tick, &LIMIT_USED, &counts)
        })?;
        self.ports.read(tick, |tick| {
            let sign = (self.port_range.clone(), ports::socket_counts(root, main));
            let count = || ports::in_use(root, main, self.port_range.as_ref()?, tick.buffer);
            let used = *self.ports_used.unless_changed(sign, count);
            record(tick, &LIMIT_USED, &[("ports", used)])
        })?;
        self.mappings.read(tick, |tick| {
            let maps = KernelFile::new(root.process(main, "maps")).table().read(tick.buffer).ok();
            let count = maps.map(|maps| maps.lines().count() as u64);
            record(tick, &LIMIT_USED, &[("mappings", count)])
        })
    }
}

fn open_files(directory: PathBuf) -> Option<u64> {
    // From Linux 6.2 the directory's size is the count.
    match std::fs::metadata(&directory).ok()?.len() {
        0 => Some(std::fs::read_dir(directory).ok()?.count() as u64),
        count => Some(count),
    }
}
