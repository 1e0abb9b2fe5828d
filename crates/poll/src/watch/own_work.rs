//! Takes what our own polls add out of the server's counters.
//!
//! What a poll adds differs between versions, and MySQL books part of it to no session. So it is
//! measured: the least that a counter moves between polls that follow each other at once. A busy load
//! moves it then too, so the figure is capped at what a poll can add.

use crate::server::Values;
use hostprof_known::counters::Counters;
use hostprof_recording::Counter;

pub struct OwnWork {
    known: &'static Counters,
    shares: Vec<Share>,
}

struct Share {
    counter: Counter,
    of_one_poll: f64,
    last_read: f64,
    total: f64,
}

impl OwnWork {
    pub fn measure(known: &'static Counters, back_to_back: &[Values]) -> Self {
        let share = |(counter, last_read): (&Counter, &f64)| {
            let most = known.most_from_a_poll(&counter.name)?;
            let moves =
                back_to_back.array_windows().filter_map(|[a, b]| Some(b.get(counter)? - a.get(counter)?));
            let of_one_poll = moves.fold(most, f64::min).max(0.0);
            Some(Share { counter: counter.clone(), of_one_poll, last_read: *last_read, total: 0.0 })
        };
        Self { known, shares: back_to_back.last().into_iter().flatten().filter_map(share).collect() }
    }

    /// Call it once for each poll.
    pub fn take_from(&mut self, values: &mut Values) {
        for share in &mut self.shares {
            let Some(value) = values.get_mut(&share.counter) else { continue };
            share.total += (*value - share.last_read).clamp(0.0, share.of_one_poll);
            share.last_read = *value;
            *value -= share.total;
        }
        let levels = values.iter_mut().filter(|(counter, _)| self.known.counts_our_session(&counter.name));
        levels.for_each(|(_, level)| *level = (*level - 1.0).max(0.0));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_busy_load_does_not_pass_for_our_own_work() {
        let poll = |scanned: f64, questions: f64| {
            let values =
                [("Handler_read_rnd_next", scanned), ("Questions", questions), ("Threads_connected", 9.0)];
            Values::from(values.map(|(name, value)| (Counter::new(name, ""), value)))
        };
        let known = hostprof_known::databases::counters_of("mysql");
        let mut own = OwnWork::measure(known, &[poll(0.0, 0.0), poll(530.0, 90.0), poll(1030.0, 200.0)]);
        let mut next = poll(1530.0, 10_200.0);
        own.take_from(&mut next);
        assert_eq!(Vec::from_iter(next.into_values()), [1030.0, 10_196.0, 8.0]);
    }
}
