//! What the target's processes use: CPU, faults and I/O.

use super::files;
use super::source::{Outcome, Source, Tick};
use super::tree::STAT_COUNTS;
use hostprof_recording::Metric;
use hostprof_recording::metrics::*;

/// The first eight are in the order of `Counts`.
static METRICS: &[&Metric] = &[
    &TARGET_CPU_USER,
    &TARGET_CPU_SYSTEM,
    &TARGET_MINOR_FAULTS,
    &TARGET_MAJOR_FAULTS,
    &TARGET_READ_BYTES,
    &TARGET_WRITTEN_BYTES,
    &TARGET_READ_CALLS,
    &TARGET_WRITE_CALLS,
    &TARGET_THREADS,
    &TARGET_PROCESSES,
    &TARGET_STOPPED,
];

pub const NOT_OURS: &str = "the target belongs to another user; run hostprof with sudo";

pub struct Usage;

impl Source for Usage {
    fn read(&mut self, Tick { root, target, out, .. }: &mut Tick) -> Outcome {
        for (metric, used) in METRICS.iter().zip(&target.used[..STAT_COUNTS]) {
            out.value(metric, "", *used);
        }
        if !target.has_exited() {
            let exited = target.pids().filter(|pid| target.members[pid].stat.state == 'Z').count() as u64;
            out.value(&TARGET_THREADS, "", target.threads() - exited);
            out.value(&TARGET_PROCESSES, "", target.pids().count() as u64);
        }
        let state = |pid| match target.members[&pid].stat.state {
            // Only its first thread has exited.
            'Z' => files::field(&files::text(root.process(pid, "status"))?, "State")?.chars().next(),
            state => Some(state),
        };
        let is_stopped = target.pids().any(|pid| matches!(state(pid), Some('T' | 't')));
        out.value(&TARGET_STOPPED, "", is_stopped.into());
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
