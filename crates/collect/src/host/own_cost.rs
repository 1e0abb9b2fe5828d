//! What hostprof itself uses, its helper processes included.

use super::files::Root;
use super::process::{PAGE_BYTES, cpu_nanoseconds};
use super::source::{Held, Outcome, Source, Tick};
use hostprof_recording::metrics::*;
use procfs::FromRead;
use procfs::process::StatM;

pub struct OwnCost {
    /// Each process with its CPU nanoseconds at the last tick.
    processes: Vec<(u32, u64)>,
    memory: Held,
}

impl OwnCost {
    pub fn new() -> Self {
        Self { processes: vec![(std::process::id(), 0)], memory: Held::seconds(10) }
    }

    pub fn add(&mut self, pid: u32) {
        if self.processes.iter().all(|(known, _)| *known != pid) {
            self.processes.push((pid, 0));
        }
    }
}

impl Source for OwnCost {
    fn read(&mut self, tick: &mut Tick) -> Outcome {
        let mut used = 0;
        self.processes.retain_mut(|(pid, last)| {
            let now = cpu_nanoseconds(*pid);
            now.map(|now| used += now.saturating_sub(std::mem::replace(last, now))).is_some()
        });
        tick.out.value(&HOSTPROF_CPU, "", used / 1000);
        self.memory.read(tick, |tick| {
            let bytes: u64 =
                self.processes.iter().filter_map(|(pid, _)| anonymous_bytes(tick.root, *pid)).sum();
            tick.out.value(&HOSTPROF_MEMORY, "", bytes.div_ceil(1 << 20));
            Ok(())
        })
    }
}

fn anonymous_bytes(root: &Root, pid: u32) -> Option<u64> {
    let pages = StatM::from_file(root.process(pid, "statm")).ok()?;
    Some(pages.resident.saturating_sub(pages.shared) * *PAGE_BYTES)
}
