//! The thread time of some ticks, added up by site, stack and rival.

use super::scatter::{Deviations, Scatter, State};
use super::statement_totals::StatementTotals;
use foldhash::HashMap;
use hostprof_recording::{Behind, Histogram, Recording, ThreadTick, Ticks, WaitKind};
use std::collections::BTreeMap;

/// CPU samples are scaled to the measured CPU time in batches of at least this many.
const BATCH_SAMPLES: f64 = 100.0;
/// The recorder writes each site's histogram at least once in this many ticks.
const LATEST_HISTOGRAM_TICKS: usize = 120;

#[derive(Clone, Default)]
pub struct SiteTotals {
    pub asleep: f64,
    pub cpu: f64,
    pub queued: f64,
    pub count: u64,
    /// The parts of `asleep` in which the waking thread was itself held up, indexed by `Behind`.
    pub behind: [f64; Behind::Peer as usize],
}

/// Times are in seconds.
#[derive(Default)]
pub struct ThreadTotals {
    pub seconds: f64,
    pub sites: BTreeMap<usize, SiteTotals>,
    /// Samples, scaled to the measured CPU time.
    pub cpu_stacks: BTreeMap<u64, f64>,
    /// How many samples those are.
    pub cpu_samples: f64,
    pub rivals: BTreeMap<usize, f64>,
    pub client_queued: Option<f64>,
    pub client_rivals: BTreeMap<usize, f64>,
    /// The lengths of each site's waits.
    pub latencies: BTreeMap<usize, Histogram>,
    /// Samples of the threads that ended each site's waits, by site and stack.
    pub wakers: BTreeMap<usize, BTreeMap<u64, f64>>,
    pub scatter: Scatter,
    /// Empty until `Threads` adds them.
    pub statements: StatementTotals,
}

impl ThreadTotals {
    /// None if the scheduler was traced in none of the ticks.
    pub fn of(recording: &Recording, ticks: &[Ticks]) -> Option<Self> {
        let mut totals = Self::times_only(recording, ticks)?;
        let mut wakers = HashMap::<(u64, u64), f64>::default();
        for (number, tick) in traced(recording, ticks) {
            totals.scatter.add(&tick, recording.seconds(number..number + 1));
            for (site, latencies) in &tick.latencies {
                totals.latencies.entry(*site as usize).or_default().merge(latencies);
            }
            for [site, stack, samples] in tick.waker_stacks.iter() {
                *wakers.entry((*site, *stack)).or_default() += *samples as f64;
            }
        }
        let next_starts = ticks.iter().skip(1).map(|ticks| ticks.start).chain([recording.ticks().end]);
        for (ticks, next_start) in ticks.iter().zip(next_starts) {
            totals.add_late_latencies(recording, ticks, next_start);
        }
        for ((site, stack), samples) in wakers {
            totals.wakers.entry(site as usize).or_default().insert(stack, samples);
        }
        Some(totals)
    }

    /// A site with few waits writes their histogram late. One that follows `ticks` counts if most of it is theirs.
    fn add_late_latencies(&mut self, recording: &Recording, ticks: &Ticks, before_tick: usize) {
        let later = ticks.end..before_tick.min(ticks.end + LATEST_HISTOGRAM_TICKS);
        if later.is_empty() {
            return;
        }
        let mut unwritten = HashMap::<u64, u64>::default();
        let last = ticks.end.saturating_sub(LATEST_HISTOGRAM_TICKS).max(ticks.start)..ticks.end;
        for (_, tick) in recording.threads.within(last) {
            for [site, _, count] in tick.waits.iter() {
                let waits = unwritten.entry(*site).or_default();
                *waits = waits.saturating_add(*count);
            }
            tick.latencies.iter().for_each(|(site, _)| _ = unwritten.remove(site));
        }
        for (site, latencies) in recording.threads.within(later).flat_map(|(_, tick)| tick.latencies) {
            if unwritten.remove(&site).is_some_and(|waits| waits >= latencies.count().div_ceil(2)) {
                self.latencies.entry(site as usize).or_default().merge(&latencies);
            }
        }
    }

    /// The standard error that slices give to a sum of seconds asleep at some sites. None if all was traced.
    pub fn error_of_sleeps(&self, parts: impl Iterator<Item = (usize, f64)>) -> Option<f64> {
        let mut sum = Deviations::default();
        for (site, seconds) in parts.filter(|(_, seconds)| *seconds > 0.0) {
            sum.add(
                self.scatter.of(site, State::Asleep),
                seconds / self.sites.get(&site)?.asleep.max(seconds),
            );
        }
        self.scatter.error(sum).filter(|error| *error > 0.0)
    }

    /// Leaves `latencies`, `wakers` and `scatter` empty.
    pub fn times_only(recording: &Recording, ticks: &[Ticks]) -> Option<Self> {
        let mut totals = Self::default();
        // Hash maps, sorted at the end: lookups in a tree would take half of a long report's time.
        let (mut sites, mut cpu_stacks) = <(HashMap<usize, SiteTotals>, HashMap<u64, f64>)>::default();
        let (mut full, mut open) = <(Batch, Batch)>::default();
        for (number, tick) in traced(recording, ticks) {
            totals.seconds += recording.seconds(number..number + 1);
            for [site, us, count] in tick.waits.iter() {
                let site = sites.entry(*site as usize).or_default();
                site.asleep += seconds(*us);
                site.count = site.count.saturating_add(*count);
            }
            for [number, cpu_us, queued_us] in tick.running.iter() {
                let site = sites.entry(*number as usize).or_default();
                site.queued += seconds(*queued_us);
                if is_stall(recording.sites[*number as usize].kind) {
                    site.asleep += seconds(*cpu_us);
                } else {
                    site.cpu += seconds(*cpu_us);
                    open.cpu += seconds(*cpu_us);
                }
            }
            for [site, cause, us] in tick.behind.iter() {
                if let Some(behind) = sites.entry(*site as usize).or_default().behind.get_mut(*cause as usize)
                {
                    *behind += seconds(*us);
                }
            }
            if let Some(us) = tick.client_queued {
                *totals.client_queued.get_or_insert(0.0) += seconds(us);
            }
            tick.cpu_stacks.iter().for_each(|[stack, count]| open.add(*stack, *count as f64));
            totals.cpu_samples += tick.cpu_stacks.iter().map(|[_, count]| *count as f64).sum::<f64>();
            if open.samples >= BATCH_SAMPLES {
                std::mem::replace(&mut full, std::mem::take(&mut open)).scale_into(&mut cpu_stacks);
            }
            for [rival, us] in tick.client_rivals.iter() {
                *totals.client_rivals.entry(*rival as usize).or_default() += seconds(*us);
            }
            for [rival, us] in tick.rivals.iter() {
                *totals.rivals.entry(*rival as usize).or_default() += seconds(*us);
            }
        }
        full.cpu += open.cpu;
        open.stacks.into_iter().for_each(|(stack, count)| full.add(stack, count));
        full.scale_into(&mut cpu_stacks);
        (totals.sites, totals.cpu_stacks) = (sites.into_iter().collect(), cpu_stacks.into_iter().collect());
        // A wait's holdups are known when it ends, and it may have begun before these ticks.
        for site in totals.sites.values_mut() {
            let held_up: f64 = site.behind.iter().sum();
            if held_up > site.asleep {
                site.behind = site.behind.map(|behind| behind * site.asleep / held_up);
            }
        }
        (totals.seconds > 0.0).then_some(totals)
    }
}

/// The CPU time and samples of neighbouring ticks. The rate of sampling changes, so the scale must
/// be local; but samples can come a tick late, and then a few must not stand for a whole tick.
#[derive(Default)]
struct Batch {
    cpu: f64,
    samples: f64,
    stacks: Vec<(u64, f64)>,
}

impl Batch {
    fn add(&mut self, stack: u64, count: f64) {
        self.samples += count;
        self.stacks.push((stack, count));
    }

    fn scale_into(self, seconds: &mut HashMap<u64, f64>) {
        for (stack, count) in self.stacks {
            *seconds.entry(stack).or_default() += self.cpu * count / self.samples.max(1.0);
        }
    }
}

fn traced<'a>(recording: &'a Recording, ticks: &'a [Ticks]) -> impl Iterator<Item = (usize, ThreadTick)> {
    ticks.iter().flat_map(|ticks| recording.threads.within(ticks.clone()))
}

/// A thread that compacts or reclaims memory is held up, though it runs.
fn is_stall(kind: WaitKind) -> bool {
    matches!(kind, WaitKind::Compaction | WaitKind::Reclaim)
}

fn seconds(microseconds: u64) -> f64 {
    microseconds as f64 / 1e6
}
