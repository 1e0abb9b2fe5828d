//! The part of a recording that figures are worked out over.

use crate::threads::{ClassSeconds, Profile, Role, ThreadTotals, Threads, metric_seconds};
use crate::throughput::{Run, Work};
use hostprof_recording::{Metric, Recording, Ticks};
use std::sync::{Arc, OnceLock};

/// Some ticks of one recording, and the work done in just those ticks.
#[derive(Clone)]
pub struct Span<'a> {
    pub(crate) recording: &'a Recording,
    pub(crate) threads: &'a Threads<'a>,
    pub(crate) ticks: Vec<Ticks>,
    /// None with no feed.
    pub(crate) work: Option<Work>,
    /// All runs of the load in the recording, for the work of times other than ticks. It may be empty.
    pub(crate) runs: &'a [Run],
    /// Adding up thread time is most of an analysis, so a span and its clones do it once.
    totals: Arc<OnceLock<Option<ThreadTotals>>>,
}

impl<'a> Span<'a> {
    pub fn new(threads: &'a Threads<'a>, ticks: Vec<Ticks>, work: Option<Work>) -> Self {
        Self { recording: threads.recording, threads, ticks, work, runs: &[], totals: Arc::default() }
    }

    pub(crate) fn among(self, runs: &'a [Run]) -> Self {
        Self { runs, ..self }
    }

    /// All of a recording, with no work.
    pub fn whole(threads: &'a Threads<'a>) -> Self {
        Self::new(threads, Vec::from([threads.recording.ticks()]), None)
    }

    pub fn seconds(&self) -> f64 {
        self.ticks.iter().map(|ticks| self.recording.seconds(ticks.clone())).sum()
    }

    /// The units of work done. 0 with no feed.
    pub fn ops(&self) -> f64 {
        self.work.as_ref().map_or(0.0, |work| work.ops)
    }

    /// None if thread time was not measured.
    pub fn profile(&self) -> Option<Profile> {
        self.threads.profile_from(&self.ticks, self.totals())
    }

    pub(crate) fn class_seconds(&self, role: Option<Role>) -> Option<ClassSeconds> {
        self.threads.class_seconds_from(&self.ticks, self.totals(), role)
    }

    /// None if the scheduler was not traced.
    pub(crate) fn totals(&self) -> Option<&ThreadTotals> {
        self.totals.get_or_init(|| self.threads.totals(&self.ticks)).as_ref()
    }

    pub(crate) fn metric_seconds(&self, metric: &Metric) -> Option<f64> {
        metric_seconds(self.recording, metric, &self.ticks)
    }
}
