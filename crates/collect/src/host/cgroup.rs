//! The target's control groups, version 1 or 2, and the time that their CPU quota takes from it.

use super::files::{self, KernelFile, Root, lookup};
use super::mounts::{self, Mount};
use super::source::{NO_BASELINE, Outcome, Source, Tick};
use hostprof_recording::Metric;
use hostprof_recording::metrics::*;
use procfs::{FromRead, ProcessCGroup, ProcessCGroups};
use std::path::{Path, PathBuf};

/// In the order of the figures that `Throttling` keeps for each group.
static METRICS: &[&Metric] = &[&TARGET_THROTTLED, &TARGET_THROTTLED_PERIODS];

/// The cgroups of one process.
pub struct Cgroups {
    groups: Vec<ProcessCGroup>,
    mounts: Vec<Mount>,
}

impl Cgroups {
    pub fn of(root: &Root, pid: u32) -> Self {
        let mut mounts = mounts::read(root.path("proc/self/mountinfo"));
        mounts.retain(|mount| mount.filesystem.starts_with("cgroup"));
        mounts.iter_mut().for_each(|mount| mount.point = root.path(&mount.point));
        let groups = ProcessCGroups::from_file(root.process(pid, "cgroup"));
        Self { groups: groups.map_or(Vec::new(), |groups| groups.0), mounts }
    }

    /// The directories of the process's group and of those above it, since each can set a limit.
    pub fn directories(&self, controller: &str) -> Vec<PathBuf> {
        let version_1 =
            self.groups.iter().find(|group| group.controllers.iter().any(|name| name == controller));
        let Some(group) = version_1.or_else(|| self.groups.iter().find(|group| group.hierarchy == 0)) else {
            return Vec::new();
        };
        let serves = |mount: &&Mount| match group.hierarchy {
            0 => mount.filesystem == "cgroup2",
            _ => mount.options.iter().any(|option| option == controller),
        };
        let below_mount = |mount: &Mount| {
            let inside = Path::new(&group.pathname)
                .strip_prefix(&mount.root)
                .ok()
                .filter(|path| !path.starts_with(".."))?;
            Some(inside.ancestors().map(|path| mount.point.join(path)).collect())
        };
        self.mounts.iter().filter(serves).find_map(below_mount).unwrap_or_default()
    }

    /// The tightest limit in any of the named files, with its directory.
    pub fn limit(&self, controller: &str, names: &[&str]) -> Option<(u64, PathBuf)> {
        // Version 1 writes "no limit" as a number near 2⁶³.
        let limit_in = |directory: &Path| {
            names.iter().find_map(|name| files::number(directory.join(name))).filter(|limit| *limit < 1 << 62)
        };
        self.directories(controller)
            .into_iter()
            .filter_map(|directory| Some((limit_in(&directory)?, directory)))
            .min()
    }

    /// The tightest CPU quota, in CPUs.
    pub fn cpu_quota(&self) -> Option<f64> {
        let quota_in = |directory: PathBuf| {
            let text = |name| files::text(directory.join(name));
            let words = text("cpu.max")
                .or_else(|| Some(text("cpu.cfs_quota_us")? + " " + &text("cpu.cfs_period_us")?))?;
            let mut numbers = files::numbers(&words);
            Some(numbers.next()? as f64 / numbers.next()? as f64)
        };
        self.directories("cpu").into_iter().filter_map(quota_in).reduce(f64::min)
    }
}

#[derive(Default)]
pub struct Throttling {
    membership_file: Option<KernelFile>,
    membership: String,
    /// Each group's `cpu.stat`, with its last microseconds and periods.
    groups: Vec<(KernelFile, Option<[u64; 2]>)>,
}

impl Source for Throttling {
    fn read(&mut self, tick: &mut Tick) -> Outcome {
        if let Some(pid) = tick.target.main() {
            let file =
                self.membership_file.get_or_insert_with(|| KernelFile::new(tick.root.process(pid, "cgroup")));
            if let Ok(membership) = file.read(tick.buffer)
                && membership != self.membership
            {
                self.membership = membership.into();
                let directories = Cgroups::of(tick.root, pid).directories("cpu").into_iter();
                self.groups = directories
                    .map(|directory| (KernelFile::new(directory.join("cpu.stat")), None))
                    .collect();
            }
        }
        if self.groups.is_empty() {
            return tick.out.unavailable(
                METRICS,
                "the target's cgroup is not visible; mount /sys/fs/cgroup from the host",
            );
        }
        // A group and its parent can be held back at once, so take the worst and not the sum.
        let mut worst = Some([0, 0]);
        for (file, last) in &mut self.groups {
            let text = file.read(tick.buffer).unwrap_or_default();
            let [micros, nanos, periods] = lookup(text, ["throttled_usec", "throttled_time", "nr_throttled"]);
            let now = [micros.or(nanos.map(|nanos| nanos / 1000)).unwrap_or(0), periods.unwrap_or(0)];
            let increase =
                last.replace(now).map(|last| [0, 1].map(|index| now[index].saturating_sub(last[index])));
            worst = worst.zip(increase).map(|(worst, increase)| worst.max(increase));
        }
        for (index, metric) in METRICS.iter().enumerate() {
            match worst {
                Some(worst) => tick.out.value(metric, "", worst[index]),
                None => tick.out.readings.missing(metric, "", NO_BASELINE),
            }
        }
        Ok(())
    }
}

#[test]
fn the_tightest_quota_above_a_process_counts_in_either_version() {
    let quota = |membership: &str| {
        let directory = tempfile::tempdir().unwrap();
        let mounts = "1 0 0:1 / /v2 rw - cgroup2 none rw\n2 0 0:2 / /v1 rw - cgroup none rw,cpu,cpuacct\n";
        for (path, text) in [
            ("proc/self/mountinfo", mounts),
            ("proc/7/cgroup", membership),
            ("v2/a/cpu.max", "50000 100000"),
            ("v2/a/b:c/cpu.max", "max 100000"),
            ("v1/d/cpu.cfs_quota_us", "200000"),
            ("v1/d/cpu.cfs_period_us", "100000"),
        ] {
            let path = directory.path().join(path);
            std::fs::create_dir_all(path.parent().unwrap()).unwrap();
            std::fs::write(path, text).unwrap();
        }
        Cgroups::of(&Root(directory.path().into()), 7).cpu_quota()
    };
    assert_eq!(
        ["0::/a/b:c\n", "3:cpu,cpuacct:/d\n0::/a\n", "0::/\n"].map(quota),
        [Some(0.5), Some(2.0), None]
    );
}
