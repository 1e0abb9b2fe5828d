//! The source of a splice: its definitions, its recent entries, and how things stood before them.

use crate::{Collector, Device, Entry, Gap, Recording, Tick};
use std::collections::{BTreeMap, HashMap, VecDeque};

/// The entries that it is given must be valid, as those of a recorder or of a parsed file are.
#[derive(Default)]
pub struct Stream {
    /// It has no ticks.
    pub(super) definitions: Recording,
    /// By site and stack, over the whole stream.
    pub(super) stack_weights: HashMap<u64, BTreeMap<u64, u64>>,
    standing: Standing,
    kept: VecDeque<Entry>,
    last_tick_us: u64,
}

/// What a reader knows from earlier entries, and later ones do not repeat.
#[derive(Clone, Default)]
pub(super) struct Standing {
    pub collectors: BTreeMap<String, Collector>,
    pub devices: BTreeMap<String, Device>,
    pub settings: BTreeMap<String, String>,
    pub levels: Levels,
    pub last_tick_us: u64,
}

/// By series.
#[derive(Clone, Default)]
pub(super) struct Levels(BTreeMap<u64, Level>);

#[derive(Clone)]
pub(super) enum Level {
    Measured(u64),
    Missing(String),
}

impl Stream {
    /// Feeds are not kept: their windows arrive late, and so cannot be cut by their place in a file.
    pub fn push(&mut self, entry: Entry) -> Result<(), String> {
        match &entry {
            Entry::Feed(_) | Entry::Window(_) | Entry::FeedEnd(_) | Entry::Mark(_) | Entry::End(_) => {
                return Ok(());
            }
            Entry::Tick(tick) => {
                self.last_tick_us = tick.end_us;
                for &[site, stack, weight] in
                    tick.threads.iter().flat_map(|threads| threads.wait_stacks.iter())
                {
                    let total = self.stack_weights.entry(site).or_default().entry(stack).or_default();
                    *total = total.saturating_add(weight.max(1));
                }
            }
            Entry::Collector(_)
            | Entry::Device(_)
            | Entry::Settings(_)
            | Entry::Notice(_)
            | Entry::Gap(_) => {}
            _ => return self.definitions.push(entry),
        }
        self.kept.push_back(entry);
        Ok(())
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
        self.kept.drain(..count).for_each(|entry| self.standing.take(&entry));
    }

    /// Takes the latest settings to have held all along, since a change is noticed some time after it.
    pub fn backdate_settings(&mut self) {
        self.kept.retain(|entry| {
            let Entry::Settings(settings) = entry else { return true };
            self.standing.settings.extend(settings.values.clone());
            false
        });
    }

    pub(super) fn after(&self, from_us: i64) -> (Standing, impl Iterator<Item = &Entry>) {
        let (count, _) = self.cut(from_us);
        let mut standing = self.standing.clone();
        self.kept.range(..count).for_each(|entry| standing.take(entry));
        (standing, self.kept.range(count..))
    }

    /// How many entries belong to the ticks that end by `at_us`, and the last one's end.
    fn cut(&self, at_us: i64) -> (usize, u64) {
        let mut cut = (0, self.standing.last_tick_us);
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

impl Standing {
    fn take(&mut self, entry: &Entry) {
        match entry {
            Entry::Collector(collector) => {
                drop(self.collectors.insert(collector.name.clone(), collector.clone()))
            }
            Entry::Device(device) => drop(self.devices.insert(device.name.clone(), device.clone())),
            Entry::Settings(settings) => self.settings.extend(settings.values.clone()),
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
        self.0.extend(gap.series.iter().map(|series| (*series, Level::Missing(gap.reason.clone()))));
    }

    /// Those on which the tick is silent.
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
