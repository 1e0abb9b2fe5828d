//! One feed's entries gathered and put in order.

use super::{Tails, Window};
use crate::stats::median;
use hostprof_recording::{Failure, Feed, FeedEnd, Recording, is_same_test};
use std::collections::{BTreeMap, BTreeSet};

/// All that one feed reported. A feed is one start of one load generator.
pub(super) struct FeedReports<'a> {
    pub header: &'a Feed,
    pub unit: &'a str,
    pub labels: BTreeMap<String, String>,
    /// The windows of each part that reports by itself, such as a thread. Each is in order and not empty.
    pub lanes: Vec<Vec<Window>>,
    pub totals: Option<Window>,
    pub tails: Tails,
    pub summary_only: bool,
    pub failure: Option<&'a Failure>,
    pub fixed_rate: bool,
    pub start_s: f64,
    pub end_s: f64,
}

impl<'a> FeedReports<'a> {
    /// In order of their starts.
    pub fn all(recording: &'a Recording) -> Vec<Self> {
        let mut lanes = vec![BTreeMap::<u32, Vec<Window>>::new(); recording.feeds.len()];
        let mut tails = vec![Tails::default(); recording.feeds.len()];
        for window in recording.windows.iter().filter(|window| window.ops >= 0.0) {
            tails[window.feed as usize].add_window(&window);
            let lane = lanes[window.feed as usize].entry(window.lane).or_default();
            lane.push(Window::reported(&window));
        }
        let mut ends = vec![None; recording.feeds.len()];
        for end in &recording.feed_ends {
            ends[end.feed as usize] = Some(end);
        }
        let parts = recording.feeds.iter().zip(lanes).zip(ends).zip(tails);
        let mut feeds: Vec<_> =
            parts.map(|(((feed, lanes), end), tails)| Self::new(feed, lanes, tails, end)).collect();
        feeds.sort_by(|a, b| a.start_s.total_cmp(&b.start_s));
        let mut echoes = BTreeSet::new();
        for nested in feeds.iter().filter(|feed| feed.header.nested) {
            let nearby = feeds.partition_point(|feed| feed.start_s < nested.start_s - 1.0)
                ..feeds.partition_point(|feed| feed.start_s < nested.start_s + 1.0);
            let echo =
                nearby.into_iter().find(|index| !echoes.contains(index) && feeds[*index].echoes(nested));
            echoes.extend(echo);
        }
        feeds
            .into_iter()
            .enumerate()
            .filter(|(index, _)| !echoes.contains(index))
            .map(|(_, kept)| kept)
            .collect()
    }

    /// Whether both are of one test, as far as each says.
    pub fn is_like(&self, other: &Self) -> bool {
        is_same_test((&self.header.tool, &self.labels), (&other.header.tool, &other.labels))
    }

    /// Whether this is the output of `nested` read a second time, on its way out of the command.
    fn echoes(&self, nested: &Self) -> bool {
        let same_start = |ours: &[Window], theirs: &[Window]| {
            ours.iter().zip(theirs).take(3).all(|(a, b)| (a.ops - b.ops).abs() <= 0.02 * b.ops)
        };
        self.header.may_echo(nested.header)
            && self.lanes.first().zip(nested.lanes.first()).is_some_and(|(a, b)| same_start(a, b))
    }

    fn new(
        feed: &'a Feed,
        mut lanes: BTreeMap<u32, Vec<Window>>,
        mut tails: Tails,
        end: Option<&'a FeedEnd>,
    ) -> Self {
        lanes.retain(|lane, _| end.is_none_or(|end| end.background_lane != Some(*lane)));
        if let Some(end) = end.filter(|end| end.failures_in_ops) {
            let failed = end.totals.as_ref().and_then(|totals| totals.errors);
            lanes.values_mut().for_each(|lane| take_out_failures(lane, failed));
        }
        let mut lanes: Vec<_> = lanes.into_values().map(in_order).filter(|lane| !lane.is_empty()).collect();
        let ended_s = end.map(|end| end.at_us as f64 / 1e6);
        let totals = end.and_then(|end| end.totals.as_ref()).zip(ended_s);
        let totals = totals.map(|(totals, end_s)| Window::whole_run(totals, end_s));
        let mut totals = totals.filter(|totals| totals.seconds() > 0.0);
        if let Some((span, summary)) = totals.zip(end.and_then(|end| end.totals.as_ref())) {
            tails.add_summary(&summary.tails, span.start_s, span.end_s);
        }
        let summary_only = lanes.is_empty() && totals.is_some();
        if summary_only {
            lanes.push(Vec::from_iter(totals));
        }
        if let ([lane], Some(totals)) = (&mut lanes[..], totals) {
            lane.iter_mut().for_each(|window| window.clients = window.clients.or(totals.clients));
            trim_to_totals(lane, &totals);
            spread_errors(lane, &totals);
        }

        // A sysbench 0.5 test that opens no transactions is healthy at 0 tps.
        let mut unit = feed.unit.as_str();
        let windows = || lanes.iter().flatten();
        if windows().all(|window| window.ops == 0.0) && windows().any(|window| window.queries > Some(0.0)) {
            unit = "queries";
            for window in lanes.iter_mut().flatten().chain(&mut totals) {
                window.ops = window.queries.unwrap_or(0.0);
            }
        }

        let start_s = lanes.iter().map(|lane| lane[0].start_s).reduce(f64::min);
        let start_s = start_s.unwrap_or(feed.start_us as f64 / 1e6);
        let last_report_s = lanes.iter().flatten().map(|window| window.end_s).fold(start_s, f64::max);
        let mut labels = feed.labels.clone();
        labels.extend(end.into_iter().flat_map(|end| end.labels.clone()));
        Self {
            header: feed,
            unit,
            labels,
            lanes,
            totals,
            tails,
            summary_only,
            failure: end.and_then(|end| end.failure.as_ref()),
            fixed_rate: feed.fixed_rate || end.is_some_and(|end| end.fixed_rate),
            start_s,
            end_s: last_report_s.max(ended_s.unwrap_or(start_s)),
        }
    }
}

/// Spreads the failures that only the totals count over the windows that hold them, in proportion
/// to their operations. Without that count, the work of those windows is unknown.
fn take_out_failures(windows: &mut Vec<Window>, failed: Option<f64>) {
    let Some(failed) = failed else { return windows.retain(|window| window.errors.is_some()) };
    let counted: f64 = windows.iter().filter_map(|window| window.errors).sum();
    let tried: f64 = windows.iter().filter(|window| window.errors.is_none()).map(|window| window.ops).sum();
    let share = ((failed - counted) / tried.max(1.0)).clamp(0.0, 1.0);
    for window in windows.iter_mut().filter(|window| window.errors.is_none()) {
        (window.errors, window.ops) = (Some(window.ops * share), window.ops * (1.0 - share));
    }
}

/// Errors that only the totals count are spread evenly over the run.
fn spread_errors(windows: &mut [Window], totals: &Window) {
    if let Some(errors) = totals.errors.filter(|it| *it > 0.0 && windows.iter().all(|it| it.errors.is_none()))
    {
        windows.iter_mut().for_each(|it| it.errors = Some(errors * it.seconds() / totals.seconds()));
    }
}

/// When sysbench's reporter is held up, it skips reports, and may then divide the work of several
/// windows by the length of less than one. If the windows hold more than the totals, those are at fault.
fn trim_to_totals(windows: &mut [Window], totals: &Window) {
    let sum = |figure: fn(&Window) -> f64| windows.iter().map(figure).sum::<f64>();
    let excess = sum(|window| window.ops) - totals.ops;
    if excess <= 0.02 * totals.ops {
        return;
    }
    let Some(usual_s) = median(windows.iter().map(Window::seconds)) else { return };
    let is_same_span = (sum(Window::seconds) - totals.seconds()).abs() < 1.5 * usual_s;

    let is_long = |window: &Window| window.seconds() > 1.9 * usual_s;
    let doubtful: f64 = windows.iter().filter(|window| is_long(window)).map(|window| window.ops).sum();
    if is_same_span && excess < doubtful {
        let kept = 1.0 - excess / doubtful;
        for window in windows.iter_mut().filter(|window| is_long(window)) {
            window.ops *= kept;
            window.queries = window.queries.map(|queries| queries * kept);
        }
    }
}

/// Sorts windows, and makes each start no earlier than the one before it ends. No work is lost.
fn in_order(mut windows: Vec<Window>) -> Vec<Window> {
    windows.sort_by(|a, b| a.end_s.total_cmp(&b.end_s));
    let mut ordered = Vec::<Window>::with_capacity(windows.len());
    for mut window in windows {
        window.start_s = window.start_s.max(ordered.last().map_or(f64::MIN, |last| last.end_s));
        if window.seconds() > 0.0 {
            ordered.push(window);
        } else if let Some(last) = ordered.last_mut() {
            last.ops += window.ops;
        }
    }
    ordered
}
