//! The thread that keeps tracing within its budget. It traces all the time while that is cheap, and
//! otherwise in random slices, and from an alarm until what caused it is over.

use super::clock::thread_cpu_time;
use super::estimate::Span;
use super::ledger::Cost;
use super::load::Group;
use super::sites::Sites;
use super::tracer::{Tracer, lock};
use crate::budget::{Allowance, Slice, Strata};
use crate::mapped::field;
use aya::maps::{MapData, RingBuf};
use hostprof_bpf::sched::{ALARM_CALM, ALARM_COST, ALARM_NEWCOMER, ALARM_STALL, ALARMS, Control};
use nix::poll::{PollFd, PollFlags, ppoll};
use std::io::{PipeReader, PipeWriter};
use std::os::fd::AsFd;
use std::sync::{Arc, Mutex};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

// Budgets are shares of a CPU's time. With the timers and the agent, they must stay under 1%.
/// Tracing that costs less than this is never paused.
const WHOLE_BUDGET: f64 = 0.005;
/// How much more than that it may spend in a burst.
const BURST: Duration = Duration::from_millis(8);
const SLICE_BUDGET: f64 = 0.003;
/// For attaching, detaching and the pass over the threads.
const RESUMING_BUDGET: f64 = 0.003;
/// Cheaper than this, the programs for syncs and io_uring stay attached between slices.
const PROBE_BUDGET: f64 = 0.0003;
/// What may be spent after an alarm, beyond what a quiet time earns.
const ALARM_CREDIT: Duration = Duration::from_micros(250);
/// For a client to start, connect and take its lock.
const NEWCOMER_TIME: Duration = Duration::from_millis(100);
/// For about this long after a program is detached, the kernel makes the next one wait for RCU.
const GRACE_PERIOD: Duration = Duration::from_millis(50);
/// The part of the whole cost that the program for wakes has, when it looks for a few threads only.
const VIGIL_PART: f64 = 0.2;
/// How often the cost is looked at, if no alarm says that it is high.
const REVIEW_PERIOD: Duration = Duration::from_millis(500);

/// Dropping it ends the thread.
pub struct Slicer {
    stop: Option<PipeWriter>,
    thread: Option<JoinHandle<()>>,
}

struct Slicing {
    tracer: Arc<Mutex<Tracer>>,
    sites: Arc<Sites>,
    alarms: RingBuf<MapData>,
    stop: PipeReader,
    strata: Strata,
    /// The slice that was next when an alarm came.
    planned: Option<(Instant, Slice)>,
    /// The cost of tracing all the time, as of late.
    share: f64,
    last_cost: Cost,
    last_slice: Option<Instant>,
    last_newcomer: Option<Instant>,
    resuming_cost: Duration,
    stalls: Allowance,
    newcomers: Allowance,
    vigils: Allowance,
}

/// Leave to trace all the time, until so much more than the budget has been spent.
struct Grant(Duration);

enum Halt {
    Stopped,
    Failed(anyhow::Error),
}

impl From<anyhow::Error> for Halt {
    fn from(error: anyhow::Error) -> Self {
        Self::Failed(error)
    }
}

impl Slicer {
    pub fn start(tracer: Arc<Mutex<Tracer>>, sites: Arc<Sites>) -> anyhow::Result<Self> {
        let alarms = lock(&tracer).programs.take_alarms()?;
        let (reader, writer) = std::io::pipe()?;
        let mut slicing = Slicing {
            tracer,
            sites,
            alarms,
            stop: reader,
            strata: Strata::new(),
            planned: None,
            share: 0.0,
            last_cost: Cost::default(),
            last_slice: None,
            last_newcomer: None,
            resuming_cost: Duration::ZERO,
            stalls: Allowance::new(0.0015, Duration::from_millis(12)),
            newcomers: Allowance::new(0.0005, Duration::from_millis(200)),
            vigils: Allowance::new(0.0005, Duration::from_millis(150)),
        };
        let thread = std::thread::Builder::new().name("slicer".into()).spawn(move || {
            crate::favour_this_thread();
            if let Err(Halt::Failed(error)) = slicing.run() {
                lock(&slicing.tracer).failure = Some(format!("{error:#}"));
            }
        })?;
        Ok(Self { stop: Some(writer), thread: Some(thread) })
    }
}

impl Drop for Slicer {
    fn drop(&mut self) {
        drop(self.stop.take());
        drop(self.thread.take().map(JoinHandle::join));
    }
}

impl Slicing {
    fn run(&mut self) -> Result<(), Halt> {
        let mut grant = Some(Grant(BURST));
        loop {
            grant = match grant {
                Some(grant) => {
                    self.trace_whole(&grant)?;
                    // The gap that follows has to be filled from something.
                    if self.last_slice.is_none_or(|then| then.elapsed() > 4 * self.strata.period()) {
                        let (_, Slice { length, weight, .. }) = self.plan_slice();
                        lock(&self.tracer).turn(Span::Slice(weight));
                        self.trace_slice(length)?
                    } else {
                        lock(&self.tracer).turn(Span::Gap);
                        None
                    }
                }
                None => {
                    // An alarm leaves the plan as it is, so that alarms change no moment's chances.
                    let upcoming = self.planned.take().filter(|(start, ..)| *start > Instant::now());
                    let plan @ (start, Slice { length, weight, .. }) =
                        upcoming.unwrap_or_else(|| self.plan_slice());
                    let paused = Instant::now();
                    let grant = self.rest(start)?;
                    self.planned = grant.is_some().then_some(plan);
                    let span = if grant.is_some() { Span::Whole } else { Span::Slice(weight) };
                    let before = thread_cpu_time();
                    let mut tracer = lock(&self.tracer);
                    // Resuming may take longer than a newcomer's first statements.
                    let is_hurried =
                        self.has_newcomer_within(NEWCOMER_TIME) || paused.elapsed() < GRACE_PERIOD;
                    let stopgap = is_hurried.then(|| tracer.programs.follow_all_sessions());
                    tracer.resume(span, grant.is_some())?;
                    drop((stopgap, tracer));
                    // Pausing costs about half as much.
                    let spent = (thread_cpu_time() - before) * 3 / 2;
                    self.resuming_cost =
                        (self.resuming_cost * 3 + spent.min(self.resuming_cost * 2 + spent / 2)) / 4;
                    if grant.is_some() { grant } else { self.trace_slice(length)? }
                }
            };
        }
    }

    /// With its start.
    fn plan_slice(&mut self) -> (Instant, Slice) {
        let part = SLICE_BUDGET / self.share.max(WHOLE_BUDGET);
        let slice = self.strata.next(part, self.resuming_cost.div_f64(RESUMING_BUDGET));
        (Instant::now() + slice.wait, slice)
    }

    fn trace_whole(&mut self, grant: &Grant) -> Result<(), Halt> {
        let began = Instant::now();
        let mut credit = Allowance::new(WHOLE_BUDGET, BURST).holding(grant.0);
        let mut cost;
        loop {
            let newcomer_until =
                self.last_newcomer.map(|then| then + NEWCOMER_TIME).filter(|until| *until > Instant::now());
            match newcomer_until {
                Some(until) => self.wait(until.min(Instant::now() + NEWCOMER_TIME / 2), &[ALARM_NEWCOMER])?,
                None => self.wait(Instant::now() + REVIEW_PERIOD, &[ALARM_COST, ALARM_NEWCOMER])?,
            };
            cost = lock(&self.tracer).turn(Span::Whole);
            if newcomer_until.is_some() {
                self.newcomers.spend((cost.share() - WHOLE_BUDGET).max(0.0) * cost.length);
                continue;
            }
            let is_spent = credit.pay_as_it_goes(cost.share() * cost.length) <= 0.0;
            if is_spent && !self.has_newcomer_within(NEWCOMER_TIME) {
                break;
            }
            // An alarm for each quantum would itself be dear.
            let safe_for = credit.left().div_f64(cost.share().max(self.share).max(0.25));
            self.wait(Instant::now() + safe_for, &[ALARM_NEWCOMER])?;
            if began.elapsed() > 4 * REVIEW_PERIOD {
                lock(&self.tracer).programs.watch(false)?;
            }
        }
        if self.last_slice.is_none_or(|then| then.elapsed() > 4 * self.strata.period()) {
            (self.share, self.last_cost) = (cost.share(), cost);
        }
        Ok(lock(&self.tracer).prepare_to_pause()?)
    }

    /// Leaves the ledger in a gap, unless it gives a grant.
    fn trace_slice(&mut self, length: Duration) -> Result<Option<Grant>, Halt> {
        let mut grant = self.wait_for_news(Instant::now() + length, false)?;
        let mut tracer = lock(&self.tracer);
        let cost = tracer.turn(if grant.is_some() { Span::Whole } else { Span::Gap });
        // One cheap slice may be a lull, and to trace the rest of each lull would count lulls twice.
        if grant.is_none() && cost.share().max(self.last_cost.share()) < WHOLE_BUDGET {
            // The calm may be a stall, whose sleepers must be read now.
            tracer.resume(Span::Whole, true)?;
            grant = Some(Grant(ALARM_CREDIT));
        }
        self.share = cost.share().max((self.share * 3.0 + cost.share()) / 4.0);
        (self.last_cost, self.last_slice) = (cost, Some(Instant::now()));
        Ok(grant)
    }

    /// Pauses until a time or an alarm.
    fn rest(&mut self, until: Instant) -> Result<Option<Grant>, Halt> {
        let vigil_share = self.share * VIGIL_PART;
        let keeps_vigil = self.has_watched_waits() && self.vigils.fullness() > 0.0;
        let probes = (self.last_cost.share_of_probes() > PROBE_BUDGET).then_some(Group::Probes);
        let wakes = (!keeps_vigil).then_some(Group::Wakes);
        lock(&self.tracer).pause([wakes, Some(Group::Switches), probes].into_iter().flatten())?;
        if keeps_vigil {
            let began = Instant::now();
            let grant = self.wait_for_news(until, true)?;
            let spent_ns = vigil_share * began.elapsed().as_nanos() as f64;
            self.vigils.spend(spent_ns);
            let mut tracer = lock(&self.tracer);
            tracer.unmetered_ns += spent_ns as u64 * tracer.programs.cpus as u64;
            if grant.is_some() || Instant::now() >= until {
                return Ok(grant);
            }
            tracer.set(Group::Wakes, false)?;
        }
        self.wait_for_news(until, false)
    }

    fn has_newcomer_within(&self, time: Duration) -> bool {
        self.last_newcomer.is_some_and(|then| then.elapsed() < time)
    }

    fn has_watched_waits(&self) -> bool {
        self.sites.control.get(0, field!(Control, watched)).cast_signed() > 0
    }

    fn wait_for_news(&mut self, until: Instant, or_calm: bool) -> Result<Option<Grant>, Halt> {
        // As the allowance runs down only ever larger stalls count, so that small ones cannot use it up.
        let threshold = 256f64.powf(1.0 - self.stalls.fullness());
        self.sites.control.set(0, field!(Control, stall_threshold), threshold as u32);
        let wanted =
            [(ALARM_STALL, self.stalls.fullness() > 0.0), (ALARM_NEWCOMER, true), (ALARM_CALM, or_calm)];
        let wanted: Vec<_> =
            wanted.into_iter().filter(|(_, is_wanted)| *is_wanted).map(|(alarm, _)| alarm).collect();
        let allowance = match self.wait(until, &wanted)? {
            Some(ALARM_STALL) => &mut self.stalls,
            Some(ALARM_NEWCOMER) => &mut self.newcomers,
            _ => return Ok(None),
        };
        allowance.spend((self.resuming_cost + ALARM_CREDIT).as_nanos() as f64);
        Ok(Some(Grant(ALARM_CREDIT)))
    }

    /// Until a time, or one of these alarms. Only that of a newcomer is still news if it rang before the call.
    fn wait(&mut self, until: Instant, wanted: &[usize]) -> Result<Option<usize>, Halt> {
        let mut armed: [bool; ALARMS] = std::array::from_fn(|alarm| wanted.contains(&alarm));
        // A flood of connections must neither keep tracing on nor wake us for each.
        armed[ALARM_NEWCOMER] &=
            self.newcomers.fullness() > 0.0 && !self.has_newcomer_within(NEWCOMER_TIME / 2);
        let earlier = self.take_alarm(std::array::from_fn(|alarm| alarm == ALARM_NEWCOMER && armed[alarm]));
        if earlier.is_some() {
            return Ok(earlier);
        }
        self.sites.control.set(0, field!(Control, armed), armed.map(u32::from));
        if armed[ALARM_CALM] && !self.has_watched_waits() {
            return Ok(Some(ALARM_CALM));
        }
        while let Some(left) = until.checked_duration_since(Instant::now()) {
            let mut sources =
                [self.stop.as_fd(), self.alarms.as_fd()].map(|it| PollFd::new(it, PollFlags::POLLIN));
            if ppoll(&mut sources, Some(left.into()), None).is_ok() && sources[0].any() == Some(true) {
                return Err(Halt::Stopped);
            }
            if let Some(alarm) = self.take_alarm(armed) {
                return Ok(Some(alarm));
            }
        }
        Ok(None)
    }

    /// Passes over those that are not wanted.
    fn take_alarm(&mut self, wanted: [bool; ALARMS]) -> Option<usize> {
        while let Some(record) = self.alarms.next() {
            let alarm = bytemuck::pod_read_unaligned::<u64>(&record) as usize;
            if wanted[alarm] {
                self.last_newcomer = (alarm == ALARM_NEWCOMER).then(Instant::now).or(self.last_newcomer);
                return Some(alarm);
            }
        }
        None
    }
}
