//! Many runs by their labels.

use super::{Detail, breaks, tone};
use crate::page::{Cell as PageCell, Grid, Page, Tone};
use crate::units::{change, clock, duration, number, percent, rate_unit, singular};
use crate::words;
use hostprof_analyze::causes::CauseShare;
use hostprof_analyze::results::{Cell, Scaling, Table, Verdict};
use std::collections::HashMap;

pub fn table(table: &Table, detail: Detail) -> Page {
    let mut page = Page::default();
    let is_paired = table.base.is_none();
    let figure = |value: f64| if table.unit.is_some() { number(value) } else { duration(value) };
    let what = table
        .unit
        .as_ref()
        .map_or("Elapsed time".into(), |unit| format!("Throughput in {}", rate_unit(unit)));
    let (fewest, most) = table
        .cells
        .iter()
        .fold((usize::MAX, 0), |(fewest, most), cell| (cell.runs.min(fewest), cell.runs.max(most)));
    let repeats = match most {
        1 => "one run each".into(),
        _ if fewest == most => format!("median of {most} runs"),
        _ => format!("median of {fewest} to {most} runs"),
    };
    let against = table.base.as_ref().map_or("after over before".into(), |base| format!("ratio to {base}"));
    let main = matrix(table, |cell| {
        let ratio = cell.ratio.map(|ratio| {
            let is_sure = cell.verdict.is_some_and(|verdict| verdict != Verdict::Inconclusive);
            let tone =
                cell.verdict.filter(|_| is_sure).map_or(Tone::Faint, |verdict| tone(verdict.judgement()));
            tone.of(format!("×{ratio:.2}{}", if is_sure { "" } else { "?" }))
        });
        let is_broken = cell.broken || cell.verdict == Some(Verdict::Broken);
        let ratio = if is_broken {
            Some(Tone::Bad.of(if cell.broken { "broken" } else { "base broken" }))
        } else {
            ratio
        };
        let before =
            cell.base.filter(|_| is_paired).map(|base| format!("{} → ", figure(base))).unwrap_or_default();
        (before + &figure(cell.median), ratio.unwrap_or_default())
    });
    let unsure = table.cells.iter().any(|cell| cell.verdict == Some(Verdict::Inconclusive));
    let unsure =
        unsure.then(|| Tone::Faint.of("?: the runs are too few or too noisy to tell it from ×1.00."));
    let by = table.column_label.as_ref().map(|label| format!(" by {label}")).unwrap_or_default();
    let cut = table.cells.iter().map(|cell| cell.warm_up_s).fold(0.0, f64::max);
    let warm_up = (cut > 0.0).then(|| {
        Tone::Faint.of(format!(
            "Up to {} of warm-up is left out, the same of all runs that are compared.",
            clock(cut)
        ))
    });
    let head = page.section(format!("{what}{by}, {repeats}, {against}"));
    breaks::add(head.table(main).texts(unsure).texts(warm_up), &table.broken, detail);

    let scaling = page.section("Scaling");
    let mut grid = Grid::new(&["", ""]);
    for column in &table.scaling {
        let row = grid
            .row(vec![Tone::Strong.of(&column.column), scaling_sentence(column, &table.row_label).into()]);
        for evidence in column.cause.iter().flat_map(|cause| &cause.evidence).take(detail.rows(2)) {
            row.detail(words::evidence(evidence));
        }
    }
    scaling.table(grid);
    page.section("Warnings").bullets(Tone::Warning, words::warnings(&table.warnings));

    let one = singular(table.unit.as_deref().unwrap_or_default());
    let many = table.unit.as_deref().unwrap_or_default();
    let mut add = |heading: &str, of: &dyn Fn(&Cell) -> Option<String>| {
        if table.cells.iter().any(|cell| of(cell).is_some()) {
            page.section(heading)
                .table(matrix(table, |cell| (of(cell).unwrap_or("-".into()), PageCell::default())));
        }
    };
    add("Largest cause of each difference", &|cell| cell.cause.as_ref().map(share));
    add("The tool's own mean", &|cell| cell.benchmark_mean.filter(|_| cut > 0.0).map(number));
    add("Time to warm up, where it is much longer than the base's", &|cell| cell.slow_warm_up_s.map(clock));
    add("Work lost in dips, and throughput outside them", &|cell| {
        let lost = cell.lost_in_dips.filter(|lost| *lost > 0.0)?;
        Some(format!("{}, {}", percent(lost), number(cell.level?)))
    });
    add(&format!("CPU time per {one}"), &|cell| cell.cpu_per_op_s.map(duration));
    add("Mean latency", &|cell| cell.mean_latency_s.map(duration));
    add(&format!("Per dollar, in {many}"), &|cell| cell.per_dollar.map(number));
    add("Lowest and highest run", &|cell| {
        (cell.runs > 1).then(|| format!("{} to {}", figure(cell.lowest), figure(cell.highest)))
    });
    page
}

fn share(cause: &CauseShare) -> String {
    format!("{} {}", cause.cause.name(), percent(cause.share))
}

fn scaling_sentence(scaling: &Scaling, label: &str) -> String {
    let last = &scaling.last_row;
    let Some(stop) = &scaling.stops_at else { return format!("still scales at {label} = {last}") };
    let beyond = scaling.change_beyond.map(|beyond| format!("; {} from there to {last}", change(beyond)));
    let cause = scaling.cause.as_ref().map(|cause| format!(", where {} grows most", cause.cause.name()));
    format!("stops scaling at {label} = {stop}{}{}", beyond.unwrap_or_default(), cause.unwrap_or_default())
}

/// `of` gives a cell's figure and a remark beside it.
fn matrix(table: &Table, of: impl Fn(&Cell) -> (String, PageCell)) -> Grid {
    let name = |column: &String| match &table.column_label {
        Some(label) if column.parse::<f64>().is_ok() => format!(">{label}={column}"),
        _ => format!(">{column}"),
    };
    let headings = table.columns.iter().flat_map(|column| [name(column), String::new()]);
    let mut grid =
        Grid::new(&[table.row_label.replace('>', "")].into_iter().chain(headings).collect::<Vec<_>>());
    let cells: HashMap<_, _> = table.cells.iter().map(|cell| ((&cell.row, &cell.column), cell)).collect();
    for row in &table.rows {
        let figures = table.columns.iter().flat_map(|column| {
            let (figure, remark) =
                cells.get(&(row, column)).map_or(("-".into(), PageCell::default()), |cell| of(cell));
            [figure.into(), remark]
        });
        grid.row([row.into()].into_iter().chain(figures).collect());
    }
    grid
}
