//! Two sets of runs: whether they differ, and why.

use super::pairing::{self, Pair};
use super::trial::{Opened, Trial, distinct, stretches};
use super::{Course, Error, Gate, Outcome, Scale, Selection, Shifts, Sides, Source, dips, level};
use crate::causes::{self, Explanation, Measure};
use crate::host::{self, Disk, FigureChange, Section, SettingChange, Span};
use crate::threads::Profile;
use hostprof_recording::{Collector, Status};
use serde::Serialize;
use std::collections::BTreeMap;

/// A diff is about whole runs, so it explains only the worst dips of each.
const EXPLAINED_DIPS: usize = 20;

#[derive(Clone, Debug, Serialize)]
pub struct Diff {
    #[serde(flatten)]
    pub outcome: Outcome,
    /// The whole change, dips included.
    #[serde(skip)]
    pub explanation: Option<Explanation>,
    /// The change outside the dips.
    #[serde(skip)]
    pub level_explanation: Option<Explanation>,
    /// Each side's dips against the windows around them.
    #[serde(skip)]
    pub dip_explanations: Sides<Option<Explanation>>,
    /// Why the two throughputs cannot be compared.
    #[serde(skip)]
    pub unlike: Option<String>,
    pub settings: Vec<SettingChange>,
    pub warnings: Vec<String>,
    /// The tests of two suites. All else is about the one that changed most.
    pub pairs: Vec<Pair>,
    pub thread_time: Option<Shifts>,
    pub host: Vec<Section<FigureChange>>,
    pub before: Side,
    pub after: Side,
}

#[derive(Clone, Debug, Serialize)]
pub struct Side {
    pub target: Option<String>,
    pub runs: Vec<Course>,
    #[serde(skip)]
    pub disks: Vec<Disk>,
    /// The worst state of each among the side's recordings.
    #[serde(skip)]
    pub collectors: BTreeMap<String, Collector>,
    /// One for each run, or none if one of them lacks thread time.
    #[serde(skip)]
    pub profiles: Vec<Profile>,
    /// What the sum of `profiles` is divided by, for the scale of [`Diff::thread_time`].
    #[serde(skip)]
    pub divisor: f64,
}

impl Diff {
    /// Each side has at least one source.
    pub fn of(before: &[Source], after: &[Source], selection: &Selection, gate: Gate) -> Result<Self, Error> {
        let opened = both(|| Opened::all(before, selection), || Opened::all(after, selection));
        let opened = [opened.0?, opened.1?];
        let pairing = pairing::pair(&opened[0], &opened[1], gate);
        let trials = [&pairing.before[..], &pairing.after[..]];
        let stretches = trials.map(stretches);
        let spans = [0, 1].map(|side| stretches[side].iter().map(Span::from).collect::<Vec<_>>());
        let (explanation, (host, mut warnings)) = both(
            || causes::explain(&stretches[0], &stretches[1]),
            || (host::compare(&spans[0], &spans[1]), host::like_for_like(&spans[0], &spans[1])),
        );
        let is_job = explanation.as_ref().is_some_and(|explanation| explanation.measure == Measure::Elapsed);
        let is_job = is_job && opened.iter().flatten().all(|opened| opened.throughput.runs.is_empty());
        let mut outcome = Outcome::of(trials[0], trials[1], is_job, gate);
        outcome.add_breaks(pairing.broken);
        if outcome.primary.is_none() && outcome.broken.is_empty() && gate.threshold.is_some() {
            let reason = pairing
                .unlike
                .as_deref()
                .unwrap_or("Neither side has a feed, so there is no speed to judge.");
            return Err(Error::Unlike(format!("--fail-on-regression has nothing to go by. {reason}")));
        }
        let level_explanation = match outcome.stalls {
            Some(_) => {
                let [before, after] = trials.map(|side| Vec::from_iter(side.iter().map(level::stretch)));
                causes::explain(&before, &after)
            }
            None => explanation.clone(),
        };
        let scale = match () {
            () if stretches.iter().all(|side| Scale::PerOp.divisor(side) > 0.0) => Scale::PerOp,
            () if is_job => Scale::PerRun,
            () => Scale::PerSecond,
        };
        let side = |side: usize| {
            (Side::of(&opened[side], trials[side], &spans[side], scale), host::warnings(&spans[side]))
        };
        let ((first, warnings_before), (second, warnings_after)) = both(|| side(0), || side(1));
        warnings.extend(pairing.warnings.iter().chain(&pairing.unlike).cloned());
        warnings.extend(unlike_loads(trials[0], trials[1]));
        warnings.extend(opened.iter().flatten().flat_map(Opened::warnings));
        warnings.extend(by_side([warnings_before, warnings_after]));
        Ok(Self {
            outcome,
            explanation,
            level_explanation,
            dip_explanations: Sides { before: trials[0], after: trials[1] }.map(dips::explain_together),
            unlike: pairing.unlike,
            settings: host::settings_diff(&spans[0], &spans[1]),
            warnings: distinct(warnings),
            pairs: pairing.pairs,
            thread_time: Shifts::of([&first, &second].map(|side| (&side.profiles[..], side.divisor)), scale),
            host,
            before: first,
            after: second,
        })
    }

    pub fn sides(&self) -> Sides<&Side> {
        Sides { before: &self.before, after: &self.after }
    }
}

impl Side {
    fn of(opened: &[Opened], trials: &[Trial], spans: &[Span], scale: Scale) -> Self {
        let place = |trial: &Trial| {
            opened.iter().position(|it| std::ptr::eq(it.source, trial.opened.source)).unwrap_or(0)
        };
        let mut collectors: Vec<&Collector> =
            opened.iter().flat_map(|it| it.recording().collectors.values()).collect();
        collectors.sort_by_key(|collector| collector.status != Status::Active);
        let profiles = trials.iter().map(|trial| trial.stretch.threads.profile(&trial.stretch.ticks));
        Self {
            target: opened.iter().find_map(|it| it.recording().header.target.clone()),
            runs: trials.iter().map(|trial| Course::of(trial, place(trial), EXPLAINED_DIPS)).collect(),
            disks: host::disks(spans),
            collectors: collectors
                .into_iter()
                .map(|collector| (collector.name.clone(), collector.clone()))
                .collect(),
            profiles: profiles.collect::<Option<_>>().unwrap_or_default(),
            divisor: scale.divisor(&stretches(trials)),
        }
    }
}

/// Runs the two at once.
fn both<A: Send, B>(first: impl FnOnce() -> A + Send, second: impl FnOnce() -> B) -> (A, B) {
    std::thread::scope(|scope| {
        let (first, second) = (scope.spawn(first), second());
        (first.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)), second)
    })
}

fn unlike_loads(before: &[Trial], after: &[Trial]) -> Option<String> {
    let (first, second) = (before.first()?.run?, after.first()?.run?);
    let tests = first.labels.get("test").zip(second.labels.get("test"));
    if first.tool != second.tool || tests.is_some_and(|(a, b)| a != b) {
        Some(format!("The loads differ: {} before, {} after.", first.name(), second.name()))
    } else {
        (first.fixed_rate != second.fixed_rate)
            .then(|| "One load has a fixed rate and the other runs flat out.".into())
    }
}

/// Says of each sentence which side it is about.
fn by_side([before, after]: [Vec<String>; 2]) -> Vec<String> {
    let label = |sentence: &String| match (before.contains(sentence), after.contains(sentence)) {
        (true, true) => format!("Both sides: {sentence}"),
        (true, false) => format!("Before: {sentence}"),
        _ => format!("After: {sentence}"),
    };
    before.iter().chain(&after).map(label).collect()
}
