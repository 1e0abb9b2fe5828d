//! memtier_benchmark. It prints once a second, but labels each line with the mean running time of
//! its threads, which lags when some have finished. So lines are counted, and totals subtracted.

use super::Format;
use crate::runs::{Out, Runs, latency_us};
use crate::scan::{Cursor, after, before, past};
use hostprof_recording::{FeedTotals, FeedWindow};

pub struct Memtier {
    pub(super) runs: Runs,
    previous: Option<Progress>,
    /// The run has ended, and the table of totals is still to come.
    has_reported: bool,
}

#[derive(Clone, Copy)]
struct Progress {
    run: f64,
    at_s: f64,
    total: f64,
    mean_rate: f64,
    rate: f64,
}

impl Default for Memtier {
    fn default() -> Self {
        Self { runs: Runs::new("memtier_benchmark", "operations"), previous: None, has_reported: false }
    }
}

impl Format for Memtier {
    fn line(&mut self, line: &str, out: &mut Out) -> bool {
        if line.contains("[RUN #") {
            if self.progress(line, out).is_none() && line.contains("Preparing benchmark client") {
                self.finish(out);
            }
            return true;
        }
        if line.starts_with("ALL STATS") || line.starts_with("AGGREGATED AVERAGE RESULTS") {
            self.finish(out);
            self.runs.announced = !std::mem::take(&mut self.has_reported);
            return true;
        }
        let Some(rate) =
            line.strip_prefix("Totals").filter(|_| self.runs.announced).and_then(|row| Cursor(row).number())
        else {
            return false;
        };
        self.runs.end_with(out, Some(FeedTotals { ops: rate, seconds: 1.0, ..FeedTotals::default() }));
        true
    }

    fn finish(&mut self, out: &mut Out) {
        let totals = |last: Progress| FeedTotals {
            ops: last.total,
            seconds: last.total / last.mean_rate,
            ..Default::default()
        };
        self.runs.end_with(out, self.previous.take().map(totals));
    }

    fn advice(&self) -> &'static str {
        "memtier_benchmark reports on stderr, which a pipe or a log gets only with 2>&1"
    }
}

impl Memtier {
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
        if !self.runs.is_open() {
            self.runs.label("threads", threads);
        }
        let clients =
            before(line, " conns").map(|connections| (connections * threads) as u32).filter(|n| *n > 0);
        let mean_latency_us = latency_us(latency_ms.filter(|_| ops > 0.0));
        if ops > 0.0 || threads > 0.0 {
            self.runs.counts(
                out,
                start_s,
                end_s,
                FeedWindow { ops, clients, mean_latency_us, ..Default::default() },
            );
        }
        self.previous = Some(Progress { run, at_s: end_s, total, mean_rate, rate: ops / (end_s - start_s) });
        self.has_reported = true;
        Some(())
    }
}
