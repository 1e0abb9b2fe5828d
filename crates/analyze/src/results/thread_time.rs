//! Thread time before and after, by class, lock, file and function.

use crate::cpu::sampling_error;
use crate::threads::{Class, ClassSeconds, Profile, short_file_name};
use crate::{Cause, Span};
use hostprof_recording::Histogram;
use serde::Serialize;
use std::collections::BTreeMap;

/// Rows beyond these moved too little to keep.
const MOST_ROWS: usize = 50;

/// What thread time is divided by, so that runs of any length and speed compare.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Scale {
    /// Units of work.
    PerOp,
    /// Runs of a job.
    PerRun,
    /// Seconds, which gives a number of threads.
    PerSecond,
}

#[derive(Clone, Debug, Default, Serialize)]
pub struct TimeChange {
    pub name: String,
    /// Of a lock or a file.
    pub class: Option<Class>,
    /// Of time in the run queue, where `name` is the other process or empty.
    #[serde(skip)]
    pub cause: Option<Cause>,
    /// Seconds on the scale. None where that side did not measure it.
    pub before: Option<f64>,
    pub after: Option<f64>,
    /// Of a function: half the width of the 95% interval that sampling leaves around its change.
    pub error: Option<f64>,
    /// Waits on the scale, before and after.
    pub count: Option<[f64; 2]>,
    /// The 99th percentile of one wait, before and after.
    pub p99_s: [Option<f64>; 2],
    /// Where most of the waiting for a lock was.
    pub stack: Option<String>,
}

#[derive(Clone, Debug, Serialize)]
pub struct ThreadTimeDiff {
    pub scale: Scale,
    /// False if a side has only what /proc knows: `classes` is then of all threads, and the rest is empty.
    pub is_traced: bool,
    /// Of request threads, in the order of [`Class::ALL`].
    pub classes: Vec<TimeChange>,
    /// Of all threads, the largest change first, like the lists below.
    pub locks: Vec<TimeChange>,
    pub files: Vec<TimeChange>,
    pub functions: Vec<TimeChange>,
    /// Who had the CPUs while threads waited for one.
    #[serde(skip)]
    pub runqueue: Vec<TimeChange>,
}

impl TimeChange {
    pub fn change(&self) -> Option<f64> {
        Some(self.after? - self.before?)
    }
}

impl Scale {
    /// What to divide the thread time of these spans by.
    pub(super) fn divisor(self, spans: &[Span]) -> f64 {
        let of = |span: &Span| match self {
            Self::PerOp => span.ops(),
            Self::PerRun => 1.0,
            Self::PerSecond => span.seconds(),
        };
        spans.iter().map(of).sum()
    }
}

/// A class that one of the two lacks is left out.
fn add(sum: ClassSeconds, more: ClassSeconds) -> ClassSeconds {
    sum.into_iter().filter_map(|(class, seconds)| Some((class, seconds + more.get(&class)?))).collect()
}

/// One side's share of a row.
#[derive(Default)]
struct RowTotals {
    seconds: f64,
    count: Option<u64>,
    latency: Histogram,
    stack: Option<String>,
}

type RowKey = (String, Option<Class>, Option<Cause>);
type Rows = Vec<(RowKey, RowTotals)>;

impl ThreadTimeDiff {
    /// Takes each side's profiles with its divisor. None unless both sides have thread time.
    pub(super) fn of(sides: [(&[Profile], f64); 2], scale: Scale) -> Option<Self> {
        if sides.iter().any(|(profiles, divisor)| profiles.is_empty() || *divisor <= 0.0) {
            return None;
        }
        let is_traced = sides.iter().all(|(profiles, _)| profiles.iter().all(|profile| profile.traced));
        let of = |profile: &Profile| {
            if is_traced { &profile.request_seconds } else { &profile.thread_seconds }.clone()
        };
        let classes = sides.map(|(profiles, divisor)| {
            let seconds = profiles.iter().map(of).reduce(add).unwrap_or_default();
            move |class| seconds.get(&class).map(|seconds| seconds / divisor)
        });
        let class = |class: Class| {
            let (before, after) = (classes[0](class), classes[1](class));
            before.or(after).map(|_| TimeChange {
                name: class.name().into(),
                before,
                after,
                ..TimeChange::default()
            })
        };

        let rows = |of: fn(&Profile) -> Rows| if is_traced { rows(sides, of) } else { Vec::new() };
        Some(Self {
            scale,
            is_traced,
            classes: Class::ALL.into_iter().filter_map(class).collect(),
            locks: rows(locks),
            files: rows(files),
            functions: with_errors(
                sides,
                rows(|profile| {
                    profile.functions.iter().map(|it| timed(it.function.clone(), None, it.seconds)).collect()
                }),
            ),
            runqueue: rows(|profile| {
                profile
                    .runqueue
                    .iter()
                    .map(|it| timed(it.name.clone().unwrap_or_default(), Some(it.cause), it.seconds))
                    .collect()
            }),
        })
    }
}

fn with_errors(sides: [(&[Profile], f64); 2], mut functions: Vec<TimeChange>) -> Vec<TimeChange> {
    let [before, after] = sides.map(|(profiles, divisor)| {
        let seconds: f64 = profiles.iter().flat_map(|it| &it.functions).map(|it| it.seconds).sum();
        let count: f64 = profiles.iter().map(|it| it.cpu_samples).sum();
        move |part: Option<f64>| (part.unwrap_or(0.0), seconds / divisor, count)
    });
    functions.iter_mut().for_each(|it| it.error = Some(sampling_error([before(it.before), after(it.after)])));
    functions
}

fn timed(name: String, cause: Option<Cause>, seconds: f64) -> (RowKey, RowTotals) {
    ((name, None, cause), RowTotals { seconds, ..RowTotals::default() })
}

fn locks(profile: &Profile) -> Rows {
    let parts = profile.locks.iter().map(|lock| {
        let stack = lock.waiters.first().map(|waiter| waiter.summary.clone());
        let part = RowTotals {
            seconds: lock.seconds,
            count: Some(lock.count),
            latency: lock.latency.clone(),
            stack,
        };
        ((lock.name.clone(), Some(lock.class), None), part)
    });
    parts.collect()
}

fn files(profile: &Profile) -> Rows {
    let parts = profile.files.iter().map(|file| {
        let part = RowTotals {
            seconds: file.seconds,
            count: Some(file.count),
            latency: file.latency.clone(),
            stack: None,
        };
        ((short_file_name(&file.file).to_owned(), Some(file.class), None), part)
    });
    parts.collect()
}

fn rows(sides: [(&[Profile], f64); 2], of: fn(&Profile) -> Rows) -> Vec<TimeChange> {
    let mut sums = BTreeMap::<_, [RowTotals; 2]>::new();
    for (side, (profiles, _)) in sides.iter().enumerate() {
        for (key, part) in profiles.iter().flat_map(of) {
            let sum = &mut sums.entry(key).or_default()[side];
            sum.seconds += part.seconds;
            sum.count = part.count.map(|count| count.saturating_add(sum.count.unwrap_or(0)));
            sum.latency.merge(&part.latency);
            sum.stack = sum.stack.take().or(part.stack);
        }
    }
    let row = |((name, class, cause), parts): (_, [RowTotals; 2])| {
        let [before, after] = [0, 1].map(|side| parts[side].seconds / sides[side].1);
        let counts = [0, 1].map(|side| parts[side].count.unwrap_or(0) as f64 / sides[side].1);
        TimeChange {
            name,
            class,
            cause,
            before: Some(before),
            after: Some(after),
            error: None,
            count: parts[0].count.or(parts[1].count).map(|_| counts),
            p99_s: [0, 1].map(|side| parts[side].latency.quantile(0.99).map(|ns| ns / 1e9)),
            stack: parts[usize::from(after > before)].stack.clone(),
        }
    };
    let mut changes: Vec<TimeChange> = sums.into_iter().map(row).collect();
    let size = |row: &TimeChange| row.change().unwrap_or(0.0).abs();
    changes.sort_by(|a, b| size(b).total_cmp(&size(a)));
    changes.truncate(MOST_ROWS);
    changes
}
