//! The time that clients queue in a pooler, for a server that gives each connection a thread.

use super::ledger::Ledger;
use super::{Key, Measure, Mechanism, Subject};
use crate::{Activity, Cause, Span};
use hostprof_known::poolers::is_pooler;
use hostprof_recording::{Client, Recording, Rival};

/// With fewer connections than this for each client, the clients share them.
const SHARED: f64 = 0.8;
/// From this share of the CPU time on, connections are few because they are short-lived.
const RECONNECTING: f64 = 0.1;
/// Under a fixed rate, requests queue only if the connections are busy for this share of the time.
const BUSY: f64 = 0.4;

/// The mean number of open connections. None if threads are not known to serve one each.
pub fn connections(ledger: &Ledger) -> Option<f64> {
    (ledger.in_sessions > 0.0).then(|| ledger.in_sessions / ledger.seconds)
}

/// The line, and the most time that clients can have spent without a connection. It takes a pooler that
/// was seen, or another run that had `most_connections` where this one has far fewer.
pub fn queue(ledger: &mut Ledger, run: &Span, measure: Measure, most_connections: f64) -> Option<(Key, f64)> {
    let (connections, clients) = (connections(ledger)?, run.work.as_ref()?.clients?);
    let pooler = pooler(run.recording);
    // A thread that is stuck for the whole span never wakes, and has its connection all the same.
    let connections =
        if pooler.is_some() { connections } else { connections.max(ledger.total() / ledger.seconds) };
    let is_shared =
        connections < SHARED * if pooler.is_some() { clients } else { clients.min(most_connections) };
    let is_busy = measure != Measure::Latency || ledger.total() > BUSY * connections * ledger.seconds;
    (is_shared && is_busy && ledger.facts.share_of(Activity::Connecting) < RECONNECTING).then_some(())?;
    ledger.facts.pooled_connections = connections * ledger.seconds;
    let key =
        Key::new(Cause::Pool, Mechanism::Outside).about(pooler.map(|name| Subject::Process(name.into())));
    Some((key, (clients - connections) * ledger.seconds))
}

/// One that is a client of the target, part of it, or its rival for a CPU.
fn pooler(recording: &Recording) -> Option<&str> {
    let clients = recording.session_groups.iter().filter_map(|group| match &group.client {
        Client::Command(name) | Client::Process(name) => Some(name),
        Client::Remote(_) | Client::Unknown => None,
    });
    let rivals = recording.rivals.iter().filter_map(|rival| match rival {
        Rival::Process(name) | Rival::Client(name) => Some(name),
        _ => None,
    });
    let programs = recording.sites.iter().map(|site| &site.process);
    clients.chain(programs).chain(rivals).map(String::as_str).find(|name| is_pooler(name))
}
