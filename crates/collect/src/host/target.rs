//! What the target's processes use: CPU, faults and I/O.

use super::files;
use super::source::{Outcome, Source, Tick, metrics};
use super::tree::STAT_COUNTS;

// The first eight are in the order of `Counts`.
metrics! {
    USER = counter("target.cpu_user", "µs", "CPU time in user code, children included.");
    SYSTEM = counter("target.cpu_system", "µs", "CPU time in the kernel, children included.");
    MINOR_FAULTS = counter("target.minor_faults", "faults", "Page faults served from memory.");
    MAJOR_FAULTS = counter("target.major_faults", "faults", "Page faults that waited for a device.");
    READ = counter("target.read_bytes", "bytes", "Data fetched from storage, not from the page cache.");
    WRITTEN = counter("target.written_bytes", "bytes", "The kernel's count of data dirtied, which takes in whole folios and deleted files. It is no measure of what storage wrote.");
    READ_CALLS = counter("target.read_calls", "calls", "Calls of read, pread and their kin; not recv or asynchronous I/O.");
    WRITE_CALLS = counter("target.write_calls", "calls", "Calls of write, pwrite and their kin; not send or asynchronous I/O.");
    THREADS = gauge("target.threads", "threads", "Threads, over all of its processes.");
    PROCESSES = gauge("target.processes", "processes", "Processes.");
    STOPPED = gauge("target.stopped", "", "1 while a signal or a debugger has stopped one of its processes.");
}

pub const NOT_OURS: &str = "the target belongs to another user; run hostprof with sudo";

pub struct Usage;

impl Source for Usage {
    fn read(&mut self, Tick { root, target, out, .. }: &mut Tick) -> Outcome {
        for (metric, used) in METRICS.iter().zip(&target.used[..STAT_COUNTS]) {
            out.value(metric, "", *used);
        }
        if !target.has_exited() {
            let exited = target.pids().filter(|pid| target.members[pid].stat.state == 'Z').count() as u64;
            out.value(&THREADS, "", target.threads() - exited);
            out.value(&PROCESSES, "", target.pids().count() as u64);
        }
        let state = |pid| match target.members[&pid].stat.state {
            // Only its first thread has exited.
            'Z' => files::field(&files::text(root.process(pid, "status"))?, "State")?.chars().next(),
            state => Some(state),
        };
        let is_stopped = target.pids().any(|pid| matches!(state(pid), Some('T' | 't')));
        out.value(&STOPPED, "", is_stopped.into());
        Ok(())
    }
}

pub struct Io;

impl Source for Io {
    fn read(&mut self, Tick { target, out, .. }: &mut Tick) -> Outcome {
        let metrics = &METRICS[STAT_COUNTS..target.used.len()];
        if !target.members.is_empty() && !target.members.values().any(|member| member.shows_io) {
            let is_root = nix::unistd::Uid::effective().is_root();
            return out.unavailable(
                metrics,
                if is_root { "the kernel does not show the I/O of processes" } else { NOT_OURS },
            );
        }
        for (metric, used) in metrics.iter().zip(&target.used[STAT_COUNTS..]) {
            out.value(metric, "", *used);
        }
        Ok(())
    }
}
