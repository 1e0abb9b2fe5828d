//! The sentences that back a cause: its largest lines, then what the host saw, then the settings.

use super::ledger::{Facts, Ledger, Way};
use super::{Cause, Measure, Stretch};
use crate::host::{Span, evidence};
use crate::units;
use std::collections::BTreeMap;

/// Lines under this share of a cause's largest line go unmentioned.
const LEAST_LINE: f64 = 0.1;
/// Below this share of the CPU time, a program is a shell or a wrapper.
const LEAST_PROGRAM: f64 = 0.02;
const MOST_LINES: usize = 3;
const MOST_FUNCTIONS: usize = 4;

pub struct Side<'a> {
    pub spans: Vec<Span<'a>>,
    pub ledger: Ledger,
    /// Turns the ledger's seconds into the measure. 0 on the empty side of a budget.
    pub scale: f64,
}

impl<'a> Side<'a> {
    pub fn new(runs: &[Stretch<'a>], ledger: Ledger, scale: f64) -> Self {
        Self { spans: runs.iter().map(Span::from).collect(), ledger, scale }
    }

    pub fn total(&self) -> f64 {
        self.ledger.total() * self.scale
    }
}

pub struct Comparison<'a> {
    pub measure: Measure,
    pub before: Side<'a>,
    pub after: Side<'a>,
}

impl Comparison<'_> {
    /// `direction` is 1 if the cause grew and −1 if it shrank.
    pub fn evidence(&self, cause: Cause, direction: f64) -> Vec<String> {
        let mut lines = self.lines(cause, direction);
        // The file leads, even if only a background thread waited for it.
        let file = self.busiest_file(cause, direction);
        if let Some(file) = file.filter(|_| self.after.ledger.is_traced) {
            lines.retain(|(way, _)| *way != Way::File(file.clone()));
            let key = (cause, Way::File(file.clone()));
            let seconds =
                |side: &Side| side.ledger.lines.get(&key).map_or(0.0, |seconds| seconds * side.scale);
            lines.insert(0, (key.1.clone(), seconds(&self.after) - seconds(&self.before)));
        }
        let has_waits = lines.iter().any(|(way, _)| matches!(way, Way::Waiting(_) | Way::Behind(_)));
        let mut sentences = Vec::new();
        if cause == Cause::Cpu {
            // Functions explain only the time on a CPU, so a larger wait for one goes before them.
            if lines.first().is_some_and(|(way, _)| *way != Way::Running) {
                let (way, change) = lines.remove(0);
                sentences.extend(self.describe(cause, &way, change));
            }
            sentences.extend(self.programs(direction));
            sentences.extend(self.largest("Functions", |facts| &facts.functions, direction));
            sentences.extend(self.largest("By binary", |facts| &facts.modules, direction));
        }
        sentences.extend(lines.iter().flat_map(|(way, change)| self.describe(cause, way, *change)));
        if has_waits {
            sentences.extend(self.largest("Background work meanwhile", |facts| &facts.background, direction));
        }
        let (before, after) = (&self.before.spans[..], &self.after.spans[..]);
        let mut host = match cause {
            Cause::Fsync | Cause::Disk => {
                let device = |file| {
                    [&self.after, &self.before]
                        .into_iter()
                        .find_map(|side| side.ledger.facts.devices.get(file))
                };
                file.and_then(device).map(|name| evidence::device(name, before, after)).unwrap_or_default()
            }
            Cause::Cpu => evidence::cpu(before, after),
            Cause::Memory | Cause::Allocator => evidence::memory(before, after),
            Cause::Network => evidence::network(before, after),
            Cause::Throttled => evidence::throttling(before, after),
            Cause::Steal => evidence::steal(before, after),
            _ => Vec::new(),
        };
        // A setting that differs says more than any figure but the first.
        let settings = evidence::settings(cause, before, after);
        sentences.append(&mut host);
        let place = sentences.len().min(2);
        sentences.splice(place..place, settings);
        sentences
    }

    /// A cause's lines that moved its way, largest first.
    pub fn lines(&self, cause: Cause, direction: f64) -> Vec<(Way, f64)> {
        let mut lines = self.changes(|ledger| &ledger.lines, direction);
        lines.retain(|((of, _), _)| *of == cause);
        let least = lines.first().map_or(0.0, |(_, change)| change.abs() * LEAST_LINE);
        let lines = lines.into_iter().take_while(|(_, change)| change.abs() >= least).take(MOST_LINES);
        lines.map(|((_, way), change)| (way.clone(), change)).collect()
    }

    pub fn changes<K: Ord>(
        &self,
        sums: impl Fn(&Ledger) -> &BTreeMap<K, f64>,
        direction: f64,
    ) -> Vec<(&K, f64)> {
        let mut changes = BTreeMap::<&K, f64>::new();
        for (side, sign) in [(&self.before, -1.0), (&self.after, 1.0)] {
            for (key, seconds) in sums(&side.ledger) {
                *changes.entry(key).or_default() += sign * seconds * side.scale;
            }
        }
        let mut changes: Vec<_> =
            changes.into_iter().filter(|(_, change)| change * direction > 0.0).collect();
        changes.sort_by(|one, other| other.1.abs().total_cmp(&one.1.abs()));
        changes
    }

    fn describe(&self, cause: Cause, way: &Way, change: f64) -> Vec<String> {
        let time = self.amount(change);
        let facts = &if change > 0.0 { &self.after } else { &self.before }.ledger.facts;
        let place = |lock: &str| match most_of(&facts.waiters, lock) {
            Some(place) if place.starts_with(lock) => format!("in {place}"),
            Some(place) => format!("on {lock}, in {place}"),
            None => format!("in {lock}"),
        };
        let rival = |name: &Option<String>| match (name, cause) {
            (Some(name), _) => format!("behind {name}"),
            (None, Cause::Throttled) => "held back by the cgroup's CPU quota".into(),
            (None, Cause::Neighbour) => "behind other processes, the load generator among them".into(),
            (None, Cause::Cpu) => "behind the target's own threads or a CPU's wake-up".into(),
            (None, Cause::Fsync) => "behind threads that were inside fsync or spinning for it".into(),
            (None, _) => format!("behind threads that were {}", activity(cause)),
        };
        let mut sentences = vec![match way {
            Way::Running => format!("{time} {}", activity(cause)),
            Way::Spinning(lock) if cause == Cause::Lock => {
                format!("{time} on a CPU spinning or in futex calls, in {lock}")
            }
            Way::Spinning(lock) => format!("{time} on a CPU spinning for {}, in {lock}", holdup(cause)),
            Way::Overdue => format!("{time} queued in the load generator during these waits (an estimate)"),
            Way::Queued(name) => format!("{time} in the run queue, {}", rival(name)),
            Way::ClientQueued(name) => format!("{time} while the client waited for a CPU, {}", rival(name)),
            Way::File(device) if !self.after.ledger.is_traced => format!("{time} of I/O time on {device}"),
            Way::File(file) if change == 0.0 => {
                format!("by background threads on {file}{}", self.file_waits(cause, file))
            }
            Way::File(file) => format!("{time} on {file}{}", self.file_waits(cause, file)),
            Way::Waiting(lock) => format!("{time} waiting {}", place(lock)),
            Way::Behind(lock) => format!("{time} waiting for {}, {}", holdup(cause), place(lock)),
            Way::Backlog
                if matches!(cause, Cause::Client | Cause::Neighbour | Cause::Throttled | Cause::Steal) =>
            {
                format!("{time} queued for a worker that it kept off the CPU (an estimate)")
            }
            Way::Backlog => format!("{time} queued for a worker that was busy with it (an estimate)"),
            Way::Meanwhile => format!("{time} off the CPU while the disk was busy with syncs (an estimate)"),
            Way::Outside => format!("{time} {}", outside(cause)),
        }];
        if let Way::Waiting(lock) = way {
            sentences.extend(most_of(&facts.releasers, lock).map(|place| format!("released by {place}")));
        }
        sentences
    }

    /// `: 0.00 → 0.41 fsyncs/tx`, by any thread of the target.
    fn file_waits(&self, cause: Cause, file: &str) -> String {
        let unit = self.after.spans.first().and_then(|span| span.work.as_ref()).map(|work| &work.unit);
        let unit = unit.filter(|_| matches!(self.measure, Measure::TimePerUnit | Measure::Latency));
        let rate = |side: &Side| {
            let count = side.ledger.facts.file_waits.get(&(cause, file.into())).copied().unwrap_or(0.0);
            units::number(match self.measure {
                Measure::Elapsed => count * side.scale,
                _ => count / if unit.is_some() { side.ledger.ops } else { side.ledger.seconds },
            })
        };
        let from = if self.is_budget() { String::new() } else { format!("{} → ", rate(&self.before)) };
        let noun = if cause == Cause::Fsync { "fsyncs" } else { "waits" };
        let per = match unit {
            Some(unit) => format!("/{}", units::short_unit(unit)),
            None if self.measure == Measure::Elapsed => String::new(),
            None => "/s".into(),
        };
        format!(": {from}{} {noun}{per}", rate(&self.after))
    }

    /// The file that request threads lost most to, or else the one that any thread waited for most often.
    fn busiest_file(&self, cause: Cause, direction: f64) -> Option<&String> {
        let mut lines = self.changes(|ledger| &ledger.lines, direction);
        lines.retain(|((of, _), _)| *of == cause);
        let least = lines.first().map_or(0.0, |(_, change)| change.abs() * LEAST_LINE);
        let notable = lines.into_iter().filter(|(_, change)| change.abs() >= least);
        let direct =
            notable.filter_map(|((_, way), _)| if let Way::File(file) = way { Some(file) } else { None });
        let counted = self.changes(|ledger| &ledger.facts.file_waits, direction).into_iter();
        direct.chain(counted.filter(|((of, _), _)| *of == cause).map(|((_, file), _)| file)).next()
    }

    fn programs(&self, direction: f64) -> Option<String> {
        let has_several = [&self.before, &self.after].iter().any(|side| {
            let programs = &side.ledger.facts.programs;
            let least = programs.values().sum::<f64>() * LEAST_PROGRAM;
            programs.values().filter(|seconds| **seconds > least).count() > 1
        });
        has_several.then(|| self.largest("CPU by program", |facts| &facts.programs, direction))?
    }

    fn largest(
        &self,
        heading: &str,
        sums: fn(&Facts) -> &BTreeMap<String, f64>,
        direction: f64,
    ) -> Option<String> {
        let changes = self.changes(|ledger| sums(&ledger.facts), direction);
        let least = changes.first()?.1.abs() * LEAST_LINE;
        let notable = changes.iter().take(MOST_FUNCTIONS).filter(|(_, change)| change.abs() >= least);
        let named: Vec<_> =
            notable.map(|(name, change)| format!("{name} {}", self.amount(*change))).collect();
        Some(format!("{heading}: {}", named.join(", ")))
    }

    fn is_budget(&self) -> bool {
        self.before.spans.is_empty()
    }

    fn amount(&self, change: f64) -> String {
        let format = |value| match self.measure {
            Measure::BusyThreads => format!("{} s/s", units::number(value)),
            _ => units::duration(value),
        };
        if self.is_budget() { format(change) } else { units::signed(change, format) }
    }
}

fn most_of<'a>(places: &'a BTreeMap<(String, String), f64>, lock: &str) -> Option<&'a String> {
    let of_lock = places.iter().filter(|((of, _), _)| of == lock);
    of_lock.max_by(|one, other| one.1.total_cmp(other.1)).map(|((_, place), _)| place)
}

fn activity(cause: Cause) -> &'static str {
    match cause {
        Cause::Fsync => "on a CPU inside fsync",
        Cause::Disk => "on a CPU submitting I/O",
        Cause::Lock => "on a CPU spinning or in futex calls",
        Cause::Allocator => "on a CPU in the allocator's locks and mappings",
        Cause::Memory => "on a CPU in huge page faults, compaction or reclaim",
        Cause::Steal => "on or awaiting a CPU that the hypervisor had taken",
        _ => "on a CPU",
    }
}

fn holdup(cause: Cause) -> &'static str {
    match cause {
        Cause::Fsync => "another thread's fsync",
        Cause::Disk => "another thread's disk I/O",
        Cause::Memory => "a thread stalled on memory",
        Cause::Allocator => "a thread stuck in the allocator",
        Cause::Network => "a thread blocked on the network",
        Cause::Stopped => "a stopped thread",
        Cause::Throttled => "a throttled thread",
        _ => "a thread that a neighbour kept off the CPU",
    }
}

fn outside(cause: Cause) -> &'static str {
    match cause {
        Cause::Stopped => "with the target stopped by a signal, a debugger or a freezer",
        Cause::Network => "with workers waiting for input and the link full",
        Cause::Client => "between requests, with workers waiting for input and the link not full",
        _ => "that no measured thread time accounts for",
    }
}
