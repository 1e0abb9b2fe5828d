//! A ledger from /proc alone. It knows running and queueing; sleep it infers from the disks.

use super::ledger::Ledger;
use super::running::HostCpu;
use super::{Key, Mechanism, Method, Subject};
use crate::host::Transfer;
use crate::threads::Blame;
use crate::{Cause, Span};
use hostprof_recording::metrics::*;
use hostprof_recording::{Device, Metric};
use std::collections::BTreeMap;

pub fn ledger(run: &Span) -> Option<Ledger> {
    let recording = run.threads.recording;
    let running = run.metric_seconds(&TARGET_CPU_USER)? + run.metric_seconds(&TARGET_CPU_SYSTEM)?;
    let seconds = run.seconds();
    let mut ledger = Ledger { seconds, ops: run.ops(), methods: vec![Method::FromProc], ..Ledger::default() };
    ledger.add(Key::new(Cause::Cpu, Mechanism::Running), running);

    let queued = run.metric_seconds(&TARGET_RUNQUEUE_WAIT).unwrap_or(0.0);
    let host = HostCpu::of(run);
    let others = host.as_ref().map_or(0.0, |host| (host.busy - running).max(0.0));
    let throttled = run.metric_seconds(&TARGET_THROTTLED).unwrap_or(0.0);
    let rivals = [(Cause::Cpu, running), (Cause::Neighbour, others), (Cause::Throttled, throttled)];
    let total = (running + others + throttled).max(f64::MIN_POSITIVE);
    for (cause, seconds) in rivals {
        ledger.add(Key::new(cause, Mechanism::Queued), queued * seconds / total);
        ledger.rivals.push(Blame { cause, name: None, seconds: seconds / total });
    }
    let steal = host.map_or(0.0, |host| host.steal_share());
    ledger.add(Key::new(Cause::Steal, Mechanism::Running), running * steal / (1.0 - steal).max(0.01));
    // A gauge of 0 or 1, summed as level times seconds.
    ledger.stopped_share = run.metric_seconds(&TARGET_STOPPED).unwrap_or(0.0) * 1e6 / seconds;

    // Writes hold a thread up mostly when it syncs them, and a sync ends in a flush.
    let flushes = recording.devices.keys().map(|device| total_of(run, &DISK_FLUSHES, device));
    let syncs = flushes.fold(0.0, f64::max) > seconds * LEAST_FLUSHES_A_SECOND;
    for Device { name: device, .. } in recording.top_devices() {
        let sum = |metric| total_of(run, metric, device);
        let writing = sum(&DISK_WRITE_TIME) / 1e3;
        let on_device = |cause| Key::new(cause, Mechanism::Io).about(Subject::Device(device.clone()));
        ledger.add(on_device(if syncs { Cause::Fsync } else { Cause::Disk }), writing);
        ledger.add(on_device(Cause::Disk), sum(&DISK_READ_TIME) / 1e3);
        // Some imported logs give only the depth of the queue.
        if writing + sum(&DISK_READ_TIME) == 0.0 {
            ledger.add(on_device(Cause::Disk), sum(&DISK_QUEUE_TIME) / 1e3);
        }
        let busy_share = if syncs { sum(&DISK_BUSY) / 1e3 / seconds } else { 0.0 };
        ledger.syncing_share = ledger.syncing_share.max(busy_share.min(1.0));
        ledger.facts.devices.insert(device.clone(), device.clone());
    }
    Some(ledger)
}

/// Above what a journal and a log that is flushed each second make by themselves.
const LEAST_FLUSHES_A_SECOND: f64 = 10.0;

fn total_of(run: &Span, metric: &Metric, device: &str) -> f64 {
    let Some(series) = run.recording.series(&metric.name, device) else { return 0.0 };
    run.ticks
        .iter()
        .filter_map(|ticks| run.recording.total(series, ticks.clone()))
        .map(|total| total.sum)
        .sum()
}

/// The seconds that requests to the target's disks took.
pub fn disk_time(run: &Span) -> BTreeMap<Transfer, f64> {
    let of = |metric| run.recording.top_devices().map(|it| total_of(run, metric, &it.name) / 1e3).sum();
    [(Transfer::Read, of(&DISK_READ_TIME)), (Transfer::Write, of(&DISK_WRITE_TIME))].into()
}

/// The bytes that the target's disks moved, less those that the target itself read and wrote.
pub fn bytes_of_others(run: &Span) -> Option<f64> {
    let sectors =
        |device: &Device| [&DISK_READ_SECTORS, &DISK_WRITE_SECTORS].map(|it| total_of(run, it, &device.name));
    let all = 512.0 * run.recording.top_devices().flat_map(sectors).sum::<f64>();
    let own = 1e6 * (run.metric_seconds(&TARGET_READ_BYTES)? + run.metric_seconds(&TARGET_WRITTEN_BYTES)?);
    // A journal and partial pages make the target's own bytes count for more.
    Some(if all > AMPLIFICATION * own { all - own } else { 0.0 })
}

const AMPLIFICATION: f64 = 4.0;
