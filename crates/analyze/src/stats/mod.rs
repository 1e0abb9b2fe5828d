//! Statistics on plain series of numbers.

mod beat;
mod correlation;
mod dips;
mod estimate;
mod pairs;
mod sequence;
#[cfg(test)]
pub(crate) mod simulate;
mod trend;
mod warm_up;

pub use beat::{Beat, beat};
pub use correlation::{Correlation, Detrended};
pub use dips::{Shortfall, find_dips};
pub use estimate::{Estimate, Ratio, long_run_variance, student};
pub use pairs::Pairs;
pub use sequence::Sequence;
pub use trend::{Move, Trend};
pub use warm_up::warm_up;

/// A window with at most this share of the usual throughput is dead.
pub const DEAD: f64 = 0.01;

pub fn mean(values: &[f64]) -> f64 {
    values.iter().sum::<f64>() / values.len() as f64
}

/// The value at `fraction` (0 to 1) of the sorted values, interpolated.
pub fn quantile(values: impl IntoIterator<Item = f64>, fraction: f64) -> Option<f64> {
    let mut values: Vec<f64> = values.into_iter().collect();
    let rank = fraction * values.len().checked_sub(1)? as f64;
    let (_, low, above) = values.select_nth_unstable_by(rank as usize, f64::total_cmp);
    let high = above.iter().copied().min_by(f64::total_cmp).unwrap_or(*low);
    Some(*low + (high - *low) * rank.fract())
}

pub fn median(values: impl IntoIterator<Item = f64>) -> Option<f64> {
    quantile(values, 0.5)
}

/// The standard deviation that a normal sample with this median absolute deviation would have.
pub fn robust_spread(values: &[f64]) -> Option<f64> {
    let centre = median(values.iter().copied())?;
    Some(1.4826 * median(values.iter().map(|value| (value - centre).abs()))?)
}

/// The sum of squared distances from the mean.
pub fn squares(values: &[f64]) -> f64 {
    let centre = mean(values);
    values.iter().map(|value| (value - centre).powi(2)).sum()
}

/// The correlation of each value with the next. 0 for a constant series.
fn lag_one(values: &[f64]) -> f64 {
    let centre = mean(values);
    let products: f64 = values.windows(2).map(|pair| (pair[0] - centre) * (pair[1] - centre)).sum();
    products / squares(values).max(f64::MIN_POSITIVE)
}

/// The level that a series keeps outside its dips, even where they fill most of it.
pub fn usual_level(rates: &[f64]) -> Option<f64> {
    let live = || rates.iter().copied().filter(|rate| *rate > 0.0);
    let high = quantile(live(), 0.8)?;
    median(live().filter(|rate| *rate >= high / 2.0))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quantiles_interpolate() {
        assert_eq!(median([4.0, 1.0, 3.0, 2.0]), Some(2.5));
        assert_eq!(quantile([5.0, 1.0, 3.0], 1.0), Some(5.0));
        assert_eq!(quantile([5.0, 1.0, 3.0], 0.25), Some(2.0));
        assert_eq!(median([]), None);
    }

    #[test]
    fn the_usual_level_ignores_a_long_stall() {
        assert_eq!(usual_level(&[100.0, 100.0, 100.0, 0.0, 0.0, 3.0, 3.0, 3.0, 3.0, 3.0]), Some(100.0));
        assert_eq!(usual_level(&[0.0, 0.0]), None);
    }
}
