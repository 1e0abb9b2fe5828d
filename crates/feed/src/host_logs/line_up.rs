//! Finds where in a host log a benchmark ran.

use super::log::{Log, Table};
use crate::stamp::{DAY_S, Stamp};
use hostprof_recording::Metric;
use hostprof_recording::metrics::*;

/// A weaker likeness of throughput and the host's activity is no match.
const LEAST_CORRELATION: f64 = 0.7;
/// A match must beat the assumption that both started together by this much.
const LEAST_GAIN: f64 = 0.05;
/// The reports before and after a run, in which the host should be idle, count for this many.
const IDLE_REPORTS: f64 = 3.0;
/// Bounds the search, in reports looked at.
const MOST_STEPS: f64 = 1e8;
const ZONE_STEP_S: f64 = 1800.0;

/// Runs whose places in time are known relative to each other. Times are the recording's.
pub struct Period {
    pub start_s: f64,
    pub end_s: f64,
    /// The benchmark's clock at `start_s`.
    pub stamp: Option<Stamp>,
    /// The ends of its windows, in order, each with the work done by then.
    pub work: Vec<(f64, f64)>,
    pub window_s: f64,
}

impl Period {
    pub fn seconds(&self) -> f64 {
        self.end_s - self.start_s
    }

    /// The work done by this many seconds after the start.
    fn work_by(&self, seconds: f64) -> f64 {
        let at_s = self.start_s + seconds.max(0.0);
        let next = self.work.partition_point(|(end_s, _)| *end_s <= at_s);
        let (from_s, done) = next.checked_sub(1).map_or((self.start_s, 0.0), |last| self.work[last]);
        self.work
            .get(next)
            .map_or(done, |(to_s, more)| done + (more - done) * (at_s - from_s) / (to_s - from_s))
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Method {
    Given,
    /// With the hours by which the log's clock is ahead of the benchmark's.
    Clocks(f64),
    Activity,
    /// By its clock and that of another host log, which was matched.
    OtherLog,
    /// As another host log of its length, with which it most likely began.
    Twin,
    Assumed,
}

/// The time on the log's clock at which a period starts, and how that was found.
pub type Place = (f64, Method);

/// The time on a log's clock that `stamp` stands for, for something that lasts `seconds`, and the hours
/// between their zones. None if the log holds too little of it in any zone.
pub fn by_clocks(log: &Log, stamp: Stamp, seconds: f64) -> Option<(f64, f64)> {
    let ((from_s, to_s), is_dated) = (log.span_s(), log.first_stamp?.is_unix && stamp.is_unix);
    // A host log's stamps are cut to whole seconds, and so are half a second early on average.
    let at_s = stamp.seconds - if stamp.seconds.fract() == 0.0 { 0.0 } else { 0.5 };
    let in_zone = |step: i32| {
        let at_s = at_s + f64::from(step) * ZONE_STEP_S;
        let earliest_s = from_s - seconds.min(DAY_S) / 2.0;
        let at_s = if is_dated { at_s } else { earliest_s + (at_s - earliest_s).rem_euclid(DAY_S) };
        let shared_s = (at_s + seconds).min(to_s) - at_s.max(from_s);
        (shared_s >= seconds.min(to_s - from_s) / 2.0)
            .then_some((at_s, f64::from(step) * ZONE_STEP_S / 3600.0))
    };
    let distance = |(at_s, hours): &(f64, f64)| (at_s - from_s).abs() + hours.abs();
    in_zone(0).or_else(|| (-28..=28).filter_map(in_zone).min_by(|a, b| distance(a).total_cmp(&distance(b))))
}

/// The start between `earliest_s` and `latest_s` at which the host's activity follows the period's
/// throughput best, and their correlation. Of starts that fit alike, as a suite's runs do, the first counts.
pub fn by_activity(
    log: &Log,
    interval_s: f64,
    period: &Period,
    (earliest_s, latest_s): (f64, f64),
) -> Option<(f64, f64)> {
    let kinds: [&[&Metric]; 4] = [
        &[&HOST_CPU_USER, &HOST_CPU_SYSTEM],
        &[&HOST_CONTEXT_SWITCHES],
        &[&DISK_READS, &DISK_WRITES],
        &[&DISK_READ_SECTORS, &DISK_WRITE_SECTORS],
    ];
    let signals = Vec::from_iter(
        kinds.iter().filter_map(|kind| log.tables.values().find_map(|table| activity(table, kind))),
    );
    let likeness = |start_s: f64| {
        signals
            .iter()
            .filter_map(|signal| correlation(signal, period, start_s, interval_s))
            .fold(0.0, f64::max)
    };
    // The log may have been started a little after the benchmark.
    let slack_s = (0.2 * period.seconds() / interval_s).floor() * interval_s;
    let range_s = (latest_s - earliest_s).max(0.0) + 2.0 * slack_s;
    let most_starts =
        MOST_STEPS / (signals.len() as f64 * (period.seconds() / interval_s + 2.0 * IDLE_REPORTS));
    let step_s = (interval_s / 4.0).max(range_s / most_starts.min(1e6));
    let starts = (0..=(range_s / step_s) as usize).map(|step| earliest_s - slack_s + step as f64 * step_s);
    let fits = Vec::from_iter(starts.map(|start_s| (start_s, likeness(start_s))));
    let best = fits.iter().map(|(_, fit)| *fit).fold(0.0, f64::max);
    let (first_s, _) = *fits.iter().find(|(_, fit)| *fit >= 0.95 * best)?;
    let nearby = fits
        .iter()
        .rev()
        .filter(|(start_s, _)| (first_s..=first_s + period.seconds() / 2.0).contains(start_s));
    let (start_s, fit) = *nearby.max_by(|a, b| a.1.total_cmp(&b.1))?;
    let assumed = likeness(earliest_s);
    // Few reports match by chance.
    let least = LEAST_CORRELATION.max(4.0 / (period.seconds() / interval_s).sqrt()).min(0.95);
    match () {
        () if fit < least => None,
        () if 1.0 - fit < 0.5 * (1.0 - assumed) || fit >= assumed + LEAST_GAIN => Some((start_s, fit)),
        () => (assumed >= least).then_some((earliest_s, assumed)),
    }
}

/// Each report's start, end and sum of these metrics. None if the table has none of them.
fn activity(table: &Table, metrics: &[&Metric]) -> Option<Vec<(f64, f64, f64)>> {
    let is_wanted = Vec::from_iter(table.series.iter().map(|(metric, _)| metrics.contains(metric)));
    let sums = table.reports.iter().map(|report| {
        let wanted = report.values.iter().filter(|(place, _)| is_wanted[*place as usize]);
        (report.start_s, report.end_s(), wanted.map(|(_, value)| f64::from(*value)).sum())
    });
    is_wanted.contains(&true).then(|| sums.collect())
}

/// Pearson's, between the activity and the throughput if the period began at `start_s`.
fn correlation(activity: &[(f64, f64, f64)], period: &Period, start_s: f64, interval_s: f64) -> Option<f64> {
    let (from_s, to_s) =
        (start_s - IDLE_REPORTS * interval_s, start_s + period.seconds() + IDLE_REPORTS * interval_s);
    let nearby = &activity[activity.partition_point(|report| report.1 <= from_s)..];
    let [mut count, mut x, mut y, mut xx, mut yy, mut xy] = [0.0; 6];
    for (from_s, to_s, level) in nearby.iter().take_while(|report| report.0 < to_s) {
        let rate = (period.work_by(to_s - start_s) - period.work_by(from_s - start_s)) / (to_s - from_s);
        (count, x, y) = (count + 1.0, x + rate, y + level);
        (xx, yy, xy) = (xx + rate * rate, yy + level * level, xy + rate * level);
    }
    let (spread_x, spread_y) = (count * xx - x * x, count * yy - y * y);
    let varies = spread_x > 1e-6 * x * x && spread_y > 1e-6 * y * y;
    (varies && count >= 6.0).then(|| (count * xy - x * y) / (spread_x * spread_y).sqrt())
}
