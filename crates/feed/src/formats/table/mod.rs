//! A table with a header: a spreadsheet's CSV, db_bench's report file, BenchBase's results.

mod cells;
mod drift;
mod header;
mod name;
mod reading;

use super::Format;
use crate::runs::{Out, Runs};
use header::Columns;
use reading::Reading;

pub struct Table {
    pub(super) runs: Runs,
    reading: Option<Reading>,
    cells: Vec<String>,
    /// How many of the stream's runs are a table's.
    own_runs: u64,
    is_prefixed: bool,
}

impl Default for Table {
    fn default() -> Self {
        Self {
            runs: Runs::new("CSV", "operations"),
            reading: None,
            cells: Vec::new(),
            own_runs: 0,
            is_prefixed: false,
        }
    }
}

impl Format for Table {
    fn line(&mut self, line: &str, out: &mut Out) -> bool {
        self.prefixed_line(line, line, out)
    }

    fn prefixed_line(&mut self, whole: &str, line: &str, out: &mut Out) -> bool {
        // Among a tool's reports, a table is what some script made of them.
        if out.runs_started > self.own_runs {
            return false;
        }
        let is_taken = self.take(whole, line, out);
        self.own_runs = out.runs_started;
        is_taken
    }

    fn finish(&mut self, out: &mut Out) {
        if let Some(mut reading) = self.reading.take() {
            reading.read_waiting(&mut self.runs, out);
            reading.end_run(&mut self.runs, out);
        }
    }

    fn advice(&self) -> &'static str {
        "the table needs two rows or more, each with a time and a throughput"
    }
}

impl Table {
    fn take(&mut self, whole: &str, line: &str, out: &mut Out) -> bool {
        if let Some(reading) = &mut self.reading {
            // What looks like a prefix is the time column, unless the header had one too.
            reading.splitter.split(if self.is_prefixed { line } else { whole }, &mut self.cells);
            let cells = &self.cells;
            let time = cells.get(reading.columns.time).map_or("", String::as_str);
            if cells.len() > 1
                && time.trim_start_matches(['-', '+']).starts_with(|c: char| c.is_ascii_digit())
            {
                reading.take(cells, &mut self.runs, out);
                return true;
            }
            let figure = cells.get(reading.columns.throughput);
            if cells.len() > 1 && figure.is_some_and(|figure| figure.starts_with(char::is_numeric)) {
                out.warn(&format!("line {} has no time that can be read, and is left out", out.line_number));
            }
        }
        let Some((splitter, columns)) = Columns::find(line, &out.columns) else { return false };
        self.finish(out);
        self.runs = Runs::new(columns.tool, columns.unit);
        self.runs.next.percentile = columns.charted_percentile().map(|(_, percentile)| percentile);
        const REMEDY: &str = "`hostprof-feed import --throughput-column NAME` chooses one";
        let name = &columns.throughput_name;
        match &columns.rival {
            Some((rival, true)) => {
                out.refuse(format!("two columns could be the throughput, {name:?} and {rival:?}; {REMEDY}"))
            }
            Some((rival, false)) => {
                out.warn(&format!("the throughput is read from {name:?}, and not from {rival:?}; {REMEDY}"))
            }
            None => {}
        }
        (self.reading, self.is_prefixed) = (Some(Reading::new(splitter, columns)), line.len() < whole.len());
        true
    }
}
