//! One metric of one instance over a whole recording.

use crate::packed::Packed;
use crate::{Histogram, Kind, Metric, Spill};
use std::sync::Arc;

/// A range of tick numbers.
pub type Ticks = std::ops::Range<usize>;

#[derive(Clone, Debug)]
pub struct Series {
    pub metric: Arc<Metric>,
    pub instance: String,
    /// Stored values by tick; see [`Series::values`] for the ticks between.
    points: Packed<u64>,
    histograms: Packed<Histogram>,
    gaps: Vec<(Ticks, Arc<str>)>,
}

/// A sum, and the seconds in which it was measured.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Total {
    pub sum: f64,
    pub seconds: f64,
}

impl Total {
    pub fn rate(self) -> f64 {
        self.sum / self.seconds
    }
}

const OPEN: usize = usize::MAX;

impl Series {
    /// The reason for the gap before a series has its first value.
    pub const NOT_THERE_YET: &str = "not there yet";

    pub(crate) fn new(metric: Arc<Metric>, instance: String, spill: &Spill) -> Self {
        let gaps = vec![(0..OPEN, Self::NOT_THERE_YET.into())];
        Self { metric, instance, points: Packed::new(spill), histograms: Packed::new(spill), gaps }
    }

    pub(crate) fn push_value(&mut self, tick: usize, value: u64) {
        self.close_gap(tick);
        self.points.push(tick, &value);
    }

    pub(crate) fn push_histogram(&mut self, tick: usize, events: Histogram) {
        self.push_value(tick, events.count());
        self.histograms.push(tick, &events);
    }

    pub(crate) fn open_gap(&mut self, tick: usize, reason: Arc<str>) {
        self.close_gap(tick);
        self.gaps.push((tick..OPEN, reason));
    }

    fn close_gap(&mut self, tick: usize) {
        match self.gaps.last_mut() {
            Some((gap, _)) if gap.end == OPEN && gap.start == tick => drop(self.gaps.pop()),
            Some((gap, _)) if gap.end == OPEN => gap.end = tick,
            _ => {}
        }
    }

    /// The value in each tick, or None where it was not measured. A histogram gives its count.
    pub fn values(&self, ticks: Ticks) -> impl Iterator<Item = Option<u64>> + '_ {
        let mut points = self.points.near(ticks.start).peekable();
        let earlier = std::iter::from_fn(|| points.next_if(|(at, _)| *at < ticks.start));
        let mut level = earlier.last().map_or(0, |(_, value)| value);
        let mut gaps = self.gaps(ticks.clone()).map(|(gap, _)| gap).peekable();
        let holds = self.metric.kind == Kind::Gauge;
        ticks.map(move |tick| {
            level = if holds { level } else { 0 };
            while let Some((_, value)) = points.next_if(|(at, _)| *at == tick) {
                level = value;
            }
            while gaps.next_if(|gap| gap.end <= tick).is_some() {}
            gaps.peek().is_none_or(|gap| gap.start > tick).then_some(level)
        })
    }

    /// The histograms stored in `ticks`, each with its tick. A tick with no events has none.
    pub fn histograms(&self, ticks: Ticks) -> impl Iterator<Item = (usize, Histogram)> {
        self.histograms.within(ticks)
    }

    /// Rewrites the reason of each gap.
    pub fn reword_gaps(&mut self, mut reword: impl FnMut(&str) -> String) {
        self.gaps.iter_mut().for_each(|(_, reason)| *reason = reword(reason).into());
    }

    /// The parts of `ticks` that were not measured, each with its reason.
    pub fn gaps(&self, ticks: Ticks) -> impl Iterator<Item = (Ticks, &str)> {
        let first = self.gaps.partition_point(|(gap, _)| gap.end <= ticks.start);
        self.gaps[first..]
            .iter()
            .take_while(move |(gap, _)| gap.start < ticks.end)
            .map(move |(gap, reason)| (gap.start.max(ticks.start)..gap.end.min(ticks.end), &**reason))
    }
}
