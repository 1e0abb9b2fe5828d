//! The output of a running benchmark as events on our clock.

use crate::clock::Clock;
use crate::command::Hints;
use crate::lines::Lines;
use crate::parser::{ENDS_TOO_SOON, Parser};
use crate::runs::Out;
use crate::{Event, pgbench_files};
use hostprof_recording::{Failure, Feed, FeedEnd, FeedWindow, Mark};
use std::collections::BTreeMap;

/// How long to wait for a first report before saying why there is none. It is longer than any tool's default
/// interval.
const PATIENCE_US: i64 = 15_000_000;
const MOST_WAITING_WINDOWS: usize = 10_000;

pub struct Live {
    parser: Parser,
    /// Standard output and standard error.
    streams: [Lines; 2],
    runs: BTreeMap<u64, OpenFeed>,
    started_us: i64,
    /// A window has been seen, or the user has been told that none has.
    needs_no_advice: bool,
    failure: Option<Failure>,
}

struct OpenFeed {
    /// The feed's header, which is held back until its clock is settled.
    unsent: Option<Feed>,
    waiting: Vec<FeedWindow>,
    clock: Clock,
}

impl Live {
    /// `command` is empty for a pipe. All times are microseconds on one monotonic clock.
    pub fn new(command: &[String], now_us: i64) -> Self {
        let out = Out { hints: Hints::of(command), now_s: Some(0.0), ..Out::default() };
        let (parser, streams) = (Parser::new(out), Default::default());
        Self {
            parser,
            streams,
            runs: BTreeMap::new(),
            started_us: now_us,
            needs_no_advice: false,
            failure: None,
        }
    }

    /// Takes the bytes that have just arrived on stream 0 or 1.
    pub fn push(&mut self, stream: usize, bytes: &[u8], now_us: i64) -> Vec<Event> {
        self.parser.out.now_s = Some((now_us - self.started_us) as f64 / 1e6);
        self.streams[stream].push(bytes, |number, line| self.parser.line(number, line));
        self.time_events(now_us)
    }

    /// `failure` is why the command broke off, if it did.
    pub fn finish(&mut self, failure: Option<Failure>, now_us: i64) -> Vec<Event> {
        let mut events = [0, 1].map(|stream| self.push(stream, b"\n", now_us)).concat();
        self.parser.finish(failure.clone());
        self.failure = self.failure.take().or(failure);
        events.extend(self.time_events(now_us));
        events
    }

    /// Something that the user should be told now. It may repeat.
    pub fn complaint(&mut self, now_us: i64, finished: bool) -> Option<String> {
        if let Some(error) = self.parser.out.error.take() {
            self.needs_no_advice = true;
            return Some(error);
        }
        if self.needs_no_advice || !finished && now_us - self.started_us <= PATIENCE_US {
            return None;
        }
        let why = match &self.failure {
            Some(failure) => format!("{failure}; its own output says more"),
            None => self.parser.why_no_reports().or(finished.then(|| ENDS_TOO_SOON.into()))?,
        };
        self.needs_no_advice = true;
        Some(format!("no interval reports {}: {why}", if finished { "in the output" } else { "so far" }))
    }

    fn time_events(&mut self, now_us: i64) -> Vec<Event> {
        let parsed = std::mem::take(&mut self.parser.out.events);
        // Of reports that arrive together, only the last can be fresh.
        let mut reached_us = BTreeMap::new();
        let mut timed = Vec::new();
        let later_us = later_runs_us(&parsed);
        for event in parsed {
            match event {
                Event::Start { id, feed } => {
                    self.runs.insert(
                        id,
                        OpenFeed { unsent: Some(feed), waiting: Vec::new(), clock: Clock::default() },
                    );
                }
                Event::Window(window) => {
                    self.needs_no_advice = true;
                    reached_us.insert(window.feed, window.end_us);
                    self.runs.entry(window.feed).and_modify(|run| run.waiting.push(window));
                }
                Event::End(mut end) => {
                    let log = self.parser.out.hints.transaction_log.as_ref();
                    if let Some((prefix, totals)) = log.zip(end.totals.as_mut()) {
                        totals.tails = pgbench_files::tails(prefix, totals).unwrap_or_default();
                    }
                    self.failure = self.failure.take().or(end.failure.clone());
                    let Some(mut run) = self.runs.remove(&end.feed) else { continue };
                    if let Some(tool_us) = reached_us.remove(&end.feed) {
                        run.clock.observe(tool_us, now_us);
                    }
                    let offset_us =
                        run.clock.settle(now_us - end.at_us - later_us.get(&end.feed).unwrap_or(&0));
                    run.send(end.feed, offset_us, &mut timed);
                    let at_us = match end.failure {
                        // A crash is certain only once something else follows it.
                        None | Some(Failure::Crashed) => now_us.min(end.at_us + offset_us),
                        Some(_) => now_us,
                    };
                    timed.push(Event::End(FeedEnd { at_us, ..end }));
                }
                Event::Mark(mark) => timed.push(Event::Mark(Mark { at_us: now_us, ..mark })),
                Event::Settings(_) => timed.push(event),
            }
        }
        for (id, tool_us) in reached_us {
            let Some(run) = self.runs.get_mut(&id) else { continue };
            run.clock.observe(tool_us, now_us);
            if run.waiting.len() > MOST_WAITING_WINDOWS {
                run.clock.settle(now_us);
            }
            if let Some(offset_us) = run.clock.offset_us() {
                run.send(id, offset_us, &mut timed);
            }
        }
        timed
    }
}

/// For each run that starts among these events, the length of those that start after it. Summaries
/// that a tool prints together are of runs that followed each other.
fn later_runs_us(events: &[Event]) -> BTreeMap<u64, i64> {
    let (mut lengths_us, mut later_us, mut sum_us) = (BTreeMap::new(), BTreeMap::new(), 0_i64);
    for event in events.iter().rev() {
        match event {
            Event::End(end) => _ = lengths_us.insert(end.feed, end.at_us),
            Event::Window(window) => _ = lengths_us.entry(window.feed).or_insert(window.end_us),
            Event::Start { id, .. } => {
                later_us.insert(*id, sum_us);
                sum_us = (sum_us + lengths_us.get(id).unwrap_or(&0)).min(i64::MAX / 4);
            }
            _ => {}
        }
    }
    later_us
}

impl OpenFeed {
    fn send(&mut self, id: u64, offset_us: i64, events: &mut Vec<Event>) {
        events.extend(
            self.unsent.take().map(|feed| Event::Start { id, feed: Feed { start_us: offset_us, ..feed } }),
        );
        events.extend(
            self.waiting
                .drain(..)
                .filter_map(|window| self.clock.place(window, offset_us))
                .map(Event::Window),
        );
    }
}
