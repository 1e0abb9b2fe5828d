//! A budget in the making: one run's lines so far, and what the later steps need to know.

use super::facts::{WaitFor, add_to};
use super::{Facts, Key, Mechanism, Method, Subject};
use crate::Cause;
use crate::threads::Blame;
use std::collections::BTreeMap;

/// Times are in seconds.
#[derive(Default)]
pub struct Ledger {
    pub is_traced: bool,
    pub seconds: f64,
    pub ops: f64,
    pub lines: BTreeMap<Key, f64>,
    pub methods: Vec<Method>,
    /// Request threads waiting for input. Connections that got none are left out.
    pub awaiting_input: f64,
    /// All the time of threads that serve one connection each, less those that never woke.
    pub in_sessions: f64,
    /// At some time in the recording, request threads waited for input: the target is a server.
    pub reads_requests: bool,
    /// The share of all threads' time in which they were stopped.
    pub stopped_share: f64,
    /// Request threads on a CPU.
    pub running: f64,
    /// The load generator in the run queue.
    pub client_queued: f64,

    /// Statements that asked to sleep. They are in `lines` only once they are known to be the load's.
    pub sleeps: Vec<Waits>,
    /// Waits for a transaction's or another session's lock, whose holder was held up. They too are put in `lines` later.
    pub behind_holders: Vec<Waits>,
    /// The request threads' other waits, as they are in `lines`.
    pub waits: Vec<Waits>,
    /// Without eBPF: the share of the time in which the target's disks were busy with syncs.
    pub syncing_share: f64,
    /// Who had the CPUs, as shares of run-queue time.
    pub rivals: Vec<Blame>,
    /// The same for the load generator, where that was measured.
    pub client_rivals: Option<Vec<Blame>>,
    /// The sessions that are not the load's, with their shares of the target's CPU time.
    pub other_sessions: Vec<(Subject, f64)>,
    pub facts: Facts,
}

/// The waits at one place that have one cause.
pub struct Waits {
    pub key: Key,
    pub site: usize,
    pub seconds: f64,
    /// The mean length of a whole wait there. Infinite if none ended.
    pub each: f64,
    pub what: WaitFor,
}

impl Ledger {
    pub fn add(&mut self, key: Key, seconds: f64) {
        add_to(&mut self.lines, Some(key), seconds);
    }

    /// Of time spent queueing behind the target, charges other sessions with their part. Returns the rest.
    pub fn charge_other_sessions(&mut self, mechanism: Mechanism, seconds: f64) -> f64 {
        let mut rest = seconds;
        for (session, share) in self.other_sessions.clone() {
            self.add(Key::new(Cause::Neighbour, mechanism).about(session), seconds * share);
            rest -= seconds * share;
        }
        rest
    }

    pub fn total(&self) -> f64 {
        self.lines.values().sum()
    }

    pub fn sum(&self, is_wanted: fn(&Key) -> bool) -> f64 {
        self.lines.iter().filter(|(key, _)| is_wanted(key)).map(|(_, seconds)| seconds).sum()
    }

    /// Takes `seconds` from some lines, in proportion to their sizes.
    pub fn transfer(&mut self, from: fn(&Key) -> bool, seconds: f64, to: Key) {
        let all = self.sum(from);
        if seconds > all * 1e-9 {
            self.lines
                .iter_mut()
                .filter(|(key, _)| from(key))
                .for_each(|(_, line)| *line *= 1.0 - seconds / all);
            self.add(to, seconds);
        }
    }

    pub fn rival_share(&self, cause: Cause) -> f64 {
        self.rivals.iter().filter(|rival| rival.cause == cause).map(|rival| rival.seconds).sum()
    }

    /// The load generator's use of CPU as a share of the target's, going by who held the CPUs.
    pub fn client_to_target(&self) -> f64 {
        (self.rival_share(Cause::Client) / self.rival_share(Cause::Cpu).max(0.01)).min(1.0)
    }

    pub fn charge(&mut self, waits: Waits) {
        let is_second_hand = waits.key.mechanism == Mechanism::Behind;
        let key = (waits.key.cause, WaitFor { is_second_hand, ..waits.what.clone() });
        add_to(&mut self.facts.waits, Some(key), waits.seconds);
        self.add(waits.key.clone(), waits.seconds);
        self.waits.push(waits);
    }
}
