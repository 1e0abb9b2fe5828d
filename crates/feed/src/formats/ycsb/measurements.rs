//! What YCSB measures for each type of operation, in a status line's brackets and in its summary.

use crate::formats::ycsb_workload::OPERATIONS;
use crate::scan::{after, leading_localized, past};
use crate::tails::{self, MICROSECONDS, MILLISECONDS};
use hostprof_recording::{FeedTotals, Tail};
use std::collections::BTreeMap;

const MOST_TYPES: usize = 64;

#[derive(PartialEq)]
enum Kind {
    Work,
    /// `READ-FAILED` or, with `reportlatencyforeacherror`, a name such as `READ-NOT_FOUND`.
    Failed,
    /// It times again what another has timed, or is no operation.
    Other,
}

fn kind(name: &str) -> Kind {
    let others = ["CLEANUP", "VERIFY", "Intended-", "READ-MODIFY-WRITE", "OVERALL", "TOTAL_GC"];
    if others.iter().any(|other| name.starts_with(other)) {
        Kind::Other
    } else if name.ends_with("-FAILED")
        || name.split_once('-').is_some_and(|(of, _)| OPERATIONS.contains(&of))
    {
        Kind::Failed
    } else {
        Kind::Work
    }
}

/// Whether the percentiles of this type are kept. `Intended-` ones count from when a request was due.
fn has_tail(name: &str) -> bool {
    let operation = name.strip_prefix("Intended-").unwrap_or(name);
    OPERATIONS.contains(&operation) || operation == "READ-MODIFY-WRITE"
}

#[derive(Default)]
pub struct Latency {
    count: f64,
    sum_us: f64,
}

impl Latency {
    fn add(&mut self, count: f64, mean_us: f64) {
        (self.count, self.sum_us) = (self.count + count, self.sum_us + count * mean_us);
    }

    pub fn mean_us(&self) -> Option<f64> {
        (self.count > 0.0).then(|| self.sum_us / self.count)
    }
}

#[derive(Default)]
pub struct Brackets {
    pub latency: Latency,
    pub tails: Vec<Tail>,
    /// The shortest time that a thread took to clean up.
    pub cleanup_s: Option<f64>,
    has_work: bool,
    failed: f64,
    /// The measurement types `timeseries` and `histogram` print no counts.
    has_uncounted_failures: bool,
}

impl Brackets {
    pub fn of(line: &str) -> Self {
        let mut all = Self::default();
        for bracket in past(line, " operations;").unwrap_or_default().split('[').skip(1) {
            let name = bracket.split([':', ' ']).next().unwrap_or_default();
            let count = after(bracket, "Count=");
            let mean_us = past(bracket, "Avg=").or(past(bracket, "Latency(us)=")).and_then(leading_localized);
            if has_tail(name) {
                tails::add(&mut all.tails, name, MICROSECONDS, tails::listed(bracket, '='));
            }
            match (kind(name), count) {
                (_, Some(0.0)) => {}
                (Kind::Work, _) => {
                    all.has_work = true;
                    mean_us.inspect(|mean_us| all.latency.add(count.unwrap_or(1.0), *mean_us));
                }
                (Kind::Failed, Some(count)) => all.failed += count,
                (Kind::Failed, None) => all.has_uncounted_failures = true,
                (Kind::Other, _) if name == "CLEANUP" => {
                    all.cleanup_s = after(bracket, "Min=").or(mean_us).map(|us| us / 1e6)
                }
                (Kind::Other, _) => {}
            }
        }
        all
    }

    /// How many of a window's attempts failed. None if the line does not say.
    pub fn failures(&self, attempts: f64) -> Option<f64> {
        match (self.has_uncounted_failures, self.has_work) {
            (false, _) => Some(self.failed),
            (true, false) => Some(attempts),
            (true, true) => None,
        }
    }
}

#[derive(Default)]
pub struct Summary {
    seconds: f64,
    attempts_per_s: Option<f64>,
    /// By the type of operation.
    counts: BTreeMap<String, f64>,
    /// The operations that returned anything but OK. Old versions have no `-FAILED` types.
    bad_returns: f64,
    tails: Vec<Tail>,
    latency: Latency,
}

impl Summary {
    pub fn lasting(seconds: f64) -> Self {
        Self { seconds, ..Self::default() }
    }

    /// Reads a line such as `[READ], Operations, 20000`.
    pub fn line(&mut self, line: &str) -> bool {
        let Some((name, rest)) = line.split_once("], ") else { return false };
        let Some(((_, name), (figure, value))) = name.rsplit_once('[').zip(rest.split_once(", ")) else {
            return false;
        };
        // Java prints a large double with an exponent.
        let Some(value) = value.trim().parse::<f64>().ok().filter(|value| (0.0..1e18).contains(value)) else {
            return false;
        };
        if has_tail(name) && figure.contains("PercentileLatency") {
            let unit_us = if figure.ends_with("(ms)") { MILLISECONDS } else { MICROSECONDS };
            tails::add(&mut self.tails, name, unit_us, tails::named(figure).zip(Some(value)));
        }
        match (figure, kind(name)) {
            ("Throughput(ops/sec)", _) if name == "OVERALL" => self.attempts_per_s = Some(value),
            (_, Kind::Other) | ("Return=OK" | "Return=BATCHED_OK" | "Return=0", _) => {}
            ("Operations", _) if self.counts.len() < MOST_TYPES => {
                *self.counts.entry(name.into()).or_default() = value
            }
            ("AverageLatency(us)", Kind::Work) => {
                self.latency.add(self.counts.get(name).copied().unwrap_or(0.0), value)
            }
            _ if figure.starts_with("Return=") => self.bad_returns += value,
            _ => {}
        }
        true
    }

    pub fn ran(&self, operation: &str) -> bool {
        self.counts.contains_key(operation)
    }

    /// None if it was cut off before its throughput.
    pub fn totals(&self) -> Option<FeedTotals> {
        let failed = self.counts.iter().filter(|(name, _)| kind(name) == Kind::Failed);
        let errors = failed.fold(0.0, |sum, (_, count)| sum + count).max(self.bad_returns);
        Some(FeedTotals {
            ops: ((self.attempts_per_s? * self.seconds).round() - errors).max(0.0),
            seconds: self.seconds,
            errors: Some(errors),
            mean_latency_us: self.latency.mean_us(),
            tails: self.tails.clone(),
            ..FeedTotals::default()
        })
    }
}
