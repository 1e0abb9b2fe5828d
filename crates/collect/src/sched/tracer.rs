//! Pauses and resumes tracing, and keeps the ledger in step. The ticks and the slicer share it.

use super::clock::{monotonic_ns, thread_cpu_time};
use super::estimate::Span;
use super::ledger::{Closed, Cost, Ledger};
use super::load::{Group, Programs};
use super::sites::Sites;
use crate::mapped::field;
use hostprof_bpf::sched::{Control, PASS_ALARMED, PASS_RESUME, PASS_SETTLE};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

/// How many stacks and statements of sleeping threads a pass may ask the agent to read.
const REQUESTS: u32 = 16;
const REQUESTS_WHEN_ALARMED: u32 = 128;
/// A tick makes a pass of its own only if the last such pass lies this many times its cost back.
const PASS_SPACING: u32 = 500;
/// What attaching or detaching a program costs each CPU, which the kernel interrupts to patch its code.
const PATCH_NS: u64 = 10_000;

pub struct Tracer {
    pub programs: Programs,
    pub ledger: Ledger,
    sites: Arc<Sites>,
    pass_cost: Duration,
    settled_for_tick: Instant,
    /// What the meters do not count, in nanoseconds.
    pub unmetered_ns: u64,
    /// Why tracing could not be paused or resumed. Nothing can be trusted after that.
    pub failure: Option<String>,
}

pub fn lock(tracer: &Mutex<Tracer>) -> MutexGuard<'_, Tracer> {
    tracer.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Tracer {
    pub fn new(programs: Programs, sites: Arc<Sites>) -> anyhow::Result<Self> {
        sites.control.set(0, field!(Control, is_traced), 1);
        let mut tracer = Self {
            ledger: Ledger::new(&programs)?,
            programs,
            sites,
            pass_cost: Duration::ZERO,
            settled_for_tick: Instant::now(),
            unmetered_ns: 0,
            failure: None,
        };
        tracer.turn(Span::Whole);
        Ok(tracer)
    }

    /// Goes on in another way, or the same, and gives the cost of what was traced since the last call.
    pub fn turn(&mut self, next: Span) -> Cost {
        self.ledger.turn(&self.sites, next);
        let scale = if let Span::Slice(weight) = next { weight } else { 1.0 };
        self.sites.control.set(0, field!(Control, scale), (scale * 16.0) as u32);
        self.ledger.take_cost()
    }

    fn pass(&mut self, pass: u32) -> anyhow::Result<()> {
        let control = &self.sites.control;
        control.set(0, field!(Control, pass), pass);
        if pass != PASS_SETTLE {
            let requests = if pass == PASS_ALARMED { REQUESTS_WHEN_ALARMED } else { REQUESTS };
            control.set(0, field!(Control, requests_left), requests);
            control.set(0, field!(Control, watched), 0);
        }
        let before = thread_cpu_time();
        self.programs.iterate("resume")?;
        self.pass_cost = thread_cpu_time() - before;
        self.ledger.settled_at_ns = monotonic_ns();
        Ok(())
    }

    pub fn set(&mut self, group: Group, is_attached: bool) -> anyhow::Result<()> {
        let patches = self.programs.set(group, is_attached)?;
        self.unmetered_ns += patches * PATCH_NS * self.programs.cpus as u64;
        Ok(())
    }

    fn begin_epoch(&self) {
        let control = &self.sites.control;
        control.set(0, field!(Control, epoch), control.get(0, field!(Control, epoch)).wrapping_add(1));
    }

    pub fn resume(&mut self, span: Span, is_alarmed: bool) -> anyhow::Result<()> {
        self.begin_epoch();
        if !self.programs.is_attached(Group::Probes) {
            let control = &self.sites.control;
            let epoch = control.get(0, field!(Control, ring_epoch));
            control.set(0, field!(Control, ring_epoch), epoch.wrapping_add(1));
        }
        [Group::Probes, Group::Switches, Group::Wakes]
            .into_iter()
            .try_for_each(|group| self.set(group, true))?;
        // Soon after detaching, attaching waits for an RCU grace period. What was seen meanwhile is stale.
        self.begin_epoch();
        self.sites.control.set(0, field!(Control, is_traced), 1);
        self.pass(if is_alarmed { PASS_ALARMED } else { PASS_RESUME })?;
        self.sites.control.set(0, field!(Control, paused_at), 0);
        self.turn(span);
        Ok(())
    }

    /// After time that was traced whole: finds the waits to watch, and takes up the kernel's totals.
    pub fn prepare_to_pause(&mut self) -> anyhow::Result<()> {
        self.pass(PASS_RESUME)?;
        self.programs.watch(true)?;
        if !self.ledger.is_anchored() {
            self.ledger.turn(&self.sites, self.ledger.span);
            self.ledger.drop_anchor(&self.sites);
        }
        Ok(())
    }

    /// Call it after the `turn` to a gap. The groups that are not named stay attached.
    pub fn pause(&mut self, groups: impl IntoIterator<Item = Group>) -> anyhow::Result<()> {
        self.sites.control.set(0, field!(Control, paused_at), monotonic_ns());
        self.sites.control.set(0, field!(Control, is_traced), 0);
        groups.into_iter().try_for_each(|group| self.set(group, false))
    }

    pub fn close_tick(&mut self, last: bool) -> Closed {
        let is_due = last || self.settled_for_tick.elapsed() >= self.pass_cost * PASS_SPACING;
        if self.ledger.is_anchored() && is_due {
            self.settled_for_tick = Instant::now();
            if let Err(error) = self.pass(PASS_SETTLE) {
                self.failure = Some(format!("{error:#}"));
            }
        }
        self.ledger.turn(&self.sites, self.ledger.span);
        self.ledger.close(&self.sites)
    }
}
