//! Two sets of runs.

use super::report::SPARKLINE_WIDTH;
use super::rounds;
use super::{Detail, answer, breaks, causes, dips, disks, figures, findings, listed, more, thread_time};
use super::{server, setup, side_name, statements, tone, verdicts};
use crate::page::{Cell, Grid, Page, Tone, Topic, cells};
use crate::units::{amount, counted, number, percent, rate_unit, shortened, singular};
use crate::words;
use hostprof_analyze::Which;
use hostprof_analyze::host::LOAD;
use hostprof_analyze::results::{Diff, Dip, Ground, Judgement, RunSummary, Side, Verdict};
use hostprof_analyze::throughput::UNNAMED_LOAD;

/// A cause that moved by this share of all the time gets its evidence, whatever the verdict.
const STANDS_OUT: f64 = 0.1;

pub fn diff(diff: &Diff, detail: Detail) -> Page {
    let mut page = Page::default();
    let (outcome, unit) = (&diff.outcome, diff.outcome.unit.as_deref());
    let head = page.untitled();
    head.text(tone(outcome.verdict.judgement()).of(title(diff)))
        .texts(subtitle(diff).map(|text| Tone::Faint.of(text)));
    let answer = answer::diff(diff);
    head.text(Tone::Strong.of(&answer));
    breaks::add_others(head, &outcome.broken, detail);
    add_pairs(&mut page, diff);
    let figures = page.untitled().table(verdicts::figures(outcome, diff.cpu_per_op.as_ref()));
    if let Some(rounds) = &outcome.rounds {
        figures
            .bullets(Tone::Bad, rounds::not_restored(rounds))
            .bullets(Tone::Warning, findings::level_changes(diff));
        page.untitled().about(Topic::Rounds).table(rounds::plot(outcome, rounds));
    } else {
        figures.table(sparklines(diff)).bullets(Tone::Warning, findings::level_changes(diff));
    }
    add_level_causes(&mut page, diff, detail);
    rounds::add_parts(&mut page, diff, detail);
    add_dip_causes(&mut page, diff, detail);
    server::add_changes(&mut page, &diff.server, unit, outcome.verdict.differs(), detail);
    add_companions(&mut page, diff, detail);
    add_settings(&mut page, diff, detail);
    setup::add(&mut page, &[&diff.server.setups.before, &diff.server.setups.after], detail);
    page.section("Warnings").about(Topic::Lead).bullets(Tone::Warning, words::diff_warnings(diff));
    let regression = outcome.regression.zip(findings::regression(outcome)).map(|(it, reason)| {
        match it.ground == Ground::Broken {
            // The reason heads the page.
            true => Tone::Bad.of("The gate fails, since a run is broken."),
            false => (if it.failed { Tone::Bad } else { Tone::Good }).of(reason),
        }
    });
    let unsaid = findings::reading(diff).into_iter().filter(|sentence| !answer.contains(sentence));
    let reading = Vec::from_iter(unsaid.chain(findings::warm_up(outcome))).join(" ");
    page.untitled().texts(regression).text(reading);

    for (name, side) in [("before", &diff.before), ("after", &diff.after)] {
        let lost = |run: &RunSummary| run.dips.iter().map(Dip::lost).sum::<f64>();
        let mut runs: Vec<&RunSummary> = side.runs.iter().collect();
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
                unit,
                if detail == Detail::Full { detail } else { Detail::Summary },
            );
        }
    }
    for (name, side) in [("before", &diff.before), ("after", &diff.after)] {
        let heading = format!("Sessions that are not the load's, {name}");
        side.profiles
            .iter()
            .take(1)
            .for_each(|it| statements::add_other_sessions(&mut page, &heading, it, detail));
    }
    let tables = diff.thread_time.as_ref().map(|changes| thread_time::Tables {
        changes,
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
    if diff.outcome.rounds.is_some() {
        return format!("before → after: {}", diff.outcome.verdict.name());
    }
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
        both(|side| Some(side.runs.first()?.throughput.as_ref()?.name.clone()))
            .filter(|name| name != UNNAMED_LOAD),
    ];
    Some(Vec::from_iter(parts.into_iter().flatten()).join(" under ")).filter(|text| !text.is_empty())
}

fn add_level_causes(page: &mut Page, diff: &Diff, detail: Detail) {
    let (Some(explanation), outcome) = (&diff.level_explanation, &diff.outcome) else { return };
    let verdict = outcome.primary_level.map(|level| level.verdict);
    let differs = verdict.map_or(outcome.broken.is_empty(), Verdict::differs);
    // One cause can grow a lot while another hides it by shrinking.
    let stands_out =
        explanation.causes.first().is_some_and(|it| it.change.abs() >= STANDS_OUT * explanation.before);
    if !differs && !stands_out && outcome.verdict == Verdict::Broken {
        return;
    }
    let with_evidence = if differs { 3 } else { usize::from(stands_out) };
    let style = causes::Style { is_change: true, with_evidence, detail };
    let heading = causes::change_heading(explanation, outcome.unit.as_deref())
        + if outcome.stalls.is_some() { " outside the dips" } else { "" }
        + match verdict {
            _ if differs => "",
            None | Some(Verdict::Broken) => ", for as long as the load ran",
            Some(_) => ", which may be chance",
        };
    let section = if differs { page.section(heading) } else { page.folded(heading) };
    section.about(Topic::Causes).table(causes::grid(explanation.measure, &explanation.causes, style));
    statements::add_changes(page, explanation, differs, detail);
}

/// For the side that loses more in its dips.
fn add_dip_causes(page: &mut Page, diff: &Diff, detail: Detail) {
    let Some(stalls) = diff.outcome.stalls.filter(|stalls| stalls.verdict != Judgement::Same) else { return };
    let (side, lost, explanation) = match stalls.after > stalls.before {
        true => (Which::After, stalls.after, &diff.dip_explanations.after),
        false => (Which::Before, stalls.before, &diff.dip_explanations.before),
    };
    let Some(explanation) = explanation else { return };
    let style = causes::Style { is_change: true, with_evidence: 1, detail };
    page.section(format!(
        "{} loses {} of its work in dips, against the time around them",
        side_name(side),
        percent(lost)
    ))
    .about(Topic::Lead)
    .table(causes::grid(explanation.measure, &explanation.causes, style));
}

/// Every run on one scale.
fn add_companions(page: &mut Page, diff: &Diff, detail: Detail) {
    for companion in &diff.companions {
        let explanation = &companion.explanation;
        let per_unit =
            diff.outcome.unit.as_deref().map(|unit| format!(" per {}", singular(unit))).unwrap_or_default();
        let [before, after] =
            [explanation.before, explanation.after].map(|it| amount(explanation.measure, it));
        let style = causes::Style { is_change: true, with_evidence: 1, detail };
        page.section(format!(
            "{}: its own busy time{per_unit} went from {before} to {after}",
            companion.file
        ))
        .about(Topic::Lead)
        .table(causes::grid(explanation.measure, &explanation.causes, style));
    }
}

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
            lines.push((
                if place == 0 { name } else { "" },
                mean,
                crate::views::sketch(load, &run.dips, SPARKLINE_WIDTH),
            ));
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
    let explained = diff.pairs.iter().find(|pair| pair.explained);
    let which = explained.map(|pair| {
        Tone::Faint.of(format!("The rest is about the one that stands out most: {}.", pair.name))
    });
    page.section(counted(diff.pairs.len(), "test"))
        .about(Topic::Lead)
        .table(verdicts::pairs(&diff.pairs))
        .texts(which);
}

fn add_settings(page: &mut Page, diff: &Diff, detail: Detail) {
    let shown = diff.settings.len().min(detail.rows(6));
    let value = |name: &str, value: &Option<String>| match value.as_deref() {
        None if name.starts_with(LOAD) => "(default)".into(),
        None => "(unset)".into(),
        Some("") => "(empty)".into(),
        Some(value) => shortened(value, detail.rows(100)),
    };
    let mut grid = Grid::plain(&["setting", "before → after"]);
    for setting in &diff.settings[..shown] {
        let tone = if setting.likely { Tone::Strong } else { Tone::Plain };
        grid.row(cells![
            tone.of(&setting.name),
            format!("{} → {}", value(&setting.name, &setting.before), value(&setting.name, &setting.after))
        ]);
    }
    page.section("Settings that differ")
        .about(Topic::ChangedSettings)
        .table(grid)
        .texts(more(diff.settings.len(), shown, "setting"))
        .texts(server::unread(&diff.server).map(|text| Tone::Faint.of(text)));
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
    let symbols = diff.after.profiles.iter().take(1).flat_map(words::symbol_advice);
    page.folded("Not measured")
        .bullets(Tone::Plain, logs)
        .bullets(Tone::Plain, missing)
        .bullets(Tone::Plain, symbols);
    page.folded("Method").bullets(
        Tone::Faint,
        diff.explanation.iter().flat_map(|explanation| &explanation.methods).map(words::method),
    );
}
