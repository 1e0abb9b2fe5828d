//! Turns readings into sparse entries: a counter that did not move and a gauge that did not
//! change take no room.

use crate::{Counter, Entry, Gap, Kind, Metric, Poll, Reading, Readings, ThreadTick, Tick, Value};
use std::collections::{BTreeMap, HashMap};

pub(crate) const NOT_REPORTED: &str = "no longer reported";

/// Remembers what one file has been told so far.
#[derive(Default)]
pub struct Encoder {
    metrics: HashMap<&'static str, Declared>,
    series: Vec<State>,
    /// The series of the last tick's readings, in their order, which the next tick's mostly keep.
    order: Vec<usize>,
    ticks: u64,
}

struct Declared {
    id: u64,
    series_by_instance: HashMap<String, usize>,
}

struct State {
    metric: &'static Metric,
    instance: String,
    /// The value that a reader assumes if the next tick leaves the series out. None during a gap.
    implied: Option<u64>,
    gap_reason: Option<String>,
    seen_in_tick: u64,
}

impl Encoder {
    /// The entries for one tick: new definitions and gaps, then the tick.
    pub fn tick(&mut self, end_us: u64, readings: &Readings, threads: Option<ThreadTick>) -> Vec<Entry> {
        self.ticks += 1;
        let mut entries = Vec::new();
        let mut new_series = Vec::new();
        let mut gaps = BTreeMap::<&str, Vec<u64>>::new();
        let mut open_gap = |id: usize, state: &mut State, reason| {
            state.implied = None;
            if state.gap_reason.as_deref() != Some(reason) {
                state.gap_reason = Some(str::to_owned(reason));
                gaps.entry(reason).or_default().push(id as u64);
            }
        };
        let mut tick = Tick { end_us, threads, ..Tick::default() };
        self.order.resize(readings.0.len(), usize::MAX);
        for (place, reading) in readings.0.iter().enumerate() {
            let is_same = |state: &State| {
                std::ptr::eq(state.metric, reading.metric) && state.instance == reading.instance
            };
            if !self.series.get(self.order[place]).is_some_and(is_same) {
                self.order[place] = self.series_id(reading, &mut entries, &mut new_series);
            }
            let id = self.order[place];
            let state = &mut self.series[id];
            state.seen_in_tick = self.ticks;
            match &reading.value {
                Value::Missing(reason) => {
                    open_gap(id, state, reason);
                    continue;
                }
                Value::Number(value) => {
                    if state.implied != Some(*value) {
                        tick.values.push([id as u64, *value]);
                    }
                    state.implied = Some(if reading.metric.kind == Kind::Gauge { *value } else { 0 });
                }
                Value::Histogram(events) => {
                    if state.implied.replace(0).is_none() || !events.is_empty() {
                        tick.histograms.push((id as u64, events.clone()));
                    }
                }
            }
            state.gap_reason = None;
        }
        for (id, state) in self.series.iter_mut().enumerate() {
            if state.seen_in_tick != self.ticks && state.implied.is_some() {
                open_gap(id, state, NOT_REPORTED);
            }
        }
        if !new_series.is_empty() {
            entries.push(Entry::Series(new_series));
        }
        let gaps = gaps.into_iter();
        entries.extend(gaps.map(|(reason, series)| Entry::Gap(Gap { series, reason: reason.into() })));
        entries.push(Entry::Tick(tick));
        entries
    }

    fn series_id(
        &mut self,
        reading: &Reading,
        entries: &mut Vec<Entry>,
        new_series: &mut Vec<(u64, String)>,
    ) -> usize {
        let id = self.metrics.len() as u64;
        let declared = self.metrics.entry(&reading.metric.name).or_insert_with(|| {
            entries.push(Entry::Metric(reading.metric.clone()));
            Declared { id, series_by_instance: HashMap::new() }
        });
        if let Some(id) = declared.series_by_instance.get(&reading.instance) {
            return *id;
        }
        new_series.push((declared.id, reading.instance.clone()));
        declared.series_by_instance.insert(reading.instance.clone(), self.series.len());
        let (metric, instance) = (reading.metric, reading.instance.clone());
        self.series.push(State { metric, instance, implied: None, gap_reason: None, seen_in_tick: 0 });
        self.series.len() - 1
    }
}

/// Remembers what one file has been told of the counters, so that one that stands still takes no room.
#[derive(Default)]
pub struct PollEncoder {
    /// Each counter's number, and its value as a reader works it out.
    written: HashMap<Counter, (usize, f64)>,
    last_us: Option<i64>,
}

impl PollEncoder {
    pub fn poll<'a>(
        &mut self,
        at_us: i64,
        follows_gap: bool,
        values: impl IntoIterator<Item = (&'a Counter, f64)>,
    ) -> Vec<Entry> {
        let follows_gap = follows_gap || self.last_us.is_none_or(|last_us| at_us <= last_us);
        let at_us = *self.last_us.insert(self.last_us.map_or(at_us, |last_us| last_us.max(at_us)));
        let thousandths = |number: f64| number.trunc() + (number.fract() * 1e3).round() / 1e3;
        let (mut new, mut changes) = (Vec::new(), Vec::new());
        for (counter, value) in values.into_iter().filter(|(_, value)| value.abs() < 1e24) {
            if let Some((number, written)) = self.written.get_mut(counter) {
                let change = thousandths(value - *written);
                if change != 0.0 {
                    *written += change;
                    changes.extend([*number as f64, change]);
                }
            } else {
                let (number, value) = (self.written.len(), thousandths(value));
                self.written.insert(counter.clone(), (number, value));
                new.push(counter.clone());
                changes.extend([number as f64, value]);
            }
        }
        let definitions = (!new.is_empty()).then_some(Entry::Counters(new));
        definitions.into_iter().chain([Entry::Poll(Poll { at_us, follows_gap, changes })]).collect()
    }
}
