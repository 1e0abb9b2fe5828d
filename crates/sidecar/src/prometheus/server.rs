//! The series of one server: its readings, its thread time by class, and the work fed for it.

use super::exporter::Exporter;
use super::heaviest::Heaviest;
use super::readings::ReadingSeries;
use super::registry::Family;
use super::statements::StatementSeries;
use crate::buffered::BufferedRecorder;
use hostprof_analyze::threads::{Class, Profile, Threads};
use hostprof_recording::splice::{Splice, Stream};
use hostprof_recording::{Entry, Feed, FeedWindow, Header, Histogram, Recording, Side, Status};
use std::collections::BTreeMap;

const UP: Family = Family::gauge("server_up", "1 while the server runs, and 0 while it is waited for.");
const RESTARTS: Family =
    Family::counter("server_restarts_total", "Times that the server came back as a new process.");
const COLLECTOR: Family =
    Family::gauge("collector_active", "1 if a collector works; hostprof doctor says why one does not.");
const THREAD_TIME: Family = Family::counter(
    "thread_seconds_total",
    "The time of all of the server's threads, by what they were doing.",
);
const REQUEST_TIME: Family = Family::counter(
    "request_thread_seconds_total",
    "The time of the threads that serve requests, by what they were doing.",
);
const QUEUED: Family = Family::counter(
    "runqueue_seconds_total",
    "Time that the server's threads waited for a CPU, by who had it.",
);
const LOCK_TIME: Family = Family::counter(
    "lock_wait_seconds_total",
    "Time that the server's threads waited for a lock, by its name.",
);
const LOCKS_LEFT_OUT: Family =
    Family::gauge("locks_left_out", "Notable locks that are beyond the limit on series, and count as other.");
const WAITS: Family =
    Family::histogram("wait_duration_seconds", "The lengths of the server's waits, by class.");
const WORK: Family = Family::counter(
    "work_total",
    "Work that a benchmark (client) or a poller (server) counted. Never add sides or units.",
);
const ERRORS: Family = Family::counter("work_errors_total", "Errors that a benchmark or a poller counted.");
const LATENCY: Family = Family::gauge(
    "work_latency_seconds",
    "The latency in a running benchmark's latest report: its mean, or the percentile that it prints.",
);

/// Any other unit, which a feed may make up, is `other`.
const UNITS: [&str; 7] = ["transactions", "new orders", "queries", "requests", "operations", "events", "MiB"];
const MOST_LOCKS: usize = 20;
/// A lock gets a series of its own once it takes this much of one thread's time.
const NOTABLE_LOCK: f64 = 0.01;
/// Thread time is classified when it is asked for, or else before the stream forgets it.
const MOST_UNCOUNTED_TICKS: usize = 300;

pub struct ServerMetrics {
    exporter: Exporter,
    server: String,
    readings: ReadingSeries,
    locks: Heaviest,
    statements: StatementSeries,
    /// On the recorder's clock.
    counted_until_us: i64,
    uncounted_ticks: usize,
}

impl ServerMetrics {
    pub fn new(exporter: &Exporter, server: &str) -> Self {
        let (readings, locks, statements, counted_until_us, uncounted_ticks) = Default::default();
        Self {
            exporter: exporter.clone(),
            server: server.into(),
            readings,
            locks,
            statements,
            counted_until_us,
            uncounted_ticks,
        }
    }

    /// There is a new recorder, whose clock starts at 0.
    pub fn begin_again(&mut self, is_restart: bool) {
        self.counted_until_us = 0;
        self.exporter.0.borrow_mut().registry.add(&RESTARTS, &[("server", &self.server)], is_restart.into());
    }

    pub fn set_up(&self, is_up: bool) {
        let registry = &mut self.exporter.0.borrow_mut().registry;
        registry.set(&UP, &[("server", &self.server)], is_up.into());
        registry.add(&RESTARTS, &[("server", &self.server)], 0.0);
    }

    /// Takes the entries that `buffered` has just made.
    pub fn take_entries(&mut self, entries: &[Entry], buffered: &BufferedRecorder) {
        for entry in entries {
            let shared = &mut *self.exporter.0.borrow_mut();
            match entry {
                Entry::Collector(collector) => {
                    let labels = [("server", &*self.server), ("collector", &collector.name)];
                    shared.registry.set(&COLLECTOR, &labels, (collector.status == Status::Active).into());
                }
                Entry::Tick(_) => {
                    let with_host =
                        *shared.host_reader.get_or_insert_with(|| self.server.clone()) == self.server;
                    self.readings.take(
                        buffered.recorder.readings(),
                        &self.server,
                        with_host,
                        &mut shared.registry,
                    );
                    self.uncounted_ticks += 1;
                }
                _ => {}
            }
        }
        if self.uncounted_ticks >= MOST_UNCOUNTED_TICKS {
            self.count_thread_time(&buffered.stream);
        }
    }

    pub fn count_thread_time(&mut self, stream: &Stream) {
        if std::mem::take(&mut self.uncounted_ticks) == 0 {
            return;
        }
        let mut splice = Splice::default();
        let from_us = std::mem::replace(&mut self.counted_until_us, stream.last_tick_us() as i64);
        splice.enter(stream, -from_us, from_us, i64::MAX);
        let Ok(recording) = Recording::from_entries(Header::default(), splice.entries) else { return };
        if let Some(profile) = Threads::new(&recording).profile(&[recording.ticks()]) {
            self.add_profile(&profile);
        }
    }

    fn add_profile(&mut self, profile: &Profile) {
        let registry = &mut self.exporter.0.borrow_mut().registry;
        let server = ("server", &*self.server);
        for (family, classes) in
            [(THREAD_TIME, &profile.thread_seconds), (REQUEST_TIME, &profile.request_seconds)]
        {
            for (class, seconds) in classes {
                registry.add(&family, &[server, ("class", class.name())], *seconds);
            }
        }
        if !profile.traced {
            return;
        }
        self.statements.add(profile, &self.server, registry);
        for blame in &profile.runqueue {
            registry.add(&QUEUED, &[server, ("cause", blame.cause.name())], blame.seconds);
        }
        registry.add(&LOCK_TIME, &[server, ("lock", "other")], 0.0);
        let notable = profile.locks.iter().filter(|lock| lock.seconds > NOTABLE_LOCK * profile.seconds);
        notable.clone().for_each(|lock| self.locks.add(&lock.name, lock.seconds));
        for name in self.locks.choose(MOST_LOCKS, profile.seconds) {
            registry.remove(&LOCK_TIME, &[server, ("lock", &name)]);
        }
        registry.set(
            &LOCKS_LEFT_OUT,
            &[server],
            notable.filter(|lock| !self.locks.has(&lock.name)).count() as f64,
        );
        for lock in &profile.locks {
            let name = if self.locks.has(&lock.name) { &lock.name } else { "other" };
            registry.add(&LOCK_TIME, &[server, ("lock", name)], lock.seconds);
        }
        let no_waits = Histogram::default();
        let none_yet =
            [Class::Disk, Class::Fsync, Class::Lock, Class::Allocator].map(|class| (class, &no_waits));
        let of_locks = profile.locks.iter().map(|lock| (lock.class, &lock.latency));
        let of_files = profile.files.iter().map(|file| (file.class, &file.latency));
        for (class, waits) in none_yet.into_iter().chain(of_locks).chain(of_files) {
            registry.observe(&WAITS, &[server, ("class", class.name())], waits);
        }
    }

    /// `open` are this server's feeds, by number.
    pub fn take_event(&mut self, entry: &Entry, open: &BTreeMap<u64, Feed>) {
        match entry {
            Entry::Window(window) => {
                if let Some(feed) = open.get(&window.feed).filter(|feed| {
                    !feed.is_counted_twice(window.feed, open.iter().map(|(number, feed)| (*number, feed)))
                }) {
                    self.add_window(window, feed);
                }
            }
            Entry::FeedEnd(end) if open.get(&end.feed).is_some_and(|feed| feed.side == Side::Client) => {
                self.set_latencies(&FeedWindow::default());
            }
            _ => {}
        }
    }

    fn add_window(&self, window: &FeedWindow, feed: &Feed) {
        if feed.side == Side::Client {
            self.set_latencies(window);
        }
        let registry = &mut self.exporter.0.borrow_mut().registry;
        let side = if feed.side == Side::Client { "client" } else { "server" };
        let labels = |unit| [("server", &*self.server), ("side", side), ("unit", unit)];
        let unit = UNITS.into_iter().find(|unit| *unit == feed.unit).unwrap_or("other");
        registry.add(&WORK, &labels(unit), window.ops);
        window.errors.inspect(|errors| registry.add(&ERRORS, &labels(unit), *errors));
        window
            .queries
            .filter(|_| unit != "queries")
            .inspect(|queries| registry.add(&WORK, &labels("queries"), *queries));
    }

    fn set_latencies(&self, window: &FeedWindow) {
        let registry = &mut self.exporter.0.borrow_mut().registry;
        for (statistic, microseconds) in
            [("mean", window.mean_latency_us), ("percentile", window.percentile_latency_us)]
        {
            let labels = [("server", &*self.server), ("statistic", statistic)];
            match microseconds {
                Some(microseconds) => registry.set(&LATENCY, &labels, microseconds / 1e6),
                None => registry.remove(&LATENCY, &labels),
            }
        }
    }
}

impl Drop for ServerMetrics {
    fn drop(&mut self) {
        let shared = &mut *self.exporter.0.borrow_mut();
        shared.registry.remove_all_with(("server", &self.server));
        shared.host_reader.take_if(|reader| *reader == self.server);
    }
}
