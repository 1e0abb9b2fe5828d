//! Figures that are no part of a budget's sum, and from which evidence and advice are drawn.

use crate::Cause;
use crate::host::Transfer;
use crate::threads::{Activity, Blocked, LEAST_DURABLE_SYNCS_A_SECOND, Purpose, ThreadTotals, Threads};
use std::collections::{BTreeMap, BTreeSet};

/// Seconds by a lock's name and a place in the code. The place is None where there was no stack.
pub type Places = BTreeMap<(String, Option<String>), f64>;

/// Times are in seconds. CPU time is that of all threads.
#[derive(Default)]
pub struct Facts {
    pub functions: BTreeMap<String, f64>,
    pub modules: BTreeMap<String, f64>,
    pub programs: BTreeMap<String, f64>,
    /// Time that background threads were busy, by job.
    pub background: BTreeMap<String, f64>,
    /// By cause and file: fsync calls, or sleeps on the disk.
    pub file_waits: BTreeMap<(Cause, String), f64>,
    pub devices: BTreeMap<String, String>,
    /// By file, where its name is only a number.
    pub tables: BTreeMap<String, String>,
    /// The load's waits for locks, with who held them.
    pub blocked: Vec<Blocked>,
    /// By lock: the seconds of each place that waits for it, and of each that releases it.
    pub waiters: Places,
    pub releasers: Places,
    pub released_by_background: BTreeSet<String>,
    /// The request threads' waits, by what they were for.
    pub purposes: BTreeMap<(Cause, Option<Purpose>), f64>,
    /// The time that any thread waited for a file.
    pub disk_time: BTreeMap<Transfer, f64>,
    /// The number of syncs that made commits durable.
    pub commit_syncs: f64,
}

impl Facts {
    pub(super) fn of_cpu_and_commits(threads: &Threads, totals: &ThreadTotals) -> Self {
        let mut facts = Self {
            commit_syncs: threads.commit_syncs(totals),
            blocked: threads.blocked(totals),
            ..Self::default()
        };
        let stacks = threads.stacks();
        for (number, site) in &totals.sites {
            add_to(&mut facts.programs, Some(threads.recording.sites[*number].process.clone()), site.cpu);
        }
        for (stack, seconds) in threads.cpu_samples(totals, None) {
            let on_cpu = stacks.on_cpu(stack);
            if on_cpu.activity == Activity::Working(Cause::Cpu) {
                add_to(&mut facts.functions, Some(stacks.leaf_function(stack)), seconds);
                let leaf = threads.recording.stack(stack).next();
                add_to(&mut facts.modules, leaf.map(|leaf| stacks.module(leaf).file_name().into()), seconds);
            }
            if !on_cpu.serves_requests && on_cpu.activity != Activity::AwaitingWork {
                add_to(&mut facts.background, stacks.background_job(stack), seconds);
            }
        }
        facts
    }

    /// `seconds` and `ops` are the length and the work of the runs that these facts are of.
    pub fn has_durable_commits(&self, seconds: f64, ops: f64) -> bool {
        // A load may be too slow for that many syncs, and still sync as often as it commits.
        let least = seconds * LEAST_DURABLE_SYNCS_A_SECOND;
        self.commit_syncs >= if ops > 0.0 { least.min(ops / 2.0) } else { least }
    }

    pub fn add(&mut self, more: Self) {
        merge(&mut self.functions, more.functions);
        merge(&mut self.modules, more.modules);
        merge(&mut self.programs, more.programs);
        merge(&mut self.background, more.background);
        merge(&mut self.file_waits, more.file_waits);
        merge(&mut self.waiters, more.waiters);
        merge(&mut self.releasers, more.releasers);
        merge(&mut self.purposes, more.purposes);
        merge(&mut self.disk_time, more.disk_time);
        self.released_by_background.extend(more.released_by_background);
        self.devices.extend(more.devices);
        self.tables.extend(more.tables);
        self.blocked.extend(more.blocked);
        self.commit_syncs += more.commit_syncs;
    }
}

/// Adds nothing for no key, or for no time.
pub fn add_to<K: Ord>(sums: &mut BTreeMap<K, f64>, key: Option<K>, seconds: f64) {
    if let Some(key) = key.filter(|_| seconds > 0.0) {
        *sums.entry(key).or_default() += seconds;
    }
}

fn merge<K: Ord>(sums: &mut BTreeMap<K, f64>, more: BTreeMap<K, f64>) {
    more.into_iter().for_each(|(key, seconds)| add_to(sums, Some(key), seconds));
}
