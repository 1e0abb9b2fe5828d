//! Neighbours that take some of the CPUs squeeze the target's threads onto the rest, where they then
//! wait behind one another. That time is the neighbours' doing too.

use super::ledger::Ledger;
use super::{Key, Mechanism, Subject};
use crate::Cause;

/// Neighbours have this much more of the queueing than in the run where they have least.
const MORE_OF_THE_QUEUE: f64 = 0.2;

/// Seconds for each unit of work.
#[derive(Clone, Copy)]
struct Queueing {
    running: f64,
    behind_itself: f64,
    behind_neighbours: f64,
}

impl Queueing {
    fn of(ledger: &Ledger) -> Self {
        let [running, behind_itself, behind_neighbours] =
            [is_running, is_behind_itself, is_behind_neighbour].map(|test| ledger.sum(test) / ledger.ops);
        Self { running, behind_itself, behind_neighbours }
    }

    fn neighbours_share(self) -> f64 {
        self.behind_neighbours / (self.behind_neighbours + self.behind_itself).max(f64::MIN_POSITIVE)
    }
}

/// Each ledger has done some work.
pub fn charge(ledgers: &mut [Ledger]) {
    let each = ledgers.iter().map(Queueing::of);
    let Some(calm) = each.min_by(|one, other| one.behind_neighbours.total_cmp(&other.behind_neighbours))
    else {
        return;
    };
    for ledger in ledgers {
        let own = Queueing::of(ledger);
        let neighbours = ledger.lines.iter().filter(|(key, _)| is_behind_neighbour(key));
        if own.neighbours_share() >= calm.neighbours_share() + MORE_OF_THE_QUEUE
            && let Some((largest, _)) = neighbours.max_by(|one, other| one.1.total_cmp(other.1))
        {
            let key = Key::new(Cause::Neighbour, Mechanism::Crowded).about(largest.subject.clone());
            // More work of its own lengthens the queue in proportion.
            let expected = calm.behind_itself * (own.running / calm.running).max(1.0);
            let excess = (own.behind_itself - expected).min(own.behind_neighbours - calm.behind_neighbours);
            ledger.transfer(is_behind_itself, excess * ledger.ops, key);
        }
    }
}

fn is_running(key: &Key) -> bool {
    key.mechanism == Mechanism::Running
}

fn is_for_a_cpu(key: &Key) -> bool {
    matches!(key.mechanism, Mechanism::Queued | Mechanism::ClientQueued)
}

fn is_behind_itself(key: &Key) -> bool {
    key.cause == Cause::Cpu && is_for_a_cpu(key)
}

fn is_behind_neighbour(key: &Key) -> bool {
    key.cause == Cause::Neighbour && is_for_a_cpu(key) && matches!(key.subject, Some(Subject::Process(_)))
}
