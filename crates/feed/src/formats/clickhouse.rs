//! clickhouse-benchmark. Its reports have no time. Each covers an interval or, with `--cumulative` and
//! at the end, the whole run, and only its figures show which.

use super::Format;
use crate::runs::{Out, Runs};
use crate::scan::{Cursor, after, leading};
use crate::tails;
use hostprof_known::tools::clickhouse::CLICKHOUSE_BENCHMARK;
use hostprof_recording::{Failure, FeedEnd, FeedTotals, FeedWindow, Tail};

const SECONDS: f64 = 1e6;
const DEFAULT_INTERVAL_S: f64 = 1.0;

pub struct ClickHouse {
    pub(super) runs: Runs,
    state: State,
}

#[derive(Default)]
struct State {
    report: Option<Report>,
    /// The queries and errors in the reports so far.
    executed: f64,
    errors: f64,
    /// The length of the latest window with work, and the end of the latest window.
    interval_s: Option<f64>,
    end_s: Option<f64>,
    was_silent: bool,
    /// The next report is the last.
    is_stopping: bool,
    /// From the latest report, if that covered the whole run.
    totals: Option<FeedTotals>,
    /// A first report covers the whole run so far too. It is the summary if no other follows.
    first: Option<(f64, FeedWindow)>,
    clients: Option<u32>,
    fixed_rate: bool,
}

#[derive(Default)]
struct Report {
    /// Since the start, the failed ones too.
    executed: f64,
    /// Summed over the servers. Versions before 19 print no count.
    queries: Option<f64>,
    errors: f64,
    rate: f64,
    servers: u32,
    tails: Vec<Tail>,
    arrived_s: Option<f64>,
}

impl Default for ClickHouse {
    fn default() -> Self {
        Self { runs: Runs::new(CLICKHOUSE_BENCHMARK.name, "queries"), state: State::default() }
    }
}

impl Format for ClickHouse {
    fn line(&mut self, line: &str, out: &mut Out) -> bool {
        if let Some(executed) = Cursor(line).field("Queries executed:") {
            self.end_report(out);
            if executed < self.state.executed {
                self.finish(out);
            }
            self.state.report = Some(Report { executed, arrived_s: out.now_s, ..Report::default() });
        } else if line.starts_with("Loaded ") && line.ends_with(" queries.") {
            self.finish(out);
            self.runs.announce(out);
        } else if line.starts_with("Stopping launch of queries") {
            self.end_report(out);
            self.state.is_stopping = true;
        } else if self.runs.is_active()
            && (line.starts_with("An error occurred while processing")
                || line.contains("DB::") && line.contains("Exception"))
        {
            // Later work, or a summary, shows that the run went on.
            self.runs.trouble = Some(Failure::FatalError);
        } else {
            return self.report_line(line, out).is_some();
        }
        true
    }

    fn finish(&mut self, out: &mut Out) {
        self.end_report(out);
        // A first report that an error follows was no summary.
        if self.runs.trouble.is_some() && !self.state.is_stopping {
            self.emit_first(out);
            self.state.totals = None;
        }
        let State { totals, fixed_rate, .. } = std::mem::take(&mut self.state);
        self.runs.complete();
        self.runs.end(out, FeedEnd { fixed_rate, ..self.runs.ending(totals) });
    }

    fn advice(&self) -> &'static str {
        CLICKHOUSE_BENCHMARK.advice
    }
}

impl ClickHouse {
    fn report_line(&mut self, line: &str, out: &mut Out) -> Option<()> {
        let report = self.state.report.as_mut()?;
        if let Some(rate) = after(line, "QPS:") {
            let count =
                |name: &str| after(line, &format!(", {name}:")).or(after(line, &format!(", {name} ")));
            report.queries = count("queries").map(|queries| queries + report.queries.unwrap_or(0.0));
            report.errors += count("errors").unwrap_or(0.0);
            (report.rate, report.servers) = (report.rate + rate, report.servers + 1);
        } else if let Some(rate) = after(line, ", target rate:") {
            self.state.fixed_rate = true;
            self.runs.label("rate", rate);
        } else if let Some(clients) = Cursor(line).field("Concurrency:") {
            self.state.clients = Some(clients as u32);
        } else {
            let (percentile, rest) = leading(line).filter(|_| line.contains(" sec."))?;
            let (seconds, _) = leading(rest.strip_prefix('%')?)?;
            // Several servers have a column each, and percentiles do not add up.
            if report.servers == 1 && [50.0, 90.0, 95.0, 99.0, 99.9].contains(&percentile) {
                tails::add(&mut report.tails, "", SECONDS, [(percentile, seconds)]);
            }
            if percentile > 99.95 {
                self.end_report(out);
            }
        }
        Some(())
    }

    fn emit_first(&mut self, out: &mut Out) {
        if let Some(((seconds, counts), end_s)) = self.state.first.take().zip(self.state.end_s) {
            self.runs.counts(out, end_s - seconds, end_s, counts);
        }
    }

    fn end_report(&mut self, out: &mut Out) {
        let Some(report) = self.state.report.take() else { return };
        self.emit_first(out);
        let state = &mut self.state;
        let (attempts, is_first) = ((report.executed - state.executed).max(0.0), state.end_s.is_none());
        let (usual_s, has_work) = (state.interval_s.unwrap_or(DEFAULT_INTERVAL_S), report.rate > 0.0);
        let covers_run = has_work
            && match report.queries {
                _ if is_first || state.is_stopping => true,
                Some(queries) => {
                    state.executed > 0.0 && queries + report.errors > attempts + state.executed / 2.0
                }
                None => attempts / report.rate < 0.8 * usual_s,
            };
        // With no success, a report has no figures, and whatever ended has failed.
        let errors = match covers_run {
            true => (report.errors - state.errors).max(0.0),
            false if has_work => report.errors,
            false => attempts,
        };
        (state.executed, state.errors) = (report.executed, state.errors + errors);
        let clients = state.clients.or(out.hints.clients_of(CLICKHOUSE_BENCHMARK.name));
        let mut counts = FeedWindow {
            ops: (attempts - errors).max(0.0),
            errors: Some(errors),
            clients,
            ..Default::default()
        };
        let done = report.queries.unwrap_or(report.executed);
        state.totals = covers_run.then(|| FeedTotals {
            ops: done,
            seconds: done / report.rate,
            errors: Some(report.errors),
            clients,
            tails: report.tails.clone(),
            ..FeedTotals::default()
        });
        let seconds = match (report.arrived_s.zip(state.end_s), &state.totals) {
            (Some((arrived_s, end_s)), _) if arrived_s - end_s > 0.1 * usual_s => arrived_s - end_s,
            (_, Some(totals)) => totals.seconds - self.runs.elapsed_s().unwrap_or(0.0),
            // Some versions divide by the time that the queries took, which includes the stall before.
            _ if has_work && !state.was_silent => counts.ops / report.rate,
            _ => usual_s,
        };
        state.was_silent = !has_work;
        if !covers_run || is_first {
            counts.tails = report.tails;
        }
        // The length of a short last window is too inexact to give a rate.
        if seconds < 0.5 * usual_s && !is_first && covers_run || seconds <= 0.0 {
            return;
        }
        let end_s = state.end_s.map_or(report.arrived_s.unwrap_or(seconds), |end_s| end_s + seconds);
        let start_s = state.end_s.replace(end_s).unwrap_or(end_s - seconds);
        state.interval_s = has_work.then_some(seconds).or(state.interval_s);
        if is_first && report.arrived_s.is_none() {
            state.first = Some((seconds, counts));
        } else {
            self.runs.counts(out, start_s, end_s, counts);
        }
    }
}
