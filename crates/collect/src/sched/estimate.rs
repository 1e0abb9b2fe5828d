//! Fills the gaps between slices. A tick has what was timed in it and, for the rest of its length,
//! the rates that its slices saw. The kernel's own totals then take the place of the CPU and
//! run-queue times, and the sleeps make up the difference, since a thread is always in some state.

use super::amounts::{ASLEEP, Amounts, BEHIND, COUNT, ENDED, LATENCIES, QUEUED, RUNNING};
use super::rows::Reading;

/// A tick whose slices stand for less time than this draws on earlier ones too.
const LEAST_POOL_NS: f64 = 200e6;
/// What is left, at each tick with a slice, of the sums from which a site's unseen ends are judged.
const FADING: f64 = 0.9;
const MOST_UNSEEN_ENDS: f64 = 4.0;
const BRIEF_WAIT_NS: f64 = 2e6;
const STATES: [usize; 3] = [ASLEEP, QUEUED, RUNNING];

/// How a stretch of time was traced.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Span {
    /// It stands for itself alone: tracing was cheap, or something had happened.
    #[default]
    Whole,
    /// It was chosen at random from so many times its length.
    Slice(f64),
    Gap,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Role {
    #[default]
    Wait,
    /// Compaction or reclaim, whose time the kernel counts as the thread's own.
    Stall,
    Rival,
    /// hostprof as a rival. It works when slices begin, so they would overstate it.
    OwnRival,
    ClientQueue,
    Other,
}

#[derive(Default)]
struct Sums {
    /// Since the last tick: all that was traced, and the slices by their weights.
    timed: Amounts,
    sliced: Amounts,
    /// The slices that gaps are filled from.
    pool: Amounts,
    /// By state: the time in gaps, had each thread stayed where it was last seen.
    stale: [f64; 3],
    /// The part of `timed` in the run queue and on a CPU from before the kernel's totals were taken up.
    unanchored: [f64; 2],
}

#[derive(Default)]
pub struct Account {
    pub role: Role,
    pub is_occupied: bool,
    /// By the kernel's own count: threads in the run queue and on a CPU, on average.
    pub rates: [f64; 2],
    sums: Sums,
    /// The fewest threads that were found asleep here, in this tick and in the one before with any.
    fewest: [Option<i64>; 2],
    /// In recent slices: the time asleep that could have ended, and the time that did.
    ends: [f64; 2],
}

#[derive(Default)]
pub struct Estimate {
    pub accounts: Vec<Account>,
    /// What tracing counts and the kernel does not, in the run queue and on a CPU. Its count is of
    /// the sleeps that no site counts.
    excess: Sums,
    unanchored_sleeps: f64,
    /// By the kernel's own count: sleeps a nanosecond.
    pub sleep_rate: f64,
    pub gap_ns: f64,
    sliced_ns: f64,
    pool_ns: f64,
}

impl Sums {
    fn add(&mut self, span: Span, gained: &Amounts, factor: f64) {
        match span {
            Span::Whole => self.timed.add(gained, 1.0),
            Span::Slice(weight) => {
                self.timed.add(gained, factor);
                self.sliced.add(gained, factor * weight);
            }
            Span::Gap => self.stale = STATES.map(|state| self.stale[state] + gained[state] * factor),
        }
    }

    fn renew_pool(&mut self, kept: f64) {
        let earlier = std::mem::replace(&mut self.pool, std::mem::take(&mut self.sliced));
        if kept > 0.0 {
            self.pool.add(&earlier, kept);
        }
    }

    /// The part of `whole` in the run queue and on a CPU that the kernel's totals cover.
    fn anchored(&self, whole: &Amounts) -> [f64; 2] {
        [whole[QUEUED] - self.unanchored[0], whole[RUNNING] - self.unanchored[1]]
    }
}

impl Account {
    pub fn add(&mut self, span: Span, length_ns: f64, reading: &Reading) {
        let is_own = self.role == Role::OwnRival && span != Span::Gap;
        // Slots are read one after another, which takes longer after a slice than before it.
        let factor = reading.length_ns.map_or(1.0, |own_ns| length_ns / own_ns.max(1) as f64);
        self.sums.add(if is_own { Span::Whole } else { span }, &reading.gained, factor);
        self.is_occupied = reading.is_occupied;
        self.fewest[0] = Some(reading.sleepers.min(self.fewest[0].unwrap_or(i64::MAX)));
    }

    /// Threads that slept here all along.
    fn steady_sleepers(&self) -> f64 {
        self.fewest.map(|fewest| fewest.unwrap_or(0)).into_iter().min().unwrap_or(0).max(0) as f64
    }

    fn fill(&self, part_of_pool: f64) -> Amounts {
        let mut filled = Amounts::default();
        filled.add(&self.sums.pool, part_of_pool);
        // What a wait was behind shows at its end, and a slice cuts some ends off.
        if self.role == Role::Wait && self.ends[1] > 0.0 {
            let factor = (self.ends[0] / self.ends[1]).clamp(1.0, MOST_UNSEEN_ENDS);
            (BEHIND..LATENCIES).for_each(|cause| filled[cause] *= factor);
        }
        filled
    }
}

impl Estimate {
    /// Once for each stretch, besides `Account::add` for each site.
    pub fn add(&mut self, span: Span, length_ns: f64, excess: &Amounts) {
        self.excess.add(span, excess, 1.0);
        match span {
            Span::Whole => {}
            Span::Slice(weight) => self.sliced_ns += length_ns * weight,
            Span::Gap => self.gap_ns += length_ns,
        }
    }

    /// The kernel's totals cover the time from here on.
    pub fn drop_anchor(&mut self) {
        let waits: f64 = self.slots(Role::Wait).map(|(_, account)| account.sums.timed[COUNT]).sum();
        self.unanchored_sleeps = waits + self.excess.timed[COUNT];
        for sums in self.accounts.iter_mut().map(|account| &mut account.sums).chain([&mut self.excess]) {
            sums.unanchored = [sums.timed[QUEUED], sums.timed[RUNNING]];
        }
    }

    /// Gives each slot's amounts since the last call. The accounts' `rates` hold for the last `anchored_ns`.
    pub fn close(&mut self, anchored_ns: Option<f64>) -> Vec<Amounts> {
        let (gap_ns, sliced_ns) = (std::mem::take(&mut self.gap_ns), std::mem::take(&mut self.sliced_ns));
        if sliced_ns > 0.0 {
            let kept = ((LEAST_POOL_NS - sliced_ns) / self.pool_ns.max(1.0)).clamp(0.0, 1.0);
            self.pool_ns = sliced_ns + self.pool_ns * kept;
            self.excess.renew_pool(kept);
            for account in &mut self.accounts {
                let sliced = &account.sums.sliced;
                let new = [sliced[ASLEEP] - account.steady_sleepers() * sliced_ns, sliced[ENDED]];
                account.ends = [0, 1].map(|sum| account.ends[sum] * FADING + new[sum]);
                account.sums.renew_pool(kept);
            }
        }
        let part_of_pool = gap_ns / self.pool_ns.max(1.0);
        let mut amounts: Vec<_> =
            self.accounts.iter_mut().map(|it| std::mem::take(&mut it.sums.timed)).collect();
        let mut excess = std::mem::take(&mut self.excess.timed);
        if gap_ns > 0.0 {
            let mut filled: Vec<_> = self.accounts.iter().map(|account| account.fill(part_of_pool)).collect();
            self.fit_lifetimes(&mut filled);
            if let Some(anchored_ns) = anchored_ns {
                let timed = self.waits(&amounts) + excess[COUNT] - self.unanchored_sleeps;
                let estimated = self.waits(&filled) + self.excess.pool[COUNT] * part_of_pool;
                self.fit_counts(&mut filled, self.sleep_rate * anchored_ns - timed, estimated);
            }
            amounts.iter_mut().zip(&filled).for_each(|(amounts, filled)| amounts.add(filled, 1.0));
            excess.add(&self.excess.pool, part_of_pool);
            if let Some(anchored_ns) = anchored_ns {
                let surplus = self.anchor(&mut amounts, self.excess.anchored(&excess), anchored_ns);
                self.give_to_sleeps(&mut amounts, &filled, surplus, gap_ns);
                self.fit_rivals(&mut amounts, &filled);
            }
        }
        (self.excess.unanchored, self.unanchored_sleeps) = ([0.0; 2], 0.0);
        for account in &mut self.accounts {
            (account.sums.unanchored, account.sums.stale) = ([0.0; 2], [0.0; 3]);
            if sliced_ns > 0.0 || gap_ns == 0.0 {
                account.fewest = [None, account.fewest[0]];
            }
        }
        amounts
    }

    fn slots(&self, role: Role) -> impl Iterator<Item = (usize, &Account)> {
        self.accounts.iter().enumerate().filter(move |(_, account)| account.role == role)
    }

    fn waits(&self, amounts: &[Amounts]) -> f64 {
        self.slots(Role::Wait).map(|(slot, _)| amounts[slot][COUNT]).sum()
    }

    /// Threads start and end in gaps too, and those events are always seen. So the stale times add up to
    /// the right total, and the states in which the estimate is furthest from them make up the difference.
    fn fit_lifetimes(&self, filled: &mut [Amounts]) {
        let places = || {
            let slots = self.slots(Role::Wait).chain(self.slots(Role::Stall));
            slots.flat_map(|(slot, account)| STATES.map(|state| (slot, state, account.sums.stale[state])))
        };
        let lack = |(slot, state, stale_ns): (usize, usize, f64)| stale_ns - filled[slot][state];
        let lacking: f64 = places().map(lack).sum();
        let alike: Vec<_> =
            places().map(|place| (place, lack(place))).filter(|(_, ns)| ns * lacking > 0.0).collect();
        let part = lacking / alike.iter().map(|(_, ns)| ns).sum::<f64>();
        for ((slot, state, _), ns) in alike {
            filled[slot][state] += ns * part;
        }
    }

    /// Tracing slows the target, so its slices have fewer waits than the gaps between them.
    fn fit_counts(&self, filled: &mut [Amounts], sleeps: f64, estimated_sleeps: f64) {
        if estimated_sleeps > 0.0 {
            let factor = (sleeps / estimated_sleeps).clamp(0.0, MOST_UNSEEN_ENDS);
            self.slots(Role::Wait).for_each(|(slot, _)| filled[slot].scale_counts(factor));
        }
    }

    /// Returns the time that the slices had put in the run queue and on a CPU, less what is there now.
    fn anchor(&self, amounts: &mut [Amounts], mut excess: [f64; 2], anchored_ns: f64) -> f64 {
        for (slot, account) in self.slots(Role::Stall) {
            let own = account.sums.anchored(&amounts[slot]);
            excess = [excess[0] - own[0], excess[1] - own[1]];
        }
        let total = |state: usize| self.slots(Role::Wait).map(|(_, it)| it.rates[state]).sum::<f64>();
        let totals = [total(0), total(1)];
        let mut surplus = 0.0;
        for (slot, account) in self.slots(Role::Wait) {
            let estimated = account.sums.anchored(&amounts[slot]);
            for (index, state) in [QUEUED, RUNNING].into_iter().enumerate() {
                // The time that waking takes goes by how much a thread runs, even one that never queues.
                let by = if excess[index] < 0.0 { index } else { 1 };
                let part = account.rates[by] / totals[by].max(f64::MIN_POSITIVE);
                let change =
                    (account.rates[index] * anchored_ns + excess[index] * part).max(0.0) - estimated[index];
                if change != 0.0 {
                    amounts[slot][state] += change;
                    surplus -= change;
                }
            }
        }
        for (slot, account) in self.slots(Role::ClientQueue) {
            // The kernel misses the time that waking takes, and slices miss the ends of long waits.
            amounts[slot][COUNT] = amounts[slot][COUNT].max(account.rates[0] * anchored_ns);
        }
        surplus
    }

    /// Threads that slept all along have no part in it.
    fn give_to_sleeps(&self, amounts: &mut [Amounts], filled: &[Amounts], surplus: f64, gap_ns: f64) {
        let unsteady = |(slot, account): (usize, &Account)| {
            let (asleep, waits) = (filled[slot][ASLEEP], filled[slot][COUNT]);
            // A few readings can find a busy site occupied each time, but then waits end there.
            (slot, (asleep - account.steady_sleepers() * gap_ns).max(asleep.min(waits * BRIEF_WAIT_NS)))
        };
        let parts: Vec<_> = self.slots(Role::Wait).map(unsteady).filter(|(_, ns)| *ns > 0.0).collect();
        let all_ns: f64 = parts.iter().map(|(_, ns)| ns).sum();
        if all_ns <= gap_ns * 1e-3 {
            return;
        }
        let factor = (surplus / all_ns).clamp(-1.0, 3.0);
        for (slot, unsteady_ns) in parts {
            let change = unsteady_ns * factor;
            amounts[slot][ASLEEP] += change;
            for cause in BEHIND..LATENCIES {
                amounts[slot][cause] += filled[slot][cause] * change / filled[slot][ASLEEP];
            }
        }
    }

    /// The rivals add up to the time in the run queue.
    fn fit_rivals(&self, amounts: &mut [Amounts], filled: &[Amounts]) {
        let sum = |roles: [Role; 2], index| -> f64 {
            roles.iter().flat_map(|role| self.slots(*role)).map(|(slot, _)| amounts[slot][index]).sum()
        };
        let lacking = sum([Role::Wait, Role::Stall], QUEUED) - sum([Role::Rival, Role::OwnRival], COUNT);
        let estimated: f64 = self.slots(Role::Rival).map(|(slot, _)| filled[slot][COUNT]).sum();
        for (slot, _) in self.slots(Role::Rival).filter(|(slot, _)| filled[*slot][COUNT] > 0.0) {
            amounts[slot][COUNT] += filled[slot][COUNT] * (lacking / estimated).max(-1.0);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const MS: f64 = 1e6;

    /// One thread works and sleeps at site 0, for the given parts of the time. Ten sleep at site 1.
    fn pass(estimate: &mut Estimate, span: Span, ms: f64, [asleep, running]: [f64; 2]) {
        estimate.accounts.resize_with(2, Account::default);
        let mut worker = Reading::default();
        (worker.gained[ASLEEP], worker.gained[RUNNING]) = (asleep * ms * MS, running * ms * MS);
        let mut pool = Reading { sleepers: 10, ..Reading::default() };
        pool.gained[ASLEEP] = 10.0 * ms * MS;
        estimate.accounts[0].add(span, ms * MS, &worker);
        estimate.accounts[1].add(span, ms * MS, &pool);
        estimate.add(span, ms * MS, &Amounts::default());
    }

    fn ms(amounts: &[Amounts]) -> [f64; 3] {
        [amounts[0][ASLEEP], amounts[0][RUNNING], amounts[1][ASLEEP]].map(|ns| (ns / MS).round())
    }

    #[test]
    fn a_stall_that_was_traced_whole_counts_once_and_the_gaps_are_as_the_slices() {
        let mut estimate = Estimate::default();
        pass(&mut estimate, Span::Slice(25.0), 10.0, [0.25, 0.75]);
        pass(&mut estimate, Span::Gap, 790.0, [1.0, 0.0]);
        pass(&mut estimate, Span::Whole, 200.0, [1.0, 0.0]);
        assert_eq!(ms(&estimate.close(None)), [400.0, 600.0, 10_000.0]);
        pass(&mut estimate, Span::Gap, 100.0, [1.0, 0.0]);
        assert_eq!(ms(&estimate.close(None)), [25.0, 75.0, 1000.0], "a tick with no slice");
    }

    #[test]
    fn a_pool_that_ends_in_a_gap_stops_counting_and_a_late_reading_counts_for_no_more() {
        let mut estimate = Estimate::default();
        estimate.accounts.resize_with(2, Account::default);
        let mut add = |span, ms: f64, read_after_ms: f64, sleepers: [f64; 2]| {
            for (account, sleepers) in estimate.accounts.iter_mut().zip(sleepers) {
                let mut reading =
                    Reading { length_ns: Some((read_after_ms * MS) as u64), ..Reading::default() };
                reading.gained[ASLEEP] = sleepers * read_after_ms * MS;
                account.add(span, ms * MS, &reading);
            }
            estimate.add(span, ms * MS, &Amounts::default());
        };
        add(Span::Slice(100.0), 10.0, 15.0, [1.0, 500.0]);
        add(Span::Gap, 990.0, 985.0, [1.0, 100.0]);
        assert_eq!(ms(&estimate.close(None)), [1000.0, 0.0, 104_000.0]);
    }

    #[test]
    fn the_kernels_cpu_time_holds_and_only_the_threads_that_woke_make_up_for_it() {
        let mut estimate = Estimate::default();
        pass(&mut estimate, Span::Whole, 1000.0, [0.5, 0.5]);
        estimate.close(None);
        pass(&mut estimate, Span::Whole, 200.0, [0.0, 1.0]);
        estimate.drop_anchor();
        pass(&mut estimate, Span::Slice(25.0), 10.0, [0.5, 0.5]);
        pass(&mut estimate, Span::Gap, 790.0, [1.0, 0.0]);
        estimate.accounts[0].rates = [0.0, 0.75];
        assert_eq!(ms(&estimate.close(Some(800.0 * MS))), [200.0, 800.0, 10_000.0]);
    }
}
