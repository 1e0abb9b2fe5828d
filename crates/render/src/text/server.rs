//! The server's own counters and indexes.

use super::figures::growth;
use super::{Detail, listed, more};
use crate::page::{Grid, Page, Tone, Topic, cells};
use crate::units::{number, short_unit, shortened};
use hostprof_analyze::results::Report;
use hostprof_analyze::server::{CounterChange, IndexChange, Presence, ServerDiff};

const LONGEST_NAME: usize = 70;
/// Of the tables or commands that one counter has.
const MOST_SUBJECTS: usize = 3;

/// `rows read by full scans: orders`, or the server's own name for it.
fn label(name: &str, subject: &str, words: Option<&str>) -> String {
    let subject = if subject.is_empty() { String::new() } else { format!(": {subject}") };
    shortened(&format!("{}{subject}", words.unwrap_or(name)), LONGEST_NAME)
}

/// A sentence's worth on what the server did more of in a dip.
pub fn surges(changes: &[CounterChange]) -> Option<String> {
    let each = changes.iter().take(3).map(|it| {
        let per = if it.is_level { "" } else { "/s" };
        format!(
            "{} {} → {}{per}",
            label(&it.name, &it.subject, it.words),
            number(it.before),
            number(it.after)
        )
    });
    (!changes.is_empty()).then(|| format!("the server counted more: {}", Vec::from_iter(each).join("; ")))
}

/// `differs` says that the runs do, and so that this belongs near the top.
pub fn add_changes(page: &mut Page, server: &ServerDiff, unit: Option<&str>, differs: bool, detail: Detail) {
    add_index_changes(page, "Indexes that differ", &server.indexes, detail);
    let shown = server.counters.len().min(detail.rows(6));
    let mut grid = Grid::new(&["", ">before", ">after", ">change", "counter"]);
    for it in &server.counters[..shown] {
        let per = match unit {
            _ if it.is_level => String::new(),
            Some(unit) if it.is_per_op => format!("/{}", short_unit(unit)),
            _ => "/s".into(),
        };
        let [before, after] = [it.before, it.after].map(|value| format!("{}{per}", number(value)));
        let change = if it.before > 0.0 { growth(it.after / it.before - 1.0) } else { "new".into() };
        let name = Tone::Faint.of(it.words.map(|_| shortened(&it.name, LONGEST_NAME)).unwrap_or_default());
        grid.row(cells![label(&it.name, &it.subject, it.words), before, after, change, name]);
    }
    let heading = "Server counters that changed";
    let section = if differs { page.section(heading).about(Topic::Lead) } else { page.folded(heading) };
    section.table(grid).texts(more(server.counters.len(), shown, "counter"));
}

/// So that no list of differences is taken for a list of all that differs.
pub fn unread(server: &ServerDiff) -> Option<String> {
    let sides = |before, after| {
        Vec::from_iter([("before", before), ("after", after)].into_iter().filter(|it| it.1).map(|it| it.0))
    };
    let (what, sides) = match sides(server.lacks_settings.before, server.lacks_settings.after) {
        none if none.is_empty() => {
            ("counters", sides(server.lacks_counters.before, server.lacks_counters.after))
        }
        some => ("settings and counters", some),
    };
    (!sides.is_empty()).then(|| {
        format!(
            "The server's own {what} were not read {}, so they may differ; `record --server URL` reads them.",
            listed(&sides)
        )
    })
}

fn add_index_changes(page: &mut Page, heading: &str, changes: &[IndexChange], detail: Detail) {
    let shown = changes.len().min(detail.rows(6));
    let mut grid = Grid::plain(&["", "index", "on"]);
    for IndexChange { change, name, table, columns } in &changes[..shown] {
        let change = if *change == Presence::Gone { "gone" } else { "new" };
        grid.row(cells![Tone::Strong.of(change), shortened(name, LONGEST_NAME), on(table, columns)]);
    }
    page.section(heading).about(Topic::Lead).table(grid).texts(more(changes.len(), shown, "line"));
}

fn on(table: &str, columns: &[String]) -> String {
    shortened(&format!("{table} ({})", columns.join(", ")), 2 * LONGEST_NAME)
}

pub fn add_figures(page: &mut Page, report: &Report, unit: Option<&str>, detail: Detail) {
    add_index_changes(page, "Indexes that changed during the run", &report.index_changes, detail);
    let each = format!(">per {}", short_unit(unit.unwrap_or("operations")));
    let mut grid = Grid::new(&["", ">mean", &each, "counter"]);
    let known = report
        .counters
        .chunk_by(|a, b| a.name == b.name)
        .flat_map(|same| same.iter().take(detail.rows(MOST_SUBJECTS)));
    let shown = Vec::from_iter(known.filter(|it| it.words.is_some() || detail == Detail::Full));
    for it in &shown {
        let mean = it.level.map(number).or(it.per_second.map(|rate| format!("{}/s", number(rate))));
        let name = Tone::Faint.of(it.words.map(|_| shortened(&it.name, LONGEST_NAME)).unwrap_or_default());
        grid.row(cells![
            label(&it.name, &it.subject, it.words),
            mean.unwrap_or_default(),
            it.per_op.map(number).unwrap_or_default(),
            name
        ]);
    }
    page.folded("Server counters").table(grid).texts(more(report.counters.len(), shown.len(), "counter"));
    let mut grid = Grid::plain(&["index", "on"]);
    for index in report.indexes.iter().flatten().filter(|_| detail == Detail::Full) {
        grid.row(cells![shortened(&index.name, LONGEST_NAME), on(&index.table, &index.columns)]);
    }
    page.folded("Indexes").table(grid);
}
