//! Each counter's rate or level over the runs of one side, and how far chance may have moved it.

use crate::Span;
use hostprof_known::counters::Counters;
use hostprof_recording::{Counter, CounterHistory, Recording, Ticks};
use std::collections::BTreeMap;

#[derive(Clone, Copy, Debug, Default)]
pub struct Measured {
    pub is_level: bool,
    /// Events a second, or the mean level.
    pub value: f64,
    /// Its standard error, for the work that was done.
    pub error: f64,
}

pub struct Side<'a> {
    pub known: &'static Counters,
    pub counters: BTreeMap<&'a Counter, Measured>,
    /// Those that the polls cover.
    pub seconds: f64,
    /// None with no feed, or unless it was asked for.
    pub ops_per_second: Option<f64>,
}

/// The time between a poll and the one before it.
struct Interval {
    poll: usize,
    start_s: f64,
    length_s: f64,
    /// How much of it lies in the span.
    inside_s: f64,
    /// The server's own count of its work, for each second.
    work: f64,
}

impl<'a> Side<'a> {
    /// None unless each run has polls, and of one kind of server.
    pub fn of(runs: &[Span<'a>], by_work: bool) -> Option<Self> {
        let known = known(runs.first()?.recording);
        let mut each = Vec::new();
        for run in runs {
            let intervals = intervals(run, known);
            let seconds: f64 = intervals.iter().map(|interval| interval.inside_s).sum();
            (seconds > 0.0 && std::ptr::eq(known, self::known(run.recording))).then_some(())?;
            each.push((run, intervals, seconds));
        }
        let mut by_counter = BTreeMap::<_, Vec<(Measured, f64)>>::new();
        for (run, intervals, seconds) in &each {
            let first_poll = intervals.iter().map(|interval| interval.poll).min()?;
            for history in &run.recording.server.counters {
                let measured =
                    measure(history, intervals, first_poll, known).map(|measured| (measured, *seconds));
                by_counter.entry(&history.counter).or_default().extend(measured);
            }
        }
        let seconds = each.iter().map(|(.., seconds)| seconds).sum();
        let ops: f64 = (each.iter().filter(|_| by_work))
            .map(|(run, intervals, seconds)| ops_per_second(run, intervals).unwrap_or_default() * seconds)
            .sum();
        let pooled = |(counter, runs): (&'a Counter, Vec<(Measured, f64)>)| {
            let listed_s = runs.iter().map(|(_, seconds)| seconds).sum();
            Some((
                counter,
                pool(&runs, if known.is_listed_when_used(&counter.name) { seconds } else { listed_s })?,
            ))
        };
        let counters = by_counter.into_iter().filter_map(pooled).collect();
        Some(Self { known, counters, seconds, ops_per_second: (ops > 0.0).then_some(ops / seconds) })
    }
}

fn known(recording: &Recording) -> &'static Counters {
    let protocol = recording.settings.iter().find_map(|settings| settings.values.get("server.protocol"));
    hostprof_known::databases::counters_of(protocol.map_or("", String::as_str))
}

/// One that reaches past the span may hold idle time, or counts that PostgreSQL published late. So
/// such intervals serve only where the whole ones cover too little, as in a dip.
fn intervals(span: &Span, known: &Counters) -> Vec<Interval> {
    let (recording, polls) = (span.recording, &span.recording.server.polls);
    let work = recording.server.counters.iter().find(|history| history.counter.name == known.work);
    let at_s = |poll: usize| polls[poll].at_us as f64 / 1e6;
    let of_part = |ticks: &Ticks| {
        let (from_s, to_s) = (recording.tick_span(ticks.start).0, recording.tick_span(ticks.end - 1).1);
        let first = polls.partition_point(|poll| poll.at_us as f64 / 1e6 <= from_s).max(1);
        let mut work_at = work.map(CounterHistory::lookup);
        let touching = (first..polls.len()).take_while(|poll| at_s(poll - 1) < to_s).filter_map(|poll| {
            let (start_s, end_s) = (at_s(poll - 1), at_s(poll));
            let (length_s, inside_s) = (end_s - start_s, end_s.min(to_s) - start_s.max(from_s));
            let counts = work_at.as_mut().and_then(|at| at(poll - 1).zip(at(poll)));
            let done = counts.map_or(length_s, |(before, after)| after - before);
            // The count of work falls when the counters are reset.
            let is_sound = !polls[poll].follows_gap && done >= 0.0 && inside_s > 0.0;
            (is_sound && 2.0 * inside_s >= length_s.min(to_s - from_s)).then_some(Interval {
                poll,
                start_s,
                length_s,
                inside_s,
                work: done / length_s,
            })
        });
        let (mut whole, partial): (Vec<_>, Vec<_>) = touching.partition(|it| it.inside_s == it.length_s);
        if whole.iter().map(|it| it.length_s).sum::<f64>() < (to_s - from_s) / 4.0 {
            whole.extend(partial);
        }
        whole
    };
    span.ticks.iter().filter(|ticks| !ticks.is_empty()).flat_map(of_part).collect()
}

/// The load's work for each second of just these intervals, since it may differ from the span's mean.
fn ops_per_second(span: &Span, intervals: &[Interval]) -> Option<f64> {
    let work = span.work.as_ref()?;
    let times = || intervals.iter().map(|it| (it.start_s, it.start_s + it.length_s));
    let sums = span.runs.iter().filter(|run| run.unit == work.unit).filter_map(|run| run.sum(times()));
    let fullest = sums.max_by(|a, b| a.seconds().total_cmp(&b.seconds()));
    Some(fullest.map_or(work.ops / span.seconds(), |sum| sum.rate()))
}

/// `first_poll` is the earliest of the intervals'.
fn measure(
    history: &CounterHistory,
    intervals: &[Interval],
    first_poll: usize,
    known: &Counters,
) -> Option<Measured> {
    let name = &history.counter.name;
    let unlisted = known.is_listed_when_used(name).then_some(0.0);
    // Most counters stand still, and then one interval says as much as a week of them.
    let stands_still = history.last_change < first_poll;
    let intervals = if stands_still { &intervals[..1] } else { intervals };
    let mut at = history.lookup();
    let mut ends =
        |interval: &Interval| at(interval.poll - 1).or(unlisted).zip(at(interval.poll).or(unlisted));
    let read = Vec::from_iter(intervals.iter().filter_map(|interval| Some((interval, ends(interval)?))));
    let seconds = Some(read.iter().map(|(interval, _)| interval.inside_s).sum::<f64>())
        .filter(|seconds| *seconds > 0.0)?;
    let mean = |of: &dyn Fn(&Interval, f64, f64) -> f64| {
        read.iter().map(|(interval, (from, to))| of(interval, *from, *to) * interval.inside_s).sum::<f64>()
            / seconds
    };
    // `FLUSH STATUS` resets some counters once. What falls again and again is a level.
    let falls = read.iter().filter(|(_, (from, to))| to < from).count();
    if known.is_gauge(name) || falls > 0 && (read.len() < 3 || history.falls > 1) {
        let value = mean(&|_, _, to| to);
        return Some(Measured {
            is_level: true,
            value,
            error: mean(&|_, _, to| (to - value).powi(2)).sqrt() / 2.0,
        });
    }
    let rate = |interval: &Interval, from: f64, to: f64| (to - from).max(0.0) / interval.length_s;
    let (value, work, count) = (mean(&rate), mean(&|interval, _, _| interval.work), read.len() as f64);
    // A counter that only follows the throughput's swings has no noise of its own.
    let expected = |interval: &Interval| if work > 0.0 { value * interval.work / work } else { value };
    let scatter = mean(&|interval, from, to| (rate(interval, from, to) - expected(interval)).powi(2))
        / (count - 1.0).max(1.0);
    // The first and the last interval may hold work from outside the span.
    let at_edges = 2.0 * mean(&|interval, _, _| (expected(interval) - value).powi(2)) / (count * count);
    let of_counting = value / seconds;
    Some(Measured { is_level: false, value, error: (scatter.max(of_counting) + at_edges).sqrt() })
}

/// Runs differ by more than their own noise, where there are several to show it.
fn pool(runs: &[(Measured, f64)], seconds: f64) -> Option<Measured> {
    let is_level = runs.first()?.0.is_level;
    let runs = Vec::from_iter(
        runs.iter().filter(|(run, _)| run.is_level == is_level).map(|(run, s)| (run, s / seconds)),
    );
    let value = runs.iter().map(|(run, weight)| run.value * weight).sum::<f64>();
    let within = runs.iter().map(|(run, weight)| (run.error * weight).powi(2)).sum::<f64>();
    let between = runs.iter().map(|(run, weight)| ((run.value - value) * weight).powi(2)).sum::<f64>();
    Some(Measured { is_level, value, error: within.max(between).sqrt() })
}
