//! Gives a source's definitions their numbers in a splice, and defines each at its first use.

use super::stream::Stream;
use crate::statements::Column;
use crate::{Entry, Frame, Module, Rows, SessionGroup, SiteName, Statement, StatementTick, ThreadTick};
use std::cmp::Reverse;
use std::collections::HashMap;
use std::hash::Hash;

/// A site's stacks are not repeated in every tick, so it brings along this many from earlier...
const INHERITED_STACKS: usize = 8;
/// ...with weights that add up to this, which new samples soon outweigh.
const INHERITED_WEIGHT: u128 = 1000;

/// What the splice has defined. Equal things from two sources get one number.
#[derive(Default)]
pub struct Defined {
    metrics: HashMap<String, u64>,
    series: HashMap<(u64, String), u64>,
    modules: HashMap<Module, u64>,
    frames: HashMap<Frame, u64>,
    stacks: HashMap<[u64; 2], u64>,
    statements: HashMap<Statement, u64>,
    session_groups: HashMap<SessionGroup, u64>,
    /// Keyed by their JSON, since a `Rival` cannot be hashed.
    rivals: HashMap<String, u64>,
    /// Two sites that look equal may be different places, so they are never merged.
    sites: u64,
}

impl Defined {
    pub fn series_count(&self) -> u64 {
        self.series.len() as u64
    }
}

/// The splice's number for each of the source's.
#[derive(Default)]
pub struct Numbers {
    series: HashMap<u64, u64>,
    frames: HashMap<u64, u64>,
    stacks: HashMap<u64, u64>,
    sites: HashMap<u64, u64>,
    rivals: HashMap<u64, u64>,
}

impl Numbers {
    pub fn copier<'a>(
        &'a mut self,
        stream: &'a Stream,
        defined: &'a mut Defined,
        entries: &'a mut Vec<Entry>,
    ) -> Copier<'a> {
        Copier { numbers: self, stream, defined, entries, new: New::default() }
    }
}

pub struct Copier<'a> {
    numbers: &'a mut Numbers,
    stream: &'a Stream,
    defined: &'a mut Defined,
    entries: &'a mut Vec<Entry>,
    new: New,
}

/// Definitions that share an entry.
#[derive(Default)]
struct New {
    series: Vec<(u64, String)>,
    frames: Vec<Frame>,
    stacks: Rows<2>,
    site_names: Vec<SiteName>,
    inherited: Vec<[u64; 3]>,
}

fn intern<K: Hash + Eq>(known: &mut HashMap<K, u64>, key: K, define: impl FnOnce(&K)) -> u64 {
    let next = known.len() as u64;
    *known.entry(key).or_insert_with_key(|key| {
        define(key);
        next
    })
}

impl Copier<'_> {
    /// Writes the definitions, which must come before the entry that uses them.
    pub fn finish(self) {
        let New { series, frames, stacks, site_names, .. } = self.new;
        self.entries.extend((!series.is_empty()).then_some(Entry::Series(series)));
        self.entries.extend((!frames.is_empty()).then_some(Entry::Frames(frames)));
        self.entries.extend((!stacks.is_empty()).then_some(Entry::Stacks(stacks)));
        self.entries.extend(site_names.into_iter().map(Entry::SiteName));
    }

    pub fn series(&mut self, number: u64) -> u64 {
        *self.numbers.series.entry(number).or_insert_with(|| {
            let series = &self.stream.definitions.series[number as usize];
            let metric = intern(&mut self.defined.metrics, series.metric.name.to_string(), |_| {
                self.entries.push(Entry::Metric((*series.metric).clone()));
            });
            intern(&mut self.defined.series, (metric, series.instance.clone()), |new| {
                self.new.series.push(new.clone());
            })
        })
    }

    pub fn threads(&mut self, tick: &ThreadTick) -> ThreadTick {
        let mut by_site = |rows: &Rows<3>| rows.iter().map(|&[site, a, b]| [self.site(site), a, b]).collect();
        let [waits, running, behind] = [&tick.waits, &tick.running, &tick.behind].map(&mut by_site);
        let mut by_site_and_stack = |rows: &Rows<3>| -> Rows<3> {
            rows.iter().map(|&[site, stack, weight]| [self.site(site), self.stack(stack), weight]).collect()
        };
        let [wait_stacks, waker_stacks] = [&tick.wait_stacks, &tick.waker_stacks].map(&mut by_site_and_stack);
        let mut copy = ThreadTick {
            untraced: tick.untraced,
            waits,
            running,
            behind,
            rivals: tick.rivals.iter().map(|&[rival, us]| [self.rival(rival), us]).collect(),
            client_queued: tick.client_queued,
            client_rivals: tick.client_rivals.iter().map(|&[rival, us]| [self.rival(rival), us]).collect(),
            cpu_stacks: tick
                .cpu_stacks
                .iter()
                .map(|&[stack, samples]| [self.stack(stack), samples])
                .collect(),
            wait_stacks,
            waker_stacks,
            statements: self.statements(&tick.statements),
            latencies: tick.latencies.iter().map(|(site, waits)| (self.site(*site), waits.clone())).collect(),
        };
        copy.wait_stacks.append(&mut self.new.inherited);
        copy
    }

    fn statements(&mut self, tick: &StatementTick) -> StatementTick {
        let (mut copy, source) = (tick.clone(), &self.stream.definitions);
        for (column, cell) in copy.cells_mut() {
            *cell = match column {
                Column::Stack => self.stack(*cell),
                Column::Site => self.site(*cell),
                Column::Statement => {
                    intern(&mut self.defined.statements, source.statements[*cell as usize].clone(), |new| {
                        self.entries.push(Entry::Statement(new.clone()));
                    })
                }
                Column::Group => intern(
                    &mut self.defined.session_groups,
                    source.session_groups[*cell as usize].clone(),
                    |new| {
                        self.entries.push(Entry::SessionGroup(new.clone()));
                    },
                ),
                Column::Amount => *cell,
            };
        }
        copy
    }

    /// A site that is not in use yet gets its name when it is.
    pub fn name_site(&mut self, name: &SiteName) {
        if let Some(&site) = self.numbers.sites.get(&name.site) {
            let lock = name.lock.map(|frame| self.frame(frame));
            self.new.site_names.push(SiteName { site, lock, ..name.clone() });
        }
    }

    fn site(&mut self, number: u64) -> u64 {
        if let Some(site) = self.numbers.sites.get(&number) {
            return *site;
        }
        let (stream, site) = (self.stream, self.defined.sites);
        self.defined.sites += 1;
        self.numbers.sites.insert(number, site);
        self.entries.push(Entry::Site(stream.definitions.sites[number as usize].clone()));
        if let Some(name) = stream.definitions.site_names.get(&number) {
            self.name_site(name);
        }
        let mut weights = Vec::from_iter(stream.stack_weights.get(&number).into_iter().flatten());
        weights.sort_by_key(|(_, weight)| Reverse(**weight));
        let total: u128 = weights.iter().map(|(_, weight)| u128::from(**weight)).sum();
        for (stack, weight) in weights.into_iter().take(INHERITED_STACKS) {
            let weight = (u128::from(*weight) * INHERITED_WEIGHT / total) as u64;
            if weight > 0 {
                let stack = self.stack(*stack);
                self.new.inherited.push([site, stack, weight]);
            }
        }
        site
    }

    fn stack(&mut self, number: u64) -> u64 {
        if let Some(stack) = self.numbers.stacks.get(&number) {
            return *stack;
        }
        let frames: Vec<_> = self.stream.definitions.stack(number).collect();
        let mut caller = 0;
        for frame in frames.into_iter().rev() {
            let node = [caller, self.frame(frame as u64)];
            caller = 1 + intern(&mut self.defined.stacks, node, |node| self.new.stacks.push(*node));
        }
        self.numbers.stacks.insert(number, caller - 1);
        caller - 1
    }

    fn frame(&mut self, number: u64) -> u64 {
        *self.numbers.frames.entry(number).or_insert_with(|| {
            let frame = &self.stream.definitions.frames[number as usize];
            let module = self.stream.definitions.modules[frame.module as usize].clone();
            let module = intern(&mut self.defined.modules, module, |module| {
                self.entries.push(Entry::Module(module.clone()))
            });
            intern(&mut self.defined.frames, Frame { module, ..frame.clone() }, |frame| {
                self.new.frames.push(frame.clone());
            })
        })
    }

    fn rival(&mut self, number: u64) -> u64 {
        *self.numbers.rivals.entry(number).or_insert_with(|| {
            let rival = &self.stream.definitions.rivals[number as usize];
            let key = serde_json::to_string(rival).unwrap_or_default();
            intern(&mut self.defined.rivals, key, |_| self.entries.push(Entry::Rival(rival.clone())))
        })
    }
}
