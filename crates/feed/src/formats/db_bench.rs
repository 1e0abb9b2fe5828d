//! RocksDB's db_bench, where each thread reports for itself and is silent while it is blocked.

use super::Format;
use crate::runs::{Out, Runs};
use crate::scan::{Cursor, before, past};
use hostprof_recording::{FeedEnd, FeedTotals, FeedWindow};
use std::collections::BTreeMap;

/// With `--stats_interval_seconds`, a thread looks at the clock once in this many operations.
const OPS_BETWEEN_LOOKS: f64 = 1000.0;
const MOST_THREADS: f64 = 65_536.0;

pub struct DbBench {
    pub(super) runs: Runs,
    threads: BTreeMap<u32, Thread>,
    /// No window that ended by the clock is shorter than the interval.
    shortest_s: f64,
    /// With `--stats_interval` alone, windows end by count and all hold the same.
    reported_ops: f64,
}

/// What a thread has reported so far.
#[derive(Default)]
struct Thread {
    end_s: f64,
    ops: f64,
}

impl Default for DbBench {
    fn default() -> Self {
        let runs = Runs::new("db_bench", "operations");
        Self { runs, threads: BTreeMap::new(), shortest_s: f64::MAX, reported_ops: 0.0 }
    }
}

impl Format for DbBench {
    fn line(&mut self, line: &str, out: &mut Out) -> bool {
        if let Some((thread, ops, length_s, end_s)) = report(line) {
            self.window(out, thread, ops, length_s, end_s);
        } else if let Some(rate) = before(line, " ops/sec").filter(|_| line.contains(" micros/op ")) {
            let name = line.split(" : ").next().and_then(|name| name.split_whitespace().last());
            name.inspect(|name| self.runs.label("test", name));
            // Older versions give the rate alone.
            let seconds = before(line, " seconds").or(self.runs.last_s()).unwrap_or(1.0);
            let ops = before(line, " operations").unwrap_or(rate * seconds);
            let mean_latency_us = before(line, " micros/op ");
            self.end(
                out,
                Some(FeedTotals { ops, seconds: ops / rate, mean_latency_us, ..Default::default() }),
            );
        } else {
            return line.starts_with("RocksDB:") || line.contains("... finished ");
        }
        true
    }

    fn finish(&mut self, out: &mut Out) {
        self.end(out, None);
    }

    fn advice(&self) -> &'static str {
        "give db_bench --stats_interval_seconds=1; it reports on stderr, which a pipe or a log gets only with 2>&1"
    }
}

fn report(line: &str) -> Option<(u32, f64, f64, f64)> {
    let mut row = Cursor(past(line, "... thread ")?);
    let (thread, ops) = (row.number().filter(|thread| *thread < MOST_THREADS)?, row.field(": (")?);
    let mut row = Cursor(past(row.0, "ops/second in (")?);
    let (length_s, end_s) = (row.number()?, row.field("")?);
    row.skip(")").then_some((thread as u32, ops, length_s, end_s))
}

impl DbBench {
    fn window(&mut self, out: &mut Out, lane: u32, ops: f64, length_s: f64, end_s: f64) {
        if self.threads.get(&lane).is_some_and(|thread| end_s - length_s < thread.end_s - 0.01) {
            self.end(out, None);
        }
        let thread = self.threads.entry(lane).or_default();
        let start_s = if end_s - length_s - thread.end_s < 0.01 { thread.end_s } else { end_s - length_s };
        *thread = Thread { end_s, ops: thread.ops + ops };
        let counts = |ops| FeedWindow { lane, ops, clients: Some(1), ..FeedWindow::default() };
        // A window ends at the first look after the interval, so one that ran far over did at most
        // one look's worth of work in the overrun. That places a stall within the window.
        let interval_s = self.shortest_s.floor();
        let ends_by_clock = interval_s >= 1.0 && ops != self.reported_ops;
        if ends_by_clock && length_s > 1.5 * interval_s && ops > OPS_BETWEEN_LOOKS {
            self.runs.counts(out, start_s, start_s + interval_s, counts(ops - OPS_BETWEEN_LOOKS));
            self.runs.counts(out, start_s + interval_s, end_s, counts(OPS_BETWEEN_LOOKS));
        } else {
            self.runs.counts(out, start_s, end_s, counts(ops));
        }
        (self.shortest_s, self.reported_ops) = (self.shortest_s.min(length_s), ops);
    }

    fn end(&mut self, out: &mut Out, totals: Option<FeedTotals>) {
        // In readwhilewriting and its kin, thread 0 is the background work, which the result leaves out.
        let background_lane =
            self.runs.next.labels.get("test").filter(|test| test.contains("while")).map(|_| 0);
        self.threads.retain(|lane, _| Some(*lane) != background_lane);
        if !self.threads.is_empty() {
            self.runs.label("threads", self.threads.len());
        }
        let totals = totals.filter(|totals| totals.seconds > 0.0 && totals.seconds < 1e10);
        totals.as_ref().inspect(|totals| self.last_windows(out, totals));
        let labels = self.runs.next.labels.clone();
        self.runs.end(out, FeedEnd { totals, labels, background_lane, ..FeedEnd::default() });
        *self = Self::default();
    }

    /// The threads do not report their last window, but the result shows what it held.
    fn last_windows(&mut self, out: &mut Out, totals: &FeedTotals) {
        let ops = totals.ops - self.threads.values().map(|thread| thread.ops).sum::<f64>();
        let seconds: f64 = self.threads.values().map(|thread| totals.seconds - thread.end_s).sum();
        // Threads with a set number of operations end at different times, which nothing tells.
        let ran_to_the_end =
            |thread: &Thread| (0.2..1.2).contains(&((totals.seconds - thread.end_s) / self.shortest_s));
        if ops > 0.0 && self.threads.values().all(ran_to_the_end) {
            for (&lane, thread) in &self.threads {
                let rates =
                    FeedWindow { lane, ops: ops / seconds, clients: Some(1), ..FeedWindow::default() };
                self.runs.rates(out, thread.end_s, totals.seconds, rates);
            }
        }
    }
}
