//! The part of a ledger that request threads spent on a CPU or waiting for one.

use super::facts::add_to;
use super::ledger::Ledger;
use super::{Key, Mechanism, Subject};
use crate::threads::{Activity, Role, ThreadTotals, Threads};
use crate::{Cause, Span};
use hostprof_recording::Metric;
use hostprof_recording::metrics::*;
use std::collections::BTreeMap;

/// Call once the waits are in: a spin goes where the sleeps on its lock went.
pub fn add(ledger: &mut Ledger, run: &Span, totals: &ThreadTotals) {
    let requests = run.threads.parts(totals).filter(|(.., part)| part.role == Role::Request);
    let (running, queued) = requests.fold((0.0, 0.0), |(running, queued), (_, site, part)| {
        (running + site.cpu * part.share, queued + site.queued * part.share)
    });
    let others = other_sessions(run.threads, totals);
    let sampled = |role| {
        run.threads.cpu_samples(totals, role).map(|(_, seconds)| seconds).sum::<f64>().max(f64::MIN_POSITIVE)
    };
    let of_others =
        |role| others.iter().filter(|(_, of, _)| *of == role).map(|(.., seconds)| seconds).sum::<f64>();
    let load_share = (1.0 - of_others(Role::Request) / sampled(Some(Role::Request))).max(0.0);
    let (running, queued) = (running * load_share, queued * load_share);
    // A thread's CPU time includes the time in which the hypervisor had taken its CPU.
    let kept = 1.0 - HostCpu::of(run).map_or(0.0, |host| host.steal_share());
    ledger.add(Key::new(Cause::Steal, Mechanism::Running), (running + queued) * (1.0 - kept));
    ledger.running = running;
    for (line, share) in cpu_shares(ledger, run.threads, totals, Some(Role::Request)) {
        match line {
            Some(key) => ledger.add(key, running * kept * share),
            None => ledger.awaiting_input += running * kept * share,
        }
    }
    // Queueing behind the target's own threads goes to what they were running. Idle spinning is left out.
    let mut own_causes = BTreeMap::new();
    for (line, share) in cpu_shares(ledger, run.threads, totals, None) {
        add_to(&mut own_causes, line.map(|key| key.cause), share);
    }
    let own_causes = as_shares(own_causes, Cause::Cpu);
    let all = sampled(None);
    ledger.other_sessions =
        others.into_iter().map(|(session, _, seconds)| (session, seconds / all)).collect();
    for rival in ledger.rivals.clone() {
        if rival.cause == Cause::Cpu {
            let rest = ledger.charge_other_sessions(Mechanism::Queued, queued * kept * rival.seconds);
            for (cause, share) in &own_causes {
                ledger.add(Key::new(*cause, Mechanism::Queued), rest * share);
            }
        } else {
            ledger.add(
                Key::new(rival.cause, Mechanism::Queued).about(rival.name.map(Subject::Process)),
                queued * kept * rival.seconds,
            );
        }
    }
    // Unmeasured, a client on this host is taken to queue as the target does for a like use of CPU.
    ledger.client_queued = totals.client_queued.unwrap_or(queued * ledger.client_to_target());
}

/// The CPU time of the sessions that are not the load's. The load pays for it only by queueing behind it.
fn other_sessions(threads: &Threads, totals: &ThreadTotals) -> Vec<(Subject, Role, f64)> {
    let of_others = threads.cpu_parts(totals).filter(|part| !part.query.delays_load());
    let mut sums = BTreeMap::new();
    for part in of_others {
        let client = threads.sessions.client(&part.query).unwrap_or_default();
        let session = Subject::Session { client, statement: threads.sessions.text(&part.query).into() };
        add_to(&mut sums, Some((session, part.role)), part.seconds);
    }
    sums.into_iter().map(|((session, role), seconds)| (session, role, seconds)).collect()
}

/// What the samples on a CPU were for, less those of other sessions. None is spinning for want of work.
fn cpu_shares(
    ledger: &Ledger,
    threads: &Threads,
    totals: &ThreadTotals,
    role: Option<Role>,
) -> BTreeMap<Option<Key>, f64> {
    let mut lines = BTreeMap::new();
    for (stack, seconds) in threads.cpu_samples(totals, role) {
        let seconds = seconds * threads.load_share_under(totals, stack);
        let lock = || threads.stacks().lock_name(stack).unwrap_or_default();
        let spinning = |cause, lock| Some(Key::new(cause, Mechanism::Spinning).about(Subject::Lock(lock)));
        match threads.stacks().on_cpu(stack).activity {
            Activity::Working(cause) => {
                add_to(&mut lines, Some(Some(Key::new(cause, Mechanism::Running))), seconds)
            }
            Activity::AwaitingWork => add_to(&mut lines, Some(None), seconds),
            Activity::AwaitingFlush if ledger.facts.has_durable_commits(ledger.seconds, ledger.ops) => {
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
        let Some(spin @ Key { cause: Cause::Lock, mechanism: Mechanism::Spinning, .. }) = &line else {
            add_to(&mut shares, Some(line), seconds);
            continue;
        };
        for (cause, share) in causes_of_sleeps_on(ledger, spin) {
            add_to(&mut shares, Some(Some(Key { cause, ..spin.clone() })), seconds * share);
        }
    }
    as_shares(shares, Some(Key::new(Cause::Cpu, Mechanism::Running)))
}

fn causes_of_sleeps_on(ledger: &Ledger, spin: &Key) -> BTreeMap<Cause, f64> {
    let mut causes = BTreeMap::new();
    for (key, seconds) in &ledger.lines {
        let is_on_lock =
            matches!(key.mechanism, Mechanism::Waiting | Mechanism::Behind) && key.subject == spin.subject;
        add_to(&mut causes, is_on_lock.then_some(key.cause), *seconds);
    }
    as_shares(causes, Cause::Lock)
}

/// The host's CPU seconds.
pub struct HostCpu {
    pub busy: f64,
    pub idle: f64,
    pub steal: f64,
}

impl HostCpu {
    pub fn of(run: &Span) -> Option<Self> {
        let sum = |states: &[&Metric]| -> Option<f64> {
            states.iter().map(|state| run.metric_seconds(state)).sum()
        };
        Some(Self {
            // iostat, vmstat and sar count interrupts as system time.
            busy: sum(&[&HOST_CPU_USER, &HOST_CPU_SYSTEM])? + sum(&[&HOST_CPU_IRQ]).unwrap_or(0.0),
            idle: sum(&[&HOST_CPU_IDLE, &HOST_CPU_IOWAIT])?,
            steal: sum(&[&HOST_CPU_STEAL])?,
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
