//! Use of the limits that stop a run with many connections.

use super::cgroup::Cgroups;
use super::files::{self, KernelFile};
use super::network::ports::{self, Ports};
use super::source::{Held, Outcome, Remembered, Source, Tick, metrics};
use std::path::PathBuf;

metrics! {
    USED = gauge("limit.used", "", "Use of open_files, threads, host_threads, pids, mappings, and ephemeral ports towards any one destination.");
    MOST = gauge("limit.max", "", "The limit on each of them, where there is one.");
}

/// Limits on a process are checked for this many of the target's.
const PROCESSES: usize = 4;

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
        }
    }
}

/// A soft limit in the text of `/proc/PID/limits`, as it is written there.
pub fn soft_limit<'a>(limits: &'a str, name: &str) -> Option<&'a str> {
    limits
        .lines()
        .find_map(|line| line.strip_prefix("Max ")?.strip_prefix(name)?.split_ascii_whitespace().next())
}

impl Source for Limits {
    fn read(&mut self, tick: &mut Tick) -> Outcome {
        let root = tick.root;
        let pids: Vec<u32> = tick.target.pids().take(PROCESSES).collect();
        let main = pids.first().copied().unwrap_or_default();
        let record = |tick: &mut Tick, metric, values: &[(&str, Option<u64>)]| {
            for (name, value) in values.iter().filter_map(|(name, value)| Some((name, (*value)?))) {
                tick.out.value(metric, name, value);
            }
            Ok(())
        };
        self.maxima.read(tick, |tick| {
            let limits = files::text(root.process(main, "limits")).unwrap_or_default();
            let soft = |name| soft_limit(&limits, name)?.parse().ok();
            let sysctl = |name| files::number(root.path("proc/sys").join(name));
            self.port_range = ports::range(root, main);
            let (most_pids, group) = Cgroups::of(root, main).limit("pids", &["pids.max"]).unzip();
            self.pids_group = group;
            let maxima = [
                ("open_files", soft("open files")),
                ("threads", soft("processes")),
                ("host_threads", sysctl("kernel/threads-max").min(sysctl("kernel/pid_max"))),
                ("pids", most_pids),
                ("mappings", sysctl("vm/max_map_count")),
                ("ports", self.port_range.clone().map(|range| range.count() as u64)),
            ];
            record(tick, &MOST, &maxima)
        })?;
        self.counts.read(tick, |tick| {
            let counts = [
                ("open_files", pids.iter().filter_map(|pid| open_files(root.process(*pid, "fd"))).max()),
                ("threads", Some(tick.target.threads())),
                ("host_threads", tick.target.host_threads),
                (
                    "pids",
                    self.pids_group.as_ref().and_then(|group| files::number(group.join("pids.current"))),
                ),
            ];
            record(tick, &USED, &counts)
        })?;
        self.ports.read(tick, |tick| {
            let sign = (self.port_range.clone(), ports::socket_counts(root, main));
            let count = || ports::in_use(root, main, self.port_range.as_ref()?, tick.buffer);
            let used = *self.ports_used.unless_changed(sign, count);
            record(tick, &USED, &[("ports", used)])
        })?;
        self.mappings.read(tick, |tick| {
            let maps = KernelFile::new(root.process(main, "maps")).table().read(tick.buffer).ok();
            let count = maps.map(|maps| maps.lines().count() as u64);
            record(tick, &USED, &[("mappings", count)])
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
