//! Reads the kernel's rows whenever the way of tracing changes, and hands on each tick's amounts.

use super::amounts::{Amounts, COUNT, QUEUED, RUNNING};
use super::clock::monotonic_ns;
use super::estimate::{Account, Estimate, Span};
use super::load::Programs;
use super::rows::Rows;
use super::sites::Sites;
use crate::mapped::{Mapped, field};
use hostprof_bpf::sched::{Control, Meter};

/// Over a shorter time the kernel's totals are too coarse, as it adds to them at its own ticks.
const SHORTEST_ANCHOR_NS: u64 = 50_000_000;

pub struct Ledger {
    rows: Rows,
    meters: Mapped<Meter>,
    /// Each CPU's at the last reading.
    last_meters: Vec<Meter>,
    estimate: Estimate,
    pub span: Span,
    read_at_ns: u64,
    anchor: Option<Anchor>,
    /// The last pass over the threads.
    pub settled_at_ns: u64,
    cost: Cost,
}

struct Anchor {
    /// When the kernel's totals were last read.
    read_at_ns: u64,
    /// The later of the last tick, and the time from which they are used.
    since_ns: u64,
    has_rates: bool,
    sleeps: u64,
}

/// What tracing is reckoned to have cost in some time. All are nanoseconds.
#[derive(Clone, Copy, Debug, Default)]
pub struct Cost {
    pub length: f64,
    /// The target's time on a CPU.
    pub running: f64,
    pub switches: f64,
    /// The largest part of `switches` that fell on one CPU.
    pub on_busiest_cpu: f64,
    pub probes: f64,
}

/// The amounts of one tick.
pub struct Closed {
    /// By slot, with whether a thread is there.
    pub slots: Vec<(Amounts, bool)>,
    pub gap_ns: f64,
}

impl Cost {
    /// The share of its time that the worst hit process loses. The target may wander over idle CPUs.
    pub fn share(&self) -> f64 {
        let length = self.length.max(1.0);
        (self.on_busiest_cpu / length).max((self.switches + self.probes) / self.running.max(length))
    }

    pub fn share_of_probes(&self) -> f64 {
        self.probes / self.running.max(self.length).max(1.0)
    }
}

impl Ledger {
    pub fn new(programs: &Programs) -> anyhow::Result<Self> {
        Ok(Self {
            rows: Rows::new(programs)?,
            meters: Mapped::new(&programs.ebpf, "meters", programs.cpus)?,
            last_meters: vec![bytemuck::Zeroable::zeroed(); programs.cpus],
            estimate: Estimate::default(),
            span: Span::Whole,
            read_at_ns: monotonic_ns(),
            anchor: None,
            settled_at_ns: 0,
            cost: Cost::default(),
        })
    }

    /// Ends the current stretch, and begins one of this kind.
    pub fn turn(&mut self, sites: &Sites, next: Span) {
        let span = std::mem::replace(&mut self.span, next);
        let accounts = &mut self.estimate.accounts;
        while sites.tenant(accounts.len()).is_some() {
            accounts.push(Account::default());
        }
        let now_ns = monotonic_ns();
        let length = (now_ns - std::mem::replace(&mut self.read_at_ns, now_ns)) as f64;
        let mut cost = Cost { length, ..Cost::default() };
        let mut excess = Amounts::default();
        for (cpu, last) in self.last_meters.iter_mut().enumerate() {
            let now = self.meters.whole(cpu);
            let before = std::mem::replace(last, now);
            let switches = (now.switches - before.switches) as f64;
            cost.switches += switches;
            cost.on_busiest_cpu = cost.on_busiest_cpu.max(switches);
            cost.probes += (now.probes - before.probes) as f64;
            excess[COUNT] += (now.uncounted_sleeps - before.uncounted_sleeps) as f64;
            for (index, state) in [QUEUED, RUNNING].into_iter().enumerate() {
                excess[state] += now.excess[index].wrapping_sub(before.excess[index]).cast_signed() as f64;
            }
        }
        for (slot, account) in accounts.iter_mut().enumerate() {
            account.role = sites.role(slot);
            let reading = self.rows.read(slot, sites.is_rival(slot));
            cost.running += reading.gained[RUNNING];
            account.add(span, length, &reading);
        }
        self.estimate.add(span, length, &excess);
        if span != Span::Gap {
            self.cost.length += cost.length;
            self.cost.running += cost.running;
            self.cost.switches += cost.switches;
            self.cost.on_busiest_cpu += cost.on_busiest_cpu;
            self.cost.probes += cost.probes;
        }
    }

    /// Of the traced time since the last call, up to the last `turn`.
    pub fn take_cost(&mut self) -> Cost {
        std::mem::take(&mut self.cost)
    }

    /// Since the start: the nanoseconds that the programs on tracepoints cost, and the ticks of the timers.
    pub fn metered(&self) -> [u64; 2] {
        (0..self.last_meters.len()).fold([0; 2], |[ns, ticks], cpu| {
            let Meter { switches, probes, .. } = self.meters.whole(cpu);
            [ns + switches + probes, ticks + self.meters.get(cpu, field!(Meter, timer_ticks))]
        })
    }

    pub fn is_anchored(&self) -> bool {
        self.anchor.is_some()
    }

    /// Call it after a pass and a `turn`, before the first gap.
    pub fn drop_anchor(&mut self, sites: &Sites) {
        (0..self.estimate.accounts.len()).for_each(|slot| _ = self.rows.take_settled(slot));
        self.estimate.drop_anchor();
        let sleeps = sites.control.get(0, field!(Control, settled_sleeps));
        self.anchor = Some(Anchor {
            read_at_ns: self.settled_at_ns,
            since_ns: self.read_at_ns,
            has_rates: false,
            sleeps,
        });
    }

    /// Call it after a `turn`.
    pub fn close(&mut self, sites: &Sites) -> Closed {
        let gap_ns = self.estimate.gap_ns;
        self.anchor.take_if(|_| gap_ns == 0.0 && self.span == Span::Whole);
        let anchored_ns = self.anchor.as_mut().and_then(|anchor| {
            let length_ns = self.settled_at_ns - anchor.read_at_ns;
            if length_ns >= SHORTEST_ANCHOR_NS {
                for (slot, account) in self.estimate.accounts.iter_mut().enumerate() {
                    account.rates = self.rows.take_settled(slot).map(|ns| ns / length_ns as f64);
                }
                let sleeps = sites.control.get(0, field!(Control, settled_sleeps));
                let new_sleeps = sleeps.saturating_sub(std::mem::replace(&mut anchor.sleeps, sleeps));
                self.estimate.sleep_rate = new_sleeps as f64 / length_ns as f64;
                (anchor.read_at_ns, anchor.has_rates) = (self.settled_at_ns, true);
            }
            let since_ns = std::mem::replace(&mut anchor.since_ns, self.read_at_ns);
            anchor.has_rates.then_some((self.read_at_ns - since_ns) as f64)
        });
        let amounts = self.estimate.close(anchored_ns).into_iter();
        let occupancy = self.estimate.accounts.iter().map(|account| account.is_occupied);
        Closed { slots: amounts.zip(occupancy).collect(), gap_ns }
    }

    /// So that the slot's next site inherits no rates.
    pub fn clear(&mut self, slot: usize) {
        self.estimate.accounts[slot] = Account::default();
    }
}
