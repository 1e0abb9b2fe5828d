//! What fio says of its jobs, added up by reporting group. Groups run one after another.

use crate::scan::plain_name;
use crate::tails::{self, MICROSECONDS};
use hostprof_known::tools::fio::{ASYNCHRONOUS_ENGINES, PATTERNS};
use hostprof_recording::{FeedTotals, Tail};
use std::collections::{BTreeMap, BTreeSet};

pub const MOST_GROUPS: usize = 1000;

/// The settings of a group's jobs, which may differ among them.
#[derive(Clone, Default, PartialEq)]
pub struct Setup {
    values: BTreeMap<&'static str, BTreeSet<String>>,
    pub fixed_rate: bool,
}

impl Setup {
    /// `option` gives the value of one of a job's options.
    pub fn add<'a>(&mut self, option: impl Fn(&str) -> Option<&'a str>) {
        let pattern = option("rw").or(option("readwrite")).and_then(|rw| rw.split(':').next());
        let engine = option("ioengine").and_then(plain_name);
        // A synchronous engine ignores the depth.
        let depth = option("iodepth").filter(|_| engine.is_some_and(|it| ASYNCHRONOUS_ENGINES.contains(&it)));
        let is_number = |value: &&str| value.starts_with(|c: char| c.is_ascii_digit());
        let settings = [
            ("test", pattern.filter(|pattern| PATTERNS.contains(pattern))),
            ("bs", option("bs").filter(is_number).and_then(plain_name)),
            ("ioengine", engine),
            ("iodepth", depth.filter(is_number).and_then(plain_name)),
        ];
        for (name, value) in settings {
            let known = self.values.entry(name).or_default();
            known.extend(value.filter(|_| known.len() < 8).map(String::from));
        }
        self.fixed_rate |= option("rate").or(option("rate_iops")).is_some();
    }

    pub fn labels(&self) -> impl Iterator<Item = (&'static str, String)> {
        let known = self.values.iter().filter(|(_, values)| !values.is_empty());
        known.map(|(name, values)| (*name, Vec::from_iter(values.iter().cloned()).join("+")))
    }

    /// The requests that each job keeps in flight. None if the jobs differ in that, or do not say.
    fn depth(&self) -> Option<u32> {
        let only = |name| self.values.get(name).filter(|values| values.len() <= 1);
        only("ioengine")?;
        only("iodepth")?.first().map_or(Some(1), |depth| depth.parse().ok())
    }
}

/// One job's reads, writes or trims since its start.
#[derive(Default)]
pub struct Direction {
    pub name: &'static str,
    pub ops: f64,
    pub seconds: f64,
    pub mean_latency_us: Option<f64>,
    pub percentiles_us: Vec<(f64, f64)>,
}

/// One job, or with `group_reporting` all those of a group.
#[derive(Default)]
pub struct Job {
    pub group: usize,
    pub count: u32,
    pub has_failed: bool,
    /// Those that `continue_on_error` passed over.
    pub errors: Option<f64>,
    pub directions: Vec<Direction>,
}

/// Since the group's start.
#[derive(Clone, Default)]
pub struct Group {
    pub jobs: u32,
    pub has_failed: bool,
    pub ops: f64,
    pub seconds: f64,
    pub errors: Option<f64>,
    pub latency_sum_us: f64,
    tails: Vec<Tail>,
}

impl Group {
    pub fn add(&mut self, job: Job) {
        // Percentiles do not add up.
        self.tails.clear();
        for direction in job.directions.into_iter().filter(|it| it.ops > 0.0) {
            self.ops += direction.ops;
            self.seconds = self.seconds.max(direction.seconds);
            self.latency_sum_us += direction.ops * direction.mean_latency_us.unwrap_or(0.0);
            let is_usual =
                |(which, _): &(f64, f64)| self.jobs == 0 && [50.0, 95.0, 99.0, 99.9].contains(which);
            let percentiles = Vec::from_iter(direction.percentiles_us.into_iter().filter(is_usual));
            tails::add(&mut self.tails, direction.name, MICROSECONDS, percentiles);
        }
        self.jobs = self.jobs.saturating_add(job.count);
        self.has_failed |= job.has_failed && job.errors.is_none();
        self.errors = job.errors.map(|errors| errors + self.errors.unwrap_or(0.0)).or(self.errors);
    }

    pub fn totals(&self, setup: &Setup) -> FeedTotals {
        FeedTotals {
            ops: (self.ops - self.errors.unwrap_or(0.0)).max(0.0),
            seconds: self.seconds,
            errors: self.errors,
            clients: setup.depth().and_then(|depth| depth.checked_mul(self.jobs)),
            mean_latency_us: (self.latency_sum_us > 0.0).then(|| self.latency_sum_us / self.ops),
            tails: self.tails.clone(),
            ..FeedTotals::default()
        }
    }
}
