//! The target's thread time, from the scheduler's tracepoints. `docs/architecture.md` has the design.

mod clock;
mod load;
mod numbers;
mod reclaim;
mod refusal;
mod rows;
mod samples;
mod sites;
mod statements;
mod totals;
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
use hostprof_bpf::sched::Control;
use hostprof_recording::metrics::*;
use hostprof_recording::{Collector, Entry, Readings, Status, ThreadTick};
use std::sync::Arc;
use std::time::Duration;

/// A short run needs all of its CPU samples. After this long, fewer keep the file small.
const DENSE_SAMPLING: Duration = Duration::from_secs(60);
const SPARSE_STRIDE: u64 = 3;

pub struct Scheduler {
    programs: load::Programs,
    sites: Arc<Sites>,
    totals: totals::Totals,
    probe: Option<StatementProbe>,
    losses: [u64; 2],
    online_cpus: usize,
    started: std::time::Instant,
}

impl Scheduler {
    /// Starts tracing. The error is a collector's state, with what is missing and how to get it.
    pub fn attach(
        parties: &Parties,
        interval: Duration,
        statements: bool,
    ) -> Result<(Self, Samples), Collector> {
        Self::try_attach(parties, interval, statements).map_err(|error| explain(&error))
    }

    fn try_attach(
        parties: &Parties,
        interval: Duration,
        statements: bool,
    ) -> anyhow::Result<(Self, Samples)> {
        let mut programs = load::Programs::load(statements)?;
        let sites = Arc::new(Sites::new(&mut programs.ebpf, programs.site_count)?);
        sites.control.set(
            0,
            field!(Control, copies_in_interrupts),
            programs.usercopy_hazard.is_none().into(),
        );
        let totals = totals::Totals::new(&programs, interval)?;
        let samples = Samples::new(&mut programs.ebpf)?;
        let probe = statements.then(|| StatementProbe::new(&programs.ebpf, programs.cpus)).transpose()?;
        programs.attach()?;
        programs.follow(parties)?;
        let online_cpus = aya::util::online_cpus().map_err(|(_, error)| error)?.len();
        Ok((
            Self {
                programs,
                sites,
                totals,
                probe,
                online_cpus,
                losses: [0; 2],
                started: std::time::Instant::now(),
            },
            samples,
        ))
    }

    /// Adds processes to those followed.
    pub fn follow(&mut self, parties: &Parties) -> anyhow::Result<()> {
        self.programs.follow(parties)
    }

    pub fn collectors(&self) -> Vec<Collector> {
        vec![Collector::active(THREADS), self.programs.cpu_sampling.clone()]
    }

    /// If a CPU has come or gone, samples those that are online, and gives that collector's state.
    /// After an error, thread time can no longer be trusted.
    pub fn follow_cpus(&mut self, online: usize) -> Result<Option<Collector>, Collector> {
        if std::mem::replace(&mut self.online_cpus, online) == online {
            return Ok(None);
        }
        if !self.programs.has_rows_for_each_cpu() {
            let reason = "the host has more than doubled its CPUs since the start; start hostprof again";
            return Err(Collector::with_reason(THREADS, Status::Failed, reason));
        }
        self.programs.sample_cpus();
        Ok(Some(self.programs.cpu_sampling.clone()))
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
        self.totals.start(&self.sites);
    }

    /// The thread time since the previous call, without stacks. `last` holds nothing back.
    pub fn read(&mut self, last: bool, definitions: &mut Vec<Entry>, readings: &mut Readings) -> ThreadTick {
        let tick = self.totals.read(&self.sites, last, definitions);
        let control = &self.sites.control;
        let losses =
            [control.get(0, field!(Control, lost_threads)), control.get(0, field!(Control, lost_samples))];
        readings.value(&HOSTPROF_LOST_THREADS, "", losses[0] - self.losses[0]);
        readings.value(&HOSTPROF_LOST_STACKS, "", losses[1] - self.losses[1]);
        readings.value(&HOSTPROF_WAIT_SITES, "", self.sites.in_use().into());
        readings.value(&HOSTPROF_POOLED_WAITS, "", self.totals.take_pooled_us());
        self.losses = losses;
        if self.started.elapsed() > DENSE_SAMPLING {
            control.set(0, field!(Control, cpu_sample_stride), SPARSE_STRIDE);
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
