//! Reports, diffs and tables laid out as [`Page`](crate::Page)s, the answer first.

pub(crate) mod answer;
mod breaks;
mod causes;
mod diff;
mod dips;
mod disks;
mod figures;
mod findings;
mod hosts;
mod percentiles;
mod report;
mod rounds;
mod server;
mod setup;
mod statements;
mod table;
mod thread_time;
mod threads;
mod verdicts;

pub(crate) use breaks::sentence as break_sentence;
pub use causes::{budget_heading, change_heading};
pub use diff::diff;
pub(crate) use disks::{LEADING_COLUMNS, value as disk_value};
pub(crate) use figures::with_unit;
pub(crate) use findings::reading;
pub use findings::regression;
pub(crate) use hosts::track_unit;
pub use hosts::{TRACK_STEPS, hosts};
pub use report::report;
pub use rounds::no_rounds;
pub(crate) use server::surges;
pub use table::table;
pub(crate) use thread_time::cpu_holders;
pub(crate) use threads::{holdup, quantiles};

use crate::page::Tone;
use crate::units::counted;
use hostprof_analyze::Which;
use hostprof_analyze::results::Judgement;

/// How much to say.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Detail {
    /// One screen, for the end of a recording.
    Summary,
    Normal,
    /// Every row, figure and stack frame.
    Full,
}

impl Detail {
    /// How many rows of a list to show, given the normal number.
    fn rows(self, normal: usize) -> usize {
        match self {
            Self::Summary => normal.div_ceil(2),
            Self::Normal => normal,
            Self::Full => usize::MAX,
        }
    }
}

/// What stands for a figure that was not measured.
pub(crate) const MISSING: &str = "n/a";

fn or_missing(value: Option<f64>, format: impl Fn(f64) -> String) -> String {
    value.map_or(MISSING.into(), format)
}

fn tone(judgement: Judgement) -> Tone {
    match judgement {
        Judgement::Worse => Tone::Bad,
        Judgement::Better => Tone::Good,
        Judgement::Same => Tone::Strong,
        Judgement::Inconclusive => Tone::Warning,
    }
}

/// To open a sentence.
fn side_name(side: Which) -> &'static str {
    match side {
        Which::Before => "Before",
        Which::After => "After",
    }
}

/// A line for the rows of a list that were left out.
fn more(all: usize, shown: usize, noun: &str) -> Option<crate::page::Cell> {
    (all > shown)
        .then(|| Tone::Faint.of(format!("--full shows {}.", counted(all - shown, &format!("more {noun}")))))
}

/// `a`, `a and b`, `a, b and c`.
fn listed(items: &[impl AsRef<str>]) -> String {
    let items: Vec<&str> = items.iter().map(AsRef::as_ref).collect();
    match items.split_last() {
        Some((last, earlier)) if !earlier.is_empty() => format!("{} and {last}", earlier.join(", ")),
        _ => items.concat(),
    }
}
