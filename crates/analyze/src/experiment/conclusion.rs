//! Makes a diff of an experiment's rounds and recordings.

use super::journal::{Journal, Judged, Turn};
use super::parts::{self, SideRecordings};
use super::rule::Rule;
use crate::causes::Advice;
use crate::results::{
    Bound, Break, Comparison, Diff, Error, Errors, Gate, Meter, RoundValues, Rounds, SelectedRecording,
    Selection, Source, StoppedBy, Verdict, outline,
};
use crate::stats::Pairs;
use crate::throughput::{Throughput, Window};
use crate::{Sides, Which, ticks};
use hostprof_recording::{
    Collector, End, EndReason, Feed, FeedWindow, Recording, SERVER_COLLECTOR, Settings, Status,
};

impl Turn {
    /// Measures a recording of one run of the load, less its warm-up, and says what to judge it by and
    /// what it counts. The source is named as the file is.
    pub fn of_run(source: &Source) -> Result<Result<(Self, Judged, String), Break>, Error> {
        let input = SelectedRecording::new(source, &Selection::default())?;
        let ((start_s, end_s), mut breaks) = outline(&input);
        if !breaks.is_empty() {
            return Ok(Err(breaks.remove(0)));
        }
        let measured = input.throughput.main().and_then(|run| Some((run, run.sum([(start_s, end_s)])?)));
        let (window, judged, unit) = match measured {
            Some((run, sum)) => {
                let window = Window { start_s: end_s - sum.seconds(), end_s, ..sum };
                (window, Judged::of(run, &window), run.unit.clone())
            }
            None => (Window { start_s, end_s, ..Window::default() }, Judged::Elapsed, String::new()),
        };
        Ok(Ok((Self { file: source.name.clone(), window }, judged, unit)))
    }
}

impl Journal {
    /// A live experiment's recording as one side saw it: with work only in that side's slices, so that
    /// only their ticks count, and with the settings that held in them. `why_no_counters` becomes the server
    /// collector's reason if the slices were too short for its counters.
    pub fn side_of(&self, live: &Recording, side: Which, why_no_counters: &str) -> Recording {
        let throughput = Throughput::of(live);
        let load = throughput.main();
        let microseconds = |seconds: f64| (seconds * 1e6).round() as i64;
        let windows =
            self.rounds.iter().map(|round| on_ticks(live, round.turns[side].window)).map(|it| FeedWindow {
                start_us: microseconds(it.start_s),
                end_us: microseconds(it.end_s),
                ops: it.ops,
                queries: it.queries,
                errors: it.errors,
                clients: it.clients.map(|clients| clients.round() as u32),
                mean_latency_us: it.mean_latency_s.map(|seconds| seconds * 1e6),
                percentile_latency_us: it.percentile_latency_s.map(|seconds| seconds * 1e6),
                ..FeedWindow::default()
            });
        let mut recording = live.clone();
        recording.windows = Default::default();
        recording.windows.extend(windows);
        recording.feed_ends.clear();
        recording.feeds = vec![Feed {
            tool: load.map_or(Feed::UNNAMED_TOOL.into(), |run| run.tool.clone()),
            unit: self.unit.clone(),
            labels: load.map(|run| run.labels.clone()).unwrap_or_default(),
            fixed_rate: load.is_some_and(|run| run.fixed_rate),
            percentile: load.and_then(|run| run.percentile),
            ..Feed::default()
        }];
        recording.end = Some(End { reason: EndReason::DurationPassed });

        let surveyed_us = microseconds(self.surveyed_s[side]) as u64;
        let seen = live.settings.iter().filter(|it| it.at_us <= surveyed_us).flat_map(|it| it.values.clone());
        recording.settings = vec![Settings { at_us: 0, values: seen.collect() }];
        recording.server.catalogs.retain(|catalog| catalog.at_us <= surveyed_us);
        if self.mixes_counters() {
            (recording.server.polls, recording.server.counters) = Default::default();
            let state = Collector::with_reason(SERVER_COLLECTOR, Status::Disabled, why_no_counters);
            recording.collectors.insert(SERVER_COLLECTOR.into(), state);
        }
        recording
    }

    /// `sources` are those of [`Self::files`] or, for a live experiment, of [`Self::side_of`].
    pub fn diff(&self, sources: Sides<&[Source]>, gate: Gate) -> Result<Diff, Error> {
        let is_live = self.slices.is_some();
        let selection = Selection { from: is_live.then_some(Bound::Seconds(0.0)), ..Selection::default() };
        let mut diff = Diff::of(sources.before, sources.after, &selection, gate)?;
        if let Some(explanation) = &mut diff.explanation {
            let advice = explanation.causes.iter_mut().map(|it| &mut it.advice);
            for advice in advice.chain(explanation.findings.iter_mut().map(|it| &mut it.advice)) {
                advice.take_if(|advice| *advice == Advice::Interleave);
            }
        }
        diff.level_explanation.clone_from(&diff.explanation);
        if is_live {
            drop_findings_over_time(&mut diff);
            // The collector's state says why they are missing, and a login would not help.
            if self.mixes_counters() {
                diff.server.lacks_counters = Sides::default();
            }
        }
        let rule =
            Rule::new(self.judged.figure(), gate.margin, gate.threshold, self.slices.map(|it| it.pace));
        let critical = rule.critical(self.rounds.len(), self.stopped_by);
        let compare = |pairs: &Pairs, judged: Judged| {
            Comparison::of_rounds(pairs, critical, judged == Judged::Throughput, gate.margin)
        };
        let by = |judged: Judged| compare(&self.pairs(judged), judged);
        let primary = by(self.judged);

        let outcome = &mut diff.outcome;
        outcome.throughput = outcome.throughput.map(|_| by(Judged::Throughput));
        outcome.elapsed = (self.judged == Judged::Elapsed).then_some(primary);
        let all_have = |of: fn(&Window) -> Option<f64>| {
            let mut turns = self.rounds.iter().flat_map(|round| round.turns.each());
            turns.all(|(_, turn)| of(&turn.window).is_some() || turn.window.ops == 0.0)
        };
        outcome.latency.retain_mut(|latency| {
            let (judged, is_known) = match &*latency.name {
                "mean" => (Judged::MeanLatency, all_have(|it| it.mean_latency_s)),
                _ => (Judged::PercentileLatency, all_have(|it| it.percentile_latency_s)),
            };
            latency.comparison = by(judged);
            is_known
        });
        if is_live {
            outcome.errors = outcome.errors.map(|_| {
                let (shares, count) = self.failures();
                Errors::of(compare(&shares, Judged::Elapsed), count)
            });
        }
        outcome.rest_on(self.judged.figure(), primary, Vec::from_iter(self.broken.clone()));

        let recordings = sources.map(SideRecordings::new);
        let batches = parts::batches(self, &recordings);
        let costs = parts::cpu_per_op(&batches);
        let has_interval = critical.is_some();
        let of_batches = has_interval.then(|| crate::stats::student(0.01, costs.count() as f64 - 1.0));
        diff.cpu_per_op = (diff.cpu_per_op.is_some() && costs.count() > 0)
            .then(|| Comparison::of_rounds(&costs, of_batches, false, gate.margin));
        let explained = diff.explanation.as_ref().filter(|_| has_interval);
        let is_open =
            diff.outcome.verdict == Verdict::Inconclusive && primary.verdict == Verdict::Inconclusive;
        let needed = rule
            .needed(&self.pairs(self.judged))
            .filter(|_| is_open && self.stopped_by != StoppedBy::CarryOver);
        let values = |turns: &Sides<Turn>| turns.as_ref().map(|turn| self.judged.value(&turn.window));
        let round_values = self.rounds.iter().map(|round| {
            let Sides { before, after } = values(&round.turns);
            RoundValues { first: round.first, before, after }
        });
        diff.outcome.rounds = Some(Rounds {
            rounds: self.rounds.len(),
            seconds: self.seconds,
            stopped_by: self.stopped_by,
            more_seconds: needed
                .map(|needed| (needed as f64 / self.rounds.len() as f64 - 1.0) * self.counted_s()),
            load_ended: self.load_ended,
            restored: self.restored,
            slices: self.slices,
            side_by_side: self.side_by_side,
            round_values: round_values.collect(),
            parts: explained.map(|explanation| parts::parts(explanation, &batches)).unwrap_or_default(),
        });
        Ok(diff)
    }

    /// The server's counters are polled once a second, and so over the slices of both sides.
    fn mixes_counters(&self) -> bool {
        self.slices.is_some_and(|slices| slices.meter == Meter::Server && slices.pace.measure_s < 2.0)
    }

    /// The time that the rounds took, with what lies between them.
    fn counted_s(&self) -> f64 {
        let first = self.rounds.first().filter(|_| self.slices.is_some());
        self.seconds - first.map_or(0.0, |round| round.turns[round.first].window.start_s)
    }

    /// The share of the attempts that failed in each turn, and how many failed in all.
    fn failures(&self) -> (Pairs, f64) {
        let failed = |turn: &Turn| turn.window.errors.unwrap_or(0.0);
        let share = |turn: &Turn| failed(turn) / (failed(turn) + turn.window.ops).max(1.0);
        let turns = || self.rounds.iter().map(|round| &round.turns);
        (
            turns().map(|it| (share(&it.before), share(&it.after))).collect(),
            turns().map(|it| failed(&it.before) + failed(&it.after)).sum(),
        )
    }
}

/// A busy host makes a slice's ticks late. At the same rates, the window then covers just those ticks.
fn on_ticks(recording: &Recording, window: Window) -> Window {
    let ticks = ticks::within(recording, window.start_s, window.end_s);
    if ticks.is_empty() {
        return window;
    }
    let (start_s, end_s) = (recording.tick_span(ticks.start).0, recording.tick_span(ticks.end - 1).1);
    let scaled = |count: f64| count * (end_s - start_s) / window.seconds();
    let (ops, queries, errors) = (scaled(window.ops), window.queries.map(scaled), window.errors.map(scaled));
    Window { start_s, end_s, ops, queries, errors, ..window }
}

/// A side's slices are no run: dips, changes of level and percentiles over time mean nothing across them.
fn drop_findings_over_time(diff: &mut Diff) {
    let outcome = &mut diff.outcome;
    (outcome.steadiness, outcome.benchmark_mean, outcome.tail) = (None, None, None);
    outcome.percentiles.clear();
    diff.dip_explanations = Sides::default();
    for run in diff.before.runs.iter_mut().chain(&mut diff.after.runs) {
        (run.dips, run.dip_groups) = Default::default();
        run.throughput.iter_mut().for_each(|load| load.level_changes.clear());
    }
}
