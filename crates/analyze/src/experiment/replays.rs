//! Whole experiments on recorded noise, with changes of known size planted in it.
//!
//! `cargo test -p hostprof-analyze replays -- --include-ignored --nocapture` prints the figures of `docs/ab.md`.

use super::{Decision, Judged, Pacer, Rule, Slice};
use crate::results::{Comparison, Figure, StoppedBy, Verdict};
use crate::stats::simulate::normal;
use crate::stats::{Estimate, Pairs, median};
use crate::throughput::Window;
use crate::{Sides, Which};
use fastrand::Rng;
use std::sync::LazyLock;

const STEP_S: f64 = 0.05;
const COMMAND_S: f64 = 0.015;
const WARM_UP_S: f64 = 2.0;
const MARGIN: f64 = 0.01;

static NOISE: LazyLock<Vec<f64>> = LazyLock::new(|| {
    let lines = include_str!("noise.txt").lines().filter(|line| !line.starts_with('#'));
    let forth = Vec::from_iter(lines.flat_map(str::split_whitespace).map(|it| it.parse::<f64>().unwrap()));
    // Played back and forth, it has no seam.
    forth.iter().chain(forth.iter().rev()).copied().collect()
});

/// What is planted in the noise.
#[derive(Clone, Copy, Default)]
struct Plant {
    /// The share of its work that "after" loses.
    loss: f64,
    /// The loss lasts this long after a switch back.
    lingers_s: f64,
    /// Each switch to "after" halves the work for this long.
    stumbles_s: f64,
    /// Throughput sinks by 30% in ten minutes, and a checkpoint takes 70% of it for 2 s in every 30.
    is_rough: bool,
    /// The meter's windows are this many steps long, if not one.
    steps_per_report: Option<usize>,
}

struct Host {
    plant: Plant,
    random: Rng,
    step: usize,
    offset: usize,
    slow_until_s: f64,
    stumbles_until_s: f64,
}

struct Replay {
    seen: Comparison,
    seconds: f64,
    stopped_by: StoppedBy,
    settle_s: f64,
}

impl Host {
    fn new(plant: Plant, seed: u64) -> Self {
        let mut random = Rng::with_seed(seed);
        let offset = random.usize(..NOISE.len());
        Self { plant, random, step: 0, offset, slow_until_s: 0.0, stumbles_until_s: 0.0 }
    }

    fn now_s(&self) -> f64 {
        self.step as f64 * STEP_S
    }

    fn toss(&mut self) -> Which {
        if self.random.bool() { Which::Before } else { Which::After }
    }

    fn switch_to(&mut self, side: Which) {
        let now_s = self.now_s();
        match side {
            Which::Before => self.slow_until_s = self.slow_until_s.min(now_s + self.plant.lingers_s),
            Which::After => {
                (self.slow_until_s, self.stumbles_until_s) = (f64::MAX, now_s + self.plant.stumbles_s)
            }
        }
    }

    fn run(&mut self, steps: usize) -> Window {
        let (start_s, mut ops) = (self.now_s(), 0.0);
        for _ in 0..steps {
            let (now_s, place) = (self.now_s(), self.step + self.offset);
            let mut work = NOISE[place % NOISE.len()];
            if self.plant.is_rough {
                work *= (1.0 - now_s / 2000.0) * if place % 600 < 40 { 0.3 } else { 1.0 };
            }
            work *= if now_s < self.slow_until_s { 1.0 - self.plant.loss } else { 1.0 };
            ops += if now_s < self.stumbles_until_s { work / 2.0 } else { work };
            self.step += 1;
        }
        Window { start_s, end_s: self.now_s(), ops, ..Window::default() }
    }

    fn live(mut self, margin: f64, max_s: f64) -> Replay {
        let steps = self.plant.steps_per_report.unwrap_or(1);
        let pace = Pacer::finest(steps as f64 * STEP_S, 0.005);
        let (mut pacer, mut pairs) =
            (Pacer::new(Judged::Throughput, margin, None, pace, max_s), Pairs::default());
        self.run((WARM_UP_S / STEP_S) as usize);
        let stopped_by = loop {
            let plan = pacer.plan(self.toss());
            let slices = [plan.first, plan.first.other()].map(|side| {
                self.switch_to(side);
                let mut slice = Slice::new(plan.pace, self.now_s() + COMMAND_S);
                while !slice.is_over() {
                    slice.push(self.run(steps));
                }
                slice
            });
            let slices = Sides::in_turn(plan.first, slices.each_ref());
            if self.now_s() > max_s {
                break StoppedBy::Time;
            } else if !plan.is_check {
                pairs.add(slices.before.measured().rate(), slices.after.measured().rate());
            }
            match pacer.add(plan, slices, max_s - self.now_s()) {
                Decision::Continue => {}
                Decision::Lengthened => pairs = Pairs::default(),
                Decision::Sure => break StoppedBy::Sure,
                Decision::CarriesOver => break StoppedBy::CarryOver,
            }
        };
        let rule = Rule::new(Figure::Throughput, margin, None, Some(pacer.pace()));
        let seen = rule.compare(&pairs, rule.critical(pairs.count(), stopped_by));
        Replay { seen, seconds: self.now_s().min(max_s), stopped_by, settle_s: pacer.pace().settle_s }
    }

    /// A restart takes a second, and gives the server a level of its own, 1% from the usual one.
    fn run_afresh(&mut self, side: Which, seconds: f64) -> f64 {
        self.switch_to(side);
        self.run((1.0 / STEP_S) as usize);
        self.run((seconds / STEP_S) as usize).rate() * (1.0 + 0.01 * normal(&mut self.random))
    }

    fn with_restarts(mut self, run_s: f64, max_s: f64) -> Replay {
        let (rule, mut pairs) = (Rule::new(Figure::Throughput, MARGIN, None, None), Pairs::default());
        while !rule.is_sure(&pairs) && self.now_s() + 2.0 * (run_s + 1.0) <= max_s {
            let first = self.toss();
            let rates =
                Sides::in_turn(first, [first, first.other()].map(|side| self.run_afresh(side, run_s)));
            pairs.add(rates.before, rates.after);
        }
        let stopped_by = if rule.is_sure(&pairs) { StoppedBy::Sure } else { StoppedBy::Time };
        let seen = rule.compare(&pairs, rule.critical(pairs.count(), stopped_by));
        Replay { seen, seconds: self.now_s(), stopped_by, settle_s: 0.0 }
    }
}

struct Replays(Vec<Replay>);

impl Replays {
    fn of(name: &str, count: u64, plant: Plant, run: impl Fn(Host) -> Replay) -> Self {
        let replays = Self((0..count).map(|seed| run(Host::new(plant, seed))).collect());
        println!(
            "{name}: of {count}, {:.1}% slower, {:.1}% faster, {:.1}% same, {:.1}% cover the truth, \
             {:.1}% lengthened, {:.1}% cannot be tested; {:.0} s in the median",
            100.0 * replays.called(Verdict::Slower),
            100.0 * replays.called(Verdict::Faster),
            100.0 * replays.called(Verdict::Same),
            100.0 * replays.covers(plant.loss),
            100.0 * replays.share(|it| it.settle_s > 0.05),
            100.0 * replays.gave_up(),
            median(replays.0.iter().map(|it| it.seconds)).unwrap(),
        );
        replays
    }

    fn live(name: &str, count: u64, plant: Plant, max_s: f64) -> Self {
        Self::of(name, count, plant, |host| host.live(MARGIN, max_s))
    }

    fn share(&self, counts: impl Fn(&Replay) -> bool) -> f64 {
        self.0.iter().filter(|replay| counts(replay)).count() as f64 / self.0.len() as f64
    }

    fn called(&self, verdict: Verdict) -> f64 {
        self.share(|replay| replay.seen.verdict == verdict)
    }

    fn claims(&self) -> f64 {
        self.share(|replay| replay.seen.verdict.differs())
    }

    fn gave_up(&self) -> f64 {
        self.share(|replay| replay.stopped_by == StoppedBy::CarryOver)
    }

    fn covers(&self, loss: f64) -> f64 {
        self.share(|replay| replay.seen.interval.is_some_and(|[low, high]| (low..=high).contains(&-loss)))
    }
}

fn losing(loss: f64) -> Plant {
    Plant { loss, ..Plant::default() }
}

fn assert_no_change_is_claimed(count: u64, max_s: f64) {
    let rough = Plant { is_rough: true, ..Plant::default() };
    for replays in [
        Replays::live("no change, drift and checkpoints", count, rough, max_s),
        Replays::live("the same by reports", count, Plant { steps_per_report: Some(20), ..rough }, max_s),
        Replays::of("the same by runs of 10 s", count, rough, |host| host.with_restarts(10.0, max_s)),
    ] {
        assert!(replays.claims() <= 0.05 && replays.gave_up() <= 0.02);
    }
}

#[test]
fn no_change_is_claimed_in_two_minutes() {
    assert_no_change_is_claimed(300, 120.0);
}

#[test]
#[ignore = "slow: thousands of replays of ten minutes"]
fn no_change_is_claimed_in_ten_minutes() {
    assert_no_change_is_claimed(1000, 600.0);
    assert!(Replays::live("no change", 1000, Plant::default(), 600.0).claims() <= 0.05);
}

#[test]
fn two_percent_is_found_in_three_minutes() {
    let replays = Replays::live("2% in 3 minutes", 100, losing(0.02), 180.0);
    assert!(replays.called(Verdict::Slower) >= 0.85 && replays.covers(0.02) >= 0.93);
}

#[test]
#[ignore = "slow: thousands of replays of ten minutes"]
fn small_changes_are_found_and_covered() {
    for (loss, max_s) in [(0.02, 180.0), (0.01, 600.0)] {
        let replays = Replays::live(&format!("{loss} in {max_s} s"), 1000, losing(loss), max_s);
        assert!(replays.called(Verdict::Slower) >= 0.85 && replays.covers(loss) >= 0.95);
    }
    let by_reports = Plant { steps_per_report: Some(20), ..losing(0.03) };
    assert!(Replays::live("0.03 by reports", 1000, by_reports, 600.0).covers(0.03) >= 0.95);
    for (loss, run_s) in [(0.03, 2.0), (0.03, 10.0), (0.1, 10.0)] {
        let name = format!("{loss} by runs of {run_s} s");
        assert!(
            Replays::of(&name, 1000, losing(loss), |host| host.with_restarts(run_s, 600.0)).covers(loss)
                >= 0.95
        );
    }
}

#[test]
fn the_time_that_a_switch_takes_is_found_and_left_out() {
    let replays = Replays::live("a stumble of 0.08 s", 40, Plant { stumbles_s: 0.08, ..losing(0.0) }, 200.0);
    assert!(replays.claims() <= 0.1 && replays.share(|it| it.settle_s >= 0.08) >= 0.9);
    let replays = Replays::live("a stumble of 0.4 s", 40, Plant { stumbles_s: 0.4, ..losing(0.0) }, 300.0);
    assert!(replays.claims() <= 0.1);
}

#[test]
fn an_effect_that_lasts_into_the_next_slice_lengthens_the_slices() {
    for lingers_s in [0.2, 2.0] {
        let replays = Replays::live(
            &format!("50% that lingers {lingers_s} s"),
            40,
            Plant { lingers_s, ..losing(0.5) },
            600.0,
        );
        assert!(replays.covers(0.5) + replays.gave_up() >= 0.85 && replays.called(Verdict::Same) <= 0.05);
    }
}

#[test]
fn an_effect_that_never_ends_cannot_be_tested_live() {
    let replays =
        Replays::live("70% that stays", 40, Plant { lingers_s: f64::MAX / 2.0, ..losing(0.7) }, 600.0);
    assert!(replays.gave_up() >= 0.75 && replays.share(|it| it.seen.verdict.differs()) <= 0.05);
}

#[test]
fn it_takes_a_quarter_of_the_time_of_ten_runs_a_side() {
    let half_width = |[low, high]: [f64; 2]| (high - low) / 2.0;
    let by_welch = |seed| {
        let mut host = Host::new(Plant::default(), seed);
        let runs = Vec::from_iter((0..20).map(|_| Estimate::single(host.run(200).rate())));
        let side =
            |first: usize| Estimate::of_runs(&Vec::from_iter(runs[first..].iter().step_by(2).copied()));
        half_width(side(0).unwrap().ratio_to(side(1).unwrap()).unwrap().interval.unwrap())
    };
    let welch = median((0..40).map(by_welch)).unwrap();
    // With no margin, nothing but a false alarm ends it early.
    let live = |seed| Host::new(Plant::default(), seed).live(0.0, 50.0).seen.interval.map(half_width);
    let ours = median((0..40).filter_map(live)).unwrap();
    println!("ten runs of 10 s a side give ±{welch:.3} in 200 s, and an experiment ±{ours:.3} in 50 s");
    assert!(ours <= welch);
}
