//! Intervals that may be looked at after every observation.
//!
//! A 95% interval that is watched until it leaves out zero does so sooner or later, whatever the
//! truth. A confidence sequence is wide enough to hold the truth at all looks together. This one is
//! Lai's for the t-test: the likelihood ratio, averaged over a normal prior on the effect in standard
//! deviations, is a martingale, and so passes `1 / risk` with a probability of at most `risk`.

/// Critical values of Student's statistic.
#[derive(Clone, Copy, Debug)]
pub struct Sequence {
    /// The chance that any interval of the sequence misses the truth.
    pub risk: f64,
    /// The weight of the prior, in observations. The sequence is tightest at about ten times as many.
    pub prior: f64,
}

impl Sequence {
    /// The half width in standard errors. None while no outcome of so few observations would be telling.
    pub fn critical(self, observations: usize) -> Option<f64> {
        let count = observations as f64;
        let weight = count + self.prior;
        let bound = weight * (1.0 - (self.risk * self.risk * self.prior / weight).powf(count.recip()));
        (observations >= 2 && bound < count).then(|| (bound * (count - 1.0) / (count - bound)).sqrt())
    }
}

#[cfg(test)]
mod tests {
    use super::super::Pairs;
    use super::super::simulate::normal;
    use super::*;

    #[test]
    fn watching_fools_a_fixed_interval_and_not_the_sequence() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut fooled = |critical: &dyn Fn(usize) -> Option<f64>| {
            let criticals = Vec::from_iter((1..=200).map(critical));
            let is_fooled = |_: &usize| {
                let mut pairs = Pairs::default();
                criticals.iter().any(|critical| {
                    pairs.add(0.0, normal(&mut random));
                    critical.is_some_and(|critical| pairs.differ(critical))
                })
            };
            (0..1000).filter(is_fooled).count()
        };
        assert!(fooled(&|count| (count >= 10).then_some(2.0)) > 200);
        for prior in [1.0, 30.0] {
            let count = fooled(&|count| Sequence { risk: 0.04, prior }.critical(count));
            assert!((1..=40).contains(&count), "{count} with a prior of {prior}");
        }
    }
}
