//! When ticks fall: on a fixed grid, which one feed may shift so that its windows line up with it.

use hostprof_recording::{FeedWindow, Side};
use std::time::{Duration, Instant};

/// A window may miss the grid by one part in this many.
const TOLERANCE: i64 = 50;

pub struct Schedule {
    started: Instant,
    interval_us: i64,
    phase_us: i64,
    last_tick_us: i64,
    leader: Option<Leader>,
}

/// The feed that sets the phase. A poller gives way to a benchmark, whose windows are the ones reported.
struct Leader {
    feed: u64,
    side: Side,
    last_end_us: i64,
    /// Its last window missed the grid. The grid moves only after two in a row, since one may just be late.
    strayed: bool,
}

impl Schedule {
    pub fn new(started: Instant, interval: Duration) -> Self {
        Self { started, interval_us: interval.as_micros() as i64, phase_us: 0, last_tick_us: 0, leader: None }
    }

    pub fn started(&self) -> Instant {
        self.started
    }

    pub fn interval(&self) -> Duration {
        Duration::from_micros(self.interval_us as u64)
    }

    /// The first point of the grid that lies over half an interval after the last tick.
    pub fn due(&self) -> Instant {
        let earliest = self.last_tick_us + self.interval_us / 2;
        let due = earliest + (self.phase_us - earliest).rem_euclid(self.interval_us);
        self.started + Duration::from_micros(due as u64)
    }

    pub fn ticked(&mut self, at: Instant) {
        self.last_tick_us = (at - self.started).as_micros() as i64;
    }

    pub fn follow(&mut self, window: &FeedWindow, side: Side) {
        let length = window.end_us.saturating_sub(window.start_us);
        if length < self.interval_us / 2 || self.misses_grid(length) {
            return;
        }
        let strays = self.misses_grid(window.end_us.saturating_sub(self.phase_us));
        let moves = match &self.leader {
            Some(leader) if leader.feed == window.feed => strays && leader.strayed,
            Some(leader) if (leader.side, side) == (Side::Server, Side::Client) => strays,
            Some(leader) if window.start_us < leader.last_end_us.saturating_add(length) => return,
            _ => strays,
        };
        if moves {
            self.phase_us = window.end_us.rem_euclid(self.interval_us);
        }
        self.leader =
            Some(Leader { feed: window.feed, side, last_end_us: window.end_us, strayed: strays && !moves });
    }

    fn misses_grid(&self, microseconds: i64) -> bool {
        let past = microseconds.rem_euclid(self.interval_us);
        past.min(self.interval_us - past) > self.interval_us / TOLERANCE
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn window(feed: u64, end_ms: i64) -> FeedWindow {
        FeedWindow {
            feed,
            start_us: end_ms * 1000 - 1_000_000,
            end_us: end_ms * 1000,
            ..FeedWindow::default()
        }
    }

    fn due_ms_after(schedule: &mut Schedule, tick_ms: u64) -> u128 {
        schedule.ticked(schedule.started() + Duration::from_millis(tick_ms));
        (schedule.due() - schedule.started()).as_millis()
    }

    #[test]
    fn a_late_tick_does_not_shift_the_grid() {
        let mut schedule = Schedule::new(Instant::now(), Duration::from_secs(1));
        assert_eq!(due_ms_after(&mut schedule, 1_030), 2_000);
        assert_eq!(due_ms_after(&mut schedule, 11_700), 13_000);
    }

    #[test]
    fn one_feed_sets_the_phase_until_it_ends() {
        let mut schedule = Schedule::new(Instant::now(), Duration::from_secs(1));
        schedule.follow(&window(0, 1_300), Side::Client);
        assert_eq!(due_ms_after(&mut schedule, 1_000), 2_300);
        schedule.follow(&window(1, 1_800), Side::Client);
        schedule.follow(&window(0, 2_450), Side::Client);
        assert_eq!(due_ms_after(&mut schedule, 2_300), 3_300);
        schedule.follow(&window(1, 9_800), Side::Client);
        assert_eq!(due_ms_after(&mut schedule, 9_300), 9_800);
    }

    #[test]
    fn a_benchmark_takes_the_phase_from_a_poller() {
        let mut schedule = Schedule::new(Instant::now(), Duration::from_secs(1));
        schedule.follow(&window(0, 1_300), Side::Server);
        schedule.follow(&window(1, 1_800), Side::Client);
        schedule.follow(&window(0, 2_300), Side::Server);
        assert_eq!(due_ms_after(&mut schedule, 2_300), 2_800);
    }
}
