//! Decides which trials of one side of a diff stand against which of the other.

use super::table::varying;
use super::trial::{Opened, Trial};
use super::{Break, BreakKind, Comparison, Figure, Gate, Outcome, Verdict, Which, broken, warm_up};
use crate::units::counted;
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
    pub before: Vec<Trial<'a>>,
    pub after: Vec<Trial<'a>>,
    /// Empty unless the sides are suites with several tests in common; the worst is the one above.
    pub pairs: Vec<Pair>,
    /// Of every test, paired or not.
    pub broken: Vec<Break>,
    /// Why the two throughputs cannot be compared.
    pub unlike: Option<String>,
    pub warnings: Vec<String>,
}

type Tests<'a> = Vec<(String, Vec<Trial<'a>>)>;

pub(super) fn pair<'a>(before: &'a [Opened<'a>], after: &'a [Opened<'a>], gate: Gate) -> Pairing<'a> {
    let mut warnings = Vec::new();
    let axes: BTreeSet<String> =
        before.iter().chain(after).flat_map(|opened| varying(&opened.trials())).collect();
    let (first, second) = (tests(before, &axes, &mut warnings), tests(after, &axes, &mut warnings));
    let partners: HashMap<&String, &Vec<Trial>> =
        second.iter().map(|(name, trials)| (name, trials)).collect();
    let common = first.iter().filter_map(|(name, trials)| Some((name, trials, *partners.get(name)?)));
    let mut common: Vec<_> = common
        .filter(|(_, a, b)| unlike(a, b).is_none())
        .map(|(name, a, b)| (name, a.clone(), b.clone()))
        .collect();
    common.iter_mut().for_each(|(_, a, b)| warm_up::align(a.iter_mut().chain(b)));
    let paired: HashSet<&String> = common.iter().map(|(name, ..)| *name).collect();
    // Two lone tests stand against each other whatever their names.
    let is_suite = first.len() > 1 || !common.is_empty();
    let missing: Vec<_> = first.iter().filter(|(name, _)| is_suite && !paired.contains(name)).collect();
    let added = second.len() - common.len().max(1);
    if added > 0 {
        let tests = counted(added, "test");
        warnings.push(format!(
            "Left out for lack of a partner before: {tests}. `hostprof table` shows them all."
        ));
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
        chosen_before = before.iter().map(Opened::without_feed).collect();
        chosen_after = after.iter().map(Opened::without_feed).collect();
    }
    let pairs = common.iter().zip(&outcomes).map(|((name, trials, _), outcome)| Pair {
        name: short_name(&trials[0], &axes).unwrap_or(name.to_string()),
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
    for (name, trials) in missing {
        let pair = Pair::missing(short_name(&trials[0], &axes).unwrap_or(name.clone()), gate);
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

/// A side's trials by the name of their test, and by the labels that vary within a file.
fn tests<'a>(side: &'a [Opened<'a>], axes: &BTreeSet<String>, warnings: &mut Vec<String>) -> Tests<'a> {
    let trials: Vec<Trial> = side.iter().flat_map(Opened::trials).collect();
    let name = |trial: &Trial| {
        let labels = trial
            .labels()
            .into_iter()
            .filter(|(name, _)| axes.contains(name) && name != "test" && name != "threads");
        let parts = trial
            .run
            .map(|run| run.name())
            .into_iter()
            .chain(labels.map(|(name, value)| format!("{name} {value}")));
        parts.collect::<Vec<_>>().join(", ")
    };
    let mut tests = Tests::new();
    let mut places = HashMap::new();
    for trial in trials {
        let place = *places.entry(name(&trial)).or_insert(tests.len());
        tests.extend((place == tests.len()).then(|| (name(&trial), Vec::new())));
        tests[place].1.push(trial);
    }
    for (name, trials) in &mut tests {
        let (count, lengths) = (trials.len(), longest_by_file(trials));
        let is_long = |trial: &Trial| trial.whole_seconds() >= lengths[&trial.opened.source.name] / 3.0;
        trials.retain(|trial| is_long(trial) || broken::in_trial(trial).is_some());
        if trials.len() < count {
            let short = counted(count - trials.len(), "short run");
            warnings.push(format!(
                "Left out as warm-ups or false starts: {short} of {name}. --run picks one run."
            ));
        }
    }
    tests
}

/// Only what tells a test from the others, such as `threads=16`.
fn short_name(trial: &Trial, axes: &BTreeSet<String>) -> Option<String> {
    let labels = trial.labels().into_iter().filter(|(name, _)| axes.contains(name));
    let parts = labels.map(|(name, value)| if name == "test" { value } else { format!("{name}={value}") });
    parts.reduce(|all, part| format!("{all}, {part}"))
}

fn longest_by_file(trials: &[Trial]) -> HashMap<String, f64> {
    let mut lengths = HashMap::new();
    for trial in trials {
        let longest = lengths.entry(trial.opened.source.name.clone()).or_insert(0.0);
        *longest = trial.seconds().max(*longest);
    }
    lengths
}

fn longest<'a>(tests: &Tests<'a>) -> Vec<Trial<'a>> {
    let seconds = |trials: &&Vec<Trial>| trials.iter().map(Trial::seconds).sum::<f64>();
    let trials =
        tests.iter().rev().map(|(_, trials)| trials).max_by(|a, b| seconds(a).total_cmp(&seconds(b)));
    trials.cloned().unwrap_or_default()
}

/// Why the throughput of these trials cannot be compared.
pub(super) fn unlike(before: &[Trial], after: &[Trial]) -> Option<String> {
    let first = before.first()?;
    let other = before.iter().chain(after).find(|trial| trial.unit() != first.unit())?;
    let says = |trial: &Trial| match trial.unit() {
        Some(unit) => format!("{} counts {unit}", trial.opened.source.name),
        None => format!("{} has no feed", trial.opened.source.name),
    };
    Some(format!("Throughput cannot be compared: {} and {}.", says(first), says(other)))
}
