//! Two sets of runs: whether they differ, and why.

use super::companions::{self, Companion};
use super::pairing::{self, Pair};
use super::selected::{SelectedRecording, SelectedRun, spans};
use super::{
    Comparison, Error, Gate, Outcome, RunSummary, Scale, Selection, Source, ThreadTimeDiff, UnlikeUnits,
    Warning, cpu_cost, dips, level,
};
use crate::budget::Measure;
use crate::causes::{self, Explanation, Finding};
use crate::host::{self, Disk, FigureChange, Section, SettingChange};
use crate::server::{self, ServerDiff};
use crate::threads::Profile;
use crate::{Cause, Sides, Span};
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
    /// The target's CPU seconds for each unit of work.
    pub cpu_per_op: Option<Comparison>,
    /// The other processes or hosts that were recorded on both sides.
    #[serde(skip)]
    pub companions: Vec<Companion>,
    /// Why the two throughputs cannot be compared.
    #[serde(skip)]
    pub unlike: Option<UnlikeUnits>,
    /// Those that bear most on the causes come first.
    pub settings: Vec<SettingChange>,
    pub server: ServerDiff,
    /// Each side has its own too.
    #[serde(skip)]
    pub warnings: Vec<Warning>,
    /// The tests of two suites. All else is about the one that changed most.
    pub pairs: Vec<Pair>,
    #[serde(skip)]
    pub thread_time: Option<ThreadTimeDiff>,
    #[serde(skip)]
    pub host: Vec<Section<FigureChange>>,
    #[serde(skip)]
    pub before: Side,
    #[serde(skip)]
    pub after: Side,
}

#[derive(Clone, Debug, Serialize)]
pub struct Side {
    pub target: Option<String>,
    #[serde(skip)]
    pub runs: Vec<RunSummary>,
    #[serde(skip)]
    pub warnings: Vec<host::Warning>,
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
        let selected = both(|| select(before, selection), || select(after, selection));
        let ((first, beside_first), (second, beside_second)) = (selected.0?, selected.1?);
        let input = [first, second];
        let pairing = pairing::pair(&input[0], &input[1], gate);
        let runs = [&pairing.before[..], &pairing.after[..]];
        let spans = runs.map(spans);
        let (explanation, (host, unlike_hosts)) = both(
            || causes::explain(&spans[0], &spans[1]),
            || (host::compare(&spans[0], &spans[1]), host::like_for_like(&spans[0], &spans[1])),
        );
        let (server, companions): (Vec<_>, Vec<_>) =
            companions::explain([&beside_first, &beside_second], runs)
                .into_iter()
                .partition(|companion| companion.serves_the_load);
        let is_own = server.is_empty();
        let explanation = server.into_iter().next().map(|server| server.explanation).or(explanation);
        let is_job = explanation.as_ref().is_some_and(|explanation| explanation.measure == Measure::Elapsed);
        let is_job = is_job && input.iter().flatten().all(|input| input.throughput.runs.is_empty());
        let mut outcome = Outcome::of(runs[0], runs[1], is_job, gate);
        outcome.add_breaks(pairing.broken);
        if outcome.primary.is_none() && outcome.broken.is_empty() && gate.threshold.is_some() {
            return Err(Error::NothingToJudge(pairing.unlike));
        }
        let level_explanation = match outcome.stalls {
            Some(_) if is_own => {
                let [before, after] = runs.map(|side| Vec::from_iter(side.iter().map(level::span)));
                causes::explain(&before, &after)
            }
            _ => explanation.clone(),
        };
        let scale = match () {
            () if spans.iter().all(|side| Scale::PerOp.divisor(side) > 0.0) => Scale::PerOp,
            () if is_job => Scale::PerRun,
            () => Scale::PerSecond,
        };
        let side =
            |side: usize| Side::of([before, after][side], &input[side], runs[side], &spans[side], scale);
        let (first, second) = both(|| side(0), || side(1));
        let mut warnings =
            Vec::from_iter(unlike_hosts.into_iter().map(Warning::Host).chain(pairing.warnings));
        warnings.extend(pairing.unlike.clone().map(Warning::UnlikeUnits));
        warnings.extend(unlike_loads(runs[0], runs[1]));
        warnings.extend(input.iter().flatten().flat_map(SelectedRecording::warnings));

        let server = server::compare(&spans[0], &spans[1]);
        let mut settings = host::settings_diff(&spans[0], &spans[1]);
        let shares =
            Vec::from_iter(explanation.iter().flat_map(|it| &it.causes).map(|it| (it.cause, it.share)));
        let of_counters = Vec::from_iter(server.counters.iter().map(|it| &it.settings[..]));
        host::rank_settings(&mut settings, &shares, &of_counters);

        Ok(Self {
            outcome,
            explanation,
            level_explanation,
            dip_explanations: Sides { before: runs[0], after: runs[1] }.map(dips::explain_together),
            cpu_per_op: cpu_cost::compare(runs[0], runs[1], gate).filter(|_| is_own),
            companions,
            unlike: pairing.unlike,
            settings,
            server,
            warnings,
            pairs: pairing.pairs,
            thread_time: ThreadTimeDiff::of(
                [&first, &second].map(|side| (&side.profiles[..], side.divisor)),
                scale,
            ),
            host,
            before: first,
            after: second,
        })
    }

    /// The companion whose own time moved most along with a wait for something outside the server.
    pub fn companion_behind(&self, waiting: &Finding) -> Option<&Companion> {
        companions::behind(&self.companions, waiting)
    }

    /// Whether a finding may be named where the verdict shows no change. Small shifts among kinds of CPU work
    /// pass the test of sampling in any two runs, so they need more to go by.
    pub fn is_clear(&self, finding: &Finding) -> bool {
        let cpu_moved =
            self.cpu_per_op.is_none_or(|it| it.verdict.differs() && it.loss() * finding.change > 0.0);
        finding.is_sure && (finding.cause != Cause::Cpu || cpu_moved || finding.is_more_than_a_shift())
    }

    pub fn sides(&self) -> Sides<&Side> {
        Sides { before: &self.before, after: &self.after }
    }
}

impl Side {
    fn of(
        sources: &[Source],
        input: &[SelectedRecording],
        runs: &[SelectedRun],
        spans: &[Span],
        scale: Scale,
    ) -> Self {
        let place = |selected: &SelectedRun| {
            sources.iter().position(|it| std::ptr::eq(it, selected.input.source)).unwrap_or(0)
        };
        let mut collectors: Vec<&Collector> =
            input.iter().flat_map(|it| it.recording().collectors.values()).collect();
        collectors.sort_by_key(|collector| collector.status != Status::Active);

        Self {
            target: input.iter().find_map(|it| it.recording().header.target.clone()),
            runs: runs
                .iter()
                .map(|selected| RunSummary::of(selected, place(selected), EXPLAINED_DIPS))
                .collect(),
            disks: host::disks(spans),
            collectors: collectors
                .into_iter()
                .map(|collector| (collector.name.clone(), collector.clone()))
                .collect(),
            warnings: host::warnings(spans),
            profiles: spans.iter().map(Span::profile).collect::<Option<_>>().unwrap_or_default(),
            divisor: scale.divisor(spans),
        }
    }
}

/// The recordings that count as runs, and their companions, whose own marks and runs are not selected from.
fn select<'a>(
    sources: &'a [Source],
    selection: &Selection,
) -> Result<(Vec<SelectedRecording<'a>>, Vec<SelectedRecording<'a>>), Error> {
    let (mut leading, mut beside) = (Vec::new(), Vec::new());
    for (source, is_companion) in sources.iter().zip(companions::find(sources)) {
        match is_companion {
            true => beside.push(SelectedRecording::new(source, &Selection::default())?),
            false => leading.push(SelectedRecording::new(source, selection)?),
        }
    }
    Ok((leading, beside))
}

/// Runs the two at once.
fn both<A: Send, B>(first: impl FnOnce() -> A + Send, second: impl FnOnce() -> B) -> (A, B) {
    std::thread::scope(|scope| {
        let (first, second) = (scope.spawn(first), second());
        (first.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)), second)
    })
}

fn unlike_loads(before: &[SelectedRun], after: &[SelectedRun]) -> Option<Warning> {
    let (first, second) = (before.first()?.run?, after.first()?.run?);
    let tests = first.labels.get("test").zip(second.labels.get("test"));
    if first.tool != second.tool || tests.is_some_and(|(a, b)| a != b) {
        Some(Warning::UnlikeLoads { before: first.name(), after: second.name() })
    } else {
        (first.fixed_rate != second.fixed_rate).then_some(Warning::OnlyOneHasFixedRate)
    }
}
