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
/// However noisy the run, it has not recovered while it is further than this below its level.
const RECOVERED: f64 = 0.25;

#[derive(Clone, Debug, PartialEq)]
pub struct Shortfall {
    /// The part that is at least a third as deep as the worst window.
    pub windows: Range<usize>,
    /// `windows`, together with the fall into it and the climb out of it.
    pub affected: Range<usize>,
    /// After `affected` the series is back at `usual`.
    pub recovers: bool,
    pub usual: f64,
}

/// `rates` are operations a second, in windows of about `window_s`. A ramp would pass for noise,
/// so the windows after the first `settling` are searched by themselves.
pub fn find_dips(rates: &[f64], settling: usize, window_s: f64) -> Vec<Shortfall> {
    let mut dips = if settling > 0 { dips_from(rates, 0, window_s) } else { Vec::new() };
    dips.retain(|dip| dip.windows.start <= settling);
    let from = dips.last().map_or(0, |dip| dip.affected.end).max(settling);
    dips.extend(dips_from(rates, from, window_s));
    dips
}

/// A fall that lasts to the end, or for most of the series, is a change of level and no dip. What
/// follows it is searched against its own level.
fn dips_from(rates: &[f64], first: usize, window_s: f64) -> Vec<Shortfall> {
    let mut dips = Vec::<Shortfall>::new();
    let (mut from, mut reached) = (first, 0.0);
    while let Some(search) = Search::new(&rates[from..], window_s, reached) {
        let offset = |range: Range<usize>| from + range.start..from + range.end;
        let mut longest = dips.iter().map(|dip| dip.affected.len()).max().unwrap_or(0);
        let mut new_level = None;
        for found in search.shortfalls() {
            let (windows, affected) = (offset(found.windows), offset(found.affected));
            let level = median(rates[affected.clone()].iter().copied()).unwrap_or(0.0);
            // A dip like the earlier ones may just have been cut off by the end.
            let lasting = if found.recovers { rates.len() / 2 } else { (rates.len() / 20).max(2 * longest) };
            if affected.start > from && affected.len() >= lasting.max(SUSTAINED) && level > DEAD * found.usual
            {
                // The window before the fall has no part in the new level.
                let fallen = rates[affected.start] < (1.0 - search.edge) * found.usual;
                new_level = Some((affected.start + usize::from(!fallen), level));
                break;
            }
            longest = longest.max(affected.len());
            let recovers = found.recovers && (from == first || affected.start > from);
            dips.push(Shortfall { windows, affected, recovers, usual: found.usual });
        }
        let Some(next) = new_level else { break };
        (from, reached) = next;
    }
    dips
}

struct Search<'a> {
    rates: &'a [f64],
    window_s: f64,
    /// For each window, the level from which a fall that starts there is measured.
    levels: Vec<f64>,
    /// The standard deviation of a window, over the level.
    noise: f64,
    /// A window is low if it lies this share below the level.
    edge: f64,
}

impl<'a> Search<'a> {
    /// `reached` is a level that the series is known to hold.
    fn new(rates: &'a [f64], window_s: f64, mut reached: f64) -> Option<Self> {
        let overall = usual_level(rates).filter(|_| rates.len() >= LEAST_WINDOWS)?;
        let (around, earlier): (Vec<f64>, Vec<f64>) = local_levels(rates, overall).unzip();
        let depths = rates.iter().zip(&around).map(|(rate, level)| 1.0 - rate / level);
        let ordinary: Vec<f64> = depths.filter(|depth| *depth < 0.5).collect();
        let noise = robust_spread(&ordinary).unwrap_or(0.0).max((overall * window_s).sqrt().recip());
        let level = |at: usize| {
            // A long dip drags down the level around it, but not the level before it.
            let usual = around[at].max(earlier[at].min(overall));
            // A run cannot fall from a level that it has not reached, but doing nothing is no ramp.
            let level =
                if rates[at] <= DEAD * usual && reached <= DEAD * usual { usual } else { usual.min(reached) };
            reached = reached.max(median(rates[at.saturating_sub(2)..=at].iter().copied()).unwrap_or(0.0));
            level
        };
        let levels = (0..rates.len()).map(level).collect();
        Some(Self { rates, window_s, levels, noise, edge: (2.0 * noise).clamp(0.1, 0.5) })
    }

    fn shortfalls(&self) -> impl Iterator<Item = Shortfall> {
        let (length, mut next, mut previous_end) = (self.rates.len(), 0, 0);
        std::iter::from_fn(move || {
            loop {
                let start =
                    (next..length).find(|at| self.rates[*at] < (1.0 - self.edge) * self.levels[*at])?;
                // The level is held for as long as the fall lasts.
                let usual = self.levels[start];
                let depth = |at: usize| self.rates.get(at).map_or(0.0, |rate| 1.0 - rate / usual);
                next = (start + 1..length).find(|at| depth(*at) <= self.edge).unwrap_or(length);
                if !self.is_beyond_noise(&Vec::from_iter((start..next).map(depth)), usual) {
                    continue;
                }
                // One good window amid low ones is no recovery, unless a new stall follows it.
                let is_back = |at: usize| depth(at) <= self.edge.min(RECOVERED);
                let stays_back =
                    |at: usize| is_back(at + 1) || is_back(at + 2) || depth(at + 1) >= SURE_DEPTH;
                next = (next..length).find(|at| is_back(*at) && stays_back(*at)).unwrap_or(length);
                let deepest = (start..next).map(depth).fold(0.0, f64::max);
                let in_core = |at: &usize| depth(*at) >= deepest / 3.0;
                let windows = (start..next).find(in_core)?..(start..next).rfind(in_core)? + 1;
                // The window before an abrupt fall may hold its beginning.
                let fall = if depth(start) > 0.5 { start.saturating_sub(1).max(previous_end) } else { start };
                previous_end = next;
                return Some(Shortfall { windows, affected: fall..next, recovers: next < length, usual });
            }
        })
    }

    fn is_beyond_noise(&self, depths: &[f64], usual: f64) -> bool {
        // The largest of n normal values is near the root of 2 ln n.
        let extreme = (2.0 * (self.rates.len() as f64).ln()).sqrt() + 2.0;
        let (deepest, lost) = (depths.iter().copied().fold(0.0, f64::max), depths.iter().sum::<f64>());
        let is_deep = deepest >= (extreme * self.noise).clamp(LEAST_DEPTH, SURE_DEPTH);
        let is_long =
            depths.len() >= SUSTAINED && lost / depths.len() as f64 >= (0.8 * extreme * self.noise).max(0.2);
        // Where operations are rare, an empty window is chance.
        let is_beyond_chance = lost * usual * self.window_s >= extreme.powi(2) / 2.0;
        (is_deep || is_long) && is_beyond_chance
    }
}

/// For each window, the level around it and the level before it. One that has fallen to under half
/// of the series' own is a long dip, and does not count.
fn local_levels(rates: &[f64], overall: f64) -> impl Iterator<Item = (f64, f64)> {
    const STEP: usize = 30;
    let level = move |windows: &[f64]| {
        let live: Vec<f64> = windows.iter().copied().filter(|rate| *rate > overall * DEAD).collect();
        usual_level(&live).filter(|level| *level >= overall / 2.0)
    };
    let steps = (0..rates.len()).step_by(STEP).map(move |first| {
        let start = (first + STEP / 2).saturating_sub(REACH).min(rates.len().saturating_sub(2 * REACH));
        let around = level(&rates[start..rates.len().min(start + 2 * REACH)]).unwrap_or(overall);
        (around, level(&rates[first.saturating_sub(REACH)..first]).unwrap_or(0.0))
    });
    steps.flat_map(|levels| std::iter::repeat_n(levels, STEP)).take(rates.len())
}

#[cfg(test)]
mod tests {
    use super::super::simulate::noisy;
    use super::*;
    use fastrand::Rng;

    fn spans(rates: &[f64]) -> Vec<(usize, usize)> {
        find_dips(rates, 0, 1.0).iter().map(|dip| (dip.windows.start, dip.windows.end)).collect()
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
            find_dips(&rates, 0, 1.0),
            [Shortfall { windows: 10..13, affected: 9..16, recovers: true, usual: 1000.0 }]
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

    fn shaped(seed: u64, length: usize, shape: impl Fn(usize) -> f64) -> Vec<f64> {
        let noise = noisy(&mut Rng::with_seed(seed), length, 0.3, 0.02).into_iter().enumerate();
        noise.map(|(at, rate)| rate * shape(at)).collect()
    }

    #[test]
    fn a_long_climb_recovers_only_near_the_level_it_fell_from() {
        for (seed, climb) in (0..30).zip([100, 400, 700].into_iter().cycle()) {
            let shape =
                |at: usize| at.checked_sub(500).map_or(1.0, |at| 0.4 + 0.6 * at as f64 / f64::from(climb));
            let rates = shaped(seed, 2000, |at| shape(at).min(1.0));
            let [dip] = &find_dips(&rates, 0, 1.0)[..] else { panic!("{:?}", spans(&rates)) };
            assert!(dip.windows.start == 500 && dip.recovers && shape(dip.affected.end) > 0.85, "{dip:?}");
        }
    }

    #[test]
    fn a_ramp_is_no_dip() {
        for ramp in [10.0, 100.0, 250.0] {
            let rates = shaped(1, 300, |at| (0.2 + 0.8 * at as f64 / ramp).min(1.0));
            assert_eq!(spans(&rates), [], "{ramp}");
        }
    }

    #[test]
    fn one_good_window_is_no_recovery() {
        let mut rates = shaped(1, 600, |at| if (303..387).contains(&at) { 0.55 } else { 1.0 });
        rates[300..302].fill(650.0);
        assert_eq!(spans(&rates), [(300, 387)]);
    }

    #[test]
    fn a_cliff_or_a_decay_is_no_dip_but_a_stall_after_it_is() {
        for (length, low) in [(60, 0.3), (60, 0.7), (1000, 0.05), (1000, 0.6)] {
            let mut rates = shaped(1, length, |at| if at < length * 2 / 3 { 1.0 } else { low });
            assert_eq!(spans(&rates), []);
            rates[length - 10..length - 8].fill(0.0);
            assert_eq!(spans(&rates), [(length - 10, length - 8)]);
            assert_eq!(
                spans(&shaped(2, length, |at| 1.0 - (1.0 - low.max(0.3)) * at as f64 / length as f64)),
                []
            );
        }
    }
}
