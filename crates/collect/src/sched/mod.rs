//! The target's thread time, from the scheduler's tracepoints. `docs/architecture.md` has the design.

mod amounts;
mod clock;
mod estimate;
mod ledger;
mod load;
mod numbers;
mod reclaim;
mod refusal;
mod rows;
mod samples;
mod sampling;
mod sites;
mod slicer;
mod statements;
mod totals;
mod tracer;
mod usercopy;

pub use load::{CPU_STACKS, Parties};
pub use refusal::THREADS;
pub(crate) use refusal::explain;
pub use samples::{Library, Purpose, Record, Samples, Stack};
pub use sites::{Lesson, SiteFacts, SiteId, Sites, WaitEventPointer};
pub use statements::{
    MOST_SERVERS, Peer, Seen, StatementPath, StatementPaths, StatementProbe, StatementSample, Wait,
};

use crate::mapped::field;
use hostprof_bpf::sched::{ALL_SAMPLES, Control};
use hostprof_recording::metrics::*;
use hostprof_recording::{Collector, Entry, Readings, Status, ThreadTick};
use sampling::{Rate, Sampling};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};
use tracer::{Tracer, lock};

/// What a tick of a timer is taken to cost, with its interrupt.
const TIMER_TICK_NS: u64 = 5000;
/// Slower timers would take long to follow a change of rate.
const SLOWEST_TIMER: f64 = 19.0;

#[derive(Clone, Copy, Debug)]
pub struct Options {
    pub interval: Duration,
    pub statements: bool,
    /// Traces all the time, whatever that costs.
    pub exact: bool,
    /// Samples for each second that a thread runs. With none, the rate follows the target.
    pub frequency: Option<u32>,
}

pub struct Scheduler {
    /// Only its end matters, which must come before that of the programs.
    _slicer: Option<slicer::Slicer>,
    tracer: Arc<Mutex<Tracer>>,
    sites: Arc<Sites>,
    totals: totals::Totals,
    sampling: Sampling,
    probe: Option<StatementProbe>,
    interval: Duration,
    /// At the last reading: threads and samples lost.
    losses: [u64; 2],
    charged_ns: u64,
    read_at: Instant,
    online_cpus: usize,
}

impl Scheduler {
    /// Starts tracing. The error is a collector's state, with what is missing and how to get it.
    pub fn attach(parties: &Parties, options: Options) -> Result<(Self, Samples), Collector> {
        Self::try_attach(parties, options).map_err(|error| explain(&error))
    }

    fn try_attach(parties: &Parties, options: Options) -> anyhow::Result<(Self, Samples)> {
        let Options { interval, statements, exact, frequency } = options;
        let mut programs = load::Programs::load(statements)?;
        let sites = Arc::new(Sites::new(&mut programs.ebpf, programs.site_count)?);
        sites.control.set(
            0,
            field!(Control, copies_in_interrupts),
            programs.usercopy_hazard.is_none().into(),
        );
        let samples = Samples::new(&mut programs.ebpf)?;
        let tracer = Arc::new(Mutex::new(Tracer::new(programs, Arc::clone(&sites))?));
        let probe = statements.then(|| StatementProbe::new(&tracer)).transpose()?;
        lock(&tracer).programs.attach()?;
        lock(&tracer).programs.follow(parties)?;
        let slicer = (!exact).then(|| slicer::Slicer::start(Arc::clone(&tracer), Arc::clone(&sites)));
        let scheduler = Self {
            _slicer: slicer.transpose()?,
            tracer,
            sites,
            totals: totals::Totals::new(interval),
            sampling: Sampling::new(frequency),
            probe,
            interval,
            losses: [0; 2],
            charged_ns: 0,
            read_at: Instant::now(),
            online_cpus: aya::util::online_cpus().map_err(|(_, error)| error)?.len(),
        };
        // A guess, until the first tick shows how much the target runs.
        scheduler.set_sampling(scheduler.online_cpus as f64 / 2.0);
        Ok((scheduler, samples))
    }

    pub fn collectors(&self) -> Vec<Collector> {
        vec![Collector::active(THREADS), lock(&self.tracer).programs.cpu_sampling.clone()]
    }

    /// If a CPU has come or gone, samples those that are online, and gives that collector's state.
    /// After an error, thread time can no longer be trusted.
    pub fn follow_cpus(&mut self, online: usize) -> Result<Option<Collector>, Collector> {
        let mut tracer = lock(&self.tracer);
        if let Some(failure) = &tracer.failure {
            let reason = format!("cannot pause or resume tracing ({failure}); --exact needs neither");
            return Err(Collector::with_reason(THREADS, Status::Failed, reason));
        }
        if std::mem::replace(&mut self.online_cpus, online) == online {
            return Ok(None);
        }
        if !tracer.programs.has_rows_for_each_cpu() {
            let reason = "the host has more than doubled its CPUs since the start; start hostprof again";
            return Err(Collector::with_reason(THREADS, Status::Failed, reason));
        }
        tracer.programs.sample_cpus();
        Ok(Some(tracer.programs.cpu_sampling.clone()))
    }

    /// For a target that runs on so many CPUs.
    fn set_sampling(&self, running: f64) {
        let Rate { frequency, most_samples } = self.sampling.rate(running, self.online_cpus, self.interval);
        let (programs, control) = (&mut lock(&self.tracer).programs, &self.sites.control);
        // Timers are dear to change, so they run a little fast and some of their ticks are passed over.
        let least = frequency.max(SLOWEST_TIMER);
        if !(least..least * 1.25).contains(&programs.timer_rate) {
            programs.timer_rate = least * 1.0737;
            programs.sample_cpus();
        }
        let share = frequency / programs.timer_rate * f64::from(ALL_SAMPLES);
        control.set(0, field!(Control, cpu_sample_share), share.ceil() as u32);
        control.set(
            0,
            field!(Control, cpu_sample_limit),
            control.get(0, field!(Control, cpu_samples)) + most_samples,
        );
    }

    pub fn sites(&self) -> Arc<Sites> {
        Arc::clone(&self.sites)
    }

    /// None if statements are off, or it has been taken.
    pub fn take_statement_probe(&mut self) -> Option<StatementProbe> {
        self.probe.take()
    }

    /// Forgets the time before now.
    pub fn start(&mut self) {
        lock(&self.tracer).close_tick(true);
        self.take_kernel_cost_ns();
        // Loading the programs takes several times the memory that recording does, and glibc would keep it.
        #[cfg(target_env = "gnu")]
        // SAFETY: it takes a plain number, and gives back only memory that is free.
        unsafe {
            libc::malloc_trim(0)
        };
        self.read_at = Instant::now();
    }

    /// What the programs are reckoned to have cost since the last call.
    pub fn take_kernel_cost_ns(&mut self) -> u64 {
        let tracer = lock(&self.tracer);
        let [programs_ns, timer_ticks] = tracer.ledger.metered();
        let total_ns = programs_ns + timer_ticks * TIMER_TICK_NS + tracer.unmetered_ns;
        total_ns - std::mem::replace(&mut self.charged_ns, total_ns)
    }

    /// The thread time since the previous call, without stacks. `last` holds nothing back.
    pub fn read(&mut self, last: bool, definitions: &mut Vec<Entry>, readings: &mut Readings) -> ThreadTick {
        let mut tracer = lock(&self.tracer);
        let closed = tracer.close_tick(last);
        let tick = self.totals.write(&closed, &self.sites, last, definitions);
        self.totals.freed.drain(..).for_each(|slot| tracer.ledger.clear(slot));
        let control = &self.sites.control;
        let counts =
            [control.get(0, field!(Control, lost_threads)), control.get(0, field!(Control, lost_samples))];
        drop(tracer);
        let before = std::mem::replace(&mut self.losses, counts);
        readings.value(&HOSTPROF_LOST_THREADS, "", counts[0] - before[0]);
        readings.value(&HOSTPROF_LOST_STACKS, "", counts[1] - before[1]);
        readings.value(&HOSTPROF_WAIT_SITES, "", self.sites.in_use().into());
        readings.value(&HOSTPROF_POOLED_WAITS, "", self.totals.take_pooled_us());

        let running_ns: f64 = closed.slots.iter().map(|(gained, _)| gained[amounts::RUNNING]).sum();
        let passed = std::mem::replace(&mut self.read_at, Instant::now()).elapsed();
        let samples = control.get(0, field!(Control, cpu_samples));
        if let Some(running) = self.sampling.count(passed, Duration::from_nanos(running_ns as u64), samples) {
            self.set_sampling(running);
        }
        tick
    }

    /// A site's number in the recording. The first call for a site adds its definition.
    /// None for a site that was freed before the recording used it.
    pub fn site_number(&mut self, site: SiteId, definitions: &mut Vec<Entry>) -> Option<u64> {
        self.totals.numbers.site(&self.sites, site, definitions)
    }
}

pub fn turned_off() -> Collector {
    Collector::with_reason(THREADS, Status::Disabled, "eBPF was turned off with --no-bpf")
}
