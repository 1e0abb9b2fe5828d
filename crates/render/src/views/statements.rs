//! The statements that a page shows, each with its own stacks.

use super::flame::Flame;
use hostprof_analyze::causes::Explanation;
use hostprof_analyze::results::Dip;
use hostprof_analyze::threads::{Profile, Threads};
use hostprof_recording::{Recording, Ticks};
use std::collections::{BTreeMap, HashSet};

/// This many of those that changed most lead, so that the chart over time has them.
const LEADING_CHANGES: usize = 3;
const MOST_OF_A_LIST: usize = 15;
const MOST_STATEMENTS: usize = 40;

pub struct StatementView<'a> {
    pub text: &'a str,
    /// False if only other sessions ran it.
    pub load: bool,
    pub flame: Option<Flame>,
}

/// The runs of a report, or of one side of a diff.
pub struct Runs<'a> {
    pub ticks: Vec<(&'a Recording, &'a [Ticks])>,
    pub profiles: &'a [Profile],
    /// What the sum over the runs is divided by.
    pub divisor: f64,
}

/// Those that changed most, those that took longest, and those that grew in dips. `per` follows each time.
pub fn of<'a>(
    explanation: Option<&'a Explanation>,
    sides: &[Runs<'a>],
    dips: impl Iterator<Item = &'a Dip>,
    per: &str,
) -> Vec<StatementView<'a>> {
    let mut timed = Vec::from_iter(sides.iter().flat_map(|side| side.profiles).flat_map(|it| &it.statements));
    timed.sort_by(|one, other| other.seconds.total_cmp(&one.seconds));
    let changes =
        explanation.iter().flat_map(|it| &it.statements).flat_map(|it| &it.changes).map(|it| &*it.text);
    let mut seen = HashSet::new();
    let longest = timed.iter().map(|it| &*it.text).filter(|text| seen.insert(*text)).take(MOST_OF_A_LIST);
    let in_dips = dips.filter_map(|dip| Some(&*dip.statements.first()?.text));
    let texts = changes.clone().take(LEADING_CHANGES).chain(longest).chain(changes.take(MOST_OF_A_LIST));
    let mut seen = HashSet::new();
    let texts = Vec::from_iter(texts.chain(in_dips).filter(|text| seen.insert(*text)).take(MOST_STATEMENTS));
    let is_load = |text: &str| timed.iter().any(|it| it.load && it.text == text);
    let loads = BTreeMap::from_iter(texts.iter().map(|text| (*text, is_load(text))));

    // Against a side that has no statements, all would look new.
    let recordings = || sides.iter().flat_map(|side| &side.ticks);
    let is_comparable = recordings().all(|(recording, _)| !recording.statements.is_empty());
    let stacks_of = |(recording, ticks): &(&'a Recording, &[Ticks])| {
        Threads::new(recording).stacks_by_statement(ticks, |text, load| loads.get(text) == Some(&load))
    };
    let mut stacks = Vec::from_iter(
        sides.iter().map(|side| Vec::from_iter(side.ticks.iter().filter(|_| is_comparable).map(stacks_of))),
    );
    let view = |text: &'a str| {
        let of_runs = |runs: &mut Vec<BTreeMap<&str, Profile>>| {
            Vec::from_iter(runs.iter_mut().filter_map(|run| run.remove(text)))
        };
        let profiles = Vec::from_iter(stacks.iter_mut().map(of_runs));
        let sides = Vec::from_iter(profiles.iter().zip(sides).map(|(runs, side)| (&runs[..], side.divisor)));
        StatementView { text, load: loads[text], flame: Flame::of_statement(&sides, per) }
    };
    texts.into_iter().map(view).collect()
}
