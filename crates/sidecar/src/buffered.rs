//! A recorder, and its recent past.

use crate::config::Config;
use hostprof_recorder::{Parties, Plan, Probes, Recorder};
use hostprof_recording::splice::Stream;
use hostprof_recording::{Entry, FeedWindow, Side};
use std::time::{Duration, Instant};

/// A benchmark's first report arrives some time after it started, and its file has to begin back there.
const TICKS_KEPT: i64 = 600;
/// The wall clock counts as having been set once it is this far from the monotonic one.
const CLOCK_STEP_US: i64 = 100_000;

/// A recorder keeps every stack, site, neighbour and device that it has seen, so between runs it is
/// replaced at this age, or once it has defined this many things.
const RECORDER_LIFE: Duration = Duration::from_secs(6 * 3600);
const MANY_DEFINITIONS: usize = 50_000;
/// Replacing a recorder costs CPU time, so during a benchmark it is replaced only at this many definitions.
const MOST_DEFINITIONS: usize = 300_000;

pub struct BufferedRecorder {
    pub recorder: Recorder,
    pub stream: Stream,
    /// The recorder's time 0, on the service's clock.
    pub zero_us: i64,
    interval_us: i64,
}

impl BufferedRecorder {
    pub fn attach(pids: &[u32], config: &Config) -> anyhow::Result<Recorder> {
        let parties = Parties { targets: pids.to_vec(), clients: Vec::new() };
        let probes = Probes {
            bpf: config.bpf,
            statements: config.statements,
            counters: config.cpu_counters,
            exact: config.exact,
            frequency: None,
        };
        let mut recorder = Recorder::attach(&Plan { parties, interval: config.interval, probes })?;
        recorder.watch_server(&config.server, pids, None);
        Ok(recorder)
    }

    /// Also gives the recorder's first entries, which are in the buffer already.
    pub fn start(mut recorder: Recorder, epoch: Instant) -> (Self, Vec<Entry>) {
        let entries = recorder.start();
        let zero_us = (recorder.started() - epoch).as_micros() as i64;
        let interval_us = recorder.header().interval_us as i64;
        let mut buffered = Self { recorder, stream: Stream::default(), zero_us, interval_us };
        buffered.keep(&entries);
        (buffered, entries)
    }

    pub fn needs_replacing(&self, is_in_a_run: bool) -> bool {
        let (age, definitions) = (self.recorder.started().elapsed(), self.stream.definition_count());
        let is_stale = age > RECORDER_LIFE || definitions > MANY_DEFINITIONS && age.as_secs() > 60;
        definitions > MOST_DEFINITIONS || is_stale && !is_in_a_run
    }

    pub fn keep(&mut self, entries: &[Entry]) {
        for entry in entries {
            self.stream.push(entry.clone()).expect("a recorder defines what it uses");
        }
        self.stream.forget(self.stream.last_tick_us() as i64 - TICKS_KEPT * self.interval_us);
    }

    /// The end of the last tick, on the service's clock.
    pub fn last_tick_us(&self) -> i64 {
        self.zero_us + self.stream.last_tick_us() as i64
    }

    /// The Unix time of a moment of the recorder's. Files meet exactly unless the clock was set.
    pub fn unix_us(&self, at_us: i64) -> i64 {
        let then = self.recorder.header().started_unix_us.unwrap_or(0);
        let now =
            jiff::Timestamp::now().as_microsecond() - self.recorder.started().elapsed().as_micros() as i64;
        at_us + if (now - then).abs() > CLOCK_STEP_US { now } else { then }
    }

    /// Lets ticks fall where the windows of a feed end.
    pub fn observe(&mut self, window: &FeedWindow, side: Side) {
        let (start_us, end_us) = (window.start_us - self.zero_us, window.end_us - self.zero_us);
        self.recorder.follow(&FeedWindow { start_us, end_us, ..window.clone() }, side);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use hostprof_recording::Site;

    #[test]
    fn a_recorder_whose_tables_fill_up_is_replaced_even_during_a_run() {
        let recorder = BufferedRecorder::attach(&[], &Config { bpf: false, ..Config::default() }).unwrap();
        let (mut buffered, _) = BufferedRecorder::start(recorder, Instant::now());
        assert!(!buffered.needs_replacing(false));
        buffered.keep(&vec![Entry::Site(Site::default()); MOST_DEFINITIONS + 1]);
        assert!(buffered.needs_replacing(true));
    }
}
