//! `/proc/diskstats`: the counters behind `iostat -x`.

use super::files::{self, KernelFile, Root, numbers};
use super::source::{Outcome, RESET, Source, Tick};
use hostprof_recording::Metric;
use hostprof_recording::metrics::*;
use std::collections::BTreeMap;

/// The metrics, in the order of the file's columns.
static METRICS: &[&Metric] = &[
    &DISK_READS,
    &DISK_READ_MERGES,
    &DISK_READ_SECTORS,
    &DISK_READ_TIME,
    &DISK_WRITES,
    &DISK_WRITE_MERGES,
    &DISK_WRITE_SECTORS,
    &DISK_WRITE_TIME,
    &DISK_IN_FLIGHT,
    &DISK_BUSY,
    &DISK_QUEUE_TIME,
    &DISK_DISCARDS,
    &DISK_DISCARD_MERGES,
    &DISK_DISCARD_SECTORS,
    &DISK_DISCARD_TIME,
    &DISK_FLUSHES,
    &DISK_FLUSH_TIME,
];

const COLUMNS: usize = 17;
/// Of an idle device, the switch for its statistics is read once in this many ticks.
const IDLE_STRIDE: u64 = 10;
pub const STATISTICS_OFF: &str = "its queue/iostats is 0, so the kernel keeps no statistics of it";

pub struct Disks {
    file: KernelFile,
    devices: BTreeMap<String, Device>,
    tick: u64,
}

#[derive(Default)]
struct Device {
    is_partition: bool,
    counters: [u64; COLUMNS],
    seen_in_tick: u64,
    was_busy: bool,
    is_off: bool,
}

/// Whether the kernel has been told to keep no statistics of a device, and heeds that.
pub fn has_statistics_off(root: &Root, name: &str) -> bool {
    let directory = root.path("sys/class/block").join(name.replace('/', "!"));
    // Other drivers count whatever the switch says, and so did device-mapper before Linux 6.5.
    let is_recent = || {
        let release = root.text("proc/sys/kernel/osrelease").unwrap_or_default().replace(['.', '-'], " ");
        files::numbers(&release).ge([6, 5])
    };
    let has = |part| directory.join(part).exists();
    files::number(directory.join("queue/iostats")) == Some(0)
        && (has("mq") || has("md") || has("dm") && is_recent())
}

impl Disks {
    pub fn new(root: &Root) -> Self {
        Self { file: root.file("proc/diskstats").table(), devices: BTreeMap::new(), tick: 0 }
    }
}

impl Source for Disks {
    fn read(&mut self, tick: &mut Tick) -> Outcome {
        let text = self.file.read(tick.buffer).map_err(|error| self.file.failure(&error))?;
        self.tick += 1;
        for (turn, (name, counters, columns)) in (self.tick..).zip(text.lines().filter_map(parse_line)) {
            if !self.devices.contains_key(name) {
                let marker = format!("sys/class/block/{}/partition", name.replace('/', "!"));
                let is_partition = tick.root.path(marker).exists();
                // A device that has just appeared has done all its I/O in this tick.
                self.devices
                    .insert(name.into(), Device { is_partition, was_busy: true, ..Device::default() });
            }
            let Some(device) = self.devices.get_mut(name) else { continue };
            let last = std::mem::replace(&mut device.counters, counters);
            device.seen_in_tick = self.tick;
            if device.is_partition {
                continue;
            }
            let (is_busy, was_off) = (counters != last, device.is_off);
            if std::mem::replace(&mut device.was_busy, is_busy) || is_busy || turn.is_multiple_of(IDLE_STRIDE)
            {
                device.is_off = has_statistics_off(tick.root, name);
            }
            if was_off || device.is_off {
                METRICS.iter().for_each(|metric| tick.out.readings.missing(metric, name, STATISTICS_OFF));
                continue;
            }
            if counters == [0; COLUMNS] && !is_busy {
                continue;
            }
            let increases: Option<Vec<u64>> = (0..columns)
                .map(|column| increase(METRICS[column], last[column], counters[column]))
                .collect();
            for (column, metric) in METRICS.iter().enumerate() {
                match increases.as_ref().map(|increases| increases.get(column)) {
                    Some(Some(value)) => tick.out.value(metric, name, *value),
                    Some(None) => tick.out.readings.missing(metric, name, "this kernel does not count it"),
                    None => tick.out.readings.missing(metric, name, RESET),
                }
            }
        }
        self.devices.retain(|_, device| device.seen_in_tick == self.tick);
        Ok(())
    }
}

/// The name, the counters and how many of them this kernel has.
fn parse_line(line: &str) -> Option<(&str, [u64; COLUMNS], usize)> {
    let name = line.split_ascii_whitespace().nth(2)?;
    let mut counters = [0; COLUMNS];
    let found =
        counters.iter_mut().zip(numbers(line.split_once(name)?.1)).map(|(slot, value)| *slot = value).count();
    // The kernel added columns in groups; part of a group is not to be trusted.
    let columns = [COLUMNS, 15, 11].into_iter().find(|columns| *columns <= found)?;
    Some((name, counters, columns))
}

/// None if the device has been removed and made again.
fn increase(metric: &Metric, last: u64, now: u64) -> Option<u64> {
    if std::ptr::eq(metric, &DISK_IN_FLIGHT) {
        Some(now)
    } else if metric.unit == "ms" && now < last {
        // Times wrap at 32 bits. A step of more than half of that is a step back.
        Some(now.wrapping_sub(last) & u64::from(u32::MAX)).filter(|step| *step < 1 << 31)
    } else {
        now.checked_sub(last)
    }
}
