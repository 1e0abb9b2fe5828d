//! The host and the target as procfs, sysfs and perf events show them.
#![allow(dead_code)]

mod credentials;
mod discover;
mod files;
mod process;

pub use credentials::Credentials;
pub use discover::{Server, processes_named, running_servers};

use files::Root;
use hostprof_recording::{Entry, Readings};
use std::path::PathBuf;

#[derive(Clone, Debug)]
pub struct Options {
    /// The directory that holds `proc` and `sys`.
    pub root: PathBuf,
    pub bpf: bool,
}

impl Default for Options {
    fn default() -> Self {
        Self { root: "/".into(), bpf: true }
    }
}

/// Every collector but the scheduler's.
pub struct Host {
    root: Root,
    pids: Vec<u32>,
    scheduler_traced: bool,
    helpers: Vec<u32>,
}

impl Host {
    /// With no pids, it reads the host alone.
    pub fn new(pids: &[u32], options: Options) -> anyhow::Result<Self> {
        Ok(Self { root: Root(options.root), pids: pids.into(), scheduler_traced: false, helpers: Vec::new() })
    }

    pub fn set_scheduler_traced(&mut self, traced: bool) {
        self.scheduler_traced = traced;
    }

    pub fn count_as_own(&mut self, pid: u32) {
        self.helpers.push(pid);
    }

    pub fn start(&mut self) -> Vec<Entry> {
        Vec::new()
    }

    pub fn read(&mut self, _at_us: u64, _readings: &mut Readings) -> Vec<Entry> {
        Vec::new()
    }

    pub fn finish(&mut self, _at_us: u64) -> Vec<Entry> {
        Vec::new()
    }

    pub fn target_lives(&mut self) -> bool {
        self.pids.iter().any(|pid| process::Stat::of(&self.root, *pid).is_some_and(|stat| !stat.is_dead()))
    }

    pub fn target_name(&self) -> Option<String> {
        discover::program_name(&self.root, *self.pids.first()?)
    }

    pub fn pids(&self) -> Vec<u32> {
        self.pids.clone()
    }
}
