//! tpcc-mysql. Its reports count the new orders of each interval, from the end of the ramp-up.

use super::Format;
use crate::runs::{Out, Runs, latency_us};
use crate::scan::{Cursor, after};
use crate::tails::{self, MILLISECONDS};
use hostprof_known::tools;
use hostprof_recording::{Failure, FeedEnd, FeedTotals, FeedWindow};

pub struct TpccMysql {
    pub(super) runs: Runs,
    clients: Option<u32>,
    /// The first report of a log that has lost its start, until the second gives the interval.
    held: Option<(f64, FeedWindow)>,
    /// From `<Raw Results>` to the line that gives their seconds.
    summary: Option<FeedTotals>,
    aborted: bool,
}

impl Default for TpccMysql {
    fn default() -> Self {
        let runs = Runs::new(tools::tpcc_mysql::TPCC_MYSQL.name, "new orders");
        Self { runs, clients: None, held: None, summary: None, aborted: false }
    }
}

impl Format for TpccMysql {
    fn line(&mut self, line: &str, out: &mut Out) -> bool {
        if let Some((label_s, counts)) = report(line) {
            self.report(label_s, FeedWindow { clients: self.clients, ..counts }, out);
        } else if line.contains("TPC-C Load Generator") {
            self.finish(out);
            self.runs.announce(out);
            self.clients = None;
        } else if let Some(warehouses) = after(line, "[warehouse]:") {
            self.runs.label("warehouses", warehouses);
        } else if let Some(clients) = after(line, "[connection]:") {
            self.clients = Some(clients as u32);
            self.runs.label("threads", clients);
        } else if line.starts_with("MEASURING START") {
            self.runs.announced = true;
        } else if line.contains("<Raw Results>") {
            self.summary = Some(FeedTotals { clients: self.clients, ..FeedTotals::default() });
        } else if line.starts_with("error at thread_main") || line.starts_with("error at main") {
            self.aborted = true;
        } else if let Some(totals) = &mut self.summary {
            if line.starts_with("[0] sc:") {
                let sum = |a, b| Some(after(line, a)? + after(line, b)?);
                // A late transaction has succeeded, and each retry follows a failed attempt.
                (totals.ops, totals.errors) = (sum("sc:", "lt:").unwrap_or(0.0), sum(" rt:", "fl:"));
                totals.mean_latency_us = latency_us(after(line, "avg_rt:"));
            } else if let Some(seconds) = Cursor(line).field("in") {
                let totals = self.summary.take().map(|totals| FeedTotals { seconds, ..totals });
                self.end(totals, out);
            } else {
                return line.contains("] sc:");
            }
        } else {
            return false;
        }
        true
    }

    fn finish(&mut self, out: &mut Out) {
        self.end(None, out);
    }

    fn advice(&self) -> &'static str {
        tools::tpcc_mysql::TPCC_MYSQL.advice
    }
}

/// `10, trx: 129, 95%: 9.4, 99%: 18.7, ...`, or before 2016 `10, 129(0):1.2|2.5, ...`, whose
/// percentile is not named and differs between versions.
fn report(line: &str) -> Option<(f64, FeedWindow)> {
    let mut row = Cursor(line);
    let label_s = row.number().filter(|_| row.0.starts_with(", "))?;
    if let Some(ops) = row.field("trx:") {
        let percentiles = [(95.0, row.field("95%:")), (99.0, row.field("99%:"))];
        let known =
            percentiles.into_iter().filter_map(|(which, ms)| Some((which, ms.filter(|_| ops > 0.0)?)));
        return Some((
            label_s,
            FeedWindow { ops, tails: tails::of(MILLISECONDS, known), ..Default::default() },
        ));
    }
    let (ops, _late) = (row.field("")?, row.field("(")?);
    row.skip("):").then(|| (label_s, FeedWindow { ops, ..FeedWindow::default() }))
}

impl TpccMysql {
    fn report(&mut self, label_s: f64, counts: FeedWindow, out: &mut Out) {
        let last_s = self.held.as_ref().map(|(held_s, _)| *held_s).or(self.runs.last_s());
        if last_s.is_some_and(|last_s| label_s <= last_s) {
            self.end(None, out);
        }
        if let Some((held_s, held)) = self.held.take() {
            self.runs.counts(out, held_s - (label_s - held_s).min(held_s), held_s, held);
        }
        let step_s = match self.runs.last_s() {
            Some(last_s) => label_s - last_s,
            None if self.runs.announced => label_s,
            None => return self.held = Some((label_s, counts)),
        };
        // The tool skips no report, so a longer step is a gap in the log.
        let interval_s = self.runs.interval_s.map_or(step_s, |known_s| known_s.min(step_s));
        self.runs.interval_s = Some(interval_s).filter(|seconds| *seconds > 0.0);
        self.runs.counts(out, label_s - interval_s, label_s, counts);
    }

    fn end(&mut self, totals: Option<FeedTotals>, out: &mut Out) {
        if let Some((held_s, held)) = self.held.take() {
            self.runs.counts(out, 0.0, held_s, held);
        }
        let failure = std::mem::take(&mut self.aborted).then_some(Failure::ClientsAborted);
        self.runs.complete();
        self.runs.end(out, FeedEnd { failure, ..self.runs.ending(totals) });
        (self.summary, self.runs.interval_s) = (None, None);
    }
}
