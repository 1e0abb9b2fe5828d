//! The tables of a diff's first screen: each figure before and after, and each test of a suite.

use super::report::seconds;
use super::{percentiles, tone};
use crate::page::{Cell, Grid, Tone, cells};
use crate::units::{change, duration, number, percent, rate_unit, short_unit};
use hostprof_analyze::Sides;
use hostprof_analyze::results::{
    Comparison, Figure, Judgement, Outcome, Pair, PercentileSource, SteadinessChange, Verdict,
};

const COLUMNS: [&str; 5] = ["", "before → after", ">change", "95% interval", "verdict"];
/// The benchmark's own mean gets no row where it is this close to ours.
const SAME_MEAN: f64 = 0.005;
const MOST_PERCENTILES: usize = 3;

/// The figures of a broken run get no interval and no verdict.
fn compared(name: &str, comparison: &Comparison, values: String) -> Vec<Cell> {
    let mut cells = cells![name, values, comparison.change.map(change).unwrap_or_default()];
    if comparison.verdict != Verdict::Broken {
        let interval = comparison.interval.map(|[low, high]| format!("[{}, {}]", change(low), change(high)));
        cells.extend(cells![
            interval.unwrap_or_default(),
            tone(comparison.verdict.judgement()).of(comparison.verdict.name())
        ]);
    }
    cells
}

/// A figure that is judged in its parts, on the rows below it.
fn unjudged(name: &str, comparison: &Comparison, values: String) -> Vec<Cell> {
    cells![name, values, comparison.change.map(change).unwrap_or_default()]
}

fn rates(before: f64, after: f64, unit: Option<&str>) -> String {
    format!("{} → {} {}", number(before), number(after), rate_unit(unit.unwrap_or_default()))
}

fn times(comparison: &Comparison) -> String {
    format!("{} → {}", duration(comparison.before), duration(comparison.after))
}

pub fn figures(outcome: &Outcome, cpu_per_op: Option<&Comparison>) -> Grid {
    let mut grid = Grid::plain(&COLUMNS);
    let is_broken = outcome.primary.is_some_and(|it| it.verdict == Verdict::Broken);
    let judged = |name: &str, values: String, judgement: Judgement| {
        cells![
            name,
            values,
            "",
            "",
            if is_broken { Cell::default() } else { tone(judgement).of(judgement.name()) }
        ]
    };
    if let Some(mean) = &outcome.throughput {
        let rates = |before, after| rates(before, after, outcome.unit.as_deref());
        if let Some((level, stalls)) = outcome.level.zip(outcome.stalls) {
            grid.row(unjudged("throughput", mean, rates(mean.before, mean.after)));
            grid.row(compared("outside dips", &level, rates(level.before, level.after)));
            grid.row(judged(
                "lost in dips",
                format!("{} → {}", percent(stalls.before), percent(stalls.after)),
                stalls.verdict,
            ));
        } else {
            grid.row(compared("throughput", mean, rates(mean.before, mean.after)));
        }
        let has_cut = outcome.warm_up.is_some_and(|it| it.left_out_s > 0.0);
        let differs = |own: f64, ours: f64| has_cut || (own - ours).abs() > SAME_MEAN * ours;
        let own = outcome
            .benchmark_mean
            .filter(|own| differs(own.before, mean.before) || differs(own.after, mean.after));
        if let Some(Sides { before, after }) = own {
            let moved = if before > 0.0 { change(after / before - 1.0) } else { String::new() };
            grid.row(cells!["tool's mean", rates(before, after), moved]);
        }
    }
    if let Some(elapsed) = &outcome.elapsed {
        grid.row(compared("elapsed", elapsed, times(elapsed)));
    }
    // A tool's one figure for its mean latency only mirrors its throughput.
    let has_windows = outcome.latency.iter().any(|latency| latency.comparison.interval.is_some());
    for latency in
        outcome.latency.iter().filter(|latency| latency.comparison.interval.is_some() || !has_windows)
    {
        let mut name = percentiles::name(None, &latency.name, latency.is_averaged);
        if let Some(whole) = outcome.latency_with_dips.as_ref().filter(|whole| whole.name == latency.name) {
            grid.row(unjudged(&name, &whole.comparison, times(&whole.comparison)));
            name = "outside spikes".into();
        }
        grid.row(compared(&name, &latency.comparison, times(&latency.comparison)));
    }
    let is_above = |name: &str| outcome.latency.iter().any(|it| it.name == name);
    let (mut has_median, mut rows) = (false, 0);
    for it in &outcome.percentiles {
        let of_all = it.name.operation.is_none();
        let is_median = of_all && it.name.percentile == 50.0 && !std::mem::replace(&mut has_median, true);
        let repeats = of_all
            && it.name.source != PercentileSource::Histogram
            && is_above(&format!("p{}", it.name.percentile));
        let is_judged = outcome.tail.as_ref().is_some_and(|tail| tail.name == it.name);
        if !repeats && (is_judged || (is_median || it.is_tail) && rows < MOST_PERCENTILES) {
            grid.row(compared(&percentiles::name_of_change(it), &it.comparison, times(&it.comparison)));
            rows += 1;
        }
    }
    if let Some(cpu) = cpu_per_op.filter(|_| outcome.verdict != Verdict::Broken) {
        let name = format!("CPU per {}", short_unit(outcome.unit.as_deref().unwrap_or_default()));
        let (mut row, judgement) = (compared(&name, cpu, times(cpu)), cpu.verdict.judgement());
        row.pop();
        row.push(tone(judgement).of(judgement.name()));
        grid.row(row);
    }
    if let Some(errors) = outcome.errors.filter(|errors| errors.before + errors.after > 0.0) {
        let share = |share: f64| format!("{}%", number(share * 100.0));
        grid.row(judged(
            "errors",
            format!("{} → {}", share(errors.before), share(errors.after)),
            errors.verdict,
        ));
    }
    if let Some(SteadinessChange { before, after, verdict }) = outcome.steadiness {
        grid.row(judged(
            "steadiness",
            format!("±{} → ±{}", percent(before.variation), percent(after.variation)),
            verdict,
        ));
        for (name, before, after) in
            [("dead seconds", before.dead_s, after.dead_s), ("dips", before.dips, after.dips)]
        {
            if before + after > 0.0 {
                grid.row(cells![name, format!("{} → {}", seconds(before), seconds(after))]);
            }
        }
    }
    grid
}

pub fn pairs(pairs: &[Pair]) -> Grid {
    let mut grid = Grid::plain(&COLUMNS);
    for pair in pairs {
        let mut cells = match &pair.primary {
            Some(it) if pair.judged_by == Some(Figure::Latency) => {
                compared(&pair.name, it, format!("latency {}", times(it)))
            }
            Some(it) => compared(&pair.name, it, rates(it.before, it.after, pair.unit.as_deref())),
            None => cells![&pair.name],
        };
        // The interval is that of the mean, which is not all that the verdict rests on.
        cells.truncate(if pair.primary.is_some_and(|it| it.verdict == pair.verdict) { 4 } else { 3 });
        cells.resize(4, Cell::default());
        cells.push(match pair.verdict {
            Verdict::Broken if pair.primary.is_none() => Tone::Bad.of("missing"),
            Verdict::Broken => Tone::Bad.of("broken"),
            _ if pair.regressed => Tone::Bad.of("regressed"),
            verdict @ (Verdict::Slower | Verdict::Faster | Verdict::Same | Verdict::Inconclusive) => {
                tone(verdict.judgement()).of(verdict.name())
            }
        });
        grid.row(cells);
    }
    grid
}
