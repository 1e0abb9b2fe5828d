//! What a run's generators said of the spread of their latencies.

use hostprof_recording::{FeedWindow, FineHistogram, Tail};

#[derive(Clone, Debug, Default)]
pub struct Tails {
    /// The percentiles that were printed for each window, by all generators.
    pub of_windows: Vec<WindowTails>,
    /// Empty unless every generator counted its latencies in histograms.
    pub histograms: Vec<TimedHistogram>,
    /// The percentiles of the tool's summary. Empty for several generators or starts, since percentiles do not
    /// add up.
    pub of_summary: Vec<Tail>,
}

#[derive(Clone, Debug)]
pub struct WindowTails {
    pub middle_s: f64,
    pub ops: f64,
    pub tails: Vec<Tail>,
}

/// The latencies of all operations that ended in a span.
#[derive(Clone, Debug)]
pub struct TimedHistogram {
    pub start_s: f64,
    pub end_s: f64,
    pub latencies: FineHistogram,
}

impl Tails {
    pub(super) fn add_window(&mut self, window: &FeedWindow) {
        let (start_s, end_s) = (window.start_us as f64 / 1e6, window.end_us as f64 / 1e6);
        self.add_histograms(&window.tails, start_s, end_s);
        let printed = window.tails.iter().filter(|tail| !tail.percentiles_us.is_empty());
        let tails = Vec::from_iter(printed.cloned());
        if !tails.is_empty() {
            self.of_windows.push(WindowTails { middle_s: (start_s + end_s) / 2.0, ops: window.ops, tails });
        }
    }

    pub(super) fn add_summary(&mut self, tails: &[Tail], start_s: f64, end_s: f64) {
        if self.histograms.is_empty() {
            self.add_histograms(tails, start_s, end_s);
        }
        self.of_summary = tails.to_vec();
    }

    fn add_histograms(&mut self, tails: &[Tail], start_s: f64, end_s: f64) {
        let Some(Tail { histograms, .. }) = tails.iter().find(|tail| tail.operation.is_empty()) else {
            return;
        };
        let edge = |part: usize| start_s + (end_s - start_s) * part as f64 / histograms.len() as f64;
        self.histograms.extend(histograms.iter().enumerate().map(|(part, latencies)| TimedHistogram {
            start_s: edge(part),
            end_s: edge(part + 1),
            latencies: latencies.clone(),
        }));
    }

    /// Combines the latencies of generators that ran at once.
    pub(super) fn together(parts: &[&Self]) -> Self {
        if let [only] = parts {
            return (*only).clone();
        }
        let mut all = Self::default();
        if parts.iter().all(|part| !part.of_windows.is_empty()) {
            all.of_windows.extend(parts.iter().flat_map(|part| part.of_windows.iter().cloned()));
            all.of_windows.sort_by(|a, b| a.middle_s.total_cmp(&b.middle_s));
        }
        if parts.iter().all(|part| !part.histograms.is_empty()) {
            all.histograms.extend(parts.iter().flat_map(|part| part.histograms.iter().cloned()));
        }
        all
    }

    /// Adds the latencies of the load's restart.
    pub(super) fn append(&mut self, next: Self) {
        self.of_summary.clear();
        self.of_windows.extend(next.of_windows);
        if self.histograms.is_empty() || next.histograms.is_empty() {
            self.histograms.clear();
        } else {
            self.histograms.extend(next.histograms);
        }
    }
}
