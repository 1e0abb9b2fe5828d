//! Steers a live experiment: the shortest slices at which the sides do not run into each other.

use super::checks::{self, Check, Noise, log};
use super::journal::Judged;
use super::rule::Rule;
use super::slice::Slice;
use crate::results::{Comparison, Pace};
use crate::stats::{Pairs, Sequence};
use crate::{Sides, Which};

const LEAST_SETTLE_S: f64 = 0.02;
/// Slices are kept this short because a host's speed drifts, so that closer slices are more alike.
const LEAST_MEASURE_S: f64 = 0.1;
/// A change that takes longer than this to settle is better tested by restarts.
const LONGEST_SETTLE_S: f64 = 30.0;
/// A check gives each side this long to settle, or less in an experiment of under a minute.
const CHECK_SETTLE_S: f64 = 3.0;
/// After the first two, checks take one part in this many of the time.
const PARTS_PER_CHECK: f64 = 8.0;
/// While the checks hint at carry-over, every round is a check, until there are this many.
const MOST_URGENT_CHECKS: usize = 5;
/// The chance that one of the tests lengthens slices that were long enough.
const RISK_OF_ALARM: f64 = 0.005;
/// A sign of carry-over at this many standard errors, or this risk, is too weak to act on, but delays the end.
const DOUBT: f64 = 2.5;
const RISK_OF_DOUBT: f64 = 0.05;
/// Carry-over matters once it moves the result by these shares of the margin and of the change.
const SHARE_OF_MARGIN: f64 = 0.2;
const SHARE_OF_CHANGE: f64 = 0.1;

#[derive(Clone, Copy, Debug)]
pub struct RoundPlan {
    pub first: Which,
    pub pace: Pace,
    /// Its slices are long, and it does not count.
    pub is_check: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Decision {
    Continue,
    /// The slices were too short, so the rounds until now do not count.
    Lengthened,
    Sure,
    CarriesOver,
}

pub struct Pacer {
    judged: Judged,
    margin: f64,
    threshold: Option<f64>,
    check_settle_s: f64,
    pace: Pace,
    stage: Stage,
    is_first_stage: bool,
}

/// What has been seen at one pace.
#[derive(Default)]
struct Stage {
    pairs: Pairs,
    last_halves: Pairs,
    /// The contrast of the slices' last halves, and that of their first quarters.
    settling: Pairs,
    /// The contrast, with a sign for whether the round began with a change of side.
    memory: Pairs,
    last_side: Option<Which>,
    /// The logarithm of each round's mean.
    levels: Vec<f64>,
    counted_s: f64,
    checks: Vec<Check>,
    checked_s: f64,
    doubts_checks: bool,
}

impl Pacer {
    /// The finest pace for a meter with windows of `step_s`, and a load whose requests take `latency_s`.
    /// Those that were in flight when a command ended are left out.
    pub fn finest(step_s: f64, latency_s: f64) -> Pace {
        let settle_s = LEAST_SETTLE_S.max(2.0 * latency_s);
        Pace { settle_s, measure_s: LEAST_MEASURE_S.max(2.0 * step_s).max(settle_s) }
    }

    /// `threshold` is the limit of `--fail-on-regression`.
    pub fn new(judged: Judged, margin: f64, threshold: Option<f64>, pace: Pace, max_s: f64) -> Self {
        let check_settle_s = CHECK_SETTLE_S * (max_s / 60.0).min(1.0);
        Self {
            judged,
            margin,
            threshold,
            check_settle_s,
            pace,
            stage: Stage::default(),
            is_first_stage: true,
        }
    }

    pub fn pace(&self) -> Pace {
        self.pace
    }

    /// Compares the sides by the rounds so far.
    pub fn look(&self) -> Comparison {
        self.rule().look(&self.stage.pairs)
    }

    /// `coin` is the side that goes first, unless the round is a check. Those take turns.
    pub fn plan(&self, coin: Which) -> RoundPlan {
        let Stage { checks, counted_s, checked_s, doubts_checks, pairs, .. } = &self.stage;
        let is_check = match checks.len() {
            0 => true,
            1 => pairs.count() >= 4 && *counted_s >= 4.0 * self.check_settle_s,
            2..MOST_URGENT_CHECKS if *doubts_checks => true,
            _ => checked_s * (PARTS_PER_CHECK - 1.0) < *counted_s,
        };
        let first = if checks.len() % 2 == 0 { Which::Before } else { Which::After };
        match is_check {
            true => RoundPlan { first, pace: self.check_pace(self.pace), is_check },
            false => RoundPlan { first: coin, pace: self.pace, is_check },
        }
    }

    /// Takes a round that has been run as planned, with `left_s` of the experiment's time to go.
    pub fn add(&mut self, plan: RoundPlan, slices: Sides<&Slice>, left_s: f64) -> Decision {
        let seconds = slices[plan.first.other()].span().1 - slices[plan.first].span().0;
        let last_side = self.stage.last_side.replace(plan.first.other());
        if plan.is_check {
            self.stage.checks.push(Check::of(plan.first, slices, self.judged));
            self.stage.checked_s += seconds;
            return self.weigh_checks(left_s);
        }
        let part = |from, to| slices.map(|slice| self.judged.value(&slice.part(from, to)));
        let (whole, early, late) = (part(0.0, 1.0), part(0.0, 0.25), part(0.5, 1.0));
        let contrast = |values: Sides<f64>| values.after - values.before;
        let stage = &mut self.stage;
        let sign = if last_side == Some(plan.first) { -1.0 } else { 1.0 };
        stage.pairs.add(whole.before, whole.after);
        stage.memory.add(0.0, sign * (contrast(whole) - stage.pairs.difference()));
        stage.last_halves.add(late.before, late.after);
        stage.settling.add(contrast(late), contrast(early));
        stage.levels.push(log(whole.before.midpoint(whole.after)));
        stage.counted_s += seconds;

        let alarm = Sequence { risk: RISK_OF_ALARM, ..self.rule().sequence() };
        if alarm.critical(self.stage.pairs.count()).is_some_and(|critical| self.spills_over(critical)) {
            return self.lengthen(0.0, left_s);
        }
        if self.is_sure() { Decision::Sure } else { Decision::Continue }
    }

    fn rule(&self) -> Rule {
        Rule::new(self.judged.figure(), self.margin, self.threshold, Some(self.pace))
    }

    fn check_pace(&self, Pace { settle_s, measure_s }: Pace) -> Pace {
        Pace {
            settle_s: self.check_settle_s.max(2.0 * (settle_s + measure_s)),
            measure_s: measure_s.max(self.check_settle_s / 3.0),
        }
    }

    fn is_sure(&self) -> bool {
        let Stage { pairs, last_halves, checks, doubts_checks, .. } = &self.stage;
        if checks.len() < 2 || *doubts_checks || !self.rule().is_sure(pairs) || self.spills_over(DOUBT) {
            return false;
        }
        // A difference that is gone by the second half of each slice is that of the switch.
        !self.look().verdict.differs() || last_halves.difference() / pairs.difference() > 0.5
    }

    /// Whether the start of a slice differs from its end, or a slice depends on the one before it.
    fn spills_over(&self, critical: f64) -> bool {
        let Stage { pairs, settling, memory, .. } = &self.stage;
        let least =
            (SHARE_OF_MARGIN * self.margin * pairs.before()).max(SHARE_OF_CHANGE * pairs.difference().abs());
        // The factors turn each test's figure into about the bias that it stands for.
        [(settling, 1.0 / 3.0), (memory, 3.0)]
            .iter()
            .any(|(test, factor)| test.differ(critical) && factor * test.difference().abs() > least)
    }

    fn weigh_checks(&mut self, left_s: f64) -> Decision {
        let Stage { pairs, checks, .. } = &self.stage;
        let Some(noise) = self.noise_of_checks() else { return Decision::Continue };
        if self.is_first_stage && checks::never_returned(checks, log(pairs.before()), noise) {
            return Decision::CarriesOver;
        }
        let short = log(pairs.after()) - log(pairs.before());
        let least = self.margin.max(2.5 * SHARE_OF_CHANGE * short.abs());
        let disagree = |risk| checks::disagree(checks, short, noise, least, risk);
        if disagree(RISK_OF_ALARM) {
            let settle_s = checks::settling_share(checks, short) * self.check_pace(self.pace).settle_s;
            return self.lengthen(settle_s, left_s);
        }
        self.stage.doubts_checks = disagree(RISK_OF_DOUBT) || checks::miss_the_change(checks, short, noise);
        Decision::Continue
    }

    /// From how far the level of the short rounds wanders in the time of a check's slice.
    fn noise_of_checks(&self) -> Option<Noise> {
        let Stage { levels, pairs, counted_s, .. } = &self.stage;
        let (check, count) = (self.check_pace(self.pace), levels.len() as f64);
        let rounds_apart = (check.settle_s + check.measure_s) / (counted_s / count);
        let apart = (rounds_apart.round() as usize).min(levels.len() / 2).max(1);
        let alike = ((check.measure_s * count / counted_s) as usize).clamp(1, apart);
        let levels = Vec::from_iter(levels.windows(alike).map(crate::stats::mean));
        let steps = Vec::from_iter(levels.iter().zip(levels.get(apart..)?).map(|(a, b)| (b - a).powi(2)));
        let within =
            (pairs.error()? / pairs.before()).powi(2) * count * self.pace.measure_s / check.measure_s;
        let deviation = (crate::stats::mean(&steps) + within / 2.0).sqrt();
        Some(Noise { deviation, freedom: (2.0 * count / apart as f64).min(count - 1.0) })
    }

    /// Starts again with longer slices. They settle for `settle_s`, or for the length of a present slice if
    /// that is longer.
    fn lengthen(&mut self, settle_s: f64, left_s: f64) -> Decision {
        const LEAST_ROUNDS: f64 = 6.0;
        let settle_s = settle_s.max(self.pace.settle_s + self.pace.measure_s);
        let pace = Pace { settle_s, measure_s: (2.0 * self.pace.measure_s).max(settle_s / 2.0) };
        let round_s = |pace: Pace| 2.0 * (pace.settle_s + pace.measure_s);
        if settle_s > LONGEST_SETTLE_S
            || 2.0 * round_s(self.check_pace(pace)) + LEAST_ROUNDS * round_s(pace) > left_s
        {
            return Decision::CarriesOver;
        }
        (self.pace, self.stage, self.is_first_stage) = (pace, Stage::default(), false);
        Decision::Lengthened
    }
}
