//! One recording.

use super::{
    Detail, answer, breaks, causes, dips, disks, figures, findings, more, percentiles, server, setup,
    statements, threads,
};
use crate::page::{Cell, Grid, Page, Tone, Topic, cells};
use crate::units::{clock, counted, duration, number, percent, rate_unit, shortened};
use crate::words;
use hostprof_analyze::results::{Correlated, Moment, Report, RunLine, Steadiness, ThroughputSummary};

pub(super) const SPARKLINE_WIDTH: usize = 60;

/// `how_to_feed` is shown where the recording has no throughput.
pub fn report(report: &Report, detail: Detail, how_to_feed: &str) -> Page {
    let mut page = Page::default();
    let load = report.throughput.as_ref();
    let unit = load.map(|load| load.unit.as_str());
    let head =
        page.untitled().text(Tone::Strong.of(title(report))).text(Tone::Strong.of(answer::report(report)));
    breaks::add_others(head, &report.broken, detail);
    add_runs(&mut page, report, detail);
    match load {
        Some(load) => page.untitled().table(load_grid(report, load)),
        None => page
            .untitled()
            .text("No throughput was fed, so nothing is given per transaction. To add it:")
            .text(how_to_feed),
    };
    if let Some(budget) = &report.budget {
        let style = causes::Style { is_change: false, with_evidence: detail.rows(2), detail };
        page.section(causes::budget_heading(budget, unit)).about(Topic::Causes).table(causes::grid(
            budget.measure,
            &budget.causes,
            style,
        ));
        statements::add_breakdown(&mut page, budget, detail);
    }
    if let Some(profile) = report.profile.as_ref().filter(|_| detail > Detail::Summary) {
        statements::add_blockers(&mut page, profile, detail);
        statements::add_other_sessions(&mut page, "Sessions that are not the load's", profile, detail);
    }
    dips::add(
        page.section(counted(report.dips.len(), "dip")).about(Topic::Dips),
        &report.dips,
        &report.dip_groups,
        unit,
        detail,
    );
    page.section("Warnings").about(Topic::Lead).bullets(Tone::Warning, words::warnings(&report.warnings));
    add_moments(&mut page, "Events", &report.notices, detail);
    if detail > Detail::Summary {
        setup::add(&mut page, &[&report.setup], detail);
        add_moments(&mut page, "Marks", &report.marks, detail);
        add_correlated(&mut page, &report.correlated, detail);
    }
    if let Some(profile) =
        report.profile.as_ref().filter(|_| detail > Detail::Summary || report.budget.is_none())
    {
        threads::add_classes(&mut page, report, profile);
    }
    let (cost, others): (Vec<_>, Vec<_>) =
        report.host.iter().partition(|section| section.key == figures::COST);
    cost.iter().for_each(|section| figures::add_section(&mut page, section, unit, detail));
    let heading = if report.disks_during_load { "Disks, while the load ran" } else { "Disks" };
    disks::add(page.folded(heading), &[("", &report.disks)], detail);
    if detail == Detail::Summary {
        return page;
    }
    if let Some(profile) = &report.profile {
        threads::add_details(&mut page, profile, detail);
    }
    server::add_figures(&mut page, report, unit, detail);
    others.iter().for_each(|section| figures::add_section(&mut page, section, unit, detail));
    let mut settings = Grid::plain(&["setting", "value"]);
    for (name, value) in report.settings.iter().filter(|_| detail == Detail::Full) {
        settings.row(cells![name, value]);
    }
    page.folded("Settings").about(Topic::Settings).table(settings);
    add_limits(&mut page, report, detail);
    page
}

fn title(report: &Report) -> String {
    let range = if report.from_s > 0.0 {
        format!("{} to {}", clock(report.from_s), clock(report.to_s))
    } else {
        clock(report.duration_s)
    };
    let started = report.started_unix_us.and_then(|us| jiff::Timestamp::from_microsecond(us).ok());
    let started = started.map(|at| at.strftime("started %Y-%m-%d %H:%M:%S UTC").to_string());
    let labels = report.labels.iter().map(|(name, value)| format!("{name}={value}"));
    let facts = report.target.clone().into_iter().chain([range]).chain(started).chain(labels);
    format!("{}: {}", report.file, facts.collect::<Vec<_>>().join(", "))
}

fn rate(value: f64, unit: &str) -> String {
    format!("{} {}", number(value), rate_unit(unit))
}

fn add_runs(page: &mut Page, report: &Report, detail: Detail) {
    let Some(load) = report.throughput.as_ref().filter(|_| !report.runs.is_empty()) else { return };
    let mut grid = Grid::new(&[">run", "load", ">at", ">length", ">throughput", ">dips"]);
    let shown = report.runs.len().min(detail.rows(40));
    for RunLine { run, name, start_s, end_s, mean, unit, dips } in &report.runs[..shown] {
        let [run, dips] = [run, dips]
            .map(|count| count.filter(|count| *count > 0).map(|it| it.to_string()).unwrap_or_default());
        grid.row(cells![run, name, clock(*start_s), clock(end_s - start_s), rate(*mean, unit), dips]);
    }
    let which = format!(
        "Throughput and figures per unit of work below are of run {}, the longest; --run picks another.",
        load.run
    );
    page.section(counted(report.runs.len(), "run"))
        .about(Topic::Lead)
        .table(grid)
        .texts(more(report.runs.len(), shown, "run"))
        .text(Tone::Faint.of(which));
}

fn load_grid(report: &Report, load: &ThroughputSummary) -> Grid {
    let mut grid = Grid::new(&["", ""]);
    let line = |grid: &mut Grid, name: &str, parts: Vec<Option<String>>| {
        let parts = Vec::from_iter(parts.into_iter().flatten());
        if !parts.is_empty() {
            grid.row(cells![
                name,
                (if name == "throughput" { Tone::Strong } else { Tone::Plain }).of(parts.join(", "))
            ]);
        }
    };
    line(
        &mut grid,
        "load",
        vec![
            Some(load.name.clone()),
            load.fixed_rate.then(|| "at a fixed rate".into()),
            (load.generators > 1).then(|| counted(load.generators, "generator")),
            (load.restarts > 0).then(|| counted(load.restarts, "restart")),
            report
                .disks_during_load
                .then(|| format!("from {} to {}", clock(load.start_s), clock(load.end_s))),
        ],
    );
    let queries = load.queries_per_s.filter(|_| load.unit != "queries" && load.steady_mean > 0.0);
    line(
        &mut grid,
        "throughput",
        vec![
            Some(format!("{} over {}", rate(load.mean, &load.unit), counted(load.windows, "window"))),
            queries.map(|queries| format!("{} queries each", number(queries / load.steady_mean))),
        ],
    );
    let dips: Vec<_> = report.dips.iter().filter(|dip| dip.end_s > load.start_s).cloned().collect();
    let sketch = crate::views::sketch(load, &dips, SPARKLINE_WIDTH);
    let top = sketch.iter().flatten().copied().fold(0.0, f64::max);
    if load.windows > 1 {
        grid.row(cells!["", Cell::sparkline(&sketch, top)]);
    }
    let warm_up = format!(
        "{} left out of what follows; {} after it",
        clock(load.warm_up_s),
        rate(load.steady_mean, &load.unit)
    );
    let settles = (load.settles_s > load.warm_up_s)
        .then(|| format!("the run takes {} to settle", clock(load.settles_s)));
    line(&mut grid, "warm-up", vec![(load.warm_up_s > 0.0).then_some(warm_up), settles]);
    let changes = load.level_changes.iter().map(|change| Some(findings::level_change(change, &load.unit)));
    line(&mut grid, "level", changes.collect());
    let lost =
        format!("{} of the work; {} outside them", percent(load.lost_in_dips), rate(load.level, &load.unit));
    line(&mut grid, "lost in dips", vec![(load.lost_in_dips > 0.0).then_some(lost)]);
    let (of_all, of_each): (Vec<_>, Vec<_>) =
        percentiles::lines(load).into_iter().partition(|(operation, _)| operation.is_none());
    let mean = load.mean_latency_s.map(|seconds| format!("mean {}", duration(seconds)));
    line(&mut grid, "latency", vec![mean, of_all.into_iter().next().map(|(_, figures)| figures)]);
    for (operation, figures) in of_each {
        line(&mut grid, &format!("{} latency", operation.unwrap_or_default()), vec![Some(figures)]);
    }
    line(
        &mut grid,
        "errors",
        vec![load.errors_per_s.filter(|errors| *errors > 0.0).map(|errors| format!("{}/s", number(errors)))],
    );
    if let Some(Steadiness { variation, dips, dead_s, .. }) = load.steadiness {
        line(
            &mut grid,
            "steadiness",
            vec![
                Some(format!("windows vary by {}", percent(variation))),
                Some(if dips > 0.0 { counted(dips as usize, "dip") } else { "no dips".into() }),
                (dead_s > 0.0).then(|| {
                    format!(
                        "{} dead {}",
                        seconds(dead_s),
                        if seconds(dead_s) == "1" { "second" } else { "seconds" }
                    )
                }),
            ],
        );
    }
    line(
        &mut grid,
        "also counted",
        report
            .beside
            .iter()
            .map(|run| Some(format!("{} by {}", rate(run.mean, &run.unit), run.name)))
            .collect(),
    );
    grid
}

/// A plain number of seconds, to a tenth.
pub(super) fn seconds(value: f64) -> String {
    ((value * 10.0).round() / 10.0).to_string()
}

fn add_moments(page: &mut Page, heading: &str, moments: &[Moment], detail: Detail) {
    let mut grid = Grid::plain(&[">at", ""]);
    let shown = moments.len().min(detail.rows(10));
    for moment in &moments[..shown] {
        grid.row(cells![clock(moment.at_s), shortened(&moment.text, 400)]);
    }
    page.section(heading).table(grid).texts(more(moments.len(), shown, "line"));
}

fn add_correlated(page: &mut Page, correlated: &[Correlated], detail: Detail) {
    let mut grid = Grid::new(&["", ">r", ">usual", ">when slow", "moves"]);
    for metric in correlated.iter().take(detail.rows(5)) {
        let timing = match metric.lead_s {
            0.0 => String::new(),
            ..0.0 => format!("{} later", clock(-metric.lead_s)),
            _ => format!("{} earlier", clock(metric.lead_s)),
        };
        let [usual, when_slow] =
            [metric.usual, metric.when_slow].map(|value| figures::with_unit(value, metric.unit));
        grid.row(cells![&metric.label, number(metric.correlation), usual, when_slow, timing]);
    }
    page.section("What moves with throughput").table(grid);
}

fn add_limits(page: &mut Page, report: &Report, detail: Detail) {
    let shown = report
        .host
        .iter()
        .flat_map(|section| &section.figures)
        .filter(|it| it.headline || detail == Detail::Full);
    let from_log =
        report.ticks.is_empty().then_some("the host: this is a benchmark's log, which holds throughput only");
    let symbols = report.profile.iter().flat_map(words::symbol_advice);
    let missing = page.folded("Not measured");
    missing
        .bullets(Tone::Plain, from_log)
        .bullets(Tone::Plain, figures::missing(report.collectors.values(), shown));
    missing.bullets(Tone::Plain, symbols);
    page.folded("Method")
        .bullets(Tone::Faint, report.budget.iter().flat_map(|budget| &budget.methods).map(words::method));
}
