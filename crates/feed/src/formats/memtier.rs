//! memtier_benchmark. It prints once a second, but labels each line with the mean running time of
//! its threads, which lags when some have finished. So lines are counted, and totals subtracted.

use super::Format;
use crate::runs::{Out, Runs, latency_us};
use crate::scan::{Cursor, after, before, past};
use crate::tails::{self, MILLISECONDS};
use hostprof_known::tools;
use hostprof_recording::{Failure, FeedEnd, FeedTotals, FeedWindow, Tail};

const CONNECTION_ERRORS: [&str; 4] =
    ["connection dropped", "Connection error: ", "connect failed", "read error: "];

pub struct Memtier {
    pub(super) runs: Runs,
    previous: Option<Progress>,
    /// The error replies of this run, which memtier counts as operations.
    errors: f64,
    lost_connection: bool,
    summary: Summary,
}

/// What is printed after the last run.
#[derive(Default)]
struct Summary {
    threads: Option<f64>,
    connections: Option<f64>,
    seconds: Option<f64>,
    /// The next table is of all runs, and not of the best or the worst.
    is_due: bool,
    /// Which of a row's numbers is the mean latency.
    latency_column: Option<usize>,
    /// The percentiles in the columns after the mean latency.
    percentiles: Vec<f64>,
    /// The commands that ran at all.
    mix: Vec<&'static str>,
}

#[derive(Clone, Copy)]
struct Progress {
    run: f64,
    at_s: f64,
    total: f64,
    mean_rate: f64,
    rate: f64,
    errors: f64,
    is_finished: bool,
}

impl Default for Memtier {
    fn default() -> Self {
        let (previous, errors, lost_connection, summary) = Default::default();
        Self {
            runs: Runs::new("memtier_benchmark", "operations"),
            previous,
            errors,
            lost_connection,
            summary,
        }
    }
}

impl Format for Memtier {
    fn line(&mut self, line: &str, out: &mut Out) -> bool {
        if line.contains("[RUN #") {
            if self.progress(line, out).is_none() && line.contains("Preparing benchmark client") {
                self.finish(out);
                self.runs.announce(out);
            }
        } else if self.runs.is_active() && line.contains("error response: -") {
            self.errors += 1.0;
        } else if self.runs.is_active() && CONNECTION_ERRORS.iter().any(|error| line.contains(error)) {
            self.lost_connection = true;
        } else {
            return self.summary_line(line, out);
        }
        true
    }

    fn finish(&mut self, out: &mut Out) {
        self.end(out, None);
    }

    fn advice(&self) -> &'static str {
        tools::memtier::MEMTIER.advice
    }
}

impl Memtier {
    fn summary_line(&mut self, line: &str, out: &mut Out) -> bool {
        let (summary, mut row) = (&mut self.summary, Cursor(line));
        if let Some(amount) = row.number() {
            match row.0.trim_ascii() {
                "Threads" => summary.threads = Some(amount),
                "Connections per thread" => summary.connections = Some(amount),
                "Seconds" => summary.seconds = Some(amount),
                _ => return false,
            }
        } else if line.ends_with("ALL STATS") || line.contains("AGGREGATED AVERAGE RESULTS") {
            summary.is_due = true;
        } else if !summary.is_due {
            return false;
        } else if row.skip("Type") {
            summary.latency_column =
                line.split_once("Latency").map(|(rates, _)| rates.matches("/sec").count());
            summary.percentiles = line.split_ascii_whitespace().filter_map(tails::named).collect();
        } else if row.skip("Totals") {
            let figures =
                Vec::from_iter(row.0.split_ascii_whitespace().map(|figure| Cursor(figure).number()));
            let latency_ms = summary.latency_column.and_then(|column| *figures.get(column)?);
            let latencies = figures.iter().skip(summary.latency_column.unwrap_or(figures.len()) + 1);
            let percentiles = summary.percentiles.iter().zip(latencies);
            let tails = tails::of(MILLISECONDS, percentiles.filter_map(|(which, ms)| Some((*which, (*ms)?))));
            self.end_with_table(out, figures.first().copied().flatten(), latency_ms, tails);
        } else if let Some(command) = ["Sets", "Gets"].into_iter().find(|command| row.skip(command)) {
            if row.number() > Some(0.0) && !summary.mix.contains(&command) {
                summary.mix.push(command);
            }
        } else {
            return false;
        }
        true
    }

    fn end_with_table(
        &mut self,
        out: &mut Out,
        rate: Option<f64>,
        latency_ms: Option<f64>,
        tails: Vec<Tail>,
    ) {
        let Summary { threads, connections, seconds, mix, .. } = std::mem::take(&mut self.summary);
        // The table of several runs is their average, and its labels would set the last one apart.
        if self.previous.is_some_and(|last| last.run > 1.0) {
            return self.end(out, None);
        }
        threads.inspect(|threads| self.runs.label("threads", threads));
        connections.inspect(|connections| self.runs.label("connections", connections));
        if !mix.is_empty() {
            self.runs.label("mix", mix.join("+"));
        }
        let seconds = seconds.unwrap_or(1.0);
        let totals = rate.map(|rate| FeedTotals {
            ops: rate * seconds,
            seconds,
            clients: threads.zip(connections).map(|(threads, connections)| (threads * connections) as u32),
            mean_latency_us: latency_us(latency_ms),
            tails,
            ..FeedTotals::default()
        });
        self.end(out, totals);
        self.runs.next.labels.clear();
    }

    fn end(&mut self, out: &mut Out, table: Option<FeedTotals>) {
        let (last, errors) = (self.previous.take(), std::mem::take(&mut self.errors));
        let is_finished = last.is_some_and(|last| last.is_finished);
        let why = if last.is_some_and(|last| last.total > 0.0) {
            Failure::ServerLost
        } else {
            Failure::NoConnection
        };
        let lost = (std::mem::take(&mut self.lost_connection) && !is_finished).then_some(why);
        let failure = lost.or(self.runs.trouble.take().filter(|_| !is_finished && self.runs.is_active()));
        let counted = last.map(|last| FeedTotals {
            ops: last.total,
            seconds: last.total / last.mean_rate,
            ..table.clone().unwrap_or_default()
        });
        let totals = counted.or(table).map(|totals| FeedTotals {
            ops: (totals.ops - errors).max(0.0),
            errors: last.map(|_| errors),
            ..totals
        });
        self.runs.end(out, FeedEnd { failure, ..self.runs.ending(totals) });
    }

    fn progress(&mut self, line: &str, out: &mut Out) -> Option<()> {
        let (run, label_s, threads) =
            (after(line, "[RUN #")?, before(line, " secs]")?, before(line, " threads")?);
        let (total, mean_rate) = (before(line, " ops,")?, after(line, "(avg:")?);
        let latency_ms = after(past(line, "ops/sec,").filter(|_| line.contains("msec latency"))?, "/sec),");
        if self.previous.is_some_and(|last| last.run != run || total < last.total) {
            self.finish(out);
        }
        let (start_s, end_s, ops) = match self.previous {
            None if label_s > 1.0 => (label_s, label_s, 0.0),
            // The threads connect before their clocks start.
            None => (1.0 - (total / mean_rate).min(1.0), 1.0, total),
            // The threads ended at some point of the last second.
            Some(last) if threads == 0.0 => {
                (last.at_s, last.at_s + ((total - last.total) / last.rate).min(1.0), total - last.total)
            }
            Some(last) => (last.at_s, label_s.max(last.at_s + 1.0), total - last.total),
        };
        // The line counts the threads that are left.
        if !self.runs.is_open() && threads > 0.0 {
            self.runs.label("threads", threads);
        }
        let errors = (self.errors - self.previous.map_or(0.0, |last| last.errors)).min(ops);
        let clients =
            before(line, " conns").map(|connections| (connections * threads) as u32).filter(|n| *n > 0);
        let mean_latency_us = latency_us(latency_ms.filter(|_| ops > 0.0));
        // A first line that is the last too, as a terminal leaves it, holds only totals.
        if (ops > 0.0 || threads > 0.0) && (threads > 0.0 || self.previous.is_some()) {
            self.runs.counts(
                out,
                start_s,
                end_s,
                FeedWindow {
                    ops: ops - errors,
                    errors: Some(errors),
                    clients,
                    mean_latency_us,
                    ..Default::default()
                },
            );
        }
        let (rate, is_finished) = (ops / (end_s - start_s), before(line, "%") >= Some(99.0));
        self.previous =
            Some(Progress { run, at_s: end_s, total, mean_rate, rate, errors: self.errors, is_finished });
        Some(())
    }
}
