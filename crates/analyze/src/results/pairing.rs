//! Decides which runs of one side of a diff stand against which of the other.

use super::labels::varying;
use super::selected::{SelectedRecording, SelectedRun};
use super::{Break, BreakKind, Comparison, Figure, Gate, Outcome, Verdict, broken, turns, warm_up};
use super::{UnlikeUnits, Warning};
use crate::Which;
use serde::Serialize;
use std::collections::{BTreeSet, HashMap, HashSet};

/// One test of a suite, on both sides.
#[derive(Clone, Debug, Serialize)]
pub struct Pair {
    pub name: String,
    pub verdict: Verdict,
    pub unit: Option<String>,
    pub throughput: Option<Comparison>,
    pub judged_by: Option<Figure>,
    /// What `verdict` rests on.
    #[serde(skip)]
    pub primary: Option<Comparison>,
    /// The throughput outside the dips, if a run has any.
    pub level: Option<Comparison>,
    pub regressed: bool,
    /// The rest of the diff is about this pair.
    pub explained: bool,
}

pub(super) struct Pairing<'a> {
    pub before: Vec<SelectedRun<'a>>,
    pub after: Vec<SelectedRun<'a>>,
    /// Empty unless the sides are suites with several tests in common; the worst is the one above.
    pub pairs: Vec<Pair>,
    /// Of every test, paired or not.
    pub broken: Vec<Break>,
    /// Why the two throughputs cannot be compared.
    pub unlike: Option<UnlikeUnits>,
    pub warnings: Vec<Warning>,
}

type Tests<'a> = Vec<(String, Vec<SelectedRun<'a>>)>;

pub(super) fn pair<'a>(
    before: &'a [SelectedRecording<'a>],
    after: &'a [SelectedRecording<'a>],
    gate: Gate,
) -> Pairing<'a> {
    let mut warnings = Vec::new();
    let axes: BTreeSet<String> =
        before.iter().chain(after).flat_map(|input| varying(&input.runs())).collect();
    let (first, second) = (tests(before, &axes, &mut warnings), tests(after, &axes, &mut warnings));
    let partners: HashMap<&String, &Vec<SelectedRun>> =
        second.iter().map(|(name, runs)| (name, runs)).collect();
    let common = first.iter().filter_map(|(name, runs)| Some((name, runs, *partners.get(name)?)));
    let mut common: Vec<_> = common
        .filter(|(_, a, b)| unlike(a, b).is_none())
        .map(|(name, a, b)| (name, a.clone(), b.clone()))
        .collect();
    common.iter_mut().for_each(|(_, a, b)| turns::line_up(a, b));
    common.iter_mut().for_each(|(_, a, b)| warm_up::align(a.iter_mut().chain(b)));
    let paired: HashSet<&String> = common.iter().map(|(name, ..)| *name).collect();
    // Two lone tests stand against each other whatever their names.
    let is_suite = first.len() > 1 || !common.is_empty();
    let missing: Vec<_> = first.iter().filter(|(name, _)| is_suite && !paired.contains(name)).collect();
    let added = second.len() - common.len().max(1);
    if added > 0 {
        warnings.push(Warning::UnpairedTests(added));
    }
    let outcomes: Vec<Outcome> = common.iter().map(|(_, a, b)| Outcome::of(a, b, false, gate)).collect();
    let regressed = |outcome: &Outcome| outcome.regression.as_ref().is_some_and(|it| it.failed);
    let badness = |at: &usize| {
        let outcome = &outcomes[*at];
        let loss = outcome.primary.map_or(0.0, |it| it.loss());
        let rank = match outcome.verdict {
            Verdict::Broken => 4,
            Verdict::Slower => 3,
            Verdict::Faster => 2,
            Verdict::Inconclusive => 1,
            Verdict::Same => 0,
        };
        (regressed(outcome), rank, (loss.abs() * 1e6) as u64)
    };
    let worst = (0..common.len()).max_by_key(badness);
    let (mut chosen_before, mut chosen_after) = match worst {
        Some(worst) => (common[worst].1.clone(), common[worst].2.clone()),
        None => (longest(&first), longest(&second)),
    };
    warm_up::align(chosen_before.iter_mut().chain(&mut chosen_after));
    let unlike = unlike(&chosen_before, &chosen_after);
    if unlike.is_some() {
        chosen_before = before.iter().map(SelectedRecording::without_feed).collect();
        chosen_after = after.iter().map(SelectedRecording::without_feed).collect();
    }
    let pairs = common.iter().zip(&outcomes).map(|((name, runs, _), outcome)| Pair {
        name: short_name(&runs[0], &axes).unwrap_or(name.to_string()),
        verdict: outcome.verdict,
        unit: outcome.unit.clone(),
        throughput: outcome.throughput,
        judged_by: outcome.judged_by,
        primary: outcome.primary,
        level: outcome.level.filter(|_| outcome.stalls.is_some()),
        regressed: regressed(outcome),
        explained: worst.is_some_and(|worst| common[worst].0 == *name),
    });
    let mut pairs: Vec<Pair> = pairs.collect();
    let mut broken = broken::on_sides(before, after);
    broken.extend(outcomes.iter().flat_map(|outcome| outcome.broken.iter().cloned()));
    for (name, runs) in missing {
        let pair = Pair::missing(short_name(&runs[0], &axes).unwrap_or(name.clone()), gate);
        broken.push(Break::of_test(Which::After, &pair.name, BreakKind::TestMissing));
        pairs.push(pair);
    }
    if pairs.len() == 1 {
        pairs.clear();
    }
    Pairing { before: chosen_before, after: chosen_after, pairs, broken, unlike, warnings }
}

impl Pair {
    fn missing(name: String, gate: Gate) -> Self {
        Self {
            name,
            verdict: Verdict::Broken,
            unit: None,
            throughput: None,
            judged_by: None,
            primary: None,
            level: None,
            regressed: gate.threshold.is_some(),
            explained: false,
        }
    }
}

/// A side's runs by the name of their test, and by the labels that vary within a file.
fn tests<'a>(
    side: &'a [SelectedRecording<'a>],
    axes: &BTreeSet<String>,
    warnings: &mut Vec<Warning>,
) -> Tests<'a> {
    let runs: Vec<SelectedRun> = side.iter().flat_map(SelectedRecording::runs).collect();
    let name = |selected: &SelectedRun| {
        let labels = selected
            .labels()
            .into_iter()
            .filter(|(name, _)| axes.contains(name) && name != "test" && name != "threads");
        let parts = selected
            .run
            .map(|run| run.name())
            .into_iter()
            .chain(labels.map(|(name, value)| format!("{name} {value}")));
        parts.collect::<Vec<_>>().join(", ")
    };
    let mut tests = Tests::new();
    let mut places = HashMap::new();
    for selected in runs {
        let place = *places.entry(name(&selected)).or_insert(tests.len());
        tests.extend((place == tests.len()).then(|| (name(&selected), Vec::new())));
        tests[place].1.push(selected);
    }
    for (name, runs) in &mut tests {
        let (count, lengths) = (runs.len(), longest_by_file(runs));
        let is_long =
            |selected: &SelectedRun| selected.whole_seconds() >= lengths[&selected.input.source.name] / 3.0;
        runs.retain(|selected| is_long(selected) || broken::in_run(selected).is_some());
        if runs.len() < count {
            warnings.push(Warning::ShortRuns { test: name.clone(), count: count - runs.len() });
        }
    }
    tests
}

/// Only what tells a test from the others, such as `threads=16`.
fn short_name(selected: &SelectedRun, axes: &BTreeSet<String>) -> Option<String> {
    let labels = selected.labels().into_iter().filter(|(name, _)| axes.contains(name));
    let parts = labels.map(|(name, value)| if name == "test" { value } else { format!("{name}={value}") });
    parts.reduce(|all, part| format!("{all}, {part}"))
}

fn longest_by_file(runs: &[SelectedRun]) -> HashMap<String, f64> {
    let mut lengths = HashMap::new();
    for selected in runs {
        let longest = lengths.entry(selected.input.source.name.clone()).or_insert(0.0);
        *longest = selected.seconds().max(*longest);
    }
    lengths
}

fn longest<'a>(tests: &Tests<'a>) -> Vec<SelectedRun<'a>> {
    let seconds = |runs: &&Vec<SelectedRun>| runs.iter().map(SelectedRun::seconds).sum::<f64>();
    let runs = tests.iter().rev().map(|(_, runs)| runs).max_by(|a, b| seconds(a).total_cmp(&seconds(b)));
    runs.cloned().unwrap_or_default()
}

/// Why the throughput of these runs cannot be compared.
pub(super) fn unlike(before: &[SelectedRun], after: &[SelectedRun]) -> Option<UnlikeUnits> {
    let first = before.first()?;
    let other = before.iter().chain(after).find(|selected| selected.unit() != first.unit())?;
    Some(
        [first, other]
            .map(|selected| (selected.input.source.name.clone(), selected.unit().map(String::from))),
    )
}
