//! Keeps one eBPF program within a budget: it stays attached while it runs seldom, and is otherwise
//! attached for random slices of time.

use crate::budget::Strata;
use anyhow::Context;
use aya::Ebpf;
use aya::maps::PerCpuArray;
use aya::programs::BtfTracePoint;
use aya::programs::links::FdLink;
use nix::poll::{PollFd, PollFlags, ppoll};
use std::io::{PipeReader, PipeWriter};
use std::os::fd::AsFd;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

// Shares of the time of the CPU on which the program runs most.
const WHOLE_BUDGET: f64 = 0.0015;
const SLICE_BUDGET: f64 = 0.0007;
/// What a run of a small program is taken to cost, with its tracepoint.
const RUN_NS: u64 = 600;
const REVIEW_PERIOD: Duration = Duration::from_millis(500);
/// Slices are at least this far apart, since attaching a program interrupts every CPU.
const LEAST_PERIOD: Duration = Duration::from_millis(330);

/// Called just after the program has been attached, or detached.
pub type OnEdge = fn(&Ebpf, bool) -> anyhow::Result<()>;

pub struct Throttle {
    state: Arc<Mutex<Throttled>>,
    /// Closing it ends the thread.
    _stop: PipeWriter,
}

/// The program counts its runs in the per-CPU array `runs`.
pub struct Throttled {
    pub programs: Ebpf,
    name: &'static str,
    on_edge: OnEdge,
    link: Option<FdLink>,
    /// Since the last `take_usage`, up to `since`: the time attached, and the time detached.
    times: [Duration; 2],
    since: Instant,
    charged_runs: u64,
    failure: Option<String>,
}

pub struct Usage {
    pub attached: Duration,
    pub detached: Duration,
    pub cost_ns: u64,
}

impl Throttle {
    /// Attaches a program that has been loaded. With `exact`, it stays attached.
    pub fn start(programs: Ebpf, name: &'static str, on_edge: OnEdge, exact: bool) -> anyhow::Result<Self> {
        let (times, link, failure) = Default::default();
        let mut state = Throttled {
            programs,
            name,
            on_edge,
            link,
            times,
            since: Instant::now(),
            charged_runs: 0,
            failure,
        };
        state.set(true)?;
        let (state, (stop, _stop)) = (Arc::new(Mutex::new(state)), std::io::pipe()?);
        let shared = Arc::clone(&state);
        if !exact {
            std::thread::Builder::new().name("throttle".into()).spawn(move || {
                crate::favour_this_thread();
                if let Err(error) = keep_budget(&shared, &stop) {
                    lock(&shared).failure = Some(format!("{error:#}"));
                }
            })?;
        }
        Ok(Self { state, _stop })
    }

    pub fn lock(&self) -> MutexGuard<'_, Throttled> {
        lock(&self.state)
    }
}

fn lock(state: &Mutex<Throttled>) -> MutexGuard<'_, Throttled> {
    state.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Throttled {
    fn count_time(&mut self) {
        self.times[usize::from(self.link.is_none())] +=
            std::mem::replace(&mut self.since, Instant::now()).elapsed();
    }

    fn set(&mut self, is_attached: bool) -> anyhow::Result<()> {
        if is_attached == self.link.is_some() {
            return Ok(());
        }
        let program: &mut BtfTracePoint =
            self.programs.program_mut(self.name).context("no such program")?.try_into()?;
        let link =
            is_attached.then(|| program.attach().and_then(|link| program.take_link(link))).transpose()?;
        self.count_time();
        self.link = link.map(Into::into);
        (self.on_edge)(&self.programs, is_attached)
    }

    fn runs(&self) -> anyhow::Result<Vec<u64>> {
        let runs = PerCpuArray::<_, u64>::try_from(self.programs.map("runs").context("no map of runs")?)?;
        Ok(runs.get(&0, 0)?.to_vec())
    }

    /// The time attached and detached, and the estimated cost, since the last call.
    pub fn take_usage(&mut self) -> anyhow::Result<Usage> {
        if let Some(failure) = &self.failure {
            anyhow::bail!("cannot attach or detach a program: {failure}");
        }
        self.count_time();
        let ([attached, detached], runs) = (std::mem::take(&mut self.times), self.runs()?.iter().sum());
        Ok(Usage {
            attached,
            detached,
            cost_ns: (runs - std::mem::replace(&mut self.charged_runs, runs)) * RUN_NS,
        })
    }
}

fn keep_budget(state: &Mutex<Throttled>, stop: &PipeReader) -> anyhow::Result<()> {
    let is_stopped_within = |time: Duration| {
        ppoll(&mut [PollFd::new(stop.as_fd(), PollFlags::POLLIN)], Some(time.into()), None)
            .is_ok_and(|ready| ready > 0)
    };
    let (mut strata, mut length, mut share) = (Strata::new(), REVIEW_PERIOD / 5, 0f64);
    loop {
        let (began, before) = (Instant::now(), lock(state).runs()?);
        if is_stopped_within(length) {
            return Ok(());
        }
        let most =
            lock(state).runs()?.iter().zip(before).map(|(now, before)| now - before).max().unwrap_or(0);
        // One quiet slice may be a lull.
        share = ((most * RUN_NS) as f64 / began.elapsed().as_nanos() as f64).max(share / 2.0);
        length = REVIEW_PERIOD;
        if share > WHOLE_BUDGET {
            let slice = strata.next(SLICE_BUDGET / share, LEAST_PERIOD);
            lock(state).set(false)?;
            if is_stopped_within(slice.wait) {
                return Ok(());
            }
            lock(state).set(true)?;
            length = slice.length;
        }
    }
}
