//! A page as GitHub's Markdown.

use super::{Block, Cell, Grid, Page, Tone, printable};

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
                    items.iter().map(|item| format!("- {}", escaped(item))).collect::<Vec<_>>().join("\n")
                }
                Block::Table(grid) => table(grid),
            }));
            paragraphs.extend(section.folded.then(|| "</details>".to_owned()));
        }
        paragraphs.join("\n\n") + "\n"
    }
}

/// A row's details go in a last column.
fn table(grid: &Grid) -> String {
    let columns = grid.used_columns();
    let has_details = grid.rows.iter().any(|row| !row.details.is_empty());
    let line = |cell: &dyn Fn(usize) -> String, details: &str| {
        let cells = columns.iter().map(|column| cell(*column)).chain(has_details.then(|| details.into()));
        format!("| {} |", cells.collect::<Vec<_>>().join(" | "))
    };
    let mut lines = vec![
        line(&|column| escaped(&grid.headings[column]), ""),
        line(&|column| if grid.right_aligned[column] { "--:" } else { ":--" }.into(), ":--"),
    ];
    lines.extend(grid.rows.iter().map(|row| {
        let details: Vec<String> = row.details.iter().map(marked).collect();
        line(&|column| marked(&row.cells[column]), &details.join("<br>"))
    }));
    lines.join("\n")
}

fn marked(cell: &Cell) -> String {
    let text = escaped(cell.text.trim());
    match cell.tone {
        Tone::Strong | Tone::Good | Tone::Bad if !text.is_empty() => format!("**{text}**"),
        _ => text,
    }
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
            _ => "\\`*[]|~$".contains(*character),
        };
        safe.extend(needs_escape.then_some('\\'));
        safe.push(*character);
    }
    safe
}

fn html(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
}
