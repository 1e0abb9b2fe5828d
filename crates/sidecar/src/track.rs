//! One server through all of its restarts: its recorder, its history and its current run.

use crate::buffered::BufferedRecorder;
use crate::config::Config;
use crate::prometheus::ServerMetrics;
use crate::run::{EndedRun, OpenRun};
use crate::segment::Segment;
use hostprof_recorder::feeds::PolledSettings;
use hostprof_recorder::{Recorder, say, say_what_is_missing};
use hostprof_recording::metrics::{TARGET_CPU_SYSTEM, TARGET_CPU_USER};
use hostprof_recording::{EndReason, Entry, Feed, Mark, Notice, Settings, Side, Value};
use hostprof_store::{Kind, PendingFile, Spool, file_name_part};
use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::rc::Rc;
use std::time::Instant;

/// A mark that was set this long before a benchmark started belongs to it.
const MARK_LEAD_US: i64 = 10_000_000;
const MARKS_KEPT: usize = 64;
const MOST_SIDE_POLLERS: usize = 1024;
/// A feed that starts run after run must not crowd out the real ones. History still takes them all.
const MOST_RUNS_A_MINUTE: usize = 120;
/// One file may take `max_size` divided by this.
const HISTORY_PART: u64 = 16;
const RUN_PART: u64 = 4;
const LARGEST_FILE: u64 = hostprof_recording::input::LARGEST_INPUT / 2;

pub struct Track {
    pub name: String,
    /// Whether the names of runs say which server they are of.
    pub shares_feeds: bool,
    pub buffered: BufferedRecorder,
    pub ended: Vec<EndedRun>,
    /// None unless /metrics is served.
    pub metrics: Option<ServerMetrics>,
    config: Rc<Config>,
    history: Segment,
    run: Option<OpenRun>,
    /// The feeds that are open, by number. Their times are on the service's clock.
    feeds: BTreeMap<u64, Feed>,
    /// The pollers, by source, that have run beside a benchmark. They start no runs of their own.
    side_pollers: BTreeSet<u64>,
    marks: VecDeque<Mark>,
    run_starts: VecDeque<Instant>,
    server_settings: BTreeMap<String, String>,
    /// When this process of the server was found, on the service's clock.
    found_us: i64,
}

impl Track {
    pub fn new(
        name: String,
        recorder: Recorder,
        epoch: Instant,
        config: Rc<Config>,
        mut metrics: Option<ServerMetrics>,
    ) -> Self {
        let (buffered, entries) = BufferedRecorder::start(recorder, epoch);
        say_what_is_missing(&entries);
        metrics.iter_mut().for_each(|metrics| metrics.take_entries(&entries, &buffered));
        let history = history_from(&buffered, &name, &config);
        let (shares_feeds, ended, run, feeds, side_pollers, marks, run_starts, server_settings) =
            Default::default();
        let found_us = buffered.zero_us;
        Self {
            name,
            shares_feeds,
            buffered,
            ended,
            metrics,
            config,
            history,
            run,
            feeds,
            side_pollers,
            marks,
            run_starts,
            server_settings,
            found_us,
        }
    }

    /// Goes on in the same files with another recorder, of the same process or of its successor.
    pub fn switch_to(&mut self, recorder: Recorder, epoch: Instant, is_restart: bool) {
        self.flush();
        self.count_thread_time();
        let entries;
        (self.buffered, entries) = BufferedRecorder::start(recorder, epoch);
        if let Some(metrics) = &mut self.metrics {
            metrics.begin_again(is_restart);
            metrics.take_entries(&entries, &self.buffered);
        }
        for segment in segments(&mut self.history, &mut self.run) {
            segment.switch_to(&self.buffered);
        }
        if is_restart {
            self.found_us = self.buffered.zero_us;
        }
    }

    /// Brings the figures of /metrics up to the last tick.
    pub fn count_thread_time(&mut self) {
        self.metrics.iter_mut().for_each(|metrics| metrics.count_thread_time(&self.buffered.stream));
    }

    pub fn is_in_a_run(&self) -> bool {
        self.run.as_ref().is_some_and(|run| run.feed.side == Side::Client)
    }

    pub fn has_feed(&self, number: u64) -> bool {
        self.feeds.contains_key(&number)
    }

    pub fn last_run_start(&self) -> Option<Instant> {
        self.run_starts.back().copied()
    }

    /// The server has exited, which the current run will give as its end.
    pub fn note_exit(&mut self) {
        self.run.iter_mut().for_each(|run| run.has_lost_server = true);
    }

    pub fn tick(&mut self, spool: &mut Spool) {
        let max_size = self.config.max_size;
        let age_us = self.buffered.last_tick_us() - self.history.origin_us;
        let is_due =
            age_us as u128 + self.config.interval.as_micros() * 3 / 2 > self.config.rotate.as_micros();
        let entries = self.buffered.recorder.tick();
        self.take_readings(&entries);
        if is_due || self.history.file().is_over((max_size / HISTORY_PART).min(LARGEST_FILE)) {
            let next = history_from(&self.buffered, &self.name, &self.config);
            spool.close(std::mem::replace(&mut self.history, next).into_file(), EndReason::NextFile);
            self.feeds.iter().for_each(|(number, feed)| self.history.add_feed(*number, feed));
            self.history.take_event(&self.settings_at(0));
        }
        if self
            .run
            .as_mut()
            .is_some_and(|run| run.segment.file().is_over((max_size / RUN_PART).min(LARGEST_FILE)))
        {
            let feed = self.run.as_ref().map(|run| run.feed.clone()).filter(|feed| feed.side == Side::Client);
            self.end_run(EndReason::FileFull);
            feed.inspect(|feed| self.begin_run(feed, self.buffered.last_tick_us()));
        }
        self.end_run_if_over();
    }

    pub fn add_feed(&mut self, number: u64, feed: &Feed) {
        if let Some(run) = self.run.as_ref().filter(|run| run.yields_to(feed)) {
            let was_a_poll = run.feed.side == Side::Server;
            self.end_run(EndReason::NextBenchmark);
            self.ended.last_mut().into_iter().for_each(|ended| ended.has_work &= !was_a_poll);
        }
        if self.run.is_none() && !self.side_pollers.contains(&feed.source) {
            self.begin_run(feed, feed.start_us);
        }
        self.history.add_feed(number, feed);
        self.run.iter_mut().for_each(|run| run.add_feed(number, feed));
        self.feeds.insert(number, feed.clone());
        if self.is_in_a_run() {
            let polls = self.feeds.values().filter(|feed| feed.side == Side::Server);
            self.side_pollers.extend(polls.map(|poll| poll.source));
            if self.side_pollers.len() > MOST_SIDE_POLLERS {
                self.side_pollers.retain(|source| self.feeds.values().any(|feed| feed.source == *source));
            }
        }
    }

    /// Takes any entry that comes from the feeds, except a `Feed`. Entries of other servers' feeds are passed
    /// over.
    pub fn take_event(&mut self, entry: &Entry) {
        self.metrics.iter_mut().for_each(|metrics| metrics.take_event(entry, &self.feeds));
        match entry {
            Entry::Window(window) if self.feeds.contains_key(&window.feed) => {
                self.buffered.observe(window, self.feeds[&window.feed].side)
            }
            Entry::FeedEnd(end) => drop(self.feeds.remove(&end.feed)),
            Entry::Mark(mark) => {
                self.marks.truncate(MARKS_KEPT);
                self.marks.push_front(mark.clone());
            }
            _ => {}
        }
        self.history.take_event(entry);
        self.run.iter_mut().for_each(|run| run.take_event(entry));
        self.end_run_if_over();
    }

    pub fn notice(&mut self, at_us: i64, text: String) {
        self.take_event(&Entry::Notice(Notice { at_us: at_us as u64, source: "serve".into(), text }));
    }

    /// Takes the pollers' settings, except from a poller that disconnected before the server restarted.
    pub fn set_polled(&mut self, at_us: i64, polled: &[&PolledSettings], has_changed: bool) {
        let current =
            polled.iter().filter(|polled| polled.closed_us.is_none_or(|at_us| at_us > self.found_us));
        self.server_settings = current.flat_map(|polled| polled.values.clone()).collect();
        if has_changed {
            self.take_event(&self.settings_at(at_us));
        }
    }

    pub fn files(&mut self) -> impl Iterator<Item = &mut PendingFile> {
        segments(&mut self.history, &mut self.run).map(Segment::file)
    }

    /// Gives the runs that have ended.
    pub fn close(mut self, reason: EndReason, spool: &mut Spool) -> Vec<EndedRun> {
        if self.run.is_none() {
            self.flush();
        }
        self.end_run(reason);
        spool.close(self.history.into_file(), reason);
        self.ended
    }

    fn settings_at(&self, at_us: i64) -> Entry {
        Entry::Settings(Settings { at_us: at_us as u64, values: self.server_settings.clone() })
    }

    fn begin_run(&mut self, feed: &Feed, from_us: i64) {
        self.run_starts.retain(|start| start.elapsed().as_secs() < 60);
        if self.run_starts.len() >= MOST_RUNS_A_MINUTE {
            return;
        }
        self.run_starts.push_back(Instant::now());
        if self.run_starts.len() == MOST_RUNS_A_MINUTE {
            let text = format!("runs beyond {MOST_RUNS_A_MINUTE} a minute are kept only in the history");
            say(&text);
            self.notice(self.buffered.last_tick_us(), text);
        }
        // A setting that was changed just before the run must not seem to have changed during it.
        let last_tick_us = self.buffered.stream.last_tick_us();
        let changes = self.buffered.recorder.host().finish(last_tick_us);
        self.take_readings(&changes);
        self.buffered.stream.backdate_settings();

        let mut labels = self.config.labels.clone();
        labels.extend(feed.labels.clone().into_iter().filter(|(key, _)| key != "test" && key != "threads"));
        let stem = file_name_part(feed.labels.get("name").unwrap_or(&feed.tool));
        let server = if self.shares_feeds { format!("-{}", self.name) } else { String::new() };
        let name = |start: jiff::Timestamp| {
            format!(
                "{stem}-{}{server}",
                start.to_zoned_datetime(jiff::tz::TimeZone::system()).strftime("%Y%m%d-%H%M%S")
            )
        };
        let mut run = OpenRun::new(
            Segment::new(&self.buffered, from_us, (Kind::Run, &self.name), labels, name),
            feed.clone(),
        );
        run.take_event(&self.settings_at(0));
        for mark in self.marks.iter().rev().filter(|mark| mark.at_us >= from_us - MARK_LEAD_US) {
            run.take_event(&Entry::Mark(mark.clone()));
        }
        self.feeds.iter().for_each(|(number, feed)| run.add_feed(*number, feed));
        self.run = Some(run);
    }

    fn end_run_if_over(&mut self) {
        if self.run.as_ref().is_some_and(OpenRun::is_over) {
            self.end_run(EndReason::BenchmarkEnded);
            self.marks.clear();
        }
    }

    fn end_run(&mut self, reason: EndReason) {
        if self.run.is_some() {
            self.flush();
            self.ended.extend(self.run.take().map(|run| run.end(reason)));
        }
    }

    fn flush(&mut self) {
        let entries = self.buffered.recorder.flush();
        self.take_readings(&entries);
    }

    fn take_readings(&mut self, entries: &[Entry]) {
        self.buffered.keep(entries);
        self.metrics.iter_mut().for_each(|metrics| metrics.take_entries(entries, &self.buffered));
        for segment in segments(&mut self.history, &mut self.run) {
            entries.iter().for_each(|entry| segment.take_reading(&self.buffered, entry));
        }
        if let Some(run) =
            self.run.as_mut().filter(|_| entries.iter().any(|entry| matches!(entry, Entry::Tick(_))))
        {
            for metric in [&TARGET_CPU_USER, &TARGET_CPU_SYSTEM] {
                if let Some(Value::Number(microseconds)) =
                    self.buffered.recorder.readings().get(&metric.name, "")
                {
                    run.cpu_us += microseconds;
                }
            }
        }
    }
}

fn segments<'a>(
    history: &'a mut Segment,
    run: &'a mut Option<OpenRun>,
) -> impl Iterator<Item = &'a mut Segment> {
    run.iter_mut().map(|run| &mut run.segment).chain([history])
}

fn history_from(buffered: &BufferedRecorder, server: &str, config: &Config) -> Segment {
    let name = |start: jiff::Timestamp| format!("{server}-{}", start.strftime("%Y%m%dT%H%M%SZ"));
    Segment::new(buffered, buffered.last_tick_us(), (Kind::History, server), config.labels.clone(), name)
}
