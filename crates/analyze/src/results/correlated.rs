//! The host's metrics that move with throughput.

use super::selected::SelectedRun;
use crate::host::{self, Timeline};
use crate::stats::{self, Detrended};
use crate::threads::Class;
use hostprof_recording::Ticks;
use serde::Serialize;

/// In place of None, which would double the size of a week's values.
const MISSING: f64 = f64::NAN;
const MOST: usize = 8;
const WEAKEST: f64 = 0.4;
/// A class of thread time that never takes this much of one thread is too small to matter.
const LEAST_THREADS: f64 = 0.05;

#[derive(Clone, Debug, Serialize)]
pub struct Correlated {
    pub key: String,
    pub label: String,
    pub unit: &'static str,
    /// Negative for a metric that rises when throughput falls.
    pub correlation: f64,
    /// Seconds by which it moves before throughput does.
    pub lead_s: f64,
    /// Its median over the run.
    pub usual: f64,
    /// Its mean over the slowest tenth of the run.
    pub when_slow: f64,
}

/// Strongest first.
pub(super) fn find(selected: &SelectedRun) -> Option<Vec<Correlated>> {
    let (run, recording) = (selected.run?, selected.recording());
    let ticks = || selected.span.ticks.iter().cloned().flatten();
    let rates: Vec<f64> =
        ticks().map(|tick| Some(run.in_tick(recording, tick)?.rate())).collect::<Option<_>>()?;
    let throughput = Detrended::new(&rates)?;
    let tick_s = stats::median(ticks().map(|tick| recording.seconds(tick..tick + 1)))?;
    let slow = stats::quantile(rates.iter().copied(), 0.1)?;
    let mut timelines = host::timelines(selected.span.threads);
    timelines.retain(|timeline| timeline.section != "hostprof" && !timeline.key.contains("idle"));
    timelines.extend(waiting_threads(selected));
    let candidates = timelines.len();
    let correlate = |timeline: Timeline| {
        let mut values = Vec::with_capacity(rates.len());
        for ticks in &selected.span.ticks {
            values.extend(timeline.values(ticks.clone()).map(|value| value.unwrap_or(MISSING)));
        }
        let measured = values.iter().copied().filter(|value| !value.is_nan());
        let usual = stats::median(measured.clone()).filter(|_| measured.count() * 5 >= rates.len() * 4)?;
        values.iter_mut().filter(|value| value.is_nan()).for_each(|value| *value = usual);
        let found = throughput.correlation(&Detrended::new(&values)?, candidates)?;
        let at_slow = rates.iter().enumerate().filter(|(_, rate)| **rate <= slow);
        let at_slow: Vec<f64> =
            at_slow.filter_map(|(at, _)| values.get(at.checked_add_signed(-found.lead)?).copied()).collect();
        let when_slow = stats::mean(&at_slow);
        let moves_visibly =
            (when_slow - usual) * -found.coefficient.signum() > 0.05 * usual.abs().max(when_slow.abs());
        let counts_work = found.coefficient > 0.0 && is_activity(&timeline);
        (found.coefficient.abs() >= WEAKEST && moves_visibly && !counts_work).then_some(Correlated {
            key: timeline.key,
            label: timeline.label,
            unit: timeline.unit,
            correlation: found.coefficient,
            lead_s: found.lead as f64 * tick_s,
            usual,
            when_slow,
        })
    };
    let mut found: Vec<Correlated> = timelines.into_iter().filter_map(correlate).collect();
    found.sort_by(|a, b| b.correlation.abs().total_cmp(&a.correlation.abs()));
    found.truncate(MOST);
    Some(found)
}

/// More work brings more of any activity, so only a level, such as the share of memory in huge
/// pages, tells something by rising with throughput.
fn is_activity(timeline: &Timeline) -> bool {
    let is_flow = timeline.unit.ends_with("/s") || timeline.unit == "cores";
    is_flow || !["memory", "huge_pages", "counters"].contains(&timeline.section)
}

/// The mean number of threads in each class of waiting, tick by tick.
fn waiting_threads(selected: &SelectedRun) -> Vec<Timeline<'static>> {
    let recording = selected.recording();
    let classes =
        Class::ALL.into_iter().filter(|class| ![Class::Cpu, Class::Idle, Class::Other].contains(class));
    // Memory that stays zero is never touched, and most classes stay so.
    let mut series = Vec::from_iter(classes.map(|class| (class, vec![0.0; recording.ticks().len()])));
    for tick in selected.span.ticks.iter().cloned().flatten() {
        let seconds = selected.span.threads.class_seconds(tick..tick + 1, None).unwrap_or_default();
        for (class, values) in &mut series {
            let seconds = seconds.get(class).copied().unwrap_or(MISSING);
            if seconds != 0.0 {
                values[tick] = seconds / recording.seconds(tick..tick + 1);
            }
        }
    }
    series.retain(|(_, values)| values.iter().any(|threads| *threads >= LEAST_THREADS));
    let timeline = |(class, values): (Class, Vec<f64>)| Timeline {
        key: format!("threads.{}", class.name()),
        label: format!("thread time in {}", class.name()),
        unit: "threads",
        name: class.name(),
        metric_help: String::new(),
        section: "threads",
        headline: true,
        values: Box::new(move |ticks: Ticks| {
            values[ticks].iter().map(|it| (!it.is_nan()).then_some(*it)).collect()
        }),
    };
    series.into_iter().map(timeline).collect()
}
