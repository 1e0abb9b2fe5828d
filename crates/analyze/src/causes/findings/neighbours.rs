//! The other processes and sessions that one side has, and the other lacks.

use super::finding::{Detail, Finding, Theme};
use crate::budget::{Facts, Key, OtherSession, Subject};
use crate::causes::compared::{Compared, Side};
use crate::threads::{LockKind, RECORDER};
use crate::{Activity, Cause};
use std::collections::BTreeMap;

/// The other side all but lacks what it has less than this share of.
const LACKS: f64 = 0.1;
/// A neighbour has grown if its part of the time for CPUs has by this factor.
const GROWN: f64 = 1.5;
/// The share of all the time from which a new process is no accident. Any host has a few that pass by.
const LARGE_PROCESS: f64 = 0.07;
/// Nothing connects to a benchmark's server by accident, so a session needs only to be more than a monitor.
const LARGE_SESSION: f64 = 0.035;
/// A session that keeps a thread busy for less than this share of the time is a monitor or the like.
const BUSY_SESSION: f64 = 0.03;

/// A neighbour that takes the same part of the CPUs on both sides. When the queue for them grows, so does
/// the time behind it, through no fault of its own.
pub fn is_bystander(compared: &Compared, key: &Key) -> bool {
    let part = |side: &Side| {
        let own = side
            .budget
            .lines
            .iter()
            .filter(|(key, _)| key.cause == Cause::Cpu && key.mechanism.is_queueing());
        side.budget.lines.get(key).map_or(0.0, |line| line.seconds)
            / own.map(|(_, it)| it.seconds).sum::<f64>()
    };
    key.cause == Cause::Neighbour && key.mechanism.is_queueing() && key.subject.is_some() && {
        let [before, after] = [&compared.before, &compared.after].map(part);
        before < GROWN * after && after < GROWN * before
    }
}

/// The processes and sessions that the other side all but lacks, by the time that they took from the requests.
pub fn new<'a>(compared: &'a Compared, direction: f64) -> impl Iterator<Item = (&'a Subject, f64)> {
    let [other, _] = compared.less_and_more(direction);
    compared.notable_lines(Cause::Neighbour, direction).filter_map(move |(key, change)| {
        let there = other.budget.lines.get(key).map_or(0.0, |line| line.seconds * other.scale);
        let subject =
            key.subject.as_ref().filter(|it| matches!(it, Subject::Process(_) | Subject::Session { .. }))?;
        (there < change.abs() * LACKS && key.subject_name() != Some(RECORDER))
            .then_some((subject, change.abs()))
    })
}

/// Whether one of those took too much of the `whole` time to be an accident, with all of its statements and
/// the work of its own process.
pub fn has_large_newcomer(compared: &Compared, direction: f64, whole: f64) -> bool {
    let mut by_name = BTreeMap::<&String, (f64, bool)>::new();
    for (subject, time) in new(compared, direction) {
        if let Subject::Process(name) | Subject::Session { client: name, .. } = subject {
            let (sum, is_session) = by_name.entry(name).or_default();
            *sum += time;
            *is_session |= matches!(subject, Subject::Session { .. });
        }
    }
    by_name
        .into_values()
        .any(|(time, is_session)| time >= whole * if is_session { LARGE_SESSION } else { LARGE_PROCESS })
}

/// The one that says most about the time lost to neighbours.
pub fn foremost(compared: &Compared, direction: f64) -> Option<Detail> {
    let lines =
        compared.notable_lines(Cause::Neighbour, direction).filter(|(key, _)| !is_bystander(compared, key));
    let mut subjects = Vec::from_iter(lines.filter_map(|(key, _)| key.subject.clone()));
    // A session says more than the program that it belongs to, and hostprof runs on both sides.
    subjects.sort_by_key(|it| match it {
        Subject::Session { client, .. } => (client == RECORDER, false),
        Subject::Process(name) => (name == RECORDER, true),
        _ => (true, true),
    });
    match subjects.into_iter().next()? {
        Subject::Session { client, statement } => Some(Detail::Session { client, statement }),
        Subject::Process(name) => Some(Detail::Process(name)),
        _ => None,
    }
}

/// The session that only the slower side has, where nothing else accounts for the finding. Its work reaches
/// the load through caches, logs, latches and background threads, where no wait is seen to be behind it.
pub fn session(finding: &Finding, compared: &Compared) -> Option<OtherSession> {
    let is_accounted_for = !finding.settings.is_empty()
        || finding.index.is_some()
        || finding.statement.as_ref().is_some_and(|it| it.is_new)
        || matches!(&finding.detail, Some(Detail::SharedDisk { .. }))
        || matches!(&finding.detail, Some(Detail::Blocked(it)) if !it.blocker.load);
    (compared.before.budget.runs > 0 && !is_accounted_for).then_some(())?;
    let only_on_one_side = |sums: fn(&Facts) -> &BTreeMap<OtherSession, f64>| {
        let [less, more] = compared.less_and_more(finding.change.signum());
        let threads = |side: &Side, it| sums(&side.facts).get(it).unwrap_or(&0.0) / side.budget.seconds;
        let sessions = sums(&more.facts)
            .keys()
            .filter(|it| threads(more, it) >= BUSY_SESSION.max(threads(less, it) / LACKS));
        sessions.max_by(|one, other| threads(more, one).total_cmp(&threads(more, other))).cloned()
    };
    let busy = || only_on_one_side(|facts| &facts.busy_sessions);
    match finding.theme {
        // A statement keeps its snapshot even while it sleeps.
        _ if finding.is_of_old_versions() => {
            busy().or_else(|| only_on_one_side(|facts| &facts.sleeping_sessions))
        }
        Theme::Activity(activity) if finding.cause == Cause::Cpu && activity != Activity::ReadingPages => {
            busy().filter(|_| finding.statement.is_none() || activity == Activity::OpeningTables)
        }
        Theme::Lock(LockKind::Row, _) => None,
        Theme::Activity(_)
        | Theme::Cpu
        | Theme::CpuQueue
        | Theme::CommitSyncs
        | Theme::Lock(..)
        | Theme::Cause(Cause::Disk | Cause::Fsync | Cause::Lock) => busy(),
        _ => None,
    }
}
