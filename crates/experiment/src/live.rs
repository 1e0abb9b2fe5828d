//! An experiment in which the load keeps running while the sides alternate.
//!
//! Everything happens when a window of the meter ends: a slice's measured time begins or ends there, with
//! a tick of the recorder, and the next side's command starts there.

use crate::experiment::{Experiment, Stop, random_side};
use crate::meters::{Choice, Meters};
use crate::targets::is_running;
use anyhow::bail;
use hostprof_analyze::experiment::{Decision, Pacer, Round, RoundPlan, Slice, Turn};
use hostprof_analyze::results::{Break, BreakKind, Meter, Slicing, StoppedBy};
use hostprof_analyze::throughput::Window;
use hostprof_analyze::{Sides, Which};
use hostprof_recorder::capture::{self, Capture};
use hostprof_recorder::feeds::{Feeds, Origin};
use hostprof_recorder::{Count, Handler, Step, WorkCounter, say};
use hostprof_recording::{EndReason, Entry, Failure};
use nix::sys::signal::Signal;
use std::process::ExitStatus;
use std::time::{Duration, Instant};

const FILE: &str = "live.json";
/// The recorder's regular tick waits this long, so that a tick at the end of a report can replace it.
const TICK_GRACE: Duration = Duration::from_millis(100);
/// A dying server drops its clients before its process is gone, so wait this long before looking for it.
const EXIT_GRACE: Duration = Duration::from_millis(500);
const FIRST_REPORT_S: f64 = 60.0;
/// A meter has stopped when it has been silent for this long, and for this many of its windows.
const SILENT_S: f64 = 20.0;
const SILENT_STEPS: f64 = 5.0;
const LEAST_SAVE_PAUSE_S: f64 = 5.0;
const NO_METER: &str = "nothing counts the load's work: have it report every second, as with pgbench -P 1 or \
    sysbench --report-interval=1, or give --server URL";

pub async fn run(experiment: &mut Experiment<'_>) -> anyhow::Result<Stop> {
    experiment.switches.start(Which::Before, experiment.time_left())?;
    match experiment.switches.finish(&mut experiment.signals, false).await {
        Err(broken) => return Ok(Stop::Broken(broken)),
        Ok(true) => return Ok(Stop::By(StoppedBy::Interrupt)),
        Ok(false) => {}
    }
    let mut options = experiment.recording(FILE, Which::Before, experiment.options.target.pids()?);
    // Otherwise a slice's waits would be estimated from those of the other side's slices.
    options.probes.exact = true;
    let (mut capture, mut events) = Capture::start(&options, (|_| {}) as Silent)?;
    let (counter, zero) = (capture.recorder().count_work(), capture.recorder().started());
    let (meters, side) = (Meters::default(), Which::Before);
    let mut live = Live {
        experiment,
        capture,
        counter,
        zero,
        meters,
        alternation: None,
        side,
        wants_tick: false,
        save_at_s: 0.0,
    };
    let ended = events.run(&mut live).await;
    live.update_journal();
    let Live { experiment, mut capture, side, zero, alternation, .. } = live;
    let reason = match &ended {
        Ok(End::Recording(reason)) => *reason,
        _ => EndReason::DurationPassed,
    };
    let at_s = zero.elapsed().as_secs_f64();
    if matches!(ended, Ok(End::LoadFailed(_) | End::Stop(Stop::Broken(_)))) {
        tokio::time::sleep(EXIT_GRACE).await;
    }
    let has_lost_target = !options.targets.is_empty() && !options.targets.iter().any(|pid| is_running(*pid));
    capture.end_load_with(Signal::SIGTERM);
    let outcome = capture.finish(events, reason).await;
    let broken = |kind| {
        Stop::Broken(Break { file: Some(FILE.into()), at_s: Some(at_s), ..Break::of_side(side, kind) })
    };
    let stop = match (ended?, outcome?) {
        (End::Recording(EndReason::Interrupted), _) => return Ok(Stop::By(StoppedBy::Interrupt)),
        _ if has_lost_target => broken(BreakKind::TargetExited),
        (End::Stop(stop), _) => return Ok(stop),
        (End::Silent(silent_s), _) => broken(BreakKind::ReportsStopped { silent_s }),
        (End::LoadFailed(failure), _) => broken(BreakKind::LoadFailed { failure }),
        (End::Recording(_), _) if alternation.is_none() => {
            bail!("{NO_METER}. With --live it must also keep running")
        }
        (End::Recording(_), _) => {
            experiment.journal.load_ended =
                reason == EndReason::CommandEnded || experiment.time_left() > 2 * options.interval;
            return Ok(Stop::By(StoppedBy::Time));
        }
    };
    experiment.load_output.say_last_lines("the load");
    Ok(stop)
}

type Silent = fn(capture::Progress);

enum End {
    Recording(EndReason),
    Stop(Stop),
    LoadFailed(Option<Failure>),
    /// The meter has been silent for this many seconds.
    Silent(f64),
}

enum Request {
    LoadEnded(ExitStatus),
    Switched(Result<(), Break>),
    Counted(Count),
}

struct Live<'a, 'b> {
    experiment: &'a mut Experiment<'b>,
    capture: Capture<'a, Silent>,
    counter: Option<WorkCounter>,
    /// The recording's start.
    zero: Instant,
    meters: Meters,
    /// None until a meter has been chosen.
    alternation: Option<Alternation>,
    side: Which,
    wants_tick: bool,
    save_at_s: f64,
}

/// The rounds that one meter has measured. They start again if the meter changes.
struct Alternation {
    choice: Choice,
    /// The server's count is turned into the load's unit.
    is_scaled: bool,
    pacer: Pacer,
    lengthened: usize,
    rounds: Vec<(Which, Sides<Window>)>,
    plan: RoundPlan,
    first_slice: Option<Slice>,
    /// None while a command runs.
    slice: Option<Slice>,
    /// The sides whose settings have been asked for.
    surveyed: Sides<bool>,
}

impl Live<'_, '_> {
    fn now_s(&self) -> f64 {
        self.zero.elapsed().as_secs_f64()
    }

    fn begin(&mut self, choice: Choice) -> Step<End> {
        let options = self.experiment.options;
        let max_s = options.max_time.as_secs_f64();
        let pace = Pacer::finest(choice.step_s, self.meters.latency_s().unwrap_or(0.0));
        let pacer = Pacer::new(choice.judged, options.margin, options.threshold, pace, max_s);
        if choice.meter == Meter::Load {
            self.counter.iter().for_each(WorkCounter::stop_counting);
        }
        let whose =
            if choice.meter == Meter::Load { "the load's reports" } else { "the server's count of its work" };
        say(&format!("alternating the sides by {whose}, in slices of {:.2} s", pace.measure_s));
        let plan = pacer.plan(random_side());
        self.alternation = Some(Alternation {
            is_scaled: choice.meter == Meter::Server && self.meters.have_overlapped(),
            choice,
            pacer,
            lengthened: 0,
            rounds: Vec::new(),
            plan,
            first_slice: None,
            slice: None,
            surveyed: self.alternation.as_ref().map(|alternation| alternation.surveyed).unwrap_or_default(),
        });
        self.switch_to(plan.first)
    }

    /// Runs the side's command even if that side is already active, so that every slice begins alike.
    fn switch_to(&mut self, side: Which) -> Step<End> {
        self.side = side;
        self.experiment.switches.start(side, self.experiment.time_left()).map(|()| None)
    }

    fn on_windows(&mut self, meter: Meter, windows: &[Window]) -> Step<End> {
        let Some(alternation) = &mut self.alternation else {
            let choice = self.meters.choose(self.now_s(), self.experiment.options.margin);
            return choice.map_or(Ok(None), |choice| self.begin(choice));
        };
        let Some(slice) = alternation.slice.as_mut().filter(|_| meter == alternation.choice.meter) else {
            return Ok(None);
        };
        let had_settled = slice.has_settled();
        windows.iter().for_each(|window| slice.push(*window));
        let (from_s, to_s) = slice.span();
        let is_halfway = to_s - from_s >= alternation.plan.pace.settle_s / 2.0;
        if alternation.plan.is_check
            && is_halfway
            && !std::mem::replace(&mut alternation.surveyed[self.side], true)
        {
            self.counter.iter().for_each(WorkCounter::survey);
            self.capture.note_settings();
        }
        self.wants_tick |= slice.has_settled() && (!had_settled || slice.is_over());
        Ok(None)
    }

    /// Call it after the slice's last tick.
    fn end_slice(&mut self) -> Step<End> {
        let (now_s, margin, left_s) =
            (self.now_s(), self.experiment.options.margin, self.experiment.time_left().as_secs_f64());
        let Some(alternation) = &mut self.alternation else { return Ok(None) };
        let Some(slice) = alternation.slice.take_if(|slice| slice.is_over()) else { return Ok(None) };
        let surveyed_s = &mut self.experiment.journal.surveyed_s[self.side];
        if *surveyed_s == 0.0 {
            *surveyed_s = now_s;
        }
        let Some(first_slice) = alternation.first_slice.take() else {
            alternation.first_slice = Some(slice);
            return self.switch_to(self.side.other());
        };
        let (plan, slices) =
            (alternation.plan, Sides::in_turn(alternation.plan.first, [&first_slice, &slice]));
        let misleads = self.meters.fails_often(margin)
            || plan.is_check && self.meters.disagree(slices.map(Slice::span), margin);
        if alternation.choice.meter == Meter::Server
            && misleads
            && let Some(choice) = self.meters.by_load()
        {
            say("the server's count does not follow the load's own, so the rounds until now are dropped");
            return self.begin(choice);
        }
        if !plan.is_check {
            alternation.rounds.push((plan.first, slices.map(Slice::measured)));
        }
        match alternation.pacer.add(plan, slices, left_s) {
            Decision::Sure => return Ok(Some(End::Stop(Stop::By(StoppedBy::Sure)))),
            Decision::CarriesOver => return Ok(Some(End::Stop(Stop::By(StoppedBy::CarryOver)))),
            Decision::Lengthened => {
                alternation.lengthened += 1;
                alternation.rounds.clear();
                let settle_s = alternation.pacer.pace().settle_s;
                say(&format!(
                    "a switch takes time to settle, so the rounds begin anew and leave out {settle_s:.2} s"
                ));
            }
            Decision::Continue => {}
        }
        alternation.plan = alternation.pacer.plan(random_side());
        let (first, rounds) = (alternation.plan.first, alternation.rounds.len());
        self.experiment.show(rounds, (rounds > 0).then(|| alternation.pacer.look()));
        if now_s >= self.save_at_s {
            self.save_at_s = now_s + LEAST_SAVE_PAUSE_S.max(now_s / 20.0);
            self.update_journal();
            self.experiment.save()?;
        }
        self.switch_to(first)
    }

    fn update_journal(&mut self) {
        let (Some(alternation), journal) = (&self.alternation, &mut self.experiment.journal) else { return };
        let turn = |window: Window| Turn {
            file: FILE.into(),
            window: if alternation.is_scaled { self.meters.as_the_load_counts(window) } else { window },
        };
        let rounds = alternation
            .rounds
            .iter()
            .map(|(first, windows)| Round { first: *first, turns: windows.map(turn) });
        journal.rounds = rounds.collect();
        (journal.judged, journal.unit) = (alternation.choice.judged, alternation.choice.unit.clone());
        let (pace, meter, lengthened) =
            (alternation.pacer.pace(), alternation.choice.meter, alternation.lengthened);
        journal.slices = Some(Slicing { pace, meter, lengthened });
    }

    fn check_silence(&mut self) -> Step<End> {
        let Some(Alternation { choice, .. }) = &self.alternation else {
            return if self.now_s() > FIRST_REPORT_S { bail!(NO_METER) } else { Ok(None) };
        };
        let silent_s = self.now_s() - self.meters.last_s(choice.meter);
        if silent_s < SILENT_S.max(SILENT_STEPS * choice.step_s) || self.experiment.switches.is_running() {
            return Ok(None);
        }
        // The session may have left to spare a connection, while the load goes on.
        let is_reporting = self.now_s() - self.meters.last_s(Meter::Load) < silent_s / 2.0;
        match self.meters.by_load().filter(|_| choice.meter == Meter::Server && is_reporting) {
            Some(choice) => self.begin(choice),
            None => Ok(Some(End::Silent(silent_s))),
        }
    }
}

impl Handler for Live<'_, '_> {
    type Request = Request;
    type End = End;

    fn due(&self) -> Instant {
        if self.wants_tick { self.zero } else { self.capture.due() + TICK_GRACE }
    }

    fn on_due(&mut self, feeds: &mut Feeds) -> Step<End> {
        if std::mem::take(&mut self.wants_tick) {
            self.capture.recorder().catch_up();
        }
        if let Some(reason) = self.capture.on_due(feeds)? {
            return Ok(Some(End::Recording(reason)));
        }
        match self.end_slice()? {
            None => self.check_silence(),
            end => Ok(end),
        }
    }

    fn on_signal(&mut self, signal: Signal) -> Step<End> {
        Ok(self.capture.on_signal(signal)?.map(End::Recording))
    }

    fn on_entry(&mut self, entry: Entry, origin: Origin, feeds: &mut Feeds) -> Step<End> {
        let reports = self.meters.observe(&entry);
        let failure = if let Entry::FeedEnd(end) = &entry { end.failure.clone() } else { None };
        self.capture.on_entry(entry, origin, feeds)?;
        match failure {
            None => self.on_windows(Meter::Load, &reports),
            failure => Ok(Some(End::LoadFailed(failure))),
        }
    }

    async fn request(&mut self) -> Request {
        let (counter, switches) = (&mut self.counter, &mut self.experiment.switches);
        let is_switching = switches.is_running();
        tokio::select! {
            biased;
            status = self.capture.request() => Request::LoadEnded(status),
            ended = switches.wait(), if is_switching => Request::Switched(ended),
            Some(count) = async { Some(counter.as_mut()?.next().await) } => Request::Counted(count),
        }
    }

    fn on_request(&mut self, request: Request) -> Step<End> {
        match request {
            Request::LoadEnded(status) => Ok(self.capture.on_request(status)?.map(|reason| match reason {
                EndReason::CommandFailed => End::LoadFailed(None),
                reason => End::Recording(reason),
            })),
            Request::Switched(Err(broken)) => Ok(Some(End::Stop(Stop::Broken(broken)))),
            Request::Switched(Ok(())) => {
                let now_s = self.now_s();
                self.alternation.iter_mut().for_each(|it| it.slice = Some(Slice::new(it.plan.pace, now_s)));
                Ok(None)
            }
            Request::Counted(Count { at, work, unit }) => {
                let window =
                    self.meters.count(at.saturating_duration_since(self.zero).as_secs_f64(), work, unit);
                self.on_windows(Meter::Server, window.as_slice())
            }
        }
    }
}
