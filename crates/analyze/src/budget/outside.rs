//! Thread time is not latency. This brings a ledger up to the time that the load saw pass, by
//! accounting for the time in which a request had no thread.

use super::ledger::{Ledger, Waits};
use super::running::HostCpu;
use super::{Key, Measure, Mechanism, Method, Subject, client, pool};
use crate::host::evidence;
use crate::{Cause, Span};

/// Workers that cover this share of the clients have one each, and no request waits for a worker.
const THREAD_PER_CLIENT: f64 = 0.8;
/// Workers that wait for input after fewer requests than this share always find the next one ready.
const SELDOM_WAITING: f64 = 0.05;
/// An adjustment under this share of the whole is not listed among the methods.
const NOTABLE: f64 = 0.05;

pub fn close(ledgers: &mut [Ledger], runs: &[&Span], measure: Measure) {
    ledgers.iter_mut().zip(runs).for_each(|(ledger, run)| charge_sleeps_of_the_load(ledger, run, measure));
    // One figure for both sides, since a change in the number of idle threads is no cause.
    let workers = ledgers.iter().map(|ledger| (ledger.total() + ledger.awaiting_input) / ledger.seconds);
    let workers = workers.fold(0.0, f64::max);
    let most_connections = ledgers.iter().filter_map(pool::connections).fold(0.0, f64::max);
    let works = || runs.iter().filter_map(|run| run.work.as_ref());
    let clients: Option<Vec<f64>> = works().map(|work| work.clients).collect();
    let latencies: Option<Vec<f64>> = works().map(|work| work.mean_latency_s).collect();
    for (index, (ledger, run)) in ledgers.iter_mut().zip(runs).enumerate() {
        let whole = match (measure, &clients, &latencies) {
            (Measure::BusyThreads, ..) => continue,
            (Measure::Elapsed, ..) => {
                ledger.methods.push(Method::ElapsedAsBusyTime);
                ledger.seconds
            }
            (Measure::TimePerUnit, Some(clients), _) => clients[index] * ledger.seconds,
            (Measure::TimePerUnit, None, _) => {
                ledger.methods.push(Method::WorkersAsClients(workers));
                workers * ledger.seconds
            }
            (Measure::Latency, _, Some(latencies)) => latencies[index] * ledger.ops,
            (Measure::Latency, _, None) => {
                ledger.methods.push(Method::NoMeanLatency);
                continue;
            }
        };
        fill(ledger, run, whole, measure, most_connections);
    }
}

/// A session beside the load that sleeps costs it nothing: what it holds meanwhile shows as locks.
/// Where sessions cannot be told apart for sure, the sleeps are the load's own if most requests have one, or if its clients' threads would
/// otherwise be missing.
fn charge_sleeps_of_the_load(ledger: &mut Ledger, run: &Span, measure: Measure) {
    let sleeps = std::mem::take(&mut ledger.sleeps);
    let asleep: f64 = sleeps.iter().map(|sleeps| sleeps.seconds).sum();
    let ended: f64 = sleeps.iter().map(|sleeps| sleeps.seconds / sleeps.each).sum();
    let clients = run.work.as_ref().and_then(|work| work.clients);
    let connected = clients.map(|clients| clients * ledger.seconds);
    let awake = ledger.total() + ledger.awaiting_input;
    let fills_a_gap = connected.is_some_and(|connected| {
        awake + asleep >= connected * THREAD_PER_CLIENT && connected - awake >= asleep / 2.0
    });
    let are_the_loads = match measure {
        Measure::BusyThreads => false,
        Measure::Elapsed => ended > 0.0,
        Measure::TimePerUnit | Measure::Latency => fills_a_gap || ended >= ledger.ops / 2.0,
    };
    // A sleep that was sampled has had the other sessions' part taken out of it.
    let was_sampled = |sleeps: &Waits| {
        run.totals().is_some_and(|totals| !run.threads.waiters_at(totals, sleeps.site).is_empty())
    };
    let is_sure = |sleeps: &Waits| run.threads.sessions.knows_load_by_name() && was_sampled(sleeps);
    for sleeps in sleeps.into_iter().filter(|sleeps| are_the_loads || is_sure(sleeps)) {
        ledger.charge(sleeps);
    }
}

fn fill(ledger: &mut Ledger, run: &Span, whole: f64, measure: Measure, most_connections: f64) {
    // When every thread is stopped, every client waits, whether or not it had a thread.
    let stopped = ledger.lines.remove(&Key::new(Cause::Stopped, Mechanism::Outside)).unwrap_or(0.0);
    let busy = ledger.total();
    let stopped = stopped.min(whole - busy).max(ledger.stopped_share * whole);
    let mut outside = whole - stopped - busy;
    if outside < 0.0 {
        if -outside > whole * NOTABLE && measure != Measure::Elapsed {
            ledger.methods.push(Method::ScaledDown);
        }
        ledger.lines.values_mut().for_each(|seconds| *seconds *= (whole - stopped) / busy);
    } else {
        let shares: Vec<_> = ledger.lines.iter().map(|(key, seconds)| (key.cause, seconds / busy)).collect();
        let pool = pool::queue(ledger, run, measure, most_connections);
        let overdue = if measure == Measure::Latency { add_overdue(ledger, run, outside) } else { 0.0 };
        if overdue > whole * NOTABLE {
            ledger.methods.push(Method::Overdue);
        }
        let pooled = pool.map(|(key, seconds)| {
            let seconds = seconds.min(outside - overdue);
            ledger.add(key, seconds);
            seconds
        });
        let backlog = match pooled {
            Some(_) => 0.0,
            None => backlog(ledger, run, whole - stopped - overdue, busy, measure),
        };
        if backlog > whole * NOTABLE {
            ledger.methods.push(Method::Backlog);
        }
        for (cause, share) in shares {
            ledger.add(Key::new(cause, Mechanism::Backlog), backlog * share);
        }
        outside -= backlog + overdue + pooled.unwrap_or(0.0);
        add_outside(ledger, run, outside);
    }
    ledger.add(Key::new(Cause::Stopped, Mechanism::Outside), stopped);
}

/// Under a fixed rate, requests keep coming due during a wait. Once each connection has one, the rest
/// queue in the load generator, which counts that as latency. Returns the time added, up to `most`.
fn add_overdue(ledger: &mut Ledger, run: &Span, most: f64) -> f64 {
    let Some(clients) = run.work.as_ref().and_then(|work| work.clients) else { return 0.0 };
    let rate = ledger.ops / ledger.seconds;
    let queued = ledger.waits.iter().filter(|waits| waits.each.is_finite()).map(|waits| {
        // A stall is one wait on each connection. Its queue grows steadily, so on average it is half as long.
        let longest_queue = (rate * waits.each - 1.0).max(0.0);
        (
            waits.key.cause,
            if longest_queue >= clients { waits.seconds / clients * longest_queue / 2.0 } else { 0.0 },
        )
    });
    let queued: Vec<_> = queued.collect();
    let total: f64 = queued.iter().map(|(_, seconds)| seconds).sum();
    for (cause, seconds) in queued {
        ledger.add(Key::new(cause, Mechanism::Overdue), seconds * (most / total).min(1.0));
    }
    total.min(most)
}

/// The time that requests spent waiting for a worker.
fn backlog(ledger: &Ledger, run: &Span, whole: f64, busy: f64, measure: Measure) -> f64 {
    let workers = busy + ledger.awaiting_input;
    let has_thread_each = measure != Measure::Latency && workers >= whole * THREAD_PER_CLIENT;
    if !ledger.is_traced || busy <= 0.0 || has_thread_each || measure == Measure::Elapsed {
        return 0.0;
    }
    let outside = whole - busy;
    // A benchmark that embeds its database has no queue: its threads sleep of their own accord.
    if !ledger.reads_requests {
        return 0.0;
    }
    // While a worker runs another session's statement, all of its clients wait.
    let lent = ledger.facts.lent_to_others.min(busy);
    let stalled = outside * lent / workers;
    let (busy, outside) = (busy - lent, outside - stalled);
    // As in a queue with random arrivals: the wait grows as workers are busy more of the time.
    let by_workers = busy * busy / ledger.awaiting_input.max(f64::MIN_POSITIVE);
    // On a full host, a pool's requests queue for the CPU even if workers look free.
    let host = HostCpu::of(run).filter(HostCpu::is_saturated);
    let has_standing_queue = ledger.facts.requests < ledger.ops * SELDOM_WAITING;
    let in_target = if has_standing_queue { 1.0 } else { 1.0 - ledger.rival_share(Cause::Client) };
    let by_cpu = host.map_or(0.0, |_| outside * in_target);
    stalled + by_workers.max(by_cpu).min(outside)
}

/// The rest is the link's or the client's only if workers were seen waiting for input.
fn add_outside(ledger: &mut Ledger, run: &Span, mut seconds: f64) {
    if !ledger.reads_requests {
        // One sync holds up a whole group of commits, of which the disk's own time counts one.
        ledger.add(Key::new(Cause::Fsync, Mechanism::Meanwhile), seconds * ledger.syncing_share);
        return ledger
            .add(Key::new(Cause::Unexplained, Mechanism::Outside), seconds * (1.0 - ledger.syncing_share));
    }
    for rival in client::queueing(ledger, run, seconds) {
        let rest = match rival.cause {
            Cause::Cpu => ledger.charge_other_sessions(Mechanism::ClientQueued, rival.seconds),
            _ => rival.seconds,
        };
        ledger.add(
            Key::new(rival.cause, Mechanism::ClientQueued).about(rival.name.map(Subject::Process)),
            rest,
        );
        seconds -= rival.seconds;
    }
    let cause =
        if evidence::link_is_full(std::slice::from_ref(run)) { Cause::Network } else { Cause::Client };
    ledger.add(Key::new(cause, Mechanism::Outside), seconds);
}
