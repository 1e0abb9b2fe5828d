//! The statement samples of some ticks, as shares of each site's waits and of each stack's CPU time.

use super::sessions::{NO_STATEMENT, OTHER_STATEMENTS, Party, Query, Sessions};
use foldhash::{HashMap, HashSet};
use hostprof_recording::{Recording, StatementTick, Ticks};
use std::collections::BTreeMap;

/// A wait's blocker is known when it ends, which is looked for this many ticks past the last.
const LOOKAHEAD_TICKS: usize = 600;

/// They add up to 1.
pub type Shares = Vec<(Query, f64)>;

/// The session that ended a wait.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Holder {
    /// With the statement that took the lock.
    pub locker: Query,
    /// With what it ran during the wait.
    pub meanwhile: Query,
}

#[derive(Default)]
pub struct StatementTotals {
    /// By site.
    pub waits: BTreeMap<u64, Shares>,
    /// By stack, with the number of its samples.
    pub cpu: BTreeMap<u64, (Shares, f64)>,
    /// Seconds, by the site and the statement of those of the load that waited.
    pub holders: BTreeMap<(u64, usize), BTreeMap<Holder, f64>>,
    /// The most sessions of the load that were heard from in one tick, unless one thread serves them all.
    pub load_sessions: Option<f64>,
}

impl StatementTotals {
    pub fn of(recording: &Recording, sessions: &Sessions, ticks: &[Ticks]) -> Self {
        let mut totals = Self::without_open_waits(recording, sessions, ticks);
        if !recording.statements.is_empty() {
            ticks.iter().for_each(|ticks| totals.look_ahead(recording, sessions, ticks));
        }
        totals
    }

    /// Its `holders` lack those of the waits that end after these ticks, which are costly to find.
    pub fn without_open_waits(recording: &Recording, sessions: &Sessions, ticks: &[Ticks]) -> Self {
        let mut totals = Self::default();
        if recording.statements.is_empty() {
            return totals;
        }
        let (mut waits, mut cpu) = <(HashMap<_, f64>, HashMap<_, f64>)>::default();
        for (number, tick) in ticks.iter().flat_map(|ticks| recording.threads.statements(ticks.clone())) {
            for (sums, rows) in [(&mut waits, &tick.waits), (&mut cpu, &tick.cpu)] {
                for &[place, statement, group, amount] in rows.iter() {
                    *sums.entry((place, sessions.query(number, statement, group))).or_default() +=
                        amount as f64;
                }
            }
            totals.add_holders(sessions, number, &tick, |_| true);
            let of_load = tick.sessions.iter().filter(|[group, ..]| {
                sessions.party(number, *group) == Party::Load
                    && !recording.session_groups[*group as usize].shares_thread
            });
            let heard = of_load.map(|[_, sessions, _]| *sessions as f64).reduce(|sum, more| sum + more);
            totals.load_sessions = heard.into_iter().chain(totals.load_sessions).reduce(f64::max);
        }
        totals.waits = shares_by_place(waits).into_iter().map(|(site, (shares, _))| (site, shares)).collect();
        totals.cpu = shares_by_place(cpu);
        totals
    }

    /// Returns the sites and statements that it has added to.
    fn add_holders(
        &mut self,
        sessions: &Sessions,
        number: usize,
        tick: &StatementTick,
        is_wanted: impl Fn(&(u64, usize)) -> bool,
    ) -> Vec<(u64, usize)> {
        let mut added = Vec::new();
        for &[site, statement, group, locker, holder, meanwhile, us] in tick.blockers.iter() {
            let waiter = sessions.query(number, statement, group);
            let key = (site, waiter.statement);
            if waiter.party == Party::Load && is_wanted(&key) {
                let [locker, meanwhile] = [locker, meanwhile].map(|it| sessions.query(number, it, holder));
                *self.holders.entry(key).or_default().entry(Holder { locker, meanwhile }).or_default() +=
                    us as f64 / 1e6;
                added.push(key);
            }
        }
        added
    }

    /// Adds the holders of the waits that were still open in the last of the ticks.
    fn look_ahead(&mut self, recording: &Recording, sessions: &Sessions, ticks: &Ticks) {
        let waiting = |number: usize, tick: &StatementTick| -> HashSet<(u64, usize)> {
            let queries = tick.waits.iter().map(|row| (row[0], sessions.query(number, row[1], row[2])));
            let is_named = |query: &Query| ![NO_STATEMENT, OTHER_STATEMENTS].contains(&sessions.text(query));
            let of_load = queries.filter(|(_, query)| query.party == Party::Load && is_named(query));
            of_load.map(|(site, query)| (site, query.statement)).collect()
        };
        let mut later =
            recording.threads.statements(ticks.end.saturating_sub(1)..ticks.end + LOOKAHEAD_TICKS);
        let mut open = later.next().map(|(number, tick)| waiting(number, &tick)).unwrap_or_default();
        while let Some((number, tick)) = later.next().filter(|_| !open.is_empty()) {
            let ended = self.add_holders(sessions, number, &tick, |key| open.contains(key));
            let still_waiting = waiting(number, &tick);
            open.retain(|key| still_waiting.contains(key) && !ended.contains(key));
        }
    }
}

/// With the sum that each place's shares are of.
fn shares_by_place(amounts: HashMap<(u64, Query), f64>) -> BTreeMap<u64, (Shares, f64)> {
    let mut places = BTreeMap::<u64, (Shares, f64)>::new();
    for ((place, query), amount) in
        BTreeMap::from_iter(amounts).into_iter().filter(|(_, amount)| *amount > 0.0)
    {
        let (shares, total) = places.entry(place).or_default();
        shares.push((query, amount));
        *total += amount;
    }
    for (shares, total) in places.values_mut() {
        shares.iter_mut().for_each(|(_, amount)| *amount /= *total);
    }
    places
}
