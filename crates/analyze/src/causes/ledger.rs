//! The request threads' time in one stretch, with each second put to one cause.

use super::{Cause, Stretch};
use crate::threads::tally::{Details, Tally};
use crate::threads::{Blame, Class, Role, Threads, behind_causes, file_family, runqueue};
use hostprof_recording::WaitKind;
use std::collections::{BTreeMap, BTreeSet};

/// How a cause took time.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Way {
    Running,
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
    pub client_queued: f64,
    /// Without eBPF: the share of the time in which the target's disks were busy with syncs.
    pub syncing_share: f64,
    /// Who had the CPUs, as shares of run-queue time.
    pub rivals: Vec<Blame>,
    pub facts: Facts,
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
                self.add(cause, way, seconds);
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
                    self.add(*holdup, Way::Behind(lock.clone()), behind * part.share * share);
                    seconds -= behind * part.share * share;
                }
            }
            self.add(cause, Way::Waiting(lock.clone()), seconds);
        }
        self.stopped_share = if all > 0.0 { stopped / all } else { 0.0 };
    }

    fn add_cpu(&mut self, run: &Stretch, tally: &Tally) {
        let requests = run.threads.parts(tally).filter(|(.., part)| part.role == Role::Request);
        let (running, queued) = requests.fold((0.0, 0.0), |(running, queued), (_, totals, part)| {
            (running + totals.cpu * part.share, queued + totals.queued * part.share)
        });
        // The clock runs on while the hypervisor has the CPU.
        let kept = 1.0 - HostCpu::of(run).map_or(0.0, |host| host.steal_share());
        self.add(Cause::Steal, Way::Running, (running + queued) * (1.0 - kept));
        for (cause, share) in cpu_shares(run.threads, tally, Some(Role::Request)) {
            self.add(cause, Way::Running, running * kept * share);
        }
        let own_causes = cpu_shares(run.threads, tally, None);
        for rival in self.rivals.clone() {
            if rival.cause == Cause::Cpu {
                for (cause, share) in &own_causes {
                    self.add(*cause, Way::Queued(None), queued * kept * rival.seconds * share);
                }
            } else {
                self.add(rival.cause, Way::Queued(rival.name), queued * kept * rival.seconds);
            }
        }
        // Unmeasured, a client on this host is taken to queue as the target does for a like use of CPU.
        let estimate =
            queued * (self.rival_share(Cause::Client) / self.rival_share(Cause::Cpu).max(0.01)).min(1.0);
        self.client_queued = tally.client_queued.unwrap_or(estimate);
    }

    pub fn sum(ledgers: Vec<Self>) -> Self {
        let mut sum = Self::default();
        for Self { is_traced, seconds, ops, lines, facts, .. } in ledgers {
            sum.is_traced = is_traced;
            sum.seconds += seconds;
            sum.ops += ops;
            merge(&mut sum.lines, lines);
            merge(&mut sum.facts.functions, facts.functions);
            merge(&mut sum.facts.modules, facts.modules);
            merge(&mut sum.facts.programs, facts.programs);
            merge(&mut sum.facts.background, facts.background);
            merge(&mut sum.facts.file_waits, facts.file_waits);
            merge(&mut sum.facts.waiters, facts.waiters);
            merge(&mut sum.facts.releasers, facts.releasers);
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
            if on_cpu.cause == Cause::Cpu {
                add_to(&mut self.functions, Some(stacks.leaf_function(stack)), seconds);
                let leaf = threads.recording.stack(stack).next();
                add_to(&mut self.modules, leaf.map(|leaf| stacks.module(leaf).file_name().into()), seconds);
            }
            if !on_cpu.serves_requests {
                add_to(&mut self.background, stacks.background_job(stack), seconds);
            }
        }
    }
}

/// The host's CPU seconds.
pub struct HostCpu {
    pub busy: f64,
    pub idle: f64,
    pub steal: f64,
}

impl HostCpu {
    pub fn of(run: &Stretch) -> Option<Self> {
        let sum = |states: &[&str]| -> Option<f64> {
            states.iter().map(|state| run.metric_seconds(&format!("host.cpu_{state}"))).sum()
        };
        Some(Self {
            busy: sum(&["user", "system", "irq"])?,
            idle: sum(&["idle", "iowait"])?,
            steal: sum(&["steal"])?,
        })
    }

    pub fn steal_share(&self) -> f64 {
        if self.steal > 0.0 { self.steal / (self.busy + self.steal) } else { 0.0 }
    }
}

/// What the samples on a CPU were for.
fn cpu_shares(threads: &Threads, tally: &Tally, role: Option<Role>) -> BTreeMap<Cause, f64> {
    let mut shares = BTreeMap::new();
    for (stack, seconds) in threads.cpu_samples(tally, role) {
        add_to(&mut shares, Some(threads.stacks().on_cpu(stack).cause), seconds);
    }
    let total: f64 = shares.values().sum();
    shares.values_mut().for_each(|seconds| *seconds /= total);
    if shares.is_empty() { [(Cause::Cpu, 1.0)].into() } else { shares }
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

fn add_to<K: Ord>(sums: &mut BTreeMap<K, f64>, key: Option<K>, seconds: f64) {
    if let Some(key) = key.filter(|_| seconds > 0.0) {
        *sums.entry(key).or_default() += seconds;
    }
}

fn merge<K: Ord>(sums: &mut BTreeMap<K, f64>, more: BTreeMap<K, f64>) {
    more.into_iter().for_each(|(key, seconds)| add_to(sums, Some(key), seconds));
}
