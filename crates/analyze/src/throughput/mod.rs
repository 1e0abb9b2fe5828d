//! Feeds as runs: load generators added up, restarts joined, and lined up with the ticks.
//!
//! ```
//! use hostprof_analyze::throughput::Throughput;
//! use hostprof_recording::{Feed, FeedWindow, Recording};
//!
//! let mut recording = Recording::default();
//! recording.feeds.push(Feed { unit: "queries".into(), ..Feed::default() });
//! recording.windows.push(FeedWindow { end_us: 2_000_000, ops: 500.0, ..FeedWindow::default() });
//! assert_eq!(Throughput::of(&recording).runs[0].mean(), 250.0);
//! ```

mod attempt;
mod combine;
mod outage;
mod run;
mod stagger;
#[cfg(test)]
mod tests;
mod window;

pub use outage::Outage;
pub use run::Run;
pub use window::Window;

use attempt::Attempt;
use hostprof_recording::{Failure, Recording, Side};
use serde::Serialize;
use std::collections::BTreeMap;

#[derive(Clone, Debug, Default)]
pub struct Throughput {
    /// In order of time, none overlapping another. Empty with no feed.
    pub runs: Vec<Run>,
    /// Counts taken during those runs that cannot be added to them: the server's, or in another unit.
    pub beside: Vec<Run>,
    pub failed_starts: Vec<FailedStart>,
    /// Sentences on what was left out.
    pub warnings: Vec<String>,
}

/// A start of a load that broke off before its first report.
#[derive(Clone, Debug, Serialize)]
pub struct FailedStart {
    pub tool: String,
    pub labels: BTreeMap<String, String>,
    pub at_s: f64,
    pub failure: Failure,
    /// The next start to report was of the same test.
    pub retried: bool,
}

impl FailedStart {
    /// `reporting` are in order of their starts.
    fn of(attempt: &Attempt, reporting: &[&Attempt]) -> Option<Self> {
        let later = reporting.partition_point(|other| other.start_s < attempt.start_s - combine::SLACK_S);
        Some(Self {
            tool: attempt.feed.tool.clone(),
            labels: attempt.labels.clone(),
            at_s: attempt.start_s,
            failure: attempt.failure?.clone(),
            retried: reporting.get(later).is_some_and(|next| attempt.is_like(next)),
        })
    }
}

impl Throughput {
    pub fn of(recording: &Recording) -> Self {
        let attempts = Attempt::all(recording);
        let mut alike = BTreeMap::<(Side, &str, Option<u64>), Vec<&Attempt>>::new();
        let failed: Vec<_> =
            attempts.iter().filter(|attempt| attempt.lanes.is_empty() && attempt.failure.is_some()).collect();
        for attempt in attempts.iter().filter(|attempt| !attempt.lanes.is_empty()) {
            // A server's counter already holds the work of all clients, so two of them never add up.
            let server = (attempt.feed.side == Side::Server).then_some(attempt.feed.source);
            alike.entry((attempt.feed.side, attempt.unit, server)).or_default().push(attempt);
        }
        let mut candidates: Vec<Run> =
            alike.values().flat_map(|alike| combine::runs(alike, &failed)).collect();
        candidates.sort_by(|a, b| a.side.cmp(&b.side).then(b.seconds().total_cmp(&a.seconds())));

        let is_client = |attempt: &&Attempt| attempt.feed.side == Side::Client;
        let reporting = Vec::from_iter(attempts.iter().filter(|it| !it.lanes.is_empty()).filter(is_client));
        let failed_starts =
            failed.iter().filter_map(|attempt| FailedStart::of(attempt, &reporting)).collect();
        let mut throughput = Self { failed_starts, ..Self::default() };
        let mut by_start = BTreeMap::<i64, Run>::new();
        let microseconds = |seconds: f64| (seconds * 1e6) as i64;
        for run in candidates {
            let earlier = by_start.range(..microseconds(run.end_s - combine::SLACK_S)).next_back();
            match earlier.filter(|(_, kept)| kept.end_s - combine::SLACK_S > run.start_s) {
                Some((_, kept)) => {
                    if kept.side == run.side {
                        throughput.warnings.push(format!(
                            "{} counted {} while {} counted {}; they cannot be added, so {} is left out.",
                            run.tool, run.unit, kept.tool, kept.unit, run.tool
                        ));
                    }
                    throughput.beside.push(run);
                }
                None => {
                    let start = (microseconds(run.start_s)..).find(|start| !by_start.contains_key(start));
                    by_start.insert(start.unwrap_or_default(), run);
                }
            }
        }
        throughput.runs = by_start.into_values().collect();
        match throughput.failed_starts.iter().filter(|start| start.retried).count() {
            0 => {}
            1 => throughput.warnings.push("One start of the load failed before its first report.".into()),
            n => {
                throughput.warnings.push(format!("{n} starts of the load failed before their first report."))
            }
        }
        throughput.warnings.dedup();
        throughput
    }

    /// The run to speak of when there is room for one: the longest.
    pub fn main(&self) -> Option<&Run> {
        self.runs.iter().rev().max_by(|a, b| a.seconds().total_cmp(&b.seconds()))
    }

    /// Work per second in each tick, over all runs in the unit of the main one.
    pub fn per_tick(&self, recording: &Recording) -> Vec<Option<f64>> {
        let mut rates = vec![None; recording.ticks().len()];
        let unit = self.main().map(|run| &run.unit);
        for run in self.runs.iter().filter(|run| Some(&run.unit) == unit) {
            for tick in run.nearby_ticks(recording) {
                rates[tick] = rates[tick].or(run.in_tick(recording, tick).map(|window| window.rate()));
            }
        }
        rates
    }
}
