//! The thread time of some ticks, added up by site, stack and rival.

use foldhash::HashMap;
use hostprof_recording::{Behind, Histogram, Recording, Ticks, WaitKind};
use std::collections::BTreeMap;

const POOL_SAMPLES: f64 = 100.0;

#[derive(Clone, Default)]
pub struct SiteTally {
    pub asleep: f64,
    pub cpu: f64,
    pub queued: f64,
    pub count: u64,
    /// By `Behind`, less `Peer`. Together they are at most `asleep`.
    pub behind: [f64; Behind::Peer as usize],
}

/// Times are in seconds.
#[derive(Default)]
pub struct Tally {
    pub seconds: f64,
    pub sites: BTreeMap<usize, SiteTally>,
    /// Samples, scaled to the measured CPU time.
    pub cpu_stacks: BTreeMap<u64, f64>,
    pub rivals: BTreeMap<usize, f64>,
    pub client_queued: Option<f64>,
    pub client_rivals: BTreeMap<usize, f64>,
}

impl Tally {
    /// None if the scheduler was traced in none of the ticks.
    pub fn of(recording: &Recording, ticks: &[Ticks]) -> Option<Self> {
        let mut tally = Self::default();
        // Sorted only at the end: a tree's lookups were half of a long report's time.
        let (mut sites, mut cpu_stacks) = <(HashMap<usize, SiteTally>, HashMap<u64, f64>)>::default();
        let (mut full, mut open) = <(Pool, Pool)>::default();
        for (number, tick) in traced(recording, ticks) {
            tally.seconds += recording.seconds(number..number + 1);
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
                *tally.client_queued.get_or_insert(0.0) += seconds(us);
            }
            tick.cpu_stacks.iter().for_each(|[stack, count]| open.add(*stack, *count as f64));
            if open.samples >= POOL_SAMPLES {
                std::mem::replace(&mut full, std::mem::take(&mut open)).scale_into(&mut cpu_stacks);
            }
            for [rival, us] in tick.client_rivals.iter() {
                *tally.client_rivals.entry(*rival as usize).or_default() += seconds(*us);
            }
            for [rival, us] in tick.rivals.iter() {
                *tally.rivals.entry(*rival as usize).or_default() += seconds(*us);
            }
        }
        full.cpu += open.cpu;
        open.stacks.into_iter().for_each(|(stack, count)| full.add(stack, count));
        full.scale_into(&mut cpu_stacks);
        (tally.sites, tally.cpu_stacks) = (sites.into_iter().collect(), cpu_stacks.into_iter().collect());
        // A wait's holdups are known when it ends, and it may have begun before these ticks.
        for site in tally.sites.values_mut() {
            let held_up: f64 = site.behind.iter().sum();
            if held_up > site.asleep {
                site.behind = site.behind.map(|behind| behind * site.asleep / held_up);
            }
        }
        (tally.seconds > 0.0).then_some(tally)
    }
}

/// The CPU time and samples of neighbouring ticks. The rate of sampling changes, so the scale must
/// be local; but samples can come a tick late, and then a few must not stand for a whole tick.
#[derive(Default)]
struct Pool {
    cpu: f64,
    samples: f64,
    stacks: Vec<(u64, f64)>,
}

impl Pool {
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

/// What is recorded of each site and is not time.
#[derive(Default)]
pub struct Details {
    pub latencies: BTreeMap<usize, Histogram>,
    /// Samples by site and stack.
    pub wakers: BTreeMap<usize, BTreeMap<u64, f64>>,
}

impl Details {
    pub fn of(recording: &Recording, ticks: &[Ticks]) -> Self {
        let mut details = Self { wakers: Self::wakers(recording, ticks), ..Self::default() };
        for (_, tick) in traced(recording, ticks) {
            for (site, latencies) in &tick.latencies {
                details.latencies.entry(*site as usize).or_default().merge(latencies);
            }
        }
        details
    }

    pub fn wakers(recording: &Recording, ticks: &[Ticks]) -> BTreeMap<usize, BTreeMap<u64, f64>> {
        let mut sums = HashMap::<(u64, u64), f64>::default();
        for (_, tick) in traced(recording, ticks) {
            for [site, stack, samples] in tick.waker_stacks.iter() {
                *sums.entry((*site, *stack)).or_default() += *samples as f64;
            }
        }
        let mut wakers = BTreeMap::<_, BTreeMap<_, _>>::new();
        for ((site, stack), samples) in sums {
            wakers.entry(site as usize).or_default().insert(stack, samples);
        }
        wakers
    }
}

fn traced<'a>(
    recording: &'a Recording,
    ticks: &'a [Ticks],
) -> impl Iterator<Item = (usize, &'a hostprof_recording::ThreadTick)> {
    ticks
        .iter()
        .cloned()
        .flatten()
        .filter_map(|number| Some((number, recording.threads.get(number)?.as_ref()?)))
}

/// A thread that compacts or reclaims memory is held up, though it runs.
fn is_stall(kind: WaitKind) -> bool {
    matches!(kind, WaitKind::Compaction | WaitKind::Reclaim)
}

fn seconds(microseconds: u64) -> f64 {
    microseconds as f64 / 1e6
}
