//! The interval of a log that has no times.

use super::line_up::{self, Period};
use super::log::Log;

/// The intervals that people give iostat and vmstat, in seconds.
const USUAL: [f64; 11] = [1.0, 2.0, 3.0, 5.0, 10.0, 15.0, 20.0, 30.0, 60.0, 300.0, 600.0];
/// With fewer different rates, they may all be whole numbers by chance.
const LEAST_RATES: usize = 8;
/// Among several intervals, one that leaves the benchmark fewer reports than this would match by chance.
const LEAST_REPORTS: f64 = 4.0;
/// A less likely interval must raise the correlation by this much.
const LEAST_GAIN: f64 = 0.02;

/// What iostat's own figures show: an amount beside its rate, or else the rates of requests, which are
/// whole numbers divided by the interval.
pub fn from_figures(log: &Log) -> Option<f64> {
    let mut lengths_s = log.lengths_s.clone();
    lengths_s.sort_by(f64::total_cmp);
    if let Some(seconds) = lengths_s.get(lengths_s.len() / 2) {
        return Some(seconds.round().clamp(1.0, 86_400.0));
    }
    let rates = Vec::from_iter(log.request_rates.iter().map(|hundredths| *hundredths as f64 / 100.0));
    let fits = |seconds: &f64| {
        let is_whole_in =
            |rate: f64, seconds: f64| (rate * seconds - (rate * seconds).round()).abs() <= 0.0051 * seconds;
        // iostat measures in hundredths of a second. Allowing for that in a long interval would fit anything.
        let errors_s: &[f64] = if *seconds <= 5.0 { &[0.0, -0.01, 0.01] } else { &[0.0] };
        let is_whole = |rate: &&f64| errors_s.iter().any(|error_s| is_whole_in(**rate, seconds + error_s));
        rates.len() >= LEAST_RATES && rates.iter().filter(is_whole).count() * 10 >= rates.len() * 7
    };
    // With a longer interval, any rate of two decimals would pass for a whole number of requests.
    USUAL.into_iter().take_while(|seconds| *seconds <= 30.0).find(fits)
}

/// Of the intervals at which the log covers the benchmark, the one at which the host's activity follows the
/// throughput best. With no such match, the benchmark's own interval or else the shortest.
pub fn guess(log: &mut Log, periods: &[Period]) -> f64 {
    let (reports, benchmark_s) =
        (log.most_reports() as f64, periods.iter().map(Period::seconds).sum::<f64>());
    let covers = |seconds: &f64, most: f64| (0.9..most).contains(&(reports * seconds / benchmark_s));
    let own_s = Some(periods[0].window_s.round()).filter(|seconds| covers(seconds, 3.0));
    let likeliest_s = own_s.or(USUAL.into_iter().find(|seconds| covers(seconds, f64::MAX))).unwrap_or(1.0);
    let mut best = (0.0, likeliest_s);
    for seconds in [likeliest_s].into_iter().chain(
        USUAL
            .into_iter()
            .filter(|it| *it != likeliest_s && covers(it, 5.0) && it * LEAST_REPORTS <= benchmark_s),
    ) {
        log.set_spans(seconds, false);
        let (start_s, end_s) = log.span_s();
        let found = line_up::by_activity(log, seconds, &periods[0], (start_s, end_s - benchmark_s));
        best = found.filter(|(_, fit)| *fit > best.0 + LEAST_GAIN).map_or(best, |(_, fit)| (fit, seconds));
    }
    best.1
}
