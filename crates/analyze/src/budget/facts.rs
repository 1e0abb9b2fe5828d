//! Figures that are no part of a budget's sum, and from which evidence and findings are drawn.

use crate::host::Transfer;
use crate::threads::{
    self, Blocked, LEAST_DURABLE_SYNCS_A_SECOND, LockKind, NO_STATEMENT, OTHER_STATEMENTS, Purpose, Query,
    RECORDER, ThreadTotals, Threads,
};
use crate::{Activity, Cause};
use std::collections::BTreeMap;

/// Seconds by a lock's name and a place in the code. The place is None where there was no stack.
pub type Places = BTreeMap<(String, Option<String>), f64>;

/// What some waits of the load were for.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct WaitFor {
    pub purpose: Option<Purpose>,
    pub activity: Option<Activity>,
    pub lock: Option<(LockKind, String)>,
    /// Where the thread itself waited for a file.
    pub transfer: Option<Transfer>,
    /// The wait was for a lock, whose holder was held up by the cause.
    pub is_second_hand: bool,
}

/// A session that is not the load's, and one of its statements.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct OtherSession {
    /// A program or an address.
    pub client: String,
    pub statement: String,
}

impl OtherSession {
    /// None for the load's and hostprof's own, and outside a statement that has a name.
    pub(super) fn of(threads: &Threads, query: &Query) -> Option<Self> {
        let statement = threads.sessions.text(query);
        let client = threads.sessions.client(query).filter(|client| client != RECORDER)?;
        (![NO_STATEMENT, OTHER_STATEMENTS].contains(&statement))
            .then(|| Self { client, statement: statement.into() })
    }
}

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
    /// The request threads' waits, by what they were for.
    pub waits: BTreeMap<(Cause, WaitFor), f64>,
    /// CPU time by activity, less that of the sessions that are not the load's.
    pub activities: BTreeMap<Option<Activity>, f64>,
    /// The same by statement too.
    pub statement_activities: BTreeMap<(Activity, String), f64>,
    /// The time that background threads ran or waited for a disk.
    pub background_activities: BTreeMap<Activity, f64>,
    pub background_cpu: f64,
    /// The CPU time that other sessions took on the threads that serve the load, as in Redis.
    pub lent_to_others: f64,
    /// The time in which other sessions ran or were held up.
    pub busy_sessions: BTreeMap<OtherSession, f64>,
    /// The time in which they slept because their statement asked to.
    pub sleeping_sessions: BTreeMap<OtherSession, f64>,
    /// How often a thread woke up to a request.
    pub requests: f64,
    /// Where clients queued in a pooler: the time of the connections that were open.
    pub pooled_connections: f64,
    /// The time that requests to the target's disks took.
    pub disk_time: BTreeMap<Transfer, f64>,
    /// What other processes moved on those disks, where that dwarfs the target's own.
    pub bytes_of_others: f64,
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
            if on_cpu.activity == threads::Activity::Working(Cause::Cpu) {
                add_to(&mut facts.functions, Some(stacks.leaf_function(stack)), seconds);
                let leaf = threads.recording.stack(stack).next();
                add_to(&mut facts.modules, leaf.map(|leaf| stacks.module(leaf).file_name().into()), seconds);
            }
            let of_load = seconds * threads.load_share_under(totals, stack);
            add_to(&mut facts.activities, Some(stacks.activity(stack)), of_load);
            if !on_cpu.serves_requests && on_cpu.activity != threads::Activity::AwaitingWork {
                let known = if threads.knows_roles() { seconds } else { 0.0 };
                facts.background_cpu += known;
                add_to(&mut facts.background_activities, stacks.activity(stack), known);
                add_to(&mut facts.background, stacks.background_job(stack), seconds);
            }
        }
        for part in threads.cpu_parts(totals) {
            add_to(&mut facts.busy_sessions, OtherSession::of(threads, &part.query), part.seconds);
            if !part.query.delays_load() {
                continue;
            }
            facts.lent_to_others += if part.query.is_load(true) { 0.0 } else { part.seconds };
            let text = || threads.sessions.text(&part.query).to_owned();
            add_to(
                &mut facts.statement_activities,
                stacks.activity(part.stack).map(|it| (it, text())),
                part.seconds,
            );
        }
        facts
    }

    /// Of the CPU time.
    pub fn share_of(&self, activity: Activity) -> f64 {
        self.activities
            .get(&Some(activity))
            .map_or(0.0, |seconds| seconds / self.activities.values().sum::<f64>())
    }

    /// Of the CPU time.
    pub fn share_of_program(&self, name: &str) -> f64 {
        self.programs.get(name).map_or(0.0, |seconds| seconds / self.programs.values().sum::<f64>())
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
        merge(&mut self.waits, more.waits);
        merge(&mut self.activities, more.activities);
        merge(&mut self.statement_activities, more.statement_activities);
        merge(&mut self.background_activities, more.background_activities);
        merge(&mut self.busy_sessions, more.busy_sessions);
        merge(&mut self.sleeping_sessions, more.sleeping_sessions);
        merge(&mut self.disk_time, more.disk_time);
        self.devices.extend(more.devices);
        self.tables.extend(more.tables);
        self.blocked.extend(more.blocked);
        self.commit_syncs += more.commit_syncs;
        self.lent_to_others += more.lent_to_others;
        self.background_cpu += more.background_cpu;
        self.bytes_of_others += more.bytes_of_others;
        self.requests += more.requests;
        self.pooled_connections += more.pooled_connections;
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
