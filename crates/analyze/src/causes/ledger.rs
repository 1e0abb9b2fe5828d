//! The request threads' time in one stretch, with each second put to one cause.

use super::advice::Transfer;
use super::{Cause, Stretch};
use crate::threads::tally::{Details, Tally};
use crate::threads::{
    Activity, Blame, Class, LEAST_DURABLE_SYNCS_A_SECOND, Purpose, Role, Threads, behind_causes, file_family,
    runqueue,
};
use hostprof_recording::WaitKind;
use std::collections::{BTreeMap, BTreeSet};

/// How a cause took time.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Way {
    Running,
    /// On a CPU, waiting for this lock.
    Spinning(String),
    /// In the run queue, behind the target itself or the named process.
    Queued(Option<String>),
    /// The load generator was in the run queue, behind the same.
    ClientQueued(Option<String>),
    /// Asleep on a file.
    File(String),
    /// Asleep on a lock, or with no lock's name at this place in the code.
    Waiting(String),
    /// Asleep on this lock, while its holder was held up by the cause.
    Behind(String),
    /// Requests waited for a worker that was busy with the cause. An estimate.
    Backlog,
    /// Requests came due while every connection of the load was held up by the cause. An estimate.
    Overdue,
    /// Not seen, while a disk was busy with the cause. An estimate.
    Meanwhile,
    /// No thread of the target had the request.
    Outside,
}

/// Times are in seconds.
#[derive(Default)]
pub struct Ledger {
    pub is_traced: bool,
    pub seconds: f64,
    pub ops: f64,
    pub lines: BTreeMap<(Cause, Way), f64>,
    /// Request threads waiting for input, at sites where some came.
    pub awaiting_input: f64,
    /// How often they had to.
    pub waits_for_input: f64,
    /// At some time in the recording, request threads waited for input: the target is a server.
    pub reads_requests: bool,
    /// The share of all threads' time in which they were stopped.
    pub stopped_share: f64,
    /// Request threads on a CPU.
    pub running: f64,
    pub client_queued: f64,
    pub commit_syncs: f64,
    /// Statements that asked to sleep. They are in `lines` only once they are known to be the load's.
    pub sleeps: Vec<Waits>,
    /// The request threads' other waits, as they are in `lines`.
    pub waits: Vec<Waits>,
    /// Without eBPF: the share of the time in which the target's disks were busy with syncs.
    pub syncing_share: f64,
    /// Who had the CPUs, as shares of run-queue time.
    pub rivals: Vec<Blame>,
    /// The same for the load generator, where that was measured.
    pub client_rivals: Option<Vec<Blame>>,
    pub facts: Facts,
}

/// The waits at one place that have one cause.
pub struct Waits {
    pub cause: Cause,
    pub way: Way,
    pub seconds: f64,
    /// The mean length of a whole wait there. Infinite if none ended.
    pub each: f64,
}

/// What evidence is made of. CPU time here is that of all threads.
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
    /// By lock: the seconds of each place that waits for it, and of each that releases it.
    pub waiters: BTreeMap<(String, String), f64>,
    pub releasers: BTreeMap<(String, String), f64>,
    pub released_by_background: BTreeSet<String>,
    /// The request threads' waits, by what they were for.
    pub purposes: BTreeMap<(Cause, Option<Purpose>), f64>,
    /// The time that any thread waited for a file.
    pub disk_time: BTreeMap<Transfer, f64>,
}

impl Ledger {
    pub fn traced(run: &Stretch) -> Option<Self> {
        let threads = run.threads;
        let tally = Tally::of(threads.recording, &run.ticks)?;
        let mut ledger = Self {
            is_traced: true,
            seconds: tally.seconds,
            ops: run.work.as_ref().map_or(0.0, |work| work.ops),
            reads_requests: threads.reads_requests(),
            rivals: runqueue::shares(threads.recording, &run.ticks, &tally),
            client_rivals: runqueue::client_shares(threads.recording, &tally),
            commit_syncs: threads.commit_syncs_in(&tally),
            ..Self::default()
        };
        ledger.add_waits(run, &tally);
        ledger.add_cpu(run, &tally);
        ledger.facts.add_cpu(threads, &tally);
        Some(ledger)
    }

    pub fn add(&mut self, cause: Cause, way: Way, seconds: f64) {
        if seconds > 0.0 {
            *self.lines.entry((cause, way)).or_default() += seconds;
        }
    }

    pub fn total(&self) -> f64 {
        self.lines.values().sum()
    }

    pub fn rival_share(&self, cause: Cause) -> f64 {
        self.rivals.iter().filter(|rival| rival.cause == cause).map(|rival| rival.seconds).sum()
    }

    /// The load generator's use of CPU as a share of the target's, going by who held the CPUs.
    pub fn client_to_target(&self) -> f64 {
        (self.rival_share(Cause::Client) / self.rival_share(Cause::Cpu).max(0.01)).min(1.0)
    }

    pub fn has_durable_commits(&self) -> bool {
        // A load may be too slow for that many, and still sync as often as it commits.
        let least = self.seconds * LEAST_DURABLE_SYNCS_A_SECOND;
        self.commit_syncs >= if self.ops > 0.0 { least.min(self.ops / 2.0) } else { least }
    }

    pub fn charge(&mut self, waits: Waits, purpose: Option<Purpose>) {
        // Only the thread that waits for the network knows what it waits there for.
        let is_second_hand = waits.cause == Cause::Network && matches!(waits.way, Way::Behind(_));
        add_to(&mut self.facts.purposes, (!is_second_hand).then_some((waits.cause, purpose)), waits.seconds);
        self.add(waits.cause, waits.way.clone(), waits.seconds);
        self.waits.push(waits);
    }

    fn add_waits(&mut self, run: &Stretch, tally: &Tally) {
        let (threads, stacks) = (run.threads, run.threads.stacks());
        let wakers = Details::wakers(threads.recording, &run.ticks);
        let (mut all, mut stopped) = (0.0, 0.0);
        for (number, totals, part) in threads.parts(tally) {
            let site = &threads.recording.sites[number];
            let mut seconds = totals.asleep * part.share;
            all += (totals.asleep + totals.cpu + totals.queued) * part.share;
            stopped += if part.class == Class::Stopped { seconds } else { 0.0 };
            self.awaiting_input += if part.awaits_input && totals.count > 0 { seconds } else { 0.0 };
            self.waits_for_input += if part.awaits_input { totals.count as f64 * part.share } else { 0.0 };
            let Some(cause) = cause_of(part.class).filter(|_| seconds > 0.0) else { continue };
            let each = totals.asleep / totals.count as f64;
            let transfer = if site.kind == WaitKind::FileWrite { Transfer::Write } else { Transfer::Read };
            let is_transfer = cause == Cause::Disk && (site.file.is_some() || part.role == Role::Request);
            add_to(&mut self.facts.disk_time, is_transfer.then_some(transfer), seconds);
            let file = site.file.as_deref().map(short_file_name);
            if let Some(file) = &file {
                *self.facts.file_waits.entry((cause, file.clone())).or_default() +=
                    totals.count as f64 * part.share;
                self.facts.devices.extend(site.device.clone().map(|device| (file.clone(), device)));
            }
            if part.role == Role::Background {
                add_to(
                    &mut self.facts.background,
                    part.stack.and_then(|stack| stacks.background_job(stack)),
                    seconds,
                );
                continue;
            }
            let place = || part.stack.map_or("an unknown place".into(), |stack| stacks.summary(stack));
            let Some(lock) = &part.lock else {
                let way = match site.kind {
                    WaitKind::Stopped => Way::Outside,
                    _ => file.map_or_else(|| Way::Waiting(place()), Way::File),
                };
                let waits = Waits { cause, way, seconds, each };
                match part.purpose {
                    Some(Purpose::Sleep) => self.sleeps.push(waits),
                    purpose => self.charge(waits, purpose),
                }
                continue;
            };
            add_to(&mut self.facts.waiters, Some((lock.clone(), place())), seconds);
            let releaser =
                wakers.get(&number).and_then(|wakers| wakers.iter().max_by(|a, b| a.1.total_cmp(b.1)));
            add_to(
                &mut self.facts.releasers,
                releaser.map(|(stack, _)| (lock.clone(), stacks.summary(*stack))),
                seconds,
            );
            if releaser.is_some_and(|(stack, _)| stacks.background_job(*stack).is_some()) {
                self.facts.released_by_background.insert(lock.clone());
            }
            for (holdup, behind) in behind_causes(totals) {
                // A holder that the database's own threads keep off the CPU is still contention.
                let from_outside =
                    [Cause::Neighbour, Cause::Throttled].map(|cause| (cause, self.rival_share(cause)));
                let itself = [(holdup, 1.0)];
                for (holdup, share) in if holdup == Cause::Cpu { &from_outside[..] } else { &itself } {
                    let (way, behind) = (Way::Behind(lock.clone()), behind * part.share * share);
                    self.charge(Waits { cause: *holdup, way, seconds: behind, each }, part.purpose);
                    seconds -= behind;
                }
            }
            self.charge(Waits { cause, way: Way::Waiting(lock.clone()), seconds, each }, part.purpose);
        }
        self.stopped_share = if all > 0.0 { stopped / all } else { 0.0 };
    }

    pub fn sum(ledgers: Vec<Self>) -> Self {
        let mut sum = Self::default();
        for Self { is_traced, seconds, ops, commit_syncs, lines, facts, .. } in ledgers {
            sum.is_traced = is_traced;
            sum.seconds += seconds;
            sum.ops += ops;
            sum.commit_syncs += commit_syncs;
            merge(&mut sum.lines, lines);
            merge(&mut sum.facts.functions, facts.functions);
            merge(&mut sum.facts.modules, facts.modules);
            merge(&mut sum.facts.programs, facts.programs);
            merge(&mut sum.facts.background, facts.background);
            merge(&mut sum.facts.file_waits, facts.file_waits);
            merge(&mut sum.facts.waiters, facts.waiters);
            merge(&mut sum.facts.releasers, facts.releasers);
            merge(&mut sum.facts.purposes, facts.purposes);
            merge(&mut sum.facts.disk_time, facts.disk_time);
            sum.facts.released_by_background.extend(facts.released_by_background);
            sum.facts.devices.extend(facts.devices);
        }
        sum
    }
}

impl Facts {
    fn add_cpu(&mut self, threads: &Threads, tally: &Tally) {
        let stacks = threads.stacks();
        for (site, totals) in &tally.sites {
            add_to(&mut self.programs, Some(threads.recording.sites[*site].process.clone()), totals.cpu);
        }
        for (stack, seconds) in threads.cpu_samples(tally, None) {
            let on_cpu = stacks.on_cpu(stack);
            if on_cpu.activity == Activity::Working(Cause::Cpu) {
                add_to(&mut self.functions, Some(stacks.leaf_function(stack)), seconds);
                let leaf = threads.recording.stack(stack).next();
                add_to(&mut self.modules, leaf.map(|leaf| stacks.module(leaf).file_name().into()), seconds);
            }
            if !on_cpu.serves_requests && on_cpu.activity != Activity::AwaitingWork {
                add_to(&mut self.background, stacks.background_job(stack), seconds);
            }
        }
    }
}

fn cause_of(class: Class) -> Option<Cause> {
    Some(match class {
        Class::Disk => Cause::Disk,
        Class::Fsync => Cause::Fsync,
        Class::Lock => Cause::Lock,
        Class::Allocator => Cause::Allocator,
        Class::Memory => Cause::Memory,
        Class::Network => Cause::Network,
        Class::Stopped => Cause::Stopped,
        Class::Other => Cause::Unexplained,
        Class::Cpu | Class::Runqueue | Class::Idle => return None,
    })
}

/// Without its directory where it can do without, since two runs' data directories often differ.
fn short_file_name(path: &str) -> String {
    let family = file_family(path);
    let name = family.rsplit('/').next().unwrap_or_default();
    if name.contains(char::is_alphabetic) { name.into() } else { family }
}

pub fn add_to<K: Ord>(sums: &mut BTreeMap<K, f64>, key: Option<K>, seconds: f64) {
    if let Some(key) = key.filter(|_| seconds > 0.0) {
        *sums.entry(key).or_default() += seconds;
    }
}

fn merge<K: Ord>(sums: &mut BTreeMap<K, f64>, more: BTreeMap<K, f64>) {
    more.into_iter().for_each(|(key, seconds)| add_to(sums, Some(key), seconds));
}
