//! What the parser of one tool does.

use crate::runs::{Out, Runs};

pub trait Format: HasRuns + Send {
    /// Reads a line, and says whether it was one of this tool's.
    fn line(&mut self, line: &str, out: &mut Out) -> bool;

    /// As `line`, for a format that needs the time that stands before `line` in `whole`.
    fn prefixed_line(&mut self, _whole: &str, line: &str, out: &mut Out) -> bool {
        self.line(line, out)
    }

    /// Gives up what it was holding back, because the output has ended.
    fn finish(&mut self, _out: &mut Out) {}

    /// How to make the tool print intervals.
    fn advice(&self) -> &'static str;
}

pub trait HasRuns {
    fn runs(&self) -> &Runs;
    fn runs_mut(&mut self) -> &mut Runs;
}
