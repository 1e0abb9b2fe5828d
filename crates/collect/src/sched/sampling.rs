//! How often the stacks of running threads are sampled. The rate follows the target's own running
//! time, so that one busy thread on a large host gets as many samples as a server that fills it.

use std::time::Duration;

/// Samples a second of the whole target: at first, for as long as it has any saved up, and after that.
const DENSE: f64 = 230.0;
const MODERATE: f64 = 100.0;
const SPARSE: f64 = 30.0;
/// A short run needs many samples a second. Fewer make a longer one cheaper, and its file smaller.
const SAVED_FOR_MODERATE: f64 = 60.0 * (MODERATE - SPARSE);
const MOST_SAVED: f64 = SAVED_FOR_MODERATE + 11.0 * (DENSE - SPARSE);
/// A target that uses fewer CPUs than this is idle, and one that uses fewer than the next is not busy.
const IDLE_CPUS: f64 = 0.02;
const BUSY_CPUS: f64 = 0.45;
const REVIEW_PERIOD: Duration = Duration::from_millis(450);

pub struct Sampling {
    /// The user's own rate.
    fixed: Option<f64>,
    saved: f64,
    /// Since the last review.
    passed: Duration,
    running: Duration,
    samples: u64,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Rate {
    /// Samples for each second that a thread runs.
    pub frequency: f64,
    /// The most to take before the next review, should the target suddenly use far more CPUs.
    pub most_samples: u64,
}

impl Sampling {
    pub fn new(frequency: Option<u32>) -> Self {
        let (passed, running) = Default::default();
        Self { fixed: frequency.map(f64::from), saved: MOST_SAVED, passed, running, samples: 0 }
    }

    /// For a target that has been running on so many CPUs of the host's, and a time between ticks.
    pub fn rate(&self, running: f64, cpus: usize, interval: Duration) -> Rate {
        if let Some(frequency) = self.fixed {
            return Rate { frequency, most_samples: u64::MAX / 2 };
        }
        let wanted = match self.saved {
            ..=0.0 => SPARSE,
            ..=SAVED_FOR_MODERATE => MODERATE,
            _ => DENSE,
        };
        // An idle target may be about to fill the host.
        let running = if running < IDLE_CPUS { cpus as f64 } else { running.max(BUSY_CPUS) };
        let seconds = (interval + REVIEW_PERIOD).as_secs_f64();
        Rate { frequency: wanted / running, most_samples: (5.0 * DENSE * seconds) as u64 }
    }

    /// Takes a tick's length and running time, and the samples so far. When a review is due, it gives
    /// the CPUs that the target has been using.
    pub fn count(&mut self, passed: Duration, running: Duration, samples: u64) -> Option<f64> {
        (self.passed, self.running) = (self.passed + passed, self.running + running);
        if self.passed < REVIEW_PERIOD {
            return None;
        }
        let (passed, running) = (std::mem::take(&mut self.passed), std::mem::take(&mut self.running));
        let taken = (samples - std::mem::replace(&mut self.samples, samples)) as f64;
        let earned = SPARSE * passed.as_secs_f64();
        // Once they are spent, only an idle time saves up more, or the rate would flap.
        let is_saving = self.saved > 0.0 || taken < earned / 2.0;
        self.saved = if is_saving { (self.saved + earned - taken).min(MOST_SAVED) } else { 0.0 };
        Some(running.div_duration_f64(passed))
    }
}

#[test]
fn any_busy_target_gives_2000_samples_in_ten_seconds_and_few_more_than_30_a_second_in_an_hour() {
    let second = Duration::from_secs(1);
    for (running, cpus) in [(0.5, 2), (2.0, 2), (1.0, 256), (250.0, 256)] {
        let (mut sampling, mut samples, mut seen) = (Sampling::new(None), 0.0, 0.0);
        for elapsed in 1..=3600 {
            samples += sampling.rate(seen, cpus, second).frequency * running;
            seen = sampling.count(second, second.mul_f64(running), samples as u64).unwrap();
            assert!(elapsed != 10 || samples >= 2000.0, "{samples} on {running} of {cpus} CPUs");
        }
        assert!(samples < 3600.0 * 35.0, "{samples}");
    }
}
