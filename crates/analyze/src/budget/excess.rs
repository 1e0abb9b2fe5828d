//! Between requests a server sees only that it has none, so that time is the client's until something
//! says otherwise. Where one run has more of it than another, this looks for what else that run has.

use super::ledger::Ledger;
use super::running::HostCpu;
use super::{Key, Measure, Mechanism, Method};
use crate::{Activity, Cause, Span, server};

/// From these shares of the CPU time on, and twice that of another run, the activity is no accident.
const ROLLING_BACK: f64 = 0.015;
const CONNECTING: f64 = 0.1;
/// For each unit of work, by the server's own count.
const MORE_ROLLBACKS: f64 = 0.05;
/// The number of requests for each unit of work wavers by less than this factor.
const MORE_REQUESTS: f64 = 1.2;
/// Requests are counted by the sleeps that they end, which is no count where threads seldom sleep.
const SLEEPS_FOR_EACH: f64 = 0.9;
/// An attempt is taken to cost at most this many times its rollback.
const WASTE_PER_ROLLBACK: f64 = 15.0;
/// Background work crowds a host that is this busy...
const CROWDED: f64 = 0.7;
/// ...if it takes this much more of the host's CPUs than in another run.
const MORE_BACKGROUND: f64 = 0.1;

pub fn reassign(ledgers: &mut [Ledger], runs: &[&Span], measure: Measure) {
    let is_per_unit = matches!(measure, Measure::TimePerUnit | Measure::Latency);
    if !is_per_unit || ledgers.iter().any(|ledger| ledger.ops <= 0.0 || !ledger.is_traced) {
        return;
    }
    super::squeeze::charge(ledgers);
    let least = |of: &dyn Fn(&Ledger) -> f64| ledgers.iter().map(of).fold(f64::MAX, f64::min);
    let requests = least(&|it| it.facts.requests / it.ops);
    let background = least(&|it| it.facts.background_cpu / it.seconds);
    let outside = least(&|it| it.sum(is_outside) / it.ops);
    let of_client = least(&|it| it.sum(is_clients) / it.ops);
    let [rolling_back, connecting] =
        [Activity::Rollback, Activity::Connecting].map(|activity| least(&|it| it.facts.share_of(activity)));

    let fastest = least(&|it| it.total() / it.ops);
    let counted: Option<Vec<f64>> = runs.iter().map(|run| server::rollbacks_per_op(run)).collect();
    let fewest = counted.iter().flatten().copied().fold(f64::MAX, f64::min);

    for (place, (ledger, run)) in ledgers.iter_mut().zip(runs).enumerate() {
        let rollbacks = counted.as_ref().map(|counted| counted[place] - fewest);
        let more_requests = ledger.facts.requests / ledger.ops / requests;
        let excess_outside = ledger.sum(is_outside) - outside * ledger.ops;
        if let Some(rollbacks) = rollbacks.filter(|rollbacks| *rollbacks >= MORE_ROLLBACKS) {
            // An attempt that fails early costs less than a whole one, and all cost no more than was lost.
            let lost = 1.0 - fastest * ledger.ops / ledger.total();
            charge_retries(ledger, lost.min(rollbacks / (1.0 + rollbacks)));
        } else if rollbacks.is_none()
            && ledger.facts.share_of(Activity::Rollback) > ROLLING_BACK.max(2.0 * rolling_back)
            && requests >= SLEEPS_FOR_EACH
            && more_requests > MORE_REQUESTS
        {
            let most = ledger.facts.share_of(Activity::Rollback) * WASTE_PER_ROLLBACK;
            charge_retries(ledger, most.min(1.0 - 1.0 / more_requests));
        } else if ledger.facts.share_of(Activity::Connecting) > CONNECTING.max(2.0 * connecting) {
            ledger.transfer(is_outside, excess_outside, Key::new(Cause::Cpu, Mechanism::Connecting));
        } else if let Some(stall) = longest_overdue(ledger) {
            // The queue that a stall leaves takes a while to drain, which its own estimate leaves out.
            ledger.transfer(is_outside, excess_outside, stall);
        } else if is_crowded(ledger, run, background) {
            let excess = ledger.sum(is_clients) - of_client * ledger.ops;
            ledger.transfer(is_clients, excess, Key::new(Cause::Cpu, Mechanism::Crowded));
        }
    }
}

fn is_clients(key: &Key) -> bool {
    key.cause == Cause::Client
}

fn is_outside(key: &Key) -> bool {
    is_clients(key) && key.mechanism == Mechanism::Outside
}

/// `wasted` is the share of the time that belongs to attempts which were rolled back.
fn charge_retries(ledger: &mut Ledger, wasted: f64) {
    if wasted < 1e-9 {
        return;
    }
    for (key, seconds) in ledger.lines.clone() {
        if matches!(key.cause, Cause::Cpu | Cause::Client) {
            ledger.lines.insert(key.clone(), seconds * (1.0 - wasted));
            ledger.add(Key { cause: Cause::Retries, ..key }, seconds * wasted);
        }
    }
    ledger.methods.push(Method::Retries);
}

fn longest_overdue(ledger: &Ledger) -> Option<Key> {
    ledger.methods.contains(&Method::Overdue).then_some(())?;
    let overdue = ledger.lines.iter().filter(|(key, _)| key.mechanism == Mechanism::Overdue);
    overdue.max_by(|one, other| one.1.total_cmp(other.1)).map(|(key, _)| key.clone())
}

/// `least_background` is in CPUs.
fn is_crowded(ledger: &Ledger, run: &Span, least_background: f64) -> bool {
    let shares_the_host = ledger.rival_share(Cause::Client) > 0.0;
    HostCpu::of(run).is_some_and(|HostCpu { busy, idle, .. }| {
        let more = ledger.facts.background_cpu - least_background * ledger.seconds;
        shares_the_host && busy > CROWDED * (busy + idle) && more > MORE_BACKGROUND * (busy + idle)
    })
}
