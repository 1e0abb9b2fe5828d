//! Counters on each thread, which its children inherit: for a small target, where eBPF is not to be had.

use super::counting::{Counting, Total, explain};
use super::events::{Cores, Event, Scope};
use crate::host::files::Root;
use crate::host::process::numbered;
use crate::host::tree::Tree;
use perf_event::Counter;

pub const MOST_THREADS: u64 = 128;

/// For each event and thread, a counter for each kind of core.
pub struct PerThread(Vec<Vec<Vec<Counter>>>);

impl PerThread {
    pub fn open(
        root: &Root,
        target: &Tree,
        events: &[Event],
        kinds: &[Cores],
        with_kernel: bool,
    ) -> Result<Self, String> {
        let tids: Vec<u32> =
            target.pids().flat_map(|pid| numbered(root.process(pid, "task"))).map(|(tid, _)| tid).collect();
        crate::descriptors::make_room(tids.len() * events.len() * kinds.len());
        let mut counters = Vec::new();
        for event in events {
            let open =
                |tid| kinds.iter().map(|cores| event.open(cores, Scope::Thread(tid), with_kernel)).collect();
            let opened = tids.iter().map(|tid| open(*tid));
            // A thread may have exited since it was listed.
            let living = opened.filter(|opened: &std::io::Result<_>| !matches!(opened, Err(error) if error.raw_os_error() == Some(libc::ESRCH)));
            counters.push(living.collect::<Result<_, _>>().map_err(|error| explain(&error))?);
        }
        Ok(Self(counters))
    }
}

impl Counting for PerThread {
    fn most_threads(&self) -> u64 {
        MOST_THREADS
    }

    fn totals(&mut self, totals: &mut [Total]) {
        for (total, threads) in totals.iter_mut().zip(&mut self.0) {
            for counters in threads {
                // Each kind of core's counter is enabled all the time, and runs only on its own cores.
                let mut enabled = 0;
                for now in counters.iter_mut().filter_map(|counter| counter.read_count_and_time().ok()) {
                    total.value += now.count;
                    total.running_ns += now.time_running;
                    enabled = now.time_enabled.max(enabled);
                }
                total.wanted_ns += enabled;
            }
        }
    }
}
