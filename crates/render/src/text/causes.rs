//! Ranked causes, with their evidence.

use super::Detail;
use crate::page::{Cell, Grid, Tone, cells};
use crate::units::{amount, number, percent, signed, singular};
use crate::words;
use hostprof_analyze::budget::{Measure, Mechanism};
use hostprof_analyze::causes::{CauseShare, Evidence, Explanation};

const BAR_WIDTH: usize = 24;
/// A smaller share gets no row.
const LEAST_SHARE: f64 = 0.02;
/// A smaller share gets no evidence.
const TELLING_SHARE: f64 = 0.15;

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
    pub detail: Detail,
}

/// A row gets a share only if it moved the way of the whole, and the shares add up to 100%.
pub fn grid(measure: Measure, causes: &[CauseShare], style: Style) -> Grid {
    let mut grid = Grid::plain(&["cause", if style.is_change { ">change" } else { ">time" }, ">share", ""]);
    let is_full = style.detail == Detail::Full;
    for (rank, cause) in causes.iter().enumerate() {
        let (work, queue) = cause.parts();
        let least = LEAST_SHARE * cause.growth.abs();
        let mut add = |name: &str, part: f64, evidence: Vec<&Evidence>, most: usize| {
            if part.abs() < least && !(is_full && part != 0.0) {
                return;
            }
            let (share, format) = (cause.share_of(part), |value| amount(measure, value));
            let size = if style.is_change { signed(part, format) } else { format(part) };
            let bar = Cell::bar(share.unwrap_or(0.0), BAR_WIDTH);
            let row =
                grid.row(cells![Tone::Strong.of(name), size, share.map(percent).unwrap_or_default(), bar]);
            evidence.into_iter().take(most).for_each(|it| _ = row.detail(words::evidence(it)));
        };
        let is_telling =
            rank < style.with_evidence && (rank == 0 || cause.share_of_growth >= Some(TELLING_SHARE));
        let most = if is_full || is_telling { style.detail.rows(if rank == 0 { 3 } else { 2 }) } else { 0 };
        // The row itself gives the time on a CPU.
        let evidence =
            cause.evidence.iter().filter(|it| queue.is_none() || mechanism(it) != Some(Mechanism::Running));
        let (of_queue, of_work) =
            evidence.partition(|it| queue.is_some() && mechanism(it).is_some_and(Mechanism::is_queueing));
        add(cause.cause.name(), work, of_work, most);
        if let Some(queue) = queue {
            add("cpu queue", queue, of_queue, if is_full { most } else { most.min(1) });
        }
    }
    grid
}

fn mechanism(evidence: &Evidence) -> Option<Mechanism> {
    let Evidence::Line { key, .. } = evidence else { return None };
    Some(key.mechanism)
}
