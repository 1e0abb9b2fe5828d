//! Two sides' budgets and facts, and what moved most between them.
//!
//! A `direction` is 1 to ask for what grew, and −1 for what shrank.

use crate::budget::{Budget, Difference, Facts, Key, accounts};
use crate::cpu::{CpuSplit, Samples};
use crate::{Cause, Sides, Span};
use std::collections::BTreeMap;

/// What is under this share of the largest of its kind goes unmentioned.
const LEAST_SHARE: f64 = 0.1;
const MOST_LINES: usize = 3;

/// The runs of one side, added up.
#[derive(Default)]
pub struct Side<'a> {
    pub spans: &'a [Span<'a>],
    pub budget: Budget,
    pub facts: Facts,
    /// Turns its seconds into the measure.
    pub scale: f64,
}

pub struct Compared<'a> {
    /// Has no runs in the breakdown of one side.
    pub before: Side<'a>,
    pub after: Side<'a>,
    pub difference: Difference,
    pub cpu: CpuSplit,
}

impl<'a> Compared<'a> {
    pub fn of(before: &'a [Span<'a>], after: &'a [Span<'a>]) -> Option<Self> {
        let mut accounts = accounts(&Vec::from_iter(before.iter().chain(after)))?.into_iter();
        let [mut before, mut after] = [before, after].map(|spans| {
            let mut side = Side { spans, ..Side::default() };
            for (budget, facts) in accounts.by_ref().take(spans.len()) {
                side.budget += &budget;
                side.facts.add(facts);
            }
            side
        });
        let difference = &after.budget - &before.budget;
        [before.scale, after.scale] = difference.scales;
        let [first, second] = [&before, &after].map(|side| Samples::of(side.spans, side.scale));
        let cpu = CpuSplit::of(&first, &second, (second.total - first.total).signum());
        Some(Self { before, after, difference, cpu })
    }

    /// The few largest of `notable_lines`.
    pub fn lines(&self, cause: Cause, direction: f64) -> Vec<(&Key, f64)> {
        self.notable_lines(cause, direction).take(MOST_LINES).collect()
    }

    /// A cause's lines that moved its way, largest first.
    pub fn notable_lines(&self, cause: Cause, direction: f64) -> impl Iterator<Item = (&Key, f64)> {
        let lines = self.difference.lines.iter().filter(|(key, _)| key.cause == cause);
        notable(largest_first(lines.map(|(key, line)| (key, line.seconds)), direction))
    }

    /// The part of a cause's change that requests spent waiting for their turn at a CPU or a worker.
    pub fn queueing(&self, cause: Cause) -> f64 {
        let lines = self.difference.lines.iter();
        lines
            .filter(|(key, _)| key.cause == cause && key.mechanism.is_queueing())
            .fold(0.0, |sum, (_, it)| sum + it.seconds)
    }

    /// The side that has less of what moved in this direction, and the side that has more.
    pub fn less_and_more(&self, direction: f64) -> [&Side<'a>; 2] {
        if direction > 0.0 { [&self.before, &self.after] } else { [&self.after, &self.before] }
    }

    /// A sum for each unit of work, if both sides have it.
    pub fn per_op(&self, of: fn(&Side) -> Option<f64>) -> Option<Sides<f64>> {
        let sides = Sides { before: &self.before, after: &self.after };
        sides.map(|side| Some(of(side)? / side.budget.ops).filter(|it| it.is_normal())).both()
    }

    /// The changes in one of the facts' sums, largest first.
    pub fn changes<K: Ord>(&self, sums: fn(&Facts) -> &BTreeMap<K, f64>, direction: f64) -> Vec<(&K, f64)> {
        let mut changes = BTreeMap::<&K, f64>::new();
        for (side, sign) in [(&self.before, -1.0), (&self.after, 1.0)] {
            for (key, seconds) in sums(&side.facts) {
                *changes.entry(key).or_default() += sign * seconds * side.scale;
            }
        }
        largest_first(changes.into_iter(), direction)
    }
}

fn largest_first<K>(changes: impl Iterator<Item = (K, f64)>, direction: f64) -> Vec<(K, f64)> {
    let mut changes = Vec::from_iter(changes.filter(|(_, change)| change * direction > 0.0));
    changes.sort_by(|one, other| other.1.abs().total_cmp(&one.1.abs()));
    changes
}

/// `changes` are largest first.
pub fn notable<K>(changes: Vec<(K, f64)>) -> impl Iterator<Item = (K, f64)> {
    let least = changes.first().map_or(0.0, |(_, change)| change.abs() * LEAST_SHARE);
    changes.into_iter().take_while(move |(_, change)| change.abs() >= least)
}
