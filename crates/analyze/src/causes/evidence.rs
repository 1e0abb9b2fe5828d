//! What backs a cause: its largest lines, then what the host saw, then the settings.

use super::compared::{Compared, Side, notable};
use super::statements::Statements;
use crate::budget::{Facts, Key, Measure, Mechanism, Subject};
use crate::cpu::CpuPart;
use crate::host::{Observation, evidence};
use crate::threads::Blocked;
use crate::{Activity, Cause};
use std::collections::BTreeMap;

/// Below this share of the CPU time, a program is a shell or a wrapper.
const LEAST_PROGRAM: f64 = 0.02;
/// A statement or a blocker with less than this share of a cause is not named as its evidence.
const LEAST_NAMED: f64 = 0.3;
const MOST_RANKED: usize = 4;

#[derive(Clone, Debug)]
pub enum Evidence {
    /// One of the cause's lines in the budget.
    Line {
        key: Key,
        amount: Amount,
        /// For a lock, the function where most of the waiting was, and its callers.
        place: Option<String>,
        /// For a file, how often any thread waited for it.
        waits: Option<WaitCount>,
        /// For a file whose name is only a number.
        table: Option<String>,
    },
    /// The statement that holds most of the cause.
    Statement(String, Amount),
    /// The wait of the load that holds most of a lock's time, and who it was for.
    Blocked(Blocked, Amount),
    /// Where the lock of the line before was mostly released.
    ReleasedBy(String),
    Largest(Ranking, Vec<(String, Amount)>),
    Activities(Vec<(Activity, Sampled)>),
    /// The deepest functions that hold most of a change in CPU time.
    Callers(Vec<(String, Sampled)>),
    /// CPU time changed, and no function's share of it did by more than sampling error.
    SpreadEvenly {
        samples: u64,
    },
    Host(Observation),
}

#[derive(Clone, Copy, Debug)]
pub struct Amount {
    pub value: f64,
    pub measure: Measure,
    /// False in the breakdown of one run.
    pub is_change: bool,
}

#[derive(Clone, Copy, Debug)]
pub struct Sampled {
    pub amount: Amount,
    /// Half the width of its 95% interval.
    pub error: f64,
    /// It is in threads that serve no requests, which pay for it only by queueing.
    pub is_background: bool,
}

#[derive(Clone, Debug)]
pub struct WaitCount {
    /// Before and after, or just one for a single run.
    pub sides: Vec<f64>,
    pub per: Per,
}

#[derive(Clone, Debug)]
pub enum Per {
    /// A unit of work, named in the plural.
    Unit(String),
    Run,
    Second,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ranking {
    Programs,
    Functions,
    Binaries,
    BackgroundJobs,
}

pub(super) fn for_cause(
    compared: &Compared,
    statements: Option<&Statements>,
    cause: Cause,
    change: f64,
) -> Vec<Evidence> {
    let named = blocked(compared, cause, change).or_else(|| statement(compared, statements?, cause, change));
    named.into_iter().chain(in_threads_and_host(compared, cause, change.signum())).collect()
}

fn statement(compared: &Compared, statements: &Statements, cause: Cause, change: f64) -> Option<Evidence> {
    let change = if cause == Cause::Cpu { change - compared.queueing(cause) } else { change };
    let parts = statements.changes.iter().filter(|it| it.stands_out() && !statements.changed_alike);
    let parts = parts.filter_map(|it| Some((it, it.part_of(cause)?)));
    let (statement, part) = parts.max_by(|one, other| (one.1 / change).total_cmp(&(other.1 / change)))?;
    (part / change >= LEAST_NAMED)
        .then(|| Evidence::Statement(statement.text.clone(), amount(compared, part)))
}

/// Waits are added up by their blocker, since one blocker can hold up many statements.
fn blocked(compared: &Compared, cause: Cause, change: f64) -> Option<Evidence> {
    // The queue behind a stall can dwarf the waits themselves, so the lock's line need not be a large one.
    let waits = compared.difference.lines.iter().filter(|(key, line)| {
        (key.cause, cause, key.mechanism) == (Cause::Lock, Cause::Lock, Mechanism::Waiting)
            && line.seconds * change > 0.0
    });
    let locks = Vec::from_iter(waits.clone().filter_map(|(key, _)| key.subject_name()));
    let mut by_blocker = BTreeMap::<_, (f64, Option<&Blocked>)>::new();
    for (side, sign) in [(&compared.before, -1.0), (&compared.after, 1.0)] {
        for blocked in side.facts.blocked.iter().filter(|blocked| locks.contains(&&*blocked.lock)) {
            let (sum, longest) =
                by_blocker.entry((&blocked.blocker.client, &blocked.blocker.statement)).or_default();
            *sum += sign * blocked.seconds * side.scale;
            if sign * change > 0.0 && longest.is_none_or(|longest| longest.seconds < blocked.seconds) {
                *longest = Some(blocked);
            }
        }
    }
    let (part, longest) =
        by_blocker.into_values().max_by(|one, other| (one.0 / change).total_cmp(&(other.0 / change)))?;
    let waiting: f64 = waits.map(|(_, line)| line.seconds).sum();
    (part / waiting >= LEAST_NAMED).then_some(())?;
    // Some of these waits may be counted under what the holder was held up by.
    Some(Evidence::Blocked(
        longest?.clone(),
        amount(compared, part.abs().min(waiting.abs()).copysign(change)),
    ))
}

fn in_threads_and_host(compared: &Compared, cause: Cause, direction: f64) -> Vec<Evidence> {
    let mut lines = compared.lines(cause, direction);
    // The file leads, even if only a background thread waited for it.
    let file = busiest_file(compared, cause, direction);
    let file_key = file.map(|file| Key::new(cause, Mechanism::Io).about(Subject::File(file.into())));
    if let Some(file_key) = file_key.as_ref().filter(|_| compared.after.budget.is_traced) {
        lines.retain(|(key, _)| *key != file_key);
        lines.insert(0, (file_key, compared.difference.lines.get(file_key).map_or(0.0, |line| line.seconds)));
    }
    let has_waits =
        lines.iter().any(|(key, _)| matches!(key.mechanism, Mechanism::Waiting | Mechanism::Behind));
    let mut found = Vec::new();
    if cause == Cause::Cpu {
        let has_programs = [&compared.before, &compared.after].into_iter().any(has_several_programs);
        found.extend(largest(compared, Ranking::Programs, direction).filter(|_| has_programs));
        found.extend(of_samples(compared, direction));
    }
    found.extend(lines.into_iter().flat_map(|line| of_line(compared, line)));
    if has_waits {
        found.extend(largest(compared, Ranking::BackgroundJobs, direction));
    }
    let (before, after) = (compared.before.spans, compared.after.spans);
    let device = file.and_then(|file| {
        [&compared.after, &compared.before].into_iter().find_map(|side| side.facts.devices.get(file))
    });
    found.extend(
        evidence::figures(cause, device.map(String::as_str), before, after).into_iter().map(Evidence::Host),
    );
    // A setting that differs says more than any but the first two of these.
    let place = found.len().min(2);
    found.splice(place..place, evidence::settings(cause, before, after).into_iter().map(Evidence::Host));
    found
}

fn of_samples(compared: &Compared, direction: f64) -> Vec<Evidence> {
    fn sampled<Name: Clone>(compared: &Compared, part: &CpuPart<Name>) -> (Name, Sampled) {
        (
            part.name.clone(),
            Sampled {
                amount: amount(compared, part.change),
                error: part.error,
                is_background: part.is_background,
            },
        )
    }
    let cpu = &compared.cpu;
    let moved = cpu.moved(direction).into_iter().take(MOST_RANKED);
    let activities = Vec::from_iter(moved.map(|part| sampled(compared, part)));
    let callers = cpu.callers.iter().filter(|part| part.change * direction > 0.0);
    let callers = Vec::from_iter(callers.map(|part| sampled(compared, part)));
    let mut found = Vec::from_iter((!activities.is_empty()).then_some(Evidence::Activities(activities)));
    if compared.before.budget.runs == 0 {
        found.extend(
            [Ranking::Functions, Ranking::Binaries]
                .into_iter()
                .filter_map(|it| largest(compared, it, direction)),
        );
    } else if !callers.is_empty() {
        found.push(Evidence::Callers(callers));
    } else if cpu.samples > 0 && !cpu.activities.iter().any(|part| part.stands_out) {
        found.push(Evidence::SpreadEvenly { samples: cpu.samples });
    }
    found
}

fn of_line(compared: &Compared, (key, change): (&Key, f64)) -> Vec<Evidence> {
    let facts = &if change > 0.0 { &compared.after } else { &compared.before }.facts;
    let most_of = |places: &BTreeMap<(String, Option<String>), f64>| {
        let of_lock = places.iter().filter(|((lock, _), _)| key.subject_name() == Some(lock));
        of_lock.max_by(|one, other| one.1.total_cmp(other.1))?.0.1.clone()
    };
    let waits = match &key.subject {
        Some(Subject::File(file)) => Some(wait_count(compared, key.cause, file)),
        _ => None,
    };
    let line = Evidence::Line {
        key: key.clone(),
        amount: amount(compared, change),
        place: most_of(&facts.waiters),
        waits,
        table: key.subject_name().and_then(|file| facts.tables.get(file)).cloned(),
    };
    let releaser = most_of(&facts.releasers).filter(|_| key.mechanism == Mechanism::Waiting);
    [line].into_iter().chain(releaser.map(Evidence::ReleasedBy)).collect()
}

fn wait_count(compared: &Compared, cause: Cause, file: &str) -> WaitCount {
    let work = compared.after.spans.first().and_then(|span| span.work.as_ref());
    let per = match (compared.difference.measure, work) {
        (Measure::TimePerUnit | Measure::Latency, Some(work)) => Per::Unit(work.unit.clone()),
        (Measure::Elapsed, _) => Per::Run,
        _ => Per::Second,
    };
    let sides = [&compared.before, &compared.after].into_iter().filter(|side| side.budget.runs > 0);
    let sides = sides.map(|Side { budget, facts, .. }| {
        let divisor = match per {
            Per::Unit(_) => budget.ops,
            Per::Run => budget.runs as f64,
            Per::Second => budget.seconds,
        };
        facts.file_waits.get(&(cause, file.into())).unwrap_or(&0.0) / divisor
    });
    WaitCount { sides: sides.collect(), per }
}

/// The file that request threads lost most to, or else the one that any thread waited for most often.
fn busiest_file<'a>(compared: &'a Compared, cause: Cause, direction: f64) -> Option<&'a str> {
    let direct = compared.notable_lines(cause, direction).find(|(key, _)| key.mechanism == Mechanism::Io);
    let mut counted = compared.changes(|facts| &facts.file_waits, direction).into_iter();
    direct
        .and_then(|(key, _)| key.subject_name())
        .or(counted.find(|((of, _), _)| *of == cause).map(|((_, file), _)| file.as_str()))
}

fn has_several_programs(side: &Side) -> bool {
    let least = side.facts.programs.values().sum::<f64>() * LEAST_PROGRAM;
    side.facts.programs.values().filter(|seconds| **seconds > least).count() > 1
}

fn largest(compared: &Compared, ranking: Ranking, direction: f64) -> Option<Evidence> {
    let sums: fn(&Facts) -> &BTreeMap<String, f64> = match ranking {
        Ranking::Programs => |facts| &facts.programs,
        Ranking::Functions => |facts| &facts.functions,
        Ranking::Binaries => |facts| &facts.modules,
        Ranking::BackgroundJobs => |facts| &facts.background,
    };
    let changes = notable(compared.changes(sums, direction)).take(MOST_RANKED);
    let named = Vec::from_iter(changes.map(|(name, change)| (name.clone(), amount(compared, change))));
    (!named.is_empty()).then_some(Evidence::Largest(ranking, named))
}

fn amount(compared: &Compared, value: f64) -> Amount {
    Amount { value, measure: compared.difference.measure, is_change: compared.before.budget.runs > 0 }
}
