//! The target's thread time by class, lock, file and stack.

mod blockers;
mod callers;
mod classify;
mod commits;
mod describe;
mod locks;
mod profile;
mod rules;
pub(crate) mod runqueue;
mod samples;
mod scatter;
mod sessions;
mod sites;
mod stacks;
mod statement_totals;
mod statements;
mod totals;
mod wait_events;

pub(crate) use classify::Purpose;
pub use classify::{class_at, holdup_at};
pub(crate) use commits::LEAST_DURABLE_SYNCS_A_SECOND;
pub(crate) use describe::{behind_causes, file_family, short_file_name};
pub use profile::*;
pub(crate) use samples::Activity;
pub(crate) use sessions::Query;
pub use sessions::{NO_STATEMENT, OTHER_STATEMENTS};
pub(crate) use statements::CpuPart;
pub(crate) use totals::ThreadTotals;

use crate::Cause;
use hostprof_recording::metrics::*;
use hostprof_recording::{Metric, Recording, Ticks};
use sessions::Sessions;
use sites::{Part, Sites};
use stacks::Stacks;
use statement_totals::StatementTotals;
use std::sync::OnceLock;
use totals::SiteTotals;

/// A recording whose wait sites have been classified. Make it once and ask it many times.
pub struct Threads<'a> {
    pub recording: &'a Recording,
    sites: Sites<'a>,
    pub(crate) sessions: Sessions<'a>,
    all_statements: OnceLock<StatementTotals>,
}

impl<'a> Threads<'a> {
    pub fn new(recording: &'a Recording) -> Self {
        Self {
            recording,
            sites: Sites::new(recording),
            sessions: Sessions::new(recording),
            all_statements: OnceLock::new(),
        }
    }

    /// None if the scheduler was traced in none of the ticks.
    pub(crate) fn totals(&self, ticks: &[Ticks]) -> Option<ThreadTotals> {
        Some(self.with_statements(ThreadTotals::of(self.recording, ticks)?, ticks))
    }

    fn with_statements(&self, totals: ThreadTotals, ticks: &[Ticks]) -> ThreadTotals {
        ThreadTotals { statements: StatementTotals::of(self.recording, &self.sessions, ticks), ..totals }
    }

    fn all_statements(&self) -> &StatementTotals {
        self.all_statements
            .get_or_init(|| StatementTotals::of(self.recording, &self.sessions, &[self.recording.ticks()]))
    }

    /// Where roles are unknown, every sample on a CPU is a request thread's.
    fn serves_requests(&self, stack: u64) -> bool {
        !self.sites.knows_roles || self.stacks().on_cpu(stack).serves_requests
    }

    /// Thread time alone, cheap enough to ask for each tick. All threads if `role` is None.
    pub fn class_seconds(&self, ticks: Ticks, role: Option<Role>) -> Option<ClassSeconds> {
        let ticks = [ticks];
        self.class_seconds_from(&ticks, ThreadTotals::times_only(self.recording, &ticks).as_ref(), role)
    }

    /// `totals` are those of `ticks`. Without them, /proc gives a few classes and no roles.
    pub(crate) fn class_seconds_from(
        &self,
        ticks: &[Ticks],
        totals: Option<&ThreadTotals>,
        role: Option<Role>,
    ) -> Option<ClassSeconds> {
        match totals {
            Some(totals) => Some(self.classes(totals, role)),
            None => self.classes_from_proc(ticks).filter(|_| role.is_none()),
        }
    }

    fn classes(&self, totals: &ThreadTotals, role: Option<Role>) -> ClassSeconds {
        let mut seconds = [0.0; Class::ALL.len()];
        for (_, site, part) in
            self.parts(totals).filter(|(.., part)| role.is_none_or(|role| part.role == role))
        {
            seconds[part.class as usize] += site.asleep * part.share;
            seconds[Class::Cpu as usize] += site.cpu * part.share;
            seconds[Class::Runqueue as usize] += site.queued * part.share;
        }
        for (stack, sampled) in self.cpu_samples(totals, role) {
            let class = match self.stacks().on_cpu(stack).activity {
                Activity::Working(Cause::Allocator) => Class::Allocator,
                Activity::Working(Cause::Memory) => Class::Memory,
                _ => continue,
            };
            let moved = sampled.min(seconds[Class::Cpu as usize]);
            seconds[Class::Cpu as usize] -= moved;
            seconds[class as usize] += moved;
        }
        Class::ALL.into_iter().zip(seconds).collect()
    }

    fn classes_from_proc(&self, ticks: &[Ticks]) -> Option<ClassSeconds> {
        let seconds = |metric| metric_seconds(self.recording, metric, ticks);
        let cpu = seconds(&TARGET_CPU_USER)? + seconds(&TARGET_CPU_SYSTEM)?;
        let waits = [(Class::Runqueue, &TARGET_RUNQUEUE_WAIT), (Class::Disk, &TARGET_IO_WAIT)];
        let waits = waits.into_iter().filter_map(|(class, metric)| Some((class, seconds(metric)?)));
        Some(waits.chain([(Class::Cpu, cpu)]).collect())
    }

    pub(crate) fn reads_requests(&self) -> bool {
        self.sites.parts.iter().flatten().any(|part| part.awaits_input)
    }

    /// The share of the request threads' time spent waiting for a request. None if the target reads none.
    pub(crate) fn share_awaiting_input(&self, totals: &ThreadTotals) -> Option<f64> {
        self.reads_requests().then_some(())?;
        let (mut awaiting, mut all) = (0.0, 0.0);
        for (_, site, part) in self.parts(totals).filter(|(.., part)| part.role == Role::Request) {
            let is_parked = part.class == Class::Idle && (!part.awaits_input || site.count == 0);
            let asleep = if is_parked { 0.0 } else { site.asleep * part.share };
            all += asleep + (site.cpu + site.queued) * part.share;
            awaiting += if part.awaits_input { asleep } else { 0.0 };
        }
        let samples = self.cpu_samples(totals, Some(Role::Request));
        let spinning =
            samples.filter(|(stack, _)| self.stacks().on_cpu(*stack).activity == Activity::AwaitingWork);
        (all > 0.0).then(|| (awaiting + spinning.map(|(_, seconds)| seconds).sum::<f64>()) / all)
    }

    /// Whether some stack showed which threads serve requests.
    pub(crate) fn knows_roles(&self) -> bool {
        self.sites.knows_roles
    }

    pub(crate) fn stacks(&self) -> &Stacks<'a> {
        &self.sites.stacks
    }

    /// Each part of each site in the totals, after the site's number and totals.
    pub(crate) fn parts<'b>(
        &'b self,
        totals: &'b ThreadTotals,
    ) -> impl Iterator<Item = (usize, &'b SiteTotals, &'b Part)> {
        let sites = totals.sites.iter();
        sites.flat_map(|(number, site)| {
            self.sites.parts[*number].iter().map(move |part| (*number, site, part))
        })
    }

    /// Stacks and their CPU seconds.
    pub(crate) fn cpu_samples(
        &self,
        totals: &ThreadTotals,
        role: Option<Role>,
    ) -> impl Iterator<Item = (u64, f64)> {
        let samples = totals.cpu_stacks.iter().map(|(stack, seconds)| (*stack, *seconds));
        samples.filter(move |(stack, _)| {
            role.is_none_or(|role| (role == Role::Request) == self.serves_requests(*stack))
        })
    }
}

/// The sum of a counter of microseconds. None if no tick measured it.
pub(crate) fn metric_seconds(recording: &Recording, metric: &Metric, ticks: &[Ticks]) -> Option<f64> {
    let series = recording.series(&metric.name, "")?;
    let totals = ticks.iter().filter_map(|ticks| recording.total(series, ticks.clone()));
    totals.map(|total| total.sum / 1e6).reduce(|sum, seconds| sum + seconds)
}
