//! Reads a clock word: closed time and open intervals, packed so that the two cannot tear.

use hostprof_bpf::sched::{OPEN_BITS, TIME_UNIT_SHIFT};
use nix::time::{ClockId, clock_gettime};
use std::sync::LazyLock;
use std::time::Duration;

/// The kernel's own clock, which is ours less what our time namespace adds.
pub fn monotonic_ns() -> u64 {
    static OFFSET_NS: LazyLock<i64> = LazyLock::new(|| time_namespace_offset().unwrap_or(0));
    let now = clock_gettime(ClockId::CLOCK_MONOTONIC).expect("Linux has a monotonic clock");
    (Duration::from(now).as_nanos() as i64 - *OFFSET_NS) as u64
}

pub fn thread_cpu_time() -> Duration {
    clock_gettime(ClockId::CLOCK_THREAD_CPUTIME_ID).expect("Linux has a clock for each thread").into()
}

fn time_namespace_offset() -> Option<i64> {
    let offsets = std::fs::read_to_string("/proc/self/timens_offsets").ok()?;
    let mut parts =
        offsets.strip_prefix("monotonic")?.split_whitespace().map(|part| part.parse::<i64>().ok());
    Some(parts.next()?? * 1_000_000_000 + parts.next()??)
}

#[derive(Clone, Copy, Default)]
pub struct Clock {
    /// The total at the last reading, in the word's own upper bits, so that it wraps as the word does.
    total: u64,
}

impl Clock {
    /// How many threads are in the state that the word times.
    pub fn open(word: u64) -> i64 {
        (word << (64 - OPEN_BITS)) as i64 >> (64 - OPEN_BITS)
    }

    /// The nanoseconds gained since the last reading, given the sum of all CPUs' words.
    ///
    /// CPUs are read one after another, so a reading can see an interval's end and not its start.
    /// The open count is therefore signed, and the small error comes back in the next reading.
    pub fn advance(&mut self, word: u64, now_ns: u64) -> i64 {
        let open = Self::open(word) as u64;
        let total =
            word.wrapping_sub(open).wrapping_add(open.wrapping_mul(now_ns >> TIME_UNIT_SHIFT << OPEN_BITS));
        let gained = total.wrapping_sub(std::mem::replace(&mut self.total, total));
        gained as i64 >> OPEN_BITS << TIME_UNIT_SHIFT
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn totals_are_exact_with_open_intervals_and_across_a_wrap() {
        let mut random = fastrand::Rng::with_seed(7);
        let step = |now: u64| (now >> TIME_UNIT_SHIFT << OPEN_BITS).wrapping_sub(1);
        let (mut word, mut open, mut clock) = (0u64, 0u64, Clock::default());
        let mut now = (1u64 << (64 - OPEN_BITS + TIME_UNIT_SHIFT)) - (1 << 36);
        let mut expected = 0;
        for _ in 0..20_000 {
            let passed = random.u64(..100_000) << TIME_UNIT_SHIFT;
            now += passed;
            expected += passed * open;
            if open > 0 && random.u8(..10) < 4 {
                (word, open) = (word.wrapping_add(step(now)), open - 1);
            } else {
                (word, open) = (word.wrapping_sub(step(now)), open + 1);
            }
            if random.u8(..20) == 0 {
                assert_eq!(clock.advance(word, now), std::mem::take(&mut expected) as i64);
            }
        }
    }
}
