//! Copies the entries of one source after another into a new recording.

use super::numbers::{Defined, Numbers};
use super::stream::{Level, Levels, Stream};
use crate::encoder::NOT_REPORTED;
use crate::server::PolledValues;
use crate::{Catalog, PollEncoder};
use crate::{Entry, Feed, FeedEnd, FeedWindow, Gap, Histogram, Kind, Mark, Notice, Settings, Tick};
use std::collections::{BTreeMap, HashMap};

/// Two parts that are this close follow each other.
pub(super) const SEAM_US: i64 = 50_000;
const NOT_RECORDED: &str = "nothing was recorded then";

/// The recording that is being made.
#[derive(Default)]
pub struct Splice {
    /// The entries made so far, for the caller to take.
    pub entries: Vec<Entry>,
    defined: Defined,
    settings: BTreeMap<String, String>,
    feeds: u64,
    polls: PollEncoder,
    pub(super) last_tick_us: i64,
}

/// How the numbers and times of one source become those of a [`Splice`].
#[derive(Default)]
pub struct Mapping {
    /// The source's time 0 in the new recording.
    offset_us: i64,
    numbers: Numbers,
    pub(super) feeds: HashMap<u64, u64>,
    /// The levels before the first copied tick. That tick has to state them all; later ones give changes.
    levels: Option<Levels>,
    polled: PolledValues,
}

impl Mapping {
    /// For a source of feeds, marks, notices and settings, which need no definitions.
    pub fn new(offset_us: i64) -> Self {
        Self { offset_us, ..Self::default() }
    }

    fn moment(&self, at_us: u64) -> u64 {
        at_us.saturating_add_signed(self.offset_us)
    }
}

impl Splice {
    /// Copies what `stream` holds after its last tick that ends by `from_us`, up to the tick that
    /// holds `to_us`. Both are times of the stream. The mapping serves for entries that come later.
    pub fn enter(&mut self, stream: &Stream, offset_us: i64, from_us: i64, to_us: i64) -> Mapping {
        let (state, entries) = stream.after(from_us);
        let mut mapping =
            Mapping { levels: Some(state.levels), polled: state.polled, ..Mapping::new(offset_us) };
        let start_us = mapping.moment(state.last_tick_us);
        if start_us as i64 > self.last_tick_us + SEAM_US {
            self.open_gap((0..self.defined.series_count()).collect(), NOT_RECORDED);
            self.push_tick(Tick { end_us: start_us, ..Tick::default() });
        }
        self.entries.extend(state.collectors.into_values().map(Entry::Collector));
        self.entries.extend(state.devices.into_values().map(Entry::Device));
        self.set(start_us, &state.settings);
        self.entries
            .extend(state.catalog.map(|catalog| Entry::Catalog(Catalog { at_us: start_us, ..catalog })));
        // The last poll before the start is what the first one after it is compared with.
        if !mapping.polled.values.is_empty() {
            self.push_poll(&mapping, stream, true);
        }
        for entry in entries {
            self.copy(&mut mapping, stream, entry);
            if matches!(entry, Entry::Tick(tick) if tick.end_us as i64 >= to_us) {
                break;
            }
        }
        mapping
    }

    /// Copies an entry that `stream` has taken. Feeds are copied once `add_feed` has named them.
    pub fn copy(&mut self, mapping: &mut Mapping, stream: &Stream, entry: &Entry) {
        match entry {
            Entry::Collector(_) | Entry::Device(_) => self.entries.push(entry.clone()),
            Entry::Gap(gap) => match &mut mapping.levels {
                Some(levels) => levels.open_gap(gap),
                None => {
                    let mut copier = mapping.numbers.copier(stream, &mut self.defined, &mut self.entries);
                    let series = gap.series.iter().map(|series| copier.series(*series)).collect();
                    copier.finish();
                    self.open_gap(series, &gap.reason);
                }
            },
            Entry::SiteName(name) => {
                let mut copier = mapping.numbers.copier(stream, &mut self.defined, &mut self.entries);
                copier.name_site(name);
                copier.finish();
            }
            Entry::Poll(poll) => {
                let follows_gap = poll.follows_gap || mapping.polled.values.is_empty();
                mapping.polled.take(poll);
                self.push_poll(mapping, stream, follows_gap);
            }
            Entry::Catalog(catalog) => {
                self.entries.push(Entry::Catalog(Catalog {
                    at_us: mapping.moment(catalog.at_us),
                    ..catalog.clone()
                }));
            }
            Entry::Tick(tick) => self.copy_tick(mapping, stream, tick),
            _ => self.copy_event(mapping, entry),
        }
    }

    /// Copies the entries that use no definition but a feed's.
    pub fn copy_event(&mut self, mapping: &Mapping, entry: &Entry) {
        let shift = |at_us: i64| at_us.saturating_add(mapping.offset_us);
        let copied = match entry {
            Entry::Settings(settings) => return self.set(mapping.moment(settings.at_us), &settings.values),
            Entry::Notice(notice) => {
                Some(Entry::Notice(Notice { at_us: mapping.moment(notice.at_us), ..notice.clone() }))
            }
            Entry::Mark(mark) => Some(Entry::Mark(Mark { at_us: shift(mark.at_us).max(0), ..mark.clone() })),
            Entry::Window(window) => mapping.feeds.get(&window.feed).map(|&feed| {
                let (start_us, end_us) = (shift(window.start_us), shift(window.end_us));
                Entry::Window(FeedWindow { feed, start_us, end_us, ..window.clone() })
            }),
            Entry::FeedEnd(end) => mapping
                .feeds
                .get(&end.feed)
                .map(|&feed| Entry::FeedEnd(FeedEnd { feed, at_us: shift(end.at_us), ..end.clone() })),
            _ => None,
        };
        self.entries.extend(copied);
    }

    /// Defines the feed that has `number` in the source, and gives its new number.
    pub fn add_feed(&mut self, mapping: &mut Mapping, number: u64, feed: &Feed) -> u64 {
        let start_us = feed.start_us.saturating_add(mapping.offset_us);
        self.entries.push(Entry::Feed(Feed { start_us, ..feed.clone() }));
        mapping.feeds.insert(number, self.feeds);
        self.feeds += 1;
        self.feeds - 1
    }

    fn push_poll(&mut self, mapping: &Mapping, stream: &Stream, follows_gap: bool) {
        let PolledValues { at_us, values } = &mapping.polled;
        let counters = &stream.definitions.server.counters;
        let values = values.iter().map(|(number, value)| (&counters[*number as usize].counter, *value));
        self.entries.extend(self.polls.poll(at_us.saturating_add(mapping.offset_us), follows_gap, values));
    }

    /// Records the settings that differ from what has been recorded.
    fn set(&mut self, at_us: u64, values: &BTreeMap<String, String>) {
        let mut values = values.clone();
        values
            .retain(|name, value| self.settings.insert(name.clone(), value.clone()).as_ref() != Some(value));
        if !values.is_empty() {
            self.entries.push(Entry::Settings(Settings { at_us, values }));
        }
    }

    fn copy_tick(&mut self, mapping: &mut Mapping, stream: &Stream, tick: &Tick) {
        let mut copy = Tick { end_us: mapping.moment(tick.end_us), ..Tick::default() };
        let earlier_series = self.defined.series_count();
        let mut copier = mapping.numbers.copier(stream, &mut self.defined, &mut self.entries);
        copy.values = tick.values.iter().map(|&[series, value]| [copier.series(series), value]).collect();
        copy.histograms =
            tick.histograms.iter().map(|(series, events)| (copier.series(*series), events.clone())).collect();
        copy.threads = tick.threads.as_ref().map(|threads| copier.threads(threads));

        let mut gaps = BTreeMap::<&str, Vec<u64>>::new();
        let levels = mapping.levels.take().map(|levels| levels.without(tick));
        for (series, level) in levels.iter().flat_map(Levels::iter) {
            let number = copier.series(series);
            match (level, stream.definitions.series[series as usize].metric.kind) {
                (Level::Missing(reason), _) => gaps.entry(reason).or_default().push(number),
                (Level::Measured(value), Kind::Gauge) => copy.values.push([number, *value]),
                (Level::Measured(_), Kind::Counter) => copy.values.push([number, 0]),
                (Level::Measured(_), Kind::Histogram) => copy.histograms.push((number, Histogram::default())),
            }
        }
        copier.finish();
        if levels.is_some() {
            // All earlier series are marked missing. The values of this tick then unmark those that go on.
            self.open_gap((0..earlier_series).collect(), NOT_REPORTED);
        }
        gaps.into_iter().for_each(|(reason, series)| self.open_gap(series, reason));
        self.push_tick(copy);
    }

    fn open_gap(&mut self, series: Vec<u64>, reason: &str) {
        if !series.is_empty() {
            self.entries.push(Entry::Gap(Gap { series, reason: reason.into() }));
        }
    }

    fn push_tick(&mut self, tick: Tick) {
        self.last_tick_us = (tick.end_us as i64).max(self.last_tick_us.saturating_add(1));
        self.entries.push(Entry::Tick(Tick { end_us: self.last_tick_us as u64, ..tick }));
    }
}
