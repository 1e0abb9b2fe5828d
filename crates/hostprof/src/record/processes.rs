//! Pids: whether they mean what the user thinks, and who descends from one.

use anyhow::ensure;
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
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

/// Signals a process and its descendants, since a script does not pass signals on to its benchmark.
pub fn signal_family(root: u32, signal: Signal) {
    let processes = procfs::process::all_processes().into_iter().flatten();
    let mut others: Vec<_> = processes.filter_map(|process| process.ok()?.stat().ok()).collect();
    let mut family = vec![root as i32];
    while let Some(pid) = family.pop() {
        family.extend(others.extract_if(.., |other| other.ppid == pid).map(|child| child.pid));
        let _ = kill(Pid::from_raw(pid), signal);
    }
}
