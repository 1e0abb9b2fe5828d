//! Means of correlated windows with their errors, and the ratio of two such means.

use super::{lag_one, mean, squares};
use statrs::distribution::{ContinuousCDF, StudentsT};

/// Fewer windows say nothing about their own spread.
const LEAST_WINDOWS: usize = 3;
/// Nearer to 1 than this, a ratio's interval is much the same on a logarithmic scale and a linear one.
const CLEAR_RATIO: f64 = 1.5;
/// A run's level is taken to lie within this many times the distance from its mean to its extreme
/// windows, given that it has `LEAST_FOR_BOUNDS` of them.
const BEYOND_EXTREMES: f64 = 1.5;
const LEAST_FOR_BOUNDS: usize = 8;
/// Windows are merged into this many short batches and, if there are more, into a third as many long ones.
const BATCHES: usize = 30;
/// The fewest degrees of freedom that a drifting run is given. With more, over one in twenty pairs of equal
/// runs is called different.
const LEAST_FREEDOM: f64 = 2.25;
/// The degrees of freedom of the variance that `moved_to` adds, which rests on only a few dips.
const ADDED_FREEDOM: f64 = 5.0;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Estimate {
    pub mean: f64,
    /// None where there are too few windows to estimate it.
    error: Option<Error>,
    bounds: Option<[f64; 2]>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
struct Error {
    /// The variance of the mean over its square.
    variance: f64,
    freedom: f64,
}

/// `after / before - 1`, and its 95% interval.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Ratio {
    pub change: f64,
    pub interval: Option<[f64; 2]>,
}

impl Estimate {
    pub fn single(mean: f64) -> Self {
        Self { mean, error: None, bounds: None }
    }

    /// The weighted mean of consecutive windows, given as pairs of value and weight.
    ///
    /// Neighbouring windows correlate, so they are merged into batches, and what correlation
    /// remains between batches shrinks their number as it would for AR(1). Short batches miss a
    /// slow drift under fast noise and long ones are few, so the larger error of the two counts.
    pub fn of_windows(windows: &[(f64, f64)]) -> Option<Self> {
        Self::with_noise(windows, windows)
    }

    /// As `of_windows`, where `residuals` are what remains of the windows once a cliff or a decay
    /// is taken out. Those happened, and leave no doubt about the mean.
    pub fn around_trend(windows: &[(f64, f64)], residuals: &[f64]) -> Option<Self> {
        let noise = residuals.iter().zip(windows).map(|(residual, (_, weight))| (*residual, *weight));
        Self::with_noise(windows, &noise.collect::<Vec<_>>())
    }

    fn with_noise(windows: &[(f64, f64)], noise: &[(f64, f64)]) -> Option<Self> {
        let weight: f64 = windows.iter().map(|(_, weight)| weight).sum();
        let mean = (weight > 0.0).then(|| weighted_mean(windows))?;
        let error = error_of_mean(noise);
        let values = || windows.iter().map(|(value, _)| *value);
        let extremes = [values().fold(mean, f64::min), values().fold(mean, f64::max)];
        let bounds = extremes.map(|extreme| (mean + (extreme - mean) * BEYOND_EXTREMES).max(extreme / 2.0));
        let bounds = (windows.len() >= LEAST_FOR_BOUNDS).then_some(bounds);
        Some(Self { mean, error: error.map(|error| error.relative_to(mean)), bounds })
    }

    /// The same error around another mean, and `variance` more, relative to the square of that mean.
    pub fn moved_to(self, mean: f64, variance: f64) -> Self {
        let scale = if self.mean > 0.0 { mean / self.mean } else { 1.0 };
        let added = Error { variance, freedom: ADDED_FREEDOM };
        Self {
            mean,
            error: self.error.map(|error| error.plus(added)),
            bounds: self.bounds.filter(|_| variance == 0.0).map(|bounds| bounds.map(|bound| bound * scale)),
        }
    }

    /// Each run is one observation. Runs that happen to agree still get half the error that their own
    /// windows give; not all of it, since that takes a cycle which every run shares for noise.
    pub fn of_runs(runs: &[Self]) -> Option<Self> {
        let [_, _, ..] = runs else { return runs.first().copied() };
        let means: Vec<f64> = runs.iter().map(|run| run.mean).collect();
        let count = runs.len() as f64;
        let between = Error { variance: squares(&means) / (count - 1.0) / count, freedom: count - 1.0 };
        let within = Self::least_error(runs);
        let error = if within.reach() > between.reach() { within } else { between };
        Some(Self { mean: mean(&means), error: Some(error.relative_to(mean(&means))), bounds: None })
    }

    /// The least error that the mean of these runs is given, in the mean's own unit.
    fn least_error(runs: &[Self]) -> Error {
        let known = || runs.iter().filter_map(|run| Some((run.error?, run.mean / runs.len() as f64 / 2.0)));
        Error {
            variance: known().map(|(error, scale)| error.variance * scale * scale).sum(),
            freedom: known().map(|(error, _)| error.freedom).sum::<f64>().max(1.0),
        }
    }

    /// The ratio of the means, where each run before was made next to the run after in the same place,
    /// so that a drift drops out. None with fewer than two pairs, or if a run did nothing.
    pub fn paired_ratio(before: &[Self], after: &[Self]) -> Option<Ratio> {
        let logs = Vec::from_iter(before.iter().zip(after).map(|(a, b)| (b.mean / a.mean).ln()));
        (logs.len() >= 2 && logs.iter().all(|log| log.is_finite())).then_some(())?;
        let count = logs.len() as f64;
        let between = Error { variance: squares(&logs) / (count - 1.0) / count, freedom: count - 1.0 };
        let level = |runs: &[Self]| runs.iter().map(|run| run.mean).sum::<f64>() / count;
        let [first, second] = [before, after].map(|runs| Self::least_error(runs).relative_to(level(runs)));
        let (ratio, reach) = (level(after) / level(before), between.reach().max(first.plus(second).reach()));
        let interval = [-reach, reach].map(|reach| ratio * reach.exp() - 1.0);
        Some(Ratio { change: ratio - 1.0, interval: Some(interval) })
    }

    /// A lone run is taken to vary as one of the other side's `runs` does.
    pub fn varying_like(self, other: Self, runs: usize) -> Self {
        let error = other.error.map(|error| Error { variance: error.variance * runs as f64, ..error });
        Self { error, bounds: None, ..self }
    }

    /// Welch's interval on the logarithm of the ratio. None if `self` is zero.
    ///
    /// The logarithm overstates the error of a low side that stalls a lot, as if its mean could be
    /// many times what it is. Fieller's interval does not, so it caps the reach towards no change.
    pub fn ratio_to(self, after: Self) -> Option<Ratio> {
        let ratio = (self.mean > 0.0).then(|| after.mean / self.mean)?;
        let interval = self.error.zip(after.error).map(|(first, second)| {
            let reach = first.plus(second).reach();
            let (mut low, mut high) = (ratio * (-reach).exp(), ratio * reach.exp());
            if ratio < CLEAR_RATIO.recip() {
                high = high.min(fieller_high(ratio, first, second));
            } else if ratio > CLEAR_RATIO {
                low = low.max(fieller_high(ratio.recip(), second, first).recip());
            }
            // A short run that drifts counts as two observations, whose interval would reach far
            // past anything that either run did.
            if let Some((before, after)) = self.bounds.zip(after.bounds) {
                (low, high) = (low.max(after[0] / before[1]), high.min(after[1] / before[0]));
            }
            [low - 1.0, high - 1.0]
        });
        Some(Ratio { change: ratio - 1.0, interval })
    }

    /// The 95% interval of the mean.
    pub fn interval(self) -> Option<[f64; 2]> {
        let reach = self.error?.reach();
        Some([self.mean * (1.0 - reach).max(0.0), self.mean * (1.0 + reach)])
    }
}

/// The upper end of Fieller's interval for a ratio.
fn fieller_high(ratio: f64, divisor: Error, dividend: Error) -> f64 {
    let difference = divisor.plus(Error { variance: dividend.variance * ratio * ratio, ..dividend });
    let [a, b] = [divisor, dividend].map(|error| student_95(difference.freedom).powi(2) * error.variance);
    if a < 1.0 { ratio * (1.0 + (a + b - a * b).sqrt()) / (1.0 - a) } else { f64::INFINITY }
}

impl Error {
    /// The sum of two errors, with Welch and Satterthwaite's degrees of freedom.
    fn plus(self, other: Self) -> Self {
        let variance = self.variance + other.variance;
        let parts = self.variance.powi(2) / self.freedom + other.variance.powi(2) / other.freedom;
        Self { variance, freedom: if parts > 0.0 { variance.powi(2) / parts } else { self.freedom } }
    }

    /// Half of the 95% interval.
    fn reach(self) -> f64 {
        student_95(self.freedom) * self.variance.sqrt()
    }

    fn relative_to(self, mean: f64) -> Self {
        Self { variance: if mean > 0.0 { self.variance / mean.powi(2) } else { 0.0 }, ..self }
    }
}

fn weighted_mean(windows: &[(f64, f64)]) -> f64 {
    let (sum, weight) =
        windows.iter().fold((0.0, 0.0), |(sum, all), (value, weight)| (sum + value * weight, all + weight));
    sum / f64::max(weight, f64::MIN_POSITIVE)
}

fn error_of_mean(windows: &[(f64, f64)]) -> Option<Error> {
    let long = (windows.len() >= BATCHES).then(|| batch_error(windows, BATCHES / 3, 0.0)).flatten();
    batch_error(windows, BATCHES, 0.5)
        .into_iter()
        .chain(long)
        .max_by(|a, b| a.variance.total_cmp(&b.variance))
}

/// The variance that independent values would need for their mean to be as uncertain as that of these.
pub fn long_run_variance(values: &[f64]) -> f64 {
    let windows: Vec<_> = values.iter().map(|value| (*value, 1.0)).collect();
    error_of_mean(&windows).map_or(f64::INFINITY, |error| error.variance * values.len() as f64)
}

/// `caution` is the number of standard errors added to the estimated correlation.
fn batch_error(windows: &[(f64, f64)], most_batches: usize, caution: f64) -> Option<Error> {
    let batches = Some(most_batches.min(windows.len())).filter(|batches| *batches >= LEAST_WINDOWS)?;
    let edge = |batch: usize| batch * windows.len() / batches;
    let means: Vec<f64> =
        (0..batches).map(|batch| weighted_mean(&windows[edge(batch)..edge(batch + 1)])).collect();
    let count = batches as f64;
    let seen = lag_one(&means);
    // A short series understates its own correlation by about (1 + 3r) / n.
    let correlation =
        (seen + (1.0 + 3.0 * seen) / count + caution * ((1.0 - seen * seen) / count).sqrt()).clamp(0.0, 1.0);
    let independent = (count * (1.0 - correlation) / (1.0 + correlation)).max(2.0);
    Some(Error {
        variance: squares(&means) / count / (independent - 1.0),
        freedom: (independent - 1.0).max(LEAST_FREEDOM),
    })
}

/// The half width, in standard errors, of an interval that misses the truth with a chance of `risk`.
pub fn student(risk: f64, freedom: f64) -> f64 {
    StudentsT::new(0.0, 1.0, freedom).map_or(f64::INFINITY, |student| student.inverse_cdf(1.0 - risk / 2.0))
}

fn student_95(freedom: f64) -> f64 {
    student(0.05, freedom)
}

#[cfg(test)]
mod tests {
    use super::super::simulate::{noisy, normal};
    use super::*;
    use fastrand::Rng;

    fn estimate(values: &[f64], scale: f64) -> Estimate {
        Estimate::of_windows(&values.iter().map(|value| (value * scale, 1.0)).collect::<Vec<_>>()).unwrap()
    }

    /// The share of 400 pairs whose interval leaves out zero.
    fn called_different(mut pair: impl FnMut() -> (Estimate, Estimate)) -> f64 {
        let intervals = (0..400).map(|_| pair()).map(|(a, b)| a.ratio_to(b).unwrap().interval.unwrap());
        intervals.filter(|[low, high]| *low > 0.0 || *high < 0.0).count() as f64 / 400.0
    }

    #[test]
    fn at_most_one_in_twenty_like_pairs_is_called_different() {
        let mut random = Rng::with_seed(1);
        for (length, correlations) in [
            (10, &[0.0, 0.5][..]),
            (30, &[0.0, 0.5, 0.8, 0.9]),
            (60, &[0.0, 0.9, 0.95]),
            (600, &[0.0, 0.9, 0.99]),
        ] {
            for &correlation in correlations {
                let mut run = || estimate(&noisy(&mut random, length, correlation, 0.1), 1.0);
                let share = called_different(|| (run(), run()));
                println!("{length} windows, correlation {correlation}: {share}");
                assert!(share <= 0.05, "{length} windows, correlation {correlation}: {share}");
            }
        }
    }

    #[test]
    fn a_real_change_is_found_in_a_short_run() {
        let mut random = Rng::with_seed(2);
        let mut run = |scale| estimate(&noisy(&mut random, 20, 0.3, 0.08), scale);
        assert!(called_different(|| (run(1.0), run(0.7))) > 0.95);
    }

    #[test]
    fn drifting_runs_that_lie_far_apart_are_called_different() {
        let before = estimate(&[18.0, 22.0, 22.0, 23.0, 15.0, 12.4, 12.4, 12.2, 19.5, 23.0], 1.0);
        let after = estimate(&[5.1, 4.7, 4.1, 2.4, 1.0, 1.3, 6.9, 6.3, 6.4, 5.1], 1.0);
        assert!(before.ratio_to(after).unwrap().interval.unwrap()[1] < 0.0);
        assert!(after.ratio_to(before).unwrap().interval.unwrap()[0] > 0.0);
    }

    #[test]
    fn runs_that_differ_only_by_chance_are_not_called_different() {
        let mut random = Rng::with_seed(3);
        let mut side = |count| {
            let mut run = || estimate(&noisy(&mut random, 30, 0.5, 0.05), 1.0 + 0.1 * normal(&mut random));
            Estimate::of_runs(&(0..count).map(|_| run()).collect::<Vec<_>>()).unwrap()
        };
        for count in [2, 3, 4] {
            let share = called_different(|| (side(count), side(count)));
            assert!(share <= 0.06, "{count} runs a side: {share}");
        }
    }

    #[test]
    fn runs_get_the_textbook_interval() {
        let runs = [9.0, 10.0, 11.0].map(Estimate::single);
        let [low, high] = Estimate::of_runs(&runs).unwrap().interval().unwrap();
        let reach = 4.3027 / 3f64.sqrt();
        assert!((low - (10.0 - reach)).abs() < 1e-3 && (high - (10.0 + reach)).abs() < 1e-3);
    }

    #[test]
    fn two_windows_give_no_interval_and_a_dead_run_is_a_full_loss() {
        assert_eq!(estimate(&[1.0, 2.0], 1.0).interval(), None);
        let (live, dead) = (estimate(&[5.0, 6.0, 5.0], 1.0), estimate(&[0.0; 3], 1.0));
        assert_eq!(live.ratio_to(dead), Some(Ratio { change: -1.0, interval: Some([-1.0, -1.0]) }));
        assert_eq!(dead.ratio_to(live), None);
    }
}
