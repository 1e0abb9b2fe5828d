//! What a collector is, and what it is handed in each tick.

use super::files::{Buffer, Root};
use super::tree::Tree;
use hostprof_recording::{Entry, Metric, Notice, Readings};
use std::collections::HashMap;
use std::time::{Duration, Instant};

/// The error says what a collector cannot measure, and how the user can change that.
pub type Outcome = Result<(), String>;

pub trait Source: Send {
    fn read(&mut self, tick: &mut Tick) -> Outcome;

    /// Whether the user has turned it off.
    fn is_turned_off(&self) -> bool {
        false
    }

    /// The estimated cost of its eBPF programs since the last call.
    fn take_kernel_cost_ns(&mut self) -> u64 {
        0
    }
}

pub struct Tick<'a> {
    pub root: &'a Root,
    pub target: &'a Tree,
    pub buffer: &'a mut Buffer,
    pub out: Out<'a>,
}

/// Where readings go.
pub struct Out<'a> {
    pub at_us: u64,
    pub readings: &'a mut Readings,
    pub entries: &'a mut Vec<Entry>,
    pub totals: &'a mut Totals,
}

/// The running totals of the last tick, by metric and instance, and whether this tick has read each again.
#[derive(Default)]
pub struct Totals(HashMap<(&'static str, String), (u64, bool)>);

impl Totals {
    pub fn next_tick(&mut self) {
        self.0.retain(|_, (_, was_read)| std::mem::take(was_read));
    }

    /// Gives the total of the last tick, if that had one.
    fn replace(&mut self, metric: &'static Metric, instance: &str, total: u64) -> Option<u64> {
        self.0.insert((&metric.name, instance.into()), (total, true)).map(|(last, _)| last)
    }
}

pub const RESET: &str = "its counters were reset";
pub const NO_BASELINE: &str = "there is no earlier reading to subtract";

impl Out<'_> {
    pub fn value(&mut self, metric: &'static Metric, instance: &str, value: u64) {
        self.readings.value(metric, instance, value);
    }

    /// Records how much a running total of the kernel's rose since the last tick.
    pub fn total(&mut self, metric: &'static Metric, instance: &str, total: u64) {
        match self.totals.replace(metric, instance, total).map(|last| total.checked_sub(last)) {
            Some(Some(increase)) => self.value(metric, instance, increase),
            Some(None) => self.readings.missing(metric, instance, RESET),
            None => self.readings.missing(metric, instance, NO_BASELINE),
        }
    }

    /// Marks metrics as missing, and hands the reason back as the collector's.
    pub fn unavailable(&mut self, metrics: &[&'static Metric], reason: impl Into<String>) -> Outcome {
        let reason = reason.into();
        metrics.iter().for_each(|metric| self.readings.missing(metric, "", &*reason));
        Err(reason)
    }

    pub fn notice(&mut self, source: &str, text: impl Into<String>) {
        self.entries.push(Entry::Notice(Notice {
            at_us: self.at_us,
            source: source.into(),
            text: text.into(),
        }));
    }
}

/// Spaces out slow work, so that it takes a fixed share of a CPU however large the target is.
pub struct Pace {
    period: Duration,
    /// Starts short, since a target that has just started is still opening files and mapping memory.
    next_period: Duration,
    due: Option<Instant>,
}

impl Pace {
    /// The work rests at least this many times as long as it ran.
    const REST: u32 = 1000;
    /// Work that takes longer, such as listing the mappings of 10,000 threads, rests longer still.
    const COSTLY: Duration = Duration::from_millis(8);
    /// A tick that comes a little early still counts.
    const SLACK: Duration = Duration::from_millis(50);

    pub fn seconds(period: u64) -> Self {
        Self { period: Duration::from_secs(period), next_period: Duration::ZERO, due: None }
    }

    /// A pace that starts at its full period.
    pub fn steady(period: u64) -> Self {
        Self { next_period: Duration::from_secs(period), ..Self::seconds(period) }
    }

    pub fn run<T>(&mut self, work: impl FnOnce() -> T) -> Option<T> {
        let now = Instant::now();
        if self.due.is_some_and(|due| now + Self::SLACK < due) {
            return None;
        }
        let before = thread_cpu();
        let result = work();
        let cost = thread_cpu() - before;
        let rest = cost * Self::REST * if cost > Self::COSTLY { 4 } else { 1 };
        // The first run is cold and comes before the load, so it says little about the cost.
        let rest = if self.due.is_none() { rest / 10 } else { rest };
        self.due = Some(now + self.next_period.max(rest).max(Self::SLACK * 4));
        // A long period is reached in as few steps as a short one.
        let growth = if self.period > Duration::from_secs(10) { 4 } else { 2 };
        self.next_period = (self.next_period * growth).max(Duration::from_secs(1)).min(self.period);
        Some(result)
    }
}

/// At most `most` of the items: the first ones in round 0, and in each round the next ones.
pub fn in_turn<T>(items: Vec<T>, most: usize, round: usize) -> impl Iterator<Item = T> {
    let start = round % items.len().div_ceil(most).max(1) * most;
    items.into_iter().skip(start).take(most)
}

fn thread_cpu() -> Duration {
    nix::time::ClockId::CLOCK_THREAD_CPUTIME_ID.now().map_or(Duration::ZERO, Duration::from)
}

/// A costly figure that is worked out again only when a cheap sign of it has changed, or it is old.
pub struct Remembered<Sign, Figure>(Option<(Sign, Instant, Figure)>);

impl<Sign: PartialEq, Figure> Remembered<Sign, Figure> {
    const OLD: Duration = Duration::from_secs(300);

    pub fn new() -> Self {
        Self(None)
    }

    pub fn unless_changed(&mut self, sign: Sign, work_out: impl FnOnce() -> Figure) -> &Figure {
        self.0.take_if(|(earlier, since, _)| *earlier != sign || since.elapsed() > Self::OLD);
        &self.0.get_or_insert_with(|| (sign, Instant::now(), work_out())).2
    }
}

/// Gauges that are read at a slow pace, and repeated in the ticks between.
pub struct Held {
    pace: Pace,
    readings: Readings,
    outcome: Outcome,
}

impl Held {
    pub fn seconds(period: u64) -> Self {
        Self { pace: Pace::seconds(period), readings: Readings::default(), outcome: Ok(()) }
    }

    pub fn read(&mut self, tick: &mut Tick, read: impl FnOnce(&mut Tick) -> Outcome) -> Outcome {
        let first = tick.out.readings.0.len();
        // A target that has exited has nothing left to read, and its last levels stand.
        let fresh = if tick.target.has_exited() { None } else { self.pace.run(|| read(tick)) };
        match fresh {
            Some(outcome) => {
                self.outcome = outcome;
                self.readings.0 = tick.out.readings.0[first..].to_vec();
            }
            None => tick.out.readings.0.extend_from_slice(&self.readings.0),
        }
        self.outcome.clone()
    }
}
