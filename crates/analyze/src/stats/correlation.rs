//! Correlation with lag between series that have had their trends taken out.

use super::{lag_one, mean, squares};
use statrs::distribution::{ContinuousCDF, Normal};

/// The trend is the mean of this many windows on each side.
const TREND_REACH: usize = 30;
const MOST_LAG: isize = 3;
const LEAST_WINDOWS: usize = 15;

/// A series less its trend, scaled to a sum of squares of 1.
pub struct Detrended {
    values: Vec<f64>,
    lag_one: f64,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Correlation {
    pub coefficient: f64,
    /// Windows by which the other series comes first.
    pub lead: isize,
}

impl Detrended {
    /// None for a series that is too short, or nothing but trend.
    pub fn new(series: &[f64]) -> Option<Self> {
        if series.len() < LEAST_WINDOWS {
            return None;
        }
        let centre = mean(series);
        let middle = (series.len() - 1) as f64 / 2.0;
        let times = || (0..series.len()).map(|at| at as f64 - middle);
        let slope = times().zip(series).map(|(time, value)| time * (value - centre)).sum::<f64>()
            / times().map(|time| time * time).sum::<f64>();
        let level: Vec<f64> =
            times().zip(series).map(|(time, value)| value - centre - slope * time).collect();
        let mut sums = vec![0.0; level.len() + 1];
        for (at, value) in level.iter().enumerate() {
            sums[at + 1] = sums[at] + value;
        }
        let trend = |at: usize| {
            let (start, end) = (at.saturating_sub(TREND_REACH), level.len().min(at + TREND_REACH + 1));
            (sums[end] - sums[start]) / (end - start) as f64
        };
        let mut values: Vec<f64> = level.iter().enumerate().map(|(at, value)| value - trend(at)).collect();
        let size = squares(&values).sqrt();
        values.iter_mut().for_each(|value| *value /= size);
        (size > 1e-9 * centre.abs()).then(|| Self { lag_one: lag_one(&values), values })
    }

    /// The strongest correlation at any small lag, if chance would give none as strong among
    /// `candidates` series.
    pub fn correlation(&self, other: &Self, candidates: usize) -> Option<Correlation> {
        let at_lead = |lead: isize| {
            let (ours, theirs) =
                (&self.values[lead.max(0) as usize..], &other.values[(-lead).max(0) as usize..]);
            Correlation { coefficient: ours.iter().zip(theirs).map(|(a, b)| a * b).sum(), lead }
        };
        // Prefer no lag, unless a lag correlates clearly better.
        let strength = |found: &Correlation| found.coefficient.abs() - 0.02 * found.lead.abs() as f64;
        let best = (-MOST_LAG..=MOST_LAG).map(at_lead).max_by(|a, b| strength(a).total_cmp(&strength(b)))?;
        // Bartlett's count of independent pairs, Fisher's transform, and Bonferroni's correction.
        let shared = (self.lag_one * other.lag_one).max(0.0);
        let independent = self.values.len() as f64 * (1.0 - shared) / (1.0 + shared);
        let score = best.coefficient.abs().min(0.9999).atanh() * (independent - 3.0).max(0.0).sqrt();
        let tries = candidates as f64 * (2 * MOST_LAG + 1) as f64;
        (2.0 * Normal::standard().sf(score) * tries < 0.05).then_some(best)
    }
}

#[cfg(test)]
mod tests {
    use super::super::simulate::noisy;
    use super::*;
    use fastrand::Rng;

    #[test]
    fn a_series_that_comes_first_is_found_with_its_lead() {
        let cause = noisy(&mut Rng::with_seed(1), 122, 0.3, 0.1);
        let effect: Vec<f64> = cause[..120].iter().map(|value| 3000.0 - value).collect();
        let (effect, cause) = (Detrended::new(&effect).unwrap(), Detrended::new(&cause[2..]).unwrap());
        let found = effect.correlation(&cause, 100).unwrap();
        assert!(found.lead == 2 && found.coefficient < -0.9, "{found:?}");
    }

    #[test]
    fn a_shared_trend_is_no_correlation() {
        let mut random = Rng::with_seed(2);
        let mut rising = || {
            let noise = noisy(&mut random, 200, 0.7, 0.05).into_iter().enumerate();
            Detrended::new(&noise.map(|(at, value)| value + 10.0 * at as f64).collect::<Vec<_>>()).unwrap()
        };
        let found = (0..200).filter(|_| rising().correlation(&rising(), 1).is_some()).count();
        assert!(found <= 10, "{found} of 200");
        assert!(Detrended::new(&[7.0; 50]).is_none());
    }
}
