//! cassandra-stress. Its count of operations is cumulative and includes the failed ones, and an
//! interval in which nothing ended has no row.

use super::Format;
use crate::runs::{Out, Runs, latency_us};
use crate::scan::{after, leading, leading_localized, past, plain_name};
use crate::tails::{self, MILLISECONDS};
use hostprof_known::tools::cassandra_stress::CASSANDRA_STRESS;
use hostprof_recording::{Failure, FeedTotals, FeedWindow};

const PERCENTILES: [(&str, f64); 4] = [("med", 50.0), (".95", 95.0), (".99", 99.0), (".999", 99.9)];
/// The columns that are assumed for a log that has lost its header.
const USUAL_HEADER: &str = "type, total ops, op/s, pk/s, row/s, mean, med, .95, .99, .999, max, time, stderr, \
                            errors, gc: #, max ms, sum ms, sdv ms, mb";

pub struct CassandraStress {
    pub(super) runs: Runs,
    columns: Vec<String>,
    /// The settings hold for all the runs of a sweep over thread counts.
    rate: Option<f64>,
    consistency: Option<String>,
    clients: Option<u32>,
    /// The time and the count of the latest row.
    latest: Option<(f64, f64)>,
    /// From `Op rate`, which it holds as `ops`, to the end of the results.
    summary: Option<FeedTotals>,
}

impl Default for CassandraStress {
    fn default() -> Self {
        let (rate, consistency, clients, latest, summary) = Default::default();
        let (runs, columns) = (Runs::new(CASSANDRA_STRESS.name, "operations"), columns(USUAL_HEADER));
        Self { runs, columns, rate, consistency, clients, latest, summary }
    }
}

fn columns(header: &str) -> Vec<String> {
    // From 3.10, no comma follows the first name.
    let header = header.replacen("type ", "type,", 1);
    header.split(',').map(|name| name.trim().into()).collect()
}

impl Format for CassandraStress {
    fn line(&mut self, line: &str, out: &mut Out) -> bool {
        if line.contains("total ops") && line.contains("pk/s") {
            // The table that sums up a sweep has a column more, so its rows are passed over.
            if !line.starts_with("id") {
                self.columns = columns(line);
            }
        } else if let Some(cells) = self.cells(line) {
            self.row(&cells, out);
        } else if line.contains("** Stress Settings **") {
            (self.rate, self.consistency) = (None, None);
        } else if let Some(rate) = after(line, "OpsPer Sec:") {
            self.rate = Some(rate).filter(|rate| *rate > 0.0);
        } else if let Some(level) = line.strip_prefix("Consistency Level: ") {
            self.consistency = plain_name(level).map(String::from);
        } else if let Some((test, threads)) = announcement(line) {
            self.runs.end_with(out, None);
            self.runs.announce(out);
            (self.clients, self.latest) = (Some(threads as u32), None);
            self.runs.label("threads", threads);
            plain_name(&test).inspect(|test| self.runs.label("test", test));
            self.consistency.as_ref().inspect(|level| self.runs.label("consistency", level));
            self.rate.inspect(|rate| self.runs.label("rate", rate));
            self.runs.next.fixed_rate = self.rate.is_some();
        } else if (line == "FAILURE" || line.contains("Failed to execute ")) && self.runs.is_active() {
            self.runs.fail(out, Failure::FatalError);
        } else {
            return self.result(line, out).is_some();
        }
        true
    }

    fn advice(&self) -> &'static str {
        CASSANDRA_STRESS.advice
    }
}

/// `Running [READ, WRITE] with 200 threads for 500000 iteration`
fn announcement(line: &str) -> Option<(String, f64)> {
    let (test, rest) = line.strip_prefix("Running ")?.split_once(" with ")?;
    let (threads, _) = leading(rest).filter(|(_, rest)| rest.starts_with(" threads "))?;
    Some((test.trim_matches(['[', ']']).replace(", ", "+"), threads))
}

impl CassandraStress {
    /// The cells of a row, in which a JVM's locale may have made decimal points into commas.
    fn cells<'a>(&self, line: &'a str) -> Option<Vec<&'a str>> {
        let has_figures = |cells: &Vec<&str>| {
            cells.len() == self.columns.len() && cells[1..].iter().take(9).all(|cell| leading(cell).is_some())
        };
        let is_row = line.len() > 80 && (self.runs.is_active() || line.starts_with("total,"));
        let splits = [",", ", "].into_iter().filter(|_| is_row);
        splits.map(|separator| line.split(separator).collect()).find(has_figures)
    }

    fn row(&mut self, cells: &[&str], out: &mut Out) -> Option<()> {
        let cell = |name: &str| cells.get(self.columns.iter().position(|column| column == name)?);
        let figure = |name: &str| leading_localized(cell(name)?);
        cell("type").is_none_or(|kind| kind.trim() == "total").then_some(())?;
        let (label_s, count, rate) = (figure("time")?, figure("total ops")?, figure("op/s")?);
        let (errors, mean_latency_us) = (figure("errors"), latency_us(figure("mean")));
        let tails =
            tails::of(MILLISECONDS, PERCENTILES.iter().filter_map(|(name, it)| Some((*it, figure(name)?))));
        if self.latest.is_some_and(|(latest_s, latest)| label_s < latest_s || count < latest) {
            self.runs.end_with(out, None);
            self.latest = None;
        }
        let latest = self.latest.replace((label_s, count));
        // Of a log that has lost its start, the first row only says where the count stands.
        let (start_s, earlier) = latest
            .or((count <= 1.5 * rate * label_s.min(5.0) || self.runs.announced).then_some((0.0, 0.0)))?;
        let attempts = count - earlier;
        let (seconds, busy_s) = (label_s - start_s, if rate > 0.0 { attempts / rate } else { f64::MAX });
        // The time has one decimal, which is too few for a short last window.
        if self.runs.interval_s.is_some_and(|interval_s| seconds < 0.5 * interval_s) {
            return None;
        }
        let interval_s = *self.runs.interval_s.get_or_insert(seconds.min(busy_s).max(0.1));
        let mut counts =
            FeedWindow { clients: self.clients, errors: errors.map(|_| 0.0), ..FeedWindow::default() };
        let resumed_s = if seconds - busy_s > 0.9 * interval_s { label_s - busy_s } else { start_s };
        self.runs.counts(out, start_s, resumed_s, counts.clone());
        counts.ops = (attempts - errors.unwrap_or(0.0)).max(0.0);
        self.runs.counts(out, resumed_s, label_s, FeedWindow { errors, mean_latency_us, tails, ..counts });
        Some(())
    }

    /// Reads a line such as `Op rate : 18,020 op/s  [WRITE: 18,020 op/s]`.
    fn result(&mut self, line: &str, out: &mut Out) -> Option<()> {
        let (name, value) = line.split_once(" : ")?;
        let name = name.trim_ascii_end().to_ascii_lowercase();
        let whole_number = || {
            let digits = value.split(['[', 'o']).next()?.chars().filter(char::is_ascii_digit);
            Some(leading(&String::from_iter(digits))?.0)
        };
        if name == "op rate" {
            self.summary =
                Some(FeedTotals { ops: whole_number()?, clients: self.clients, ..Default::default() });
            return Some(());
        }
        let totals = self.summary.as_mut()?;
        match name.as_str() {
            "latency mean" => totals.mean_latency_us = latency_us(leading_localized(value)),
            "total errors" => totals.errors = whole_number(),
            "total operation time" => {
                let mut parts = value.split(':').map(|part| Some(leading(part)?.0));
                let whole_s = parts.try_fold(0.0, |sum, part| Some(sum * 60.0 + part?))?;
                let (totals, latest) = (self.summary.take()?, self.latest.take());
                // The count gives the run's length more exactly than its whole seconds do.
                let seconds =
                    latest.filter(|_| totals.ops > 0.0).map_or(whole_s, |(_, count)| count / totals.ops);
                let ops = ((totals.ops * seconds).round() - totals.errors.unwrap_or(0.0)).max(0.0);
                self.runs.complete();
                self.runs.end_with(out, Some(FeedTotals { ops, seconds, ..totals }));
                self.runs.interval_s = None;
            }
            _ => {
                let which = past(&name, "latency ").and_then(|it| tails::named(&it.replace("median", "50")));
                tails::add(&mut totals.tails, "", MILLISECONDS, which.zip(leading_localized(value)));
            }
        }
        Some(())
    }
}
