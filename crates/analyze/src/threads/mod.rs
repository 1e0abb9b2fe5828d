//! The target's thread time by class, lock, file and stack.

mod classify;
mod commits;
mod describe;
mod locks;
mod profile;
mod rules;
pub(crate) mod runqueue;
mod samples;
mod sites;
mod stacks;
pub(crate) mod tally;
mod wait_events;

pub(crate) use classify::Purpose;
pub use classify::{class_at, holdup_at};
pub(crate) use commits::LEAST_DURABLE_SYNCS_A_SECOND;
pub(crate) use describe::{behind_causes, file_family};
pub use locks::LockKind;
pub use profile::*;
pub(crate) use samples::Activity;

use crate::causes::Cause;
use hostprof_recording::{Recording, Ticks};
use sites::{Part, Sites};
use stacks::Stacks;
use tally::{SiteTally, Tally};

/// A recording whose wait sites have been classified. Make it once and ask it many times.
pub struct Threads<'a> {
    pub recording: &'a Recording,
    sites: Sites<'a>,
}

impl<'a> Threads<'a> {
    pub fn new(recording: &'a Recording) -> Self {
        Self { recording, sites: Sites::new(recording) }
    }

    /// None if thread time was not measured in these ticks.
    pub fn profile(&self, ticks: &[Ticks]) -> Option<Profile> {
        match Tally::of(self.recording, ticks) {
            Some(tally) => Some(self.describe(ticks, &tally)),
            None => Some(Profile {
                seconds: ticks.iter().map(|ticks| self.recording.seconds(ticks.clone())).sum(),
                thread_seconds: self.classes_from_proc(ticks)?,
                ..Profile::default()
            }),
        }
    }

    /// Thread time alone, cheap enough to ask for each tick. All threads if `role` is None.
    pub fn class_seconds(&self, ticks: Ticks, role: Option<Role>) -> Option<ClassSeconds> {
        let ticks = [ticks];
        match Tally::of(self.recording, &ticks) {
            Some(tally) => Some(self.classes(&tally, role)),
            None => self.classes_from_proc(&ticks).filter(|_| role.is_none()),
        }
    }

    fn classes(&self, tally: &Tally, role: Option<Role>) -> ClassSeconds {
        let mut seconds = [0.0; Class::ALL.len()];
        for (_, site, part) in
            self.parts(tally).filter(|(.., part)| role.is_none_or(|role| part.role == role))
        {
            seconds[part.class as usize] += site.asleep * part.share;
            seconds[Class::Cpu as usize] += site.cpu * part.share;
            seconds[Class::Runqueue as usize] += site.queued * part.share;
        }
        for (stack, sampled) in self.cpu_samples(tally, role) {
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
        let seconds = |name| metric_seconds(self.recording, name, ticks);
        let cpu = seconds("target.cpu_user")? + seconds("target.cpu_system")?;
        let waits = [(Class::Runqueue, "target.runqueue_wait"), (Class::Disk, "target.io_wait")];
        let waits = waits.into_iter().filter_map(|(class, name)| Some((class, seconds(name)?)));
        Some(waits.chain([(Class::Cpu, cpu)]).collect())
    }

    pub(crate) fn reads_requests(&self) -> bool {
        self.sites.parts.iter().flatten().any(|part| part.awaits_input)
    }

    /// Of the request threads' time. None if it was not traced, or the target reads no requests.
    pub(crate) fn share_awaiting_input(&self, ticks: &[Ticks]) -> Option<f64> {
        let tally = Tally::of(self.recording, ticks).filter(|_| self.reads_requests())?;
        let (mut awaiting, mut all) = (0.0, 0.0);
        for (_, site, part) in self.parts(&tally).filter(|(.., part)| part.role == Role::Request) {
            let is_parked = part.class == Class::Idle && (!part.awaits_input || site.count == 0);
            let asleep = if is_parked { 0.0 } else { site.asleep * part.share };
            all += asleep + (site.cpu + site.queued) * part.share;
            awaiting += if part.awaits_input { asleep } else { 0.0 };
        }
        let samples = self.cpu_samples(&tally, Some(Role::Request));
        let spinning =
            samples.filter(|(stack, _)| self.stacks().on_cpu(*stack).activity == Activity::AwaitingWork);
        (all > 0.0).then(|| (awaiting + spinning.map(|(_, seconds)| seconds).sum::<f64>()) / all)
    }

    pub(crate) fn stacks(&self) -> &Stacks<'a> {
        &self.sites.stacks
    }

    /// Each part of each site in the tally, after the site's number and totals.
    pub(crate) fn parts<'b>(
        &'b self,
        tally: &'b Tally,
    ) -> impl Iterator<Item = (usize, &'b SiteTally, &'b Part)> {
        let sites = tally.sites.iter();
        sites.flat_map(|(number, site)| {
            self.sites.parts[*number].iter().map(move |part| (*number, site, part))
        })
    }

    /// Stacks and their CPU seconds. Where roles are unknown, every sample is a request thread's.
    pub(crate) fn cpu_samples(&self, tally: &Tally, role: Option<Role>) -> impl Iterator<Item = (u64, f64)> {
        let serves = |stack| !self.sites.knows_roles || self.stacks().on_cpu(stack).serves_requests;
        let samples = tally.cpu_stacks.iter().map(|(stack, seconds)| (*stack, *seconds));
        samples.filter(move |(stack, _)| role.is_none_or(|role| (role == Role::Request) == serves(*stack)))
    }
}

/// The sum of a counter of microseconds. None if no tick measured it.
pub(crate) fn metric_seconds(recording: &Recording, name: &str, ticks: &[Ticks]) -> Option<f64> {
    let series = recording.series(name, "")?;
    let totals = ticks.iter().filter_map(|ticks| recording.total(series, ticks.clone()));
    totals.map(|total| total.sum / 1e6).reduce(|sum, seconds| sum + seconds)
}
