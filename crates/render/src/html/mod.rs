//! Reports, diffs and tables as one HTML file that needs no network.
//!
//! Sentences and tables are those of the text, rearranged. The script draws the charts from the
//! figures in [`Views`], and computes none.

mod dips;
mod document;
mod links;
mod locks;
mod rounds;
mod statements;
mod waterfall;

use crate::Page;
use crate::page::Topic;
use crate::page::html::escaped;
use crate::text::{self, Detail};
use crate::units::rate_unit;
use crate::views::{Flame, Timeline, Views};
use document::Document;
use hostprof_analyze::causes::CauseShare;
use hostprof_analyze::results::{Diff, Dip, DipGroup, Report, Source, Table};
use links::Links;
use serde_json::json;

const STACKS_HELP: &str = "<p class=\"faint\">The time of all the target's threads, background ones too, with callers above \
    what they call. Idle time and the run queue are left out. Kernel functions end in _[k]. \
    Click a frame to zoom, or use the arrow keys and Enter.</p>";
const CAUSES_HELP: &str = "<p class=\"faint\">A cause includes the time spent behind it, as in waiting for \
    another thread's fsync, so it can differ from the class of the same name below.</p>";
const TIME_HELP: &str = "Drag across a chart to zoom, and double-click or double-tap to zoom out. Click a dip for its \
    causes. With the keyboard, the arrows move through a chart, + and − zoom, and Enter opens a dip.";

pub fn report(report: &Report, source: &Source, detail: Detail, how_to_feed: &str) -> String {
    let [page, full] = [detail, Detail::Full].map(|detail| text::report(report, detail, how_to_feed));
    let unit = report.throughput.as_ref().map(|load| load.unit.as_str());
    let (locks, views) = (report.profile.as_ref().map(locks::of_report), Views::of_report(report, source));
    let locks = locks.unwrap_or_default();
    let causes = report.budget.iter().flat_map(|budget| &budget.causes);
    let links = Links::new(&views, &locks.names, causes.chain(causes_of(&report.dips, &report.dip_groups)));
    let causes = report.budget.as_ref().map(|it| waterfall::of_budget(it, &links)).unwrap_or_default();
    Parts { page, full, causes, locks: &locks.html, views: &views, links, unit, sides: &[""], rounds: None }
        .arrange()
}

/// `sources` are those that the diff was made of, before and after.
pub fn diff(diff: &Diff, sources: [&[Source]; 2], detail: Detail) -> String {
    let [page, full] = [detail, Detail::Full].map(|detail| text::diff(diff, detail));
    let unit = diff.outcome.unit.as_deref();
    let (locks, views) = (locks::of_diff(diff), Views::of_diff(diff, sources));
    let explanations = [&diff.level_explanation, &diff.dip_explanations.before, &diff.dip_explanations.after];
    let causes = explanations.into_iter().flatten().flat_map(|explanation| &explanation.causes);
    let runs = diff.before.runs.iter().chain(&diff.after.runs);
    let causes = causes.chain(runs.flat_map(|run| causes_of(&run.dips, &run.dip_groups)));
    let links = Links::new(&views, &locks.names, causes);
    let causes =
        diff.level_explanation.as_ref().map(|it| waterfall::of_change(it, &links)).unwrap_or_default();
    let sides = &["before", "after"];
    let rounds = rounds::plot(&diff.outcome);
    Parts { page, full, causes, locks: &locks.html, views: &views, links, unit, sides, rounds }.arrange()
}

fn causes_of<'a>(dips: &'a [Dip], groups: &'a [DipGroup]) -> impl Iterator<Item = &'a CauseShare> {
    dips.iter().flat_map(|dip| &dip.causes).chain(groups.iter().flat_map(|group| &group.causes))
}

pub fn table(table: &Table, detail: Detail) -> String {
    let page = text::table(table, detail);
    let mut document = Document::new(page.title());
    for (place, section) in page.html_sections(None).iter().enumerate() {
        document.section(section);
        if place == 0 && table.rows.len() > 1 {
            document.push("<div id=\"curves\"></div>");
        }
    }
    let cells = table.cells.iter().map(|cell| {
        let before = cell.base.filter(|_| table.base.is_none());
        json!({"row": cell.row, "column": cell.column, "median": cell.median, "before": before})
    });
    let unit = table.unit.as_deref().map_or("s".into(), rate_unit);
    let cells = Vec::from_iter(cells);
    document.finish(&json!({"curves": {
        "label": table.row_label, "rows": table.rows, "columns": table.columns, "unit": unit, "cells": cells,
    }}))
}

/// Any other page, with no charts.
pub fn page(page: &Page) -> String {
    let mut document = Document::new(page.title());
    page.html_sections(None).iter().for_each(|section| document.section(section));
    document.finish(&json!({}))
}

struct Parts<'a> {
    page: Page,
    /// The same with every row, for the settings.
    full: Page,
    causes: String,
    locks: &'a str,
    views: &'a Views<'a>,
    links: Links<'a>,
    unit: Option<&'a str>,
    sides: &'a [&'a str],
    rounds: Option<String>,
}

#[derive(serde::Serialize)]
struct Charts<'a> {
    sides: &'a [&'a str],
    timeline: &'a Timeline,
    dips: Vec<dips::Drawn<'a>>,
    flames: &'a [Flame],
    statements: Vec<Option<&'a Flame>>,
}

impl Parts<'_> {
    fn arrange(self) -> String {
        let mut document = Document::new(self.page.title());
        let link = |text: &str| self.links.of_text(text);
        let mut full = self.full.html_sections(Some(&link));
        let mut whole = |topic| Some(full.remove(full.iter().position(|it| it.topic == topic)?));
        // Only the text tells of dips that come at a steady beat.
        let has_series = self.views.dips.iter().any(|view| view.dip.group.is_some());
        let (mut rest, mut series) = (Vec::new(), String::new());
        for section in self.page.html_sections(Some(&link)) {
            let heading = section.heading.as_deref().unwrap_or_default();
            match section.topic {
                Topic::Lead => document.section(&section),
                Topic::Statements => document.titled("statements", "Statements", heading, &section.body),
                Topic::Rounds => {
                    let (plot, table) = (self.rounds.as_deref().unwrap_or_default(), &section.body);
                    let html = format!("{plot}<details><summary>As a table</summary>{table}</details>");
                    document.titled("rounds", "Rounds", "Rounds", &html);
                }
                Topic::Causes => {
                    document.titled("causes", "Causes", heading, &format!("{}{CAUSES_HELP}", self.causes))
                }
                Topic::ChangedSettings => {
                    let all = whole(section.topic).map(|it| it.body).unwrap_or_default();
                    document.titled(
                        "settings",
                        "Settings",
                        heading,
                        &format!("<div class=\"long\">{all}</div>"),
                    );
                }
                Topic::Dips if has_series => {
                    series += &format!("<h3>{}</h3>{}", escaped(heading), section.body)
                }
                // These have fuller forms below.
                Topic::Dips | Topic::Locks | Topic::Settings => {}
                Topic::Other => rest.push(section),
            }
        }
        rest.extend(whole(Topic::Settings));

        let notes: String =
            self.views.timeline.notes.iter().map(|note| format!(" {}", escaped(note))).collect();
        let help = format!("<p class=\"faint\">{TIME_HELP}{notes}</p>");
        let dips = dips::list(&self.views.dips, self.sides, self.unit, &self.links);
        document.titled("time", "Over time", "Over time", &format!("{help}<div id=\"timeline\"></div>"));
        if !self.views.dips.is_empty() {
            document.titled("dips", "Dips", "Dips", &(series + &dips));
        }
        if !self.views.flames.is_empty() {
            let statements = statements::stacks(&self.views.statements);
            let html = format!("{STACKS_HELP}<div id=\"flames\"></div>{statements}");
            document.titled("stacks", "Stacks", "Stacks", &html);
        }
        if !self.locks.is_empty() {
            document.titled("locks", "Locks", "Locks", self.locks);
        }
        document.folded("figures", "Figures", &rest);
        let dips = self.views.dips.iter().map(dips::Drawn::of).collect();
        document.finish(&Charts {
            sides: self.sides,
            timeline: &self.views.timeline,
            dips,
            flames: &self.views.flames,
            statements: self.views.statements.iter().map(|it| it.flame.as_ref()).collect(),
        })
    }
}
