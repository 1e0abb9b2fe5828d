//! Many runs by their labels.

use super::{Detail, breaks, or_missing, setup, tone};
use crate::page::{Cell as PageCell, Grid, Page, Tone};
use crate::units::{change, clock, duration, number, percent, rate_unit, short_unit};
use crate::words;
use hostprof_analyze::causes::CauseShare;
use hostprof_analyze::results::{Cell, Scaling, Table, Verdict};

pub fn table(table: &Table, detail: Detail) -> Page {
    let mut page = Page::default();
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
    breaks::add(head.table(sweep(table)).texts(unsure).texts(warm_up), &table.broken, detail);

    let scaling = page.section("Scaling");
    let mut grid = Grid::plain(&[table.column_label.as_deref().unwrap_or_default(), "how far it scales"]);
    for column in &table.scaling {
        let row = grid
            .row(vec![Tone::Strong.of(&column.column), scaling_sentence(column, &table.row_label).into()]);
        for evidence in column.cause.iter().flat_map(|cause| &cause.evidence).take(detail.rows(2)) {
            row.detail(words::evidence(evidence));
        }
    }
    scaling.table(grid);
    page.section("Warnings").bullets(Tone::Warning, words::warnings(&table.warnings));

    setup::add(&mut page, &Vec::from_iter(&table.setups), detail);
    page.folded("More about each row").table(particulars(table));
    page
}

/// A heading, and what it has for each cell.
type Column<'a> = (String, &'a dyn Fn(&Cell) -> Option<PageCell>);

/// All that a sweep is run for, in one table that can be pasted: the units are in the headings.
fn sweep(table: &Table) -> Grid {
    // Only two suites have no row of their own for what a ratio is to.
    let both = |before: Option<f64>, after: Option<f64>, format: &dyn Fn(f64) -> String| {
        let before = table.base.is_none().then_some(before);
        let sides = Vec::from_iter(before.into_iter().chain([after]));
        sides.iter().any(Option::is_some).then_some(())?;
        Some(Vec::from_iter(sides.into_iter().map(|side| or_missing(side, format))).join(" → ").into())
    };
    let milliseconds = |seconds: f64| number(seconds * 1e3);
    let unit = table.unit.as_deref();
    let columns: [Column; 5] = [
        (format!(">{}", unit.map_or("elapsed".into(), rate_unit)), &|cell| {
            both(cell.base, Some(cell.median), &|value| figure(table, value))
        }),
        ("ratio".into(), &ratio),
        (">latency ms".into(), &|cell| both(cell.base_mean_latency_s, cell.mean_latency_s, &milliseconds)),
        (format!(">CPU ms/{}", short_unit(unit.unwrap_or_default())), &|cell| {
            both(cell.base_cpu_per_op_s, cell.cpu_per_op_s, &milliseconds)
        }),
        ("cause".into(), &|cell| Some(share(cell.cause.as_ref()?).into())),
    ];
    grid(table, &columns)
}

fn particulars(table: &Table) -> Grid {
    let has_cut = table.cells.iter().any(|cell| cell.warm_up_s > 0.0);
    let lost = |cell: &Cell| cell.lost_in_dips.filter(|lost| *lost > 0.0);
    let columns: [Column; 6] = [
        (">lowest to highest".into(), &|cell| {
            (cell.runs > 1)
                .then(|| format!("{} to {}", figure(table, cell.lowest), figure(table, cell.highest)).into())
        }),
        (">tool's mean".into(), &|cell| Some(number(cell.benchmark_mean.filter(|_| has_cut)?).into())),
        (">slow warm-up".into(), &|cell| Some(clock(cell.slow_warm_up_s?).into())),
        (">lost in dips".into(), &|cell| Some(percent(lost(cell)?).into())),
        (">outside dips".into(), &|cell| Some(number(lost(cell).and(cell.level)?).into())),
        (format!(">{} per dollar", table.unit.as_deref().unwrap_or_default()), &|cell| {
            Some(number(cell.per_dollar?).into())
        }),
    ];
    grid(table, &columns)
}

fn figure(table: &Table, value: f64) -> String {
    if table.unit.is_some() { number(value) } else { duration(value) }
}

fn ratio(cell: &Cell) -> Option<PageCell> {
    if cell.broken || cell.verdict == Some(Verdict::Broken) {
        return Some(Tone::Bad.of(if cell.broken { "broken" } else { "base broken" }));
    }
    let sure = cell.verdict.filter(|verdict| *verdict != Verdict::Inconclusive);
    let tone = sure.map_or(Tone::Faint, |verdict| tone(verdict.judgement()));
    Some(tone.of(format!("×{:.2}{}", cell.ratio?, if sure.is_some() { "" } else { "?" })))
}

fn share(cause: &CauseShare) -> String {
    format!("{} {}", cause.cause.name(), percent(cause.share_of_growth.unwrap_or(cause.share)))
}

fn scaling_sentence(scaling: &Scaling, label: &str) -> String {
    let last = &scaling.last_row;
    let Some(stop) = &scaling.stops_at else { return format!("still scales at {label} = {last}") };
    let beyond = scaling.change_beyond.map(|beyond| format!("; {} from there to {last}", change(beyond)));
    let cause = scaling.cause.as_ref().map(|cause| format!(", where {} grows most", cause.cause.name()));
    format!("stops scaling at {label} = {stop}{}{}", beyond.unwrap_or_default(), cause.unwrap_or_default())
}

/// One row for each combination of labels that has something in these columns.
fn grid(table: &Table, columns: &[Column]) -> Grid {
    let labels = [table.row_label.as_str(), table.column_label.as_deref().unwrap_or_default()];
    let headings = labels.map(|label| label.replace('>', "")).into_iter();
    let mut grid =
        Grid::new(&Vec::from_iter(headings.chain(columns.iter().map(|(heading, _)| heading.clone()))));
    for cell in &table.cells {
        let figures = Vec::from_iter(columns.iter().map(|(_, of)| of(cell)));
        if figures.iter().any(Option::is_some) {
            let labels = [&cell.row, &cell.column].map(PageCell::from);
            grid.row(labels.into_iter().chain(figures.into_iter().map(Option::unwrap_or_default)).collect());
        }
    }
    grid
}
