//! The samples of one tick, added up, and the numbers that the recording gives to what they name.

use super::sessions::{Blocker, SessionId, Sessions};
use hostprof_collect::sched::{Scheduler, SiteId};
use hostprof_recording::{Entry, Rows, SessionGroup, Statement, StatementTick};
use hostprof_statements::{Numbered, Shapes};
use std::collections::{BTreeMap, HashMap};
use std::hash::Hash;

/// What a sample on a CPU counts for when the heaviest shapes are chosen.
const CPU_SAMPLE_US: u64 = 20_000;
/// Past this many, groups are defined anew as they are seen, so that dead clients take no memory.
const MOST_GROUPS: usize = 4096;

/// A statement, and the session that ran it.
pub type Activity = (Statement, Option<SessionId>);

#[derive(Default)]
pub struct Pending {
    /// By stack.
    pub cpu_samples: HashMap<(u64, Activity), u64>,
    pub waits_us: HashMap<(SiteId, Activity), u64>,
    pub blocked_us: HashMap<(SiteId, Activity, Blocker), u64>,
}

#[derive(Default)]
pub struct Numbers {
    shapes: Shapes,
    groups: HashMap<SessionGroup, u64>,
    defined_groups: u64,
    has_fixed: bool,
}

impl Numbers {
    /// These are defined first, before the shapes.
    const FIXED: [Statement; 2] = [Statement::None, Statement::Unnamed];

    pub fn has_unnamed_shapes(&self) -> bool {
        self.shapes.is_full()
    }

    fn statement(
        &mut self,
        statement: &Statement,
        weight_us: u64,
        now_s: f64,
        entries: &mut Vec<Entry>,
    ) -> u64 {
        if !std::mem::replace(&mut self.has_fixed, true) {
            entries.extend(Self::FIXED.map(Entry::Statement));
        }
        let numbered = match statement {
            Statement::None => return 0,
            Statement::Unnamed => Numbered::Unnamed,
            Statement::Shape(shape) => self.shapes.number(shape, weight_us, now_s),
            Statement::End { shape, after } => {
                match self.shapes.number(&format!("{shape}\n{after}"), weight_us, now_s) {
                    Numbered::Unnamed => {
                        return self.statement(&Statement::Shape(shape.clone()), weight_us, now_s, entries);
                    }
                    numbered => numbered,
                }
            }
        };
        entries.extend(matches!(numbered, Numbered::New(_)).then(|| Entry::Statement(statement.clone())));
        match numbered {
            Numbered::Known(number) | Numbered::New(number) => u64::from(number) + Self::FIXED.len() as u64,
            Numbered::Unnamed => 1,
        }
    }

    fn group(&mut self, group: SessionGroup, entries: &mut Vec<Entry>) -> u64 {
        if self.groups.len() >= MOST_GROUPS {
            self.groups.clear();
        }
        *self.groups.entry(group).or_insert_with_key(|group| {
            entries.push(Entry::SessionGroup(group.clone()));
            self.defined_groups += 1;
            self.defined_groups - 1
        })
    }
}

/// Turns what is pending into a tick, and adds the definitions that it needs to `entries`.
pub struct TickWriter<'a> {
    pub numbers: &'a mut Numbers,
    pub sessions: &'a Sessions,
    pub scheduler: &'a mut Scheduler,
    pub entries: &'a mut Vec<Entry>,
    pub now_s: f64,
}

impl TickWriter<'_> {
    pub fn write(mut self, pending: Pending, counts: HashMap<SessionGroup, [u64; 2]>) -> StatementTick {
        let cpu = self.sum(pending.cpu_samples, |writer, (stack, activity), samples| {
            let [statement, group] = writer.activity(&activity, samples * CPU_SAMPLE_US);
            Some([stack, statement, group, 0])
        });
        let waits = self.sum(pending.waits_us, |writer, (site, activity), us| {
            let [statement, group] = writer.activity(&activity, us);
            Some([writer.scheduler.site_number(site, writer.entries)?, statement, group, 0])
        });
        let blockers = self.sum(pending.blocked_us, |writer, (site, activity, blocker), us| {
            let named = |shape: &super::history::Shape| Statement::Shape(shape.text.clone());
            let locker = blocker.locker.as_deref().map_or(Statement::Unnamed, named);
            let meanwhile = blocker.meanwhile.map(|shape| shape.as_deref().map_or(Statement::None, named));
            let [statement, group] = writer.activity(&activity, us);
            let [locker, holder] = writer.activity(&(locker, Some(blocker.session)), us);
            let meanwhile = writer.statement(&meanwhile.unwrap_or(Statement::Unnamed), us);
            Some([
                writer.scheduler.site_number(site, writer.entries)?,
                statement,
                group,
                locker,
                holder,
                meanwhile,
                0,
            ])
        });
        let counts = BTreeMap::from_iter(counts).into_iter();
        let sessions = counts.map(|(group, [sessions, requests])| {
            [self.numbers.group(group, self.entries), sessions, requests]
        });
        StatementTick { cpu, waits, blockers, sessions: sessions.collect() }
    }

    /// Adds up the amounts of equal rows in their last column, which `row_of` leaves at 0.
    fn sum<K: Hash, const N: usize>(
        &mut self,
        amounts: HashMap<K, u64>,
        row_of: impl Fn(&mut Self, K, u64) -> Option<[u64; N]>,
    ) -> Rows<N> {
        let mut sums = BTreeMap::<[u64; N], u64>::new();
        for (key, amount) in amounts.into_iter().filter(|(_, amount)| *amount > 0) {
            if let Some(row) = row_of(self, key, amount) {
                *sums.entry(row).or_default() += amount;
            }
        }
        let with_sum = |(mut row, sum): ([u64; N], u64)| {
            row[N - 1] = sum;
            row
        };
        sums.into_iter().map(with_sum).collect()
    }

    fn statement(&mut self, statement: &Statement, weight_us: u64) -> u64 {
        self.numbers.statement(statement, weight_us, self.now_s, self.entries)
    }

    fn activity(&mut self, (statement, session): &Activity, weight_us: u64) -> [u64; 2] {
        let group = session.and_then(|id| self.sessions.get(id)).map(|session| session.group());
        [self.statement(statement, weight_us), self.numbers.group(group.unwrap_or_default(), self.entries)]
    }
}
