//! The target's processes, as they come and go, and what they have used between them.
//!
//! When a process waits for a child, the kernel adds all of the child's counts to the parent's.
//! That is how children that live for less than a tick get counted. For a child that was seen
//! before, the part already counted is taken off again.

use super::files::{self, Buffer, KernelFile, Root, lookup};
use super::newcomers::Newcomers;
use super::process::{Stat, cpu_nanoseconds};
use anyhow::{bail, ensure};
use nix::sys::prctl;
use nix::sys::wait::{WaitPidFlag, waitpid};
use nix::unistd::Pid;
use std::collections::BTreeMap;

/// User and system µs, minor and major faults, bytes read and written, read and write calls.
pub type Counts = [u64; 8];
/// How many of `Counts` come from the `stat` file; the rest come from `io`.
pub const STAT_COUNTS: usize = 4;
/// Beyond this many processes, files are opened for each read.
const KEPT_OPEN: usize = 48;

pub struct Tree {
    root: Root,
    /// The processes asked for, less those that descend from another of them.
    firsts: Vec<u32>,
    pub members: BTreeMap<u32, Member>,
    newcomers: Newcomers,
    adopts_orphans: bool,
    loadavg: KernelFile,
    pub host_threads: Option<u64>,
    /// What the tree used between the last two updates.
    pub used: Counts,
}

pub struct Member {
    pub stat: Stat,
    pub shows_io: bool,
    stat_file: KernelFile,
    /// Cheap however many threads there are, where `stat_file` adds them all up.
    first_thread_file: KernelFile,
    io_file: KernelFile,
    cpu_ns: Option<u64>,
    counts: Counts,
    /// The counted part of children that went in this update and in the one before.
    counted_before: [Counts; 2],
}

impl Tree {
    pub fn new(root: &Root, pids: &[u32]) -> anyhow::Result<Self> {
        let mut tree = Self {
            root: root.clone(),
            firsts: Vec::new(),
            members: BTreeMap::new(),
            newcomers: Newcomers::default(),
            adopts_orphans: false,
            loadavg: root.file("proc/loadavg"),
            host_threads: None,
            used: Counts::default(),
        };
        // `pidof postgres` lists backends, and some may have gone since.
        for (pid, stat) in pids.iter().filter_map(|pid| Some((*pid, Stat::of(root, *pid)?))) {
            let status = files::text(root.process(pid, "status")).unwrap_or_default();
            if let [Some(process)] = lookup(&status, ["Tgid"])
                && process != u64::from(pid)
            {
                bail!("{pid} is a thread of process {process}; use --pid {process}");
            }
            ensure!(
                !stat.is_kernel_thread,
                "{pid} is the kernel thread {}; give the pid of a server",
                stat.name
            );
            tree.admit(pid, stat);
        }
        if let Some(pid) = pids.first() {
            ensure!(!tree.members.is_empty(), "there is no process {pid}");
        }
        // In the order in which they were given, since the first stands for the target.
        let mut asked: Vec<u32> = tree.members.keys().copied().collect();
        asked.sort_by_cached_key(|pid| pids.iter().position(|given| given == pid));
        tree.update(&mut Buffer::default());
        let is_first =
            |pid: &u32| tree.members.get(pid).is_some_and(|it| !tree.members.contains_key(&it.stat.parent));
        tree.firsts = asked.into_iter().filter(is_first).collect();
        Ok(tree)
    }

    /// Makes hostprof the subreaper of a command that it started. A daemon leaves its parent, and would
    /// otherwise go to init unseen.
    pub fn adopt_orphans(&mut self) {
        let is_ours = |pid| self.members.get(pid).is_some_and(|it| it.stat.parent == std::process::id());
        self.adopts_orphans = self.firsts.iter().any(is_ours) && prctl::set_child_subreaper(true).is_ok();
    }

    /// The process whose settings, cgroup and network namespace stand for the target's.
    pub fn main(&self) -> Option<u32> {
        self.firsts.iter().copied().chain(self.members.keys().copied()).find(|pid| self.is_alive(*pid))
    }

    /// The first process that was asked for, living or not.
    pub fn first(&self) -> Option<u32> {
        self.firsts.first().copied()
    }

    /// The living processes, those asked for first.
    pub fn pids(&self) -> impl Iterator<Item = u32> {
        let children = self.members.keys().filter(|pid| !self.firsts.contains(pid));
        self.firsts.iter().chain(children).copied().filter(|pid| self.is_alive(*pid))
    }

    /// Whether every process had exited at the last update. False where there never was a target.
    pub fn has_exited(&self) -> bool {
        !self.firsts.is_empty() && self.main().is_none()
    }

    /// Whether a process that was asked for is running at this moment.
    pub fn lives(&mut self, buffer: &mut Buffer) -> bool {
        self.firsts.iter().any(|pid| {
            let Some(member) = self.members.get_mut(pid) else { return false };
            let stat = member
                .first_thread_file
                .read(buffer)
                .ok()
                .and_then(Stat::parse)
                .or_else(|| member.read_stat(buffer));
            stat.is_some_and(|stat| stat.started == member.stat.started && !stat.is_dead())
        })
    }

    pub fn threads(&self) -> u64 {
        self.members.values().filter(|member| !member.stat.is_dead()).map(|member| member.stat.threads).sum()
    }

    fn is_alive(&self, pid: u32) -> bool {
        self.members.get(&pid).is_some_and(|member| !member.stat.is_dead())
    }

    pub fn update(&mut self, buffer: &mut Buffer) {
        let loadavg = self.loadavg.read(buffer).unwrap_or_default();
        let mut tail = loadavg.trim_end().rsplit([' ', '/']).map(|word| word.parse().ok());
        let (last_pid, threads) = (tail.next().flatten(), tail.next().flatten());
        self.host_threads = threads;
        if !self.members.is_empty() {
            self.find_children(last_pid);
        }

        // Most of a thousand backends have not run since the last tick.
        let skip_idle = self.members.len() > 1 && self.root.is_live();
        let mut increases = Vec::new();
        let mut gone = Vec::new();
        for (pid, member) in &mut self.members {
            let cpu_ns = if skip_idle { cpu_nanoseconds(*pid) } else { None };
            let is_idle = cpu_ns.is_some() && cpu_ns == member.cpu_ns && member.stat.state == 'S';
            member.cpu_ns = cpu_ns;
            match if is_idle { Some(Default::default()) } else { member.read(buffer) } {
                Some(increase) => increases.push((*pid, increase)),
                None => gone.push(*pid),
            }
        }
        self.remove_exited(&gone);
        self.reap_orphans();
        self.used = Counts::default();
        for (pid, (mut increase, has_reaped)) in increases {
            let Some(member) = self.members.get_mut(&pid) else { continue };
            for counted in member.counted_before.iter_mut().rev().filter(|_| has_reaped) {
                for (increase, counted) in increase.iter_mut().zip(counted) {
                    let twice = (*increase).min(*counted);
                    *increase -= twice;
                    *counted -= twice;
                }
            }
            member.counted_before = [Counts::default(), member.counted_before[0]];
            add(&mut self.used, &increase);
        }
    }

    /// Reaps the adopted processes that have exited, once their last counts have been read.
    fn reap_orphans(&self) {
        for (pid, member) in self.members.iter().filter(|_| self.adopts_orphans) {
            if member.stat.is_dead() && member.stat.parent == std::process::id() && !self.firsts.contains(pid)
            {
                let _ = waitpid(Pid::from_raw(*pid as i32), Some(WaitPidFlag::WNOHANG));
            }
        }
    }

    /// Removes processes, and tells the ancestor that inherits their counts what has been counted.
    fn remove_exited(&mut self, pids: &[u32]) {
        let gone: BTreeMap<u32, Member> =
            pids.iter().filter_map(|pid| self.members.remove_entry(pid)).collect();
        for member in gone.values() {
            let ancestors = std::iter::successors(Some(member), |member| gone.get(&member.stat.parent));
            let heir = ancestors.take(gone.len()).last().map(|eldest| eldest.stat.parent);
            if let Some(heir) = heir.and_then(|pid| self.members.get_mut(&pid)) {
                add(&mut heir.counted_before[0], &member.counts);
            }
        }
    }

    fn find_children(&mut self, last_pid: Option<u64>) {
        let mut by_parent = BTreeMap::<u32, Vec<_>>::new();
        for pid in self.newcomers.look(&self.root, last_pid) {
            if !self.members.contains_key(&pid)
                && pid != std::process::id()
                && let Some(stat) = Stat::of(&self.root, pid)
            {
                by_parent.entry(stat.parent).or_default().push((pid, stat));
            }
        }
        let mut parents: Vec<u32> =
            by_parent.keys().copied().filter(|pid| self.members.contains_key(pid)).collect();
        if let Some(ours) = by_parent.get_mut(&std::process::id()).filter(|_| self.adopts_orphans) {
            ours.retain(|(pid, stat)| !is_our_helper(&self.root, *pid, stat));
            parents.push(std::process::id());
        }
        while let Some(parent) = parents.pop() {
            for (pid, stat) in by_parent.remove(&parent).unwrap_or_default() {
                self.admit(pid, stat);
                parents.push(pid);
            }
        }
    }

    fn admit(&mut self, pid: u32, stat: Stat) {
        let file = |name: &str| {
            KernelFile::new(self.root.process(pid, name)).keep_open(self.members.len() < KEPT_OPEN)
        };
        let member = Member {
            stat,
            shows_io: false,
            stat_file: file("stat"),
            first_thread_file: file(&format!("task/{pid}/stat")),
            io_file: file("io"),
            cpu_ns: None,
            counts: Counts::default(),
            counted_before: Default::default(),
        };
        self.members.insert(pid, member);
    }
}

impl Member {
    /// None once the process is gone, though its pid may be in use again.
    fn read_stat(&mut self, buffer: &mut Buffer) -> Option<Stat> {
        Stat::parse(self.stat_file.read(buffer).ok()?).filter(|stat| stat.started == self.stat.started)
    }

    /// The increase of its counts, and whether it has waited for a child.
    fn read(&mut self, buffer: &mut Buffer) -> Option<(Counts, bool)> {
        let stat = self.read_stat(buffer)?;
        let mut counts = self.counts;
        counts[..STAT_COUNTS].copy_from_slice(&[
            stat.user_us,
            stat.system_us,
            stat.minor_faults,
            stat.major_faults,
        ]);
        if let Ok(text) = self.io_file.read(buffer) {
            let io = lookup(text, ["read_bytes", "write_bytes", "syscr", "syscw"]);
            counts[STAT_COUNTS..].copy_from_slice(&io.map(|count| count.unwrap_or(0)));
            self.shows_io = true;
        }
        let increase = std::array::from_fn(|index| counts[index].saturating_sub(self.counts[index]));
        let has_reaped = stat.inherited_faults != self.stat.inherited_faults;
        add(&mut self.counts, &increase);
        self.stat = stat;
        Some((increase, has_reaped))
    }
}

/// Our helpers run our own program. One that has dropped its rights or exited shows only its name.
fn is_our_helper(root: &Root, pid: u32, stat: &Stat) -> bool {
    match std::fs::read_link(root.process(pid, "exe")) {
        Ok(program) => std::fs::read_link(root.path("proc/self/exe")).is_ok_and(|ours| ours == program),
        Err(_) => stat.name == "exe" || stat.name.starts_with("hostprof"),
    }
}

fn add(sum: &mut Counts, counts: &Counts) {
    sum.iter_mut().zip(counts).for_each(|(sum, count)| *sum += count);
}

#[test]
fn the_first_process_that_is_given_stands_for_the_target_whatever_its_number() {
    let mut children = [(); 2].map(|()| std::process::Command::new("sleep").arg("60").spawn().unwrap());
    let [one, other] = children.each_ref().map(std::process::Child::id);
    let mains = [[one, other], [other, one]].map(|pids| Tree::new(&Root("/".into()), &pids).unwrap().main());
    for child in &mut children {
        child.kill().and_then(|()| child.wait()).unwrap();
    }
    assert_eq!(mains, [Some(one), Some(other)]);
}
