//! Thread time is not latency. This brings a ledger up to the time that the load saw pass, by
//! accounting for the time in which a request had no thread.

use super::ledger::{HostCpu, Ledger, Way};
use super::{Cause, Measure, Stretch};
use crate::host::{Span, evidence};
use crate::units;

/// Workers that cover this share of the clients have one each, and no request waits for a worker.
const THREAD_PER_CLIENT: f64 = 0.8;
/// Above this share of the host's CPU, a pool's requests queue for the CPU even if workers look free.
const SATURATED_HOST: f64 = 0.9;
/// Workers that wait for input after fewer requests than this share always find the next one ready.
const SELDOM_WAITING: f64 = 0.05;
/// An adjustment under this share of the whole is not worth a sentence.
const NOTABLE: f64 = 0.05;

pub fn close(ledgers: &mut [Ledger], runs: &[&Stretch], measure: Measure, method: &mut Vec<String>) {
    // One figure for both sides, since a change in the number of idle threads is no cause.
    let workers = ledgers.iter().map(|ledger| (ledger.total() + ledger.awaiting_input) / ledger.seconds);
    let workers = workers.fold(0.0, f64::max);
    let works = || runs.iter().filter_map(|run| run.work.as_ref());
    let clients: Option<Vec<f64>> = works().map(|work| work.clients).collect();
    let latencies: Option<Vec<f64>> = works().map(|work| work.mean_latency_s).collect();
    let mut note = |sentence: &str| {
        if !method.iter().any(|known| known == sentence) {
            method.push(sentence.into());
        }
    };
    for (index, (ledger, run)) in ledgers.iter_mut().zip(runs).enumerate() {
        let whole = match (measure, &clients, &latencies) {
            (Measure::BusyThreads, ..) => continue,
            (Measure::Elapsed, ..) => {
                note("With no feed, elapsed time is split as the threads' busy time is.");
                ledger.seconds
            }
            (Measure::TimePerUnit, Some(clients), _) => clients[index] * ledger.seconds,
            (Measure::TimePerUnit, None, _) => {
                let count = units::number(workers);
                note(&format!(
                    "The feed names no client count; the {count} active request threads stand in."
                ));
                workers * ledger.seconds
            }
            (Measure::Latency, _, Some(latencies)) => latencies[index] * ledger.ops,
            (Measure::Latency, _, None) => {
                note(
                    "The feed gives no mean latency, so this is the time that requests spent in the target.",
                );
                continue;
            }
        };
        fill(ledger, run, whole, measure, &mut note);
    }
}

fn fill(ledger: &mut Ledger, run: &Stretch, whole: f64, measure: Measure, note: &mut impl FnMut(&str)) {
    // When every thread is stopped, every client waits, whether or not it had a thread.
    let stopped = ledger.lines.remove(&(Cause::Stopped, Way::Outside)).unwrap_or(0.0);
    let busy = ledger.total();
    let stopped = stopped.min(whole - busy).max(ledger.stopped_share * whole);
    let mut outside = whole - stopped - busy;
    if outside < 0.0 {
        if -outside > whole * NOTABLE && measure != Measure::Elapsed {
            note("Threads were busy for longer than clients waited, so their time is scaled down to fit.");
        }
        ledger.lines.values_mut().for_each(|seconds| *seconds *= (whole - stopped) / busy);
    } else {
        let backlog = backlog(ledger, run, whole - stopped, busy, measure);
        if backlog > whole * NOTABLE {
            note(
                "Requests that queued for a worker are put to what the workers were busy with: an estimate.",
            );
        }
        let shares: Vec<_> =
            ledger.lines.iter().map(|((cause, _), seconds)| (*cause, seconds / busy)).collect();
        for (cause, share) in shares {
            ledger.add(cause, Way::Backlog, backlog * share);
        }
        outside -= backlog;
        add_outside(ledger, run, outside);
    }
    ledger.add(Cause::Stopped, Way::Outside, stopped);
}

/// The time that requests spent waiting for a worker.
fn backlog(ledger: &Ledger, run: &Stretch, whole: f64, busy: f64, measure: Measure) -> f64 {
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
    // As in a queue with random arrivals: the wait grows as workers are busy more of the time.
    let by_workers = busy * busy / ledger.awaiting_input.max(f64::MIN_POSITIVE);
    let host = HostCpu::of(run).filter(|host| host.busy > (host.busy + host.idle) * SATURATED_HOST);
    let has_standing_queue = ledger.waits_for_input < ledger.ops * SELDOM_WAITING;
    let in_target = if has_standing_queue { 1.0 } else { 1.0 - ledger.rival_share(Cause::Client) };
    let by_cpu = host.map_or(0.0, |_| outside * in_target);
    by_workers.max(by_cpu).min(outside)
}

/// The rest is the link's or the client's only if workers were seen waiting for input.
fn add_outside(ledger: &mut Ledger, run: &Stretch, mut seconds: f64) {
    if !ledger.reads_requests {
        // One sync holds up a whole group of commits, of which the disk's own time counts one.
        ledger.add(Cause::Fsync, Way::Meanwhile, seconds * ledger.syncing_share);
        return ledger.add(Cause::Unexplained, Way::Outside, seconds * (1.0 - ledger.syncing_share));
    }
    // A client on this host loses its CPU to the same processes as the target does.
    let client_queued = ledger.client_queued.min(seconds);
    let rivals = ledger.rivals.iter().filter(|rival| rival.cause != Cause::Throttled).cloned();
    let shared = 1.0 - ledger.rival_share(Cause::Throttled);
    for rival in rivals.collect::<Vec<_>>() {
        let part = client_queued * rival.seconds / shared;
        ledger.add(rival.cause, Way::ClientQueued(rival.name), part);
        seconds -= part;
    }
    let cause = if evidence::link_is_full(&[Span::from(run)]) { Cause::Network } else { Cause::Client };
    ledger.add(cause, Way::Outside, seconds);
}
