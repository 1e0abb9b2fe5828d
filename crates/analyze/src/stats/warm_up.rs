//! Finds where a run settles.

use super::{mean, median, robust_spread, usual_level};

const LEAST_WINDOWS: usize = 8;
/// A start that is closer than this to the settled level is not worth dropping.
const LEAST_GAP: f64 = 0.05;
/// A fall to this share of the level already reached is a stall, and no part of warming up.
const STALL: f64 = 0.25;

/// The number of leading windows in which a run warms up: those before the run first reaches the level of its
/// second half, if they lie clearly outside that half's noise.
pub fn warm_up(rates: &[f64]) -> usize {
    if rates.len() < LEAST_WINDOWS {
        return 0;
    }
    let (early, late) = rates.split_at(rates.len() / 2);
    let Some(level) = usual_level(late) else { return 0 };
    let noise = robust_spread(late).unwrap_or(0.0);
    let span = (rates.len() / 100).clamp(1, 15);
    let smooth = |at: usize| median(rates[at..at + span].iter().copied()).unwrap_or(level);
    let rising = smooth(0) < level;
    // A long fast start is a later slowdown, which must stay in sight.
    let limit = if rising { early.len() } else { rates.len() / 10 };
    let band = (noise / 2.0).max(level * LEAST_GAP / 2.0);
    let settled = |at: &usize| if rising { smooth(*at) >= level - band } else { smooth(*at) <= level + band };
    let Some(end) = (0..=limit).find(settled) else { return 0 };
    let end = end.min(first_stall(early));
    if end == 0 {
        return 0;
    }
    let gap = (mean(&rates[..end]) - level).abs();
    let first_gap = (smooth(0) - level).abs();
    let is_clear = gap > level * LEAST_GAP && (gap > 3.0 * noise || first_gap > 4.0 * noise);
    if is_clear { end } else { 0 }
}

/// One empty first window is the clients connecting; two are an outage.
fn first_stall(rates: &[f64]) -> usize {
    if rates.starts_with(&[0.0, 0.0]) {
        return 0;
    }
    let mut reached = 0f64;
    let stalled = rates.iter().position(|rate| {
        reached = reached.max(*rate);
        *rate < reached * STALL
    });
    // The window before may hold the stall's beginning.
    stalled.map_or(rates.len(), |at| at.saturating_sub(1))
}

#[cfg(test)]
mod tests {
    use super::super::simulate::noisy;
    use super::*;
    use fastrand::Rng;

    fn warming(seed: u64) -> Vec<f64> {
        let rates = noisy(&mut Rng::with_seed(seed), 300, 0.3, 0.03).into_iter().enumerate();
        rates.map(|(at, rate)| rate * (0.3 + 0.7 * at as f64 / 60.0).min(1.0)).collect()
    }

    #[test]
    fn a_ramp_is_dropped() {
        for seed in 0..50 {
            assert!((48..70).contains(&warm_up(&warming(seed))), "seed {seed}");
        }
    }

    #[test]
    fn a_steady_run_keeps_its_start() {
        let mut random = Rng::with_seed(1);
        let cut = (0..400).filter(|_| warm_up(&noisy(&mut random, 120, 0.7, 0.1)) > 0).count();
        assert!(cut <= 12, "{cut} of 400");
    }

    #[test]
    fn an_outage_is_never_dropped() {
        let mut rates = warming(1);
        rates[20..25].fill(0.0);
        assert!(warm_up(&rates) < 20);
        rates[..25].fill(0.0);
        assert_eq!(warm_up(&rates), 0);
    }

    #[test]
    fn a_slowdown_after_a_third_of_the_run_is_no_warm_up() {
        let mut rates = vec![1000.0; 90];
        rates[30..].fill(600.0);
        assert_eq!(warm_up(&rates), 0);
    }
}
