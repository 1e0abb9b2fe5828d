//! Finds the target anew for each turn, and tells which of several servers a side's load goes to.

use hostprof_analyze::{Sides, Which};
use hostprof_collect::host::processes_named;
use hostprof_recorder::{Target, family};
use procfs::process::{Process, Stat};
use std::collections::BTreeSet;

/// A process that uses less than this share of the busiest one's CPU time has no part in the load.
const IDLE: f64 = 0.02;

pub struct Targets {
    target: Target,
    /// The processes that `--pid` gave, with their programs, and the others that ran those programs then.
    given: Vec<(u32, String)>,
    bystanders: BTreeSet<u32>,
    idle: Sides<BTreeSet<u32>>,
    /// Every set of processes that a side's turns have recorded.
    recorded: Sides<BTreeSet<Vec<u32>>>,
}

/// CPU time in clock ticks, by process, at the start of a turn.
pub struct Usage(Vec<(u32, f64)>);

fn stat(pid: u32) -> Option<Stat> {
    Process::new(pid as i32).ok()?.stat().ok().filter(|stat| stat.state != 'Z')
}

pub fn is_running(pid: u32) -> bool {
    stat(pid).is_some()
}

fn running(program: &str) -> impl Iterator<Item = u32> + use<> {
    processes_named(program).into_iter().map(|server| server.pid)
}

/// A process's CPU time in clock ticks, including that of its living and exited children.
fn cpu_time(pid: u32) -> f64 {
    let stats = family(pid).into_iter().filter_map(|process| process.stat().ok());
    stats.map(|stat| (stat.utime + stat.stime) as f64 + (stat.cutime + stat.cstime) as f64).sum()
}

impl Targets {
    pub fn new(target: &Target) -> anyhow::Result<Self> {
        let pids = if matches!(target, Target::Pids(_)) { target.pids()? } else { Vec::new() };
        let first_process = |pid: &u32| {
            stat(*pid).filter(|stat| !pids.contains(&(stat.ppid as u32))).map(|stat| (*pid, stat.comm))
        };
        let given = Vec::from_iter(pids.iter().filter_map(first_process));
        if let ([first, ..], []) = (&pids[..], &given[..]) {
            anyhow::bail!("there is no process {first}; --name finds a server that a command starts");
        }
        let bystanders = given.iter().flat_map(|(_, program)| running(program)).collect();
        Ok(Self {
            target: target.clone(),
            given,
            bystanders,
            idle: Sides::default(),
            recorded: Sides::default(),
        })
    }

    /// None if a target was named and none runs.
    pub fn find(&self, side: Which) -> Option<Vec<u32>> {
        let itself_or_successor = |(pid, program): &(u32, String)| match stat(*pid) {
            Some(stat) if stat.comm == *program => vec![*pid],
            _ => running(program).filter(|pid| !self.bystanders.contains(pid)).collect(),
        };
        let mut pids = match &self.target {
            Target::Unnamed => return Some(Vec::new()),
            Target::Program(name) => running(name).collect(),
            Target::Pids(_) => {
                Vec::from_iter(BTreeSet::from_iter(self.given.iter().flat_map(itself_or_successor)))
            }
            group => group.pids().unwrap_or_default(),
        };
        pids.retain(|pid| !self.idle[side].contains(pid));
        Some(pids).filter(|pids| !pids.is_empty())
    }

    /// The CPU time that each process has used so far. Empty unless several processes could be the side's
    /// server.
    pub fn usage(&self, pids: &[u32]) -> Usage {
        let is_choice = pids.len() > 1 && matches!(self.target, Target::Program(_) | Target::Pids(_));
        Usage(pids.iter().filter(|_| is_choice).map(|pid| (*pid, cpu_time(*pid))).collect())
    }

    /// Call it after a turn. True if that recorded processes which had no part in it, and so must be repeated.
    pub fn learn(&mut self, side: Which, pids: Vec<u32>, Usage(earlier): Usage) -> bool {
        let used = |(pid, earlier): (u32, f64)| Some((pid, stat(pid)?.comm, cpu_time(pid) - earlier));
        let mut used = Vec::from_iter(earlier.into_iter().filter_map(used));
        used.sort_by(|one, other| other.2.total_cmp(&one.2));
        let (least, mut programs) = (used.first().map_or(0.0, |busiest| IDLE * busiest.2), BTreeSet::new());
        let idle =
            used.into_iter().filter(|(_, program, time)| !programs.insert(program.clone()) || *time < least);
        let idle = Vec::from_iter(idle.map(|(pid, ..)| pid));
        if idle.is_empty() {
            self.recorded[side].insert(pids);
        }
        self.idle[side].extend(&idle);
        !idle.is_empty()
    }

    /// Each side has had one server of its own throughout.
    pub fn are_side_by_side(&self) -> bool {
        let Sides { before, after } = &self.recorded;
        before.len() == 1 && after.len() == 1 && before != after
    }
}
