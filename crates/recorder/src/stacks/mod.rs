//! Stacks for the recording. They are unwound on a thread of their own, so that reading a large
//! binary never delays a tick.

mod harvest;
mod shared;
mod spaces;
mod unwinding;

pub use shared::{COLLECTOR, failure};

use crate::statements::Statements;
use hostprof_collect::sched::{Samples, Scheduler, Sites};
use hostprof_recording::{Collector, Entry, ThreadTick};
use hostprof_symbols::Symbolizer;
use shared::Shared;
use std::io::Write;
use std::os::unix::net::UnixStream;
use std::sync::Arc;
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

impl Stacks {
    pub fn start(
        samples: Samples,
        sites: Arc<Sites>,
        statements: Option<Statements>,
        interval: Duration,
    ) -> anyhow::Result<Self> {
        let symbolizer = Symbolizer::start()?;
        let worker_pid = symbolizer.worker_pid();
        let shared = Arc::new(Shared::new(statements));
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

    pub fn state_of_statements(&self) -> Option<Collector> {
        self.shared.statements()?.take_state()
    }

    pub fn worker_pid(&self) -> Option<u32> {
        self.worker_pid
    }

    /// Waits a little for the stacks that the kernel has copied so far.
    pub fn catch_up(&mut self, patience: Duration) {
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
        // Locked first, so that no sample comes in whose stack the harvest has yet to define.
        let mut statements = self.shared.statements();
        self.shared.harvest().move_into(at_us, last, scheduler, tick, entries);
        if let Some(statements) = &mut statements {
            tick.statements = statements.take_tick(at_us, scheduler, entries);
        }
    }
}
