//! A page's sections as HTML, for the HTML report to arrange among its charts.

use super::code::split_code;
use super::{Block, Cell, Drawing, Grid, Page, Tone, Topic, printable};

/// A cell with more characters than this may wrap.
const LONGEST_UNBROKEN: usize = 22;
/// A table of more characters than one of these is too wide for a laptop, a tablet or a phone.
const WIDTHS: [(usize, &str); 3] = [(140, "widest"), (84, "wider"), (42, "wide")];

/// Gives the attributes of a link for a text that the page has a chart or the like for.
pub(crate) type Link<'a> = &'a dyn Fn(&str) -> Option<String>;

pub(crate) struct HtmlSection {
    /// Plain text.
    pub heading: Option<String>,
    pub folded: bool,
    pub topic: Topic,
    pub body: String,
}

impl Page {
    /// `to_charts` is given on a page that has charts, and so needs no sparklines.
    pub(crate) fn html_sections(&self, to_charts: Option<Link>) -> Vec<HtmlSection> {
        let sections = self.filled_sections().map(|section| HtmlSection {
            heading: section.heading.clone(),
            folded: section.folded,
            topic: section.topic,
            body: section.blocks.iter().map(|it| block(it, to_charts)).collect(),
        });
        sections.collect()
    }

    /// The first line or heading.
    pub(crate) fn title(&self) -> &str {
        let first = self.filled_sections().next();
        first.map_or("", |section| match (&section.heading, &section.blocks[0]) {
            (Some(heading), _) => heading,
            (None, Block::Text(text)) => &text.text,
            _ => "",
        })
    }
}

/// Safe between tags and inside a quoted attribute.
pub(crate) fn escaped(text: &str) -> String {
    printable(text).replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('"', "&quot;")
}

/// As [`escaped`], with the commands between backticks set as code.
pub(crate) fn prose(text: &str) -> String {
    let parts = split_code(text).into_iter().map(|(part, is_code)| match is_code {
        true => format!("<code>{}</code>", escaped(part)),
        false => escaped(part),
    });
    parts.collect()
}

fn block(block: &Block, to_charts: Option<Link>) -> String {
    match block {
        Block::Text(text) => format!("<p{}>{}</p>", class(text.tone, ""), prose(&text.text)),
        Block::Bullets(items, tone) => {
            let items: String = items.iter().map(|item| format!("<li>{}</li>", prose(item))).collect();
            format!("<ul{}>{items}</ul>", class(*tone, ""))
        }
        Block::Table(grid) => table(grid, to_charts),
    }
}

fn class(tone: Tone, other: &str) -> String {
    let tone = match tone {
        Tone::Plain => "",
        Tone::Strong => "strong",
        Tone::Faint => "faint",
        Tone::Good => "good",
        Tone::Bad => "bad",
        Tone::Warning => "warning",
    };
    match format!("{tone} {other}").trim() {
        "" => String::new(),
        names => format!(" class=\"{names}\""),
    }
}

fn table(grid: &Grid, to_charts: Option<Link>) -> String {
    let is_sparkline = |cell: &Cell| matches!(cell.drawing, Some(Drawing::Sparkline(_)));
    let rows = Vec::from_iter(
        grid.rows.iter().filter(|row| to_charts.is_none() || !row.cells.iter().any(is_sparkline)),
    );
    if rows.is_empty() {
        return String::new();
    }
    let columns = grid.used_columns();
    let content = |cell: &Cell| match (&cell.drawing, to_charts.and_then(|link| link(&cell.text))) {
        (Some(drawing), _) => drawn(drawing),
        (_, Some(link)) => format!("<a {link}>{}</a>", prose(&cell.text)),
        _ => prose(&cell.text),
    };
    let length = |text: &str| text.chars().count();
    let cell = |tag: &str, cell: &Cell, column: usize| {
        let kind = match grid.right_aligned[column] {
            true => "number",
            false if length(&cell.text) > LONGEST_UNBROKEN => "wraps",
            false => "",
        };
        // A narrow screen has no row of headings, and shows each cell's beside it.
        let heading =
            Some(&grid.headings[column]).filter(|it| grid.needs_headings && tag == "td" && !it.is_empty());
        let heading = heading.map(|it| format!(" data-heading=\"{}\"", escaped(it))).unwrap_or_default();
        format!("<{tag}{}{heading}>{}</{tag}>", class(cell.tone, kind), content(cell))
    };
    let least_width = |column: &usize| {
        let texts = rows.iter().map(|row| &row.cells[*column].text).chain([&grid.headings[*column]]);
        let longest = texts.map(|text| length(text)).max().unwrap_or(0);
        2 + if grid.right_aligned[*column] { longest } else { longest.min(LONGEST_UNBROKEN) }
    };
    let width: usize = columns.iter().map(least_width).sum();
    let width = WIDTHS.into_iter().find(|(most, _)| width > *most).map_or("", |(_, name)| name);
    let mut html = format!("<div class=\"scroll\"><table{}>", class(Tone::Plain, width));
    if grid.headings.iter().any(|heading| !heading.is_empty()) {
        let headings = columns.iter().map(|column| cell("th", &Cell::from(&grid.headings[*column]), *column));
        html += &format!("<tr class=\"headings\">{}</tr>", headings.collect::<String>());
    }
    for row in rows {
        let cells: String = columns.iter().map(|column| cell("td", &row.cells[*column], *column)).collect();
        html += &format!("<tr>{cells}</tr>");
        for detail in &row.details {
            let (class, text) = (class(detail.tone, ""), content(detail));
            html +=
                &format!("<tr class=\"detail\"><td colspan=\"{}\"{class}>{text}</td></tr>", columns.len());
        }
    }
    html + "</table></div>"
}

fn drawn(drawing: &Drawing) -> String {
    match drawing {
        Drawing::Bar(columns) => format!("<i class=\"bar\" style=\"width:{columns:.2}ch\"></i>"),
        Drawing::Sparkline(shares) => {
            let bars = shares.iter().enumerate().filter_map(|(step, share)| {
                Some(format!("M{step} 1h1v-{:.3}h-1z", (*share)?.clamp(0.03, 1.0)))
            });
            format!(
                "<svg class=\"spark\" viewBox=\"0 0 {} 1\" preserveAspectRatio=\"none\"><path d=\"{}\"/></svg>",
                shares.len(),
                bars.collect::<String>()
            )
        }
    }
}
