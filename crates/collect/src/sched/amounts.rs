//! All that is added up for one site, as one row of numbers, so that it can be scaled as a whole.

use hostprof_bpf::sched::BEHIND_COUNT;
use std::ops::{Index, IndexMut};

/// Nanoseconds in each state. These come first, in the kernel's order.
pub const ASLEEP: usize = 0;
pub const QUEUED: usize = 1;
pub const RUNNING: usize = 2;
/// The rest are in the units of the kernel's `Row` and `Detail`.
pub const COUNT: usize = 3;
pub const ENDED: usize = 4;
pub const BEHIND: usize = 5;
pub const LATENCIES: usize = BEHIND + BEHIND_COUNT;

/// It is as long as it has to be, since most sites have no waits in most ticks.
#[derive(Clone, Debug, Default)]
pub struct Amounts(Vec<f64>);

impl Amounts {
    pub fn add(&mut self, more: &Self, factor: f64) {
        for (index, amount) in more.0.iter().enumerate().rev().filter(|(_, amount)| **amount != 0.0) {
            self[index] += amount * factor;
        }
    }

    /// The count of waits, and their histogram.
    pub fn scale_counts(&mut self, factor: f64) {
        let counts =
            self.0.iter_mut().enumerate().filter(|(index, _)| *index == COUNT || *index >= LATENCIES);
        counts.for_each(|(_, count)| *count *= factor);
    }

    /// Takes the whole multiples of `unit`. It leaves the fraction, or a debt from a reading that ran ahead.
    pub fn take(&mut self, index: usize, unit: f64) -> u64 {
        let units = (self[index] / unit).floor().max(0.0);
        if units > 0.0 {
            self[index] -= units * unit;
        }
        units as u64
    }
}

impl Index<usize> for Amounts {
    type Output = f64;

    fn index(&self, index: usize) -> &f64 {
        self.0.get(index).unwrap_or(&0.0)
    }
}

impl IndexMut<usize> for Amounts {
    fn index_mut(&mut self, index: usize) -> &mut f64 {
        self.0.resize(self.0.len().max(index + 1), 0.0);
        &mut self.0[index]
    }
}
