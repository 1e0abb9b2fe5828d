//! The source of a splice: its definitions, its recent entries, and how things stood before them.

use crate::encoder::NOT_REPORTED;
use crate::server::PolledValues;
use crate::{Catalog, Collector, Device, Entry, Gap, Recording, Tick};
use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap, VecDeque};

/// A site's stacks are sampled, so a part that begins later inherits its heaviest recent ones.
const STACKS_A_SITE: usize = 32;
/// Each tick that samples a site takes one part in this many from the weights of its earlier stacks.
const FADING: u64 = 16;

/// The entries that it is given must be valid, as those of a recorder or of a parsed file are.
#[derive(Default)]
pub struct Stream {
    /// A recording of the definitions alone, with no ticks.
    pub(super) definitions: Recording,
    /// The recent weight of each stack, by site.
    pub(super) stack_weights: HashMap<u64, BTreeMap<u64, u64>>,
    state: State,
    kept: VecDeque<Entry>,
    last_tick_us: u64,
}

/// What a reader knows from earlier entries, and later ones do not repeat.
#[derive(Clone, Default)]
pub(super) struct State {
    pub collectors: BTreeMap<String, Collector>,
    pub devices: BTreeMap<String, Device>,
    pub settings: BTreeMap<String, String>,
    pub levels: Levels,
    pub polled: PolledValues,
    pub catalog: Option<Catalog>,
    pub last_tick_us: u64,
}

/// The last value of each series, or why it is missing.
#[derive(Clone, Default)]
pub(super) struct Levels(BTreeMap<u64, Level>);

#[derive(Clone)]
pub(super) enum Level {
    Measured(u64),
    Missing(String),
}

impl Stream {
    pub fn push(&mut self, entry: Entry) -> Result<(), String> {
        self.learn(entry).map(|entry| self.kept.extend(entry))
    }

    /// The first half of `push`. It gives back an entry that is to be kept. Feeds are not: their
    /// windows arrive late, and so cannot be cut by their place in a file.
    pub(super) fn learn(&mut self, entry: Entry) -> Result<Option<Entry>, String> {
        match &entry {
            Entry::Feed(_) | Entry::Window(_) | Entry::FeedEnd(_) | Entry::Mark(_) | Entry::End(_) => {
                return Ok(None);
            }
            Entry::Tick(tick) => {
                self.last_tick_us = tick.end_us;
                tick.threads.iter().for_each(|threads| self.weigh_stacks(&threads.wait_stacks));
            }
            Entry::Collector(_)
            | Entry::Device(_)
            | Entry::Settings(_)
            | Entry::Notice(_)
            | Entry::Poll(_)
            | Entry::Catalog(_)
            | Entry::Gap(_) => {}
            _ => return self.definitions.push(entry).map(|()| None),
        }
        Ok(Some(entry))
    }

    pub(super) fn keep(&mut self, entry: Entry) {
        self.kept.push_back(entry);
    }

    fn weigh_stacks(&mut self, samples: &[[u64; 3]]) {
        let mut by_site = HashMap::<u64, Vec<(u64, u64)>>::new();
        samples
            .iter()
            .for_each(|&[site, stack, weight]| by_site.entry(site).or_default().push((stack, weight)));
        for (site, samples) in by_site {
            let weights = self.stack_weights.entry(site).or_default();
            weights.values_mut().for_each(|weight| *weight -= *weight / FADING);
            for (stack, weight) in samples {
                let total = weights.entry(stack).or_default();
                *total = total.saturating_add(weight.max(1));
            }
            if weights.len() > STACKS_A_SITE {
                let mut ranked = Vec::from_iter(std::mem::take(weights));
                ranked.sort_by_key(|(_, weight)| Reverse(*weight));
                weights.extend(ranked.into_iter().take(STACKS_A_SITE));
            }
        }
    }

    /// How many things have been defined. They are never forgotten, since a later entry may use any.
    pub fn definition_count(&self) -> usize {
        let Recording { series, frames, sites, rivals, .. } = &self.definitions;
        self.definitions.stack_count() + series.len() + frames.len() + sites.len() + rivals.len()
    }

    pub fn last_tick_us(&self) -> u64 {
        self.last_tick_us
    }

    /// Where a part that should start at `from_us` does start: the end of a tick, or 0.
    pub fn boundary(&self, from_us: i64) -> u64 {
        self.cut(from_us).1
    }

    /// Frees the ticks that end by `at_us`.
    pub fn forget(&mut self, at_us: i64) {
        let (count, _) = self.cut(at_us);
        self.kept.drain(..count).for_each(|entry| self.state.take(&entry));
    }

    /// Takes the latest settings to have held all along, since a change is noticed some time after it.
    pub fn backdate_settings(&mut self) {
        self.kept.retain(|entry| {
            let Entry::Settings(settings) = entry else { return true };
            self.state.settings.extend(settings.values.clone());
            false
        });
    }

    pub(super) fn after(&self, from_us: i64) -> (State, impl Iterator<Item = &Entry>) {
        let (count, _) = self.cut(from_us);
        let mut state = self.state.clone();
        self.kept.range(..count).for_each(|entry| state.take(entry));
        (state, self.kept.range(count..))
    }

    /// How many entries belong to the ticks that end by `at_us`, and the last one's end.
    fn cut(&self, at_us: i64) -> (usize, u64) {
        let mut cut = (0, self.state.last_tick_us);
        for (index, entry) in self.kept.iter().enumerate() {
            match entry {
                Entry::Tick(tick) if tick.end_us as i64 > at_us => break,
                Entry::Tick(tick) => cut = (index + 1, tick.end_us),
                Entry::Settings(settings) if index == cut.0 && settings.at_us <= cut.1 => cut.0 += 1,
                _ => {}
            }
        }
        cut
    }
}

impl State {
    fn take(&mut self, entry: &Entry) {
        match entry {
            Entry::Collector(collector) => {
                drop(self.collectors.insert(collector.name.clone(), collector.clone()))
            }
            Entry::Device(device) => drop(self.devices.insert(device.name.clone(), device.clone())),
            Entry::Settings(settings) => self.settings.extend(settings.values.clone()),
            Entry::Poll(poll) => self.polled.take(poll),
            Entry::Catalog(catalog) => self.catalog = Some(catalog.clone()),
            Entry::Gap(gap) => self.levels.open_gap(gap),
            Entry::Tick(tick) => {
                self.levels.0.extend(measured(tick).map(|(series, value)| (series, Level::Measured(value))));
                self.last_tick_us = tick.end_us;
            }
            _ => {}
        }
    }
}

impl Levels {
    pub fn open_gap(&mut self, gap: &Gap) {
        for series in &gap.series {
            // A device that has gone is of no concern to a part that begins later.
            match gap.reason == NOT_REPORTED {
                true => self.0.remove(series),
                false => self.0.insert(*series, Level::Missing(gap.reason.clone())),
            };
        }
    }

    /// Keeps the levels of the series for which the tick has no value.
    pub fn without(mut self, tick: &Tick) -> Self {
        measured(tick).for_each(|(series, _)| drop(self.0.remove(&series)));
        self
    }

    pub fn iter(&self) -> impl Iterator<Item = (u64, &Level)> {
        self.0.iter().map(|(series, level)| (*series, level))
    }
}

fn measured(tick: &Tick) -> impl Iterator<Item = (u64, u64)> {
    let histograms = tick.histograms.iter().map(|(series, _)| (*series, 0));
    tick.values.iter().map(|&[series, value]| (series, value)).chain(histograms)
}
