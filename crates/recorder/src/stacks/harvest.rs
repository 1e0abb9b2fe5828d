//! Unwound samples on their way into a tick, and the weights that split a site among its stacks.

use hostprof_collect::sched::{Scheduler, SiteId};
use hostprof_recording::{Entry, Notice, SiteName, ThreadTick};
use std::collections::{BTreeMap, HashMap, HashSet};
use std::time::{Duration, Instant};

/// Weights and samples that can wait are written once in this many ticks, which keeps the file small.
const FLUSH_TICKS: u64 = 60;
/// A site with this much time in a tick has its wakers written in that tick, where a dip can find them.
const NOTABLE_US: u64 = 50_000;
const LONGEST_USUAL_GAP: Duration = Duration::from_millis(650);

#[derive(Default)]
pub struct Harvest {
    pub definitions: Vec<Entry>,
    pub notices: Vec<String>,
    /// Their `site` is yet to be filled in.
    pub names: Vec<(SiteId, SiteName)>,
    pub cpu_samples: BTreeMap<u64, u64>,
    pub waker_samples: BTreeMap<(SiteId, u64), u64>,
    written_wakers: HashSet<(SiteId, u64)>,
    ticks: u64,
    sites: BTreeMap<SiteId, SiteWeights>,
    open_waits: HashMap<u64, OpenWait>,
    /// By the recording's number of a site: its waits since a sampled one last ended.
    unsampled_waits: HashMap<u64, u64>,
}

#[derive(Default)]
struct SiteWeights {
    /// Weight not yet written, by stack, in microseconds.
    stacks: BTreeMap<u64, u64>,
    /// The stack and length of each sampled wait that ended in this tick.
    ended: Vec<(u64, u64)>,
    /// How many of `stacks` the recording has.
    announced: usize,
}

struct OpenWait {
    site: SiteId,
    stack: u64,
    began: Instant,
    credited_us: u64,
}

impl Harvest {
    pub fn add_stack(&mut self, site: SiteId, stack: u64) {
        *self.sites.entry(site).or_default().stacks.entry(stack).or_default() += 1;
    }

    pub fn begin_wait(&mut self, thread: u64, site: SiteId, stack: u64) {
        self.add_stack(site, stack);
        self.open_waits.insert(thread, OpenWait { site, stack, began: Instant::now(), credited_us: 0 });
    }

    pub fn end_wait(&mut self, thread: u64, nanoseconds: u64) {
        if let Some(wait) = self.open_waits.remove(&thread) {
            let rest_us = (nanoseconds / 1000).saturating_sub(wait.credited_us);
            self.sites.entry(wait.site).or_default().ended.push((wait.stack, rest_us));
        }
    }

    pub fn move_into(
        &mut self,
        at_us: u64,
        last: bool,
        scheduler: &mut Scheduler,
        tick: &mut ThreadTick,
        entries: &mut Vec<Entry>,
    ) {
        entries.append(&mut self.definitions);
        let notices = self.notices.drain(..);
        entries.extend(notices.map(|text| Entry::Notice(Notice { at_us, source: "symbols".into(), text })));
        for (site, name) in self.names.drain(..) {
            if let Some(site) = scheduler.site_number(site, entries) {
                entries.push(Entry::SiteName(SiteName { site, ..name }));
            }
        }
        tick.cpu_stacks = std::mem::take(&mut self.cpu_samples).into_iter().map(<[u64; 2]>::from).collect();
        self.ticks += 1;
        let table = scheduler.sites();
        let flushes = |site: u64| last || (self.ticks + site).is_multiple_of(FLUSH_TICKS);
        let notable: HashSet<_> =
            tick.waits.iter().filter(|row| row[1] >= NOTABLE_US).map(|row| row[0]).collect();
        self.waker_samples.retain(|key @ (site, stack), samples| {
            let is_freed = !table.holds(*site);
            let Some(site) = scheduler.site_number(*site, entries) else { return false };
            let is_due =
                self.written_wakers.insert(*key) || notable.contains(&site) || flushes(site) || is_freed;
            if is_due {
                tick.waker_stacks.push([site, *stack, *samples]);
            }
            !is_due
        });

        self.written_wakers.retain(|(site, _)| table.holds(*site));
        // The end of such a wait was dropped from a full ring.
        self.open_waits.retain(|_, wait| table.holds(wait.site));

        for [site, _, count] in tick.waits.iter() {
            *self.unsampled_waits.entry(*site).or_default() += count;
        }
        // A wait may have ended unseen, until a later slice has found it still going on.
        let is_sure = |wait: &&mut OpenWait| tick.untraced == 0 || wait.began.elapsed() > LONGEST_USUAL_GAP;
        for wait in self.open_waits.values_mut().filter(is_sure) {
            let so_far_us = wait.began.elapsed().as_micros() as u64;
            let weight = self.sites.entry(wait.site).or_default().stacks.entry(wait.stack).or_default();
            *weight += so_far_us - std::mem::replace(&mut wait.credited_us, so_far_us);
        }
        self.sites.retain(|site, weights| {
            let Some(number) = scheduler.site_number(*site, entries) else { return false };
            let is_freed = !table.holds(*site);
            if !weights.ended.is_empty() {
                // Each sample stands for the waits that were passed over since the one before.
                let stands_for =
                    self.unsampled_waits.remove(&number).unwrap_or(0) / weights.ended.len() as u64;
                for (stack, microseconds) in weights.ended.drain(..) {
                    *weights.stacks.entry(stack).or_default() += microseconds * stands_for.max(1);
                }
            }
            // While a site has one stack there is nothing to split, and its weight can wait.
            let stacks = weights.stacks.len();
            let has_new_stack = std::mem::replace(&mut weights.announced, stacks) < stacks;
            if has_new_stack || (stacks > 1 && (is_freed || flushes(number) || notable.contains(&number))) {
                for (stack, weight) in weights.stacks.iter_mut().filter(|(_, weight)| **weight > 0) {
                    tick.wait_stacks.push([number, *stack, std::mem::take(weight)]);
                }
            }
            !is_freed
        });
    }
}
