//! Sums the CPUs' rows into a tick. Small amounts wait for a later tick, which keeps the file
//! small and loses nothing.

use super::clock::Clock;
use super::load::Programs;
use super::sites::{Numbers, SiteId, Sites};
use crate::mapped::{Mapped, field};
use hostprof_bpf::sched::{BEHIND_COUNT, BUCKETS, FIRST_BUCKET, Row, SITE_CLIENT_QUEUED, first_row};
use hostprof_recording::{Entry, Histogram, ThreadTick};
use nix::time::{ClockId, clock_gettime};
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

pub struct Totals {
    rows: Rows,
    sites: Vec<SiteTotals>,
    pub numbers: Numbers,
    interval_ns: i64,
    ticks: usize,
    /// What our time namespace adds to the kernel's clock.
    clock_offset_ns: i64,
}

struct Rows {
    table: Mapped<Row>,
    cpus: usize,
}

#[derive(Default)]
struct SiteTotals {
    clocks: [Clock; 3],
    /// Nanoseconds not yet written: asleep, in the run queue, on a CPU.
    unwritten: [i64; 3],
    usual_sleep: i64,
    count: u64,
    written_count: u64,
    /// The counts at which `behind` and `latencies` were last written in full.
    behind_count: u64,
    latency_count: u64,
    behind_us: [u64; BEHIND_COUNT],
    latencies: Vec<u32>,
}

impl Totals {
    pub fn new(programs: &Programs, interval: Duration) -> anyhow::Result<Self> {
        let Programs { ebpf, cpus, .. } = programs;
        let table = Mapped::new(ebpf, "rows", first_row(*cpus))?;
        Ok(Self {
            rows: Rows { table, cpus: *cpus },
            sites: Vec::new(),
            numbers: Numbers::default(),
            interval_ns: interval.as_nanos() as i64,
            ticks: 0,
            clock_offset_ns: time_namespace_offset().unwrap_or(0),
        })
    }

    pub fn sites_in_use(&self) -> usize {
        self.sites.len()
    }

    pub fn start(&mut self, sites: &Sites) {
        self.read(sites, true, &mut Vec::new());
        self.numbers = Numbers::default();
    }

    pub fn read(&mut self, sites: &Sites, last: bool, definitions: &mut Vec<Entry>) -> ThreadTick {
        let scale = self.advance(sites).clamp(self.interval_ns, self.interval_ns * LARGEST_SCALE);
        self.ticks += 1;
        let period = if self.ticks <= EARLY_TICKS { EARLY_FLUSH_TICKS } else { FLUSH_TICKS };
        let mut tick = ThreadTick::default();
        for (index, totals) in self.sites.iter_mut().enumerate() {
            // Sites take turns, so that no tick is much larger than the others.
            let flush = last || (self.ticks + index).is_multiple_of(period);
            let least = if flush { 1000 } else { scale / SMALL_PART };
            let new_count = totals.count - totals.written_count;
            if index == SITE_CLIENT_QUEUED as usize {
                totals.written_count += new_count / 1000 * 1000;
                tick.client_queued = (totals.count > 0).then_some(new_count / 1000);
                continue;
            }
            if sites.is_rival(index) {
                if new_count >= least.min(self.interval_ns / SMALL_PART) as u64 {
                    totals.written_count += new_count / 1000 * 1000;
                    tick.rivals
                        .push([self.numbers.rival(sites, SiteId(index), definitions), new_count / 1000]);
                }
                continue;
            }
            let mut number = || self.numbers.site(sites, SiteId(index), definitions);
            let [asleep, queued, running] = &mut totals.unwritten;
            let surge = *asleep > (2 * totals.usual_sleep).max(scale / SURGE_PART);
            totals.usual_sleep += (*asleep - totals.usual_sleep) / 2;
            if *asleep >= least || (flush && new_count > 0) {
                tick.waits.push([number(), take_microseconds(asleep), new_count]);
                totals.written_count = totals.count;
            }
            if *queued + *running >= least {
                tick.running.push([number(), take_microseconds(running), take_microseconds(queued)]);
            }
            if totals.count != totals.behind_count && totals.count == totals.written_count {
                for (cause, written) in totals.behind_us.iter_mut().enumerate() {
                    let total_us = self.rows.sum(index, |row| self.rows.behind(row, cause)) * 1024 / 1000;
                    if (total_us - *written) * 1000 >= least as u64 {
                        tick.behind.push([number(), cause as u64, total_us - *written]);
                        *written = total_us;
                    }
                }
                if flush {
                    totals.behind_count = totals.count;
                }
            }
            if (flush || surge) && totals.count != totals.latency_count {
                totals.latency_count = totals.count;
                tick.latencies.push((number(), self.rows.new_latencies(index, &mut totals.latencies)));
            }
        }
        tick
    }

    /// Returns the nanoseconds that threads have since spent on a CPU or in the run queue.
    fn advance(&mut self, sites: &Sites) -> i64 {
        while sites.is_ready(self.sites.len()) {
            self.sites.push(SiteTotals::default());
        }
        let now = clock_gettime(ClockId::CLOCK_MONOTONIC).expect("Linux has a monotonic clock");
        let now_ns = (Duration::from(now).as_nanos() as i64 - self.clock_offset_ns) as u64;
        let (rows, mut busy) = (&self.rows, 0);
        for (index, totals) in self.sites.iter_mut().enumerate() {
            // One visit to each CPU's row, of which a large host has more than its caches hold.
            let mut words = [0u64; 3];
            totals.count = rows.sum(index, |row| {
                for (state, word) in words.iter_mut().enumerate() {
                    *word = word.wrapping_add(rows.table.get(row, field!(Row, clocks).at(state)));
                }
                rows.table.get(row, field!(Row, count))
            });
            for (state, clock) in totals.clocks.iter_mut().enumerate() {
                let gained = clock.advance(words[state], now_ns);
                totals.unwritten[state] += gained;
                busy += if state > 0 { gained } else { 0 };
            }
        }
        busy
    }
}

impl Rows {
    fn of_site(&self, site: usize) -> impl Iterator<Item = usize> {
        (0..self.cpus).map(move |cpu| first_row(cpu) + site)
    }

    fn sum(&self, site: usize, value: impl FnMut(usize) -> u64) -> u64 {
        self.of_site(site).map(value).fold(0, u64::wrapping_add)
    }

    fn behind(&self, row: usize, cause: usize) -> u64 {
        self.table.get(row, field!(Row, behind).at(cause))
    }

    fn new_latencies(&self, site: usize, written: &mut Vec<u32>) -> Histogram {
        let mut totals = vec![0u32; BUCKETS];
        for row in self.of_site(site) {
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

/// Leaves the fraction, or a debt from a reading that ran ahead, for the next tick.
fn take_microseconds(nanoseconds: &mut i64) -> u64 {
    let microseconds = (*nanoseconds / 1000).max(0);
    *nanoseconds -= microseconds * 1000;
    microseconds as u64
}

fn time_namespace_offset() -> Option<i64> {
    let offsets = std::fs::read_to_string("/proc/self/timens_offsets").ok()?;
    let mut parts =
        offsets.strip_prefix("monotonic")?.split_whitespace().map(|part| part.parse::<i64>().ok());
    Some(parts.next()?? * 1_000_000_000 + parts.next()??)
}
