//! go-tpc and `tiup bench`. A report has a row for each kind of transaction and no time, and an
//! interval in which nothing ended has no report.

mod row;

use super::Format;
use crate::runs::{Out, Runs};
use crate::scan::{Cursor, past};
use crate::tails::{self, MILLISECONDS};
use hostprof_known::tools::go_tpc::{GO_TPC, TRANSACTIONS};
use hostprof_recording::{Failure, FeedEnd, FeedTotals, FeedWindow};
use row::Row;

pub struct GoTpc {
    pub(super) runs: Runs,
    report: Option<Report>,
    /// The kind whose row ended the previous report, and so most likely ends this one.
    last_kind: String,
    /// A log's reports, until its end shows how long each interval was.
    saved: Vec<Report>,
    /// The number and the summed seconds of the queries in a TPC-H summary.
    queries: (f64, f64),
    has_think_time: bool,
    aborted: bool,
}

#[derive(Default)]
struct Report {
    is_summary: bool,
    latest_kind: String,
    /// The longest time that a row covers.
    seconds: f64,
    arrived_s: Option<f64>,
    counts: FeedWindow,
}

impl Default for GoTpc {
    fn default() -> Self {
        Self {
            runs: Runs::new(GO_TPC.name, "new orders"),
            report: None,
            last_kind: "STOCK_LEVEL".into(),
            saved: Vec::new(),
            queries: (0.0, 0.0),
            has_think_time: false,
            aborted: false,
        }
    }
}

impl Format for GoTpc {
    fn line(&mut self, line: &str, out: &mut Out) -> bool {
        self.prefixed_line(line, line, out)
    }

    fn prefixed_line(&mut self, whole: &str, line: &str, out: &mut Out) -> bool {
        if let Some(rows) = Row::all(line) {
            rows.into_iter().for_each(|row| self.row(row, out));
        } else if line.contains("KEYINGTIME-") || line.contains("THINKINGTIME-") {
            self.has_think_time = true;
        } else if let Some(message) = past(line, "execute run failed, err") {
            // Each error is printed with a time, and again without one if its worker gives up.
            self.aborted |= !whole.contains("] execute run") && !message.contains("context ");
        } else if let Some(query) = line.strip_prefix("[Summary] Q") {
            let mut row = Cursor(query);
            if let Some(seconds) = row.number().and_then(|_| row.field(":")) {
                self.queries = (self.queries.0 + 1.0, self.queries.1 + seconds);
            }
        } else if line.starts_with("[Current] Q") {
            if self.queries.0 > 0.0 {
                self.finish(out);
            }
        } else if line.contains("tpmC") && self.report.as_ref().is_some_and(|it| it.is_summary)
            || line == "Finished" && self.queries.0 > 0.0
        {
            self.finish(out);
        } else {
            return false;
        }
        true
    }

    fn finish(&mut self, out: &mut Out) {
        let summary = self.report.take_if(|report| report.is_summary);
        self.end_report(out);
        self.emit_saved(summary.as_ref().map(|it| it.seconds), out);
        let mut totals = summary.map(|Report { seconds, counts, .. }| {
            let FeedWindow { ops, errors, clients, mean_latency_us, tails, .. } = counts;
            FeedTotals { ops, seconds, errors, clients, mean_latency_us, tails, ..FeedTotals::default() }
        });
        let (ops, seconds) = self.queries;
        if totals.is_none() && ops > 0.0 && !self.runs.is_open() {
            self.runs.next.unit = "queries".into();
            self.runs.label("test", "tpch");
            let mean_latency_us = Some(seconds / ops * 1e6);
            totals = Some(FeedTotals { ops, seconds, mean_latency_us, ..FeedTotals::default() });
        }
        let failure = self.aborted.then_some(Failure::ClientsAborted);
        self.runs.end(out, FeedEnd { failure, fixed_rate: self.has_think_time, ..self.runs.ending(totals) });
        *self = Self::default();
    }

    fn advice(&self) -> &'static str {
        GO_TPC.advice
    }
}

impl GoTpc {
    fn row(&mut self, row: Row, out: &mut Out) {
        let (kind, has_failed) =
            row.kind.strip_suffix("_ERR").map_or((&*row.kind, false), |kind| (kind, true));
        if !TRANSACTIONS.contains(&kind) {
            return;
        }
        // The rows of a report are in alphabetical order.
        match &self.report {
            Some(open) if open.is_summary && (!row.is_summary || row.kind <= open.latest_kind) => {
                self.finish(out)
            }
            Some(open) if open.is_summary != row.is_summary || row.kind <= open.latest_kind => {
                self.end_report(out)
            }
            // The rest of a report that was taken to be whole.
            None if !row.is_summary
                && row.kind > self.last_kind
                && (self.runs.is_open() || !self.saved.is_empty()) =>
            {
                return self.last_kind = row.kind;
            }
            _ => {}
        }
        let clients = out.hints.clients_of(GO_TPC.name);
        let report = self.report.get_or_insert_with(|| Report {
            is_summary: row.is_summary,
            arrived_s: out.now_s,
            counts: FeedWindow { errors: Some(0.0), clients, ..FeedWindow::default() },
            ..Report::default()
        });
        report.seconds = report.seconds.max(row.seconds);
        let counts = &mut report.counts;
        match (kind, has_failed) {
            ("NEW_ORDER", true) => counts.errors = Some(row.count),
            ("NEW_ORDER", false) => {
                counts.ops = row.count;
                // `Avg(ms)` comes from a coarse histogram that starts at 1 ms.
                counts.mean_latency_us =
                    row.sum_ms.filter(|_| row.count > 0.0).map(|ms| ms * 1e3 / row.count);
                counts.tails = tails::of(MILLISECONDS, row.percentiles_ms);
            }
            _ => {}
        }
        let is_whole = !row.is_summary && row.kind == self.last_kind && row.kind.as_str() > "NEW_ORDER_ERR";
        report.latest_kind = row.kind;
        if is_whole {
            self.end_report(out);
        }
    }

    fn end_report(&mut self, out: &mut Out) {
        let Some(mut report) = self.report.take() else { return };
        if report.latest_kind.as_str() > "NEW_ORDER_ERR" {
            self.last_kind = std::mem::take(&mut report.latest_kind);
        }
        match report.arrived_s {
            Some(end_s) => {
                let start_s = self.runs.last_s().unwrap_or(end_s - report.seconds);
                // Reports that were held up arrive together.
                self.runs.counts(out, start_s, end_s.max(start_s + 0.5 * report.seconds), report.counts);
            }
            None => {
                // Makes the stream's signs of a crash count as this tool's.
                self.runs.announced = true;
                self.saved.push(report);
            }
        }
    }

    /// `total_s` is the run's length by its summary.
    fn emit_saved(&mut self, total_s: Option<f64>, out: &mut Out) {
        let reports = std::mem::take(&mut self.saved);
        let mut lengths = Vec::from_iter(reports.iter().map(|report| report.seconds));
        lengths.sort_by(f64::total_cmp);
        let Some(&usual_s) = lengths.get(lengths.len() * 3 / 4) else { return };
        let interval_s = if usual_s < 0.85 { usual_s.max(0.1) } else { (usual_s - 0.25).ceil() };
        // The last interval has no report, and may be a whole one.
        let intervals = total_s.map_or(0.0, |total_s| (total_s / interval_s - 0.1).floor());
        let silent_s = (intervals - reports.len() as f64).max(0.0) * interval_s;
        // Work resumes in the middle of an interval, whose rows then cover less of it.
        let shortest = (1..reports.len()).min_by(|a, b| reports[*a].seconds.total_cmp(&reports[*b].seconds));
        let resumes_at =
            shortest.filter(|at| reports[*at].seconds < 0.95 * interval_s).unwrap_or(reports.len());
        if silent_s > 0.0 {
            out.warn(&format!(
                "go-tpc printed nothing for {silent_s} s in which no transaction ended; the place of that stall is a guess"
            ));
        }
        let mut windows = Vec::from_iter(reports.into_iter().map(|report| (interval_s, report.counts)));
        let dead_windows = (silent_s / interval_s).round().min(1000.0);
        let dead = FeedWindow { errors: Some(0.0), ..FeedWindow::default() };
        windows.splice(resumes_at..resumes_at, vec![(silent_s / dead_windows, dead); dead_windows as usize]);
        let mut start_s = 0.0;
        for (seconds, counts) in windows {
            self.runs.counts(out, start_s, start_s + seconds, counts);
            start_s += seconds;
        }
    }
}
