//! A whole recording, ready for analysis. Every number that refers to a definition has been checked.

use crate::statements::Column;
use crate::*;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

#[derive(Clone, Debug, Default)]
pub struct Recording {
    pub header: Header,
    pub collectors: BTreeMap<String, Collector>,
    pub settings: Vec<Settings>,
    pub devices: BTreeMap<String, Device>,
    pub notices: Vec<Notice>,
    pub metrics: Vec<Arc<Metric>>,
    pub series: Vec<Series>,
    pub tick_ends_us: Vec<u64>,
    pub threads: ThreadTicks,
    pub modules: Vec<Module>,
    pub frames: Vec<Frame>,
    stacks: Rows<2>,
    pub sites: Vec<Site>,
    pub site_names: BTreeMap<u64, SiteName>,
    pub rivals: Vec<Rival>,
    pub statements: Vec<Statement>,
    pub session_groups: Vec<SessionGroup>,
    pub server: ServerReadings,
    pub feeds: Vec<Feed>,
    pub windows: FeedWindows,
    pub feed_ends: Vec<FeedEnd>,
    pub marks: Vec<Mark>,
    /// None if the recorder was killed, or is still running.
    pub end: Option<End>,
    spill: Spill,
}

impl Frame {
    /// Ends the name of a function that has no symbol and was recognised by its code: `innodb_lock_wait?`.
    pub const STAND_IN_MARK: char = '?';

    /// Whether a frame's name is that of a symbol, and not missing or a stand-in.
    pub fn is_symbol(name: Option<&str>) -> bool {
        name.is_some_and(|name| !name.ends_with(Self::STAND_IN_MARK))
    }
}

impl Recording {
    /// No stack is deeper, so that walking one takes bounded time.
    pub const MAX_STACK_DEPTH: usize = 512;

    /// An empty recording that will keep its ticks in `spill`.
    pub fn kept_in(spill: &Spill) -> Self {
        let (threads, windows) = (ThreadTicks::new(spill), FeedWindows::new(spill));
        Self { threads, windows, spill: spill.clone(), ..Self::default() }
    }

    pub fn from_entries(header: Header, entries: impl IntoIterator<Item = Entry>) -> Result<Self, String> {
        let mut recording = Self { header, ..Self::default() };
        entries.into_iter().try_for_each(|entry| recording.push(entry))?;
        Ok(recording)
    }

    /// Adds an entry, or says what is wrong with it.
    pub fn push(&mut self, entry: Entry) -> Result<(), String> {
        match entry {
            Entry::Collector(collector) => drop(self.collectors.insert(collector.name.clone(), collector)),
            Entry::Settings(settings) => self.settings.push(settings),
            Entry::Device(device) => drop(self.devices.insert(device.name.clone(), device)),
            Entry::Notice(notice) => self.notices.push(notice),
            Entry::Metric(metric) => self.metrics.push(Arc::new(metric)),
            Entry::Series(series) => {
                for (metric, instance) in series {
                    let metric = &self.metrics[defined("metric", metric, &self.metrics)?];
                    self.series.push(Series::new(Arc::clone(metric), instance, &self.spill));
                }
            }
            Entry::Gap(gap) => {
                let reason: Arc<str> = gap.reason.into();
                for id in gap.series {
                    let id = defined("series", id, &self.series)?;
                    self.series[id].open_gap(self.tick_ends_us.len(), Arc::clone(&reason));
                }
            }
            Entry::Module(module) => self.modules.push(module),
            Entry::Frames(frames) => {
                all_defined("module", frames.iter().map(|frame| frame.module), &self.modules)?;
                self.frames.extend(frames);
            }
            Entry::Stacks(stacks) => {
                for [caller, frame] in stacks.0 {
                    all_defined("stack", caller.checked_sub(1), &self.stacks)?;
                    defined("frame", frame, &self.frames)?;
                    self.stacks.push([caller, frame]);
                }
            }
            Entry::Site(site) => self.sites.push(site),
            Entry::SiteName(name) => {
                defined("site", name.site, &self.sites)?;
                all_defined("frame", name.lock, &self.frames)?;
                self.site_names.insert(name.site, name);
            }
            Entry::Rival(rival) => self.rivals.push(rival),
            Entry::Statement(statement) => self.statements.push(statement),
            Entry::SessionGroup(group) => self.session_groups.push(group),
            Entry::Counters(counters) => self.server.define(counters, &self.spill),
            Entry::Poll(poll) => self.server.push(poll)?,
            Entry::Catalog(catalog) => self.server.catalogs.push(catalog),
            Entry::Tick(tick) => self.push_tick(tick)?,
            Entry::Feed(feed) => self.feeds.push(feed),
            Entry::Window(window) => {
                defined("feed", window.feed, &self.feeds)?;
                self.windows.push(window);
            }
            Entry::FeedEnd(end) => {
                defined("feed", end.feed, &self.feeds)?;
                self.feed_ends.push(end);
            }
            Entry::Mark(mark) => self.marks.push(mark),
            Entry::End(end) => self.end = Some(end),
        }
        Ok(())
    }

    fn push_tick(&mut self, tick: Tick) -> Result<(), String> {
        if tick.end_us <= self.tick_ends_us.last().copied().unwrap_or(0) {
            return Err("a tick does not end after the one before".into());
        }
        let number = self.tick_ends_us.len();
        for [id, value] in tick.values.0 {
            let id = defined("series", id, &self.series)?;
            self.series[id].push_value(number, value);
        }
        for (id, events) in tick.histograms {
            let id = defined("series", id, &self.series)?;
            self.series[id].push_histogram(number, events);
        }
        if let Some(threads) = tick.threads {
            self.check_threads(&threads)?;
            self.threads.push(number, threads);
        }
        self.tick_ends_us.push(tick.end_us);
        Ok(())
    }

    fn check_threads(&self, tick: &ThreadTick) -> Result<(), String> {
        for rows in [&tick.waits, &tick.running, &tick.behind, &tick.wait_stacks, &tick.waker_stacks] {
            all_defined("site", rows.iter().map(|row| row[0]), &self.sites)?;
        }
        for rows in [&tick.wait_stacks, &tick.waker_stacks] {
            all_defined("stack", rows.iter().map(|row| row[1]), &self.stacks)?;
        }
        all_defined("site", tick.latencies.iter().map(|(site, _)| *site), &self.sites)?;
        all_defined("cause", tick.behind.iter().map(|row| row[1]), &Behind::ALL)?;
        all_defined("rival", tick.rivals.iter().map(|row| row[0]), &self.rivals)?;
        all_defined("rival", tick.client_rivals.iter().map(|row| row[0]), &self.rivals)?;
        for (column, id) in tick.statements.cells() {
            match column {
                Column::Stack => defined("stack", id, &self.stacks),
                Column::Site => defined("site", id, &self.sites),
                Column::Statement => defined("statement", id, &self.statements),
                Column::Group => defined("session group", id, &self.session_groups),
                Column::Amount => continue,
            }?;
        }
        all_defined("stack", tick.cpu_stacks.iter().map(|row| row[0]), &self.stacks)
    }

    pub fn ticks(&self) -> Ticks {
        0..self.tick_ends_us.len()
    }

    /// A tick's start and end, in seconds from the start of the recording.
    pub fn tick_span(&self, tick: usize) -> (f64, f64) {
        let start = tick.checked_sub(1).map_or(0, |earlier| self.tick_ends_us[earlier]);
        (start as f64 / 1e6, self.tick_ends_us[tick] as f64 / 1e6)
    }

    pub fn seconds(&self, ticks: Ticks) -> f64 {
        if ticks.is_empty() { 0.0 } else { self.tick_span(ticks.end - 1).1 - self.tick_span(ticks.start).0 }
    }

    pub fn series(&self, name: &str, instance: &str) -> Option<&Series> {
        self.instances(name).find(|series| series.instance == instance)
    }

    /// The series of every instance of a metric.
    pub fn instances<'a>(&'a self, name: &str) -> impl Iterator<Item = &'a Series> {
        self.series.iter().filter(move |series| series.metric.name == name)
    }

    /// A counter's sum over the ticks in which it was measured. A gauge's sum is level times
    /// seconds, so that its `rate` is its mean. None if no tick measured it.
    pub fn total(&self, series: &Series, ticks: Ticks) -> Option<Total> {
        let mut total = Total::default();
        for (tick, value) in ticks.clone().zip(series.values(ticks)) {
            let Some(value) = value else { continue };
            let seconds = self.seconds(tick..tick + 1);
            total.sum += value as f64 * if series.metric.kind == Kind::Gauge { seconds } else { 1.0 };
            total.seconds += seconds;
        }
        (total.seconds > 0.0).then_some(total)
    }

    /// The target's devices that no other of them is built on. Each request passes through one.
    pub fn top_devices(&self) -> impl Iterator<Item = &Device> {
        let lower: BTreeSet<&String> = self.devices.values().flat_map(|device| &device.lower).collect();
        self.devices.values().filter(move |device| !lower.contains(&device.name))
    }

    /// The PostgreSQL table or index that a file belongs to: `orders` for `5/16399.1` or `5/16399_vm`.
    pub fn relation_of(&self, file: &str) -> Option<&str> {
        let mut parts = file.rsplit('/');
        let (number, database) = (parts.next()?.split(['.', '_']).next()?, parts.next()?);
        let key = format!("{database}/{number}");
        self.server.catalogs.iter().rev().find_map(|catalog| catalog.relations.get(&key)).map(String::as_str)
    }

    pub fn stack_count(&self) -> usize {
        self.stacks.len()
    }

    /// A stack's frame numbers, innermost first.
    pub fn stack(&self, stack: u64) -> impl Iterator<Item = usize> + '_ {
        let caller_of = |node: &&[u64; 2]| Some(&self.stacks[node[0].checked_sub(1)? as usize]);
        let nodes = std::iter::successors(self.stacks.get(stack as usize), caller_of);
        nodes.map(|[_, frame]| *frame as usize).take(Self::MAX_STACK_DEPTH)
    }
}

fn defined<T>(what: &str, id: u64, definitions: &[T]) -> Result<usize, String> {
    if id < definitions.len() as u64 {
        Ok(id as usize)
    } else {
        Err(format!("{what} {id} is used but not defined"))
    }
}

fn all_defined<T>(what: &str, ids: impl IntoIterator<Item = u64>, definitions: &[T]) -> Result<(), String> {
    ids.into_iter().try_for_each(|id| defined(what, id, definitions).map(drop))
}
