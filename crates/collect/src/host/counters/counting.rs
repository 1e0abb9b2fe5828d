//! What counting for each CPU and counting for each thread have in common.

use crate::host::throttle::Usage;
use std::io;

pub const NO_PMU: &str =
    "this machine has no hardware counters, like most virtual ones; use bare metal or a VM with a PMU";

/// An event's count so far, with the target's time on a CPU and the part of it that was counted.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Total {
    pub value: u64,
    pub running_ns: u64,
    pub wanted_ns: u64,
}

impl Total {
    /// The increase, scaled up for the time that was not counted. None if none of it was.
    pub fn since(self, last: Self) -> Option<u64> {
        let running = self.running_ns.saturating_sub(last.running_ns);
        match self.wanted_ns.saturating_sub(last.wanted_ns) {
            0 => Some(0),
            _ if running == 0 => None,
            wanted => {
                Some((self.value.saturating_sub(last.value) as f64 * wanted as f64 / running as f64).round()
                    as u64)
            }
        }
    }
}

pub trait Counting: Send {
    /// Adds each event's totals.
    fn totals(&mut self, totals: &mut [Total]);

    fn follow(&mut self, _pids: &mut dyn Iterator<Item = u32>) {}

    /// What its eBPF program has cost since the last call, if it has one.
    fn take_usage(&mut self) -> Result<Option<Usage>, String> {
        Ok(None)
    }

    /// Past this many threads in the target, it would cost too much.
    fn most_threads(&self) -> u64 {
        u64::MAX
    }
}

pub fn is_unsupported(error: &io::Error) -> bool {
    matches!(
        error.raw_os_error(),
        Some(libc::ENOENT | libc::EOPNOTSUPP | libc::ENODEV | libc::EINVAL | libc::ENOSYS)
    )
}

pub fn explain(error: &io::Error) -> String {
    match error.raw_os_error() {
        _ if is_unsupported(error) => NO_PMU.into(),
        Some(libc::EACCES | libc::EPERM) => "perf events are not allowed; run it with sudo".into(),
        _ => format!("cannot open a counter: {error}"),
    }
}
