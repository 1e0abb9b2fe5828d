//! A figure is one sum of series over another. The same formula gives a mean and a timeline.

use super::timeline::{Values, in_batches};
use crate::Span;
use hostprof_recording::metrics::*;
use hostprof_recording::{Kind, Metric, Recording, Series, ThreadTick, Ticks, Total};
use std::cell::RefCell;
use std::collections::{BTreeSet, HashMap};
use std::rc::Rc;

/// A counter enters as its rate, and a gauge as its level.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Term {
    /// The figure's own instance.
    Of(&'static Metric),
    /// As `Of`, for a part of a sum that some recordings count within another part.
    IfApart(&'static Metric),
    At(&'static Metric, &'static str),
    AllOf(&'static Metric),
    /// The top devices that hold the target's files.
    OnTargetDisks(&'static Metric),
    /// From the scheduler's trace, and not from a series.
    Sleeps,
}

impl Term {
    pub fn metric(self) -> Option<&'static Metric> {
        match self {
            Self::Of(metric)
            | Self::IfApart(metric)
            | Self::At(metric, _)
            | Self::AllOf(metric)
            | Self::OnTargetDisks(metric) => Some(metric),
            Self::Sleeps => None,
        }
    }
}

#[derive(Clone, Copy)]
pub struct Formula {
    pub top: &'static [Term],
    /// Empty for 1.
    pub bottom: &'static [Term],
    pub scale: f64,
}

impl Formula {
    pub const fn sum(top: &'static [Term], scale: f64) -> Self {
        Self { top, bottom: &[], scale }
    }

    pub const fn ratio(top: &'static [Term], bottom: &'static [Term], scale: f64) -> Self {
        Self { top, bottom, scale }
    }
}

/// Why a formula has no value.
#[derive(Clone, Debug, PartialEq)]
pub enum Absence {
    /// The recordings do not know the metric.
    NotRecorded,
    Missing(String),
    /// The divisor is zero, or does not exist.
    Undefined,
}

pub type Measured = Result<f64, Absence>;

/// The runs of one side, with their series indexed.
pub struct Side<'a> {
    pub runs: Vec<IndexedSpan<'a>>,
    rates: RefCell<HashMap<(Term, String), Measured>>,
}

pub struct IndexedSpan<'a> {
    pub span: &'a Span<'a>,
    pub series: SeriesIndex<'a>,
}

/// A recording's series, by metric and instance.
#[derive(Clone)]
pub struct SeriesIndex<'a> {
    recording: &'a Recording,
    by_name: Rc<HashMap<&'a str, HashMap<&'a str, &'a Series>>>,
    top_devices: Vec<&'a str>,
}

impl<'a> Side<'a> {
    pub fn new(spans: &'a [Span<'a>]) -> Self {
        let runs = spans.iter().map(|span| IndexedSpan { span, series: SeriesIndex::new(span.recording) });
        Self { runs: runs.collect(), rates: RefCell::default() }
    }

    pub fn instances(&self, metric: &Metric) -> BTreeSet<&'a str> {
        self.runs
            .iter()
            .filter_map(|run| run.series.by_name.get(&*metric.name))
            .flat_map(|series| series.keys().copied())
            .collect()
    }

    /// Units of work each second, if every run has a feed.
    pub fn work_rate(&self) -> Option<f64> {
        let ops: Option<f64> = self.runs.iter().map(|run| Some(run.span.work.as_ref()?.ops)).sum();
        Some(ops? / self.seconds()).filter(|rate| *rate > 0.0 && rate.is_finite())
    }

    pub fn seconds(&self) -> f64 {
        self.runs.iter().map(|run| run.span.seconds()).sum()
    }

    /// A counter's mean rate, or a gauge's mean level, over the time in which it was measured.
    pub fn mean(&self, term: Term, instance: &str) -> Measured {
        let key = (term, instance.to_owned());
        self.rates.borrow_mut().entry(key).or_insert_with(|| self.pool(term, instance)).clone()
    }

    fn pool(&self, term: Term, instance: &str) -> Measured {
        let mut total = Total::default();
        for run in &self.runs {
            for ticks in &run.span.ticks {
                let rates = in_batches(ticks.clone(), |ticks| run.series.term(term, instance, ticks));
                for (tick, rate) in ticks.clone().zip(rates) {
                    let seconds = rate.map_or(0.0, |_| run.span.recording.seconds(tick..tick + 1));
                    total.sum += rate.unwrap_or(0.0) * seconds;
                    total.seconds += seconds;
                }
            }
        }
        if total.seconds > 0.0 { Ok(total.rate()) } else { Err(self.absence(term, instance)) }
    }

    fn absence(&self, term: Term, instance: &str) -> Absence {
        let reason = self.runs.iter().find_map(|run| {
            let series = *run.series.select(term, instance).first()?;
            Some(series.gaps(run.span.ticks.last()?.clone()).last()?.1)
        });
        reason.map_or(Absence::NotRecorded, |reason| Absence::Missing(reason.into()))
    }

    pub fn value(&self, formula: &Formula, instance: &str) -> Measured {
        let sum =
            |terms: &[Term]| terms.iter().map(|term| self.mean(*term, instance)).sum::<Result<f64, _>>();
        let top = sum(formula.top)?;
        let bottom = if formula.bottom.is_empty() { 1.0 } else { sum(formula.bottom)? };
        if bottom > 0.0 { Ok(top / bottom * formula.scale) } else { Err(Absence::Undefined) }
    }

    /// The highest value in any tick.
    pub fn peak(&self, formula: &Formula, instance: &str) -> Measured {
        let ticks = self.runs.iter().flat_map(|run| run.span.ticks.iter().map(move |ticks| (run, ticks)));
        let values =
            ticks.flat_map(|(run, ticks)| in_batches(ticks.clone(), run.series.timeline(*formula, instance)));
        values.flatten().reduce(f64::max).map_or_else(|| self.value(formula, instance), Ok)
    }
}

impl<'a> SeriesIndex<'a> {
    pub fn new(recording: &'a Recording) -> Self {
        let mut by_name = HashMap::<_, HashMap<_, _>>::new();
        for series in &recording.series {
            by_name.entry(&*series.metric.name).or_default().insert(&*series.instance, series);
        }
        let top_devices = recording.top_devices().map(|device| device.name.as_str()).collect();
        Self { recording, by_name: by_name.into(), top_devices }
    }

    pub fn select(&self, term: Term, instance: &str) -> Vec<&'a Series> {
        let Some(all) = term.metric().and_then(|metric| self.by_name.get(&*metric.name)) else {
            return Vec::new();
        };
        match term {
            Term::At(_, instance) => all.get(instance).copied().into_iter().collect(),
            Term::AllOf(_) => all.values().copied().collect(),
            Term::OnTargetDisks(_) => {
                self.top_devices.iter().filter_map(|device| all.get(device).copied()).collect()
            }
            _ => all.get(instance).copied().into_iter().collect(),
        }
    }

    pub fn timeline(&self, formula: Formula, instance: &str) -> Values<'a> {
        let (series, instance) = (self.clone(), instance.to_owned());
        Box::new(move |ticks| series.values(&formula, &instance, ticks))
    }

    fn values(&self, formula: &Formula, instance: &str, ticks: Ticks) -> Vec<Option<f64>> {
        let sum = |terms: &[Term]| add_up(terms.iter().map(|term| self.term(*term, instance, ticks.clone())));
        let top = sum(formula.top).unwrap_or_default().into_iter();
        let bottom = sum(formula.bottom).unwrap_or_else(|| vec![Some(1.0); ticks.len()]);
        top.zip(bottom)
            .map(|(top, bottom)| Some(top? / bottom.filter(|bottom| *bottom > 0.0)? * formula.scale))
            .collect()
    }

    /// A term's rate or level in each tick.
    fn term(&self, term: Term, instance: &str, ticks: Ticks) -> Vec<Option<f64>> {
        let recording = self.recording;
        if term == Term::Sleeps {
            let mut rates = vec![None; ticks.len()];
            for (tick, threads) in recording.threads.within(ticks.clone()) {
                rates[tick - ticks.start] = Some(sleeps(&threads) / recording.seconds(tick..tick + 1));
            }
            return rates;
        }
        let selected = self.select(term, instance).into_iter();
        add_up(selected.map(|series| rates(recording, series, ticks.clone()))).unwrap_or_else(|| {
            // A host with no hugetlb has no size to list, and an interface that is idle is not listed.
            let is_nothing = term == Term::AllOf(&TARGET_HUGETLB)
                || matches!(term, Term::IfApart(_))
                || (term.metric().is_some_and(is_traffic) && self.by_name.contains_key(&*TCP_SEGMENTS.name));
            vec![is_nothing.then_some(0.0); ticks.len()]
        })
    }
}

fn is_traffic(metric: &Metric) -> bool {
    [&NET_RECEIVED, &NET_SENT, &NET_DROPS, &NET_DELAYED].iter().any(|traffic| traffic.name == metric.name)
}

fn rates(recording: &Recording, series: &Series, ticks: Ticks) -> Vec<Option<f64>> {
    let is_level = series.metric.kind == Kind::Gauge;
    // A device or interface is first listed when it first does something.
    let first_gap = series
        .gaps(recording.ticks())
        .next()
        .filter(|(gap, reason)| gap.start == 0 && *reason == Series::NOT_THERE_YET);
    let is_lazy = series.metric.name.starts_with("disk.") || is_traffic(&series.metric);
    let idle_until = first_gap.filter(|_| is_lazy).map_or(0, |(gap, _)| gap.end);
    let rate = |(tick, value): (usize, Option<u64>)| match value {
        Some(value) => Some(value as f64 / if is_level { 1.0 } else { recording.seconds(tick..tick + 1) }),
        None => (tick < idle_until).then_some(0.0),
    };
    ticks.clone().zip(series.values(ticks)).map(rate).collect()
}

fn sleeps(tick: &ThreadTick) -> f64 {
    tick.waits.iter().map(|[.., ended]| *ended as f64).sum()
}

/// Missing where any part is. None if there are no parts.
fn add_up(parts: impl Iterator<Item = Vec<Option<f64>>>) -> Option<Vec<Option<f64>>> {
    parts.reduce(|sums, part| sums.into_iter().zip(part).map(|(sum, value)| Some(sum? + value?)).collect())
}
