//! Rounds of long slices, which show whether short ones tell the truth.
//!
//! An effect that lasts much longer than a slice is on both sides alike, so that no test of the short
//! slices alone can find it. Figures here are logarithms.

use super::journal::Judged;
use super::slice::Slice;
use crate::stats::{mean, student};
use crate::{Sides, Which};

/// The time to settle is looked at in this many steps.
const STEPS: usize = 8;
/// A slice has settled once it is within this share of the effect from its own level.
const SETTLED: f64 = 0.25;
/// A one-way effect is seen only once, so it must be this large, this many standard deviations, and this unlikely.
const LEAST_LASTING: f64 = 0.1;
const LASTING_DEVIATIONS: f64 = 4.0;
const RISK_OF_LASTING: f64 = 0.005;

pub struct Check {
    first: Which,
    levels: Sides<f64>,
    lead_ins: Sides<[f64; STEPS]>,
}

/// The standard deviation that chance gives one check's contrast.
#[derive(Clone, Copy)]
pub struct Noise {
    pub deviation: f64,
    pub freedom: f64,
}

/// Finite even for a side that did nothing.
pub fn log(value: f64) -> f64 {
    value.max(1e-9).ln()
}

impl Check {
    pub fn of(first: Which, slices: Sides<&Slice>, judged: Judged) -> Self {
        let edge = |step: usize| step as f64 / STEPS as f64;
        let lead_in = |slice: &Slice| {
            std::array::from_fn(|step| log(judged.value(&slice.lead_in(edge(step), edge(step + 1)))))
        };
        let levels = slices.map(|slice| log(judged.value(&slice.measured())));
        Self { first, levels, lead_ins: slices.map(lead_in) }
    }

    fn contrast(&self) -> f64 {
        self.levels.after - self.levels.before
    }
}

/// Whether the checks differ from `short`, the contrast of the short slices, by more than `least` and by
/// more than chance does at this `risk`. One stall in one check is not enough.
pub fn disagree(checks: &[Check], short: f64, noise: Noise, least: f64, risk: f64) -> bool {
    let gaps = Vec::from_iter(checks.iter().map(|check| check.contrast() - short));
    let (gap, count) = (mean(&gaps), gaps.len());
    let backing = gaps.iter().filter(|one| **one / gap > 0.5).count();
    count >= 2
        && gap.abs() > least
        && backing >= count - count / 3
        && gap.abs() > student(risk, noise.freedom) * noise.deviation / (count as f64).sqrt()
}

/// Whether the short slices show a change that is large enough for the checks to see, and they see less than half.
pub fn miss_the_change(checks: &[Check], short: f64, noise: Noise) -> bool {
    let seen = mean(&Vec::from_iter(checks.iter().map(Check::contrast)));
    short.abs() > 2.0 * noise.deviation / (checks.len() as f64).sqrt() && seen / short < 0.5
}

/// Whether "before" held a steady level until "after" first came, and never got back to it. `since` is
/// its level in the short slices.
pub fn never_returned(checks: &[Check], since: f64, noise: Noise) -> bool {
    let [opening, _, ..] = checks else { return false };
    let size = opening.contrast().abs();
    let is_near = |level: f64, side: Which| (level - opening.levels[side]).abs() < size / 3.0;
    let later = mean(&Vec::from_iter(checks[1..].iter().map(|check| check.levels.before)));
    size > LEAST_LASTING
        && opening.lead_ins.before.chunks(STEPS / 2).all(|half| is_near(mean(half), Which::Before))
        && is_near(later, Which::After)
        && is_near(since, Which::After)
        && size > noise.deviation * student(RISK_OF_LASTING, noise.freedom).max(LASTING_DEVIATIONS)
}

/// The share of the checks' time to settle that the slower of the two switches needs, with a step to spare.
pub fn settling_share(checks: &[Check], short: f64) -> f64 {
    let effect = mean(&Vec::from_iter(checks.iter().map(Check::contrast))).abs().max(short.abs());
    let steps = [Which::Before, Which::After].map(|side| {
        let switches = Vec::from_iter(checks.iter().filter(|check| check.first != side));
        let gap = |step: usize| {
            mean(&Vec::from_iter(switches.iter().map(|it| it.lead_ins[side][step] - it.levels[side])))
        };
        (0..STEPS).take_while(|step| gap(*step).abs() > SETTLED * effect).count()
    });
    (steps[0].max(steps[1]) + 1) as f64 / STEPS as f64
}
