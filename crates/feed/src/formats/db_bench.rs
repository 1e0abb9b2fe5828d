//! RocksDB's db_bench, where each thread reports for itself and is silent while it is blocked.

use super::Format;
use crate::runs::{Out, Runs};
use crate::scan::{Cursor, before, past};
use hostprof_recording::{FeedTotals, FeedWindow};
use std::collections::BTreeMap;

/// With `--stats_interval_seconds`, a thread looks at the clock once in this many operations.
const OPS_BETWEEN_LOOKS: f64 = 1000.0;
const MOST_THREADS: f64 = 65_536.0;

pub struct DbBench {
    pub(super) runs: Runs,
    /// The end of each thread's last window.
    thread_ends_s: BTreeMap<u32, f64>,
    /// No window that ended by the clock is shorter than the interval.
    shortest_s: f64,
    /// With `--stats_interval` alone, windows end by count and all hold the same.
    reported_ops: f64,
}

impl Default for DbBench {
    fn default() -> Self {
        let runs = Runs::new("db_bench", "operations");
        Self { runs, thread_ends_s: BTreeMap::new(), shortest_s: f64::MAX, reported_ops: 0.0 }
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
        if self.thread_ends_s.get(&lane).is_some_and(|last_s| end_s - length_s < last_s - 0.01) {
            self.end(out, None);
        }
        let last_s =
            self.thread_ends_s.insert(lane, end_s).filter(|last_s| (end_s - length_s - last_s).abs() < 0.01);
        let start_s = last_s.unwrap_or(end_s - length_s);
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
        if !self.thread_ends_s.is_empty() {
            self.runs.label("threads", self.thread_ends_s.len());
        }
        self.runs.end_with(out, totals);
        *self = Self::default();
    }
}
