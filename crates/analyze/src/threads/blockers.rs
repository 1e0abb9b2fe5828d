//! Which statements of the load waited for a lock, and which sessions and statements held it.

use super::Threads;
use super::describe::longest_first;
use super::profile::{Blocked, Blocker, LockKind, Meanwhile};
use super::sessions::{NO_STATEMENT, OTHER_STATEMENTS, Party};
use super::statement_totals::Holder;
use super::totals::ThreadTotals;
use hostprof_statements::{Kind, is_same_table, tables};
use std::collections::BTreeMap;

impl Threads<'_> {
    /// The load's waits for row, table and metadata locks, and for any lock that another session held.
    pub(crate) fn blocked(&self, totals: &ThreadTotals) -> Vec<Blocked> {
        let sessions = &self.sessions;
        let mut found = BTreeMap::<_, (BTreeMap<&String, f64>, BTreeMap<Option<Meanwhile>, f64>)>::new();
        for (number, site, part) in self.parts(totals).filter(|_| self.has_statements()) {
            let (Some(lock), Some(kind)) = (&part.lock, part.lock_kind) else { continue };
            let is_of_data = matches!(kind, LockKind::Row | LockKind::Table | LockKind::Metadata);
            let waiters =
                self.waiters_at(totals, number).iter().filter(|(query, _)| query.party == Party::Load);
            for (waiter, share) in waiters {
                let Some(holders) = totals.statements.holders.get(&(number as u64, waiter.statement)) else {
                    continue;
                };
                let locker_of = |holder: &Holder| {
                    let locker = Some(sessions.text(&holder.locker)).filter(|text| *text != OTHER_STATEMENTS);
                    locker.filter(|locker| could_block(locker, sessions.text(waiter)))
                };
                let holders = share_out(holders, site.asleep * share, |holder| locker_of(holder).is_some());
                for (holder, seconds) in
                    holders.into_iter().filter(|(it, _)| is_of_data || it.locker.party == Party::Other)
                {
                    let locker = locker_of(&holder);
                    let meanwhile = match sessions.text(&holder.meanwhile) {
                        OTHER_STATEMENTS => None,
                        NO_STATEMENT => Some(Meanwhile::Idle),
                        text => Some(Meanwhile::Running(text.into())),
                    };
                    let session = (holder.locker.party == Party::Load, sessions.client(&holder.locker));
                    let key = (kind, sessions.text(waiter), locker, session);
                    let (locks, activities) = found.entry(key).or_default();
                    *locks.entry(lock).or_default() += seconds * part.share;
                    *activities.entry(meanwhile).or_default() += seconds * part.share;
                }
            }
        }
        let blocked = found.into_iter().map(|((kind, text, locker, (load, client)), (locks, meanwhile))| {
            let seconds = meanwhile.values().sum();
            let mostly =
                meanwhile.into_iter().find(|(_, part)| *part > seconds / 2.0).and_then(|(what, _)| what);
            let meanwhile =
                mostly.filter(|what| !matches!(what, Meanwhile::Running(text) if Some(&**text) == locker));
            Blocked {
                lock: longest_first(locks.into_iter(), |(_, seconds)| *seconds)[0].0.clone(),
                kind,
                statement: text.into(),
                table: table_of(text, locker),
                blocker: Blocker { statement: locker.map(String::from), load, client, meanwhile },
                seconds,
            }
        });
        longest_first(blocked.filter(|blocked| blocked.seconds > 0.0), |blocked| blocked.seconds)
    }
}

/// Splits `seconds` of waiting among its holders. A busy session is followed only now and then, so
/// the waits in which its statement was seen stand for those in which it was not.
fn share_out(
    holders: &BTreeMap<Holder, f64>,
    seconds: f64,
    is_seen: impl Fn(&Holder) -> bool,
) -> Vec<(Holder, f64)> {
    let client = |holder: &Holder| (holder.locker.party, holder.locker.group);
    let mut by_client = BTreeMap::<_, [f64; 2]>::new();
    for (holder, weight) in holders {
        by_client.entry(client(holder)).or_default()[usize::from(is_seen(holder))] += weight;
    }
    let all: f64 = holders.values().sum();
    // Far less than the wait means that most of it ended in a timeout, or was ended by no session.
    let scale = if all >= seconds / 2.0 { seconds / all } else { 1.0 };
    let share = |(holder, weight): (&Holder, &f64)| {
        let [unseen, seen] = by_client[&client(holder)];
        let stands_for = if seen == 0.0 { 1.0 } else { f64::from(is_seen(holder)) * (seen + unseen) / seen };
        (*holder, weight * stands_for * scale)
    };
    holders.iter().filter(|(_, weight)| **weight > 0.0).map(share).collect()
}

/// A plain read of other tables took no such lock: the statement that did went unseen.
fn could_block(locker: &str, waiter: &str) -> bool {
    hostprof_statements::kind(locker) != Kind::Read || shared_table(waiter, locker).is_some()
}

fn shared_table(waiter: &str, locker: &str) -> Option<String> {
    let locked = tables(locker);
    tables(waiter).into_iter().find(|table| locked.iter().any(|locked| is_same_table(locked, table)))
}

/// The table that both statements name, or else the one that the waiter writes or its only one.
fn table_of(waiter: &str, locker: Option<&str>) -> Option<String> {
    locker.and_then(|locker| shared_table(waiter, locker)).or_else(|| {
        let waited_for = tables(waiter);
        let is_clear = waited_for.len() == 1 || hostprof_statements::kind(waiter) != Kind::Read;
        waited_for.into_iter().next().filter(|_| is_clear)
    })
}
