//! Load generators never start or stop at one moment. Their sum climbs and falls while they do,
//! which says nothing about the server.

use super::Window;
use super::reports::FeedReports;

/// Generators this far apart, or two of their windows if that is more, were started or stopped together.
const LONGEST_STEP_S: f64 = 2.0;
/// Where less than this share of the time would be left, the staircase is the experiment.
const LEAST_SHARE_KEPT: f64 = 0.25;

/// Drops the windows of the sum in which the generators were coming or going. Returns their seconds.
pub(super) fn trim(sum: &mut Vec<Window>, generators: &[&FeedReports]) -> f64 {
    let (Some(&first), Some(&last), [_, _, ..]) = (sum.first(), sum.last(), generators) else { return 0.0 };
    let reports = || generators.iter().filter(|generator| !generator.summary_only);
    let first_windows = reports().flat_map(|generator| &generator.lanes).map(|lane| lane[0].seconds());
    let step_s = LONGEST_STEP_S.max(2.0 * first_windows.reduce(f64::min).unwrap_or(0.0));
    let all_started_s = last_of_chain(first.start_s, reports().map(|generator| generator.start_s), step_s);
    // The work that a failed generator did not do is a real loss. Negated, ends chain as starts do.
    let ends = reports().filter(|generator| generator.failure.is_none()).map(|generator| -generator.end_s);
    let first_stopped_s = -last_of_chain(-last.end_s, ends, step_s);

    let is_full = |window: &Window| {
        let slack_s = 0.02 * window.seconds();
        window.start_s >= all_started_s - slack_s && window.end_s <= first_stopped_s + slack_s
    };
    let seconds = |full| sum.iter().filter(|it| is_full(it) == full).map(Window::seconds).sum::<f64>();
    let (kept_s, dropped_s) = (seconds(true), seconds(false));
    if dropped_s == 0.0 || kept_s < LEAST_SHARE_KEPT * (kept_s + dropped_s) {
        return 0.0;
    }
    sum.retain(is_full);
    dropped_s
}

/// The latest moment that is reached from `from_s` in steps of at most `step_s`.
fn last_of_chain(from_s: f64, moments: impl Iterator<Item = f64>, step_s: f64) -> f64 {
    let mut moments = Vec::from_iter(moments);
    moments.sort_by(f64::total_cmp);
    let step =
        |reached_s: f64, at_s: f64| if at_s - reached_s <= step_s { reached_s.max(at_s) } else { reached_s };
    moments.into_iter().fold(from_s, step)
}
