//! Two sets of runs.

use super::report::{SPARKLINE_WIDTH, seconds};
use super::{Detail, causes, dips, disks, figures, listed, more, shifts, shortened, tone};
use crate::page::{Cell, Grid, Page, Tone, Topic, cells};
use hostprof_analyze::results::{
    Comparison, Course, Diff, Dip, Judgement, Outcome, Side, SteadinessChange, Verdict,
};
use hostprof_analyze::units::{change, counted, duration, number, percent, rate_unit};

/// A cause that moved by this share of all the time gets its evidence, whatever the verdict.
const STANDS_OUT: f64 = 0.1;
const COMPARISON: [&str; 5] = ["", "before → after", ">change", "95% interval", "verdict"];

pub fn diff(diff: &Diff, detail: Detail) -> Page {
    let mut page = Page::default();
    let (outcome, unit) = (&diff.outcome, diff.outcome.unit.as_deref());
    page.untitled()
        .text(tone(outcome.verdict.judgement()).of(title(diff)))
        .texts(subtitle(diff).map(|text| Tone::Faint.of(text)));
    add_pairs(&mut page, diff);
    page.untitled().table(verdicts(outcome)).table(sparklines(diff));
    let differs = outcome.primary.is_none_or(|it| matches!(it.verdict, Verdict::Slower | Verdict::Faster));
    if let Some(explanation) = &diff.explanation {
        // One cause can grow a lot while another hides it by shrinking.
        let stands_out =
            explanation.causes.first().is_some_and(|it| it.change.abs() >= STANDS_OUT * explanation.before);
        let with_evidence = if differs { 3 } else { usize::from(stands_out) };
        let style = causes::Style { is_change: true, with_evidence, with_advice: differs, detail };
        let heading =
            causes::change_heading(explanation, unit) + if differs { "" } else { ", which may be chance" };
        let section = if differs { page.section(heading) } else { page.folded(heading) };
        section.about(Topic::Causes).table(causes::grid(explanation.measure, &explanation.causes, style));
    }
    add_settings(&mut page, diff, detail);
    page.section("Warnings").about(Topic::Lead).bullets(Tone::Warning, &diff.warnings);
    let regression =
        outcome.regression.as_ref().map(|it| (if it.failed { Tone::Bad } else { Tone::Good }).of(&it.reason));
    let reading = outcome.reading.iter().cloned().chain(diff.warm_up()).collect::<Vec<_>>().join(" ");
    page.untitled().texts(regression).text(reading);

    for (name, side) in [("before", &diff.before), ("after", &diff.after)] {
        let lost = |run: &Course| run.dips.iter().map(Dip::lost).sum::<f64>();
        let mut runs: Vec<&Course> = side.runs.iter().collect();
        runs.sort_by(|a, b| lost(b).total_cmp(&lost(a)));
        for run in runs.into_iter().take(detail.rows(1)) {
            let number = run.throughput.as_ref().map(|load| load.run).filter(|number| *number > 1);
            let number = number.map(|number| format!("run {number} of ")).unwrap_or_default();
            let which =
                if side.runs.len() > 1 { format!(", in {number}{}", run.file) } else { String::new() };
            let section = page.folded(format!("{} {name}{which}", counted(run.dips.len(), "dip")));
            let section = if side.runs.len() == 1 { section.about(Topic::Dips) } else { section };
            dips::add(
                section,
                &run.dips,
                &run.dip_groups,
                if detail == Detail::Full { detail } else { Detail::Summary },
            );
        }
    }
    let tables = diff.thread_time.as_ref().map(|shifts| shifts::Tables {
        shifts,
        unit: unit.unwrap_or_default(),
        detail,
    });
    tables.iter().for_each(|tables| tables.add_classes(&mut page));
    let (cost, others): (Vec<_>, Vec<_>) = diff.host.iter().partition(|section| section.key == figures::COST);
    cost.iter().for_each(|section| figures::add_changes(&mut page, section, unit, detail));
    disks::add(page.folded("Disks"), &[("before", &diff.before.disks), ("after", &diff.after.disks)], detail);
    tables.iter().for_each(|tables| tables.add_details(&mut page));
    others.iter().for_each(|section| figures::add_changes(&mut page, section, unit, detail));
    add_limits(&mut page, diff, detail);
    page
}

fn title(diff: &Diff) -> String {
    let name = |side: &Side| match &side.runs[..] {
        [first, _, ..] if side.runs.iter().all(|run| run.file == first.file) => {
            format!("{} ({} runs)", first.file, side.runs.len())
        }
        [first, rest @ ..] if !rest.is_empty() => format!("{} and {} more", first.file, rest.len()),
        runs => runs.iter().map(|run| run.file.as_str()).collect(),
    };
    format!("{} → {}: {}", name(&diff.before), name(&diff.after), diff.outcome.verdict.name())
}

/// The target and the load.
fn subtitle(diff: &Diff) -> Option<String> {
    let both = |of: fn(&Side) -> Option<String>| match (of(&diff.before)?, of(&diff.after)?) {
        (before, after) if before == after => Some(before),
        (before, after) => Some(format!("{before} → {after}")),
    };
    let parts = [
        both(|side| side.target.clone()),
        both(|side| Some(side.runs.first()?.throughput.as_ref()?.name.clone())),
    ];
    Some(Vec::from_iter(parts.into_iter().flatten()).join(" under ")).filter(|text| !text.is_empty())
}

fn comparison_cells(name: &str, comparison: &Comparison, values: String) -> Vec<Cell> {
    let interval = comparison.interval.map(|[low, high]| format!("[{}, {}]", change(low), change(high)));
    let verdict = tone(comparison.verdict.judgement()).of(comparison.verdict.name());
    cells![
        name,
        values,
        comparison.change.map(change).unwrap_or_default(),
        interval.unwrap_or_default(),
        verdict
    ]
}

fn rates(comparison: &Comparison, unit: Option<&str>) -> String {
    format!(
        "{} → {} {}",
        number(comparison.before),
        number(comparison.after),
        rate_unit(unit.unwrap_or_default())
    )
}

fn verdicts(outcome: &Outcome) -> Grid {
    let mut grid = Grid::plain(&COMPARISON);
    let times = |it: &Comparison| format!("{} → {}", duration(it.before), duration(it.after));
    let judged = |judgement: Judgement| tone(judgement).of(judgement.name());
    if let Some(throughput) = &outcome.throughput {
        grid.row(comparison_cells("throughput", throughput, rates(throughput, outcome.unit.as_deref())));
    }
    if let Some(elapsed) = &outcome.elapsed {
        grid.row(comparison_cells("elapsed", elapsed, times(elapsed)));
    }
    // A tool's one figure for its mean latency only mirrors its throughput.
    let has_windows = outcome.latency.iter().any(|latency| latency.comparison.interval.is_some());
    for latency in
        outcome.latency.iter().filter(|latency| latency.comparison.interval.is_some() || !has_windows)
    {
        grid.row(comparison_cells(
            &format!("latency {}", latency.name),
            &latency.comparison,
            times(&latency.comparison),
        ));
    }
    if let Some(errors) = outcome.errors.filter(|errors| errors.before + errors.after > 0.0) {
        let share = |share: f64| format!("{}%", number(share * 100.0));
        grid.row(cells![
            "errors",
            format!("{} → {}", share(errors.before), share(errors.after)),
            "",
            "",
            judged(errors.verdict)
        ]);
    }
    if let Some(SteadinessChange { before, after, verdict }) = outcome.steadiness {
        let variation = format!("±{} → ±{}", percent(before.variation), percent(after.variation));
        grid.row(cells!["steadiness", variation, "", "", judged(verdict)]);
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

/// Every run on one scale.
fn sparklines(diff: &Diff) -> Grid {
    const MOST_RUNS: usize = 5;
    let mut lines = Vec::new();
    for (name, side) in [("before", &diff.before), ("after", &diff.after)] {
        let loads = side
            .runs
            .iter()
            .filter_map(|run| Some((run, run.throughput.as_ref().filter(|load| load.windows > 1)?)));
        for (place, (run, load)) in loads.take(MOST_RUNS).enumerate() {
            let mean = (side.runs.len() > 1)
                .then(|| format!("{} {}", number(load.steady_mean), rate_unit(&load.unit)));
            lines.push((if place == 0 { name } else { "" }, mean, load.sketch(&run.dips, SPARKLINE_WIDTH)));
        }
    }
    let top = lines.iter().flat_map(|(.., sketch)| sketch).flatten().copied().fold(0.0, f64::max);
    let mut grid = Grid::plain(&["", ">mean", "throughput over time"]);
    for (name, mean, sketch) in lines {
        grid.row(cells![name, mean.unwrap_or_default(), Cell::sparkline(&sketch, top)]);
    }
    grid
}

fn add_pairs(page: &mut Page, diff: &Diff) {
    let mut grid = Grid::plain(&COMPARISON);
    for pair in &diff.pairs {
        if let Some(throughput) = &pair.throughput {
            let mut cells = comparison_cells(&pair.name, throughput, rates(throughput, pair.unit.as_deref()));
            cells[4] = tone(pair.verdict.judgement()).of(if pair.regressed {
                "regressed"
            } else {
                pair.verdict.name()
            });
            grid.row(cells);
        }
    }
    let explained = diff.pairs.iter().find(|pair| pair.explained);
    let which = explained.map(|pair| {
        Tone::Faint.of(format!("The rest is about the one that stands out most: {}.", pair.name))
    });
    page.section(format!("{} on both sides", counted(diff.pairs.len(), "test")))
        .about(Topic::Lead)
        .table(grid)
        .texts(which);
}

fn add_settings(page: &mut Page, diff: &Diff, detail: Detail) {
    let shown = diff.settings.len().min(detail.rows(6));
    let value = |value: &Option<String>| match value.as_deref() {
        None => "(unset)".into(),
        Some("") => "(empty)".into(),
        Some(value) => shortened(value, detail.rows(100)),
    };
    let mut grid = Grid::plain(&["setting", "before → after"]);
    for setting in &diff.settings[..shown] {
        let tone = if setting.likely { Tone::Strong } else { Tone::Plain };
        grid.row(cells![
            tone.of(&setting.name),
            format!("{} → {}", value(&setting.before), value(&setting.after))
        ]);
    }
    page.section("Settings that differ").about(Topic::ChangedSettings).table(grid).texts(more(
        diff.settings.len(),
        shown,
        "setting",
    ));
}

fn add_limits(page: &mut Page, diff: &Diff, detail: Detail) {
    let sides = [("before", &diff.before), ("after", &diff.after)];
    let changes = diff
        .host
        .iter()
        .flat_map(|section| &section.figures)
        .filter(|it| it.after.headline || detail == Detail::Full);
    let missing = figures::missing(
        sides.iter().flat_map(|(_, side)| side.collectors.values()),
        changes.flat_map(|it| [&it.before, &it.after]),
    );
    let logs: Vec<&str> = sides
        .iter()
        .filter(|(_, side)| side.collectors.is_empty() && side.runs.iter().all(|run| run.ticks.is_empty()))
        .map(|(name, _)| *name)
        .collect();
    let logs = (!logs.is_empty()).then(|| format!("the host, {}: a benchmark's log holds throughput only. For causes, run it under `hostprof record`", listed(&logs)));
    let symbols = diff.after.profiles.iter().take(1).flat_map(|profile| &profile.symbol_advice);
    page.folded("Not measured")
        .bullets(Tone::Plain, logs)
        .bullets(Tone::Plain, missing)
        .bullets(Tone::Plain, symbols);
    page.folded("Method")
        .bullets(Tone::Faint, diff.explanation.iter().flat_map(|explanation| &explanation.method));
}
