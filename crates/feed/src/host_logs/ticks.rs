//! Placed logs as the ticks of a recording, in which the whole host stands in for the target.

use super::columns::ALL_DISKS;
use super::disks;
use super::line_up::Period;
use super::log::{Report, Table};
use super::options::HostOptions;
use super::placing::PlacedLog;
use anyhow::bail;
use hostprof_recording::metrics::*;
use hostprof_recording::{Device, Encoder, Entry, Kind, Metric, OUTSIDE_HOST_LOGS, Readings, Value};
use std::collections::{BTreeMap, BTreeSet};

/// A report that reaches out of a run by more than this share of the run would mix in other work.
const MOST_OVERHANG: f64 = 0.04;
/// A tick has a value if reports cover this much of it.
const LEAST_COVERAGE: f64 = 0.5;
static DISK_COLUMNS: [&Metric; 7] = [
    &DISK_READS,
    &DISK_WRITES,
    &DISK_READ_TIME,
    &DISK_WRITE_TIME,
    &DISK_FLUSHES,
    &DISK_QUEUE_TIME,
    &DISK_BUSY,
];

/// The series of one table that are used.
struct Source<'a> {
    placed: &'a PlacedLog,
    table: &'a Table,
    /// Their places in the table, with what rounding has left over so far.
    series: Vec<(usize, f64)>,
}

pub struct Ticks<'a> {
    sources: Vec<Source<'a>>,
    cpus: Option<u32>,
    pub devices: Vec<String>,
}

/// Metrics that must come from one log, since two would disagree or name devices differently.
fn family(metric: &'static Metric) -> &'static str {
    ["host.cpu_", "disk."].into_iter().find(|start| metric.name.starts_with(start)).unwrap_or(&metric.name)
}

impl<'a> Ticks<'a> {
    /// Takes each family of metrics from the log that has the most of them, and else reports most often.
    pub fn new(logs: &'a [PlacedLog], options: &HostOptions) -> anyhow::Result<Self> {
        let tables = || {
            logs.iter().enumerate().flat_map(|(at, it)| it.log.tables.values().map(move |table| (at, table)))
        };
        let all = || tables().flat_map(|(at, table)| table.series.iter().map(move |series| (at, series)));
        let has_disks = all().any(|(_, (metric, name))| family(metric) == "disk." && name != ALL_DISKS);
        let is_wanted = |name: &str| !has_disks || name != ALL_DISKS;
        let mut offers = BTreeMap::<&str, BTreeMap<usize, BTreeSet<&str>>>::new();
        for (at, (metric, _)) in all().filter(|(_, (_, name))| is_wanted(name)) {
            offers.entry(family(metric)).or_default().entry(at).or_default().insert(&metric.name);
        }
        let best = |metric| {
            let rank = |(at, metrics): &(&usize, &BTreeSet<&str>)| {
                (metrics.len(), -logs[**at].interval_s as i64, logs[**at].log.tool != "vmstat")
            };
            offers.get(family(metric))?.iter().rev().max_by_key(rank).map(|(at, _)| *at)
        };
        let (mut taken, mut sources) = (BTreeSet::new(), Vec::new());
        for (at, table) in tables() {
            let mut is_used = |(metric, name): &'a (&'static Metric, String)| {
                is_wanted(name) && best(metric) == Some(at) && taken.insert((&metric.name, name))
            };
            let used = table.series.iter().enumerate().filter(|(_, series)| is_used(series));
            let series = Vec::from_iter(used.map(|(place, _)| (place, 0.0)));
            sources.extend((!series.is_empty()).then_some(Source { placed: &logs[at], table, series }));
        }
        let cpus = options.cpus.or(logs.iter().find_map(|it| it.log.cpus));
        Ok(Self { devices: Self::devices(&sources, options)?, sources, cpus })
    }

    fn devices(sources: &[Source], options: &HostOptions) -> anyhow::Result<Vec<String>> {
        let mut sectors = BTreeMap::<&str, f64>::new();
        for Source { table, series, .. } in sources {
            let mut sums = vec![0.0; table.series.len()];
            table
                .reports
                .iter()
                .flat_map(|it| &it.values)
                .for_each(|(place, rate)| sums[*place as usize] += f64::from(*rate));
            for (place, _) in series.iter().filter(|(place, _)| table.series[*place].0.unit == "sectors") {
                *sectors.entry(&table.series[*place].1).or_default() += sums[*place];
            }
        }
        let chosen =
            Vec::from_iter(options.devices.iter().map(|name| name.trim_start_matches("/dev/").to_owned()));
        if let Some(unknown) = chosen.iter().find(|name| !sectors.contains_key(name.as_str())) {
            let known = Vec::from_iter(sectors.keys().copied().take(20)).join(", ");
            bail!("no host log has the device {unknown}; give --device one of these: {known}");
        }
        Ok(if chosen.is_empty() { disks::stand_ins(&sectors) } else { chosen })
    }

    pub fn uses(&self, log: &PlacedLog) -> bool {
        self.sources.iter().any(|source| std::ptr::eq(source.placed, log))
    }

    /// The interval of the log that reports most often, whose reports become the ticks.
    pub fn interval_s(&self) -> f64 {
        self.sources.iter().map(|source| source.placed.interval_s).fold(f64::MAX, f64::min)
    }

    /// Empty if no report lies within a run.
    pub fn entries(mut self, periods: &[Period]) -> Vec<Entry> {
        let (mut encoder, mut entries, mut reached_us, mut has_values) =
            (Encoder::default(), Vec::new(), 0, false);
        for (number, period) in periods.iter().enumerate() {
            let finest = self.sources.iter().filter(|source| source.placed.interval_s == self.interval_s());
            let spans = finest
                .map(|source| Vec::from_iter(source.reports(number, period, period.start_s).map(|it| it.0)));
            let edges = spans.max_by_key(Vec::len).into_iter().flatten().flatten();
            // The ticks reach the end of the run, where a coarser log may still have reports.
            for end_s in Vec::from_iter([period.start_s].into_iter().chain(edges).chain([period.end_s])) {
                let end_us = (end_s * 1e6).round() as u64;
                if end_us > reached_us + 1000 {
                    let readings = self.readings(number, period, reached_us as f64 / 1e6, end_s);
                    has_values |= readings
                        .0
                        .iter()
                        .any(|it| it.metric.name != HOST_CPUS.name && matches!(it.value, Value::Number(_)));
                    entries.extend(encoder.tick(end_us, &readings, None));
                    reached_us = end_us;
                }
            }
        }
        let device = |name| Entry::Device(Device { name, holds: vec!["data".into()], ..Device::default() });
        self.devices.into_iter().map(device).chain(entries).filter(|_| has_values).collect()
    }

    fn readings(&mut self, number: usize, period: &Period, from_s: f64, to_s: f64) -> Readings {
        let mut readings = Readings::default();
        for source in &mut self.sources {
            let (mut sums, mut covered_s) = (vec![0.0; source.table.series.len()], 0.0);
            for ([start_s, end_s], report) in
                source.reports(number, period, from_s).take_while(|it| it.0[0] < to_s)
            {
                let seconds = end_s.min(to_s) - start_s.max(from_s);
                covered_s += seconds;
                report
                    .values
                    .iter()
                    .for_each(|(place, value)| sums[*place as usize] += f64::from(*value) * seconds);
            }
            for (place, left_over) in &mut source.series {
                let (metric, instance) = &source.table.series[*place];
                if covered_s < LEAST_COVERAGE * (to_s - from_s) {
                    readings.missing(metric, instance, OUTSIDE_HOST_LOGS);
                    continue;
                }
                let cpus = if family(metric) == "host.cpu_" { self.cpus.unwrap_or(1) } else { 1 };
                let is_counter = metric.kind == Kind::Counter;
                let value =
                    sums[*place] / covered_s * f64::from(cpus) * if is_counter { to_s - from_s } else { 1.0 }
                        + *left_over;
                *left_over = if is_counter { value - value.round() } else { 0.0 };
                readings.value(metric, instance, value.round() as u64);
            }
        }
        self.add_target(&mut readings, to_s - from_s);
        readings
    }

    fn add_target(&self, readings: &mut Readings, seconds: f64) {
        let get = |readings: &Readings, metric: &Metric, instance: &str| match readings
            .get(&metric.name, instance)
        {
            Some(Value::Number(value)) => Ok(*value),
            Some(_) => Err(OUTSIDE_HOST_LOGS),
            None => Err("no host log has it"),
        };
        let cpus = self
            .cpus
            .map(u64::from)
            .ok_or("the logs do not say how many CPUs the host has; give import --cpus");
        let host = |metric| get(readings, metric, "");
        let read: Option<Result<u64, _>> = (!self.devices.is_empty())
            .then(|| self.devices.iter().map(|name| get(readings, &DISK_READ_SECTORS, name)).sum());
        let queued =
            |cpus: u64| Ok((host(&HOST_RUNNABLE)?.saturating_sub(cpus) as f64 * seconds * 1e6) as u64);
        let is_cost = |metric| ["host.cpu_", "disk."].contains(&family(metric));
        let misses_costs =
            readings.0.iter().any(|it| is_cost(it.metric) && matches!(it.value, Value::Missing(_)));
        let target = [
            (&HOST_CPUS, if misses_costs { Err(OUTSIDE_HOST_LOGS) } else { cpus }),
            (&TARGET_CPU_USER, cpus.and(host(&HOST_CPU_USER))),
            (
                &TARGET_CPU_SYSTEM,
                cpus.and(host(&HOST_CPU_SYSTEM))
                    .map(|us| us.saturating_add(host(&HOST_CPU_IRQ).unwrap_or(0))),
            ),
            (&TARGET_RUNQUEUE_WAIT, cpus.and_then(queued)),
            (&TARGET_CONTEXT_SWITCHES, host(&HOST_CONTEXT_SWITCHES)),
            (
                &TARGET_READ_BYTES,
                read.unwrap_or(Err("no host log has it")).map(|sectors| sectors.saturating_mul(512)),
            ),
        ];
        for (metric, value) in target {
            match value {
                Ok(value) => readings.value(metric, "", value),
                Err(reason) => readings.missing(metric, "", reason),
            }
        }
        for (name, metric) in self.devices.iter().flat_map(|name| DISK_COLUMNS.map(|metric| (name, metric))) {
            if readings.get(&metric.name, name).is_none() {
                readings.missing(metric, name, "the host log lacks a column that today's `iostat -x` has");
            }
        }
    }
}

impl<'a> Source<'a> {
    /// The reports within a period that end after `from_s`, each with its span on the recording's clock.
    fn reports(
        &self,
        number: usize,
        period: &Period,
        from_s: f64,
    ) -> impl Iterator<Item = ([f64; 2], &'a Report)> + use<'a> {
        let (shift_s, start_s, end_s) =
            (period.start_s - self.placed.places[number].0, period.start_s, period.end_s);
        let (reports, overhang_s) = (&self.table.reports, MOST_OVERHANG * period.seconds());
        let later = &reports[reports.partition_point(|it| it.end_s() + shift_s <= from_s.max(start_s))..];
        let spans = later.iter().map(move |it| ([it.start_s + shift_s, it.end_s() + shift_s], it));
        let within =
            spans.take_while(move |([from_s, to_s], _)| *from_s < end_s && *to_s <= end_s + overhang_s);
        let within = within.filter(move |([from_s, _], _)| *from_s >= start_s - overhang_s);
        within.map(move |([from_s, to_s], report)| ([from_s.max(start_s), to_s.min(end_s)], report))
    }
}
