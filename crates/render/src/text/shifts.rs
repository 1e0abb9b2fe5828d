//! Thread time before and after.

use super::{Detail, or_missing};
use crate::page::{Grid, Page, Tone, Topic, cells};
use hostprof_analyze::results::{Scale, Shift, Shifts};
use hostprof_analyze::threads::Class;
use hostprof_analyze::units::{duration, number, signed, singular};

/// A row with less than this share of the busy time on both sides is left out.
const LEAST_SHARE: f64 = 0.005;

pub struct Tables<'a> {
    pub shifts: &'a Shifts,
    pub unit: &'a str,
    pub detail: Detail,
}

impl Tables<'_> {
    pub fn add_classes(&self, page: &mut Page) {
        let least = if self.detail == Detail::Full { 0.0 } else { self.busy() * LEAST_SHARE / 10.0 };
        let classes = self.shifts.classes.iter().filter(|shift| size(shift) > least);
        let title = if self.shifts.is_traced { "Time of request threads" } else { "Thread time" };
        page.folded(self.heading(title)).table(self.grid("class", classes));
    }

    pub fn add_details(&self, page: &mut Page) {
        let on_cpu =
            self.shifts.classes.iter().filter(|shift| shift.name == Class::Cpu.name()).map(size).sum();
        let Shifts { locks, files, runqueue, functions, .. } = self.shifts;
        for (title, name, shifts, whole) in [
            ("Lock waits", "lock", locks, self.busy()),
            ("Waits on files", "file", files, self.busy()),
            ("Waits for a CPU", "it was held by", runqueue, self.busy()),
            ("CPU time (sampled)", "function", functions, on_cpu),
        ] {
            let large = shifts
                .iter()
                .filter(|shift| self.detail == Detail::Full || size(shift) >= LEAST_SHARE * whole);
            let topic = if name == "lock" { Topic::Locks } else { Topic::Other };
            page.folded(self.heading(title))
                .about(topic)
                .table(self.grid(name, large.take(self.detail.rows(5))));
        }
    }

    fn busy(&self) -> f64 {
        self.shifts.classes.iter().filter(|shift| shift.name != Class::Idle.name()).map(size).sum()
    }

    fn heading(&self, title: &str) -> String {
        match self.shifts.scale {
            Scale::PerOp => format!("{title}, per {}", singular(self.unit)),
            Scale::PerRun => format!("{title}, for the whole job"),
            Scale::PerSecond => format!("{title}, per second"),
        }
    }

    fn grid<'a>(&self, name: &str, shifts: impl Iterator<Item = &'a Shift>) -> Grid {
        let mut grid = Grid::new(&[name, "", ">before", ">after", ">change"]);
        for shift in shifts {
            let [before, after] = [shift.before, shift.after].map(|seconds| or_missing(seconds, duration));
            let change = shift.change().map(|seconds| signed(seconds, duration)).unwrap_or_default();
            let class = shift.class.filter(|class| *class != Class::Lock).map_or("", Class::name);
            let row = grid.row(cells![&shift.name, class, before, after, change]);
            if let Some([before, after]) = shift.count {
                let per = self.shifts.scale.suffix(self.unit);
                let what = if shift.class == Some(Class::Fsync) { "fsyncs" } else { "waits" };
                let p99 = match shift.p99_s.map(|seconds| seconds.map(duration)) {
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
            match shift.stack.as_ref().map(|stack| (stack, stack.strip_prefix(&format!("{} ← ", shift.name))))
            {
                Some((_, Some(callers))) => _ = row.detail(Tone::Faint.of(format!("called by {callers}"))),
                Some((stack, None)) if *stack != shift.name => {
                    _ = row.detail(Tone::Faint.of(format!("in {stack}")))
                }
                _ => {}
            }
        }
        grid
    }
}

fn size(shift: &Shift) -> f64 {
    shift.before.unwrap_or(0.0).max(shift.after.unwrap_or(0.0))
}
