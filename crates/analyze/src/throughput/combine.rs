//! Adds up load generators that ran at once, and joins a load that failed to its restart.

use super::reports::FeedReports;
use super::window::Sum;
use super::{Run, Tails, Window, outage, stagger};
use hostprof_recording::LONGEST_RESTART;
use std::collections::{BTreeMap, BTreeSet};

/// How far two clocks may disagree about one moment.
pub(super) const SLACK_S: f64 = 0.05;

/// Makes runs of feeds of one side and unit. `failed` are the starts that reported nothing.
pub(super) fn runs(feeds: &[&FeedReports], failed: &[&FeedReports]) -> Vec<Run> {
    let mut runs = Vec::<Run>::new();
    let mut previous: &[&FeedReports] = &[];
    for group in concurrent_groups(feeds) {
        let next = add_up(group);
        match (runs.last_mut(), outage_start(previous, group, failed)) {
            (Some(run), Some(down_s)) => join(run, down_s, next),
            _ => runs.push(next),
        }
        previous = group;
    }
    runs.retain(|run| !run.windows.is_empty());
    for run in &mut runs {
        run.outages = outage::find(&run.windows);
    }
    runs
}

fn concurrent_groups<'a>(
    mut feeds: &'a [&'a FeedReports<'a>],
) -> impl Iterator<Item = &'a [&'a FeedReports<'a>]> {
    std::iter::from_fn(move || {
        let mut end_s = feeds.first()?.end_s;
        let overlapping = feeds[1..].iter().take_while(|next| {
            // Runs in one stream follow each other, whatever their rounded times say.
            let follows = next.header.source == feeds[0].header.source && end_s == feeds[0].end_s;
            let overlaps = next.start_s < end_s - if follows { 1.0 } else { SLACK_S };
            end_s = end_s.max(next.end_s);
            overlaps
        });
        let group;
        (group, feeds) = feeds.split_at(1 + overlapping.count());
        Some(group)
    })
}

/// When the load stopped working, if `next` is its restart after a failure.
fn outage_start(previous: &[&FeedReports], next: &[&FeedReports], failed: &[&FeedReports]) -> Option<f64> {
    let last = previous.iter().max_by(|a, b| a.end_s.total_cmp(&b.end_s))?;
    let next = next[0];
    if !last.is_like(next) || next.header.start_unknown || next.summary_only {
        return None;
    }
    let between = &failed[failed.partition_point(|feed| feed.start_s < last.end_s - SLACK_S)..];
    let between = between.iter().take_while(|feed| feed.start_s <= next.start_s);
    let mut moments = vec![last.end_s];
    moments.extend(between.filter(|feed| feed.header.tool == last.header.tool).map(|failed| failed.start_s));
    let broke_off = last.failure.is_some() || moments.len() > 1;
    moments.push(next.start_s);
    let kept_trying = last.header.source == next.header.source
        || moments.windows(2).all(|pair| pair[1] - pair[0] <= LONGEST_RESTART.as_secs_f64());
    (broke_off && kept_trying).then_some(last.end_s)
}

fn join(run: &mut Run, down_s: f64, next: Run) {
    if let (Some(&last), Some(first)) = (run.windows.last(), next.windows.first()) {
        // The tool did not report its last moments; after an empty window they were empty too.
        let start_s = if last.ops > 0.0 { down_s.max(last.end_s) } else { last.end_s };
        let seconds = first.start_s - start_s;
        let pieces = (seconds / last.seconds()).round().clamp(1.0, 10_000.0);
        let at = |piece: usize| start_s + seconds * piece as f64 / pieces;
        let dead = (0..pieces as usize).filter(|_| seconds > 0.0).map(|piece| Window {
            start_s: at(piece),
            end_s: at(piece + 1).min(first.start_s),
            queries: last.queries.map(|_| 0.0),
            clients: last.clients,
            ..Window::default()
        });
        run.windows.edit(|windows| windows.extend(dead));
    }
    run.windows.edit(|windows| windows.extend_from_slice(&next.windows));
    run.tails.append(next.tails);
    run.labels.extend(next.labels);
    run.end_s = next.end_s;
    run.failure = next.failure;
    run.restarts += 1;
    run.staggered_s += next.staggered_s;
    run.summary_only = false;
    run.totals = None;
}

fn add_up(group: &[&FeedReports]) -> Run {
    let first = group[0];
    let mut lanes: Vec<_> =
        group.iter().flat_map(|feed| feed.lanes.iter().map(|lane| Lane::new(lane, feed))).collect();
    lanes.sort_by(|a, b| a.start_s.total_cmp(&b.start_s));
    let mut windows = if let [only] = &lanes[..] { only.windows.to_vec() } else { add_lanes(&lanes) };
    let staggered_s = stagger::trim(&mut windows, group);
    let start_s = windows.first().map_or(first.start_s, |window| window.start_s);
    let end_s = windows.last().map_or(first.end_s, |window| window.end_s);
    let tools: BTreeSet<_> = group.iter().map(|feed| feed.header.tool.as_str()).collect();
    let same_percentile = group.iter().all(|feed| feed.header.percentile == first.header.percentile);
    let mut run = Run {
        tool: Vec::from_iter(tools).join(" + "),
        unit: first.unit.into(),
        side: first.header.side,
        labels: merged_labels(group),
        generators: group.len(),
        restarts: 0,
        staggered_s,
        fixed_rate: group.iter().all(|feed| feed.fixed_rate),
        percentile: first.header.percentile.filter(|_| same_percentile),
        summary_only: group.iter().all(|feed| feed.summary_only),
        start_s,
        end_s,
        windows: windows.into(),
        totals: added_totals(group, (staggered_s > 0.0).then_some((start_s, end_s))),
        tails: Tails::together(&Vec::from_iter(group.iter().map(|feed| &feed.tails))),
        failure: group.iter().find_map(|feed| feed.failure).cloned(),
        outages: Vec::new(),
    };
    if !same_percentile {
        run.windows.edit(|windows| {
            windows.iter_mut().chain(&mut run.totals).for_each(|window| window.percentile_latency_s = None);
        });
    }
    run
}

/// Over `span`, or else from the first start to the last end.
fn added_totals(group: &[&FeedReports], span: Option<(f64, f64)>) -> Option<Window> {
    let mut sum = Sum::default();
    let (mut start_s, mut end_s) = (f64::MAX, f64::MIN);
    for feed in group {
        let totals = feed.totals?;
        let (from_s, to_s) = span.unwrap_or((totals.start_s, totals.end_s));
        sum.add(&[totals], from_s, to_s);
        (start_s, end_s) = (start_s.min(from_s), end_s.max(to_s));
    }
    Some(sum.over(start_s, end_s))
}

/// Threads add up; other labels that differ are listed.
fn merged_labels(group: &[&FeedReports]) -> BTreeMap<String, String> {
    let mut values = BTreeMap::<&str, Vec<&str>>::new();
    for (key, value) in group.iter().flat_map(|feed| &feed.labels) {
        values.entry(key).or_default().push(value);
    }
    let merge = |(key, values): (&str, Vec<&str>)| {
        let threads =
            values.iter().map(|value| value.parse::<u32>().ok().map(u64::from)).sum::<Option<u64>>();
        let value = match threads.filter(|_| key == "threads") {
            Some(threads) => threads.to_string(),
            None => Vec::from_iter(BTreeSet::from_iter(values)).join("+"),
        };
        (key.to_owned(), value)
    };
    values.into_iter().map(merge).collect()
}

/// A lane, and the time in which it was doing work, reported or not.
struct Lane<'a> {
    windows: &'a [Window],
    start_s: f64,
    end_s: f64,
}

impl<'a> Lane<'a> {
    fn new(windows: &'a [Window], feed: &FeedReports) -> Self {
        let last = windows[windows.len() - 1];
        // Had it lived for a whole window more, it would have reported again.
        Self { windows, start_s: windows[0].start_s, end_s: feed.end_s.min(last.end_s + last.seconds()) }
    }
}

/// Spreads all lanes over the windows of one of them. A window for which a running lane has no
/// report is left out, since it would look like a dip.
fn add_lanes(lanes: &[Lane]) -> Vec<Window> {
    let mut waiting = lanes.iter().peekable();
    let mut running = Vec::<&Lane>::new();
    let mut windows = Vec::new();
    for (start_s, end_s) in grid(lanes) {
        running.extend(std::iter::from_fn(|| waiting.next_if(|lane| lane.start_s < end_s)));
        running.retain(|lane| lane.end_s > start_s);
        let mut sum = Sum::default();
        let complete = running.iter().all(|lane| {
            let needed = lane.end_s.min(end_s) - lane.start_s.max(start_s);
            sum.add(lane.windows, start_s, end_s) >= needed - 0.02 * (end_s - start_s)
        });
        if complete {
            windows.push(sum.over(start_s, end_s));
        }
    }
    windows
}

/// The spans of the lane with the shortest windows, and of the others where that one has none.
fn grid(lanes: &[Lane]) -> Vec<(f64, f64)> {
    let pace = |lane: &Lane| {
        let mean_s = lane.windows.iter().map(Window::seconds).sum::<f64>() / lane.windows.len() as f64;
        // Coarse, so that among lanes of one pace the first to start leads.
        mean_s.log2().round() as i32
    };
    let mut by_pace: Vec<_> = lanes.iter().collect();
    by_pace.sort_by_cached_key(|lane| pace(lane));
    let microseconds = |seconds: f64| (seconds * 1e6).round() as i64;
    let mut ends_by_start = BTreeMap::<i64, i64>::new();
    for window in by_pace.iter().flat_map(|lane| lane.windows) {
        let (mut start, end) = (microseconds(window.start_s), microseconds(window.end_s));
        let shortest = ((end - start) / 10).max(1);
        start = start.max(ends_by_start.range(..=start).next_back().map_or(start, |(_, end)| *end));
        while start < end {
            let (until, resume) =
                ends_by_start.range(start..end).next().map_or((end, end), |(a, b)| (*a, *b));
            if until - start >= shortest {
                ends_by_start.insert(start, until);
            }
            start = resume;
        }
    }
    ends_by_start.into_iter().map(|(start, end)| (start as f64 / 1e6, end as f64 / 1e6)).collect()
}
