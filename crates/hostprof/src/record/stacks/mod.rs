//! Stacks for the recording. They are unwound on a thread of their own, so that reading a large
//! binary never delays a tick.

mod harvest;
mod spaces;
mod unwinding;

use harvest::Harvest;
use hostprof_collect::sched::{Samples, Scheduler, Sites};
use hostprof_recording::{Collector, Entry, Status, ThreadTick};
use hostprof_symbols::Symbolizer;
use std::io::Write;
use std::os::unix::net::UnixStream;
use std::sync::{Arc, Condvar, Mutex};
use std::time::Duration;

/// The longest that a recording waits for stacks. Those still unread at its end are lost.
const PATIENCE_AT_START: Duration = Duration::from_millis(500);
const PATIENCE_AT_END: Duration = Duration::from_secs(3);

pub struct Stacks {
    shared: Arc<Shared>,
    /// A byte asks the thread to empty the ring now. Closing it ends the thread.
    doorbell: UnixStream,
    rings: u64,
    worker_pid: Option<u32>,
}

#[derive(Default)]
struct Shared {
    harvest: Mutex<Harvest>,
    /// The rings of the doorbell after which the thread has emptied the ring.
    answered: Mutex<u64>,
    answer: Condvar,
}

impl Stacks {
    pub const COLLECTOR: &str = "wait_stacks";

    pub fn start(samples: Samples, sites: Arc<Sites>, interval: Duration) -> anyhow::Result<Self> {
        let symbolizer = Symbolizer::start()?;
        let worker_pid = symbolizer.worker_pid();
        let shared = Arc::new(Shared::default());
        let (doorbell, bell) = UnixStream::pair()?;
        let unwinding = unwinding::Unwinding::new(symbolizer, sites, Arc::clone(&shared));
        std::thread::Builder::new()
            .name("stacks".into())
            .spawn(move || unwinding.run(samples, bell, interval))?;
        let mut stacks = Self { shared, doorbell, rings: 0, worker_pid };
        // The sleepers' stacks lead to the static locks and wait events that the first tick needs.
        stacks.catch_up(PATIENCE_AT_START);
        Ok(stacks)
    }

    pub fn failure(error: &anyhow::Error) -> Collector {
        Collector::with_reason(Self::COLLECTOR, Status::Failed, format!("cannot unwind stacks: {error:#}"))
    }

    pub fn worker_pid(&self) -> Option<u32> {
        self.worker_pid
    }

    /// Waits a little for the stacks that the kernel has copied so far.
    fn catch_up(&mut self, patience: Duration) {
        if self.doorbell.write_all(&[0]).is_ok() {
            self.rings += 1;
            let answered = self.shared.answered.lock().expect("no panic while it is held");
            drop(
                self.shared.answer.wait_timeout_while(answered, patience, |answered| *answered < self.rings),
            );
        }
    }

    /// Moves the stacks that have been unwound into a tick, and their definitions into `entries`.
    pub fn add_to(
        &mut self,
        at_us: u64,
        last: bool,
        scheduler: &mut Scheduler,
        tick: &mut ThreadTick,
        entries: &mut Vec<Entry>,
    ) {
        if last {
            self.catch_up(PATIENCE_AT_END);
        }
        self.shared.harvest().move_into(at_us, last, scheduler, tick, entries);
    }
}

impl Shared {
    fn harvest(&self) -> std::sync::MutexGuard<'_, Harvest> {
        self.harvest.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
    }
}
