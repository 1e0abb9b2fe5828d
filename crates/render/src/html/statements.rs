//! Statements: those of a dip, and the list in which the script draws each one's flame graph.

use super::links::Links;
use crate::page::html::escaped;
use crate::units::{amount, signed};
use crate::views::StatementView;
use hostprof_analyze::budget::Measure;
use hostprof_analyze::causes::StatementChange;

/// A statement with less than this share of a dip gets no line.
const LEAST_SHARE: f64 = 0.05;

pub fn stacks(statements: &[StatementView]) -> String {
    let items = statements.iter().enumerate().filter(|(_, it)| it.flame.is_some()).map(|(place, it)| {
        let sender = if it.load { "" } else { " <span class=\"faint\">(not the load's)</span>" };
        let text = escaped(it.text);
        format!("<details id=\"statement-{place}\"><summary><code>{text}</code>{sender}</summary></details>")
    });
    match items.collect::<String>() {
        none if none.is_empty() => none,
        items => format!("<div id=\"statement-stacks\"><h3>The stacks of each statement</h3>{items}</div>"),
    }
}

pub fn of_dip(measure: Measure, statements: &[StatementChange], links: &Links) -> String {
    let large = statements.iter().filter(|it| it.is_beyond_noise() && it.share >= LEAST_SHARE);
    let items = large.map(|statement| {
        let change = signed(statement.change, |value| amount(measure, value));
        let cause = statement.main_causes().first().map(|(cause, _)| format!(", mostly {}", cause.name()));
        let text = format!("<code>{}</code>", escaped(&statement.text));
        let text =
            links.statement(&statement.text).map_or(text.clone(), |link| format!("<a {link}>{text}</a>"));
        format!("<li><b>{change}</b>{}: {text}</li>", cause.unwrap_or_default())
    });
    match items.collect::<String>() {
        none if none.is_empty() => none,
        items => format!("<h3>By statement (sampled)</h3><ul>{items}</ul>"),
    }
}
