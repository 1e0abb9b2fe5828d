//! A benchmark's own file, and when it ends.

use super::part::Part;
use crate::serve::sink::Sink;
use hostprof_recording::{EndReason, Entry, Feed, Side};
use std::collections::BTreeSet;
use std::time::{Duration, Instant};

/// A load that fails and is started again within this time goes on in the same file, so that the
/// outage can be measured.
const RESTART_PATIENCE: Duration = Duration::from_secs(120);
/// A server that used less than this much of a CPU, and this share of what another did, stood by.
const IDLE_CORES: f64 = 0.01;
const IDLE_SHARE: f64 = 0.1;

pub struct Run {
    pub part: Part,
    /// The one that began it.
    pub feed: Feed,
    /// The feeds that it waits for.
    open: BTreeSet<u64>,
    has_work: bool,
    failed: Option<Instant>,
    opened: Instant,
    pub cpu_us: u64,
    pub has_lost_server: bool,
}

/// A run that is over, before it is decided whether to keep it.
pub struct Ended {
    pub sink: Sink,
    pub reason: EndReason,
    pub has_work: bool,
    cores: f64,
}

impl Ended {
    /// A feed that could be of several servers is recorded with each. This one had no part in it.
    pub fn stood_by(&self, all: &[Self]) -> bool {
        let is_busier = |other: &Self| other.cores > IDLE_CORES && self.cores < IDLE_SHARE * other.cores;
        let is_same_run = |other: &Self| {
            other.sink.card.started_unix_us.abs_diff(self.sink.card.started_unix_us) < 5_000_000
        };
        self.cores < IDLE_CORES && all.iter().any(|other| is_busier(other) && is_same_run(other))
    }
}

impl Run {
    pub fn new(part: Part, feed: Feed) -> Self {
        let (open, has_work, failed, cpu_us) = Default::default();
        Self { part, feed, open, has_work, failed, opened: Instant::now(), cpu_us, has_lost_server: false }
    }

    /// Whether a feed that has just begun is a benchmark of its own, and so ends this one.
    pub fn yields_to(&self, feed: &Feed) -> bool {
        let agrees =
            |(key, value): (&String, &String)| feed.labels.get(key).is_none_or(|other| other == value);
        let is_restart = feed.tool == self.feed.tool && self.feed.labels.iter().all(agrees);
        feed.side == Side::Client && (self.feed.side == Side::Server || self.open.is_empty() && !is_restart)
    }

    pub fn add_feed(&mut self, number: u64, feed: &Feed) {
        self.part.add_feed(number, feed);
        if feed.side == self.feed.side {
            self.open.insert(number);
        }
    }

    pub fn take_event(&mut self, entry: &Entry) {
        self.part.take_event(entry);
        match entry {
            Entry::Window(window) => self.has_work |= self.open.contains(&window.feed),
            Entry::FeedEnd(end) if self.open.remove(&end.feed) => {
                self.has_work |= end.totals.is_some();
                self.failed = end.failure.is_some().then(Instant::now);
            }
            _ => {}
        }
    }

    pub fn is_over(&self) -> bool {
        self.open.is_empty() && self.failed.is_none_or(|failed| failed.elapsed() > RESTART_PATIENCE)
    }

    pub fn end(self, reason: EndReason) -> Ended {
        let cores = self.cpu_us as f64 / 1e6 / self.opened.elapsed().as_secs_f64().max(1.0);
        let has_failed = self.feed.side == Side::Client && self.failed.is_some() && self.open.is_empty();
        let reason = match (self.has_lost_server, has_failed) {
            (true, _) => EndReason::TargetExited,
            (false, true) => EndReason::CommandFailed,
            (false, false) => reason,
        };
        Ended { sink: self.part.into_sink(), reason, has_work: self.has_work, cores }
    }
}
