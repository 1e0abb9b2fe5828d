//! The figures of a window, as a recording stores them.

use hostprof_recording::FeedWindow;

/// What is left at the end of a run may be shorter than this, which is too short to give a reliable rate.
pub const SHORTEST_WINDOW_S: f64 = 0.5;

/// Scales the counts of a window. Six digits after the point keep a file free of rounding dust.
pub fn times(window: FeedWindow, factor: f64) -> FeedWindow {
    let scale = |value: f64| (value * factor * 1e6).round() / 1e6;
    FeedWindow {
        ops: scale(window.ops),
        queries: window.queries.map(scale),
        errors: window.errors.map(scale),
        ..window
    }
}

/// A latency in microseconds. Tools print 0 or 0.001 ms for a window with no work, which is no latency.
pub fn latency_us(milliseconds: Option<f64>) -> Option<f64> {
    milliseconds
        .filter(|milliseconds| *milliseconds > 0.001)
        .map(|milliseconds| (milliseconds * 1e6).round() / 1e3)
}
