//! A page of headings, sentences and tables: laid out once, then written for a terminal or as
//! Markdown. Everything in it is plain text, which each writer makes safe for its medium.

mod code;
pub(crate) mod html;
mod markdown;
mod terminal;

use crate::glyphs;
pub use hostprof_recording::printable;
pub use terminal::Terminal;

#[derive(Default)]
pub struct Page {
    sections: Vec<Section>,
}

#[derive(Default)]
pub(crate) struct Section {
    heading: Option<String>,
    /// Markdown shows only its heading until it is opened.
    folded: bool,
    topic: Topic,
    blocks: Vec<Block>,
}

/// Lets the HTML report place a section, or draw its own form of it.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum Topic {
    /// Belongs above the charts.
    Lead,
    Causes,
    Statements,
    Rounds,
    ChangedSettings,
    Settings,
    Dips,
    Locks,
    #[default]
    Other,
}

enum Block {
    Text(Cell),
    Bullets(Vec<String>, Tone),
    Table(Grid),
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum Tone {
    #[default]
    Plain,
    Strong,
    Faint,
    Good,
    Bad,
    Warning,
}

#[derive(Clone, Default)]
pub(crate) struct Cell {
    text: String,
    tone: Tone,
    drawing: Option<Drawing>,
}

/// What a cell's glyphs stand for.
#[derive(Clone)]
enum Drawing {
    /// So many columns wide.
    Bar(f64),
    /// Shares of the full height.
    Sparkline(Vec<Option<f64>>),
}

impl Cell {
    pub fn bar(fraction: f64, width: usize) -> Self {
        let drawing = Some(Drawing::Bar(fraction.clamp(0.0, 1.0) * width as f64));
        Self { drawing, ..glyphs::bar(fraction, width).into() }
    }

    pub fn sparkline(values: &[Option<f64>], top: f64) -> Self {
        let shares = values.iter().map(|value| Some((*value)? / top.max(f64::MIN_POSITIVE)));
        let drawing = Some(Drawing::Sparkline(shares.collect()));
        Self { drawing, ..glyphs::sparkline(values.iter().copied(), top).into() }
    }
}

impl Tone {
    pub fn of(self, text: impl Into<String>) -> Cell {
        Cell { text: text.into(), tone: self, drawing: None }
    }
}

impl<T: Into<String>> From<T> for Cell {
    fn from(text: T) -> Self {
        Tone::Plain.of(text)
    }
}

/// Cells from anything that can become one.
macro_rules! cells {
    ($($cell:expr),* $(,)?) => { vec![$($crate::page::Cell::from($cell)),*] };
}
pub(crate) use cells;

pub(crate) struct Grid {
    /// All empty for a table that needs no headings.
    headings: Vec<String>,
    /// A terminal has little room, and shows only the headings that it needs.
    needs_headings: bool,
    right_aligned: Vec<bool>,
    rows: Vec<Row>,
}

pub(crate) struct Row {
    cells: Vec<Cell>,
    /// Sentences that belong to the row.
    details: Vec<Cell>,
}

impl Grid {
    /// A heading that starts with `>` is that of a column of numbers.
    pub fn new(headings: &[impl AsRef<str>]) -> Self {
        let headings = || headings.iter().map(AsRef::as_ref);
        Self {
            right_aligned: headings().map(|heading| heading.starts_with('>')).collect(),
            headings: headings().map(|heading| heading.strip_prefix('>').unwrap_or(heading).into()).collect(),
            needs_headings: true,
            rows: Vec::new(),
        }
    }

    /// One whose cells speak for themselves.
    pub fn plain(headings: &[&str]) -> Self {
        Self { needs_headings: false, ..Self::new(headings) }
    }

    pub fn row(&mut self, mut cells: Vec<Cell>) -> &mut Row {
        cells.resize(self.headings.len(), Cell::default());
        let number = self.rows.len();
        self.rows.push(Row { cells, details: Vec::new() });
        &mut self.rows[number]
    }

    /// The columns in which some row has something.
    fn used_columns(&self) -> Vec<usize> {
        let is_used = |column: &usize| self.rows.iter().any(|row| !row.cells[*column].text.is_empty());
        (0..self.headings.len()).filter(is_used).collect()
    }
}

impl Row {
    pub fn detail(&mut self, sentence: impl Into<Cell>) -> &mut Self {
        self.details.push(sentence.into());
        self
    }
}

impl Page {
    /// A section with nothing in it is left out, heading and all.
    pub(crate) fn section(&mut self, heading: impl Into<String>) -> &mut Section {
        self.push(Section { heading: Some(heading.into()), ..Section::default() })
    }

    pub(crate) fn folded(&mut self, heading: impl Into<String>) -> &mut Section {
        self.push(Section { heading: Some(heading.into()), folded: true, ..Section::default() })
    }

    pub(crate) fn untitled(&mut self) -> &mut Section {
        self.push(Section { topic: Topic::Lead, ..Section::default() })
    }

    fn push(&mut self, section: Section) -> &mut Section {
        let number = self.sections.len();
        self.sections.push(section);
        &mut self.sections[number]
    }

    fn filled_sections(&self) -> impl Iterator<Item = &Section> {
        self.sections.iter().filter(|section| !section.blocks.is_empty())
    }
}

impl Section {
    pub fn about(&mut self, topic: Topic) -> &mut Self {
        self.topic = topic;
        self
    }

    pub fn text(&mut self, text: impl Into<Cell>) -> &mut Self {
        self.blocks.push(Block::Text(text.into()));
        self
    }

    pub fn texts(&mut self, texts: impl IntoIterator<Item = impl Into<Cell>>) -> &mut Self {
        self.blocks.extend(texts.into_iter().map(|text| Block::Text(text.into())));
        self
    }

    pub fn bullets(&mut self, tone: Tone, items: impl IntoIterator<Item = impl Into<String>>) -> &mut Self {
        let items: Vec<String> = items.into_iter().map(Into::into).collect();
        self.blocks.extend((!items.is_empty()).then_some(Block::Bullets(items, tone)));
        self
    }

    pub fn table(&mut self, grid: Grid) -> &mut Self {
        self.blocks.extend((!grid.rows.is_empty()).then_some(Block::Table(grid)));
        self
    }
}
