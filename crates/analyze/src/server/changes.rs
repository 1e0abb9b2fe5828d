//! The counters that changed by more than their noise, the most telling first.

use super::indexes::{self, IndexChange};
use super::measured::{Measured, Side};
use super::setup::Setup;
use crate::{Cause, Sides, Span};
use hostprof_known::counters::{Meaning, Topic};
use hostprof_known::databases::served_by;
use hostprof_recording::Counter;
use serde::Serialize;
use std::collections::BTreeSet;

/// How many standard errors a change must be. There are hundreds of counters, so chance often gives three.
const SURE_IF_KNOWN: f64 = 3.0;
const SURE_IF_UNKNOWN: f64 = 4.0;
/// For a known event that hardly happened on one side. A few forks or checkpoints are all that a run has.
const SURE_IF_NEW: f64 = 2.0;
const NEW_FACTOR: f64 = 10.0;
/// The least factor of a change. What statements ask for is the same in every run of a load, while
/// flushes, waits and the like differ from one run to the next by more than any one run shows.
const LEAST_IF_ASKED_FOR: f64 = 1.1;
const LEAST_IF_KNOWN: f64 = 1.5;
const LEAST_IF_UNKNOWN: f64 = 2.0;
/// With fewer events than this for each unit of work, a counter may be a clock's or a monitor's.
const PART_OF_THE_WORK: f64 = 0.1;
/// A larger factor tells no more.
const LARGEST_FACTOR: f64 = 100.0;

#[derive(Clone, Debug, Serialize)]
pub struct ServerDiff {
    #[serde(skip)]
    pub setups: Sides<Setup>,
    /// The side's target is a database server, and these were not read from it.
    pub lacks_settings: Sides<bool>,
    pub lacks_counters: Sides<bool>,
    pub counters: Vec<CounterChange>,
    pub indexes: Vec<IndexChange>,
}

#[derive(Clone, Debug, Serialize)]
pub struct CounterChange {
    pub name: String,
    /// The table, command or the like. Empty for the whole server.
    pub subject: String,
    /// `before` and `after` are means of a level.
    pub is_level: bool,
    /// They are for each unit of work. If they are neither, they are for each second.
    pub is_per_op: bool,
    pub before: f64,
    pub after: f64,
    /// For a level, the same as `before` and `after`.
    pub before_per_second: f64,
    pub after_per_second: f64,
    pub words: Option<&'static str>,
    pub topic: Option<Topic>,
    /// Those that it may lie behind.
    pub causes: Vec<Cause>,
    /// Parts of the names of the settings, and the load's options, that bear on it.
    pub settings: Vec<&'static str>,
}

impl CounterChange {
    pub(crate) fn is_part_of_the_work(&self) -> bool {
        !self.is_per_op || self.before.max(self.after) >= PART_OF_THE_WORK
    }
}

pub fn compare(before: &[Span], after: &[Span]) -> ServerDiff {
    let runs = Sides { before, after };
    let lack = |is_read: fn(&Span) -> bool| {
        let is_polled = |run: &Span| {
            run.recording.header.target.as_deref().and_then(served_by).is_some_and(|it| it.protocol.is_some())
        };
        runs.map(|side| side.iter().any(|run| is_polled(run) && !is_read(run)))
    };
    ServerDiff {
        setups: runs.map(|side| Setup::of(side.iter().map(|run| run.recording))),
        lacks_settings: lack(|run| {
            run.recording
                .settings
                .iter()
                .flat_map(|it| it.values.keys())
                .any(|name| name.starts_with("server."))
        }),
        lacks_counters: lack(|run| run.recording.server.polls.len() > 1),
        counters: ranked(before, after, true),
        indexes: indexes::changes(before, after),
    }
}

/// What the server did more of in a dip, for each second: with little work done, all else grows for each unit of it.
pub fn surges(around: &[Span], inside: &[Span]) -> Vec<CounterChange> {
    let mut changes = ranked(around, inside, false);
    changes.retain(|change| change.after > LEAST_IF_UNKNOWN * change.before);
    changes
}

fn ranked(before: &[Span], after: &[Span], by_work: bool) -> Vec<CounterChange> {
    let sides = Side::of(before, by_work)
        .zip(Side::of(after, by_work))
        .filter(|(first, second)| std::ptr::eq(first.known, second.known));
    let Some(sides) = sides.map(<[Side; 2]>::from) else { return Vec::new() };
    let work = sides[0].ops_per_second.zip(sides[1].ops_per_second).map(<[f64; 2]>::from);
    let counters = BTreeSet::from_iter(sides.iter().flat_map(|side| side.counters.keys().copied()));
    let mut found = Vec::from_iter(counters.into_iter().filter_map(|counter| judge(counter, &sides, work)));
    found.sort_by(|a, b| b.score.total_cmp(&a.score));
    // Servers count many things twice.
    let is_repeat = |place: usize| {
        let own = &found[place];
        let is_close = |a: f64, b: f64| (a - b).abs() <= 0.01 * a.max(b);
        match own.meaning {
            Some(own) => found
                .iter()
                .filter_map(|it| it.meaning)
                .any(|it| it.words == own.words && it.preference < own.preference),
            None => found[..place].iter().any(|it| {
                is_close(it.change.before, own.change.before) && is_close(it.change.after, own.change.after)
            }),
        }
    };
    (0..found.len()).filter(|place| !is_repeat(*place)).map(|place| found[place].change.clone()).collect()
}

struct Found {
    change: CounterChange,
    meaning: Option<Meaning>,
    score: f64,
}

/// `work` is each side's units of work a second.
fn judge(counter: &Counter, sides: &[Side; 2], work: Option<[f64; 2]>) -> Option<Found> {
    let known = sides[0].known;
    let unlisted = known
        .is_listed_when_used(&counter.name)
        .then(|| Measured { is_level: known.is_gauge(&counter.name), ..Measured::default() });
    let [first, second] = sides.each_ref().map(|side| side.counters.get(counter).copied().or(unlisted));
    let measured = [first?, second?];
    let is_level = measured[0].is_level;
    if measured[1].is_level != is_level
        || measured.iter().any(|it| it.value < 0.0)
        || known.is_incidental(&counter.name)
    {
        return None;
    }
    let divisors = work.filter(|_| !is_level).unwrap_or([1.0; 2]);
    let [before, after] = [0, 1].map(|side| measured[side].value / divisors[side]);
    let (low, high) = if after > before { (0, 1) } else { (1, 0) };
    // One more event on the low side could well have happened.
    let one_event = if is_level { 1.0 } else { 1.0 / sides[low].seconds / divisors[low] };
    let error = (measured[0].error / divisors[0]).hypot(measured[1].error / divisors[1]);
    let (least, most) = (before.min(after), before.max(after));
    let meaning = known.meaning(&counter.name);
    let is_asked_for = work.is_some()
        && !is_level
        && most >= PART_OF_THE_WORK
        && meaning.is_some_and(|it| is_asked_for(it.topic));
    let (sure, least_factor) = match meaning {
        Some(_) if most >= NEW_FACTOR * least => (SURE_IF_NEW, LEAST_IF_KNOWN),
        Some(_) if is_asked_for => (SURE_IF_KNOWN, LEAST_IF_ASKED_FOR),
        Some(_) => (SURE_IF_KNOWN, LEAST_IF_KNOWN),
        None => (SURE_IF_UNKNOWN, LEAST_IF_UNKNOWN),
    };
    // What a clock drives grows for each transaction when there are fewer transactions.
    let by_clock = if is_asked_for { 1.0 } else { (divisors[low] / divisors[high]).max(1.0) };
    if most - least <= sure * error || most < least_factor * by_clock * (least + one_event) {
        return None;
    }
    let factor = ((most - error) / (least + one_event)).clamp(LEAST_IF_ASKED_FOR, LARGEST_FACTOR);
    let weight = match meaning.map(|meaning| meaning.topic) {
        None => 1.0,
        Some(Topic::Read | Topic::Write | Topic::Traffic | Topic::Transactions | Topic::LogWrite) => 4.0,
        Some(_) => 8.0,
    };
    let change = CounterChange {
        name: counter.name.clone(),
        subject: counter.subject.clone(),
        is_level,
        is_per_op: work.is_some() && !is_level,
        before,
        after,
        before_per_second: measured[0].value,
        after_per_second: measured[1].value,
        words: meaning.map(|meaning| meaning.words),
        topic: meaning.map(|meaning| meaning.topic),
        causes: meaning.map_or(Vec::new(), |meaning| causes(meaning.topic).into()),
        settings: meaning.map_or(Vec::new(), |meaning| meaning.settings.split_ascii_whitespace().collect()),
    };
    // Of two that grew alike, the one with more events says more.
    let score = weight * factor.ln() / if is_level { 2.0 } else { 1.0 } + (most / one_event).ln() / 100.0;
    Some(Found { change, meaning, score })
}

/// Whether the statements alone decide how much of it there is.
fn is_asked_for(topic: Topic) -> bool {
    use Topic::*;
    matches!(
        topic,
        Scan | Sort | TemporaryTable | Join | Connect | Parse | Tls | Write | Read | Traffic | Transactions
    )
}

fn causes(topic: Topic) -> &'static [Cause] {
    use {Cause::*, Topic::*};
    match topic {
        Scan | Sort | TemporaryTable | Join | Read | CacheMiss | Vacuum | Logging => &[Cpu, Disk],
        Parse | Tls | OldVersions | Eviction => &[Cpu],
        Connect | Retry => &[Cpu, Client],
        OpenTable => &[Cpu, Lock],
        Checkpoint | FullPageImage | LogWrite | Write => &[Fsync, Disk, Cpu],
        LogSpace => &[Lock, Fsync, Disk],
        Commit => &[Fsync],
        RowLock | TableLock => &[Lock],
        Save => &[Cpu, Memory, Neighbour, Fsync],
        Replication => &[Network],
        Traffic => &[Cpu, Network],
        Transactions => &[Cpu, Fsync],
    }
}
