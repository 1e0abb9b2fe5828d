//! The statistics that sysbench prints at its end and at each checkpoint. Their counts start anew
//! after a checkpoint, but their time does not.

use crate::runs::{Out, Runs, SHORTEST_WINDOW_S, latency_us};
use crate::scan::{after, before, leading, past};
use hostprof_recording::{FeedTotals, FeedWindow};

#[derive(Default)]
pub struct Summary {
    /// With the events as `ops`.
    totals: FeedTotals,
    transactions: Option<f64>,
    mebibytes_per_s: Option<f64>,
    reads: Option<f64>,
    writes: Option<f64>,
    percentile: Option<f64>,
}

impl Summary {
    pub fn line(&mut self, line: &str) -> bool {
        let totals = &mut self.totals;
        let milliseconds = |marker| latency_us(past(line, marker).and_then(in_milliseconds));
        if let Some(count) = after(line, "transactions:") {
            self.transactions = Some(count);
        } else if let Some(count) = after(line, "queries:").or(after(line, "read/write requests:")) {
            totals.queries = Some(count);
        } else if let Some(count) = after(line, "ignored errors:").or(after(line, "deadlocks:")) {
            totals.errors = Some(count);
        } else if let Some(seconds) = after(line, "total time:").or(after(line, "time elapsed:")) {
            totals.seconds = seconds;
        } else if let Some(count) = after(line, "total number of events:") {
            totals.ops = count;
        } else if let Some(rate) = after(line, "MiB/s:").or(before(line, "MiB/s")) {
            *self.mebibytes_per_s.get_or_insert(0.0) += rate;
        } else if let Some(count) = after(line, "read:") {
            self.reads = Some(count);
        } else if let Some(count) = after(line, "write:") {
            self.writes = Some(count);
        } else if line.contains("avg:") {
            totals.mean_latency_us = milliseconds("avg:");
        } else if let Some(percentile) = before(line, "th percentile:").or(before(line, "percentile:")) {
            totals.percentile_latency_us = milliseconds("percentile:");
            self.percentile = Some(percentile);
        } else {
            return false;
        }
        true
    }

    /// False if it was cut off before its count.
    pub fn has_count(&self) -> bool {
        self.transactions.or(self.mebibytes_per_s).is_some() || self.totals.ops > 0.0
    }

    /// The unit, and the work of a summary that covers this many seconds.
    fn work(&self, seconds: f64) -> (&'static str, f64) {
        match (self.mebibytes_per_s, self.transactions) {
            (Some(rate), _) => ("MiB", rate * seconds),
            (None, Some(transactions)) => ("transactions", transactions),
            (None, None) => ("events", self.totals.ops),
        }
    }

    fn mix(&self) -> Option<&'static str> {
        mix(self.reads?, self.writes?, self.totals.queries? / self.transactions?)
    }
}

/// The totals of a run's summaries. Where it has no interval reports, its checkpoints serve as those.
pub fn add_up(parts: Vec<Summary>, runs: &mut Runs, out: &mut Out) -> Option<FeedTotals> {
    let last = parts.last()?;
    runs.next.unit = last.work(0.0).0.into();
    runs.next.percentile = last.percentile.or(runs.next.percentile);
    parts[0].mix().filter(|_| !out.hints.labels.contains_key("test")).inspect(|mix| runs.label("mix", mix));
    let are_windows = parts.len() > 1 && !runs.is_open();
    let (mut sum, mut latency_sum_us) = (FeedTotals::default(), Some(0.0));
    let add = |sum: Option<f64>, part: Option<f64>| part.map(|part| part + sum.unwrap_or(0.0));
    for part in &parts {
        let FeedTotals { seconds: end_s, queries, errors, mean_latency_us, percentile_latency_us, .. } =
            part.totals;
        let (_, ops) = part.work(end_s - sum.seconds);
        if are_windows && end_s - sum.seconds >= SHORTEST_WINDOW_S {
            let counts = FeedWindow {
                ops,
                queries,
                errors,
                mean_latency_us,
                percentile_latency_us,
                ..Default::default()
            };
            runs.counts(out, sum.seconds, end_s, counts);
        }
        if ops > 0.0 {
            latency_sum_us = latency_sum_us.zip(mean_latency_us).map(|(sum, mean)| sum + mean * ops);
        }
        (sum.ops, sum.seconds) = (sum.ops + ops, end_s);
        (sum.queries, sum.errors) = (add(sum.queries, queries), add(sum.errors, errors));
    }
    Some(match &parts[..] {
        [only] => FeedTotals { ops: sum.ops, ..only.totals.clone() },
        _ => FeedTotals {
            mean_latency_us: latency_sum_us.filter(|_| sum.ops > 0.0).map(|us| us / sum.ops),
            ..sum
        },
    })
}

/// The output does not name the test, so this is all that tells the tests of one log apart.
pub fn mix(reads: f64, writes: f64, queries_per_transaction: f64) -> Option<&'static str> {
    let is_single = queries_per_transaction < 1.5;
    queries_per_transaction.is_finite().then_some(())?;
    match (reads > 0.0, writes > 0.0) {
        (true, true) => Some("read-write"),
        (true, false) => Some(if is_single { "single reads" } else { "read-only" }),
        (false, true) => Some(if is_single { "single writes" } else { "write-only" }),
        (false, false) => None,
    }
}

/// One build of 0.5 prints microseconds.
pub fn in_milliseconds(text: &str) -> Option<f64> {
    leading(text).map(|(number, unit)| if unit.starts_with("us") { number / 1e3 } else { number })
}
