//! go-ycsb, whose rows are cumulative: one for each type of operation, in a batch every interval.

use super::Format;
use super::ycsb_workload::{OPERATIONS, Workload, label_mix};
use crate::runs::{Out, Runs};
use crate::scan::{after, past};
use crate::tails::{self, MICROSECONDS};
use hostprof_known::tools;
use hostprof_recording::{FeedTotals, FeedWindow, Tail};
use std::collections::{BTreeMap, BTreeSet};

const MOST_TYPES: usize = 64;

pub struct GoYcsb {
    pub(super) runs: Runs,
    /// The count and the summed microseconds of each type.
    types: BTreeMap<String, (f64, f64)>,
    batch: BTreeSet<String>,
    batch_s: f64,
    reported: Sums,
    /// The next batch is the totals of the run.
    finished: bool,
    /// The percentiles of the whole run. Earlier rows also count from the start, so they say nothing about a
    /// window.
    tails: Vec<Tail>,
    workload: Workload,
    /// The attempts at the last batch, if they were all that were asked for.
    completed: Option<f64>,
}

#[derive(Clone, Copy, Default)]
struct Sums {
    seconds: f64,
    ops: f64,
    errors: f64,
    latency_us: f64,
}

impl Default for GoYcsb {
    fn default() -> Self {
        let (types, batch, reported) = Default::default();
        let runs = Runs::new("go-ycsb", "operations");
        Self {
            runs,
            types,
            batch,
            batch_s: 0.0,
            reported,
            finished: false,
            tails: Vec::new(),
            workload: Workload::default(),
            completed: None,
        }
    }
}

impl Format for GoYcsb {
    fn line(&mut self, line: &str, out: &mut Out) -> bool {
        if let Some((name, seconds, count, mean_us)) = row(line) {
            if self.batch.contains(name) {
                self.report(out);
            }
            if self.types.get(name).is_some_and(|(earlier, _)| count < *earlier) {
                self.finish(out);
            }
            if self.finished && (name == "TOTAL" || OPERATIONS.contains(&name)) {
                let operation = if name == "TOTAL" { "" } else { name };
                tails::add(&mut self.tails, operation, MICROSECONDS, tails::listed(line, ':'));
            }
            let is_known = self.types.contains_key(name);
            if is_known || self.types.len() < MOST_TYPES {
                self.types.insert(name.into(), (count, count * mean_us));
                self.batch.insert(name.into());
                self.batch_s = self.batch_s.max(seconds);
            }
            if is_known && self.batch.len() == self.types.len() && !self.finished {
                self.report(out);
            }
        } else if line.contains("Run finished, takes") {
            self.report(out);
            self.finished = true;
        } else if line.contains("** properties **") {
            self.finish(out);
            self.runs.announce(out);
        } else if let Some((key, value)) = line.split_once("\"=\"").filter(|_| self.runs.announced) {
            let key = key.rsplit('"').next().unwrap_or_default();
            self.workload.set(key, value.trim_end_matches('"'), &mut self.runs);
        } else {
            return false;
        }
        true
    }

    fn finish(&mut self, out: &mut Out) {
        self.report(out);
        self.end(out, None);
    }

    fn advice(&self) -> &'static str {
        tools::go_ycsb::GO_YCSB.advice
    }
}

impl GoYcsb {
    fn end(&mut self, out: &mut Out, totals: Option<FeedTotals>) {
        label_mix(&mut self.runs, |operation| self.types.contains_key(operation));
        self.runs.end_with(out, totals);
        self.runs.next.labels.remove("mix");
        *self = Self { runs: std::mem::replace(&mut self.runs, Self::default().runs), ..Self::default() };
    }

    fn sums(&self) -> Sums {
        let mut sums = Sums { seconds: self.batch_s, ..Sums::default() };
        for (name, (count, latency_us)) in &self.types {
            match name.as_str() {
                // These count again what the other rows count.
                "TOTAL" | "READ_MODIFY_WRITE" => {}
                _ if name.ends_with("_ERROR") => sums.errors += count,
                _ => (sums.ops, sums.latency_us) = (sums.ops + count, sums.latency_us + latency_us),
            }
        }
        sums
    }

    /// Whether the window that ends with this batch holds time after the last operation. The clock
    /// runs on while a load's tables are analysed, and nothing says when that began.
    fn is_past_the_work(&mut self, now: Sums) -> bool {
        let (attempts, then) = (now.ops + now.errors, self.reported);
        // A read-modify-write is one operation, and has counted as two.
        let operations = attempts - self.types.get("READ_MODIFY_WRITE").map_or(0.0, |(count, _)| *count);
        let is_done = self.workload.is_done_after(operations);
        let stands_still =
            self.completed == Some(attempts) || self.finished && attempts == then.ops + then.errors;
        self.completed = is_done.then_some(attempts);
        let has_slowed = (now.ops - then.ops) / (now.seconds - then.seconds) < 0.9 * then.ops / then.seconds;
        let may_hold_idle_time = if self.finished { self.workload.loads } else { is_done };
        self.runs.is_open() && (stands_still || may_hold_idle_time && has_slowed)
    }

    fn report(&mut self, out: &mut Out) {
        if std::mem::take(&mut self.batch).is_empty() {
            return;
        }
        let (now, then, clients) = (self.sums(), self.reported, self.workload.threads);
        let mean = |latency_us: f64, ops: f64| (ops > 0.0 && latency_us > 0.0).then(|| latency_us / ops);
        if self.is_past_the_work(now) {
            self.runs.complete();
        } else if !self.finished || self.runs.is_open() && now.seconds - then.seconds >= 0.5 {
            let (ops, errors) = (now.ops - then.ops, Some(now.errors - then.errors));
            let mean_latency_us = mean(now.latency_us - then.latency_us, ops);
            let counts = FeedWindow { ops, errors, mean_latency_us, clients, ..FeedWindow::default() };
            self.runs.counts(out, then.seconds, now.seconds, counts);
            self.reported = now;
        }
        if self.finished {
            let Sums { seconds, ops, errors, latency_us } = now;
            let (errors, mean_latency_us) = (Some(errors), mean(latency_us, ops));
            let tails = std::mem::take(&mut self.tails);
            let totals =
                FeedTotals { ops, seconds, errors, mean_latency_us, clients, tails, ..FeedTotals::default() };
            self.end(out, Some(totals));
        }
    }
}

fn row(line: &str) -> Option<(&str, f64, f64, f64)> {
    let seconds = after(line, "- Takes(s):")?;
    let name = line[..line.len() - past(line, "- Takes(s):")?.len()].split_whitespace().nth_back(2)?;
    Some((name, seconds, after(line, "Count:")?, after(line, "Avg(us):")?))
}
