//! The time that requests lose because a load generator on this host has no CPU.

use super::ledger::Ledger;
use super::running::HostCpu;
use crate::threads::{Blame, runqueue};
use crate::{Cause, Span};
use hostprof_recording::metrics::*;

/// Neighbours that have less of the target's run-queue time than this give way to it, as those of
/// low priority do, and to the load generator as well.
const COMPETING: f64 = 0.1;
/// About the longest that a thread waits for a CPU at a time. Connections that get no reply within
/// it, as under a long think time, are not held up.
const LONGEST_WAIT_S: f64 = 0.05;

/// The part of `outside`, the time in which requests had no thread of the target, that they spent
/// in a generator that was waiting for a CPU, by who had the CPU.
pub fn queueing(ledger: &Ledger, run: &Span, outside: f64) -> Vec<Blame> {
    let queued = ledger.client_queued;
    if queued <= 0.0 {
        return Vec::new();
    }
    let like_the_target = ledger.running * ledger.client_to_target();
    let running = run.metric_seconds(&LOAD_CPU).unwrap_or(like_the_target);
    let awake = queued + running;
    let threads = threads(ledger, run, awake);
    // A thread that drives many connections holds up every one whose reply it has not read.
    let clients = run.work.as_ref().and_then(|work| work.clients);
    let in_one_wait = ledger.ops / ledger.seconds * LONGEST_WAIT_S;
    let each =
        clients.zip(threads).map_or(1.0, |(clients, threads)| (clients.min(in_one_wait) / threads).max(1.0));
    let lost = (outside.min(awake * each) * queued / awake).max(queued.min(outside));

    let mut rivals = ledger.client_rivals.clone().unwrap_or_else(|| {
        let mut rivals = ledger.rivals.clone();
        let is_alone = threads.is_some_and(|threads| threads <= 1.0);
        rivals.retain(|rival| rival.cause != Cause::Throttled && !(is_alone && rival.cause == Cause::Client));
        weigh_neighbours(&mut rivals, ledger, run, running);
        rivals
    });
    let total: f64 = rivals.iter().map(|rival| rival.seconds).sum();
    rivals.iter_mut().for_each(|rival| rival.seconds *= lost / total);
    rivals
}

/// None for a generator that hostprof did not start, and that may have a thread for each client.
fn threads(ledger: &Ledger, run: &Span, awake: f64) -> Option<f64> {
    let is_multiplexing = |rival: &Blame| rival.name.as_deref().is_some_and(runqueue::multiplexes);
    let fewest = || ledger.rivals.iter().any(is_multiplexing).then(|| (awake / ledger.seconds).ceil());
    // A gauge, summed as level times seconds.
    let counted = run.metric_seconds(&LOAD_THREADS).map(|sum| (sum * 1e6 / ledger.seconds).round());
    counted.or_else(fewest).map(|threads| threads.max(1.0))
}

/// Turns the target's rivals into the generator's, where those were not recorded.
/// A server's threads wake one another, and so mostly queue behind one another. A generator that
/// seldom sleeps takes turns with all who compete for a full host, as their CPU times show.
fn weigh_neighbours(rivals: &mut [Blame], ledger: &Ledger, run: &Span, own_cpu: f64) -> Option<()> {
    let seen = Some(ledger.rival_share(Cause::Neighbour)).filter(|share| *share >= COMPETING)?;
    let host = HostCpu::of(run).filter(HostCpu::is_saturated)?;
    let target = run.metric_seconds(&TARGET_CPU_USER)? + run.metric_seconds(&TARGET_CPU_SYSTEM)?;
    let by_cpu_time = ledger.rival_share(Cause::Cpu) * (host.busy - target - own_cpu) / target.max(1e-3);
    let neighbours = rivals.iter_mut().filter(|rival| rival.cause == Cause::Neighbour);
    neighbours.for_each(|rival| rival.seconds *= (by_cpu_time / seen).max(1.0));
    Some(())
}
