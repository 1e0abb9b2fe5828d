//! Which statements make up a budget, or the difference between two.

use super::compared::Compared;
use crate::Cause;
use crate::budget::StatementLines;
use crate::threads::{NO_STATEMENT, TransactionEnd};
use serde::Serialize;
use std::collections::{BTreeMap, BTreeSet};

/// A change of this many standard errors is no accident of sampling.
const SURE: f64 = 2.0;
/// It takes more to single one statement out of many, or to call one that samples may have missed new or gone.
const SURE_TO_NAME: f64 = 3.0;
const LEAST_NEW_SHARE: f64 = 0.01;
/// Statements changed alike if less than this share of their change sets them apart...
const APART: f64 = 0.25;
/// ...and there is something to compare: the longest had no more than this share of their time.
const LARGEST_ALIKE: f64 = 0.75;

#[derive(Clone, Debug, Default)]
pub struct Statements {
    /// The largest change first. In the breakdown of one run, `before` is 0.
    pub changes: Vec<StatementChange>,
    /// The change in the time that the load's threads spent in no statement: connecting, reading requests.
    pub between: f64,
    /// All changed in the same proportion, so none of them is to blame.
    pub changed_alike: bool,
}

/// Times are in the unit of the explanation's measure.
#[derive(Clone, Debug, Serialize)]
pub struct StatementChange {
    pub text: String,
    pub before: f64,
    pub after: f64,
    pub change: f64,
    /// `change` over the whole change.
    pub share: f64,
    /// `change` over all that moved the way of the whole, so never over 1. None if it moved the other way.
    pub share_of_growth: Option<f64>,
    /// The standard error of `change` that comes from sampling the CPUs.
    pub error: f64,
    /// False for another session's statement on the thread that serves the load, as in Redis.
    pub load: bool,
    pub presence: Presence,
    /// The parts of `change`.
    pub causes: BTreeMap<Cause, f64>,
    /// The part of the change in `cpu` that is the wait for a CPU or a worker.
    #[serde(skip)]
    pub cpu_queue: f64,
    pub locks: BTreeMap<String, f64>,
    /// For a COMMIT, the transactions that its time went to, on the side where it took longer.
    pub ends: Vec<TransactionEnd>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Presence {
    /// It ran on both sides, or is too light to tell.
    Both,
    New,
    Gone,
}

impl StatementChange {
    pub fn is_beyond_noise(&self) -> bool {
        self.change.abs() > SURE * self.error
    }

    pub(super) fn stands_out(&self) -> bool {
        self.change.abs() > SURE_TO_NAME * self.error
    }

    /// Its part of a cause's row, which for the CPU leaves out the queue.
    pub(super) fn part_of(&self, cause: Cause) -> Option<f64> {
        Some(self.causes.get(&cause)? - if cause == Cause::Cpu { self.cpu_queue } else { 0.0 })
    }

    /// The causes that moved its way, largest first.
    pub fn main_causes(&self) -> Vec<(Cause, f64)> {
        let mut causes = Vec::from_iter(self.causes.iter().map(|(cause, change)| (*cause, *change)));
        causes.retain(|(_, change)| change * self.change > 0.0);
        causes.sort_by(|one, other| other.1.abs().total_cmp(&one.1.abs()));
        causes
    }
}

/// None if a side has no statements.
pub(super) fn rank(compared: &Compared) -> Option<Statements> {
    let sides = [&compared.before, &compared.after];
    let is_change = compared.before.budget.runs > 0;
    let (no_statements, no_lines) = (BTreeMap::new(), StatementLines::default());
    let [before, after] = sides.map(|side| side.budget.statements.as_ref());
    let lines = [if is_change { before? } else { &no_statements }, after?];
    let scales = sides.map(|side| side.scale);
    let difference = &compared.difference;
    let change = |text: &String| {
        let [before, after] = lines.map(|lines| lines.get(text).unwrap_or(&no_lines));
        let times = [before.total() * scales[0], after.total() * scales[1]];
        let (change, whole) = (times[1] - times[0], difference.after - difference.before);
        let error = (before.variance.sqrt() * scales[0]).hypot(after.variance.sqrt() * scales[1]);
        let is_sure =
            is_change && change.abs() > (SURE_TO_NAME * error).max(LEAST_NEW_SHARE * difference.after);
        let longer = if change > 0.0 { after } else { before };
        StatementChange {
            text: text.clone(),
            before: times[0],
            after: times[1],
            change,
            share: if whole == 0.0 { 0.0 } else { change / whole },
            share_of_growth: None,
            error,
            load: longer.of_others <= longer.total() / 2.0,
            presence: match lines.map(|lines| lines.contains_key(text)) {
                [false, true] if is_sure => Presence::New,
                [true, false] if is_sure => Presence::Gone,
                _ => Presence::Both,
            },
            causes: subtract([&before.causes, &after.causes], scales),
            cpu_queue: after.cpu_queue * scales[1] - before.cpu_queue * scales[0],
            locks: subtract([&before.locks, &after.locks], scales),
            ends: TransactionEnd::shares(&longer.ends),
        }
    };
    let texts = BTreeSet::from_iter(lines.into_iter().flat_map(BTreeMap::keys));
    let (between, mut changes): (Vec<_>, Vec<_>) =
        texts.into_iter().map(change).partition(|it| it.text == NO_STATEMENT);
    let whole = difference.after - difference.before;
    let grown: f64 = changes.iter().map(|it| (it.change * whole.signum()).max(0.0)).sum();
    for it in &mut changes {
        it.share_of_growth =
            Some(it.change / grown.max(whole.abs()).copysign(whole)).filter(|share| *share > 0.0);
    }
    changes.sort_by(|one, other| other.change.abs().total_cmp(&one.change.abs()));
    Some(Statements {
        between: between.first().map_or(0.0, |it| it.change),
        changed_alike: is_change && changed_alike(&changes),
        changes,
    })
}

fn subtract<K: Ord + Clone>(sides: [&BTreeMap<K, f64>; 2], [before, after]: [f64; 2]) -> BTreeMap<K, f64> {
    let mut changes = BTreeMap::new();
    for (sums, factor) in sides.into_iter().zip([-before, after]) {
        sums.iter().for_each(|(key, sum)| *changes.entry(key.clone()).or_default() += sum * factor);
    }
    changes
}

/// Goes by the faster side's shares, since on the slower side the culprit's own share is already large.
fn changed_alike(changes: &[StatementChange]) -> bool {
    let sum = |of: &dyn Fn(&StatementChange) -> f64| changes.iter().map(of).sum::<f64>();
    let change = sum(&|it| it.change);
    let faster = |it: &StatementChange| if change > 0.0 { it.before } else { it.after };
    let all = sum(&faster);
    let apart = sum(&|it| ((it.change - faster(it) * change / all).abs() - SURE * it.error).max(0.0));
    let is_sure = change.abs() > SURE * sum(&|it| it.error.powi(2)).sqrt();
    is_sure && apart < APART * change.abs() && changes.iter().all(|it| faster(it) <= LARGEST_ALIKE * all)
}
