//! What only the diff of an experiment has: its rounds, the paired intervals, and why it stopped.

use super::{Detail, breaks, more};
use crate::page::{Grid, Page, Tone, Topic, cells};
use crate::units::{amount, change, clock, counted, duration, number, rate_unit, shortened, signed};
use hostprof_analyze::experiment::Journal;
use hostprof_analyze::results::{
    Diff, Figure, Meter, Outcome, Part, RoundValues, Rounds, Slicing, StoppedBy,
};

const MOST_ROWS: usize = 10;
/// Columns on each side of no change.
const PLOT_REACH: usize = 14;
/// A smaller share of the largest part gets no row.
const LEAST_SHARE: f64 = 0.05;

/// One row for each round, or for each of a few groups of them.
pub fn plot(outcome: &Outcome, rounds: &Rounds) -> Grid {
    let values = &rounds.round_values;
    let rows = values.len().min(MOST_ROWS);
    let groups = Vec::from_iter((0..rows).map(|row| {
        let places = row * values.len() / rows..(row + 1) * values.len() / rows;
        let mean = |of: fn(&RoundValues) -> f64| {
            values[places.clone()].iter().map(of).sum::<f64>() / places.len() as f64
        };
        let (before, after) = (mean(|it| it.before), mean(|it| it.after));
        (places, before, after, (before > 0.0).then(|| after / before - 1.0))
    }));
    let widest =
        groups.iter().filter_map(|(.., moved)| *moved).map(f64::abs).fold(f64::MIN_POSITIVE, f64::max);
    let mut grid = Grid::new(&[">round", "before → after", ">change", "lower ← → higher"]);
    for (places, before, after, moved) in groups {
        let name = match places.len() {
            1 => places.end.to_string(),
            _ => format!("{}–{}", places.start + 1, places.end),
        };
        let figures = match outcome.judged_by {
            Some(Figure::Throughput) => {
                format!(
                    "{} → {} {}",
                    number(before),
                    number(after),
                    rate_unit(outcome.unit.as_deref().unwrap_or_default())
                )
            }
            _ => format!("{} → {}", duration(before), duration(after)),
        };
        let dot = moved.map(|moved| ((moved / widest + 1.0) * PLOT_REACH as f64).round() as usize);
        let mark = |column| match column {
            _ if dot == Some(column) => '●',
            PLOT_REACH => '┼',
            _ => '─',
        };
        grid.row(cells![
            name,
            figures,
            moved.map(change).unwrap_or_default(),
            String::from_iter((0..=2 * PLOT_REACH).map(mark))
        ]);
    }
    grid
}

pub fn add_parts(page: &mut Page, diff: &Diff, detail: Detail) {
    let (Some(rounds), Some(explanation)) = (&diff.outcome.rounds, &diff.explanation) else { return };
    let size = |value: f64| signed(value, |value| amount(explanation.measure, value));
    let causes = rounds.parts.causes.iter().map(|it| Part {
        name: it.name.name().to_owned(),
        change: it.change,
        interval: it.interval,
    });
    let kinds = [
        ("cause", causes.collect()),
        ("statement", rounds.parts.statements.clone()),
        ("function", rounds.parts.functions.clone()),
    ];
    let (mut grid, mut counts) = (Grid::new(&["", ">change", "95% interval", ""]), (0, 0));
    for (kind, mut parts) in kinds {
        let largest = parts.iter().map(|part| part.change.abs()).fold(0.0, f64::max);
        parts.retain(|part| detail == Detail::Full || part.change.abs() >= LEAST_SHARE * largest);
        let shown = parts.len().min(detail.rows(3));
        counts = (counts.0 + parts.len(), counts.1 + shown);
        for Part { name, change, interval: [low, high] } in &parts[..shown] {
            let tone = if *low > 0.0 || *high < 0.0 { Tone::Strong } else { Tone::Faint };
            let interval = format!("[{}, {}]", size(*low), size(*high));
            grid.row(cells![kind, size(*change), interval, tone.of(shortened(name, detail.rows(55)))]);
        }
    }
    let heading = "Parts of the change, paired by round";
    let section = if diff.outcome.verdict.differs() { page.section(heading) } else { page.folded(heading) };
    section.about(Topic::Lead).table(grid).texts(more(counts.0, counts.1, "part"));
}

/// How it ran, and how far to trust it.
pub fn reading(rounds: &Rounds) -> String {
    let why = match rounds.stopped_by {
        StoppedBy::Sure => "it was sure",
        StoppedBy::Time if rounds.load_ended => "the load ended",
        StoppedBy::Time => "--max-time had passed",
        StoppedBy::Interrupt => "it was interrupted",
        StoppedBy::Failure => "something failed",
        StoppedBy::CarryOver => "the sides run into each other",
    };
    let (count, took) = (counted(rounds.rounds, "round"), clock(rounds.seconds.round()));
    let how = match rounds.slices {
        Some(Slicing { pace, meter, lengthened }) => format!(
            " Each slice leaves out {} or more to settle{}, and then measures {} by {}.",
            clock(pace.settle_s),
            if lengthened > 0 { ", since shorter ones ran into each other" } else { "" },
            clock(pace.measure_s),
            if meter == Meter::Server { "the server's count of its work" } else { "the load's reports" },
        ),
        None if rounds.side_by_side => " Each side kept its server, so the interval holds for these two \
            processes; every start has a level of its own, and restarts take that in."
            .into(),
        None => String::new(),
    };
    format!(
        "It made {count}, each with both sides in random order, and a round counts as one observation. It stopped after {took} because {why}.{how}"
    )
}

/// What would settle an inconclusive experiment.
pub fn next_step(rounds: &Rounds) -> String {
    match (rounds.stopped_by, rounds.more_seconds) {
        (StoppedBy::CarryOver, _) => {
            "One side's effect lasts into the next slice, and longer than there was time \
            to wait for. Leave out --live, and have each command restart the server."
                .into()
        }
        (_, Some(seconds)) => {
            let remedy = if rounds.load_ended { "a longer load" } else { "a longer --max-time" };
            format!("It would take about {} more to be sure, so give it {remedy}.", rough_time(seconds))
        }
        (_, None) => {
            "It had too few rounds to tell, so give it longer, or give the load shorter runs.".into()
        }
    }
}

fn rough_time(seconds: f64) -> String {
    match seconds {
        ..90.0 => format!("{} s", (seconds / 10.0).ceil().max(1.0) * 10.0),
        ..5400.0 => counted((seconds / 60.0).round() as usize, "minute"),
        _ => counted((seconds / 3600.0).round() as usize, "hour"),
    }
}

pub fn not_restored(rounds: &Rounds) -> Option<String> {
    (rounds.restored == Some(false))
        .then(|| "The --before command failed at the end, so the system may not be as it was.".into())
}

/// Why an experiment has nothing to compare.
pub fn no_rounds(journal: &Journal) -> String {
    let why = match journal.stopped_by {
        _ if let Some(broken) = &journal.broken => &breaks::sentence(broken),
        StoppedBy::Interrupt => "The experiment was interrupted.",
        StoppedBy::Time if journal.load_ended => "The load ended, and with --live it must keep running.",
        StoppedBy::Time if journal.slices.is_some() => "Time was up, so give a longer --max-time.",
        StoppedBy::Time => {
            "Time was up. The load must end by itself, as with pgbench -T 10, unless --live is given."
        }
        StoppedBy::Failure | StoppedBy::Sure | StoppedBy::CarryOver => "The experiment failed.",
    };
    format!("{why} No round was finished, so there is nothing to compare.")
}
