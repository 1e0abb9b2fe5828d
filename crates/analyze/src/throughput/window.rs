//! Work over a span of time, and the one way in which it is cut and added.

use hostprof_recording::{FeedTotals, FeedWindow};
use serde::{Deserialize, Serialize};

/// Times are seconds from the start of the recording. `ops`, `queries` and `errors` are counts.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Window {
    pub start_s: f64,
    pub end_s: f64,
    pub ops: f64,
    pub queries: Option<f64>,
    pub errors: Option<f64>,
    pub clients: Option<f64>,
    pub mean_latency_s: Option<f64>,
    /// Percentiles do not add: over several windows this is their mean, weighted by work.
    pub percentile_latency_s: Option<f64>,
}

impl Window {
    pub fn seconds(&self) -> f64 {
        self.end_s - self.start_s
    }

    pub fn rate(&self) -> f64 {
        self.ops / self.seconds()
    }

    /// What `windows`, which are in order, hold of a span. None if they cover none of it.
    pub fn cut(windows: &[Self], from_s: f64, to_s: f64) -> Option<Self> {
        let mut sum = Sum::default();
        let covered = sum.add(windows, from_s, to_s);
        (covered > 0.0).then(|| sum.over(to_s - covered, to_s))
    }

    pub(super) fn reported(window: &FeedWindow) -> Self {
        Self {
            start_s: window.start_us as f64 / 1e6,
            end_s: window.end_us as f64 / 1e6,
            ops: window.ops,
            queries: window.queries,
            errors: window.errors,
            clients: window.clients.map(f64::from),
            mean_latency_s: window.mean_latency_us.map(|us| us / 1e6),
            percentile_latency_s: window.percentile_latency_us.map(|us| us / 1e6),
        }
    }

    pub(super) fn whole_run(totals: &FeedTotals, end_s: f64) -> Self {
        Self {
            start_s: end_s - totals.seconds,
            end_s,
            ops: totals.ops,
            queries: totals.queries,
            errors: totals.errors,
            clients: totals.clients.map(f64::from),
            mean_latency_s: totals.mean_latency_us.map(|us| us / 1e6),
            percentile_latency_s: totals.percentile_latency_us.map(|us| us / 1e6),
        }
    }
}

/// A sum of parts of windows. The work of a window is taken to be spread evenly over it.
#[derive(Clone, Copy, Default)]
pub(super) struct Sum {
    ops: f64,
    queries: Option<f64>,
    errors: Option<f64>,
    client_seconds: Option<f64>,
    mean_latency: WeightedMean,
    percentile_latency: WeightedMean,
}

impl Sum {
    /// Adds what of `windows`, which are in order, lies in a span. Returns the seconds that they cover.
    pub fn add(&mut self, windows: &[Window], from_s: f64, to_s: f64) -> f64 {
        let first = windows.partition_point(|window| window.end_s <= from_s);
        let mut covered = 0.0;
        for window in windows[first..].iter().take_while(|window| window.start_s < to_s) {
            let seconds = (window.end_s.min(to_s) - window.start_s.max(from_s)).max(0.0);
            let share = seconds / window.seconds();
            covered += seconds;
            self.ops += window.ops * share;
            add_to(&mut self.queries, window.queries, share);
            add_to(&mut self.errors, window.errors, share);
            add_to(&mut self.client_seconds, window.clients, seconds);
            self.mean_latency.add(window.mean_latency_s, window.ops * share);
            self.percentile_latency.add(window.percentile_latency_s, window.ops * share);
        }
        covered
    }

    pub fn over(self, start_s: f64, end_s: f64) -> Window {
        Window {
            start_s,
            end_s,
            ops: self.ops,
            queries: self.queries,
            errors: self.errors,
            clients: self.client_seconds.map(|sum| sum / (end_s - start_s)),
            mean_latency_s: self.mean_latency.value(),
            percentile_latency_s: self.percentile_latency.value(),
        }
    }
}

fn add_to(sum: &mut Option<f64>, value: Option<f64>, factor: f64) {
    if let Some(value) = value {
        *sum.get_or_insert(0.0) += value * factor;
    }
}

#[derive(Clone, Copy, Default)]
struct WeightedMean {
    sum: f64,
    weight: f64,
}

impl WeightedMean {
    fn add(&mut self, value: Option<f64>, weight: f64) {
        if let Some(value) = value {
            self.sum += value * weight;
            self.weight += weight;
        }
    }

    fn value(self) -> Option<f64> {
        (self.weight > 0.0).then(|| self.sum / self.weight)
    }
}
