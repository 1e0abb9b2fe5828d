//! One run of a load, and its work in any part of the recording.

use super::window::Sum;
use super::{Outage, Tails, Window};
use crate::ticks;
use hostprof_known::tools::TOOLS;
use hostprof_recording::metrics::HOST_CPUS;
use hostprof_recording::{Failure, Feed, OUTSIDE_HOST_LOGS, Recording, Side, Ticks};
use serde::Serialize;
use std::collections::BTreeMap;

/// A tick's work is known if windows cover this much of it.
const LEAST_TICK_COVERAGE: f64 = 0.9;

/// What the load did in some ticks.
#[derive(Clone, Debug, Default)]
pub struct Work {
    pub ops: f64,
    /// In the plural, such as `transactions`.
    pub unit: String,
    /// Requests that the load keeps in flight, if the feed says.
    pub clients: Option<f64>,
    pub mean_latency_s: Option<f64>,
    /// The load sends at a set rate, so latency moves and throughput does not.
    pub fixed_rate: bool,
}

/// One execution of a benchmark: its generators added up, and joined to their restarts.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Run {
    pub tool: String,
    /// In the plural, such as `transactions`.
    pub unit: String,
    pub side: Side,
    /// `test` and `threads`, where the output says, and those that the user gave the feed.
    pub labels: BTreeMap<String, String>,
    /// How many load generators are added up.
    pub generators: usize,
    /// How often the load failed and was started again.
    pub restarts: usize,
    /// The seconds left out at both ends, while several generators were starting or stopping.
    pub staggered_s: f64,
    pub fixed_rate: bool,
    /// Which percentile `percentile_latency_s` is.
    pub percentile: Option<f64>,
    /// The tool printed no intervals: its one figure is the only window.
    pub summary_only: bool,
    pub start_s: f64,
    pub end_s: f64,
    /// In order, and at least one. A hole between two is a missing report, not a dip.
    pub windows: super::Windows,
    /// The tool's own figures for the whole run.
    pub totals: Option<Window>,
    #[serde(skip)]
    pub tails: Tails,
    /// Why the run broke off.
    pub failure: Option<Failure>,
    pub outages: Vec<Outage>,
}

/// The name of a load whose feed names no tool.
pub const UNNAMED_LOAD: &str = "the load";

impl Run {
    /// Such as `sysbench oltp_read_write, 16 clients`.
    pub fn name(&self) -> String {
        let test = self.labels.get("test").map(|test| format!(" {test}"));
        let plural = |threads: &str| if threads == "1" { "" } else { "s" };
        let threads = self.labels.get("threads").map(|threads| {
            // An embedded database has no clients, and a thread of memtier's has many.
            let clients = self.windows.iter().find_map(|window| window.clients);
            let tool = TOOLS.iter().find(|tool| tool.name == self.tool);
            let has_more = match clients.zip(threads.parse::<f64>().ok()) {
                Some((clients, threads)) => clients > threads * self.generators.max(1) as f64,
                None => tool.is_some_and(|tool| tool.multiplexes && tool.client_options.is_empty()),
            };
            let is_embedded = tool.is_some_and(|tool| tool.is_embedded);
            format!(
                ", {threads} {}{}",
                if has_more || is_embedded { "thread" } else { "client" },
                plural(threads)
            )
        });
        let tool = if self.tool == Feed::UNNAMED_TOOL { UNNAMED_LOAD } else { &self.tool };
        format!("{tool}{}{}", test.unwrap_or_default(), threads.unwrap_or_default())
    }

    pub fn seconds(&self) -> f64 {
        self.end_s - self.start_s
    }

    /// Work per second, over all windows.
    pub fn mean(&self) -> f64 {
        self.sum([(self.start_s, self.end_s)]).map_or(0.0, |sum| sum.rate())
    }

    /// The windows that lie at least half within a span.
    pub fn windows_in(&self, from_s: f64, to_s: f64) -> &[Window] {
        let middle = |window: &Window| (window.start_s + window.end_s) / 2.0;
        let windows = &self.windows[self.windows.partition_point(|window| middle(window) < from_s)..];
        &windows[..windows.partition_point(|window| middle(window) <= to_s)]
    }

    /// All that was reported in some spans of seconds, as one window from 0 to the time covered.
    /// Most tools print a mean latency only at their end; it stands for spans that cover half the run.
    pub fn sum(&self, spans: impl IntoIterator<Item = (f64, f64)>) -> Option<Window> {
        let mut sum = Sum::default();
        let covered: f64 = spans.into_iter().map(|(from_s, to_s)| sum.add(&self.windows, from_s, to_s)).sum();
        let mut window = (covered > 0.0).then(|| sum.over(0.0, covered))?;
        if let Some(totals) = self.totals.filter(|_| covered >= self.seconds() / 2.0) {
            window.mean_latency_s = window.mean_latency_s.or(totals.mean_latency_s);
        }
        Some(window)
    }

    /// The ticks whose middle is within a span and whose work and cost are known. Give these to `work`.
    pub fn covered_ticks(&self, recording: &Recording, from_s: f64, to_s: f64) -> Vec<Ticks> {
        let mut ranges = Vec::<Ticks>::new();
        let cpus = recording.series(&HOST_CPUS.name, "");
        let is_blank =
            |tick| cpus.is_some_and(|it| it.gaps(tick..tick + 1).any(|(_, why)| why == OUTSIDE_HOST_LOGS));
        let is_known = |tick: &usize| self.in_tick(recording, *tick).is_some() && !is_blank(*tick);
        for tick in ticks::within(recording, from_s, to_s).filter(is_known) {
            match ranges.last_mut() {
                Some(range) if range.end == tick => range.end += 1,
                _ => ranges.push(tick..tick + 1),
            }
        }
        ranges
    }

    /// The work done in just these ticks. What of them has no report counts at the rate of the rest.
    pub fn work(&self, recording: &Recording, ticks: &[Ticks]) -> Option<Work> {
        let span = |ticks: &Ticks| (recording.tick_span(ticks.start).0, recording.tick_span(ticks.end - 1).1);
        let sum = self.sum(ticks.iter().filter(|ticks| !ticks.is_empty()).map(span))?;
        let seconds: f64 = ticks.iter().map(|ticks| recording.seconds(ticks.clone())).sum();
        Some(Work {
            ops: sum.rate() * seconds,
            unit: self.unit.clone(),
            clients: sum.clients,
            mean_latency_s: sum.mean_latency_s,
            fixed_rate: self.fixed_rate,
        })
    }

    /// The figures of one tick, over the part of it that is covered. None if that is too little.
    pub fn in_tick(&self, recording: &Recording, tick: usize) -> Option<Window> {
        let (start_s, end_s) = recording.tick_span(tick);
        let mut sum = Sum::default();
        let covered = sum.add(&self.windows, start_s, end_s);
        (covered >= LEAST_TICK_COVERAGE * (end_s - start_s)).then(|| sum.over(start_s, start_s + covered))
    }
}
