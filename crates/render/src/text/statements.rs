//! Time by statement, the other sessions, and who blocked whom.

use super::{Detail, more};
use crate::page::{Grid, Page, Row, Tone, Topic, cells};
use crate::units::{amount, duration, percent, shortened, signed};
use crate::words;
use hostprof_analyze::causes::{Explanation, Presence, StatementChange};
use hostprof_analyze::threads::{Profile, RECORDER, StatementTime};

/// A statement with less than this share of the time, or of the change, gets no row.
const LEAST_SHARE: f64 = 0.01;
/// A smaller part of a statement's time goes unmentioned.
const LEAST_PART: f64 = 0.1;
const USUAL_LENGTH: usize = 120;

fn text(statement: &str, detail: Detail) -> String {
    shortened(statement, if detail == Detail::Full { usize::MAX } else { USUAL_LENGTH })
}

/// The load's statements, as parts of the time of one unit of work.
pub fn add_breakdown(page: &mut Page, budget: &Explanation, detail: Detail) {
    let Some(statements) = &budget.statements else { return };
    let format = |value| amount(budget.measure, value);
    let mut grid = Grid::plain(&[">time", ">share", "statement"]);
    let large = statements.changes.iter().filter(|it| detail == Detail::Full || it.share >= LEAST_SHARE);
    let shown = Vec::from_iter(large.take(detail.rows(8)));
    for statement in &shown {
        let row = grid.row(cells![
            format(statement.after),
            percent(statement.share),
            text(&statement.text, detail)
        ]);
        add_details(row, statement, detail, &format);
    }
    let between = (statements.between >= LEAST_SHARE * budget.after).then(|| {
        format!(
            "The server spends another {} between statements, as in reading requests.",
            format(statements.between)
        )
    });
    page.section("By statement (sampled)")
        .about(Topic::Statements)
        .table(grid)
        .texts(between.map(|text| Tone::Faint.of(text)))
        .texts(more(statements.changes.len(), shown.len(), "statement").filter(|_| detail > Detail::Summary));
}

/// `differs` says that the two sides differ by more than chance.
pub fn add_changes(page: &mut Page, explanation: &Explanation, differs: bool, detail: Detail) {
    let Some(statements) = &explanation.statements else { return };
    let format = |value| amount(explanation.measure, value);
    let change = |value| signed(value, format);
    let least = LEAST_SHARE * explanation.before.max(explanation.after);
    let is_notable = |it: &&StatementChange| it.is_beyond_noise() && it.change.abs() >= least;
    let notable = statements.changes.iter().filter(|it| detail == Detail::Full || is_notable(it));
    let shown = Vec::from_iter(notable.take(detail.rows(if statements.changed_alike { 3 } else { 5 })));
    let mut grid = Grid::plain(&[">change", ">share", "before → after", "statement"]);
    for statement in &shown {
        let sides = match statement.presence {
            Presence::Both => format!("{} → {}", format(statement.before), format(statement.after)),
            Presence::New => "new".into(),
            Presence::Gone => "gone".into(),
        };
        // A share of a change that may be chance says nothing.
        let share = statement.share_of_growth.filter(|_| differs).map(percent).unwrap_or_default();
        let row = grid.row(cells![change(statement.change), share, sides, text(&statement.text, detail)]);
        add_details(row, statement, detail, &change);
    }
    let alike = statements
        .changed_alike
        .then_some("All statements changed in about the same proportion, so none stands out.");
    let none = (shown.is_empty() && alike.is_none() && !statements.changes.is_empty())
        .then_some("No statement changed by more than the error of sampling.");
    let between = (statements.between.abs() >= LEAST_PART * (explanation.after - explanation.before).abs()
        && differs)
        .then(|| {
            format!(
                "Between statements, as in connecting and reading requests: {}.",
                change(statements.between)
            )
        });
    let heading = "By statement (sampled)";
    let section = if differs { page.section(heading) } else { page.folded(heading) };
    section.about(Topic::Statements).texts(alike.or(none)).table(grid).texts(between);
}

fn add_details(row: &mut Row, statement: &StatementChange, detail: Detail, format: &dyn Fn(f64) -> String) {
    let is_large = |part: f64| part / statement.change >= LEAST_PART;
    let causes = statement.main_causes().into_iter().filter(|(_, part)| is_large(*part));
    let causes = Vec::from_iter(causes.map(|(cause, part)| format!("{} {}", cause.name(), format(part))));
    let locks = statement.locks.iter().filter(|(_, part)| is_large(**part));
    let locks = Vec::from_iter(locks.map(|(lock, _)| lock.as_str()));
    let locks = if locks.is_empty() { String::new() } else { format!("; waits on {}", locks.join(", ")) };
    let sender = if statement.load { "" } else { "; sent by another session, while the load waited" };
    if detail > Detail::Summary {
        row.detail(format!("{}{locks}{sender}", causes.join(", ")));
    }
    for end in statement.ends.iter().filter(|end| end.share >= LEAST_PART).take(detail.rows(3)) {
        row.detail(format!("{} of it after {}", percent(end.share), text(&end.after, detail)));
    }
}

/// Their time is no part of a transaction's.
pub fn add_other_sessions(page: &mut Page, heading: &str, profile: &Profile, detail: Detail) {
    let is_notable = |it: &&StatementTime| {
        detail == Detail::Full
            || it.seconds >= LEAST_SHARE * profile.seconds && it.client.as_deref() != Some(RECORDER)
    };
    let others = Vec::from_iter(profile.statements.iter().filter(|it| !it.load).filter(is_notable));
    let mut grid = Grid::new(&["client", ">time", "mostly", "statement"]);
    let shown = others.len().min(detail.rows(5));
    for other in &others[..shown] {
        let class = other.classes.iter().max_by(|one, other| one.1.total_cmp(other.1));
        grid.row(cells![
            other.client.as_deref().unwrap_or("the server"),
            duration(other.seconds),
            class.map_or("", |(class, _)| class.name()),
            text(&other.text, detail)
        ]);
    }
    page.folded(heading).table(grid).texts(more(others.len(), shown, "statement"));
}

pub fn add_blockers(page: &mut Page, profile: &Profile, detail: Detail) {
    let least_s = if detail == Detail::Full { 0.0 } else { LEAST_SHARE * profile.seconds };
    let mut grid = Grid::plain(&[">time", "wait"]);
    for blocked in profile.blocked.iter().filter(|it| it.seconds >= least_s).take(detail.rows(5)) {
        grid.row(cells![duration(blocked.seconds), words::waiter(blocked)])
            .detail(words::blocker(&blocked.blocker));
    }
    page.folded("Who blocked the load (sampled)").table(grid);
}
