//! Each CPU's share of each site's totals, added up.

use super::load::Programs;
use crate::mapped::{Mapped, field};
use hostprof_bpf::sched::{BUCKETS, FIRST_BUCKET, Row, first_row};
use hostprof_recording::Histogram;

pub struct Rows {
    table: Mapped<Row>,
    cpus: usize,
}

impl Rows {
    pub fn new(Programs { ebpf, cpus, .. }: &Programs) -> anyhow::Result<Self> {
        Ok(Self { table: Mapped::new(ebpf, "rows", first_row(*cpus))?, cpus: *cpus })
    }

    fn of_slot(&self, slot: usize) -> impl Iterator<Item = usize> {
        (0..self.cpus).map(move |cpu| first_row(cpu) + slot)
    }

    /// The three clock words, the count and the first of `behind`, which share a cache line. A large
    /// host has more rows than its caches hold.
    pub fn first_words(&self, slot: usize) -> [u64; 5] {
        self.of_slot(slot).fold([0; 5], |sums, row| {
            let [asleep, queued, running] =
                [0, 1, 2].map(|state| self.table.get(row, field!(Row, clocks).at(state)));
            let count = self.table.get(row, field!(Row, count));
            let words = [asleep, queued, running, count, self.table.get(row, field!(Row, behind).at(0))];
            std::array::from_fn(|word| sums[word].wrapping_add(words[word]))
        })
    }

    pub fn behind(&self, slot: usize, cause: usize) -> u64 {
        self.of_slot(slot).map(|row| self.table.get(row, field!(Row, behind).at(cause))).sum()
    }

    /// The waits that are not in `written`, which is brought up to date.
    pub fn new_latencies(&self, slot: usize, written: &mut Vec<u32>) -> Histogram {
        let mut totals = vec![0u32; BUCKETS];
        for row in self.of_slot(slot) {
            let counts = self.table.get(row, field!(Row, latencies));
            totals.iter_mut().zip(counts).for_each(|(total, count)| *total = total.wrapping_add(count));
        }
        written.resize(BUCKETS, 0);
        let mut histogram = Histogram::default();
        for (bucket, (total, written)) in totals.iter().zip(&*written).enumerate() {
            if total != written {
                histogram.add(FIRST_BUCKET + bucket, total.wrapping_sub(*written).into());
            }
        }
        *written = totals;
        histogram
    }
}
