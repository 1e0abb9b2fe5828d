//! The columns of `iostat -x`, and latency percentiles, for each device.

use super::formula::{Absence, Formula, SeriesIndex, Side, Term::Of};
use super::timeline::Values;
use super::{Disk, DiskNote, IOSTAT_COLUMNS, Latency, Timeline};
use crate::Span;
use hostprof_recording::metrics::*;
use hostprof_recording::{Histogram, Metric, Series, Ticks};

/// In the order of `IOSTAT_COLUMNS`: each column's formula and unit.
#[rustfmt::skip]
static COLUMNS: [(Formula, &str); 22] = [
    (Formula::sum(&[Of(&DISK_READS)], 1.0), "/s"),
    (Formula::sum(&[Of(&DISK_READ_SECTORS)], 0.5), "kB/s"),
    (Formula::sum(&[Of(&DISK_READ_MERGES)], 1.0), "/s"),
    (Formula::ratio(&[Of(&DISK_READ_MERGES)], &[Of(&DISK_READ_MERGES), Of(&DISK_READS)], 100.0), "%"),
    (Formula::ratio(&[Of(&DISK_READ_TIME)], &[Of(&DISK_READS)], 1.0), "ms"),
    (Formula::ratio(&[Of(&DISK_READ_SECTORS)], &[Of(&DISK_READS)], 0.5), "kB"),
    (Formula::sum(&[Of(&DISK_WRITES)], 1.0), "/s"),
    (Formula::sum(&[Of(&DISK_WRITE_SECTORS)], 0.5), "kB/s"),
    (Formula::sum(&[Of(&DISK_WRITE_MERGES)], 1.0), "/s"),
    (Formula::ratio(&[Of(&DISK_WRITE_MERGES)], &[Of(&DISK_WRITE_MERGES), Of(&DISK_WRITES)], 100.0), "%"),
    (Formula::ratio(&[Of(&DISK_WRITE_TIME)], &[Of(&DISK_WRITES)], 1.0), "ms"),
    (Formula::ratio(&[Of(&DISK_WRITE_SECTORS)], &[Of(&DISK_WRITES)], 0.5), "kB"),
    (Formula::sum(&[Of(&DISK_DISCARDS)], 1.0), "/s"),
    (Formula::sum(&[Of(&DISK_DISCARD_SECTORS)], 0.5), "kB/s"),
    (Formula::sum(&[Of(&DISK_DISCARD_MERGES)], 1.0), "/s"),
    (Formula::ratio(&[Of(&DISK_DISCARD_MERGES)], &[Of(&DISK_DISCARD_MERGES), Of(&DISK_DISCARDS)], 100.0), "%"),
    (Formula::ratio(&[Of(&DISK_DISCARD_TIME)], &[Of(&DISK_DISCARDS)], 1.0), "ms"),
    (Formula::ratio(&[Of(&DISK_DISCARD_SECTORS)], &[Of(&DISK_DISCARDS)], 0.5), "kB"),
    (Formula::sum(&[Of(&DISK_FLUSHES)], 1.0), "/s"),
    (Formula::ratio(&[Of(&DISK_FLUSH_TIME)], &[Of(&DISK_FLUSHES)], 1.0), "ms"),
    (Formula::sum(&[Of(&DISK_QUEUE_TIME)], 1e-3), "requests"),
    (Formula::sum(&[Of(&DISK_BUSY)], 0.1), "%"),
];

const LATENCIES: [(&str, &Metric); 3] =
    [("read", &DISK_READ_LATENCY), ("write", &DISK_WRITE_LATENCY), ("flush", &DISK_FLUSH_LATENCY)];
/// Of a host with very many devices, this many get timelines besides the target's own.
const CHARTED: usize = 16;
/// A few requests can complete between the reading of the counters and that of the latencies.
const LEAST_UNCOUNTED: u64 = 50;

/// The target's devices, then the others that did any I/O, busiest first.
pub fn disks(runs: &[Span]) -> Vec<Disk> {
    table(&Side::new(runs))
}

fn table(side: &Side) -> Vec<Disk> {
    let requests = |disk: &Disk| {
        ["r/s", "w/s", "d/s", "f/s"].iter().filter_map(|name| disk.columns.get(name)).sum::<f64>()
    };
    let mut disks: Vec<Disk> = side.instances(&DISK_READS).into_iter().map(|name| disk(side, name)).collect();
    let was_used = |name: &str| LATENCIES.iter().any(|(_, metric)| side.instances(metric).contains(name));
    disks.retain(|disk| {
        !disk.holds.is_empty() || requests(disk) > 0.0 || (disk.columns.is_empty() && was_used(&disk.name))
    });
    disks.sort_by(|a, b| {
        a.holds.is_empty().cmp(&b.holds.is_empty()).then(requests(b).total_cmp(&requests(a)))
    });
    disks
}

pub(super) fn disk(side: &Side, name: &str) -> Disk {
    let device =
        side.runs.iter().find_map(|run| run.span.recording.devices.get(name)).cloned().unwrap_or_default();
    let mut disk = Disk {
        name: name.into(),
        alias: device.alias,
        holds: device.holds,
        lower: device.lower,
        ..Disk::default()
    };
    for (column, (formula, ..)) in IOSTAT_COLUMNS.iter().zip(&COLUMNS) {
        match side.value(formula, name) {
            Ok(value) => disk.columns.insert(column, value),
            // As iostat prints the mean time and size of no requests.
            Err(Absence::Undefined) => disk.columns.insert(column, 0.0),
            Err(_) => None,
        };
    }
    for (kind, metric) in LATENCIES {
        let mut all = Histogram::default();
        for run in &side.runs {
            let series = run.series.select(Of(metric), name).into_iter();
            let in_span = series
                .flat_map(|series| run.span.ticks.iter().flat_map(|ticks| series.histograms(ticks.clone())));
            in_span.for_each(|(_, events)| all.merge(&events));
        }
        disk.latency.extend(latency(&all).map(|latency| (kind, latency)));
    }
    // With its statistics off, a device counts nothing, and its requests keep the start times of earlier ones.
    let is_uncounted = |(kind, column): (&str, &str)| {
        let timed = disk.latency.get(kind).map_or(0, |latency| latency.count);
        timed >= LEAST_UNCOUNTED && disk.columns.get(column).is_none_or(|rate| *rate == 0.0)
    };
    if [("read", "r/s"), ("write", "w/s")].into_iter().any(is_uncounted) {
        let notes = vec![DiskNote::Uncounted];
        return Disk { columns: Default::default(), latency: Default::default(), notes, ..disk };
    }
    // The kernel counts busy time in scheduler ticks, so a fully busy device reads a little over.
    if side.peak(&COLUMNS[21].0, name).is_ok_and(|peak| peak > 110.0) {
        disk.notes.push(DiskNote::OverBusy);
    }
    let gaps = side.runs.iter().flat_map(|run| {
        let series = run.series.select(Of(&DISK_READS), name).into_iter();
        series.flat_map(|series| run.span.ticks.iter().flat_map(|ticks| series.gaps(ticks.clone())))
    });
    if let Some((_, reason)) = gaps.filter(|(_, reason)| *reason != Series::NOT_THERE_YET).last() {
        disk.notes.push(DiskNote::Gap { reason: reason.into(), is_whole: disk.columns.is_empty() });
    }
    disk
}

fn latency(events: &Histogram) -> Option<Latency> {
    let milliseconds = |fraction| events.quantile(fraction).map(|nanoseconds| nanoseconds / 1e6);
    Some(Latency {
        count: events.count(),
        p50_ms: milliseconds(0.5)?,
        p99_ms: milliseconds(0.99)?,
        max_ms: milliseconds(1.0)?,
    })
}

pub(super) fn timelines<'a>(side: &Side, index: &SeriesIndex<'a>) -> Vec<Timeline<'a>> {
    let mut timelines = Vec::new();
    let disks = table(side);
    let own = disks.iter().filter(|disk| !disk.holds.is_empty()).count();
    for (rank, disk) in disks.iter().enumerate().take(own + CHARTED) {
        let mut add = |column: &str, name, unit, values| {
            let headline = rank < own.max(1) && ["r_await", "w_await", "aqu-sz"].contains(&column);
            let (key, label) = (format!("disk.{}.{column}", disk.name), format!("{} {column}", disk.name));
            timelines.push(Timeline {
                key,
                label,
                unit,
                name,
                metric_help: String::new(),
                section: "disk",
                headline,
                values,
            });
        };
        for (column, (formula, unit)) in IOSTAT_COLUMNS.iter().zip(&COLUMNS) {
            add(column, column, unit, index.timeline(*formula, &disk.name));
        }
        for (kind, metric) in LATENCIES {
            let series = index.select(Of(metric), &disk.name).pop();
            let Some(series) = series.filter(|_| !disk.columns.is_empty()) else { continue };
            for (name, fraction) in [("p50", 0.5), ("p99", 0.99), ("max", 1.0)] {
                add(&format!("{kind}_{name}"), name, "ms", quantile_ms(series, fraction));
            }
        }
    }
    timelines.retain(|timeline| timeline.is_measured(side.runs[0].span.recording.ticks()));
    timelines
}

fn quantile_ms(series: &Series, fraction: f64) -> Values<'_> {
    Box::new(move |ticks: Ticks| {
        let mut each = vec![None; ticks.len()];
        for (tick, events) in series.histograms(ticks.clone()) {
            each[tick - ticks.start] = events.quantile(fraction).map(|nanoseconds| nanoseconds / 1e6);
        }
        each
    })
}
