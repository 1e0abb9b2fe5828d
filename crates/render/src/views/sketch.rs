//! The values of a sparkline.

use hostprof_analyze::results::{Dip, ThroughputSummary};
use hostprof_analyze::stats;
use hostprof_analyze::throughput::Window;

/// Throughput in at most `most` equal steps of time, for a sparkline. While dips are few, a step
/// that holds one shows its worst window, so that none is averaged away.
pub fn sketch(load: &ThroughputSummary, dips: &[Dip], most: usize) -> Vec<Option<f64>> {
    let steps = most.min(load.windows).max(1);
    let step_s = (load.end_s - load.start_s) / steps as f64;
    // Keeps out a window that only touches the step.
    let inset_s = step_s / if load.windows > steps { 1000.0 } else { 4.0 };
    let step = |number: usize| {
        let from_s = load.start_s + number as f64 * step_s + inset_s;
        let to_s = from_s + step_s - 2.0 * inset_s;
        let windows = &load.series[load.series.partition_point(|window| window.end_s <= from_s)..];
        let rates =
            Vec::from_iter(windows.iter().take_while(|window| window.start_s < to_s).map(Window::rate));
        let shows_worst =
            dips.len() <= steps / 4 && dips.iter().any(|dip| dip.end_s > from_s && dip.start_s < to_s);
        let worst = rates.iter().copied().reduce(f64::min)?;
        Some(if shows_worst { worst } else { stats::mean(&rates) })
    };
    (0..steps).map(step).collect()
}
