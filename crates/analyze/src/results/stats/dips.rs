//! Finds the windows that fall further below their surroundings than noise would take them.

use super::{DEAD, median, robust_spread, usual_level};
use std::ops::Range;

/// The usual level is taken from this many windows on each side, so that it follows a slow drift.
const REACH: usize = 150;
const LEAST_WINDOWS: usize = 4;
/// No shallower fall is a dip, however steady the run.
const LEAST_DEPTH: f64 = 0.25;
/// A fall this deep is a dip, however noisy the run.
const SURE_DEPTH: f64 = 0.85;
/// A dip of this many windows may be shallower than a single window must be.
const SUSTAINED: usize = 5;

#[derive(Clone, Debug, PartialEq)]
pub struct Shortfall {
    pub windows: Range<usize>,
    /// The first window that is back at the usual level. None if the series ends before that.
    pub recovered: Option<usize>,
    pub usual: f64,
}

/// `rates` are operations a second, in windows of about `window_s`.
pub fn find_dips(rates: &[f64], window_s: f64) -> Vec<Shortfall> {
    let Some(overall) = usual_level(rates).filter(|_| rates.len() >= LEAST_WINDOWS) else {
        return Vec::new();
    };
    let levels = local_levels(rates, overall);
    let depths: Vec<f64> = rates.iter().zip(&levels).map(|(rate, level)| 1.0 - rate / level).collect();
    let ordinary: Vec<f64> = depths.iter().copied().filter(|depth| *depth < 0.5).collect();
    let noise = robust_spread(&ordinary).unwrap_or(0.0).max((overall * window_s).sqrt().recip());
    // The largest of n normal values is near the root of 2 ln n.
    let extreme = (2.0 * (rates.len() as f64).ln()).sqrt() + 2.0;
    let edge = (2.0 * noise).clamp(0.1, 0.5);
    let mut dips = Vec::new();
    let mut end = 0;
    for low in depths.chunk_by(|a, b| (*a > edge) == (*b > edge)) {
        let start = end;
        end += low.len();
        let deepest = low.iter().copied().fold(0.0, f64::max);
        let lost: f64 = low.iter().sum();
        let is_deep = deepest >= (extreme * noise).clamp(LEAST_DEPTH, SURE_DEPTH);
        let is_long = low.len() >= SUSTAINED && lost / low.len() as f64 >= (0.8 * extreme * noise).max(0.2);
        // Where operations are rare, an empty window is chance.
        let is_beyond_chance = lost * levels[start] * window_s >= extreme.powi(2) / 2.0;
        if low[0] > edge && (is_deep || is_long) && is_beyond_chance {
            let in_core = |depth: &f64| *depth >= deepest / 3.0;
            let first = low.iter().position(in_core).unwrap_or(0);
            let last = low.iter().rposition(in_core).unwrap_or(first);
            let recovered = (end < rates.len()).then_some(end);
            dips.push(Shortfall {
                windows: start + first..start + last + 1,
                recovered,
                usual: levels[start],
            });
        }
    }
    dips
}

/// A level that has fallen to under half of the run's own is a long dip, and no new level.
fn local_levels(rates: &[f64], overall: f64) -> Vec<f64> {
    const STEP: usize = 30;
    let level = |centre: usize| {
        let start = centre.saturating_sub(REACH).min(rates.len().saturating_sub(2 * REACH));
        let around = &rates[start..rates.len().min(start + 2 * REACH)];
        let live: Vec<f64> = around.iter().copied().filter(|rate| *rate > overall * DEAD).collect();
        usual_level(&live).filter(|level| *level >= overall / 2.0).unwrap_or(overall)
    };
    let steps = (0..rates.len()).step_by(STEP).map(|start| level(start + STEP / 2));
    steps.flat_map(|level| std::iter::repeat_n(level, STEP)).take(rates.len()).collect()
}

/// The time between events that repeat, given their starts in order. A beat may be skipped.
pub fn period(starts: &[f64], window_s: f64) -> Option<f64> {
    let gaps: Vec<f64> = starts.windows(2).map(|pair| pair[1] - pair[0]).collect();
    let usual = median(gaps.iter().copied()).filter(|usual| gaps.len() >= 2 && *usual >= 3.0 * window_s)?;
    let slack = (0.1 * usual).max(1.01 * window_s);
    let beats = |gap: f64| (gap / usual).round().clamp(1.0, 2.0);
    let on_beat = gaps.iter().filter(|gap| (*gap - beats(**gap) * usual).abs() <= slack);
    let periods: Vec<f64> = on_beat.map(|gap| gap / beats(*gap)).collect();
    (periods.len() * 5 >= gaps.len() * 4).then(|| super::mean(&periods))
}

#[cfg(test)]
mod tests {
    use super::super::simulate::noisy;
    use super::*;
    use fastrand::Rng;

    fn spans(rates: &[f64]) -> Vec<(usize, usize)> {
        find_dips(rates, 1.0).iter().map(|dip| (dip.windows.start, dip.windows.end)).collect()
    }

    #[test]
    fn noise_gives_no_dips() {
        let mut random = Rng::with_seed(1);
        for (length, correlation, spread) in
            [(30, 0.3, 0.05), (60, 0.5, 0.1), (600, 0.9, 0.1), (3600, 0.0, 0.15)]
        {
            let runs = (0..100).map(|_| noisy(&mut random, length, correlation, spread));
            let with_dips = runs.filter(|rates| !spans(rates).is_empty()).count();
            assert!(with_dips <= 3, "{with_dips} of 100 runs of {length} windows");
        }
    }

    #[test]
    fn a_stall_is_found_where_it_was_put() {
        let mut random = Rng::with_seed(2);
        for _ in 0..200 {
            let length = random.usize(12..500);
            let mut rates = noisy(&mut random, length, 0.3, 0.04);
            let start = random.usize(..length - 3);
            rates[start..start + 3].fill(0.0);
            assert_eq!(spans(&rates), [(start, start + 3)]);
        }
    }

    #[test]
    fn a_slow_climb_back_is_recovery() {
        let mut rates = vec![1000.0; 40];
        rates[10..16].copy_from_slice(&[0.0, 0.0, 400.0, 700.0, 800.0, 850.0]);
        assert_eq!(
            find_dips(&rates, 1.0),
            [Shortfall { windows: 10..13, recovered: Some(16), usual: 1000.0 }]
        );
    }

    #[test]
    fn a_long_outage_is_one_dip() {
        let mut rates = vec![1000.0; 2000];
        rates[500..1700].fill(0.0);
        assert_eq!(spans(&rates), [(500, 1700)]);
    }

    #[test]
    fn empty_windows_of_a_slow_load_are_no_dips() {
        let mut random = Rng::with_seed(3);
        let rates: Vec<f64> =
            (0..300).map(|_| (0..8).filter(|_| random.f64() < 0.15).count() as f64).collect();
        assert_eq!(spans(&rates), []);
    }

    #[test]
    fn repeats_have_a_period() {
        assert_eq!(period(&[10.0, 70.0, 131.0, 250.0, 310.0], 1.0).map(f64::round), Some(60.0));
        assert_eq!(period(&[10.0, 25.0, 131.0, 170.0], 1.0), None);
        assert_eq!(period(&[10.0, 70.0], 1.0), None);
    }
}
