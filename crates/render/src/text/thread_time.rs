//! Thread time before and after.

use super::{Detail, or_missing};
use crate::page::{Grid, Page, Tone, Topic, cells};
use crate::units::{duration, number, scale_suffix, signed, singular};
use crate::words;
use hostprof_analyze::results::{Scale, ThreadTimeDiff, TimeChange};
use hostprof_analyze::threads::Class;

/// A row with less than this share of the busy time on both sides is left out.
const LEAST_SHARE: f64 = 0.005;

pub struct Tables<'a> {
    pub changes: &'a ThreadTimeDiff,
    pub unit: &'a str,
    pub detail: Detail,
}

impl Tables<'_> {
    pub fn add_classes(&self, page: &mut Page) {
        let least = if self.detail == Detail::Full { 0.0 } else { self.busy() * LEAST_SHARE / 10.0 };
        let classes = self.changes.classes.iter().filter(|entry| size(entry) > least);
        let title = if self.changes.is_traced { "Time of request threads" } else { "Thread time" };
        let note = "A class is what a thread itself did. The cause of the same name also has the time spent behind it, \
                    such as a lock wait whose holder was in fsync.";
        page.folded(self.heading(title)).table(self.grid("class", classes)).text(Tone::Faint.of(note));
    }

    pub fn add_details(&self, page: &mut Page) {
        let on_cpu =
            self.changes.classes.iter().filter(|entry| entry.name == Class::Cpu.name()).map(size).sum();
        let ThreadTimeDiff { locks, files, functions, .. } = self.changes;
        for (title, name, changes, whole) in [
            ("Lock waits", "lock", locks, self.busy()),
            ("Waits on files", "file", files, self.busy()),
            ("Waits for a CPU", "it was held by", &cpu_holders(self.changes), self.busy()),
            ("CPU time (sampled)", "function", functions, on_cpu),
        ] {
            let large = changes.iter().filter(|entry| {
                self.detail == Detail::Full
                    || (size(entry) >= LEAST_SHARE * whole && entry.change().map(f64::abs) >= entry.error)
            });
            let topic = if name == "lock" { Topic::Locks } else { Topic::Other };
            page.folded(self.heading(title))
                .about(topic)
                .table(self.grid(name, large.take(self.detail.rows(5))));
        }
    }

    fn busy(&self) -> f64 {
        self.changes.classes.iter().filter(|entry| entry.name != Class::Idle.name()).map(size).sum()
    }

    fn heading(&self, title: &str) -> String {
        match self.changes.scale {
            Scale::PerOp => format!("{title}, per {}", singular(self.unit)),
            Scale::PerRun => format!("{title}, for the whole job"),
            Scale::PerSecond => format!("{title}, per second"),
        }
    }

    fn grid<'a>(&self, name: &str, changes: impl Iterator<Item = &'a TimeChange>) -> Grid {
        let mut grid = Grid::new(&[name, "", ">before", ">after", ">change", ">error"]);
        for entry in changes {
            let [before, after] = [entry.before, entry.after].map(|seconds| or_missing(seconds, duration));
            let change = entry.change().map(|seconds| signed(seconds, duration)).unwrap_or_default();
            let class = entry.class.filter(|class| *class != Class::Lock).map_or("", Class::name);
            let error = entry.error.map(|seconds| format!("± {}", duration(seconds))).unwrap_or_default();
            let row = grid.row(cells![&entry.name, class, before, after, change, error]);
            if let Some([before, after]) = entry.count {
                let per = scale_suffix(self.changes.scale, self.unit);
                let what = if entry.class == Some(Class::Fsync) { "fsyncs" } else { "waits" };
                let p99 = match entry.p99_s.map(|seconds| seconds.map(duration)) {
                    [Some(first), Some(second)] => format!(", p99 {first} → {second}"),
                    [Some(first), None] => format!(", p99 {first} before"),
                    [None, Some(second)] => format!(", p99 {second} after"),
                    [None, None] => String::new(),
                };
                row.detail(Tone::Faint.of(format!(
                    "{} → {} {what}{per}{p99}",
                    number(before),
                    number(after)
                )));
            }
            match entry.stack.as_ref().map(|stack| (stack, stack.strip_prefix(&format!("{} ← ", entry.name))))
            {
                Some((_, Some(callers))) => _ = row.detail(Tone::Faint.of(format!("called by {callers}"))),
                Some((stack, None)) if *stack != entry.name => {
                    _ = row.detail(Tone::Faint.of(format!("in {stack}")))
                }
                _ => {}
            }
        }
        grid
    }
}

fn size(entry: &TimeChange) -> f64 {
    entry.before.unwrap_or(0.0).max(entry.after.unwrap_or(0.0))
}

/// The rows of time in the run queue, each named by who had the CPU.
pub fn cpu_holders(changes: &ThreadTimeDiff) -> Vec<TimeChange> {
    let named = |row: &TimeChange| {
        let process = Some(row.name.as_str()).filter(|name| !name.is_empty());
        Some(TimeChange { name: words::cpu_holder(row.cause?, process), ..row.clone() })
    };
    changes.runqueue.iter().filter_map(named).collect()
}
