//! Seeded noise for the tests.

use fastrand::Rng;

pub fn normal(random: &mut Rng) -> f64 {
    (-2.0 * (1.0 - random.f64()).ln()).sqrt() * (std::f64::consts::TAU * random.f64()).cos()
}

/// A stationary AR(1) series around 1,000 whose standard deviation is `spread` of that.
pub fn noisy(random: &mut Rng, length: usize, correlation: f64, spread: f64) -> Vec<f64> {
    let mut state = normal(random);
    let mut next = || {
        state = correlation * state + (1.0 - correlation * correlation).sqrt() * normal(random);
        1000.0 * (1.0 + spread * state)
    };
    (0..length).map(|_| next()).collect()
}
