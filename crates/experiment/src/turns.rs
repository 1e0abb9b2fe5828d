//! An experiment in which the load runs once for each turn.

use crate::experiment::{Experiment, Stop, random_side};
use crate::targets::Targets;
use anyhow::{Context, anyhow, ensure};
use hostprof_analyze::experiment::{Round, Rule, Turn};
use hostprof_analyze::results::{Break, BreakKind, Source, StoppedBy};
use hostprof_analyze::throughput::{Run, Throughput};
use hostprof_analyze::{Sides, Which};
use hostprof_recorder::{capture, say};
use hostprof_recording::{EndReason, Recording};
use std::collections::BTreeSet;
use std::ops::ControlFlow::{self, Break as Stopped, Continue};
use std::time::{Duration, Instant};

/// A command may end a moment before its server's process is there.
const TARGET_PATIENCE: Duration = Duration::from_secs(5);

struct Turns<'a, 'b> {
    experiment: &'a mut Experiment<'b>,
    targets: Targets,
    /// How many recordings have been made.
    made: usize,
}

pub async fn run(experiment: &mut Experiment<'_>) -> anyhow::Result<Stop> {
    let options = experiment.options;
    let mut turns = Turns { targets: Targets::new(&options.target)?, experiment, made: 0 };
    loop {
        let (first, began) = (random_side(), Instant::now());
        let one = match turns.take(first).await? {
            Continue(turn) => turn,
            Stopped(stop) => return Ok(stop),
        };
        let other = match turns.take(first.other()).await? {
            Continue(turn) => turn,
            Stopped(stop) => return Ok(stop),
        };
        let experiment = &mut *turns.experiment;
        experiment.journal.rounds.push(Round { first, turns: Sides::in_turn(first, [one, other]) });
        experiment.journal.side_by_side = turns.targets.are_side_by_side();
        experiment.save()?;
        let rule = Rule::new(experiment.journal.judged.figure(), options.margin, options.threshold, None);
        let pairs = experiment.journal.pairs(experiment.journal.judged);
        experiment.show(pairs.count(), Some(rule.look(&pairs)));
        if rule.is_sure(&pairs) {
            return Ok(Stop::By(StoppedBy::Sure));
        } else if pairs.count() > 1 && experiment.time_left() < began.elapsed() {
            return Ok(Stop::By(StoppedBy::Time));
        }
    }
}

impl Turns<'_, '_> {
    async fn take(&mut self, side: Which) -> anyhow::Result<ControlFlow<Stop, Turn>> {
        let experiment = &mut *self.experiment;
        if experiment.time_left().is_zero() {
            return Ok(Stopped(Stop::By(StoppedBy::Time)));
        }
        experiment.switches.start(side, experiment.time_left())?;
        match experiment.switches.finish(&mut experiment.signals, false).await {
            Err(broken) => return Ok(Stopped(Stop::Broken(broken))),
            Ok(true) => return Ok(Stopped(Stop::By(StoppedBy::Interrupt))),
            Ok(false) => {}
        }
        loop {
            let Some(pids) = self.wait_for_target(side).await else {
                return Ok(Stopped(Stop::Broken(Break::of_side(side, BreakKind::TargetMissing))));
            };
            let usage = self.targets.usage(&pids);
            let turn = self.record(side, pids.clone()).await?;
            match &turn {
                Continue(recorded) if self.targets.learn(side, pids, usage) => {
                    self.experiment.directory.remove(&recorded.file);
                    let pids = Vec::from_iter(self.targets.find(side).iter().flatten().map(u32::to_string));
                    say(&format!("the load of \"{}\" goes to pid {}", side.name(), pids.join(" and ")));
                }
                _ => return Ok(turn),
            }
        }
    }

    async fn wait_for_target(&self, side: Which) -> Option<Vec<u32>> {
        let began = Instant::now();
        loop {
            let found = self.targets.find(side);
            if found.is_some() || began.elapsed() > TARGET_PATIENCE {
                return found;
            }
            tokio::time::sleep(Duration::from_millis(100)).await;
        }
    }

    async fn record(&mut self, side: Which, pids: Vec<u32>) -> anyhow::Result<ControlFlow<Stop, Turn>> {
        let experiment = &mut *self.experiment;
        let name = format!("{:03}-{}.json", experiment.journal.rounds.len() + 1, side.name());
        let options = capture::Options { is_quiet: self.made > 0, ..experiment.recording(&name, side, pids) };
        self.made += 1;
        experiment.load_output.forget();
        let path = capture::record(&options, |_| {}).await?.path;
        if experiment.signals.take_pending().is_some() {
            return Ok(Stopped(Stop::By(StoppedBy::Interrupt)));
        }
        let read = || anyhow::Ok(Recording::parse(&std::fs::read(&path)?)?);
        let recording = read().with_context(|| format!("cannot read {}", path.display()))?;
        let was_cut = recording.end.as_ref().is_some_and(|end| end.reason == EndReason::DurationPassed);
        if was_cut && experiment.time_left().is_zero() {
            return Ok(Stopped(Stop::By(StoppedBy::Time)));
        }
        let tests = BTreeSet::from_iter(Throughput::of(&recording).runs.iter().map(Run::name));
        let measured = Turn::of_run(&Source { name, recording });
        let (turn, judged, unit) = match measured.map_err(|_| anyhow!("{} is empty", path.display()))? {
            Ok(measured) => measured,
            Err(broken) => {
                experiment.load_output.say_last_lines("the load");
                return Ok(Stopped(Stop::Broken(Break { side: Some(side), ..broken })));
            }
        };
        ensure!(
            tests.len() <= 1,
            "the load ran {} tests, and an experiment compares one; give it one test",
            tests.len()
        );
        let journal = &mut experiment.journal;
        if self.made == 1 {
            (journal.judged, journal.unit) = (judged, unit.clone());
        }
        ensure!(
            (journal.judged, &journal.unit) == (judged, &unit),
            "the load in {} does not report what it did in the first turn, so the two cannot be compared",
            path.display()
        );
        Ok(Continue(turn))
    }
}
