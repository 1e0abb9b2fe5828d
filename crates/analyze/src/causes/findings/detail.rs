//! The statement and the measurement that say most about a finding.

use super::finding::{Detail, Finding, NamedStatement, Theme};
use super::host_speed::generator_cpu;
use super::neighbours;
use crate::budget::{Facts, Subject};
use crate::causes::compared::{Compared, Side};
use crate::causes::evidence::Evidence;
use crate::causes::statements::{Presence, Statements};
use crate::host::Observation;
use crate::threads::{Blocked, LockKind, NO_STATEMENT, OTHER_STATEMENTS};
use crate::{Activity, Cause, Sides};
use std::collections::BTreeMap;

/// A figure for each unit of work has changed if it moved by this factor.
const CHANGED: f64 = 1.3;
/// A statement is named if it holds this share of an activity's change.
const MOST_OF_IT: f64 = 0.5;
/// The points by which the share of memory in huge pages must move.
const COVERAGE: f64 = 30.0;
/// In bytes a second.
const HEAVY_IO: f64 = 20e6;
/// The load's sessions queue up behind another's lock and then hand it on, so that it seems to be their own
/// doing. Waits behind another session therefore count this many times.
const HEAD_OF_THE_QUEUE: f64 = 4.0;
/// A background job counts if it keeps this many threads busy, and twice as many as on the other side.
const BUSY_BACKGROUND: f64 = 0.02;

/// `evidence` is that of the finding's cause.
pub fn detail(finding: &Finding, compared: &Compared, evidence: &[Evidence]) -> Option<Detail> {
    let cpu = &compared.cpu;
    let all_cpu = (cpu.samples > 0).then_some(Detail::AllCpu(Sides { before: cpu.before, after: cpu.after }));
    let direction = finding.change.signum();
    match (&finding.theme, finding.cause) {
        (Theme::Cpu, _) if compared.before.budget.runs == 0 => (!cpu.activities.is_empty())
            .then(|| Detail::Activities(cpu.activities.iter().take(3).cloned().collect())),
        (Theme::Cpu, _) if let Some(coverage) = evidence.iter().find_map(huge_pages) => Some(coverage),
        (Theme::Cpu | Theme::CpuQueue, _) => all_cpu,
        (Theme::Program(name), _) => {
            let [before, after] =
                [&compared.before, &compared.after].map(|side| side.facts.share_of_program(name));
            Some(Detail::Cpu(Sides { before, after }))
        }
        (Theme::Function(name), _) => {
            let part = cpu.callers.iter().find(|part| part.name == *name)?;
            Some(Detail::Cpu(part.share_of_cpu))
        }
        (Theme::Activity(activity), Cause::Cpu) => {
            let parts =
                || cpu.activities.iter().filter(|it| it.name == *activity || finding.also.contains(&it.name));
            let share = |of: fn(&Sides<f64>) -> f64| parts().map(|it| of(&it.share_of_cpu)).sum();
            parts().next()?;
            Some(Detail::Cpu(Sides { before: share(|it| it.before), after: share(|it| it.after) }))
        }
        (Theme::Lock(kind, name), _) => blocked(*kind, name.as_deref(), compared, direction).or_else(|| {
            evidence.iter().find_map(|it| match it {
                Evidence::Line { key, place, .. } if key.subject_name() == name.as_deref() => {
                    place.clone().map(Detail::Place)
                }
                _ => None,
            })
        }),
        (_, Cause::Disk | Cause::Fsync) => {
            of_other_users(compared, direction).or_else(|| of_disk(evidence, direction))
        }
        (_, Cause::Retries) => compared
            .per_op(|side| Some(side.facts.requests))
            .filter(|it| differ(&[it.before, it.after]))
            .map(Detail::Requests),
        (_, Cause::Client) => of_generator(finding, compared),
        (_, Cause::Pool) => {
            let [_, side] = compared.less_and_more(direction);
            Some(Detail::Pool {
                pooler: compared.lines(Cause::Pool, direction).first()?.0.subject_name().map(String::from),
                clients: side.spans.first()?.work.as_ref()?.clients?,
                connections: side.facts.pooled_connections / side.budget.seconds,
            })
        }
        (_, Cause::Neighbour) => neighbours::foremost(compared, direction),
        (Theme::Cause(_), _) => evidence.iter().find_map(|it| match it {
            Evidence::Host(seen) if !matches!(seen, Observation::Setting(_)) => {
                Some(Detail::Host(seen.clone()))
            }
            _ => None,
        }),
        _ => None,
    }
}

/// A generator that waits longer also uses more CPU time, so that must be enough to account for the wait.
fn of_generator(finding: &Finding, compared: &Compared) -> Option<Detail> {
    let cpu = generator_cpu(compared).filter(|it| moved(&[it.before, it.after], finding.change))?;
    let clients = compared.after.spans.first()?.work.as_ref()?.clients.unwrap_or(1.0);
    ((cpu.after - cpu.before) * clients / finding.change >= MOST_OF_IT).then_some(Detail::Generator(cpu))
}

/// Losing huge pages makes all functions slower alike.
fn huge_pages(evidence: &Evidence) -> Option<Detail> {
    let Evidence::Host(seen @ Observation::Figure { sides, .. }) = evidence else { return None };
    let [before, after] = &sides[..] else { return None };
    (before.key == "huge.coverage" && (before.value? - after.value?).abs() >= COVERAGE)
        .then(|| Detail::Host(seen.clone()))
}

/// The longest wait for the blocker whose waits moved most. A session beside the load counts as one
/// blocker, whatever it ran, and its statement that took the lock is that of the longest wait.
fn blocked(kind: LockKind, name: Option<&str>, compared: &Compared, direction: f64) -> Option<Detail> {
    let is_it = |it: &&Blocked| it.kind == kind && name.is_none_or(|name| it.lock == name);
    let mut changes = BTreeMap::<_, f64>::new();
    for (side, sign) in [(&compared.before, -direction), (&compared.after, direction)] {
        for Blocked { blocker, seconds, .. } in side.facts.blocked.iter().filter(is_it) {
            let weight = if blocker.load { 1.0 } else { HEAD_OF_THE_QUEUE };
            *changes.entry((blocker.load, &blocker.client)).or_default() +=
                sign * weight * seconds * side.scale;
        }
    }
    let (who, _) =
        changes.into_iter().filter(|(_, it)| *it > 0.0).max_by(|one, other| one.1.total_cmp(&other.1))?;
    let [_, side] = compared.less_and_more(direction);
    let waits =
        side.facts.blocked.iter().filter(is_it).filter(|it| (it.blocker.load, &it.blocker.client) == who);
    waits.max_by(|one, other| one.seconds.total_cmp(&other.seconds)).cloned().map(Detail::Blocked)
}

/// I/O on the target's disks that is not its own, and that the other side lacks.
fn of_other_users(compared: &Compared, direction: f64) -> Option<Detail> {
    let rate = |side: &Side| side.facts.bytes_of_others / side.budget.seconds.max(f64::MIN_POSITIVE);
    let [less, more] = compared.less_and_more(direction);
    (rate(more) > HEAVY_IO.max(5.0 * rate(less))).then_some(())?;
    let mut processes = Vec::new();
    for (subject, _) in neighbours::new(compared, direction) {
        if let Subject::Process(name) = subject
            && !processes.contains(name)
        {
            processes.push(name.clone());
        }
    }
    processes.truncate(3);
    Some(Detail::SharedDisk { bytes_per_second: rate(more), processes })
}

/// More waits on a file are the database's doing. As many, and each longer, are the device's.
fn of_disk(evidence: &[Evidence], direction: f64) -> Option<Detail> {
    let file = evidence.iter().find_map(|it| match it {
        Evidence::Line { key, waits: Some(waits), table, .. } => {
            Some((table.as_deref().or(key.subject_name())?.to_owned(), waits.clone()))
        }
        _ => None,
    });
    let device = evidence.iter().find_map(|it| match it {
        Evidence::Host(seen @ Observation::Device { await_ms, .. }) if moved(await_ms, direction) => {
            Some(Detail::Host(seen.clone()))
        }
        _ => None,
    });
    match file {
        Some((name, waits)) if waits.sides.len() == 1 || moved(&waits.sides, direction) => {
            Some(Detail::File { name, waits })
        }
        _ => device,
    }
}

fn moved(sides: &[f64], direction: f64) -> bool {
    differ(sides) && (sides[1] - sides[0]) * direction > 0.0
}

fn differ(sides: &[f64]) -> bool {
    matches!(sides, [before, after] if before.max(*after) > CHANGED * before.min(*after))
}

pub fn statement(
    finding: &Finding,
    compared: &Compared,
    statements: Option<&Statements>,
    evidence: &[Evidence],
) -> Option<NamedStatement> {
    use Activity::*;
    let of_cause = || {
        evidence.iter().find_map(|it| match it {
            Evidence::Statement(text, _) => Some(text.clone()),
            _ => None,
        })
    };
    let text = match (&finding.theme, finding.cause) {
        (Theme::Activity(activity @ (Parsing | Compression)), Cause::Cpu) => {
            in_activity(*activity, finding, compared).filter(|text| of_cause().as_ref() == Some(text))
        }
        // Every statement pays for these alike, so the commonest would be blamed.
        (
            Theme::Activity(
                Connecting | Monitoring | Expiry | Checkpoint | WritingLog | QueryLog | QueryCache
                | Instrumentation | Parsing | Tls | Compression | Checksums | ClientIo,
            ),
            _,
        ) => None,
        (Theme::Activity(activity), Cause::Cpu) => in_activity(*activity, finding, compared),
        (Theme::Activity(_) | Theme::Function(_) | Theme::Cpu | Theme::Lock(..) | Theme::Sleep, _)
        | (Theme::Cause(Cause::Disk | Cause::Network | Cause::Allocator | Cause::Memory | Cause::Lock), _) => {
            of_cause()
        }
        _ => None,
    };
    let text = text.filter(|text| ![NO_STATEMENT, OTHER_STATEMENTS].contains(&text.as_str()))?;
    let change = statements?.changes.iter().find(|it| it.text == text);
    let is_new = change.is_some_and(|it| it.presence != Presence::Both);
    Some(NamedStatement { is_new, load: change.is_none_or(|it| it.load), text })
}

fn in_activity(activity: Activity, finding: &Finding, compared: &Compared) -> Option<String> {
    let changes = compared.changes(|facts| &facts.statement_activities, finding.change.signum());
    let changes = Vec::from_iter(
        changes.into_iter().filter(|((of, _), _)| *of == activity || finding.also.contains(of)),
    );
    let all: f64 = changes.iter().map(|(_, change)| change).sum();
    let mut by_text = BTreeMap::<&String, f64>::new();
    changes.into_iter().for_each(|((_, text), change)| *by_text.entry(text).or_default() += change / all);
    by_text.into_iter().find(|(_, share)| *share >= MOST_OF_IT).map(|(text, _)| text.clone())
}

/// The background job that took the disk or the latches from the requests.
pub fn meanwhile(finding: &Finding, compared: &Compared) -> Option<Activity> {
    let is_shared = matches!(finding.cause, Cause::Disk | Cause::Fsync)
        || matches!(finding.theme, Theme::Lock(_, Some(_)));
    (is_shared && compared.before.budget.runs > 0 && finding.change > 0.0).then_some(())?;
    let threads = |side: &Side, job| {
        let Facts { background_activities, .. } = &side.facts;
        background_activities.get(job).unwrap_or(&0.0) / side.budget.seconds
    };
    let grown = compared.changes(|facts| &facts.background_activities, 1.0).into_iter().map(|(job, _)| job);
    let mut jobs = grown.filter(|job| job.is_job() && finding.theme != Theme::Activity(**job));
    jobs.find(|job| threads(&compared.after, job) > BUSY_BACKGROUND.max(2.0 * threads(&compared.before, job)))
        .copied()
}
