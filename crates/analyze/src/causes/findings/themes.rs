//! Regroups the time that requests were held up by what it was for.

use super::finding::Theme;
use super::neighbours::is_bystander;
use crate::budget::{Key, Mechanism, WaitFor};
use crate::causes::compared::{Compared, Side};
use crate::host::Transfer;
use crate::threads::{LockKind, Purpose};
use crate::{Activity, Cause};
use std::collections::BTreeMap;

/// Amounts are in the unit of the measure.
#[derive(Default)]
pub struct Totals {
    pub before: f64,
    /// The parts of its change.
    pub causes: BTreeMap<Cause, f64>,
    pub also: Vec<Activity>,
    /// Its share of the CPU time moved by more than sampling error.
    pub stands_out: bool,
}

pub type Themes = BTreeMap<Theme, Totals>;

impl Totals {
    pub fn change(&self) -> f64 {
        self.causes.values().sum()
    }
}

/// A server and a load generator on one host take turns, so either's work makes both queue.
pub fn is_for_cpu(compared: &Compared, key: &Key) -> bool {
    key.cause == Cause::Cpu
        || (key.cause == Cause::Client && key.mechanism != Mechanism::Outside)
        || is_bystander(compared, key)
}

/// All but the time that [`is_for_cpu`].
pub fn of_waits(compared: &Compared, direction: f64) -> Themes {
    let busier = compared.changes(|facts| &facts.disk_time, direction).first().map(|(it, _)| **it);
    let mut themes = Themes::new();
    for (side, sign) in [(&compared.before, -1.0), (&compared.after, 1.0)] {
        let mut causes = BTreeMap::<Cause, f64>::new();
        for (key, line) in side.budget.lines.iter().filter(|(key, _)| !is_for_cpu(compared, key)) {
            *causes.entry(key.cause).or_default() += line.seconds * side.scale;
        }
        for (cause, amount) in causes {
            // What spun or queued for a cause goes where the sleeps for it went.
            let waits = side.facts.waits.iter().filter(|((of, _), _)| *of == cause);
            let weights =
                waits.filter_map(|((_, what), seconds)| Some((theme(side, cause, what, busier)?, *seconds)));
            let mut weights = Vec::from_iter(weights);
            if weights.is_empty() {
                weights.push((Theme::Cause(cause), 1.0));
            }
            let all: f64 = weights.iter().map(|(_, weight)| weight).sum();
            for (theme, weight) in weights {
                let totals = themes.entry(theme).or_default();
                *totals.causes.entry(cause).or_default() += sign * amount * weight / all;
                totals.before += if sign < 0.0 { amount * weight / all } else { 0.0 };
            }
        }
    }
    themes
}

/// None for a wait that cannot tell what it is for. `busier` is what the disks spent more time on.
fn theme(side: &Side, cause: Cause, what: &WaitFor, busier: Option<Transfer>) -> Option<Theme> {
    use Activity::*;
    let is_durable = side.facts.has_durable_commits(side.budget.seconds, side.budget.ops);
    let kind = what.lock.as_ref().map(|(kind, _)| *kind);
    let is_on_data = matches!(kind, Some(LockKind::Row | LockKind::Table | LockKind::Metadata));
    let of_log =
        matches!(what.activity, Some(WritingLog | Binlog | Committing)) || kind == Some(LockKind::Log);
    let job = what.activity.filter(|it| it.precedence() >= SortSpill.precedence() && *it != Binlog);
    Some(match cause {
        Cause::Network if what.is_second_hand => return None,
        Cause::Network if what.purpose == Some(Purpose::Replica) => Theme::Replica,
        Cause::Unexplained if what.purpose == Some(Purpose::Sleep) => Theme::Sleep,
        Cause::Lock if is_on_data => Theme::Lock(kind?, None),
        Cause::Lock | Cause::Disk | Cause::Fsync if what.purpose == Some(Purpose::MakingRoom) => {
            Theme::Activity(
                what.activity.filter(|it| matches!(it, Eviction | WritingLog)).unwrap_or(Checkpoint),
            )
        }
        Cause::Lock | Cause::Disk | Cause::Fsync if let Some(job) = job => Theme::Activity(job),
        Cause::Lock | Cause::Disk | Cause::Fsync if of_log && is_durable => Theme::CommitSyncs,
        Cause::Fsync if is_durable => Theme::CommitSyncs,
        Cause::Lock | Cause::Disk | Cause::Fsync if of_log => {
            Theme::Activity(what.activity.filter(|it| *it == Binlog).unwrap_or(WritingLog))
        }
        Cause::Lock | Cause::Disk
            if let Some(it @ (ReadingPages | TemporaryFiles | TemporaryTables)) = what.activity =>
        {
            Theme::Activity(it)
        }
        Cause::Lock => Theme::Lock(kind?, what.lock.clone().map(|(_, name)| name)),
        Cause::Fsync if what.is_second_hand => Theme::Activity(Checkpoint),
        Cause::Disk => match what.transfer.or(busier)? {
            Transfer::Read => Theme::Activity(ReadingPages),
            Transfer::Write if what.is_second_hand => Theme::Activity(Checkpoint),
            Transfer::Write => Theme::Cause(cause),
        },
        _ => Theme::Cause(cause),
    })
}

/// The first of each is the one that the others are counted in, where both moved.
const KIN: [&[Activity]; 8] = {
    use Activity::*;
    [
        &[Connecting, OpeningTables, Tls],
        &[Vacuum, Statistics],
        &[Compaction, WritingLog],
        &[Planning, Parsing],
        &[SortSpill, Sorting, TemporaryFiles],
        &[TableScan, Expressions],
        &[UpdatingIndexes, WritingRows],
        &[ReadingPages, Eviction],
    ]
};

/// Gives the time of `seen` to `meant`, if it moved in this direction.
pub fn count_as(themes: &mut Themes, seen: Activity, meant: Activity, direction: f64) {
    if themes.get(&Theme::Activity(seen)).is_some_and(|it| it.change() * direction > 0.0) {
        absorb(themes, meant, seen);
    }
}

fn absorb(themes: &mut Themes, first: Activity, other: Activity) {
    let Some(more) = themes.remove(&Theme::Activity(other)) else { return };
    let totals = themes.entry(Theme::Activity(first)).or_default();
    more.causes.into_iter().for_each(|(cause, it)| *totals.causes.entry(cause).or_default() += it);
    totals.before += more.before;
    totals.stands_out |= more.stands_out;
    totals.also.push(other);
}

pub fn join_kin(themes: &mut Themes, direction: f64) {
    for (first, others) in KIN.iter().filter_map(|kin| kin.split_first()) {
        let moved = |themes: &Themes, activity| {
            themes.get(&Theme::Activity(activity)).map_or(0.0, Totals::change) * direction
        };
        for other in others {
            // A sliver of the first must not take the name from a much larger relative.
            if moved(themes, *other) > 0.0 && moved(themes, *first) > moved(themes, *other) / 3.0 {
                absorb(themes, *first, *other);
            }
        }
    }
}
