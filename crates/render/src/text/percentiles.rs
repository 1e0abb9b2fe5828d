//! Percentiles of latency. A mean of percentiles is always called that.

use crate::units::duration;
use hostprof_analyze::results::{Basis, Percentile, PercentileChange, PercentileSource, ThroughputSummary};

/// A report gives this many kinds of operation a line each.
const MOST_OPERATIONS: usize = 6;

/// Such as `latency p99`, `READ p99` or `mean of p99s`.
pub fn name(operation: Option<&str>, percentile: &str, is_averaged: bool) -> String {
    match (operation, is_averaged) {
        (None, false) => format!("latency {percentile}"),
        (None, true) => format!("mean of {percentile}s"),
        (Some(operation), false) => format!("{operation} {percentile}"),
        (Some(operation), true) => format!("mean of {operation} {percentile}s"),
    }
}

pub fn name_of_change(PercentileChange { name: it, comparison, .. }: &PercentileChange) -> String {
    let is_averaged = it.source == PercentileSource::MeanOfWindows || comparison.basis != Basis::WithinRun;
    name(it.operation.as_deref(), &format!("p{}", it.percentile), is_averaged)
}

/// A line for each kind of operation, as its name and its figures. All operations together have no name.
pub fn lines(load: &ThroughputSummary) -> Vec<(Option<&str>, String)> {
    let mut operations = Vec::from_iter(load.percentiles.iter().map(|it| it.name.operation.as_deref()));
    operations.sort_unstable();
    operations.dedup();
    let line = |operation: Option<&str>| {
        let all = load.percentiles.iter().filter(|it| it.name.operation.as_deref() == operation);
        let (averaged, mut exact): (Vec<_>, Vec<_>) =
            all.partition(|it| it.name.source == PercentileSource::MeanOfWindows);
        exact.sort_by(|a, b| a.name.percentile.total_cmp(&b.name.percentile));
        let figure = |it: &&Percentile| format!("p{} {}", it.name.percentile, duration(it.seconds));
        let list = |figures: &[&Percentile]| Vec::from_iter(figures.iter().map(figure)).join(", ");
        let has_warm_up =
            load.warm_up_s > 0.0 && exact.iter().any(|it| it.name.source == PercentileSource::Summary);
        match (exact.is_empty(), has_warm_up) {
            (true, _) => format!("{} in the average window", list(&averaged)),
            (false, true) => format!("{} with the warm-up", list(&exact)),
            (false, false) => list(&exact),
        }
    };
    operations.into_iter().take(MOST_OPERATIONS).map(|operation| (operation, line(operation))).collect()
}
