//! How often the server is asked, so that it costs the server little and the recording stays small.

use crate::server::Values;
use std::time::{Duration, Instant};

const SHORTEST_PERIOD: Duration = Duration::from_secs(1);
/// Polls take at most one part in this many of one CPU.
const PERIODS_PER_COST: u32 = 500;
/// So that a short run has enough of them, the first polls come at the shortest period whatever they cost.
const QUICK_POLLS: u32 = 10;
/// Polls may fill this much at once, and then only at the rate below: 1.9 MB in an hour.
const BURST_BYTES: f64 = 300_000.0;
const BYTES_A_SECOND: f64 = 450.0;

pub struct Pace {
    /// The quickest answer, of which the server's CPU time is a part. Slower ones waited for something.
    cost: Duration,
    polls: u32,
    allowance: f64,
    counted: Instant,
}

impl Pace {
    pub fn new(now: Instant) -> Self {
        Self { cost: Duration::MAX, polls: 0, allowance: BURST_BYTES, counted: now }
    }

    pub fn note_answer(&mut self, took: Duration) {
        self.cost = self.cost.min(took);
    }

    pub fn has_room(&mut self, now: Instant) -> bool {
        let earned = (now - std::mem::replace(&mut self.counted, now)).as_secs_f64() * BYTES_A_SECOND;
        self.allowance = (self.allowance + earned).min(BURST_BYTES);
        self.allowance >= 0.0
    }

    /// Charges the room that a poll takes in the file.
    pub fn spend(&mut self, earlier: &Values, values: &Values) {
        const AROUND_A_POLL: usize = 45;
        const AROUND_A_CHANGE: usize = 6;
        let changes = values.iter().filter_map(|(counter, value)| Some(value - earlier.get(counter)?));
        let digits = |change: f64| format!("{change:.*}", if change.fract() == 0.0 { 0 } else { 3 }).len();
        let bytes: usize =
            changes.filter(|change| *change != 0.0).map(|change| AROUND_A_CHANGE + digits(change)).sum();
        self.allowance -= (AROUND_A_POLL + bytes) as f64;
    }

    pub fn next_pause(&mut self) -> Duration {
        self.polls = self.polls.saturating_add(1);
        let for_cost = if self.polls > QUICK_POLLS {
            self.cost.saturating_mul(PERIODS_PER_COST)
        } else {
            Duration::ZERO
        };
        SHORTEST_PERIOD
            .max(for_cost)
            .max(Duration::from_secs_f64((-self.allowance).max(0.0) / BYTES_A_SECOND))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use hostprof_recording::{Counter, PollEncoder};

    #[test]
    fn an_hour_of_many_busy_counters_stays_small_and_its_first_minute_is_dense() {
        let names =
            (0..4000).map(|number| Counter::new(format!("wiredTiger.cache.pages_of_some_kind_{number}"), ""));
        let mut values = Values::from_iter(names.map(|counter| (counter, 0.0)));
        let (start, mut encoder) = (Instant::now(), PollEncoder::default());
        let (mut pace, mut elapsed, mut bytes, mut early_polls) = (Pace::new(start), Duration::ZERO, 0, 0);
        pace.note_answer(Duration::from_millis(1));
        while elapsed.as_secs() < 3600 {
            let earlier = values.clone();
            values.values_mut().step_by(10).for_each(|value| *value += 54_321.0);
            pace.has_room(start + elapsed);
            pace.spend(&earlier, &values);
            let entries =
                encoder.poll(elapsed.as_micros() as i64, false, values.iter().map(|(c, v)| (c, *v)));
            bytes += serde_json::to_vec(&entries).unwrap().len();
            early_polls += usize::from(elapsed.as_secs() < 60);
            elapsed += pace.next_pause();
        }
        assert!(bytes < 2_300_000 && early_polls == 60, "{bytes} bytes, {early_polls} early polls");
    }
}
