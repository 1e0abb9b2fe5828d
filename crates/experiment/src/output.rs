//! What the commands and the load print. It may hold queries, so it is not kept, and is shown only on a failure.

use anyhow::Context;
use hostprof_recorder::{User, say};
use std::fs::File;
use std::os::unix::fs::FileExt;
use std::sync::Arc;

const MOST_LINES: usize = 8;
const MOST_BYTES: u64 = 4096;

/// A file and not a pipe, since a server that a command starts keeps it open.
pub struct Output {
    file: Arc<File>,
    /// Where the latest command's part begins.
    start: u64,
}

impl Output {
    pub fn new() -> anyhow::Result<Self> {
        let file = User::invoking()?.acting(tempfile::tempfile).context("cannot make a temporary file")?;
        Ok(Self { file: Arc::new(file), start: 0 })
    }

    pub fn file(&self) -> Arc<File> {
        Arc::clone(&self.file)
    }

    pub fn forget(&mut self) {
        self.start = self.length();
    }

    /// Prints the end of the latest command's output. `who` names that command, as in "the load".
    pub fn say_last_lines(&self, who: &str) {
        let end = self.length();
        let start = self.start.max(end.saturating_sub(MOST_BYTES));
        let mut bytes = vec![0; end.saturating_sub(start) as usize];
        let read = self.file.read_at(&mut bytes, start).unwrap_or(0);
        let text = String::from_utf8_lossy(&bytes[..read]);
        let lines = Vec::from_iter(text.split(['\n', '\r']).filter(|line| !line.trim().is_empty()));
        if !lines.is_empty() {
            say(&format!("{who} last printed:"));
            lines[lines.len().saturating_sub(MOST_LINES)..].iter().for_each(|line| say(&format!("  {line}")));
        }
    }

    fn length(&self) -> u64 {
        self.file.metadata().map_or(0, |file| file.len())
    }
}
