//! Sums the CPUs' rows into a tick. Small amounts wait for a later tick, which keeps the file
//! small and loses nothing.
//!
//! A slot is freed in two steps. Its site is retired, so that no search finds it. Once no thread is
//! left there, all that it holds is written and the slot is handed back. Rows are never reset, so
//! time that still came late would go to the slot's next site, and the totals would stay exact.

use super::clock::{Clock, monotonic_ns};
use super::load::Programs;
use super::numbers::Numbers;
use super::reclaim::{self, EARNING_PERIOD, Usage};
use super::rows::Rows;
use super::sites::{SiteId, Sites};
use hostprof_bpf::sched::{BEHIND_COUNT, FIXED_SITES, SITE_CLIENT_QUEUED, SITE_POOLED};
use hostprof_recording::{Entry, ThreadTick};
use std::collections::{HashMap, HashSet};
use std::time::Duration;

/// An amount waits while it is under this part of the tick's scale: the time that threads ran or
/// wanted to, taken as that of one thread at least and of `LARGEST_SCALE` at most.
const SMALL_PART: i64 = 400;
const LARGEST_SCALE: i64 = 16;
/// Once in this many ticks, a site writes all that has waited, and its histogram.
const EARLY_FLUSH_TICKS: usize = 20;
const FLUSH_TICKS: usize = 120;
const EARLY_TICKS: usize = 60;
/// A site that takes this part of the scale and twice its usual time has that tick's own histogram.
const SURGE_PART: i64 = 20;
/// Sites are retired no more often than this, and freed no sooner. By then their stacks have been read.
const REVIEW_PERIOD: Duration = Duration::from_millis(500);

pub struct Totals {
    rows: Rows,
    slots: Vec<Slot>,
    pub numbers: Numbers,
    interval_ns: i64,
    ticks: usize,
    /// The kernel's clock at the last reading, and at the last review.
    read_at: Duration,
    reviewed_at: Duration,
}

#[derive(Default)]
struct Slot {
    tenant: Option<Tenant>,
    clocks: [Clock; 3],
    /// Nanoseconds not yet written: asleep, in the run queue, on a CPU.
    unwritten: [i64; 3],
    count: u64,
    written_count: u64,
    /// The row's first word of `behind`, in which a rival keeps the client's delay.
    first_behind: u64,
    /// The counts at which `behind` and `latencies` were last written in full.
    behind_count: u64,
    latency_count: u64,
    written_behind: [u64; BEHIND_COUNT],
    latencies: Vec<u32>,
}

/// The site that has a slot.
struct Tenant {
    site: SiteId,
    is_rival: bool,
    is_retired: bool,
    usual_sleep: i64,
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
    pub fn new(programs: &Programs, interval: Duration) -> anyhow::Result<Self> {
        Ok(Self {
            rows: Rows::new(programs)?,
            slots: Vec::new(),
            numbers: Numbers::default(),
            interval_ns: interval.as_nanos() as i64,
            ticks: 0,
            read_at: Duration::ZERO,
            reviewed_at: Duration::ZERO,
        })
    }

    pub fn start(&mut self, sites: &Sites) {
        self.read(sites, true, &mut Vec::new());
        self.take_pooled_us();
        self.numbers = Numbers::default();
    }

    /// The time since the last call that went to a coarser site than its own.
    pub fn take_pooled_us(&mut self) -> u64 {
        let pooled = &mut self.slots[SITE_POOLED as usize];
        take_whole_microseconds(pooled.count, &mut pooled.written_count)
    }

    pub fn read(&mut self, sites: &Sites, last: bool, definitions: &mut Vec<Entry>) -> ThreadTick {
        let scale = self.advance(sites).clamp(self.interval_ns, self.interval_ns * LARGEST_SCALE);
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
            let least = if flush { 1000 } else { scale / SMALL_PART };
            match index as u32 {
                SITE_POOLED => {}
                SITE_CLIENT_QUEUED => {
                    let queued_us = take_whole_microseconds(slot.count, &mut slot.written_count);
                    output.tick.client_queued = (slot.count > 0).then_some(queued_us);
                }
                _ if tenant.is_rival => {
                    slot.write_rival(index, least.min(self.interval_ns / SMALL_PART), &mut output)
                }
                _ => slot.write_site(&self.rows, least, scale, flush, &mut output),
            }
        }
        let tick = output.tick;
        if reviews {
            leaving.into_iter().for_each(|index| self.slots[index].free(index, sites));
            self.retire(sites);
        }
        tick
    }

    /// Returns the nanoseconds that threads have since spent on a CPU or in the run queue.
    fn advance(&mut self, sites: &Sites) -> i64 {
        while sites.tenant(self.slots.len()).is_some() {
            self.slots.push(Slot::default());
        }
        let now_ns = monotonic_ns();
        let passed = Duration::from_nanos(now_ns) - self.read_at;
        self.read_at += passed;
        let fading = (-passed.div_duration_f64(EARNING_PERIOD)).exp();
        let mut busy = 0;
        for (index, slot) in self.slots.iter_mut().enumerate() {
            match &mut slot.tenant {
                Some(Tenant { usage, .. }) => usage.age += passed,
                None => slot.tenant = sites.tenant(index).map(|site| Tenant::new(site, sites)),
            }
            let Some(Tenant { usage, is_rival, .. }) = &mut slot.tenant else { continue };
            let [words @ .., count, first_behind] = self.rows.first_words(index);
            let gained = [0, 1, 2].map(|state| slot.clocks[state].advance(words[state], now_ns));
            slot.unwritten = [0, 1, 2].map(|state| slot.unwritten[state] + gained[state]);
            busy += gained[1] + gained[2];

            let delayed = (count - slot.count) + (first_behind - slot.first_behind);
            let used = if *is_rival { delayed as i64 } else { gained.iter().sum() };
            (slot.count, slot.first_behind) = (count, first_behind);
            usage.weight = usage.weight * fading + used as f64;
            usage.is_occupied = words.into_iter().any(Clock::is_open);
            let is_unused = used == 0 && !usage.is_occupied && !usage.age.is_zero();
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
        Self { site, is_rival: sites.is_rival(site.slot), is_retired: false, usual_sleep: 0, usage }
    }
}

impl Slot {
    fn write_rival(&mut self, index: usize, least: i64, output: &mut Output) {
        let Output { tick, numbers, sites, definitions } = output;
        for (total, written, rows) in [
            (self.count, &mut self.written_count, &mut tick.rivals),
            (self.first_behind, &mut self.written_behind[0], &mut tick.client_rivals),
        ] {
            if total - *written >= least as u64 {
                rows.push([
                    numbers.rival(sites.rival(index), definitions),
                    take_whole_microseconds(total, written),
                ]);
            }
        }
    }

    fn write_site(&mut self, rows: &Rows, least: i64, scale: i64, flush: bool, output: &mut Output) {
        let Output { tick, numbers, sites, definitions } = output;
        let Some(Tenant { site, usual_sleep, .. }) = &mut self.tenant else { return };
        let mut number = || numbers.site(sites, *site, definitions).expect("only we free a slot");
        let new_count = self.count - self.written_count;
        let [asleep, queued, running] = &mut self.unwritten;
        let surge = *asleep > (2 * *usual_sleep).max(scale / SURGE_PART);
        *usual_sleep += (*asleep - *usual_sleep) / 2;
        if *asleep >= least || (flush && new_count > 0) {
            tick.waits.push([number(), take_microseconds(asleep), new_count]);
            self.written_count = self.count;
        }
        if *queued + *running >= least {
            tick.running.push([number(), take_microseconds(running), take_microseconds(queued)]);
        }
        if self.count != self.behind_count && self.count == self.written_count {
            for (cause, written) in self.written_behind.iter_mut().enumerate() {
                let total = rows.behind(site.slot, cause);
                if (total - *written) * 1024 >= least as u64 {
                    tick.behind.push([number(), cause as u64, total * 1024 / 1000 - *written * 1024 / 1000]);
                    *written = total;
                }
            }
            if flush {
                self.behind_count = self.count;
            }
        }
        if (flush || surge) && self.count != self.latency_count {
            self.latency_count = self.count;
            tick.latencies.push((number(), rows.new_latencies(site.slot, &mut self.latencies)));
        }
    }

    /// After a flush. A rival leaves fractions of a microsecond, which the next site would take for waits.
    fn free(&mut self, index: usize, sites: &Sites) {
        self.tenant = None;
        (self.written_count, self.behind_count, self.latency_count) = (self.count, self.count, self.count);
        self.written_behind[0] = self.first_behind;
        sites.free(index);
    }
}

/// Leaves the fraction, or a debt from a reading that ran ahead, for the next tick.
fn take_microseconds(nanoseconds: &mut i64) -> u64 {
    let microseconds = (*nanoseconds / 1000).max(0);
    *nanoseconds -= microseconds * 1000;
    microseconds as u64
}

/// The same for a total that only grows.
fn take_whole_microseconds(total_ns: u64, written_ns: &mut u64) -> u64 {
    let microseconds = (total_ns - *written_ns) / 1000;
    *written_ns += microseconds * 1000;
    microseconds
}
