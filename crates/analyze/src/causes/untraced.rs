//! A ledger from /proc alone. It knows running and queueing; sleep it infers from the disks.

use super::advice::Transfer;
use super::ledger::{Ledger, Way};
use super::running::HostCpu;
use super::{Cause, Stretch};
use crate::threads::Blame;
use hostprof_recording::{Device, Recording};

pub const METHOD: &str = "Without eBPF, causes come from /proc: the CPU and run-queue time of all the target's \
    threads, and as an estimate the time of its disks. Waits for locks are not seen.";

pub fn ledger(run: &Stretch) -> Option<Ledger> {
    let recording = run.threads.recording;
    let running = run.metric_seconds("target.cpu_user")? + run.metric_seconds("target.cpu_system")?;
    let seconds = run.ticks.iter().map(|ticks| recording.seconds(ticks.clone())).sum();
    let ops = run.work.as_ref().map_or(0.0, |work| work.ops);
    let mut ledger = Ledger { seconds, ops, ..Ledger::default() };
    ledger.add(Cause::Cpu, Way::Running, running);

    let queued = run.metric_seconds("target.runqueue_wait").unwrap_or(0.0);
    let host = HostCpu::of(run);
    let others = host.as_ref().map_or(0.0, |host| (host.busy - running).max(0.0));
    let throttled = run.metric_seconds("target.throttled").unwrap_or(0.0);
    let rivals = [(Cause::Cpu, running), (Cause::Neighbour, others), (Cause::Throttled, throttled)];
    let total = (running + others + throttled).max(f64::MIN_POSITIVE);
    for (cause, seconds) in rivals {
        ledger.add(cause, Way::Queued(None), queued * seconds / total);
        ledger.rivals.push(Blame { cause, name: None, seconds: seconds / total });
    }
    let steal = host.map_or(0.0, |host| host.steal_share());
    ledger.add(Cause::Steal, Way::Running, running * steal / (1.0 - steal).max(0.01));
    // A gauge of 0 or 1, summed as level times seconds.
    ledger.stopped_share = run.metric_seconds("target.stopped").unwrap_or(0.0) * 1e6 / seconds;

    // Writes hold a thread up mostly when it syncs them, and a sync ends in a flush.
    let flushes = recording.devices.keys().map(|device| total_of(recording, run, "disk.flushes", device));
    let syncs = flushes.fold(0.0, f64::max) > seconds * LEAST_FLUSHES_A_SECOND;
    for Device { name: device, .. } in recording.top_devices() {
        let sum = |name| total_of(recording, run, name, device);
        let writing = sum("disk.write_time") / 1e3;
        ledger.add(if syncs { Cause::Fsync } else { Cause::Disk }, Way::File(device.clone()), writing);
        ledger.add(Cause::Disk, Way::File(device.clone()), sum("disk.read_time") / 1e3);
        let time = &mut ledger.facts.disk_time;
        *time.entry(Transfer::Write).or_default() += if syncs { 0.0 } else { writing };
        *time.entry(Transfer::Read).or_default() += sum("disk.read_time") / 1e3;
        let busy_share = if syncs { sum("disk.busy") / 1e3 / seconds } else { 0.0 };
        ledger.syncing_share = ledger.syncing_share.max(busy_share.min(1.0));
        ledger.facts.devices.insert(device.clone(), device.clone());
    }
    Some(ledger)
}

/// Above what a journal and a log that is flushed each second make by themselves.
const LEAST_FLUSHES_A_SECOND: f64 = 10.0;

fn total_of(recording: &Recording, run: &Stretch, name: &str, device: &str) -> f64 {
    let Some(series) = recording.series(name, device) else { return 0.0 };
    run.ticks.iter().filter_map(|ticks| recording.total(series, ticks.clone())).map(|total| total.sum).sum()
}
