//! A page as GitHub's Markdown.

use super::code::split_code;
use super::{Block, Cell, Drawing, Grid, Page, Tone, printable};

impl Page {
    pub fn markdown(&self) -> String {
        let mut paragraphs = Vec::new();
        for section in self.filled_sections() {
            paragraphs.extend(section.heading.as_deref().map(|heading| match section.folded {
                true => format!("<details><summary>{}</summary>", html(&printable(heading))),
                false => format!("#### {}", escaped(heading)),
            }));
            paragraphs.extend(section.blocks.iter().map(|block| match block {
                Block::Text(text) => marked(text),
                Block::Bullets(items, _) => {
                    items.iter().map(|item| format!("- {}", prose(item))).collect::<Vec<_>>().join("\n")
                }
                Block::Table(grid) => table(grid),
            }));
            paragraphs.extend(section.folded.then(|| "</details>".to_owned()));
        }
        paragraphs.join("\n\n") + "\n"
    }
}

/// The rows' details follow as a list, where long lines read better than in a cell.
fn table(grid: &Grid) -> String {
    let columns = grid.used_columns();
    let line = |cell: &dyn Fn(usize) -> String| {
        format!("| {} |", Vec::from_iter(columns.iter().map(|column| cell(*column))).join(" | "))
    };
    let mut lines = vec![
        line(&|column| escaped(&grid.headings[column])),
        line(&|column| if grid.right_aligned[column] { "--:" } else { ":--" }.into()),
    ];
    lines.extend(grid.rows.iter().map(|row| line(&|column| marked(&row.cells[column]))));
    for (place, row) in grid.rows.iter().filter(|row| !row.details.is_empty()).enumerate() {
        lines.push(format!("{}- {}", if place == 0 { "\n" } else { "" }, marked(&row.cells[0])));
        lines.extend(row.details.iter().map(|detail| format!("  - {}", marked(detail))));
    }
    lines.join("\n")
}

fn marked(cell: &Cell) -> String {
    let text = prose(cell.text.trim());
    match cell.tone {
        _ if matches!(cell.drawing, Some(Drawing::Sparkline(_))) => format!("`{}`", cell.text),
        Tone::Strong | Tone::Good | Tone::Bad if !text.is_empty() => format!("**{text}**"),
        Tone::Strong | Tone::Good | Tone::Bad | Tone::Plain | Tone::Faint | Tone::Warning => text,
    }
}

/// Markdown cannot escape anything within code, so only a command that needs no escapes becomes code.
fn prose(text: &str) -> String {
    let is_plain = |part: &str| part.chars().all(|it| it.is_ascii_alphanumeric() || " -_./=:,".contains(it));
    let parts = split_code(text).into_iter().map(|(part, is_code)| match is_code {
        true if is_plain(part) => format!("`{part}`"),
        true => escaped(&format!("`{part}`")),
        false => escaped(part),
    });
    parts.collect()
}

/// An underscore inside a word means nothing to Markdown, and is left so that names stay readable.
fn escaped(text: &str) -> String {
    let characters: Vec<char> = html(&printable(text)).chars().collect();
    let is_letter =
        |at: Option<usize>| at.and_then(|at| characters.get(at)).is_some_and(|c| c.is_alphanumeric());
    let mut safe = String::new();
    for (at, character) in characters.iter().enumerate() {
        let needs_escape = match character {
            '_' => !(is_letter(at.checked_sub(1)) && is_letter(Some(at + 1))),
            '#' | '-' => at == 0,
            '+' => at == 0 && characters.get(1).is_none_or(|next| *next == ' '),
            ':' => characters.get(at + 1) == Some(&'/'),
            '.' => characters[..at].ends_with(&['w'; 3]),
            _ => "\\`*[]|~$".contains(*character),
        };
        safe.extend(needs_escape.then_some('\\'));
        safe.push(*character);
    }
    safe
}

/// A space of no width keeps GitHub from notifying `@name` or linking `#123`.
fn html(text: &str) -> String {
    let text = text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
    let parts = text.char_indices().map(|(at, character)| {
        let is_reference = character == '#' && text[at + 1..].starts_with(|next: char| next.is_ascii_digit());
        format!("{character}{}", if character == '@' || is_reference { "&ZeroWidthSpace;" } else { "" })
    });
    parts.collect()
}
