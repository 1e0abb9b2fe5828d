//! A page's sections as HTML, for the HTML report to arrange among its charts.

use super::{Block, Cell, Drawing, Grid, Page, Tone, Topic, printable};

pub(crate) struct HtmlSection {
    /// Plain text.
    pub heading: Option<String>,
    pub folded: bool,
    pub topic: Topic,
    pub body: String,
}

impl Page {
    /// A page that `has_charts` needs no sparklines.
    pub(crate) fn html_sections(&self, has_charts: bool) -> Vec<HtmlSection> {
        let sections = self.filled_sections().map(|section| HtmlSection {
            heading: section.heading.clone(),
            folded: section.folded,
            topic: section.topic,
            body: section.blocks.iter().map(|it| block(it, has_charts)).collect(),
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

fn block(block: &Block, has_charts: bool) -> String {
    match block {
        Block::Text(text) => format!("<p{}>{}</p>", class(text.tone, ""), escaped(&text.text)),
        Block::Bullets(items, tone) => {
            let items: String = items.iter().map(|item| format!("<li>{}</li>", escaped(item))).collect();
            format!("<ul{}>{items}</ul>", class(*tone, ""))
        }
        Block::Table(grid) => table(grid, has_charts),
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

fn table(grid: &Grid, has_charts: bool) -> String {
    let is_sparkline = |cell: &Cell| matches!(cell.drawing, Some(Drawing::Sparkline(_)));
    let rows =
        Vec::from_iter(grid.rows.iter().filter(|row| !has_charts || !row.cells.iter().any(is_sparkline)));
    if rows.is_empty() {
        return String::new();
    }
    let columns = grid.used_columns();
    let cell = |tag: &str, cell: &Cell, column: usize| {
        let class = class(cell.tone, if grid.right_aligned[column] { "number" } else { "" });
        let content = cell.drawing.as_ref().map_or_else(|| escaped(&cell.text), drawn);
        format!("<{tag}{class}>{content}</{tag}>")
    };
    let mut html = String::from("<div class=\"scroll\"><table>");
    if grid.headings.iter().any(|heading| !heading.is_empty()) {
        let headings = columns.iter().map(|column| cell("th", &Cell::from(&grid.headings[*column]), *column));
        html += &format!("<tr>{}</tr>", headings.collect::<String>());
    }
    for row in rows {
        let cells: String = columns.iter().map(|column| cell("td", &row.cells[*column], *column)).collect();
        html += &format!("<tr>{cells}</tr>");
        for detail in &row.details {
            let (class, text) = (class(detail.tone, ""), escaped(&detail.text));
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
