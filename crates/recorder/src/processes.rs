//! Pid namespaces, and the parents and children of processes.

use anyhow::ensure;
use procfs::process::{Process, all_processes};
use std::path::Path;

/// The kernel gives the host's own pid namespace a fixed number.
const HOST_NAMESPACE: &str = "pid:[4026531836]";

/// In a container, a pid from outside would match nothing, or the wrong process.
pub fn check_namespace(targets: &[u32]) -> anyhow::Result<()> {
    let Some(first) = targets.first() else { return Ok(()) };
    let link = |path| std::fs::read_link(path).unwrap_or_default();
    ensure!(
        link("/proc/self") == Path::new(&std::process::id().to_string()),
        "/proc does not belong to hostprof's pid namespace, so its pids mean other processes; mount a new \
         /proc, or run hostprof on the host"
    );
    let is_visible = |pid: &u32| Path::new("/proc").join(pid.to_string()).exists();
    ensure!(
        link("/proc/self/ns/pid") == Path::new(HOST_NAMESPACE) || targets.iter().any(is_visible),
        "there is no process {first} in hostprof's pid namespace; for one outside this container, run \
         hostprof on the host or start the container with --pid=host"
    );
    Ok(())
}

/// A process and its descendants. Each is held by a handle, which a reused pid does not confuse.
pub fn family(root: u32) -> Vec<Process> {
    let with_parent = |process: Process| Some((process.stat().ok()?.ppid, process.pid));
    let mut others: Vec<_> =
        all_processes().into_iter().flatten().flatten().filter_map(with_parent).collect();
    let mut family = Vec::from_iter(Process::new(root as i32));
    let mut next = 0;
    while let Some(pid) = family.get(next).map(Process::pid) {
        family.extend(
            others.extract_if(.., |(parent, _)| *parent == pid).flat_map(|(_, child)| Process::new(child)),
        );
        next += 1;
    }
    family
}

/// A process, its parent, and so on.
pub fn lineage(pid: u32) -> impl Iterator<Item = u32> {
    let parent = |pid: &u32| Some(Process::new(*pid as i32).ok()?.stat().ok()?.ppid as u32);
    std::iter::successors(Some(pid), parent).take_while(|pid| *pid != 0)
}

/// Whether a process of one list is, or descends from, a process of the other.
pub fn are_related(some: &[u32], others: &[u32]) -> bool {
    let descend = |young: &[u32], old: &[u32]| {
        !old.is_empty() && young.iter().flat_map(|pid| lineage(*pid)).any(|pid| old.contains(&pid))
    };
    descend(some, others) || descend(others, some)
}
