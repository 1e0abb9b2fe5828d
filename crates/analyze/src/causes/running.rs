//! The part of a ledger that request threads spent on a CPU or waiting for one.

use super::ledger::{Ledger, Way, add_to};
use super::{Cause, Stretch};
use crate::threads::tally::Tally;
use crate::threads::{Activity, Role, Threads};
use std::collections::BTreeMap;

impl Ledger {
    /// Call once the waits are in: a spin goes where the sleeps on its lock went.
    pub(super) fn add_cpu(&mut self, run: &Stretch, tally: &Tally) {
        let requests = run.threads.parts(tally).filter(|(.., part)| part.role == Role::Request);
        let (running, queued) = requests.fold((0.0, 0.0), |(running, queued), (_, totals, part)| {
            (running + totals.cpu * part.share, queued + totals.queued * part.share)
        });
        // The clock runs on while the hypervisor has the CPU.
        let kept = 1.0 - HostCpu::of(run).map_or(0.0, |host| host.steal_share());
        self.add(Cause::Steal, Way::Running, (running + queued) * (1.0 - kept));
        self.running = running;
        for (line, share) in self.cpu_shares(run.threads, tally, Some(Role::Request)) {
            match line {
                Some((cause, way)) => self.add(cause, way, running * kept * share),
                None => self.awaiting_input += running * kept * share,
            }
        }
        // Threads that spin for want of work do so because of what the others are doing.
        let mut own_causes = BTreeMap::new();
        for (line, share) in self.cpu_shares(run.threads, tally, None) {
            add_to(&mut own_causes, line.map(|(cause, _)| cause), share);
        }
        let own_causes = as_shares(own_causes, Cause::Cpu);
        for rival in self.rivals.clone() {
            if rival.cause == Cause::Cpu {
                for (cause, share) in &own_causes {
                    self.add(*cause, Way::Queued(None), queued * kept * rival.seconds * share);
                }
            } else {
                self.add(rival.cause, Way::Queued(rival.name), queued * kept * rival.seconds);
            }
        }
        // Unmeasured, a client on this host is taken to queue as the target does for a like use of CPU.
        self.client_queued = tally.client_queued.unwrap_or(queued * self.client_to_target());
    }

    /// What the samples on a CPU were for. None is spinning for want of work.
    fn cpu_shares(
        &self,
        threads: &Threads,
        tally: &Tally,
        role: Option<Role>,
    ) -> BTreeMap<Option<(Cause, Way)>, f64> {
        let mut lines = BTreeMap::new();
        for (stack, seconds) in threads.cpu_samples(tally, role) {
            let lock = || threads.stacks().lock_name(stack).unwrap_or_default();
            let spinning = |cause, lock| Some((cause, Way::Spinning(lock)));
            match threads.stacks().on_cpu(stack).activity {
                Activity::Working(cause) => add_to(&mut lines, Some(Some((cause, Way::Running))), seconds),
                Activity::AwaitingWork => add_to(&mut lines, Some(None), seconds),
                Activity::AwaitingFlush if self.has_durable_commits() => {
                    add_to(&mut lines, Some(spinning(Cause::Fsync, lock())), seconds)
                }
                Activity::AwaitingFlush | Activity::AwaitingLock => {
                    add_to(&mut lines, Some(spinning(Cause::Lock, lock())), seconds)
                }
            }
        }
        // A spinner waits for whatever those who went on to sleep on the same lock waited for.
        let mut shares = BTreeMap::new();
        for (line, seconds) in lines {
            let Some((Cause::Lock, Way::Spinning(lock))) = &line else {
                add_to(&mut shares, Some(line), seconds);
                continue;
            };
            for (cause, share) in self.causes_of_sleeps_on(lock) {
                add_to(&mut shares, Some(Some((cause, Way::Spinning(lock.clone())))), seconds * share);
            }
        }
        as_shares(shares, Some((Cause::Cpu, Way::Running)))
    }

    fn causes_of_sleeps_on(&self, lock: &str) -> BTreeMap<Cause, f64> {
        let mut causes = BTreeMap::new();
        for ((cause, way), seconds) in &self.lines {
            let is_on_lock = matches!(way, Way::Waiting(name) | Way::Behind(name) if name == lock);
            add_to(&mut causes, is_on_lock.then_some(*cause), *seconds);
        }
        as_shares(causes, Cause::Lock)
    }
}

/// The host's CPU seconds.
pub struct HostCpu {
    pub busy: f64,
    pub idle: f64,
    pub steal: f64,
}

impl HostCpu {
    pub fn of(run: &Stretch) -> Option<Self> {
        let sum = |states: &[&str]| -> Option<f64> {
            states.iter().map(|state| run.metric_seconds(&format!("host.cpu_{state}"))).sum()
        };
        Some(Self {
            busy: sum(&["user", "system", "irq"])?,
            idle: sum(&["idle", "iowait"])?,
            steal: sum(&["steal"])?,
        })
    }

    pub fn is_saturated(&self) -> bool {
        self.busy > (self.busy + self.idle) * 0.9
    }

    pub fn steal_share(&self) -> f64 {
        if self.steal > 0.0 { self.steal / (self.busy + self.steal) } else { 0.0 }
    }
}

/// Scales the sums to add up to 1. With none, all goes to `otherwise`.
fn as_shares<K: Ord>(mut sums: BTreeMap<K, f64>, otherwise: K) -> BTreeMap<K, f64> {
    let total: f64 = sums.values().sum();
    sums.values_mut().for_each(|seconds| *seconds /= total);
    if sums.is_empty() { [(otherwise, 1.0)].into() } else { sums }
}
