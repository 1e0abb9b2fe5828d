//! A page as terminal text.

use super::{Block, Cell, Grid, Page, Tone, printable};
use anstyle::{AnsiColor, Style};
use textwrap::core::display_width;
use textwrap::{Options, WordSplitter};

const INDENT: usize = 2;
const GUTTER: usize = 2;
/// A column of text is not squeezed below this.
const NARROWEST: usize = 18;
/// No line ends between a number and one of these.
const UNITS: [&str; 13] = ["ns", "µs", "ms", "s", "B", "kB", "MB", "GB", "KiB", "MiB", "GiB", "tps", "qps"];
const TIE: char = '\u{a0}';

#[derive(Clone, Copy, Debug)]
pub struct Terminal {
    pub width: usize,
    pub colour: bool,
}

impl Default for Terminal {
    fn default() -> Self {
        Self { width: 80, colour: false }
    }
}

impl Page {
    pub fn for_terminal(&self, terminal: Terminal) -> String {
        let mut writer = Writer { terminal, out: String::new() };
        for section in self.filled_sections() {
            if !writer.out.is_empty() {
                writer.out.push('\n');
            }
            if let Some(heading) = &section.heading {
                writer.wrapped(&Tone::Strong.of(heading), 0, "", "");
            }
            let indent = if section.heading.is_some() { INDENT } else { 0 };
            for (number, block) in section.blocks.iter().enumerate() {
                match block {
                    Block::Text(text) => writer.wrapped(text, indent, "", ""),
                    Block::Bullets(items, tone) => {
                        items.iter().for_each(|item| writer.wrapped(&tone.of(item), indent, "- ", "  "));
                    }
                    Block::Table(grid) => {
                        if number > 0 {
                            writer.out.push('\n');
                        }
                        writer.table(grid, indent);
                    }
                }
            }
        }
        writer.out
    }
}

struct Writer {
    terminal: Terminal,
    out: String,
}

impl Writer {
    fn wrapped(&mut self, cell: &Cell, indent: usize, first: &str, later: &str) {
        let room = self.terminal.width.saturating_sub(indent + later.len());
        for (number, line) in wrap(&cell.text, room).iter().enumerate() {
            let lead = if number == 0 { first } else { later };
            self.out += &format!("{:indent$}{lead}{}\n", "", self.painted(line, cell.tone));
        }
    }

    fn painted(&self, text: &str, tone: Tone) -> String {
        let style = match tone {
            _ if !self.terminal.colour || text.is_empty() => Style::new(),
            Tone::Plain => Style::new(),
            Tone::Strong => Style::new().bold(),
            Tone::Faint => Style::new().dimmed(),
            Tone::Good => AnsiColor::Green.on_default().bold(),
            Tone::Bad => AnsiColor::Red.on_default().bold(),
            Tone::Warning => AnsiColor::Yellow.on_default(),
        };
        format!("{style}{text}{style:#}")
    }

    /// Columns that do not fit go on in another table below, beside the first column again.
    fn table(&mut self, grid: &Grid, indent: usize) {
        let room = self.terminal.width.saturating_sub(indent);
        let used = grid.used_columns();
        let Some((first, mut rest)) = used.split_first() else { return };
        let mut is_first_part = true;
        while is_first_part || !rest.is_empty() {
            let columns = |count: usize| [&[*first], &rest[..count]].concat();
            let fits = |count: &usize| span(&widths(grid, &columns(*count), room)) <= room;
            let count = (1..=rest.len()).take_while(fits).last().unwrap_or(rest.len().min(1));
            if !is_first_part {
                self.out.push('\n');
            }
            self.table_part(grid, &columns(count), indent, is_first_part);
            (rest, is_first_part) = (&rest[count..], false);
        }
    }

    fn table_part(&mut self, grid: &Grid, columns: &[usize], indent: usize, with_details: bool) {
        let widths = widths(grid, columns, self.terminal.width.saturating_sub(indent));
        let layout: Vec<_> =
            columns.iter().zip(&widths).map(|(at, width)| (*at, *width, grid.right_aligned[*at])).collect();
        if grid.needs_headings && columns.iter().any(|column| !grid.headings[*column].is_empty()) {
            let headings: Vec<Cell> = grid.headings.iter().map(|heading| Tone::Faint.of(heading)).collect();
            self.row(&headings, &layout, indent);
        }
        for row in &grid.rows {
            self.row(&row.cells, &layout, indent);
            for detail in row.details.iter().filter(|_| with_details) {
                self.wrapped(detail, indent + 2, "· ", "  ");
            }
        }
    }

    /// `layout` holds each column's number and width, and whether it is aligned to the right.
    fn row(&mut self, cells: &[Cell], layout: &[(usize, usize, bool)], indent: usize) {
        let texts: Vec<_> =
            layout.iter().map(|(column, width, _)| wrap(&cells[*column].text, *width)).collect();
        for number in 0..texts.iter().map(Vec::len).max().unwrap_or(0) {
            let mut line = " ".repeat(indent);
            for (lines, (column, width, is_right)) in texts.iter().zip(layout) {
                let text = lines.get(number).map_or("", String::as_str);
                let padding = width.saturating_sub(display_width(text));
                let (before, after) = if *is_right { (padding, GUTTER) } else { (0, padding + GUTTER) };
                line += &format!("{:before$}{}{:after$}", "", self.painted(text, cells[*column].tone), "");
            }
            self.out += line.trim_end();
            self.out.push('\n');
        }
    }
}

fn wrap(text: &str, width: usize) -> Vec<String> {
    let options = Options::new(width.max(1)).word_splitter(WordSplitter::NoHyphenation);
    let text = printable(text);
    let mut words = text.split(' ');
    let mut tied = words.next().unwrap_or_default().to_owned();
    for word in words {
        let is_unit = UNITS.contains(&word.trim_end_matches([',', '.', ';', ':', ')']));
        tied.push(if is_unit && tied.ends_with(|last: char| last.is_ascii_digit()) { TIE } else { ' ' });
        tied += word;
    }
    textwrap::wrap(&tied, options).into_iter().map(|line| line.replace(TIE, " ")).collect()
}

fn span(widths: &[usize]) -> usize {
    widths.iter().sum::<usize>() + GUTTER * widths.len().saturating_sub(1)
}

/// Natural widths, with the widest columns of text squeezed until the table fits.
fn widths(grid: &Grid, columns: &[usize], room: usize) -> Vec<usize> {
    let natural = |column: &usize| {
        let texts = grid
            .rows
            .iter()
            .map(|row| &row.cells[*column].text)
            .chain(grid.needs_headings.then_some(&grid.headings[*column]));
        texts.map(|text| display_width(&printable(text))).max().unwrap_or(0).min(room)
    };
    let mut widths: Vec<usize> = columns.iter().map(natural).collect();
    while span(&widths) > room {
        let texts = widths.iter_mut().zip(columns).filter(|(_, column)| !grid.right_aligned[**column]);
        match texts.map(|(width, _)| width).max() {
            Some(widest) if *widest > NARROWEST => *widest -= 1,
            _ => break,
        }
    }
    widths
}
