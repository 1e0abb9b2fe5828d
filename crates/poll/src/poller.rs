//! Reads a server at intervals, and makes windows of the differences.

use crate::address::{Address, Kind};
use crate::connect::connect;
use crate::server::{Reading, Server};
use hostprof_feed::Event;
use hostprof_recording::{Failure, Feed, FeedEnd, FeedWindow, Side};
use std::collections::BTreeMap;
use std::thread::sleep;
use std::time::Duration;

const RECONNECT_PAUSE: Duration = Duration::from_millis(100);
const SECOND_LOOK_PAUSE: Duration = Duration::from_millis(100);
/// How often settings are read under load. An idle server, whose settings may be about to change for a run, is
/// asked at every poll.
const SETTINGS_PAUSE_US: i64 = 10_000_000;
/// A server with fewer operations in a window is idle.
const IDLE_OPS: f64 = 50.0;

pub struct Options {
    pub interval: Duration,
    pub duration: Option<Duration>,
    pub settings_only: bool,
    /// On MySQL, count COMMIT statements and not queries.
    pub transactions: bool,
}

/// Where events go.
pub trait Sink {
    /// The clock of the events' times.
    fn now_us(&self) -> i64;
    fn send(&mut self, events: Vec<Event>);
    /// Whether a recorder has joined since this was last asked.
    fn has_newcomer(&mut self) -> bool;
    fn say(&self, text: &str);
}

struct Poller<'a, S> {
    address: &'a Address,
    options: &'a Options,
    sink: &'a mut S,
    run: u64,
    previous: Option<Sample>,
    /// Work per microsecond in the last window.
    rate: f64,
    settings: BTreeMap<String, String>,
    settings_due_us: i64,
}

#[derive(Clone, Copy)]
struct Sample {
    reading: Reading,
    asked_us: i64,
    answered_us: i64,
}

/// Fails if the first contact does. After that it waits for the server, however long.
pub fn poll(address: &Address, options: &Options, sink: &mut impl Sink) -> anyhow::Result<()> {
    let settings = BTreeMap::new();
    let mut poller =
        Poller { address, options, sink, run: 0, previous: None, rate: 0.0, settings, settings_due_us: 0 };
    let mut server = Some(poller.connect()?);
    let length_us = options.duration.and_then(|duration| i64::try_from(duration.as_micros()).ok());
    let end_us = poller.sink.now_us().saturating_add(length_us.unwrap_or(i64::MAX));
    while poller.sink.now_us() < end_us {
        if let Some(connected) = &mut server {
            let since_us = poller.previous.map_or(0, |previous| poller.sink.now_us() - previous.answered_us);
            sleep(options.interval.saturating_sub(Duration::from_micros(since_us as u64)));
            if let Err(error) = poller.step(connected.as_mut(), false) {
                poller.sink.say(&format!("lost the server, and keeps trying: {error:#}"));
                server = None;
            }
        } else {
            sleep(RECONNECT_PAUSE);
            server = poller.connect().ok().inspect(|_| poller.sink.say("the server is back"));
        }
    }
    poller.end_run(server.is_none().then_some(Failure::ServerLost));
    Ok(())
}

impl<S: Sink> Poller<'_, S> {
    fn connect(&mut self) -> anyhow::Result<Box<dyn Server>> {
        let mut server = connect(self.address, self.options.transactions)?;
        self.settings_due_us = 0;
        self.step(server.as_mut(), true)?;
        Ok(server)
    }

    fn step(&mut self, server: &mut dyn Server, is_new_connection: bool) -> anyhow::Result<()> {
        let is_idle = !self.options.settings_only && self.count(server, is_new_connection)? < IDLE_OPS;
        let has_newcomer = self.sink.has_newcomer();
        if has_newcomer || is_idle || self.options.settings_only || self.sink.now_us() >= self.settings_due_us
        {
            let earlier = std::mem::replace(&mut self.settings, server.settings()?);
            let mut changes = self.settings.clone();
            changes.retain(|name, value| has_newcomer || earlier.get(name) != Some(value));
            self.sink.send(Vec::from_iter((!changes.is_empty()).then_some(Event::Settings(changes))));
            self.settings_due_us = self.sink.now_us() + SETTINGS_PAUSE_US;
        }
        Ok(())
    }

    fn sample(&self, server: &mut dyn Server) -> anyhow::Result<Sample> {
        let asked_us = self.sink.now_us();
        Ok(Sample { reading: server.read()?, asked_us, answered_us: self.sink.now_us() })
    }

    /// Sends the work since the last reading. Returns the lesser of it and of the window before.
    fn count(&mut self, server: &mut dyn Server, is_new_connection: bool) -> anyhow::Result<f64> {
        let mut sample = self.sample(server)?;
        let is_same_server = |previous: &Sample| {
            let passed_s = (sample.answered_us - previous.answered_us) as f64 / 1e6;
            (sample.reading.uptime_s - previous.reading.uptime_s - passed_s).abs() < 1.5
                && sample.reading.ops >= previous.reading.ops
        };
        let Some(previous) = self.previous.filter(|previous| !is_new_connection || is_same_server(previous))
        else {
            self.end_run(Some(Failure::ServerRestarted));
            self.start_run(sample);
            return Ok(0.0);
        };
        let (start_us, asked_us, end_us) = (previous.answered_us, sample.asked_us, sample.answered_us);
        let expected = self.rate * (asked_us - start_us) as f64;
        // PostgreSQL's backends publish once a second. If we came just too early, move our phase.
        if self.address.kind == Kind::Postgres
            && expected > IDLE_OPS
            && sample.reading.ops - previous.reading.ops < 0.7 * expected
        {
            sleep(SECOND_LOOK_PAUSE);
            sample = self.sample(server)?;
        }
        self.previous = Some(sample);
        let (now, then) = (sample.reading, previous.reading);
        let ops = now.ops - then.ops;
        // Counters were reset, or hold our earlier connection's queries: a missing report.
        if ops < -IDLE_OPS || is_new_connection && ops < IDLE_OPS {
            return Ok(0.0);
        }
        let change = |now: Option<f64>, then: Option<f64>| Some((now? - then?).max(0.0));
        let (ops, queries, errors) =
            (ops.max(0.0), change(now.queries, then.queries), change(now.errors, then.errors));
        let window =
            FeedWindow { feed: self.run, start_us, end_us, ops, queries, errors, ..FeedWindow::default() };
        // An answer that took long, with no more work than was due before we asked, shows a stall.
        let has_stalled = end_us - asked_us > (asked_us - start_us) / 2 && ops <= 1.5 * expected;
        let windows = if has_stalled {
            let stall = FeedWindow { feed: self.run, start_us: asked_us, end_us, ..FeedWindow::default() };
            vec![FeedWindow { end_us: asked_us, ..window }, stall]
        } else {
            vec![window]
        };
        self.sink.send(
            windows.into_iter().filter(|window| window.start_us < window.end_us).map(Event::Window).collect(),
        );
        self.rate = ops / (end_us - start_us) as f64;
        Ok(ops.min(expected))
    }

    fn start_run(&mut self, sample: Sample) {
        let counts_commits = self.options.transactions && !self.address.kind.protocol().commits.is_empty();
        let unit = if counts_commits { "transactions" } else { self.address.kind.protocol().unit };
        let feed = Feed {
            tool: format!("{}{}", Feed::POLLER_PREFIX, self.address.kind.protocol().name),
            unit: unit.into(),
            side: Side::Server,
            start_us: sample.answered_us,
            ..Feed::default()
        };
        self.sink.send(vec![Event::Start { id: self.run, feed }]);
        (self.previous, self.rate) = (Some(sample), 0.0);
    }

    fn end_run(&mut self, failure: Option<Failure>) {
        if let Some(last) = self.previous.take() {
            let end = FeedEnd { feed: self.run, at_us: last.answered_us, failure, ..FeedEnd::default() };
            self.sink.send(vec![Event::End(end)]);
            self.run += 1;
        }
    }
}
