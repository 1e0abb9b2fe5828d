//! What one session has run of late: enough to name the statement that took a lock, and the
//! transaction that a COMMIT ends.

use hostprof_statements::{Kind, is_same_table, kind, tables};
use std::collections::VecDeque;
use std::sync::Arc;

const MOST_STATEMENTS: usize = 24;
const MOST_STEPS: usize = 8;
/// A statement on the waiter's table is taken to be of the open transaction across so much unseen time.
const LONGEST_BRIDGED_NS: u64 = 250_000_000;

#[derive(Debug, PartialEq, Eq, Hash)]
pub struct Shape {
    pub text: String,
    kind: Kind,
    tables: Vec<String>,
}

impl Shape {
    pub fn new(text: String) -> Arc<Self> {
        Arc::new(Self { kind: kind(&text), tables: tables(&text), text })
    }

    pub fn ends_transaction(&self) -> bool {
        matches!(self.kind, Kind::Commit | Kind::Rollback)
    }

    fn releases_locks(&self) -> bool {
        self.ends_transaction() || self.kind == Kind::Unlock
    }

    /// How surely it takes a lock that others wait for.
    fn lock_strength(&self) -> u8 {
        match self.kind {
            Kind::Lock => 5,
            Kind::Ddl => 4,
            Kind::Write => 3,
            Kind::Read => 2,
            Kind::Other => 1,
            _ => 0,
        }
    }

    fn shares_a_table_with(&self, other: &Self) -> bool {
        self.tables.iter().any(|table| other.tables.iter().any(|it| is_same_table(table, it)))
    }
}

/// From its start until the next step's, the session ran a statement or was idle.
struct Step {
    began_ns: u64,
    /// What came between this time and the next step was not seen.
    lost_at_ns: Option<u64>,
    running: Option<Arc<Shape>>,
}

struct Sighting {
    shape: Arc<Shape>,
    first_ns: u64,
    last_ns: u64,
}

#[derive(Default)]
pub struct History {
    /// The distinct statements of the open transaction, latest last.
    transaction: Vec<Sighting>,
    /// Before this, statements went unseen, and one of them may have ended the transaction.
    followed_since_ns: u64,
    /// The latest statement is one that could not be read.
    has_gap: bool,
    /// The transaction has ended, and is kept until the next one begins.
    is_over: bool,
    steps: VecDeque<Step>,
    last_seen_ns: u64,
}

impl History {
    /// The session may have run statements that were not seen. One that was idle may be taken to have
    /// stayed so if it is quiet, since each slice would have shown that it had not.
    pub fn skip_to(&mut self, at_ns: u64, is_quiet: bool) {
        self.followed_since_ns = at_ns;
        if let Some(step) = self.steps.back_mut().filter(|step| step.running.is_some() || !is_quiet) {
            step.lost_at_ns.get_or_insert(self.last_seen_ns);
        }
    }

    /// The session was in its latest statement until then.
    pub fn extend_to(&mut self, at_ns: u64) {
        self.last_seen_ns = self.last_seen_ns.max(at_ns);
    }

    pub fn add(&mut self, shape: Option<Arc<Shape>>, is_finished: bool, at_ns: u64) {
        let was_running = self.steps.back().is_some_and(|step| step.running.is_some());
        let running = shape.clone().filter(|_| !is_finished);
        self.extend_to(at_ns);
        match self.steps.back_mut() {
            _ if !is_finished && running.is_none() => {}
            Some(step) if step.running == running && running.is_some() => step.lost_at_ns = None,
            Some(step) if step.running == running && step.lost_at_ns.is_none() => {}
            _ => {
                self.steps.drain(..self.steps.len().saturating_sub(MOST_STEPS - 1));
                self.steps.push_back(Step { began_ns: at_ns, lost_at_ns: None, running });
            }
        }
        let Some(shape) = shape else {
            self.has_gap |= is_finished && !was_running;
            return;
        };
        if shape.releases_locks() {
            self.is_over = true;
            return;
        }
        if std::mem::take(&mut self.is_over) || shape.kind == Kind::Begin {
            self.transaction.clear();
        }
        self.has_gap = false;
        let earlier = self.transaction.iter().position(|known| known.shape == shape);
        let first_ns = earlier.map_or(at_ns, |index| self.transaction.remove(index).first_ns);
        if self.transaction.len() == MOST_STATEMENTS {
            let weakest =
                (0..MOST_STATEMENTS).min_by_key(|index| self.transaction[*index].shape.lock_strength());
            self.transaction.remove(weakest.unwrap_or(0));
        }
        self.transaction.push(Sighting { shape, first_ns, last_ns: at_ns });
    }

    /// The statement before the COMMIT that the session is in.
    pub fn last_of_transaction(&self) -> Option<&Arc<Shape>> {
        let last = self.transaction.last().filter(|last| last.last_ns >= self.followed_since_ns)?;
        (!self.has_gap).then_some(&last.shape)
    }

    /// A wait that it ends now was not for a lock of its own.
    pub fn is_cancelling(&self) -> bool {
        self.steps.back().and_then(|step| step.running.as_ref()).is_some_and(|it| it.kind == Kind::Cancel)
    }

    /// It may hold locks while it is idle.
    pub fn is_in_transaction(&self) -> bool {
        let opens = |seen: &Sighting| matches!(seen.shape.kind, Kind::Begin | Kind::Lock);
        !self.is_over && self.transaction.iter().any(opens)
    }

    /// The statement that most likely took the lock for which `waiter` began to wait at a time.
    pub fn locker(&self, waiter: Option<&Shape>, began_ns: u64) -> Option<&Arc<Shape>> {
        // What it ran during the wait is of the same transaction, or the lock would have been free.
        let since_ns = self.followed_since_ns.min(began_ns);
        let is_on_table = |shape: &Shape| {
            // FLUSH TABLES WITH READ LOCK names no table, and locks them all.
            let locks_all = shape.kind == Kind::Lock && shape.tables.is_empty();
            locks_all || waiter.is_some_and(|waiter| shape.shares_a_table_with(waiter))
        };
        let is_whole =
            self.transaction.first().is_some_and(|it| it.shape.kind == Kind::Begin && it.last_ns >= since_ns);
        let candidates = self.transaction.iter().filter(|Sighting { shape, last_ns, .. }| match shape.kind {
            Kind::Lock => true,
            _ if shape.lock_strength() == 0 => false,
            _ if is_on_table(shape) => last_ns + LONGEST_BRIDGED_NS >= since_ns,
            // It may reach the table through a view or a trigger, but an unseen statement is likelier.
            _ if waiter.is_some_and(|waiter| !waiter.tables.is_empty()) && !is_whole => false,
            _ => *last_ns >= since_ns,
        });
        let likeliest = candidates.max_by_key(|Sighting { shape, first_ns, .. }| {
            (is_on_table(shape), shape.lock_strength(), *first_ns <= began_ns)
        });
        likeliest.map(|seen| &seen.shape)
    }

    /// What the session did for most of a span that has just ended: `Some(None)` if it was idle.
    pub fn during(&self, began_ns: u64, ended_ns: u64) -> Option<Option<&Arc<Shape>>> {
        let ends = self.steps.iter().skip(1).map(|step| step.began_ns).chain([ended_ns]);
        let overlaps = self.steps.iter().zip(ends).map(|(step, end_ns)| {
            let end_ns = step.lost_at_ns.unwrap_or(end_ns);
            (end_ns.min(ended_ns).saturating_sub(step.began_ns.max(began_ns)), step.running.as_ref())
        });
        let (longest_ns, running) = overlaps.max_by_key(|(overlap_ns, _)| *overlap_ns)?;
        (longest_ns >= (ended_ns - began_ns) / 4).then_some(running)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each statement runs at its time, and the session is idle from a microsecond later.
    fn history(statements: &[(u64, &str)]) -> History {
        let mut history = History::default();
        for (at_us, text) in statements {
            history.add(Some(Shape::new((*text).into())), false, at_us * 1000);
            history.add(Some(Shape::new((*text).into())), true, at_us * 1000 + 1000);
        }
        history
    }

    fn locker(history: &History, waiter: &str) -> Option<String> {
        history.locker(Some(&Shape::new(waiter.into())), 500_000).map(|shape| shape.text.clone())
    }

    #[test]
    fn the_lock_was_taken_by_the_write_to_the_waiters_table() {
        let holder = history(&[
            (10, "UPDATE stock SET n = ?"),
            (20, "COMMIT"),
            (30, "BEGIN"),
            (40, "UPDATE shop.orders SET total = ? WHERE id = ?"),
            (50, "SELECT total FROM orders"),
            (60, "INSERT INTO log VALUES (?)"),
            (9000, "COMMIT"),
        ]);
        let update = locker(&holder, "DELETE FROM orders WHERE id = ?");
        assert_eq!(update.as_deref(), Some("UPDATE shop.orders SET total = ? WHERE id = ?"));
        assert_eq!(holder.last_of_transaction().unwrap().text, "INSERT INTO log VALUES (?)");
        assert_eq!(holder.during(500_000, 9_000_000), Some(None), "it sat idle in its transaction");
    }

    #[test]
    fn of_a_transaction_seen_in_part_only_a_statement_on_the_waiters_table_is_named() {
        let mut holder = history(&[(10, "BEGIN"), (20, "UPDATE stock SET n = ?")]);
        assert!(locker(&holder, "DELETE FROM orders").is_some(), "it may have a trigger");
        holder.skip_to(40_000, true);
        holder.add(Some(Shape::new("INSERT INTO log VALUES (?)".into())), true, 40_000);
        assert_eq!(locker(&holder, "DELETE FROM orders"), None);
        assert_eq!(locker(&holder, "DELETE FROM stock").as_deref(), Some("UPDATE stock SET n = ?"));
    }

    #[test]
    fn a_lock_on_all_tables_goes_before_a_read_of_the_waiters() {
        let mut holder = history(&[(10, "FLUSH TABLES WITH READ LOCK"), (20, "SELECT c FROM t")]);
        holder.add(Some(Shape::new("SELECT sleep(?)".into())), false, 30_000);
        holder.add(Some(Shape::new("UNLOCK TABLES".into())), false, 9_000_000);
        assert_eq!(locker(&holder, "UPDATE t SET c = ?").as_deref(), Some("FLUSH TABLES WITH READ LOCK"));
        assert_eq!(holder.during(500_000, 9_000_000).flatten().unwrap().text, "SELECT sleep(?)");
    }

    #[test]
    fn a_statement_whose_end_was_not_seen_is_not_taken_to_have_run_on() {
        let mut holder = History::default();
        holder.add(Some(Shape::new("UPDATE t SET c = ?".into())), false, 10_000);
        holder.skip_to(9_000_000, true);
        holder.add(Some(Shape::new("COMMIT".into())), false, 9_000_000);
        assert_eq!(holder.during(500_000, 9_000_000), None);
    }

    #[test]
    fn a_commit_after_a_statement_that_could_not_be_read_ends_no_known_transaction() {
        let mut session = history(&[(10, "UPDATE t SET c = ?")]);
        session.add(None, true, 20_000);
        session.add(Some(Shape::new("COMMIT".into())), false, 30_000);
        assert_eq!(session.last_of_transaction(), None);
    }
}
