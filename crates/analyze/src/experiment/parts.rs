//! Paired intervals for the causes, statements and functions of an experiment.

use super::journal::{Journal, Round};
use crate::budget::{Budget, Measure};
use crate::causes::Explanation;
use crate::cpu::Samples;
use crate::results::{Part, Parts, Source};
use crate::stats::{Pairs, student};
use crate::threads::Threads;
use crate::throughput::Throughput;
use crate::{Sides, Span, Which};
use hostprof_recording::metrics::{TARGET_CPU_SYSTEM, TARGET_CPU_USER};
use std::collections::BTreeMap;

/// One slice holds too few samples for a budget, so a live experiment's rounds make this many batches.
const BATCHES: usize = 20;
const MOST_FUNCTIONS: usize = 8;
/// Hundreds of functions are tested at once. This is the chance that any is listed by accident.
const RISK_OF_LISTING: f64 = 0.05;
/// A function with less of the CPU time than this is not tested.
const LEAST_SHARE: f64 = 0.002;

/// The recordings of one side, ready to be cut into spans.
pub struct SideRecordings<'a>(Vec<(Threads<'a>, Throughput)>);

impl<'a> SideRecordings<'a> {
    pub fn new(sources: &'a [Source]) -> Self {
        Self(sources.iter().map(|it| (Threads::new(&it.recording), Throughput::of(&it.recording))).collect())
    }

    fn span(&'a self, source: usize, rounds: &[Round], side: Which) -> Option<Span<'a>> {
        let (threads, throughput) = self.0.get(source)?;
        let Some(run) = throughput.main() else { return Some(Span::whole(threads)) };
        let windows = rounds.iter().map(|round| round.turns[side].window);
        let ticks =
            Vec::from_iter(windows.flat_map(|it| run.covered_ticks(threads.recording, it.start_s, it.end_s)));
        let work = run.work(threads.recording, &ticks)?;
        Some(Span::new(threads, ticks, Some(work)))
    }
}

/// Groups the rounds into batches, each of which is one paired observation.
pub fn batches<'a>(journal: &Journal, recordings: &'a Sides<SideRecordings<'a>>) -> Vec<Sides<Span<'a>>> {
    let (rounds, is_live) = (&journal.rounds, journal.slices.is_some());
    let count = if is_live { BATCHES.min(rounds.len()) } else { rounds.len() };
    let batch = |number: usize| {
        let rounds = &rounds[number * rounds.len() / count..(number + 1) * rounds.len() / count];
        let span = |side: Which| recordings[side].span(if is_live { 0 } else { number }, rounds, side);
        Sides { before: Which::Before, after: Which::After }.map(span).both()
    };
    (0..count).filter_map(batch).collect()
}

/// The target's CPU seconds for each unit of work.
pub fn cpu_per_op(batches: &[Sides<Span>]) -> Pairs {
    let cost = |span: &Span| {
        let seconds = span.metric_seconds(&TARGET_CPU_USER)? + span.metric_seconds(&TARGET_CPU_SYSTEM)?;
        (span.ops() > 0.0).then(|| seconds / span.ops())
    };
    batches
        .iter()
        .filter_map(|batch| batch.as_ref().map(cost).both())
        .map(|it| (it.before, it.after))
        .collect()
}

/// One batch's changes.
#[derive(Default)]
struct Changes {
    causes: BTreeMap<crate::Cause, f64>,
    statements: BTreeMap<String, f64>,
    functions: BTreeMap<String, f64>,
}

/// The changes are those of `explanation`, and the batches say how far chance may have moved them.
pub fn parts(explanation: &Explanation, batches: &[Sides<Span>]) -> Parts {
    let callers = Vec::from_iter(explanation.cpu.callers.iter().map(|caller| caller.name.as_str()));
    let changes = Vec::from_iter(batches.iter().filter_map(|it| changes(it, explanation.measure, &callers)));
    if changes.len() < 2 {
        return Parts::default();
    }
    let freedom = changes.len() as f64 - 1.0;
    let critical = student(0.05, freedom);
    let pairs = |of: &dyn Fn(&Changes) -> Option<f64>| {
        Pairs::from_iter(changes.iter().map(|batch| (0.0, of(batch).unwrap_or(0.0))))
    };
    let around = |change: f64, pairs: Pairs| {
        [-critical, critical].map(|errors| change + errors * pairs.error().unwrap_or_default())
    };
    let causes = explanation.causes.iter().map(|it| Part {
        name: it.cause,
        change: it.change,
        interval: around(it.change, pairs(&|batch| batch.causes.get(&it.cause).copied())),
    });
    let statements = explanation.statements.iter().flat_map(|it| &it.changes).map(|it| Part {
        name: it.text.clone(),
        change: it.change,
        interval: around(it.change, pairs(&|batch| batch.statements.get(&it.text).copied())),
    });

    let mut sizes = BTreeMap::<&String, f64>::new();
    for (name, change) in changes.iter().flat_map(|batch| &batch.functions) {
        *sizes.entry(name).or_default() += change.abs() / changes.len() as f64;
    }
    sizes.retain(|_, size| *size >= LEAST_SHARE * explanation.cpu.after);
    let telling = student(RISK_OF_LISTING / sizes.len().max(1) as f64, freedom);
    let function = |name: &String| {
        let pairs = pairs(&|batch| batch.functions.get(name).copied());
        let named = explanation.cpu.callers.iter().find(|caller| caller.name == *name);
        let change = named.map_or(pairs.difference(), |caller| caller.change);
        (named.is_some() || pairs.differ(telling)).then(|| Part {
            name: name.clone(),
            change,
            interval: around(change, pairs),
        })
    };
    let mut functions = Vec::from_iter(sizes.into_keys().filter_map(function));
    functions.sort_by(|one, other| other.change.abs().total_cmp(&one.change.abs()));
    functions.truncate(MOST_FUNCTIONS);
    Parts { causes: causes.collect(), statements: statements.collect(), functions }
}

/// A sample counts for the first of `callers` on its stack, and otherwise for its innermost function.
fn changes(batch: &Sides<Span>, measure: Measure, callers: &[&str]) -> Option<Changes> {
    let spans = [&batch.before, &batch.after];
    let budgets = Budget::of_each(&spans)?;
    let difference = &budgets[1] - &budgets[0];
    (difference.measure == measure && difference.scales.iter().all(|scale| scale.is_finite()))
        .then_some(())?;
    let mut changes = Changes { causes: difference.by_cause(), ..Changes::default() };
    for (side, sign) in [(0, -1.0), (1, 1.0)] {
        let scale = sign * difference.scales[side];
        for (text, lines) in budgets[side].statements.iter().flatten() {
            *changes.statements.entry(text.clone()).or_default() += scale * lines.total();
        }
        for path in Samples::of(std::slice::from_ref(spans[side]), scale).paths {
            let named = callers.iter().copied().find(|name| path.callers.iter().any(|caller| caller == name));
            if let Some(name) = named.or(path.callers.last().map(AsRef::as_ref)) {
                *changes.functions.entry(name.into()).or_default() += path.amount;
            }
        }
    }
    Some(changes)
}
