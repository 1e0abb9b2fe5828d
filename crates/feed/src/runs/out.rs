//! What the formats of one stream share.

use crate::command::Hints;
use crate::{ColumnNames, Event};
use std::collections::BTreeMap;

const MOST_WARNINGS: usize = 4;

#[derive(Default)]
pub struct Out {
    pub events: Vec<Event>,
    pub hints: Hints,
    pub columns: ColumnNames,
    /// When the line arrived. None for a saved log.
    pub now_s: Option<f64>,
    pub line_number: u64,
    pub runs_started: u64,
    /// The Unix time at which a run started, for the logs that say.
    pub unix_starts_us: BTreeMap<u64, i64>,
    /// The first few assumptions that had to be made, which the user should know.
    pub warnings: Vec<String>,
    /// The first thing that could not be read without guessing.
    pub error: Option<String>,
}

impl Out {
    pub fn warn(&mut self, text: &str) {
        if self.warnings.len() < MOST_WARNINGS && !self.warnings.iter().any(|earlier| earlier == text) {
            self.warnings.push(text.into());
        }
    }

    pub fn refuse(&mut self, text: String) {
        self.error.get_or_insert(format!("line {}: {text}", self.line_number));
    }
}
