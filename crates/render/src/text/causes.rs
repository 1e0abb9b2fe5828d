//! Ranked causes, with their evidence.

use super::Detail;
use crate::page::{Cell, Grid, Tone, cells};
use crate::units::{duration, number, percent, signed, singular};
use crate::words;
use hostprof_analyze::budget::Measure;
use hostprof_analyze::causes::{CauseShare, Explanation};

const BAR_WIDTH: usize = 24;
/// A smaller share gets no row.
const LEAST_SHARE: f64 = 0.02;
/// A smaller share gets no evidence.
const TELLING_SHARE: f64 = 0.15;

/// A quantity of a measure, with its unit.
pub fn amount(measure: Measure, value: f64) -> String {
    match measure {
        Measure::BusyThreads => format!("{} threads", number(value)),
        Measure::TimePerUnit | Measure::Latency | Measure::Elapsed => duration(value),
    }
}

/// Such as `Each transaction takes 396 µs longer (163 µs → 559 µs)`.
pub fn change_heading(explanation: &Explanation, unit: Option<&str>) -> String {
    let Explanation { measure, before, after, .. } = *explanation;
    let size = amount(measure, (after - before).abs());
    let pick = |more: &'static str, less: &'static str| if after >= before { more } else { less };
    let what = match measure {
        Measure::TimePerUnit => format!("Each {} takes {size} {}", one(unit), pick("longer", "less")),
        Measure::Latency => format!("Mean latency is {size} {}", pick("higher", "lower")),
        Measure::Elapsed => format!("The job takes {size} {}", pick("longer", "less")),
        Measure::BusyThreads => {
            format!("{} {} threads are busy", number((after - before).abs()), pick("more", "fewer"))
        }
    };
    format!("{what} ({} → {})", amount(measure, before), amount(measure, after))
}

/// Such as `Where the 559 µs of each transaction go`.
pub fn budget_heading(budget: &Explanation, unit: Option<&str>) -> String {
    let total = amount(budget.measure, budget.after);
    match budget.measure {
        Measure::TimePerUnit => format!("Where the {total} of each {} go", one(unit)),
        Measure::Latency => format!("Where the {total} of mean latency go"),
        Measure::Elapsed => format!("Where the job's {total} go"),
        Measure::BusyThreads => format!("What keeps {total} busy"),
    }
}

fn one(unit: Option<&str>) -> String {
    singular(unit.unwrap_or("operations"))
}

pub struct Style {
    /// The amounts are changes, and get signs.
    pub is_change: bool,
    /// How many causes get their evidence.
    pub with_evidence: usize,
    pub with_advice: bool,
    pub detail: Detail,
}

pub fn grid(measure: Measure, causes: &[CauseShare], style: Style) -> Grid {
    let mut grid = Grid::plain(&["cause", if style.is_change { ">change" } else { ">time" }, ">share", ""]);
    let is_full = style.detail == Detail::Full;
    let largest = causes.iter().map(|cause| cause.share).fold(1.0, f64::max);
    // Shares of a change that is next to nothing run into the thousands.
    let floor = LEAST_SHARE * causes.iter().map(|cause| cause.share.abs()).fold(1.0, f64::max);
    for (rank, cause) in causes.iter().filter(|cause| is_full || cause.share.abs() >= floor).enumerate() {
        let format = |value| amount(measure, value);
        let size = if style.is_change { signed(cause.change, format) } else { format(cause.change) };
        let share = if largest <= 3.0 { percent(cause.share) } else { String::new() };
        let row = grid.row(cells![
            Tone::Strong.of(cause.cause.name()),
            size,
            share,
            Cell::bar(cause.share / largest, BAR_WIDTH)
        ]);
        if is_full || (rank < style.with_evidence && (rank == 0 || cause.share >= TELLING_SHARE)) {
            for evidence in cause.evidence.iter().take(style.detail.rows(if rank == 0 { 4 } else { 2 })) {
                row.detail(words::evidence(evidence));
            }
            if let Some(advice) =
                cause.advice.as_ref().filter(|_| style.with_advice && (is_full || rank == 0))
            {
                row.detail(Tone::Strong.of(format!("Next: {}", words::advice(advice))));
            }
        }
    }
    grid
}
