//! How often the server is asked, so that it costs the server little and the recording stays small.

use crate::server::Values;
use std::time::{Duration, Instant};

/// Polls take at most one part in this many of one CPU.
const PERIODS_PER_COST: f64 = 500.0;
/// So that a short run has enough of them, the first polls come every second whatever they cost.
const QUICK_POLLS: u32 = 10;
/// Polls may fill this much at once, and then only at the rate below: 1.9 MB in an hour.
const BURST_BYTES: f64 = 300_000.0;
const BYTES_A_SECOND: f64 = 450.0;
const SURVEY_PAUSE: Duration = Duration::from_secs(30);
const QUICK_SURVEYS: u32 = 4;
/// Later surveys take at most one part in this many of one CPU.
const PAUSES_PER_SURVEY: u32 = 1000;
/// A catalog that keeps changing is read so seldom that it adds about 50 bytes a second.
const PAUSE_PER_NAME: Duration = Duration::from_millis(1500);

pub struct Pace {
    /// The quickest answer, of which the server's CPU time is a part. Slower ones waited for something.
    cost: Duration,
    polls: u32,
    surveys: u32,
    allowance: f64,
    counted: Instant,
}

impl Pace {
    pub fn new(now: Instant) -> Self {
        Self { cost: Duration::MAX, polls: 0, surveys: 0, allowance: BURST_BYTES, counted: now }
    }

    /// Notes how long a poll took. Call it only for a poll after a pause, since one that follows another at
    /// once finds warm caches and costs far less.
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

    /// In whole seconds, since PostgreSQL's backends publish their counts once a second.
    pub fn next_period(&mut self) -> Duration {
        self.polls = self.polls.saturating_add(1);
        let for_cost =
            if self.polls > QUICK_POLLS { self.cost.as_secs_f64() * PERIODS_PER_COST } else { 0.0 };
        Duration::from_secs(for_cost.max(-self.allowance / BYTES_A_SECOND).ceil().max(1.0) as u64)
    }

    /// The pause after a survey of settings and indexes that took this long and stored so many names.
    pub fn after_survey(&mut self, took: Duration, names: usize) -> Duration {
        self.surveys = self.surveys.saturating_add(1);
        let for_cost = (took * PAUSES_PER_SURVEY).max(PAUSE_PER_NAME * names as u32);
        match self.surveys {
            // A load may still be creating its tables.
            early @ ..=QUICK_SURVEYS => Duration::from_secs(1 << early).max(for_cost / 10),
            _ => SURVEY_PAUSE.max(for_cost),
        }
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
            elapsed += pace.next_period();
        }
        assert!(bytes < 2_300_000 && early_polls == 60, "{bytes} bytes, {early_polls} early polls");
    }
}
