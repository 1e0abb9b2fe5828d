//! Traces the target's files to their file systems, and those to block devices.

use super::discover;
use super::files::{self, Root};
use super::mounts::{self, Mount};
use super::process::numbered;
use super::source::in_turn;
use super::tree::Tree;
use hostprof_known::databases;
use hostprof_recording::Device;
use nix::sys::stat::{major, minor};
use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::os::unix::fs::{FileTypeExt, MetadataExt};
use std::path::{Path, PathBuf};

/// A survey looks at this many processes, and at this many files of each. The next takes the next ones.
const PROCESSES: usize = 8;
const DESCRIPTORS: usize = 512;
const NO_STORAGE: &[&str] =
    &["proc", "sysfs", "devtmpfs", "cgroup", "cgroup2", "hugetlbfs", "mqueue", "nsfs"];

/// The devices and file systems that have been found so far. It only grows, since servers close files and open
/// them again.
#[derive(Default)]
pub struct Storage {
    pub devices: BTreeMap<String, Device>,
    /// The file systems that hold `data` and `log`, each with the devices at its top.
    pub places: BTreeMap<&'static str, Vec<(Mount, Vec<String>)>>,
    traced: HashSet<(&'static str, u64)>,
    surveys: usize,
}

impl Storage {
    /// Looks at the target's open files, and returns the devices that are new or have changed.
    pub fn survey(&mut self, root: &Root, target: &Tree) -> Vec<Device> {
        let before = self.devices.clone();
        let pids: Vec<u32> = target.pids().collect();
        let round = self.surveys / pids.len().div_ceil(PROCESSES).max(1);
        for pid in in_turn(pids, PROCESSES, self.surveys) {
            // The standard streams are its messages, not its data.
            let descriptors = numbered(root.process(pid, "fd")).filter(|(fd, _)| *fd > 2);
            for (fd, _) in in_turn(descriptors.collect(), DESCRIPTORS, round) {
                self.consider(root, pid, &root.process(pid, &format!("fd/{fd}")), None);
            }
        }
        self.surveys += 1;
        if let Some(pid) = target.main()
            && let Some(database) =
                discover::program_name(root, pid).and_then(|name| databases::served_by(&name))
            && database.works_in_data
            && std::fs::read_link(root.process(pid, "cwd")).is_ok_and(|directory| directory != Path::new("/"))
        {
            // Servers that work in their data directory may have no file open yet.
            self.consider(root, pid, &root.process(pid, "cwd"), Some("data"));
            if let Some(log) = database.log_directory {
                self.consider(root, pid, &root.process(pid, "cwd").join(log), Some("log"));
            }
        }
        self.devices.values().filter(|device| before.get(&device.name) != Some(device)).cloned().collect()
    }

    /// How the kernel's messages name the target's file systems and their devices.
    pub fn names_in_messages(&self) -> Vec<String> {
        let names = |(mount, devices): &(Mount, Vec<String>)| {
            let general = [format!("{}: ", mount.filesystem), format!("{}-fs: ", mount.filesystem)];
            devices
                .iter()
                .flat_map(|name| [format!("({name}"), format!("device {name}")])
                .chain(general)
                .collect::<Vec<_>>()
        };
        self.places.values().flatten().flat_map(names).collect()
    }

    fn consider(&mut self, root: &Root, pid: u32, link: &Path, role: Option<&'static str>) -> Option<()> {
        let path = std::fs::read_link(link)
            .or_else(|_| link.canonicalize())
            .ok()
            .filter(|path| path.is_absolute())?;
        let metadata_of = || std::fs::metadata(link).ok();
        let (role, metadata) = match role {
            Some(role) => (role, metadata_of()?),
            None => (
                role_of(&path)?,
                metadata_of().filter(|it| it.is_file() || it.file_type().is_block_device())?,
            ),
        };
        let is_raw = metadata.file_type().is_block_device();
        let id = if is_raw { metadata.rdev() } else { metadata.dev() };
        if !self.traced.insert((role, id)) {
            return None;
        }
        let number = format!("{}:{}", major(id), minor(id));
        if is_raw {
            self.add(root, &disk_of(root, format!("sys/dev/block/{number}"))?, role, Some(&number));
            return None;
        }
        let mounts = mounts::read(root.process(pid, "mountinfo"));
        // A btrfs subvolume has a number that no mount has, so the path comes first.
        let by_path =
            mounts::holding(&mounts, &path).filter(|mount| mount.number == number || major(id) == 0);
        let mount = by_path.or_else(|| mounts.iter().find(|mount| mount.number == number));
        let mount = mount.filter(|mount| !NO_STORAGE.contains(&&*mount.filesystem))?;
        // Files with no name, such as a memfd, show under the root.
        if mount.number != number && !["btrfs", "overlay"].contains(&&*mount.filesystem) {
            return None;
        }
        let disks = disks_under(root, mount);
        disks.iter().for_each(|disk| self.add(root, disk, role, Some(&mount.number)));
        self.places.entry(role).or_default().push((mount.clone(), disks));
        Some(())
    }

    fn add(&mut self, root: &Root, name: &str, role: &str, number: Option<&str>) {
        let directory = PathBuf::from("sys/class/block").join(name.replace('/', "!"));
        let below = |kind| files::names(root.path(directory.join(kind)));
        let members =
            below("slaves").into_iter().filter_map(|name| disk_of(root, format!("sys/class/block/{name}")));
        let lower: BTreeSet<String> = members
            .chain(below("multipath"))
            .chain(nvme_paths(root, name))
            .filter(|lower| lower != name)
            .collect();
        let device = self.devices.entry(name.into()).or_default();
        device.name = name.into();
        device.alias = root.text(directory.join("dm/name"));
        device.lower = lower.iter().cloned().collect();
        insert_sorted(&mut device.holds, role);
        for number in root.text(directory.join("dev")).as_deref().into_iter().chain(number) {
            insert_sorted(&mut device.numbers, number);
        }
        lower.iter().for_each(|lower| self.add(root, lower, role, None));
    }
}

fn insert_sorted(list: &mut Vec<String>, item: &str) {
    if let Err(position) = list.binary_search_by(|known| known.as_str().cmp(item)) {
        list.insert(position, item.into());
    }
}

/// `log` for what a commit waits for, `data` for the rest, None for messages and the like.
fn role_of(path: &Path) -> Option<&'static str> {
    const NOT_DATA: &[&str] =
        &["/proc/", "/sys/", "/run/", "/dev/shm/", "/memfd:", "/usr/", "/etc/", "/var/log/"];
    let path = path.to_string_lossy();
    let name = path.rsplit('/').next()?;
    // RocksDB numbers its write-ahead logs.
    let is_numbered_log = name.strip_suffix(".log").is_some_and(|stem| stem.parse::<u64>().is_ok());
    let is_message = [".log", ".err", ".pid", ".lock"].iter().any(|ending| name.ends_with(ending));
    let is_elsewhere =
        NOT_DATA.iter().any(|start| path.starts_with(start)) && !path.starts_with("/usr/local/");
    if is_numbered_log || databases::all_words(|database| database.log_files).any(|part| path.contains(part))
    {
        Some("log")
    } else {
        (!is_message && !is_elsewhere && !name.ends_with(" (deleted)")).then_some("data")
    }
}

/// The whole disk behind a sysfs link to a disk or a partition.
fn disk_of(root: &Root, link: String) -> Option<String> {
    let directory = root.path(link).canonicalize().ok()?;
    let disk = if directory.join("partition").exists() { directory.parent()? } else { &directory };
    Some(disk.file_name()?.to_string_lossy().replace('!', "/"))
}

/// The hidden paths of a multipath NVMe namespace, such as `nvme0c1n2` of `nvme0n2`. Before Linux 6.15
/// only their names tie them to it, and they may be all that is counted.
fn nvme_paths(root: &Root, head: &str) -> Vec<String> {
    let Some((subsystem, namespace)) = head.strip_prefix("nvme").and_then(|rest| rest.split_once('n')) else {
        return Vec::new();
    };
    let (start, end) = (format!("nvme{subsystem}c"), format!("n{namespace}"));
    let is_path = |name: &String| {
        name.strip_prefix(&start)
            .and_then(|rest| rest.strip_suffix(&end))
            .is_some_and(|it| it.parse::<u32>().is_ok())
    };
    files::names(root.path("sys/block")).into_iter().filter(is_path).collect()
}

#[test]
fn an_nvme_namespace_is_tied_to_its_hidden_paths_by_their_names() {
    let directory = tempfile::tempdir().unwrap();
    for name in ["nvme1n1", "nvme1c1n1", "nvme1c12n1", "nvme1c1n11", "nvme11c1n1", "nvme0n1"] {
        std::fs::create_dir_all(directory.path().join("sys/block").join(name)).unwrap();
    }
    let paths = |head| BTreeSet::from_iter(nvme_paths(&Root(directory.path().into()), head));
    assert_eq!(paths("nvme1n1"), ["nvme1c1n1", "nvme1c12n1"].map(String::from).into());
    assert!(paths("nvme0n1").is_empty() && paths("nvme1c1n1").is_empty());
}

/// Empty for tmpfs, NFS and ZFS, which have no row in `/proc/diskstats`.
fn disks_under(root: &Root, mount: &Mount) -> Vec<String> {
    match &*mount.filesystem {
        "btrfs" => {
            let source = root.path(&mount.source);
            let source = source.canonicalize().unwrap_or(source);
            let members = |volume: String| files::names(root.path(format!("sys/fs/btrfs/{volume}/devices")));
            let mut volumes = files::names(root.path("sys/fs/btrfs")).into_iter().map(members);
            let members = volumes
                .find(|members| members.iter().any(|member| source.ends_with(member)))
                .unwrap_or_default();
            members.iter().filter_map(|member| disk_of(root, format!("sys/class/block/{member}"))).collect()
        }
        "overlay" => {
            let ours = mounts::read(root.path("proc/self/mountinfo"));
            let upper =
                mount.option("upperdir").and_then(|directory| mounts::holding(&ours, Path::new(directory)));
            upper
                .filter(|upper| upper.filesystem != "overlay")
                .map_or(Vec::new(), |upper| disks_under(root, upper))
        }
        _ => disk_of(root, format!("sys/dev/block/{}", mount.number)).into_iter().collect(),
    }
}
