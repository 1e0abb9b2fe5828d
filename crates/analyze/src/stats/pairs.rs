//! Observations that come in pairs, so that what both of a pair share drops out.

use super::estimate::Ratio;

/// Running sums of pairs of before and after.
#[derive(Clone, Copy, Debug, Default)]
pub struct Pairs {
    count: usize,
    means: [f64; 2],
    /// Of the distances from the means.
    squares: [f64; 2],
    products: f64,
}

impl FromIterator<(f64, f64)> for Pairs {
    fn from_iter<I: IntoIterator<Item = (f64, f64)>>(pairs: I) -> Self {
        let mut sums = Self::default();
        pairs.into_iter().for_each(|(before, after)| sums.add(before, after));
        sums
    }
}

impl Pairs {
    /// Welford's update, which loses no digits where the two sides are nearly equal.
    pub fn add(&mut self, before: f64, after: f64) {
        self.count += 1;
        let steps = [before - self.means[0], after - self.means[1]];
        self.means[0] += steps[0] / self.count as f64;
        self.means[1] += steps[1] / self.count as f64;
        self.squares[0] += steps[0] * (before - self.means[0]);
        self.squares[1] += steps[1] * (after - self.means[1]);
        self.products += steps[0] * (after - self.means[1]);
    }

    pub fn count(&self) -> usize {
        self.count
    }

    pub fn before(&self) -> f64 {
        self.means[0]
    }

    pub fn after(&self) -> f64 {
        self.means[1]
    }

    pub fn difference(&self) -> f64 {
        self.after() - self.before()
    }

    /// The standard error of `difference`. None with fewer than two pairs.
    pub fn error(&self) -> Option<f64> {
        let squares = (self.squares[0] + self.squares[1] - 2.0 * self.products).max(0.0);
        Some((squares * self.per_square()?).sqrt())
    }

    /// Whether the difference is over `critical` standard errors.
    pub fn differ(&self, critical: f64) -> bool {
        self.error().is_some_and(|error| self.difference().abs() > critical * error)
    }

    /// The ratio of the means, with Fieller's interval: every ratio by which the pairs would differ by
    /// under `critical` standard errors. Unlike a mean of logarithms it counts a stall at its full cost.
    /// None if "before" is zero.
    pub fn ratio(&self, critical: Option<f64>) -> Option<Ratio> {
        let [before, after] = self.means;
        let change = (before > 0.0).then(|| after / before - 1.0)?;
        let interval = critical.zip(self.per_square()).and_then(|(critical, per_square)| {
            let doubt = critical * critical * per_square;
            let a = before * before - doubt * self.squares[0];
            let b = before * after - doubt * self.products;
            let c = after * after - doubt * self.squares[1];
            let reach = (b * b - a * c).max(0.0).sqrt();
            (a > 0.0).then(|| [(b - reach).max(0.0) / a - 1.0, (b + reach) / a - 1.0])
        });
        Some(Ratio { change, interval })
    }

    /// Turns a sum of squares into the variance of a mean.
    fn per_square(&self) -> Option<f64> {
        (self.count >= 2).then(|| 1.0 / (self.count * (self.count - 1)) as f64)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_level_that_both_sides_share_leaves_no_doubt() {
        let pairs = Pairs::from_iter([100.0, 140.0, 80.0, 120.0].map(|level| (level, 0.98 * level)));
        let Ratio { change, interval } = pairs.ratio(Some(3.0)).unwrap();
        assert!(interval.unwrap().iter().chain([&change]).all(|it| (it + 0.02).abs() < 1e-6), "{interval:?}");
    }

    #[test]
    fn the_error_is_that_of_the_paired_t_test() {
        let pairs = Pairs::from_iter([(10.0, 11.0), (20.0, 22.0), (30.0, 33.0)]);
        assert!((pairs.difference() - 2.0).abs() < 1e-12);
        assert!((pairs.error().unwrap() - 1.0 / 3f64.sqrt()).abs() < 1e-12);
    }

    #[test]
    fn a_dead_side_is_a_full_loss_and_a_dead_baseline_gives_no_ratio() {
        let dead = Pairs::from_iter([(10.0, 0.0), (11.0, 0.0), (9.0, 0.0)]);
        assert_eq!(dead.ratio(Some(3.0)), Some(Ratio { change: -1.0, interval: Some([-1.0, -1.0]) }));
        assert_eq!(Pairs::from_iter([(0.0, 1.0), (0.0, 2.0)]).ratio(Some(3.0)), None);
    }
}
