//! One budget less another.

use super::line::add_lines;
use super::{Budget, Key, Line, Measure, Method, united};
use crate::Cause;
use std::collections::BTreeMap;
use std::ops::Sub;

/// Below this share of the other side's rate, the time of one unit of work is too large to mean anything.
const STANDSTILL: f64 = 0.002;

/// `&after - &before`, in the unit of `measure`. Less an empty budget, it is `after` in that unit.
#[derive(Clone, Debug)]
pub struct Difference {
    pub measure: Measure,
    pub before: f64,
    pub after: f64,
    /// They add up to `after - before`.
    pub lines: BTreeMap<Key, Line>,
    pub methods: Vec<Method>,
    /// What turns the seconds before, and the seconds after, into the measure.
    pub scales: [f64; 2],
}

impl Sub for &Budget {
    type Output = Difference;

    fn sub(self, before: Self) -> Difference {
        let rate = |budget: &Budget| budget.ops / budget.seconds;
        let (slowest, fastest) = (rate(before).min(rate(self)), rate(before).max(rate(self)));
        let is_per_unit = matches!(self.measure, Measure::TimePerUnit | Measure::Latency);
        let stands_still = is_per_unit && slowest < fastest * STANDSTILL;
        let measure = if stands_still { Measure::BusyThreads } else { self.measure };
        let scales = [before, self].map(|budget| match measure {
            _ if budget.runs == 0 => 0.0,
            // The faster side is charged for only as much work as the slower one did in a second.
            _ if stands_still && rate(budget) > slowest => slowest / budget.ops,
            Measure::TimePerUnit | Measure::Latency => 1.0 / budget.ops,
            Measure::Elapsed => 1.0 / budget.runs as f64,
            Measure::BusyThreads => 1.0 / budget.seconds,
        });
        let mut lines = BTreeMap::new();
        add_lines(&mut lines, &before.lines, -scales[0]);
        add_lines(&mut lines, &self.lines, scales[1]);
        let methods = united(&before.methods, &self.methods);
        Difference {
            measure,
            before: before.total() * scales[0],
            after: self.total() * scales[1],
            lines,
            methods,
            scales,
        }
    }
}

impl Difference {
    pub fn by_cause(&self) -> BTreeMap<Cause, f64> {
        let mut causes = BTreeMap::new();
        self.lines.iter().for_each(|(key, line)| *causes.entry(key.cause).or_default() += line.seconds);
        causes
    }
}
