//! A benchmark's own file, and when it ends.

use crate::segment::Segment;
use hostprof_recording::{EndReason, Entry, Feed, LONGEST_RESTART, Side, is_same_test};
use hostprof_store::PendingFile;
use std::collections::BTreeSet;
use std::time::Instant;

/// A server was idle if it used less than this much of a CPU, and this share of what another one used.
const IDLE_CORES: f64 = 0.01;
const IDLE_SHARE: f64 = 0.1;

pub struct OpenRun {
    pub segment: Segment,
    /// The feed that began it.
    pub feed: Feed,
    /// It is over when these feeds have ended.
    open: BTreeSet<u64>,
    has_work: bool,
    failed: Option<Instant>,
    opened: Instant,
    pub cpu_us: u64,
    pub has_lost_server: bool,
}

/// A run that is over, before it is decided whether to keep it.
pub struct EndedRun {
    pub file: PendingFile,
    pub reason: EndReason,
    pub has_work: bool,
    cores: f64,
}

impl EndedRun {
    /// A feed that could be of several servers is recorded with each. True if another one did the work.
    pub fn was_idle(&self, all: &[Self]) -> bool {
        let is_busier = |other: &Self| other.cores > IDLE_CORES && self.cores < IDLE_SHARE * other.cores;
        let is_same_run = |other: &Self| {
            other.file.index_entry.started_unix_us.abs_diff(self.file.index_entry.started_unix_us) < 5_000_000
        };
        self.cores < IDLE_CORES && all.iter().any(|other| is_busier(other) && is_same_run(other))
    }
}

impl OpenRun {
    pub fn new(segment: Segment, feed: Feed) -> Self {
        let (open, has_work, failed, cpu_us) = Default::default();
        Self { segment, feed, open, has_work, failed, opened: Instant::now(), cpu_us, has_lost_server: false }
    }

    /// Whether a feed that has just begun is a benchmark of its own, and so ends this one.
    pub fn yields_to(&self, feed: &Feed) -> bool {
        let is_restart = is_same_test((&self.feed.tool, &self.feed.labels), (&feed.tool, &feed.labels));
        feed.side == Side::Client && (self.feed.side == Side::Server || self.open.is_empty() && !is_restart)
    }

    pub fn add_feed(&mut self, number: u64, feed: &Feed) {
        self.segment.add_feed(number, feed);
        if feed.side == self.feed.side {
            self.open.insert(number);
        }
    }

    pub fn take_event(&mut self, entry: &Entry) {
        self.segment.take_event(entry);
        match entry {
            Entry::Window(window) => self.has_work |= self.open.contains(&window.feed),
            Entry::FeedEnd(end) if self.open.remove(&end.feed) => {
                self.has_work |= end.totals.is_some();
                self.failed = end.failure.is_some().then(Instant::now);
            }
            _ => {}
        }
    }

    /// A load that has failed may be started again, and its outage can be measured only in one file.
    pub fn is_over(&self) -> bool {
        self.open.is_empty() && self.failed.is_none_or(|failed| failed.elapsed() > LONGEST_RESTART)
    }

    pub fn end(self, reason: EndReason) -> EndedRun {
        let cores = self.cpu_us as f64 / 1e6 / self.opened.elapsed().as_secs_f64().max(1.0);
        let has_failed = self.feed.side == Side::Client && self.failed.is_some() && self.open.is_empty();
        let reason = match (self.has_lost_server, has_failed) {
            (true, _) => EndReason::TargetExited,
            (false, true) => EndReason::CommandFailed,
            (false, false) => reason,
        };
        EndedRun { file: self.segment.into_file(), reason, has_work: self.has_work, cores }
    }
}
