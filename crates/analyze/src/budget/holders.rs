//! A transaction keeps its locks while it commits, so whoever waits for one of them is always behind some
//! I/O of its holder. That I/O is the cause only where it became slower. Otherwise the contention is.
//! The same goes for any lock that a session beside the load holds through I/O of its own.

use super::ledger::{Ledger, Waits};
use super::{Key, Mechanism};
use crate::Cause;
use std::collections::BTreeSet;

/// The factor by which a cause's own time must have grown to account for the waits behind it.
const SLOWER: f64 = 1.3;

pub fn charge(ledgers: &mut [Ledger]) {
    let causes = BTreeSet::from_iter(ledgers.iter().flat_map(|it| &it.behind_holders).map(|it| it.key.cause));
    let blamed = Vec::from_iter(causes.into_iter().filter(|cause| became_slower(ledgers, *cause)));
    for ledger in ledgers {
        for waits in std::mem::take(&mut ledger.behind_holders) {
            let key = match blamed.contains(&waits.key.cause) {
                true => waits.key,
                false => Key::new(Cause::Lock, Mechanism::Waiting).about(waits.key.subject),
            };
            ledger.charge(Waits { key, ..waits });
        }
    }
}

/// Compares the run that waited most behind the cause with the one that waited least.
fn became_slower(ledgers: &[Ledger], cause: Cause) -> bool {
    let has_work = ledgers.iter().all(|it| it.ops > 0.0);
    let mut times = Vec::from_iter(ledgers.iter().map(|ledger| {
        let behind = ledger.behind_holders.iter().filter(|it| it.key.cause == cause).map(|it| it.seconds);
        let own = ledger.lines.iter().filter(|(key, _)| key.cause == cause).map(|(_, seconds)| seconds);
        let divisor = if has_work { ledger.ops } else { ledger.seconds };
        let threads = (ledger.total() + ledger.awaiting_input + behind.clone().sum::<f64>()) / ledger.seconds;
        (behind.sum::<f64>() / divisor, own.sum::<f64>() / divisor, threads)
    }));
    times.sort_by(|one, other| one.0.total_cmp(&other.0));
    let [(least_behind, own_there, _), .., (most_behind, own, threads)] = times[..] else { return false };
    // One request's wait holds up all the others at most. Beyond that, the holder is not one of the load's.
    own > SLOWER * own_there && (own - own_there) * threads > (most_behind - least_behind) / 2.0
}
