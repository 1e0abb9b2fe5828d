//! A table with a header: a spreadsheet's CSV, db_bench's report file, BenchBase's results.

mod cells;
mod drift;
mod header;

use super::Format;
use crate::runs::{Out, Runs};
use cells::{DecimalMark, Splitter, Time};
use drift::Drifting;
use header::{Columns, Figure};
use hostprof_recording::FeedWindow;

/// Rows wait for one that shows whether `1,234` is a thousand or one.
const MOST_WAITING_ROWS: usize = 100_000;

pub struct Table {
    pub(super) runs: Runs,
    reading: Option<Reading>,
    cells: Vec<String>,
    /// How many of the stream's runs are a table's.
    own_runs: u64,
}

struct Reading {
    splitter: Splitter,
    columns: Columns,
    decimal_mark: Option<DecimalMark>,
    /// With their line numbers.
    waiting: Vec<(u64, Vec<String>)>,
    previous: Option<Row>,
    /// The shortest step between the times of this run's rows.
    interval_s: Option<f64>,
    /// Rows are labelled with their start, not their end.
    by_start: bool,
    drifting: Drifting,
}

#[derive(Clone)]
struct Row {
    time: Time,
    /// None for an empty cell: a missing report.
    figures: Option<FeedWindow>,
}

impl Default for Table {
    fn default() -> Self {
        Self { runs: Runs::new("CSV", "operations"), reading: None, cells: Vec::new(), own_runs: 0 }
    }
}

impl Format for Table {
    fn line(&mut self, line: &str, out: &mut Out) -> bool {
        // Among a tool's reports, a table is what some script made of them.
        if out.runs_started > self.own_runs {
            return false;
        }
        let is_taken = self.take(line, out);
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
    fn take(&mut self, line: &str, out: &mut Out) -> bool {
        if let Some(reading) = &mut self.reading {
            reading.splitter.split(line, &mut self.cells);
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
        let Some((splitter, columns)) = Columns::find(line) else { return false };
        self.finish(out);
        self.runs = Runs::new(columns.tool, columns.unit);
        self.runs.next.percentile = columns.percentile.map(|(_, _, percentile)| percentile);
        if let Some(rival) = &columns.rival {
            out.refuse(format!("two columns could be the throughput, {rival}; keep one of them"));
        }
        let (decimal_mark, waiting, previous, interval_s, by_start, drifting) = Default::default();
        self.reading = Some(Reading {
            splitter,
            columns,
            decimal_mark,
            waiting,
            previous,
            interval_s,
            by_start,
            drifting,
        });
        true
    }
}

impl Reading {
    fn take(&mut self, cells: &[String], runs: &mut Runs, out: &mut Out) {
        if cells.iter().skip(self.columns.count).any(|cell| !cell.is_empty()) && self.columns.tool == "CSV" {
            return out.refuse(
                "the row has more cells than the header, as when a number holds an unquoted comma; \
                 save the file with a decimal point and no thousands separators"
                    .into(),
            );
        }
        let delimiter = self.splitter.delimiter;
        self.decimal_mark = self
            .decimal_mark
            .or_else(|| cells.iter().find_map(|cell| DecimalMark::shown_by(cell, delimiter)));
        let is_doubtful = self.decimal_mark.is_none()
            && self.columns.used().filter_map(|at| cells.get(at)).any(|cell| cells::is_ambiguous(cell));
        let must_wait = self.decimal_mark.is_none() && (is_doubtful || !self.waiting.is_empty());
        if must_wait && self.waiting.len() < MOST_WAITING_ROWS {
            self.waiting.push((out.line_number, cells.to_vec()));
        } else {
            self.read_waiting(runs, out);
            self.read(cells, runs, out);
        }
    }

    fn read_waiting(&mut self, runs: &mut Runs, out: &mut Out) {
        let current = out.line_number;
        for (line_number, cells) in std::mem::take(&mut self.waiting) {
            out.line_number = line_number;
            self.read(&cells, runs, out);
        }
        out.line_number = current;
    }

    fn read(&mut self, cells: &[String], runs: &mut Runs, out: &mut Out) {
        match self.row(cells) {
            Ok(row) => self.advance(row, runs, out),
            Err(problem) => out.refuse(problem),
        }
    }

    fn row(&self, cells: &[String]) -> Result<Row, String> {
        let columns = &self.columns;
        let number = |at: usize| cells::number(cells.get(at).map_or("", String::as_str), self.decimal_mark);
        // A fault in a column of lesser figures does not keep the throughput from being read.
        let extra =
            |column: Option<(usize, f64)>| column.and_then(|(at, factor)| Some(number(at).ok()?? * factor));
        let figures = number(columns.throughput)?.map(|figure| FeedWindow {
            ops: if let Figure::Per(seconds) = columns.figure { figure / seconds } else { figure },
            queries: extra(columns.queries),
            clients: extra(columns.clients).map(|clients| clients as u32),
            mean_latency_us: extra(columns.mean_latency).filter(|us| *us > 0.0),
            percentile_latency_us: extra(columns.percentile.map(|(at, factor, _)| (at, factor)))
                .filter(|us| *us > 0.0),
            ..FeedWindow::default()
        });
        Ok(Row {
            time: Time::read(&cells[columns.time], self.decimal_mark, columns.seconds_per_step)?,
            figures,
        })
    }

    fn advance(&mut self, mut row: Row, runs: &mut Runs, out: &mut Out) {
        if let Some(mut previous) = self.previous.clone() {
            if self.interval_s.is_none() && row.time.counts_days(previous.time) {
                self.columns.seconds_per_step = cells::DAY_S;
                (previous.time, row.time) = (previous.time.in_days(), row.time.in_days());
            }
            row.time.follow(previous.time);
            let (from_s, to_s) = (previous.time.seconds, row.time.seconds);
            if to_s == from_s
                || to_s < from_s
                    && (self.interval_s.is_none() || !row.time.could_start_a_run(self.interval_s))
            {
                return out.refuse(
                    "the time is not later than in the row before; sort the rows by time, one row to a time"
                        .into(),
                );
            } else if to_s < from_s {
                self.end_run(runs, out);
            } else {
                let is_second_row = self.interval_s.is_none();
                let interval_s =
                    *self.interval_s.insert(self.interval_s.unwrap_or(f64::MAX).min(to_s - from_s));
                if self.by_start {
                    self.emit(&previous, from_s, to_s, runs, out);
                } else {
                    if is_second_row {
                        let start_s = if from_s <= 1.5 * interval_s { 0.0 } else { from_s - interval_s };
                        self.emit(&previous, start_s, from_s, runs, out);
                    }
                    match row.figures.clone().filter(|_| self.columns.tool == "db_bench") {
                        Some(counts) => self.drifting.push(counts, from_s..to_s, interval_s, runs, out),
                        None => self.emit(&row, from_s, to_s, runs, out),
                    }
                }
            }
        }
        if self.previous.is_none() {
            self.by_start = row.time.seconds == 0.0 || self.columns.tool == "BenchBase";
        }
        self.previous = Some(row);
    }

    fn emit(&self, row: &Row, start_s: f64, end_s: f64, runs: &mut Runs, out: &mut Out) {
        match (row.figures.clone(), self.columns.figure) {
            (Some(rates), Figure::Per(_)) => runs.rates(out, start_s, end_s, rates),
            (Some(counts), Figure::Count) => runs.counts(out, start_s, end_s, counts),
            (None, _) => out.warn("rows with no throughput are taken as missing reports, not as zero"),
        }
        if row.time.is_unix {
            runs.has_unix_times(out);
        }
    }

    fn end_run(&mut self, runs: &mut Runs, out: &mut Out) {
        self.drifting.flush(runs, out);
        match (self.previous.take(), self.interval_s.take()) {
            (Some(last), Some(interval_s)) if self.by_start => {
                self.emit(&last, last.time.seconds, last.time.seconds + interval_s, runs, out);
            }
            (Some(only), None) if only.time.is_elapsed => self.emit(&only, 0.0, only.time.seconds, runs, out),
            _ => {}
        }
        runs.end_with(out, None);
    }
}
