//! One host log as tables of reports, whatever program wrote it.

use super::columns::Row;
use crate::scan::plain_name;
use crate::stamp::{DAY_S, Stamp};
use hostprof_recording::Metric;
use std::collections::{BTreeMap, BTreeSet, HashMap};

const MOST_TABLES: usize = 100;
const MOST_SERIES: usize = 20_000;
/// Enough rows to tell the interval from.
const MOST_SAMPLES: usize = 2000;

#[derive(Default)]
pub struct Log {
    pub name: String,
    pub tool: &'static str,
    /// Only to tell whether two logs are of one host. It is never stored.
    pub host: Option<String>,
    pub kernel: Option<String>,
    pub cpus: Option<u32>,
    /// The tables, by their headings.
    pub tables: BTreeMap<String, Table>,
    pub first_stamp: Option<Stamp>,
    /// Signs of the interval, for a log with no times. The rates are in hundredths.
    pub lengths_s: Vec<f64>,
    pub request_rates: BTreeSet<u64>,
    /// Lines among the reports that start as a row and are not one.
    pub damaged_rows: usize,
}

/// The reports that share their columns.
#[derive(Default)]
pub struct Table {
    pub series: Vec<(&'static Metric, String)>,
    places: HashMap<(&'static str, String), u32>,
    pub reports: Vec<Report>,
    /// The next report is the first of an execution.
    pub starts_anew: bool,
}

#[derive(Default)]
pub struct Report {
    /// On the log's clock, which counts on past midnight. `set_spans` gives it to those that have no stamp.
    pub end_s: Option<f64>,
    pub start_s: f64,
    pub is_since_boot: bool,
    rows: usize,
    /// Places in `series`, with levels or increases a second. What is left out is zero.
    pub values: Vec<(u32, f32)>,
}

impl Log {
    /// The program has started, and printed this of the host.
    pub fn banner(&mut self, host: Option<&str>, kernel: Option<&str>, cpus: Option<f64>) {
        self.host = host.map(String::from).or(self.host.take());
        self.kernel = kernel.and_then(plain_name).map(String::from).or(self.kernel.take());
        self.cpus = cpus.filter(|cpus| (1.0..1e5).contains(cpus)).map(|cpus| cpus as u32).or(self.cpus);
        self.tables.values_mut().for_each(|table| table.starts_anew = true);
    }

    /// Adds a report to a table. sar and mpstat have none that covers the time since boot.
    pub fn start_report(&mut self, heading: &str, stamp: Option<Stamp>) {
        if self.tables.len() >= MOST_TABLES && !self.tables.contains_key(heading) {
            return;
        }
        self.first_stamp = self.first_stamp.or(stamp);
        let table = self.tables.entry(heading.into()).or_default();
        let earlier_s =
            table.reports.last().and_then(|last| last.end_s).or(self.first_stamp.map(|first| first.seconds));
        let end_s = stamp.zip(earlier_s).map(|(stamp, earlier_s)| match stamp.is_unix {
            true => stamp.seconds,
            // A clock that is set back a little has not gone on for a day.
            false => earlier_s - 60.0 + (stamp.seconds - earlier_s + 60.0).rem_euclid(DAY_S),
        });
        let is_first = std::mem::take(&mut table.starts_anew) || table.reports.is_empty();
        let is_since_boot = is_first && ["iostat", "vmstat"].contains(&self.tool);
        table.reports.push(Report { end_s, is_since_boot, ..Report::default() });
    }

    /// As `start_report`, unless the table's latest report has this stamp.
    pub fn enter_report(&mut self, heading: &str, stamp: Stamp) {
        let latest_s = self.tables.get(heading).and_then(|table| table.reports.last()?.end_s);
        if latest_s.is_none_or(|latest_s| (latest_s - stamp.seconds + 0.5).rem_euclid(DAY_S) >= 1.0) {
            self.start_report(heading, Some(stamp));
        }
    }

    /// Adds a row to a table's latest report.
    pub fn add(&mut self, heading: &str, row: &Row) {
        let Some(Table { series, places, reports, .. }) = self.tables.get_mut(heading) else { return };
        let Some(report) = reports.last_mut() else { return };
        report.rows += 1;
        if !report.is_since_boot && self.lengths_s.len().max(self.request_rates.len()) < MOST_SAMPLES {
            self.lengths_s.extend(row.seconds());
            self.request_rates.extend(row.request_rates().map(|rate| (rate * 100.0).round() as u64));
        }
        for (metric, instance, value) in row.readings() {
            let is_name = instance.len() <= 128
                && instance.chars().all(|c| c.is_ascii_alphanumeric() || " _-./!+".contains(c));
            if !is_name || series.len() >= MOST_SERIES {
                continue;
            }
            let place = *places.entry((&metric.name, instance.into())).or_insert_with(|| {
                series.push((metric, instance.into()));
                series.len() as u32 - 1
            });
            // Each CPU gives a value for the busiest one.
            match report.values.last_mut() {
                Some((latest, most)) if *latest == place => *most = most.max(value as f32),
                _ => report.values.extend((value > 0.0).then_some((place, value as f32))),
            }
        }
    }

    /// Drops the tables that hold nothing of use, and a last report that was cut short.
    pub fn close(&mut self) {
        for table in self.tables.values_mut() {
            let usual_rows = table.reports.iter().rev().nth(1).map_or(1, |report| report.rows);
            table.reports.pop_if(|last| last.rows < usual_rows);
        }
        self.tables
            .retain(|_, table| !table.series.is_empty() && table.reports.iter().any(|it| !it.is_since_boot));
    }

    /// The usual time between two stamps. None unless every report has one.
    pub fn stamped_interval_s(&self) -> Option<f64> {
        let mut steps = Vec::new();
        for table in self.tables.values() {
            let ends = table.reports.iter().map(|report| report.end_s).collect::<Option<Vec<_>>>()?;
            steps.extend(
                ends.array_windows().map(|[earlier, later]| later - earlier).filter(|step| *step > 0.0),
            );
        }
        steps.sort_by(f64::total_cmp);
        steps.get(steps.len() / 2).map(|step| step.round().max(1.0))
    }

    /// Gives each report its start and end, and drops those that cover the time since boot.
    pub fn set_spans(&mut self, interval_s: f64, has_stamps: bool) {
        self.first_stamp = self.first_stamp.filter(|_| has_stamps);
        for table in self.tables.values_mut() {
            let mut reached_s = f64::MIN;
            for (number, report) in (0..).zip(&mut table.reports) {
                let end_s = report.end_s.filter(|_| has_stamps).unwrap_or(f64::from(number) * interval_s);
                // Stamps are whole seconds, and a report may be late. A longer step is a gap in the log.
                let follows = end_s - reached_s <= 1.5 * interval_s + 1.0;
                report.start_s = if follows { reached_s } else { end_s - interval_s };
                (report.end_s, reached_s) = (Some(end_s), reached_s.max(end_s));
            }
            table.reports.retain(|report| !report.is_since_boot && report.end_s() > report.start_s);
        }
    }

    pub fn most_reports(&self) -> usize {
        self.tables.values().map(|table| table.reports.len()).max().unwrap_or(0)
    }

    /// From the start of the first report to the end of the last.
    pub fn span_s(&self) -> (f64, f64) {
        let spans = self
            .tables
            .values()
            .filter_map(|it| Some((it.reports.first()?.start_s, it.reports.last()?.end_s())));
        spans.reduce(|a, b| (a.0.min(b.0), a.1.max(b.1))).unwrap_or_default()
    }
}

impl Report {
    pub fn end_s(&self) -> f64 {
        self.end_s.unwrap_or(self.start_s)
    }
}
