//! Splits each line of a closed ledger among the statements whose time it is.

use super::facts::add_to;
use super::ledger::Ledger;
use super::line::{Key, Mechanism, Subject};
use crate::Cause;
use crate::threads::{Activity, CpuPart, Query, Role, ThreadTotals, Threads};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::ops::AddAssign;

/// One statement's part of a budget, in seconds. All of it is sampled.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct StatementLines {
    pub causes: BTreeMap<Cause, f64>,
    /// The part of its `cpu` that is the wait for a CPU or a worker.
    pub cpu_queue: f64,
    pub locks: BTreeMap<String, f64>,
    /// For a COMMIT, by the last statement of the transaction, as far as that was seen.
    pub ends: BTreeMap<String, f64>,
    /// Of the part that goes by samples on a CPU.
    pub variance: f64,
    /// The time that other sessions ran it on the load's own thread.
    pub of_others: f64,
}

impl StatementLines {
    pub fn total(&self) -> f64 {
        self.causes.values().sum::<f64>() + 0.0
    }
}

impl AddAssign<&Self> for StatementLines {
    fn add_assign(&mut self, more: &Self) {
        more.causes.iter().for_each(|(cause, seconds)| add_to(&mut self.causes, Some(*cause), *seconds));
        for (sums, more) in [(&mut self.locks, &more.locks), (&mut self.ends, &more.ends)] {
            more.iter().for_each(|(name, seconds)| add_to(sums, Some(name.clone()), *seconds));
        }
        self.cpu_queue += more.cpu_queue;
        self.variance += more.variance;
        self.of_others += more.of_others;
    }
}

type Weights = BTreeMap<Query, f64>;

/// By the statement's text. Time that no thread of the target had is no statement's.
pub fn split(ledger: &Ledger, threads: &Threads, totals: &ThreadTotals) -> BTreeMap<String, StatementLines> {
    let mut asleep = BTreeMap::<&Key, Weights>::new();
    for waits in &ledger.waits {
        let waiters = threads.waiters_at(totals, waits.site).iter().filter(|(query, _)| query.delays_load());
        let load_share = threads.load_share_at(totals, waits.site);
        for (query, share) in waiters {
            add_to(asleep.entry(&waits.key).or_default(), Some(*query), waits.seconds * share / load_share);
        }
    }
    // By the cause that the CPU was used for. None is spinning.
    let mut running = BTreeMap::<Option<Cause>, Weights>::new();
    let (mut on_cpu, mut samples) = (Weights::new(), BTreeMap::<&str, f64>::new());
    for CpuPart { stack, query, role, seconds, samples: count } in threads.cpu_parts(totals) {
        let cause = match threads.stacks().on_cpu(stack).activity {
            _ if role != Role::Request || !query.delays_load() => continue,
            Activity::AwaitingWork => continue,
            Activity::Working(cause) => Some(cause),
            Activity::AwaitingFlush | Activity::AwaitingLock => None,
        };
        add_to(running.entry(cause).or_default(), Some(query), seconds);
        add_to(&mut on_cpu, Some(query), seconds);
        add_to(&mut samples, Some(threads.sessions.text(&query)), count);
    }

    let mut statements = BTreeMap::<String, StatementLines>::new();
    let mut by_cause = BTreeMap::<Cause, Weights>::new();
    let mut by_samples = BTreeMap::<&str, f64>::new();
    // Requests that queued for a worker go by the thread time of their cause, so they come last.
    let (queued, timed): (Vec<_>, Vec<_>) = ledger
        .lines
        .iter()
        .partition(|(key, _)| matches!(key.mechanism, Mechanism::Backlog | Mechanism::Overdue));
    for (key, seconds) in timed.into_iter().chain(queued) {
        let weights = match key.mechanism {
            Mechanism::Io | Mechanism::Waiting | Mechanism::Behind => asleep.get(key),
            Mechanism::Running => running.get(&Some(key.cause)).or(Some(&on_cpu)),
            Mechanism::Spinning => running.get(&None),
            Mechanism::Queued => Some(&on_cpu),
            Mechanism::Backlog | Mechanism::Overdue => by_cause.get(&key.cause),
            Mechanism::ClientQueued
            | Mechanism::Meanwhile
            | Mechanism::Connecting
            | Mechanism::Crowded
            | Mechanism::Outside => None,
        };
        let weights = weights.cloned().unwrap_or_default();
        let all: f64 = weights.values().sum();
        for (query, weight) in weights {
            let (text, seconds) = (threads.sessions.text(&query), seconds * weight / all);
            let lines = statements.entry(text.into()).or_default();
            add_to(&mut lines.causes, Some(key.cause), seconds);
            lines.cpu_queue +=
                if key.cause == Cause::Cpu && key.mechanism.is_queueing() { seconds } else { 0.0 };
            add_to(&mut lines.ends, threads.sessions.ended(&query).map(String::from), seconds);
            if let Some(Subject::Lock(lock)) = &key.subject {
                add_to(&mut lines.locks, Some(lock.clone()), seconds);
            }
            lines.of_others += if query.is_load(true) { 0.0 } else { seconds };
            add_to(by_cause.entry(key.cause).or_default(), Some(query), seconds);
            let is_sampled_on_cpu = match key.mechanism {
                Mechanism::Backlog | Mechanism::Overdue => key.cause == Cause::Cpu,
                _ => !asleep.contains_key(key),
            };
            add_to(&mut by_samples, is_sampled_on_cpu.then_some(text), seconds);
        }
    }
    // The samples split a total that was measured, so their counts are multinomial.
    let all_samples: f64 = samples.values().sum();
    for (text, count) in samples {
        if let (Some(lines), Some(seconds)) = (statements.get_mut(text), by_samples.get(text)) {
            lines.variance = seconds.powi(2) * (1.0 / count - 1.0 / all_samples).max(0.0);
        }
    }
    statements
}
