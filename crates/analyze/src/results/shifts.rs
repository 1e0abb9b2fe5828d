//! Thread time before and after, by class, lock, file and function.

use crate::causes::{Cause, Stretch};
use crate::threads::{Class, ClassSeconds, Profile, Role};
use hostprof_recording::{Histogram, Ticks};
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
pub struct Shift {
    pub name: String,
    /// Of a lock or a file.
    pub class: Option<Class>,
    /// Seconds on the scale. None where that side did not measure it.
    pub before: Option<f64>,
    pub after: Option<f64>,
    /// Waits on the scale, before and after.
    pub count: Option<[f64; 2]>,
    /// The 99th percentile of one wait, before and after.
    pub p99_s: [Option<f64>; 2],
    /// Where most of the waiting for a lock was.
    pub stack: Option<String>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Shifts {
    pub scale: Scale,
    /// False if a side has only what /proc knows: `classes` is then of all threads, and the rest is empty.
    pub is_traced: bool,
    /// Of request threads, in the order of [`Class::ALL`].
    pub classes: Vec<Shift>,
    /// Of all threads, the largest change first, like the lists below.
    pub locks: Vec<Shift>,
    pub files: Vec<Shift>,
    pub functions: Vec<Shift>,
    /// Who had the CPUs while threads waited for one.
    pub runqueue: Vec<Shift>,
}

impl Shift {
    pub fn change(&self) -> Option<f64> {
        Some(self.after? - self.before?)
    }
}

impl Scale {
    /// What to divide the thread time of these stretches by.
    pub(super) fn divisor(self, stretches: &[Stretch]) -> f64 {
        let of = |stretch: &Stretch| match self {
            Self::PerOp => stretch.work.as_ref().map_or(0.0, |work| work.ops),
            Self::PerRun => 1.0,
            Self::PerSecond => {
                stretch.ticks.iter().map(|ticks| stretch.threads.recording.seconds(ticks.clone())).sum()
            }
        };
        stretches.iter().map(of).sum()
    }
}

/// The time of request threads or, where /proc cannot tell them apart, of all.
pub(super) fn request_class_seconds(stretch: &Stretch) -> Option<ClassSeconds> {
    let of = |ticks: &Ticks, role| stretch.threads.class_seconds(ticks.clone(), role);
    stretch
        .ticks
        .iter()
        .filter_map(|ticks| of(ticks, Some(Role::Request)).or_else(|| of(ticks, None)))
        .reduce(add)
}

/// A class that one of the two lacks is left out.
fn add(sum: ClassSeconds, more: ClassSeconds) -> ClassSeconds {
    sum.into_iter().filter_map(|(class, seconds)| Some((class, seconds + more.get(&class)?))).collect()
}

/// One side's share of a row.
#[derive(Default)]
struct Tally {
    seconds: f64,
    count: Option<u64>,
    latency: Histogram,
    stack: Option<String>,
}

type Tallies = Vec<((String, Option<Class>), Tally)>;

impl Shifts {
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
            before.or(after).map(|_| Shift { name: class.name().into(), before, after, ..Shift::default() })
        };

        let rows = |of: fn(&Profile) -> Tallies| if is_traced { rows(sides, of) } else { Vec::new() };
        Some(Self {
            scale,
            is_traced,
            classes: Class::ALL.into_iter().filter_map(class).collect(),
            locks: rows(locks),
            files: rows(files),
            functions: rows(|profile| {
                profile.functions.iter().map(|it| timed(it.function.clone(), it.seconds)).collect()
            }),
            runqueue: rows(|profile| profile.runqueue.iter().map(|it| timed(it.who(), it.seconds)).collect()),
        })
    }
}

fn timed(name: String, seconds: f64) -> ((String, Option<Class>), Tally) {
    ((name, None), Tally { seconds, ..Tally::default() })
}

fn locks(profile: &Profile) -> Tallies {
    let tallies = profile.locks.iter().map(|lock| {
        let stack = lock.waiters.first().map(|waiter| waiter.summary.clone());
        let tally =
            Tally { seconds: lock.seconds, count: Some(lock.count), latency: lock.latency.clone(), stack };
        ((lock.name.clone(), Some(lock.class)), tally)
    });
    tallies.collect()
}

fn files(profile: &Profile) -> Tallies {
    let tallies = profile.files.iter().map(|file| {
        let tally = Tally {
            seconds: file.seconds,
            count: Some(file.count),
            latency: file.latency.clone(),
            stack: None,
        };
        // Two runs often keep their files in different directories.
        let name = file
            .file
            .rsplit('/')
            .next()
            .filter(|name| name.contains(char::is_alphabetic))
            .unwrap_or(&file.file);
        ((name.to_owned(), Some(file.class)), tally)
    });
    tallies.collect()
}

fn rows(sides: [(&[Profile], f64); 2], of: fn(&Profile) -> Tallies) -> Vec<Shift> {
    let mut sums = BTreeMap::<_, [Tally; 2]>::new();
    for (side, (profiles, _)) in sides.iter().enumerate() {
        for (key, tally) in profiles.iter().flat_map(of) {
            let sum = &mut sums.entry(key).or_default()[side];
            sum.seconds += tally.seconds;
            sum.count = tally.count.map(|count| count.saturating_add(sum.count.unwrap_or(0)));
            sum.latency.merge(&tally.latency);
            sum.stack = sum.stack.take().or(tally.stack);
        }
    }
    let shift = |((name, class), tallies): (_, [Tally; 2])| {
        let [before, after] = [0, 1].map(|side| tallies[side].seconds / sides[side].1);
        let counts = [0, 1].map(|side| tallies[side].count.unwrap_or(0) as f64 / sides[side].1);
        Shift {
            name,
            class,
            before: Some(before),
            after: Some(after),
            count: tallies[0].count.or(tallies[1].count).map(|_| counts),
            p99_s: [0, 1].map(|side| tallies[side].latency.quantile(0.99).map(|ns| ns / 1e9)),
            stack: tallies[usize::from(after > before)].stack.clone(),
        }
    };
    let mut shifts: Vec<Shift> = sums.into_iter().map(shift).collect();
    let size = |shift: &Shift| shift.change().unwrap_or(0.0).abs();
    shifts.sort_by(|a, b| size(b).total_cmp(&size(a)));
    shifts.truncate(MOST_ROWS);
    shifts
}

impl crate::threads::Blame {
    /// Who had the CPU, such as `neighbour (gzip)`.
    pub fn who(&self) -> String {
        if self.cause == Cause::Cpu && self.name.is_none() {
            return "the target's own threads".into();
        }
        format!(
            "{}{}",
            self.cause.name(),
            self.name.as_ref().map(|name| format!(" ({name})")).unwrap_or_default()
        )
    }
}
