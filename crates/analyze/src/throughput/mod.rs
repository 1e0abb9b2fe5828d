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

mod combine;
mod outage;
mod reports;
mod run;
mod stagger;
mod tails;
#[cfg(test)]
mod tests;
mod window;
mod windows;

pub use outage::Outage;
pub use run::{Run, UNNAMED_LOAD, Work};
pub use tails::{Tails, TimedHistogram, WindowTails};
pub use window::Window;
pub use windows::Windows;

use hostprof_recording::{Failure, Recording, Side};
use reports::FeedReports;
use serde::Serialize;
use std::collections::BTreeMap;

#[derive(Clone, Debug, Default)]
pub struct Throughput {
    /// In order of time, none overlapping another. Empty with no feed.
    pub runs: Vec<Run>,
    /// Counts taken during those runs that cannot be added to them: the server's, or in another unit.
    pub beside: Vec<Run>,
    pub failed_starts: Vec<FailedStart>,
    pub warnings: Vec<Warning>,
}

/// Something that the runs leave out.
#[derive(Clone, Debug, PartialEq)]
pub enum Warning {
    /// A tool counted in one unit while another, which is kept, counted in another.
    UnlikeUnits { tool: String, unit: String, kept_tool: String, kept_unit: String },
    /// This many starts of the load failed before their first report, and were tried again.
    RetriedStarts(usize),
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
    fn of(feed: &FeedReports, reporting: &[&FeedReports]) -> Option<Self> {
        let later = reporting.partition_point(|other| other.start_s < feed.start_s - combine::SLACK_S);
        Some(Self {
            tool: feed.header.tool.clone(),
            labels: feed.labels.clone(),
            at_s: feed.start_s,
            failure: feed.failure?.clone(),
            retried: reporting.get(later).is_some_and(|next| feed.is_like(next)),
        })
    }
}

impl Throughput {
    pub fn of(recording: &Recording) -> Self {
        let feeds = FeedReports::all(recording);
        let mut alike = BTreeMap::<(Side, &str, Option<u64>), Vec<&FeedReports>>::new();
        let failed: Vec<_> =
            feeds.iter().filter(|feed| feed.lanes.is_empty() && feed.failure.is_some()).collect();
        for feed in feeds.iter().filter(|feed| !feed.lanes.is_empty()) {
            // A server's counter already holds the work of all clients, so two of them never add up.
            let server = (feed.header.side == Side::Server).then_some(feed.header.source);
            alike.entry((feed.header.side, feed.unit, server)).or_default().push(feed);
        }
        let mut candidates: Vec<Run> =
            alike.values().flat_map(|alike| combine::runs(alike, &failed)).collect();
        candidates.sort_by(|a, b| a.side.cmp(&b.side).then(b.seconds().total_cmp(&a.seconds())));

        let is_client = |feed: &&FeedReports| feed.header.side == Side::Client;
        let reporting = Vec::from_iter(feeds.iter().filter(|it| !it.lanes.is_empty()).filter(is_client));
        let failed_starts = failed.iter().filter_map(|feed| FailedStart::of(feed, &reporting)).collect();
        let mut throughput = Self { failed_starts, ..Self::default() };
        let mut by_start = BTreeMap::<i64, Run>::new();
        let microseconds = |seconds: f64| (seconds * 1e6) as i64;
        for run in candidates {
            let earlier = by_start.range(..microseconds(run.end_s - combine::SLACK_S)).next_back();
            match earlier.filter(|(_, kept)| kept.end_s - combine::SLACK_S > run.start_s) {
                Some((_, kept)) => {
                    if kept.side == run.side {
                        throughput.warnings.push(Warning::UnlikeUnits {
                            tool: run.tool.clone(),
                            unit: run.unit.clone(),
                            kept_tool: kept.tool.clone(),
                            kept_unit: kept.unit.clone(),
                        });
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
        let retried = throughput.failed_starts.iter().filter(|start| start.retried).count();
        throughput.warnings.extend((retried > 0).then_some(Warning::RetriedStarts(retried)));
        throughput.warnings.dedup();
        throughput
    }

    /// The longest run, which stands for the recording where only one is shown.
    pub fn main(&self) -> Option<&Run> {
        self.runs.iter().rev().max_by(|a, b| a.seconds().total_cmp(&b.seconds()))
    }
}
