//! The collectors on one clock. `record`, `top` and `serve` each drive a `Recorder`.

use crate::processes::check_namespace;
use crate::schedule::Schedule;
use crate::server::{Login, ServerWatcher, WorkCounter};
use crate::stacks::{self, Stacks};
use crate::statements::{self, Statements};
use hostprof_collect::host::{Host, Options};
use hostprof_collect::sched::{self, Parties, Scheduler};
use hostprof_recording::metrics::HOST_CPUS;
use hostprof_recording::{
    Collector, Encoder, Entry, FeedWindow, Header, Readings, Side, Status, ThreadTick, Value,
};
use std::time::{Duration, Instant};

#[derive(Clone, Debug)]
pub struct Plan {
    /// With no targets, the host alone is recorded.
    pub parties: Parties,
    pub interval: Duration,
    pub probes: Probes,
}

/// What is measured, of that which the user may turn off.
#[derive(Clone, Copy, Debug)]
pub struct Probes {
    pub bpf: bool,
    pub statements: bool,
    /// The processor's counters.
    pub counters: bool,
    /// Traces all the time, whatever that costs.
    pub exact: bool,
    /// Samples for each second that a thread runs. With none, the rate follows the target.
    pub frequency: Option<u32>,
}

impl Default for Probes {
    fn default() -> Self {
        Self { bpf: true, statements: true, counters: true, exact: false, frequency: None }
    }
}

/// Makes the entries of one recording: call `start`, then `tick` at each `due`, then `flush`.
pub struct Recorder {
    host: Host,
    tracing: Option<Tracing>,
    server: Option<ServerWatcher>,
    collectors: Vec<Collector>,
    encoder: Encoder,
    schedule: Schedule,
    feed_sides: Vec<Side>,
    started_unix_us: i64,
    last_tick_us: u64,
    readings: Readings,
}

struct Tracing {
    scheduler: Scheduler,
    stacks: Option<Stacks>,
}

impl Recorder {
    /// Fails only if a target cannot be found. A collector that cannot start says why in `start`.
    pub fn attach(plan: &Plan) -> anyhow::Result<Self> {
        check_namespace(&plan.parties.targets)?;
        hostprof_collect::favour_this_thread();
        let Probes { bpf, counters, exact, .. } = plan.probes;
        let mut host =
            Host::new(&plan.parties.targets, Options { bpf, counters, exact, ..Options::default() })?;
        let (tracing, collectors) = match Tracing::attach(plan) {
            Ok((tracing, collectors)) => (Some(tracing), collectors),
            Err(threads) => (None, Tracing::absent(threads)),
        };
        host.count_as_load(&plan.parties.clients);
        host.set_scheduler_traced(tracing.is_some());
        if let Some(pid) = tracing.as_ref().and_then(|tracing| tracing.stacks.as_ref()?.worker_pid()) {
            host.count_as_own(pid);
        }
        Ok(Self {
            host,
            tracing,
            server: None,
            collectors,
            encoder: Encoder::default(),
            schedule: Schedule::new(Instant::now(), plan.interval),
            feed_sides: Vec::new(),
            started_unix_us: 0,
            last_tick_us: 0,
            readings: Readings::default(),
        })
    }

    /// Makes now the recording's time 0, and gives its first entries.
    pub fn start(&mut self) -> Vec<Entry> {
        let mut entries = self.host.start();
        if let Some(tracing) = &mut self.tracing {
            tracing.scheduler.start();
        }
        self.schedule = Schedule::new(Instant::now(), self.schedule.interval());
        self.started_unix_us = jiff::Timestamp::now().as_microsecond();
        entries.extend(self.collectors.iter().cloned().map(Entry::Collector));
        entries
    }

    /// Logs in to the target on another thread. `load` is the pid and the words of the command.
    pub fn watch_server(&mut self, login: &Login, targets: &[u32], load: Option<(u32, Vec<String>)>) {
        self.server = ServerWatcher::start(login, targets, load);
    }

    /// Reads the server's counters a last time, and leaves it. Call it after `flush`, since it waits.
    pub fn leave_server(&mut self) -> Vec<Entry> {
        self.server.take().map_or(Vec::new(), |mut server| server.finish(self.started()))
    }

    pub fn started(&self) -> Instant {
        self.schedule.started()
    }

    /// Valid after `start`. The caller adds labels and the command.
    pub fn header(&self) -> Header {
        Header {
            hostprof: env!("CARGO_PKG_VERSION").into(),
            started_unix_us: Some(self.started_unix_us),
            interval_us: self.schedule.interval().as_micros() as u64,
            target: self.host.target_name(),
            ..Header::default()
        }
    }

    /// When the next tick should be taken.
    pub fn due(&self) -> Instant {
        self.schedule.due()
    }

    /// Takes each entry of the feeds, so that ticks can fall where the benchmark's windows end.
    pub fn observe(&mut self, entry: &Entry) {
        match entry {
            Entry::Feed(feed) => self.feed_sides.push(feed.side),
            Entry::Window(window) => {
                let side = self.feed_sides.get(window.feed as usize).copied().unwrap_or_default();
                self.follow(window, side);
            }
            _ => {}
        }
    }

    /// The same, for a caller that keeps track of the feeds itself.
    pub fn follow(&mut self, window: &FeedWindow, side: Side) {
        self.schedule.follow(window, side);
    }

    pub fn tick(&mut self) -> Vec<Entry> {
        self.take_tick(false)
    }

    /// What the latest tick read, apart from thread time.
    pub fn readings(&self) -> &Readings {
        &self.readings
    }

    pub fn host(&mut self) -> &mut Host {
        &mut self.host
    }

    /// None if the target is no server. Call it after `watch_server`.
    pub fn count_work(&self) -> Option<WorkCounter> {
        self.server.as_ref().map(ServerWatcher::count_work)
    }

    /// Waits briefly for the samples taken so far, which would otherwise land in the tick after the next.
    pub fn catch_up(&mut self) {
        if let Some(stacks) = self.tracing.as_mut().and_then(|tracing| tracing.stacks.as_mut()) {
            stacks.catch_up(Duration::from_millis(20));
        }
    }

    /// A tick that holds nothing back for later ones, and the settings as they now stand.
    pub fn flush(&mut self) -> Vec<Entry> {
        let mut entries = self.take_tick(true);
        entries.extend(self.host.finish(self.last_tick_us));
        entries
    }

    fn take_tick(&mut self, last: bool) -> Vec<Entry> {
        let now = Instant::now();
        self.schedule.ticked(now);
        self.last_tick_us = ((now - self.started()).as_micros() as u64).max(self.last_tick_us + 1);
        self.readings.0.clear();
        let mut entries = Vec::new();
        let tracing = self.tracing.as_mut();
        let mut threads =
            tracing.map(|tracing| tracing.scheduler.read(last, &mut entries, &mut self.readings));
        self.host.count_kernel_cost(self.tracing.as_mut().map_or(0, |it| it.scheduler.take_kernel_cost_ns()));
        entries.extend(self.host.read(self.last_tick_us, &mut self.readings));
        if let (Some(tracing), Some(threads)) = (&mut self.tracing, &mut threads) {
            tracing.add_stacks(self.last_tick_us, last, threads, &mut entries);
        }
        if let (Some(tracing), Some(Value::Number(cpus))) =
            (&mut self.tracing, self.readings.get(&HOST_CPUS.name, ""))
        {
            match tracing.scheduler.follow_cpus(*cpus as usize) {
                Ok(sampling) => entries.extend(sampling.map(Entry::Collector)),
                Err(failure) => {
                    entries.extend(Tracing::absent(failure).into_iter().map(Entry::Collector));
                    (self.tracing, threads) = (None, None);
                }
            }
        }
        entries.extend(self.server.iter_mut().flat_map(|server| server.take(self.schedule.started())));
        entries.extend(self.encoder.tick(self.last_tick_us, &self.readings, threads));
        entries
    }
}

impl Tracing {
    fn attach(plan: &Plan) -> Result<(Self, Vec<Collector>), Collector> {
        if !plan.probes.bpf {
            return Err(sched::turned_off());
        }
        if plan.parties.targets.is_empty() {
            let reason = "there is no target; name one with --pid";
            return Err(Collector::with_reason(sched::THREADS, Status::Disabled, reason));
        }
        let Probes { statements, exact, frequency, .. } = plan.probes;
        let options = sched::Options { interval: plan.interval, statements, exact, frequency };
        let (mut scheduler, samples) = Scheduler::attach(&plan.parties, options)?;
        let mut collectors = scheduler.collectors();
        let statements = scheduler
            .take_statement_probe()
            .map(|probe| Statements::new(probe, plan.parties.clients.clone()));
        let stacks = Stacks::start(samples, scheduler.sites(), statements, plan.interval);
        collectors.push(match &stacks {
            Ok(_) => Collector::active(stacks::COLLECTOR),
            Err(error) => stacks::failure(error),
        });
        collectors.extend(match &stacks {
            _ if !plan.probes.statements => Some(statements::turned_off()),
            Ok(stacks) => stacks.state_of_statements(),
            Err(error) => Some(Collector { name: statements::COLLECTOR.into(), ..stacks::failure(error) }),
        });
        Ok((Self { scheduler, stacks: stacks.ok() }, collectors))
    }

    /// The states of its collectors, all for the reason in `threads`.
    fn absent(threads: Collector) -> Vec<Collector> {
        let names = [sched::THREADS, sched::CPU_STACKS, stacks::COLLECTOR, statements::COLLECTOR];
        names.map(|name| Collector { name: name.into(), ..threads.clone() }).into()
    }

    fn add_stacks(&mut self, at_us: u64, last: bool, threads: &mut ThreadTick, entries: &mut Vec<Entry>) {
        if let Some(stacks) = &mut self.stacks {
            stacks.add_to(at_us, last, &mut self.scheduler, threads, entries);
        }
    }
}
