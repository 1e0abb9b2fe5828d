//! What keeps a probe cheap: an allowance of CPU time, and random slices of time in which to run it.

use std::time::{Duration, Instant};

/// There is one slice in each period, so that each second has a few.
const SHORTEST_PERIOD: Duration = Duration::from_millis(250);
const SHORTEST_SLICE: Duration = Duration::from_millis(4);

/// Nanoseconds that come in at a steady rate, up to a limit. It may be overdrawn.
pub struct Allowance {
    share: f64,
    most_ns: f64,
    left_ns: f64,
    since: Instant,
}

impl Allowance {
    /// It starts full.
    pub fn new(share: f64, most: Duration) -> Self {
        let most_ns = most.as_nanos() as f64;
        Self { share, most_ns, left_ns: most_ns, since: Instant::now() }
    }

    pub fn holding(self, left: Duration) -> Self {
        Self { left_ns: left.as_nanos() as f64, ..self }
    }

    fn left_after(&self, nanoseconds: f64) -> f64 {
        (self.left_ns + self.share * self.since.elapsed().as_nanos() as f64 - nanoseconds).min(self.most_ns)
    }

    pub fn spend(&mut self, nanoseconds: f64) {
        (self.left_ns, self.since) = (self.left_after(0.0) - nanoseconds, Instant::now());
    }

    /// For what was spent little by little since the last call. Returns what is left.
    pub fn pay_as_it_goes(&mut self, nanoseconds: f64) -> f64 {
        (self.left_ns, self.since) = (self.left_after(nanoseconds), Instant::now());
        self.left_ns
    }

    pub fn left(&self) -> Duration {
        Duration::from_nanos(self.left_after(0.0) as u64)
    }

    /// 1 when it is full, and under 0 when it is overdrawn.
    pub fn fullness(&self) -> f64 {
        self.left_after(0.0) / self.most_ns
    }
}

/// Cuts time into periods of random lengths, and puts a slice at a random place in each. Every moment
/// is then as likely to be in a slice as any other, and no job that runs on a timer can keep step.
pub struct Strata {
    random: fastrand::Rng,
    period: Duration,
    /// What is left of the last period after its slice.
    rest: Duration,
}

#[derive(Clone, Copy, Debug)]
pub struct Slice {
    /// From the end of the slice before it.
    pub wait: Duration,
    pub length: Duration,
    /// How many times its length its period is.
    pub weight: f64,
}

impl Strata {
    pub fn new() -> Self {
        Self { random: fastrand::Rng::new(), period: SHORTEST_PERIOD, rest: Duration::ZERO }
    }

    pub fn period(&self) -> Duration {
        self.period
    }

    /// A slice that is `part` of its period. Periods are no shorter than `least_period` on average.
    pub fn next(&mut self, part: f64, least_period: Duration) -> Slice {
        self.period = SHORTEST_PERIOD.max(least_period).max(SHORTEST_SLICE.div_f64(part));
        let period = self.period.mul_f64(0.7 + 0.6 * self.random.f64());
        let length = period.mul_f64(part);
        let lead = (period - length).mul_f64(self.random.f64());
        let wait = std::mem::replace(&mut self.rest, (period - length).saturating_sub(lead)) + lead;
        Slice { wait, length, weight: 1.0 / part }
    }
}

#[test]
fn slices_see_a_periodic_job_for_its_share_of_the_time_whatever_its_period() {
    for period_ms in [50, 125, 250, 500, 1000] {
        let mut strata = Strata { random: fastrand::Rng::with_seed(period_ms), ..Strata::new() };
        let mut now = Duration::ZERO;
        let starts = (0..20_000).map(|_| {
            let slice = strata.next(0.04, Duration::ZERO);
            now += slice.wait + slice.length;
            (now - slice.length).as_micros() as u64
        });
        let hits = starts.filter(|us| us % (period_ms * 1000) < period_ms * 100).count();
        assert!((1800..2200).contains(&hits), "{hits} of 20,000 slices began in a tenth of {period_ms} ms");
    }
}
