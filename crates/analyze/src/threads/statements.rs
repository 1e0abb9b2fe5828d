//! Thread time by statement, and which table a file holds.

use super::Threads;
use super::describe::{file_family, longest_first};
use super::profile::{Class, NamedSeconds, Profile, Role, StatementTime, TransactionEnd, Wait};
use super::samples::Activity;
use super::sessions::{NO_STATEMENT, Query};
use super::statement_totals::StatementTotals;
use super::totals::ThreadTotals;
use crate::Cause;
use hostprof_recording::{Ticks, WaitKind};
use hostprof_statements::tables;
use std::collections::BTreeMap;

/// A file is a table's if statements that name no other table did this much of the waiting to read it.
const SOLE_READER_SHARE: f64 = 0.9;
/// PostgreSQL numbers its catalogs below this, and any statement may read those.
const FIRST_USER_FILENODE: u32 = 16384;

/// One statement's part of the CPU time under one stack.
pub struct CpuPart {
    pub stack: u64,
    pub query: Query,
    pub role: Role,
    pub seconds: f64,
    pub samples: f64,
}

/// A statement's text, whether the load sent it, and otherwise its client.
type Sender<'a> = (&'a str, bool, Option<String>);

#[derive(Default)]
struct Sums {
    classes: BTreeMap<Class, f64>,
    locks: BTreeMap<String, f64>,
    ends: BTreeMap<String, f64>,
}

impl<'a> Threads<'a> {
    pub fn has_statements(&self) -> bool {
        !self.recording.statements.is_empty()
    }

    /// The statements of some ticks, longest first: cheap enough to ask for each tick.
    pub fn statement_seconds(&self, ticks: Ticks) -> Vec<StatementTime> {
        let ticks = [ticks];
        let totals = ThreadTotals::times_only(self.recording, &ticks).filter(|_| self.has_statements());
        let statements = StatementTotals::without_open_waits(self.recording, &self.sessions, &ticks);
        totals.map_or(Vec::new(), |totals| self.statement_times(&ThreadTotals { statements, ..totals }))
    }

    /// Splits the `waits` and `cpu_stacks` of a profile among statements, and [`NO_STATEMENT`] takes the rest.
    /// `is_wanted` gets a statement's text, and whether the load sent it.
    pub fn stacks_by_statement(
        &self,
        ticks: &[Ticks],
        is_wanted: impl Fn(&str, bool) -> bool,
    ) -> BTreeMap<&'a str, Profile> {
        let Some(totals) = self.totals(ticks) else { return BTreeMap::new() };
        let wanted = |shares: &[(Query, f64)], role: Role| {
            let is_request = role == Role::Request;
            let parts =
                shares.iter().map(|(it, share)| (self.sessions.text(it), it.is_load(is_request), *share));
            let parts = parts.chain(shares.is_empty().then_some((NO_STATEMENT, is_request, 1.0)));
            Vec::from_iter(
                parts.filter_map(|(text, load, share)| is_wanted(text, load).then_some((text, share))),
            )
        };
        let mut parts = BTreeMap::<&str, (Vec<Wait>, BTreeMap<u64, f64>)>::new();
        for (number, site, part) in self.parts(&totals).filter(|(_, site, _)| site.asleep > 0.0) {
            for (text, share) in wanted(self.waiters_at(&totals, number), part.role) {
                parts.entry(text).or_default().0.push(Wait {
                    class: part.class,
                    lock: part.lock.clone(),
                    file: self.recording.sites[number].file.as_deref().map(file_family),
                    role: part.role,
                    seconds: site.asleep * part.share * share,
                    error: totals.error_of_sleeps([(number, site.asleep * part.share * share)].into_iter()),
                    count: (site.count as f64 * part.share * share).round() as u64,
                    stack: part.stack.map(|stack| self.stacks().names(stack)).unwrap_or_default(),
                });
            }
        }
        for (stack, seconds) in &totals.cpu_stacks {
            let shares = totals.statements.cpu.get(stack).map_or(&[][..], |(shares, _)| shares);
            let role = if self.serves_requests(*stack) { Role::Request } else { Role::Background };
            for (text, share) in wanted(shares, role) {
                *parts.entry(text).or_default().1.entry(*stack).or_default() += seconds * share;
            }
        }
        let profile = |(waits, on_cpu): (_, BTreeMap<_, _>)| Profile {
            traced: true,
            seconds: totals.seconds,
            waits,
            cpu_stacks: self.named(&on_cpu),
            ..Profile::default()
        };
        parts.into_iter().map(|(text, stacks)| (text, profile(stacks))).collect()
    }

    /// Who waited at a site. One with no samples in these ticks goes by those of the whole recording.
    pub(crate) fn waiters_at<'b>(&'b self, totals: &'b ThreadTotals, site: usize) -> &'b [(Query, f64)] {
        let site = site as u64;
        totals
            .statements
            .waits
            .get(&site)
            .or_else(|| self.all_statements().waits.get(&site))
            .map_or(&[], Vec::as_slice)
    }

    /// The part of a site's waits that is not of other sessions.
    pub(crate) fn load_share_at(&self, totals: &ThreadTotals, site: usize) -> f64 {
        load_share(self.waiters_at(totals, site))
    }

    /// The part of the CPU time under a stack that is not of other sessions.
    pub(crate) fn load_share_under(&self, totals: &ThreadTotals, stack: u64) -> f64 {
        totals.statements.cpu.get(&stack).map_or(1.0, |(shares, _)| load_share(shares))
    }

    pub(crate) fn cpu_parts<'b>(
        &'b self,
        totals: &'b ThreadTotals,
    ) -> impl Iterator<Item = CpuPart> + use<'a, 'b> {
        totals.statements.cpu.iter().flat_map(move |(&stack, (shares, samples))| {
            let seconds = totals.cpu_stacks.get(&stack).copied().unwrap_or(0.0);
            let role = if self.serves_requests(stack) { Role::Request } else { Role::Background };
            let part = move |&(query, share): &(Query, f64)| CpuPart {
                stack,
                query,
                role,
                seconds: seconds * share,
                samples: samples * share,
            };
            shares.iter().map(part)
        })
    }

    pub(super) fn statement_times(&self, totals: &ThreadTotals) -> Vec<StatementTime> {
        let sums = longest_first(self.sums(totals).into_iter(), |(_, sums)| sums.classes.values().sum());
        let time = |((text, load, client), sums): (Sender, Sums)| {
            let locks = sums.locks.into_iter().map(|(name, seconds)| NamedSeconds { name, seconds });
            StatementTime {
                text: text.into(),
                seconds: sums.classes.values().sum(),
                classes: sums.classes,
                load,
                client,
                locks: longest_first(locks, |lock| lock.seconds),
                ends: TransactionEnd::shares(&sums.ends),
            }
        };
        sums.into_iter().map(time).collect()
    }

    /// Time in no statement is left out. A statement's time in the run queue goes by its CPU time.
    fn sums(&self, totals: &ThreadTotals) -> BTreeMap<Sender<'a>, Sums> {
        let mut sums = BTreeMap::<Sender, Sums>::new();
        let mut add = |query: &Query, role, class, seconds: f64, more: &dyn Fn(&mut Sums)| {
            let key = (
                self.sessions.text(query),
                query.is_load(role == Role::Request),
                self.sessions.client(query),
            );
            if key.0 != NO_STATEMENT && seconds > 0.0 {
                let sums = sums.entry(key).or_default();
                *sums.classes.entry(class).or_default() += seconds;
                if let Some(after) = self.sessions.ended(query) {
                    *sums.ends.entry(after.into()).or_default() += seconds;
                }
                more(sums);
            }
        };
        let mut running_and_queued = BTreeMap::<Role, [f64; 2]>::new();
        for (number, site, part) in self.parts(totals).filter(|_| self.has_statements()) {
            let [running, queued] = running_and_queued.entry(part.role).or_default();
            (*running, *queued) = (*running + site.cpu * part.share, *queued + site.queued * part.share);
            for (query, share) in self.waiters_at(totals, number).iter().filter(|_| part.class != Class::Idle)
            {
                let seconds = site.asleep * part.share * share;
                add(query, part.role, part.class, seconds, &|sums| {
                    part.lock.iter().for_each(|lock| *sums.locks.entry(lock.clone()).or_default() += seconds);
                });
            }
        }
        for CpuPart { stack, query, role, seconds, .. } in self.cpu_parts(totals) {
            let class = match self.stacks().on_cpu(stack).activity {
                Activity::Working(Cause::Allocator) => Class::Allocator,
                Activity::Working(Cause::Memory) => Class::Memory,
                _ => Class::Cpu,
            };
            add(&query, role, class, seconds, &|_| {});
            if let Some([running, queued]) =
                running_and_queued.get(&role).filter(|[running, _]| *running > 0.0)
            {
                add(&query, role, Class::Runqueue, seconds * queued / running, &|_| {});
            }
        }
        sums
    }

    /// The table that a site's file holds, or holds an index of, where the file's name is only a number.
    pub(crate) fn table_in(&self, number: usize) -> Option<String> {
        let site = &self.recording.sites[number];
        if let Some(relation) = self.recording.relation_of(site.file.as_deref()?) {
            return Some(relation.into());
        }
        let filenode: u32 =
            site.file.as_deref()?.rsplit('/').next()?.split(['.', '_']).next()?.parse().ok()?;
        (filenode >= FIRST_USER_FILENODE).then_some(())?;
        // Any statement may write out any table's pages, to make room for its own.
        matches!(site.kind, WaitKind::FileRead | WaitKind::Aio).then_some(())?;
        let mut shares = BTreeMap::<String, f64>::new();
        for (query, share) in self.all_statements().waits.get(&(number as u64))? {
            if let Ok([table]) = <[String; 1]>::try_from(tables(self.sessions.text(query))) {
                *shares.entry(table).or_default() += share;
            }
        }
        shares.into_iter().find(|(_, share)| *share >= SOLE_READER_SHARE).map(|(table, _)| table)
    }
}

fn load_share(shares: &[(Query, f64)]) -> f64 {
    match shares.iter().any(|(query, _)| !query.delays_load()) {
        true => shares.iter().filter(|(query, _)| query.delays_load()).map(|(_, share)| share).sum(),
        false => 1.0,
    }
}
