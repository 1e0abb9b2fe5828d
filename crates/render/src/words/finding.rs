//! The phrases of one finding: what the time went to, and the measurement that shows it.

use super::activity::activity;
use super::blockers::session_of;
use super::host::observation;
use crate::units::{amount, bytes, duration, number, percent, shortened, singular};
use hostprof_analyze::budget::{ADVISORY_LOCK, Measure, OtherSession};
use hostprof_analyze::causes::{Detail, Finding, Per, Theme, WaitCount};
use hostprof_analyze::host::{Observation, Transfer};
use hostprof_analyze::server::{CounterChange, Topic};
use hostprof_analyze::threads::{Blocked, Blocker, LockKind, Meanwhile, NO_STATEMENT, OTHER_STATEMENTS};
use hostprof_analyze::{Activity, Cause, Sides};

/// An event that is rarer than this for each unit of work is given for each second.
const RARE: f64 = 0.01;

#[derive(Clone, Copy)]
pub struct Wording<'a> {
    pub measure: Measure,
    /// What the feed counts, in the plural.
    pub unit: &'a str,
    /// False for the breakdown of one run.
    pub is_change: bool,
    /// There is one finding, so it need not be named again.
    pub is_alone: bool,
    /// Statements and other text from outside are cut to this length.
    pub longest_text: usize,
}

impl Wording<'_> {
    fn cut(self, text: &str) -> String {
        let cut = shortened(text, self.longest_text);
        // A statement reads better if it breaks off between two words.
        match cut.rsplit_once(' ').filter(|(start, _)| cut != text && start.len() > cut.len() / 2) {
            Some((start, _)) => format!("{start} …"),
            None => cut,
        }
    }

    /// Such as ` per transaction`.
    pub fn per_unit(self) -> String {
        match self.measure {
            Measure::TimePerUnit | Measure::Latency => format!(" per {}", singular(self.unit)),
            Measure::Elapsed | Measure::BusyThreads => String::new(),
        }
    }

    /// It fits after "goes to".
    pub fn subject(self, finding: &Finding) -> String {
        let blocked = match &finding.detail {
            Some(Detail::Blocked(blocked)) => Some(blocked),
            _ => None,
        };
        let on_table =
            blocked.and_then(|it| it.table.as_ref()).map(|table| format!(" on {}", self.cut(table)));
        let statement = match (&finding.statement, blocked) {
            (_, Some(blocked)) if is_named(&blocked.statement) => Some(self.cut(&blocked.statement)),
            (Some(it), _) if !it.load => Some(format!("another session's {}", self.cut(&it.text))),
            (Some(it), _) if it.is_new && finding.change > 0.0 => {
                Some(format!("the new statement {}", self.cut(&it.text)))
            }
            (statement, _) => statement.as_ref().map(|it| self.cut(&it.text)),
        };
        let during = finding.meanwhile.map(|job| format!(", during {}", activity(job)));
        // A job is its statement, and not a part of it.
        let is_job =
            finding.cause == Cause::Cpu && matches!(finding.theme, Theme::Activity(it) if it.is_job());
        let statement =
            statement.map(|text| if is_job { format!(" ({text})") } else { format!(" in {text}") });
        [Some(self.theme(finding)), on_table, statement, during].into_iter().flatten().collect()
    }

    fn theme(self, finding: &Finding) -> String {
        let words = match (&finding.theme, finding.cause) {
            (Theme::Activity(Activity::Checkpoint), Cause::Lock) => "waits for space in the redo log",
            (Theme::Activity(Activity::Checkpoint), _) => {
                "checkpoints, which flush pages to free redo log space"
            }
            (Theme::Activity(Activity::Planning), _) if !finding.also.is_empty() => "parsing and planning",
            (Theme::Activity(Activity::Compaction), Cause::Lock) => "write stalls that wait for compaction",
            (Theme::Activity(it @ (Activity::Binlog | Activity::WritingLog)), Cause::Lock) => {
                &format!("waits for a turn at {}", activity(*it))
            }
            (Theme::Activity(it), Cause::Fsync) => &format!("fsyncs for {}", activity(*it)),
            (Theme::Activity(it), _) => activity(*it),
            (Theme::Function(name), _) => &format!("CPU work under {}", self.cut(name)),
            (Theme::Program(name), _) => &format!("the CPU work of {}", self.cut(name)),
            (Theme::Cpu, _) => "CPU work and the queue for it",
            (Theme::CpuQueue, _) => "waiting for a CPU",
            (Theme::CommitSyncs, _) => match &finding.detail {
                Some(Detail::File { name, .. }) if name.contains("bin") => "fsyncs of the binlog at commit",
                _ => "fsyncs of the log at commit",
            },
            (Theme::Lock(LockKind::Row, _), _) => "waits for row locks",
            (Theme::Lock(LockKind::Table, _), _) => "waits for a table lock",
            (Theme::Lock(LockKind::Metadata, _), _) => "waits for a table's metadata lock",
            (Theme::Lock(_, Some(name)), _) if name == ADVISORY_LOCK => "waits for an advisory lock",
            (Theme::Lock(_, Some(name)), _) => match &finding.detail {
                Some(Detail::Place(place)) if place.starts_with(name) => {
                    &format!("lock waits at {}", self.cut(name))
                }
                _ if name.starts_with("latch") || name.ends_with("latch") => {
                    &format!("waits for a {}", self.cut(name))
                }
                _ => &format!("waits for the lock {}", self.cut(name)),
            },
            (Theme::Replica, _) => "commits that wait for a synchronous replica or standby",
            (Theme::Sleep, _) => "sleeps that the load asks for",
            (Theme::Lock(_, None) | Theme::Cause(_), cause) => {
                return self.cause(cause, finding.detail.as_ref());
            }
        };
        words.into()
    }

    fn cause(self, cause: Cause, detail: Option<&Detail>) -> String {
        let words = match (cause, detail) {
            (Cause::Neighbour, Some(Detail::Process(name))) => {
                &format!("waiting for a CPU behind {}", self.cut(name))
            }
            (Cause::Neighbour, Some(Detail::Session { client, statement })) => {
                let session =
                    if client.is_empty() { "another session".into() } else { session_of(&self.cut(client)) };
                let running = is_named(statement).then(|| format!(" that runs {}", self.cut(statement)));
                &format!("waiting for a CPU behind {session}{}", running.unwrap_or_default())
            }
            (Cause::Neighbour, _) => "waiting for a CPU behind other processes",
            (Cause::Cpu, _) => "CPU work",
            (Cause::Throttled, _) => "throttling by the cgroup's CPU quota",
            (Cause::Steal, _) => "CPU time that the hypervisor takes (steal)",
            (Cause::Disk, _) => "waits for the disk",
            (Cause::Fsync, _) => "fsyncs",
            (Cause::Lock, _) => "waits for locks",
            (Cause::Allocator, _) => "contention in the memory allocator",
            (Cause::Memory, _) => "stalls on memory",
            (Cause::Network, Some(Detail::Host(Observation::FullLink { .. }))) => "a full network link",
            (Cause::Network, _) => "replies that wait to be sent",
            (Cause::Stopped, _) => "pauses in which the server is stopped",
            (Cause::Pool, _) => "queueing for a pooled connection",
            (Cause::Retries, _) => "retries of transactions that were rolled back",
            (Cause::Client, Some(Detail::Generator(_))) => "the load generator itself",
            (Cause::Client, _) => "the client and the round trip, while the server waits for a request",
            (Cause::Unexplained, _) => "something that was not measured",
        };
        words.into()
    }

    /// A clause that can stand as a sentence. None if the subject has said it all.
    pub fn evidence(self, finding: &Finding) -> Option<String> {
        let says_more = matches!(
            finding.detail,
            Some(Detail::Blocked(_) | Detail::Pool { .. } | Detail::SharedDisk { .. })
        );
        let counted = finding.counter.as_ref().filter(|_| !says_more).map(|it| self.counter(it));
        counted.or_else(|| self.detail(finding))
    }

    fn counter(self, it: &CounterChange) -> String {
        // These count by command, and the others by table.
        let link = if matches!(it.topic, Some(Topic::Traffic | Topic::Retry)) { "for" } else { "in" };
        let subject =
            if it.subject.is_empty() { String::new() } else { format!("{link} {}, ", self.cut(&it.subject)) };
        let (sides, per) = match it.is_per_op && it.before.max(it.after) >= RARE {
            _ if it.is_level => ([it.before, it.after], String::new()),
            true => ([it.before, it.after], format!(" per {}", singular(self.unit))),
            false => ([it.before_per_second, it.after_per_second], " a second".into()),
        };
        let [before, after] = sides.map(number);
        let name =
            it.words.map_or(self.cut(&it.name), |words| words.split(", ").next().unwrap_or(words).into());
        format!("{subject}{name} went from {before} to {after}{per}")
    }

    /// Such as `only the slower side has a session of psql that runs VACUUM`.
    pub fn session(self, OtherSession { client, statement }: &OtherSession) -> String {
        format!(
            "only the slower side has {} that runs {}",
            session_of(&self.cut(client)),
            self.cut(statement)
        )
    }

    fn detail(self, finding: &Finding) -> Option<String> {
        let (per_unit, time) = (self.per_unit(), |value| amount(self.measure, value));
        Some(match finding.detail.as_ref()? {
            Detail::Cpu(share_of_cpu) => {
                let name = match () {
                    () if let Theme::Program(name) = &finding.theme => self.cut(name),
                    () if self.is_alone => "that work".into(),
                    () if matches!(finding.theme, Theme::Function(_)) => "that function".into(),
                    () if finding.theme == Theme::Activity(Activity::Checkpoint) => "checkpoints".into(),
                    () => self.theme(finding),
                };
                let Sides { before, after } = share_of_cpu.map(percent);
                match self.is_change {
                    true => format!("the share of the CPU time in {name} went from {before} to {after}"),
                    false => format!("{after} of the CPU time is in {name}"),
                }
            }
            Detail::AllCpu(Sides { before, after }) => {
                let moved = format!("CPU time{per_unit} went from {} to {}", time(*before), time(*after));
                match () {
                    () if finding.theme == Theme::CpuQueue => {
                        format!("{moved}, which does not account for the queue")
                    }
                    () if finding.statement.is_some() => moved,
                    () => format!("{moved}, and no function's share of it changed"),
                }
            }
            Detail::Activities(parts) => {
                let parts = parts
                    .iter()
                    .map(|it| format!("{} ({})", activity(it.name), percent(it.share_of_cpu.after)));
                format!("the CPU time is led by {}", Vec::from_iter(parts).join(", "))
            }
            Detail::Requests(it) => {
                format!("round trips{per_unit} went from {} to {}", number(it.before), number(it.after))
            }
            Detail::Blocked(blocked) => self.holder(blocked),
            Detail::File { name, waits: WaitCount { sides, per } } => {
                let what = if finding.cause == Cause::Fsync { "fsyncs of" } else { "waits for" };
                let per = match per {
                    Per::Unit(_) => &per_unit,
                    Per::Run => "",
                    Per::Second => " a second",
                };
                match sides[..] {
                    [before, after] => format!(
                        "{what} {} went from {} to {}{per}",
                        self.cut(name),
                        number(before),
                        number(after)
                    ),
                    _ => format!("there are {} {what} {}{per}", number(*sides.first()?), self.cut(name)),
                }
            }
            Detail::Host(Observation::Device { name, transfer, await_ms, .. }) => {
                let what = if *transfer == Transfer::Read { "read from" } else { "write to" };
                let times = Vec::from_iter(await_ms.iter().map(|ms| duration(ms / 1e3)));
                format!("a {what} {name} went from {}", times.join(" to "))
            }
            Detail::Host(Observation::Figure { sides, .. })
                if let [before, after] = &sides[..]
                    && before.unit == "%" =>
            {
                format!(
                    "{} went from {:.0}% to {:.0}%",
                    before.label.replace("target's", "the target's"),
                    before.value?,
                    after.value?
                )
            }
            Detail::Host(seen) => observation(seen),
            Detail::Pool { pooler, clients, connections } => {
                let (pool, count) = (pooler.as_deref().unwrap_or("a pool"), connections.round().max(1.0));
                let plural = if count > 1.0 { "s" } else { "" };
                format!("{clients:.0} clients queue in {pool} for {count} backend connection{plural}")
            }
            Detail::SharedDisk { bytes_per_second, processes } => {
                let names = self.cut(&processes.join(", "));
                let named =
                    if names.is_empty() { names } else { format!(" (only the slower side has {names})") };
                format!("the disk also moves {}/s for other processes{named}", bytes(*bytes_per_second))
            }
            Detail::Generator(it) => {
                format!(
                    "the generator's CPU time{per_unit} went from {} to {}",
                    duration(it.before),
                    duration(it.after)
                )
            }
            Detail::Process(_) | Detail::Session { .. } | Detail::Place(_) => return None,
        })
    }

    fn holder(
        self,
        Blocked { blocker: Blocker { statement, load, client, meanwhile }, .. }: &Blocked,
    ) -> String {
        let session = match client {
            _ if *load => "another session of the load".into(),
            Some(client) => session_of(&self.cut(client)),
            None => "a thread of the server's own".into(),
        };
        let took = statement.as_ref().map(|text| format!(", which took it with {}", self.cut(text)));
        let then = meanwhile.as_ref().filter(|_| !load).map(|meanwhile| {
            let link = if took.is_some() { " and then" } else { ", which" };
            match meanwhile {
                Meanwhile::Idle => format!("{link} sat idle in its transaction"),
                Meanwhile::Running(text) => format!("{link} ran {}", self.cut(text)),
            }
        });
        format!("the lock is held by {session}{}{}", took.unwrap_or_default(), then.unwrap_or_default())
    }
}

fn is_named(statement: &str) -> bool {
    ![NO_STATEMENT, OTHER_STATEMENTS].contains(&statement)
}
