//! Each CPU's share of each site's totals, added up, as what has been gained between two readings.

use super::amounts::{Amounts, BEHIND, COUNT, ENDED, LATENCIES};
use super::clock::{Clock, monotonic_ns};
use super::load::{Programs, shards};
use crate::mapped::{Mapped, field};
use bytemuck::Zeroable;
use hostprof_bpf::sched::{Detail, Row, SHARD_ROWS, first_row};

pub struct Rows {
    table: Mapped<Row>,
    details: Mapped<Detail>,
    cpus: usize,
    last: Vec<Last>,
}

/// A slot's totals at the last reading.
#[derive(Default)]
struct Last {
    clocks: [Clock; 3],
    count: u64,
    detail: Option<Box<Detail>>,
    settled: [u64; 2],
    read_at_ns: Option<u64>,
}

#[derive(Default)]
pub struct Reading {
    pub gained: Amounts,
    /// Since the slot's last reading, if it has had one.
    pub length_ns: Option<u64>,
    pub sleepers: i64,
    /// A thread is at the site, in any state.
    pub is_occupied: bool,
}

impl Rows {
    pub fn new(Programs { ebpf, cpus, .. }: &Programs) -> anyhow::Result<Self> {
        Ok(Self {
            table: Mapped::new(ebpf, "rows", first_row(*cpus))?,
            details: Mapped::new(ebpf, "details", shards(*cpus) * SHARD_ROWS)?,
            cpus: *cpus,
            last: Vec::new(),
        })
    }

    pub fn read(&mut self, slot: usize, is_rival: bool) -> Reading {
        self.last.resize_with(self.last.len().max(slot + 1), Last::default);
        let (mut words, mut count) = ([0u64; 3], 0u64);
        for row in (0..self.cpus).map(|cpu| self.table.whole(first_row(cpu) + slot)) {
            words = std::array::from_fn(|state| words[state].wrapping_add(row.clocks[state]));
            count += row.count;
        }
        // On a large host, reading all slots takes a good part of a slice.
        let now_ns = monotonic_ns();
        let mut gained = Amounts::default();
        let last = &mut self.last[slot];
        let new_count = count - std::mem::replace(&mut last.count, count);
        if new_count > 0 {
            gained[COUNT] = new_count as f64;
        }
        for (state, word) in words.into_iter().enumerate() {
            match last.clocks[state].advance(word, now_ns) {
                0 => {}
                nanoseconds => gained[state] = nanoseconds as f64,
            }
        }
        let length_ns = last.read_at_ns.replace(now_ns).map(|then| now_ns - then);
        if new_count > 0 || is_rival {
            self.read_detail(slot, &mut gained);
        }
        let open = words.map(Clock::open);
        Reading { gained, length_ns, sleepers: open[0], is_occupied: open != [0; 3] }
    }

    fn read_detail(&mut self, slot: usize, gained: &mut Amounts) {
        let mut sum = Detail::zeroed();
        for part in (0..shards(self.cpus)).map(|shard| self.details.whole(shard * SHARD_ROWS + slot)) {
            sum.ended += part.ended;
            sum.behind.iter_mut().zip(part.behind).for_each(|(sum, part)| *sum += part);
            sum.latencies
                .iter_mut()
                .zip(part.latencies)
                .for_each(|(sum, part)| *sum = sum.wrapping_add(part));
        }
        let last = self.last[slot].detail.get_or_insert_with(|| Box::new(Detail::zeroed()));
        let last = std::mem::replace(&mut **last, sum);
        for (bucket, (now, before)) in sum.latencies.into_iter().zip(last.latencies).enumerate().rev() {
            if now != before {
                gained[LATENCIES + bucket] = now.wrapping_sub(before).into();
            }
        }
        for (cause, (now, before)) in sum.behind.into_iter().zip(last.behind).enumerate() {
            gained[BEHIND + cause] = (now - before) as f64;
        }
        gained[ENDED] = (sum.ended - last.ended) as f64;
    }

    /// The kernel's own count since the last call: nanoseconds in the run queue, and on a CPU.
    pub fn take_settled(&mut self, slot: usize) -> [f64; 2] {
        let now = self.details.get(slot, field!(Detail, settled));
        let before = std::mem::replace(&mut self.last[slot].settled, now);
        [0, 1].map(|state| now[state].wrapping_sub(before[state]) as f64)
    }
}
