//! RocksDB's db_bench, where each thread reports for itself and is silent while it is blocked.

use super::Format;
use crate::runs::{Out, Runs};
use crate::scan::{Cursor, after, before, past, plain_name};
use crate::tails::{self, MICROSECONDS};
use hostprof_known::tools;
use hostprof_recording::{Failure, FeedEnd, FeedTotals, FeedWindow};
use std::collections::BTreeMap;

/// With `--stats_interval_seconds`, a thread looks at the clock once in this many operations.
const OPS_BETWEEN_LOOKS: f64 = 1000.0;
const OPERATIONS: [&str; 7] = ["read", "write", "delete", "seek", "merge", "update", "op"];
const MOST_THREADS: f64 = 65_536.0;

pub struct DbBench {
    pub(super) runs: Runs,
    threads: BTreeMap<u32, Thread>,
    /// No window that ended by the clock is shorter than the interval.
    shortest_s: f64,
    /// With `--stats_interval` alone, windows end by count and all hold the same.
    reported_ops: f64,
    settings: Settings,
    /// The result of a benchmark, until its histograms have had time to follow.
    result: Option<FeedTotals>,
    /// The kind of operation whose histogram is being printed.
    histogram_of: Option<&'static str>,
}

/// What holds for all the benchmarks of one command.
#[derive(Default)]
struct Settings {
    entries: Option<f64>,
    value_bytes: Option<f64>,
    write_rate: Option<f64>,
    read_rate: Option<f64>,
    /// How many of the next results are of warm-up runs.
    warm_ups: f64,
}

impl Settings {
    fn line(&mut self, line: &str) -> bool {
        let amount = |name, unit| Cursor(line).field(name).filter(|_| line.contains(unit));
        if let Some(bytes) = amount("Values:", "bytes each") {
            self.value_bytes = Some(bytes);
        } else if let Some(entries) = amount("Entries:", "").filter(|_| self.value_bytes.is_some()) {
            self.entries = Some(entries);
        } else if let Some(rate) = amount("Write rate:", "bytes/second") {
            self.write_rate = Some(rate);
        } else if let Some(rate) = amount("Read rate:", "ops/second") {
            self.read_rate = Some(rate);
        } else if let Some(count) = amount("Warming up benchmark by running", "times") {
            self.warm_ups = count;
        } else {
            return false;
        }
        true
    }

    /// In readwhilewriting and its kin, the write rate is only that of the background work.
    fn rate_of(&self, test: &str) -> Option<f64> {
        let reads = ["read", "seek", "multiread"].iter().any(|start| test.starts_with(start));
        if reads { self.read_rate } else { self.write_rate }.filter(|rate| *rate > 0.0)
    }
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
        Self {
            runs,
            threads: BTreeMap::new(),
            shortest_s: f64::MAX,
            reported_ops: 0.0,
            settings: Settings::default(),
            result: None,
            histogram_of: None,
        }
    }
}

impl Format for DbBench {
    fn line(&mut self, line: &str, out: &mut Out) -> bool {
        if let Some((thread, ops, length_s, end_s)) = report(line) {
            if self.result.is_some() {
                self.finish(out);
            }
            self.window(out, thread, ops, length_s, end_s);
        } else if let Some(rate) = before(line, " ops/sec").filter(|_| line.contains(" micros/op ")) {
            self.result(line, rate, out);
        } else if self.histogram_line(line) {
            return true;
        } else if is_fatal(line)
            && (self.runs.is_active()
                || out.hints.tool == Some("db_bench")
                || line.starts_with("open error: "))
        {
            if self.result.is_some() {
                self.finish(out);
            }
            // Each thread may print one.
            (self.runs.trouble, self.runs.announced) = (Some(Failure::FatalError), !self.runs.is_open());
        } else if line.starts_with("RocksDB:")
            || line.starts_with("DB path: [")
            || line.contains("... finished ")
        {
            // The path is on stdout, which may land after the reports that follow it.
            if line.starts_with("RocksDB:") || self.result.is_some() {
                self.finish(out);
            }
            self.runs.announced = !self.runs.is_open();
        } else {
            return self.settings.line(line);
        }
        true
    }

    fn finish(&mut self, out: &mut Out) {
        let totals = self.result.take();
        self.end(out, totals);
    }

    fn advice(&self) -> &'static str {
        tools::db_bench::DB_BENCH.advice
    }
}

/// Such as `put error: IO error: No space left on device`, after which db_bench exits.
fn is_fatal(line: &str) -> bool {
    const CALLS: [&str; 12] = [
        "open",
        "put",
        "put or merge",
        "putmany",
        "get",
        "getmany",
        "Get returned an",
        "MultiGet returned an",
        "merge",
        "del",
        "delete",
        "deleterange",
    ];
    line.contains(" error: ") && line.split_once(" error: ").is_some_and(|(call, _)| CALLS.contains(&call))
}

fn report(line: &str) -> Option<(u32, f64, f64, f64)> {
    let mut row = Cursor(past(line, "... thread ")?);
    let (thread, ops) = (row.number().filter(|thread| *thread < MOST_THREADS)?, row.field(": (")?);
    let mut row = Cursor(past(row.0, "ops/second in (")?);
    let (length_s, end_s) = (row.number()?, row.field("")?);
    row.skip(")").then_some((thread as u32, ops, length_s, end_s))
}

impl DbBench {
    fn result(&mut self, line: &str, rate: f64, out: &mut Out) {
        if self.result.is_some() {
            self.finish(out);
        }
        let name = line.split(" : ").next().and_then(|name| plain_name(name.split_whitespace().last()?));
        let name = name.unwrap_or("benchmark");
        self.runs.label(
            "test",
            if self.settings.warm_ups > 0.0 { format!("{name} warm-up") } else { name.into() },
        );
        self.settings.warm_ups -= 1.0;
        let limit = self.settings.rate_of(name);
        for (key, value) in
            [("entries", self.settings.entries), ("value_bytes", self.settings.value_bytes), ("rate", limit)]
        {
            value.inspect(|value| self.runs.label(key, value));
        }
        // Older versions give the rate alone.
        let seconds = before(line, " seconds").or(self.runs.last_s()).unwrap_or(1.0);
        let ops = before(line, " operations").unwrap_or(rate * seconds);
        let totals = FeedTotals { ops, seconds: ops / rate, ..FeedTotals::default() };
        // At a set rate its micros/op holds the wait for the rate limiter, and is no latency.
        let mean_latency_us = before(line, " micros/op ").filter(|_| limit.is_none());
        self.result = Some(FeedTotals { mean_latency_us, ..totals });
    }

    /// What `--histogram` prints after a result. The database's own statistics have such lines too.
    fn histogram_line(&mut self, line: &str) -> bool {
        let Some(totals) = &mut self.result else { return false };
        if let Some(name) = line.strip_prefix("Microseconds per ") {
            self.histogram_of = OPERATIONS.into_iter().find(|known| name.strip_suffix(':') == Some(known));
        } else if line.starts_with("Count: ") && self.histogram_of.is_some() {
            totals.mean_latency_us = totals.mean_latency_us.or(after(line, "Average:"));
        } else if let Some(list) = line.strip_prefix("Percentiles:") {
            let Some(operation) = self.histogram_of.take() else { return false };
            let list = list.replace(" P", ",P");
            tails::add(&mut totals.tails, operation, MICROSECONDS, tails::listed(&list, ':'));
        } else {
            return false;
        }
        true
    }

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
        let fixed_rate = self.runs.next.labels.contains_key("rate");
        self.runs.end(out, FeedEnd { background_lane, fixed_rate, ..self.runs.ending(totals) });
        *self = Self { settings: std::mem::take(&mut self.settings), ..Self::default() };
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
