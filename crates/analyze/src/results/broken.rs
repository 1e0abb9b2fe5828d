//! Finds the runs that did not finish soundly, whose figures prove nothing.

use super::selected::{SelectedRecording, SelectedRun};
use crate::throughput::{Run, Window};
use crate::{Sides, Which, stats};
use hostprof_recording::{EndReason, Failure, Recording, Side};
use serde::{Deserialize, Serialize};
use std::collections::HashSet;

/// Reports have stopped when none has come for this many windows. Work has stopped when none was
/// done in the last `LEAST_DEAD_WINDOWS`. Neither holds for less than `LEAST_S`.
const SILENT_WINDOWS: f64 = 3.0;
const LEAST_DEAD_WINDOWS: usize = 2;
const LEAST_S: f64 = 2.9;
/// Reports that stop and resume have left this share of the run unknown.
const LEAST_HOLE: f64 = 0.1;
/// A slow load leaves windows empty by chance, but does not miss this many operations.
const LEAST_MISSED_OPS: f64 = 10.0;
/// A run with no summary was cut short if it lasted, and did, less than this share of the other
/// side's: where those have a summary, and where they have none either.
const SHORT_OF_SUMMARISED: f64 = 0.9;
const SHORT_OF_ANY: f64 = 0.6;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Break {
    /// None outside a comparison of two sides.
    pub side: Option<Which>,
    /// None for a test that is missing.
    pub file: Option<String>,
    /// The load or test, if it is known.
    pub test: Option<String>,
    /// From the recording's start.
    pub at_s: Option<f64>,
    #[serde(flatten)]
    pub kind: BreakKind,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum BreakKind {
    /// `failure` is what the recording says of it.
    LoadFailed {
        failure: Option<Failure>,
    },
    /// It failed before its first report, and was not started again with success.
    NeverStarted {
        failure: Failure,
    },
    /// It failed and was started again, which no run of the other side was.
    Restarted {
        restarts: usize,
    },
    TargetExited,
    ReportsStopped {
        silent_s: f64,
    },
    /// It reported no work from then to its end.
    WorkStopped {
        dead_s: f64,
    },
    /// It has no summary, and is much shorter than the runs of the other side.
    CutShort {
        length_s: f64,
        expected_s: f64,
    },
    TestMissing,
    /// The command that puts the system into this side's state failed or, with no `failure`, did not end.
    SwitchFailed {
        failure: Option<Failure>,
    },
    /// The target was not running after that command.
    TargetMissing,
}

impl Break {
    pub fn of_side(side: Which, kind: BreakKind) -> Self {
        Self { side: Some(side), file: None, test: None, at_s: None, kind }
    }

    pub(super) fn of_test(side: Which, test: &str, kind: BreakKind) -> Self {
        Self { test: Some(test.into()), ..Self::of_side(side, kind) }
    }

    fn of_run(selected: &SelectedRun, at_s: Option<f64>, kind: BreakKind) -> Self {
        Self {
            side: None,
            file: Some(selected.input.source.name.clone()),
            test: selected.run.map(Run::name),
            at_s,
            kind,
        }
    }

    fn on(self, side: Which) -> Self {
        Self { side: Some(side), ..self }
    }
}

/// Each break once, in the order of its first appearance.
pub(super) fn distinct(breaks: impl IntoIterator<Item = Break>) -> Vec<Break> {
    let mut seen = HashSet::new();
    let key = |it: &Break| {
        let side = it.side.map(|side| side == Which::After);
        (side, it.file.clone(), it.test.clone(), it.at_s.map(f64::to_bits), std::mem::discriminant(&it.kind))
    };
    breaks.into_iter().filter(|it| seen.insert(key(it))).collect()
}

/// Those of every recording of two sides.
pub(super) fn on_sides<'a>(
    before: &'a [SelectedRecording<'a>],
    after: &'a [SelectedRecording<'a>],
) -> Vec<Break> {
    let side = |which, side: &'a [SelectedRecording<'a>]| {
        side.iter().flat_map(|input| in_recording(input, &input.runs())).map(move |it| it.on(which))
    };
    side(Which::Before, before).chain(side(Which::After, after)).collect()
}

/// `runs` are all those of the recording.
pub(super) fn in_recording(input: &SelectedRecording, runs: &[SelectedRun]) -> Vec<Break> {
    let mut breaks: Vec<Break> = runs.iter().filter_map(in_run).collect();
    let failed_starts = failed_starts(input);
    if !failed_starts.is_empty() {
        // The failed start is why the command failed.
        breaks.retain(|it| it.kind != BreakKind::LoadFailed { failure: None });
    }
    breaks.extend(failed_starts);
    breaks
}

/// Those of the runs themselves, and those that only the other side reveals.
pub(super) fn in_comparison(runs: Sides<&[SelectedRun]>) -> Vec<Break> {
    let sides = [(Which::Before, runs.before, runs.after), (Which::After, runs.after, runs.before)];
    let breaks = sides.into_iter().flat_map(|(which, side, others)| {
        let expected = Expected::of(others);
        side.iter().filter_map(move |selected| {
            Some(in_run(selected).or_else(|| expected.missed_by(selected, which))?.on(which))
        })
    });
    breaks.collect()
}

pub(super) fn in_run(selected: &SelectedRun) -> Option<Break> {
    let (input, recording) = (selected.input, selected.recording());
    let end_s = recording.seconds(recording.ticks());
    let found = |at_s, kind| Some(Break::of_run(selected, Some(at_s), kind));
    // With a command, the recording ends with that. So it was still running if the target ended it.
    let has_command = !recording.header.command.is_empty();
    let is_last = input.reaches_end && selected.number >= input.throughput.runs.len();
    let reason = recording.end.as_ref().map(|end| end.reason).filter(|_| is_last);
    let Some(run) = selected.run else {
        return match recording.end.as_ref().filter(|_| input.reaches_end)?.reason {
            EndReason::CommandFailed => found(end_s, BreakKind::LoadFailed { failure: None }),
            EndReason::TargetExited if has_command => found(end_s, BreakKind::TargetExited),
            _ => None,
        };
    };
    // What happened after the range that was asked for does not count.
    if selected.bounds().1 < run.end_s {
        return None;
    }
    let was_stopped =
        has_command && matches!(reason, Some(EndReason::DurationPassed | EndReason::Interrupted));
    let is_open = is_last && (is_still_open(recording, run) || was_stopped && run.totals.is_none());
    let patience_s = (SILENT_WINDOWS * selected.window_s()).max(LEAST_S);
    // The target may be the benchmark itself, which exits when it is done.
    let is_done = run.totals.is_some() && recording.header.target.as_ref() == Some(&run.tool);
    let was_running = is_open || (end_s - run.end_s < patience_s && !is_done);
    if reason == Some(EndReason::TargetExited) && (was_running || run.failure.is_some()) {
        found(end_s.min(run.end_s + patience_s), BreakKind::TargetExited)
    } else if run.failure.is_some() {
        found(run.end_s, BreakKind::LoadFailed { failure: run.failure.clone() })
    } else if reason == Some(EndReason::CommandFailed) {
        found(end_s, BreakKind::LoadFailed { failure: None })
    } else if run.side == Side::Server {
        // A server's counter runs on, or stops, whatever the load does.
        None
    } else if let Some(dead_s) = dead_ending_s(selected, run) {
        found(run.end_s - dead_s, BreakKind::WorkStopped { dead_s })
    } else if let Some((at_s, silent_s)) = longest_hole(selected).filter(|(_, hole_s)| *hole_s > patience_s) {
        found(at_s, BreakKind::ReportsStopped { silent_s })
    } else {
        let silent_s = if is_open { end_s - run.end_s } else { idle_after_reports_s(run) };
        found(run.end_s, BreakKind::ReportsStopped { silent_s }).filter(|_| silent_s > patience_s)
    }
}

/// The start and length of the longest time between two reports that none covers, if it matters.
fn longest_hole(selected: &SelectedRun) -> Option<(f64, f64)> {
    let holes = selected.all_windows.windows(2).map(|pair| (pair[0].end_s, pair[1].start_s - pair[0].end_s));
    holes
        .max_by(|a, b| a.1.total_cmp(&b.1))
        .filter(|(_, hole_s)| *hole_s > LEAST_HOLE * selected.whole_seconds())
}

/// Whether a feed of the run had not ended when the recording did.
fn is_still_open(recording: &Recording, run: &Run) -> bool {
    let ended: HashSet<u64> = recording.feed_ends.iter().map(|end| end.feed).collect();
    let mut late = recording.windows.iter().filter(|window| window.end_us as f64 / 1e6 > run.start_s);
    late.any(|window| !ended.contains(&window.feed) && recording.feeds[window.feed as usize].side == run.side)
}

/// The time after the last report, if the tool's summary shows that it filled much of the run and
/// that little was done in it. A short clean-up is part of some tools' totals.
fn idle_after_reports_s(run: &Run) -> f64 {
    let Some(totals) = run.totals else { return 0.0 };
    let silent_s = (totals.end_s - run.end_s).min(totals.seconds() - run.seconds());
    let unreported = totals.ops - run.windows.iter().map(|window| window.ops).sum::<f64>();
    if silent_s > run.seconds() / 2.0
        && (0.0..run.mean() * silent_s / 2.0).contains(&(unreported + run.mean()))
    {
        silent_s
    } else {
        0.0
    }
}

/// How long the run had done nothing when it ended, unless it had come back from the like before.
fn dead_ending_s(selected: &SelectedRun, run: &Run) -> Option<f64> {
    let Some(usual) = stats::usual_level(&super::selected::rates(&run.windows)) else {
        return Some(run.seconds());
    };
    let is_dead = |window: &&Window| window.rate() <= stats::DEAD * usual;
    let dead: Vec<&Window> = selected.all_windows.iter().rev().take_while(is_dead).collect();
    let outage = run.outages.last().filter(|outage| !outage.recovered).map_or(0.0, |outage| outage.seconds());
    let dead_s = dead.iter().map(|window| window.seconds()).sum::<f64>();
    let survived_s = run
        .outages
        .iter()
        .filter(|it| it.recovered && it.end_s < run.end_s - dead_s)
        .map(|it| it.seconds())
        .fold(0.0, f64::max);
    let has_stopped = dead.len() >= LEAST_DEAD_WINDOWS && dead_s >= LEAST_S.max(2.0 * survived_s);
    (has_stopped && run.mean() * dead_s >= LEAST_MISSED_OPS).then_some(dead_s.max(outage))
}

/// The starts of a load that failed before any report, and that no later start made good.
fn failed_starts(input: &SelectedRecording) -> Vec<Break> {
    let is_selected = |at_s: f64| input.is_whole || (input.from_s..=input.to_s).contains(&at_s);
    let starts =
        input.throughput.failed_starts.iter().filter(|start| !start.retried && is_selected(start.at_s));
    let mut breaks = Vec::from_iter(starts.map(|start| Break {
        side: None,
        file: Some(input.source.name.clone()),
        test: Some(Run { tool: start.tool.clone(), labels: start.labels.clone(), ..Run::default() }.name()),
        at_s: Some(start.at_s),
        kind: BreakKind::NeverStarted { failure: start.failure.clone() },
    }));
    breaks.dedup_by(|later, earlier| later.test == earlier.test);
    breaks
}

/// What the runs of one side lead one to expect of the other's.
#[derive(Clone, Copy)]
struct Expected {
    /// The least of any run.
    seconds: f64,
    ops: f64,
    /// The most of any run.
    restarts: usize,
    has_summary: bool,
}

impl Expected {
    fn of(runs: &[SelectedRun]) -> Self {
        let least = |of: fn(&SelectedRun) -> f64| runs.iter().map(of).reduce(f64::min).unwrap_or(0.0);
        Self {
            seconds: least(|selected| selected.whole_seconds()),
            ops: least(ops),
            restarts: runs.iter().filter_map(|selected| Some(selected.run?.restarts)).max().unwrap_or(0),
            has_summary: runs.iter().all(|selected| selected.run.is_some_and(|run| run.totals.is_some())),
        }
    }

    fn missed_by(self, selected: &SelectedRun, which: Which) -> Option<Break> {
        let (run, recording) = (selected.run?, selected.recording());
        if run.restarts > 0 && self.restarts == 0 && selected.all_windows.len() == run.windows.len() {
            return Some(Break::of_run(selected, None, BreakKind::Restarted { restarts: run.restarts }));
        }
        let patience_s = (SILENT_WINDOWS * selected.window_s()).max(LEAST_S);
        let ran_to_end = (recording.seconds(recording.ticks()) - run.end_s) < patience_s;
        let was_ended = match recording.end.as_ref().map(|end| end.reason) {
            None | Some(EndReason::LogsEnded | EndReason::BenchmarkEnded | EndReason::TargetExited) => false,
            Some(EndReason::CommandEnded) => ran_to_end && !self.has_summary,
            Some(_) => ran_to_end,
        };
        let share = match which {
            _ if self.has_summary => SHORT_OF_SUMMARISED,
            Which::After => SHORT_OF_ANY,
            // A baseline may well be shorter than the run that is tested.
            Which::Before => return None,
        };
        // A job of fixed size that ends sooner has done as much.
        let length_s = selected.whole_seconds();
        let is_short = length_s < (share * self.seconds).min(self.seconds - patience_s)
            && ops(selected) < SHORT_OF_SUMMARISED * self.ops;
        let may_be_cut = run.totals.is_none()
            && run.side == Side::Client
            && selected.bounds().1 >= run.end_s
            && !was_ended;
        let kind = BreakKind::CutShort { length_s, expected_s: self.seconds };
        (may_be_cut && is_short).then(|| Break::of_run(selected, Some(run.end_s), kind))
    }
}

fn ops(selected: &SelectedRun) -> f64 {
    selected.all_windows.iter().map(|window| window.ops).sum()
}
