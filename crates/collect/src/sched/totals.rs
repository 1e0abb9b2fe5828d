//! Writes the ledger's amounts into a tick. Small amounts wait for a later tick, which keeps the file
//! small and loses nothing.
//!
//! A slot is freed in two steps. Its site is retired, so that no search finds it. Once no thread is
//! left there, all that it holds is written and the slot is handed back. Rows are never reset, so
//! time that still came late would go to the slot's next site, and the totals would stay exact.

use super::amounts::{ASLEEP, Amounts, BEHIND, COUNT, LATENCIES, QUEUED, RUNNING};
use super::clock::monotonic_ns;
use super::ledger::Closed;
use super::numbers::Numbers;
use super::reclaim::{self, EARNING_PERIOD, Usage};
use super::sites::{SiteId, Sites};
use hostprof_bpf::sched::{
    BEHIND_COUNT, BUCKETS, FIRST_BUCKET, FIXED_SITES, SITE_CLIENT_QUEUED, SITE_POOLED,
};
use hostprof_recording::{Entry, Histogram, ThreadTick};
use std::collections::{HashMap, HashSet};
use std::time::Duration;

/// An amount waits while it is under this part of the tick's scale: the time that threads ran or
/// wanted to, taken as that of one thread at least and of `LARGEST_SCALE` at most.
const SMALL_PART: f64 = 400.0;
const LARGEST_SCALE: f64 = 16.0;
/// Once in this many ticks, a site writes all that has waited, and its histogram.
const EARLY_FLUSH_TICKS: usize = 20;
const FLUSH_TICKS: usize = 120;
const EARLY_TICKS: usize = 60;
/// A site that takes this part of the scale and twice its usual time has that tick's own histogram.
const SURGE_PART: f64 = 20.0;
/// Sites are retired no more often than this, and freed no sooner. By then their stacks have been read.
const REVIEW_PERIOD: Duration = Duration::from_millis(500);
const MICROSECOND: f64 = 1000.0;

pub struct Totals {
    slots: Vec<Slot>,
    pub numbers: Numbers,
    interval_ns: f64,
    has_client: bool,
    /// The slots that have been handed back, for the ledger to clear.
    pub freed: Vec<usize>,
    ticks: usize,
    /// The kernel's clock at the last reading, and at the last review.
    read_at: Duration,
    reviewed_at: Duration,
}

#[derive(Default)]
struct Slot {
    tenant: Option<Tenant>,
    unwritten: Amounts,
}

/// The site that has a slot.
struct Tenant {
    site: SiteId,
    is_rival: bool,
    is_retired: bool,
    usual_sleep: f64,
    usage: Usage,
}

/// What a tick is written into.
struct Output<'a> {
    tick: ThreadTick,
    numbers: &'a mut Numbers,
    sites: &'a Sites,
    definitions: &'a mut Vec<Entry>,
}

impl Totals {
    pub fn new(interval: Duration) -> Self {
        Self {
            slots: Vec::new(),
            numbers: Numbers::default(),
            interval_ns: interval.as_nanos() as f64,
            has_client: false,
            freed: Vec::new(),
            ticks: 0,
            read_at: Duration::ZERO,
            reviewed_at: Duration::ZERO,
        }
    }

    /// The time since the last call that went to a coarser site than its own.
    pub fn take_pooled_us(&mut self) -> u64 {
        self.slots[SITE_POOLED as usize].unwritten.take(COUNT, MICROSECOND)
    }

    pub fn write(
        &mut self,
        closed: &Closed,
        sites: &Sites,
        last: bool,
        definitions: &mut Vec<Entry>,
    ) -> ThreadTick {
        let scale = self.advance(closed, sites).clamp(self.interval_ns, self.interval_ns * LARGEST_SCALE);
        self.ticks += 1;
        let period = if self.ticks <= EARLY_TICKS { EARLY_FLUSH_TICKS } else { FLUSH_TICKS };
        let reviews = self.read_at - self.reviewed_at >= REVIEW_PERIOD;
        let leaving = if reviews { self.deserted() } else { HashSet::new() };
        let mut output =
            Output { tick: ThreadTick::default(), numbers: &mut self.numbers, sites, definitions };
        for (index, slot) in self.slots.iter_mut().enumerate() {
            let Some(tenant) = &slot.tenant else { continue };
            // Sites take turns, so that no tick is much larger than the others.
            let flush = last || leaving.contains(&index) || (self.ticks + index).is_multiple_of(period);
            let least = if flush { MICROSECOND } else { scale / SMALL_PART };
            match index as u32 {
                SITE_POOLED => {}
                SITE_CLIENT_QUEUED => {
                    let queued_us = slot.unwritten.take(COUNT, MICROSECOND);
                    self.has_client |= queued_us > 0;
                    output.tick.client_queued = self.has_client.then_some(queued_us);
                }
                _ if tenant.is_rival => {
                    slot.write_rival(index, least.min(self.interval_ns / SMALL_PART), &mut output)
                }
                _ => slot.write_site(least, scale, flush, &mut output),
            }
        }
        let tick = ThreadTick { untraced: (closed.gap_ns / MICROSECOND) as u64, ..output.tick };
        if reviews {
            for index in leaving {
                self.slots[index] = Slot::default();
                sites.free(index);
                self.freed.push(index);
            }
            self.retire(sites);
        }
        tick
    }

    /// Returns the nanoseconds that threads have since spent on a CPU or in the run queue.
    fn advance(&mut self, closed: &Closed, sites: &Sites) -> f64 {
        self.slots.resize_with(closed.slots.len(), Slot::default);
        let passed = Duration::from_nanos(monotonic_ns()) - self.read_at;
        self.read_at += passed;
        let fading = (-passed.div_duration_f64(EARNING_PERIOD)).exp();
        let mut busy = 0.0;
        for (index, (slot, (gained, is_occupied))) in self.slots.iter_mut().zip(&closed.slots).enumerate() {
            slot.unwritten.add(gained, 1.0);
            match &mut slot.tenant {
                Some(Tenant { usage, .. }) => usage.age += passed,
                None => slot.tenant = sites.tenant(index).map(|site| Tenant::new(site, sites)),
            }
            let Some(Tenant { usage, is_rival, .. }) = &mut slot.tenant else { continue };
            let running = gained[QUEUED] + gained[RUNNING];
            busy += running;
            let used = if *is_rival { gained[COUNT] + gained[BEHIND] } else { gained[ASLEEP] + running };
            usage.weight = usage.weight * fading + used;
            usage.is_occupied = *is_occupied;
            let is_unused = used == 0.0 && !usage.is_occupied && !usage.age.is_zero();
            usage.unused_for = if is_unused { usage.unused_for + passed } else { Duration::ZERO };
        }
        busy
    }

    fn tenants(&self) -> impl Iterator<Item = (usize, &Tenant)> {
        let slots = self.slots.iter().enumerate().skip(FIXED_SITES as usize);
        slots.filter_map(|(index, slot)| Some((index, slot.tenant.as_ref()?)))
    }

    /// The retired sites that have no thread and no child.
    fn deserted(&self) -> HashSet<usize> {
        let retired =
            self.tenants().filter(|(_, tenant)| tenant.is_retired && !tenant.usage.unused_for.is_zero());
        let mut slots: HashSet<_> = retired.map(|(index, _)| index).collect();
        for (parent, _) in self.tenants().filter_map(|(_, tenant)| tenant.usage.parent) {
            slots.remove(&parent);
        }
        slots
    }

    fn retire(&mut self, sites: &Sites) {
        self.reviewed_at = self.read_at;
        let live = self.tenants().filter(|(_, tenant)| !tenant.is_retired);
        let usage: HashMap<_, _> = live.map(|(index, tenant)| (index, tenant.usage)).collect();
        for index in reclaim::choose(&usage, sites.capacity) {
            if let Some(tenant) = &mut self.slots[index].tenant {
                tenant.is_retired = true;
                sites.retire(tenant.site);
            }
        }
    }
}

impl Tenant {
    fn new(site: SiteId, sites: &Sites) -> Self {
        let usage = Usage { parent: sites.parent(site.slot), ..Usage::default() };
        Self { site, is_rival: sites.is_rival(site.slot), is_retired: false, usual_sleep: 0.0, usage }
    }
}

impl Slot {
    fn write_rival(&mut self, index: usize, least: f64, output: &mut Output) {
        let Output { tick, numbers, sites, definitions } = output;
        for (delay, rows) in [(COUNT, &mut tick.rivals), (BEHIND, &mut tick.client_rivals)] {
            if self.unwritten[delay] >= least {
                rows.push([
                    numbers.rival(sites.rival(index), definitions),
                    self.unwritten.take(delay, MICROSECOND),
                ]);
            }
        }
    }

    fn write_site(&mut self, least: f64, scale: f64, flush: bool, output: &mut Output) {
        let Output { tick, numbers, sites, definitions } = output;
        let Self { tenant: Some(Tenant { site, usual_sleep, .. }), unwritten } = self else { return };
        let mut number = || numbers.site(sites, *site, definitions).expect("only we free a slot");
        let asleep = unwritten[ASLEEP];
        let surge = asleep > (2.0 * *usual_sleep).max(scale / SURGE_PART);
        *usual_sleep += (asleep - *usual_sleep) / 2.0;
        if asleep >= least || (flush && unwritten[COUNT] >= 1.0) {
            tick.waits.push([number(), unwritten.take(ASLEEP, MICROSECOND), unwritten.take(COUNT, 1.0)]);
        }
        if unwritten[QUEUED] + unwritten[RUNNING] >= least {
            tick.running.push([
                number(),
                unwritten.take(RUNNING, MICROSECOND),
                unwritten.take(QUEUED, MICROSECOND),
            ]);
        }
        // Not before the waits of which it is a part.
        if unwritten[COUNT] < 1.0 {
            for cause in 0..BEHIND_COUNT {
                if unwritten[BEHIND + cause] * 1024.0 >= least {
                    tick.behind.push([
                        number(),
                        cause as u64,
                        unwritten.take(BEHIND + cause, MICROSECOND / 1024.0),
                    ]);
                }
            }
        }
        if flush || surge {
            let mut latencies = Histogram::default();
            (0..BUCKETS).for_each(|bucket| {
                latencies.add(FIRST_BUCKET + bucket, unwritten.take(LATENCIES + bucket, 1.0))
            });
            if !latencies.is_empty() {
                tick.latencies.push((number(), latencies));
            }
        }
    }
}
