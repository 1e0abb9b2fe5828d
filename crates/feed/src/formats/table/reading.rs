//! The rows under one header, as windows.

use super::cells::{self, DecimalMark, Splitter, Time};
use super::drift::Drifting;
use super::header::{Columns, Latency};
use super::name::{Figure, Name};
use crate::runs::{Out, Runs, times};
use crate::stamp::DAY_S;
use crate::tails::{self, MICROSECONDS};
use hostprof_recording::FeedWindow;

/// Rows wait for one that shows whether `1,234` is a thousand or one.
const MOST_WAITING_ROWS: usize = 100_000;
/// Counts that rise in this many rows and never fall are unlikely to be those of single windows.
const LEAST_RISING_ROWS: u64 = 5;

pub struct Reading {
    pub splitter: Splitter,
    pub columns: Columns,
    decimal_mark: Option<DecimalMark>,
    /// The rows that wait for the decimal mark to be known, with their line numbers.
    waiting: Vec<(u64, Vec<String>)>,
    previous: Option<Row>,
    /// The shortest step between the times of this run's rows.
    interval_s: Option<f64>,
    /// Rows are labelled with their start, not their end.
    by_start: bool,
    drifting: Drifting,
    /// The count of the run's first row, and how many rows there are, while each is higher than the last.
    rising: Option<(f64, u64)>,
}

#[derive(Clone)]
struct Row {
    time: Time,
    /// None for an empty cell: a missing report.
    figures: Option<FeedWindow>,
}

impl Reading {
    pub fn new(splitter: Splitter, columns: Columns) -> Self {
        let (decimal_mark, waiting, previous, interval_s, by_start, drifting, rising) = Default::default();
        Self { splitter, columns, decimal_mark, waiting, previous, interval_s, by_start, drifting, rising }
    }

    pub fn take(&mut self, cells: &[String], runs: &mut Runs, out: &mut Out) {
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

    pub fn read_waiting(&mut self, runs: &mut Runs, out: &mut Out) {
        let current = out.line_number;
        for (line_number, cells) in std::mem::take(&mut self.waiting) {
            out.line_number = line_number;
            self.read(&cells, runs, out);
        }
        out.line_number = current;
    }

    fn read(&mut self, cells: &[String], runs: &mut Runs, out: &mut Out) {
        match self.row(cells, out) {
            Ok(row) => self.advance(row, runs, out),
            Err(problem) => out.refuse(problem),
        }
    }

    fn row(&self, cells: &[String], out: &mut Out) -> Result<Row, String> {
        let columns = &self.columns;
        let cell = |at: usize| cells.get(at).map_or("", String::as_str);
        let number = |at: usize| cells::number(cell(at), self.decimal_mark);
        let latency_us = |column: Latency| {
            let (amount, unit) = cells::without_unit(cell(column.at));
            let Some(amount) = cells::number(amount, self.decimal_mark)?.filter(|amount| *amount > 0.0)
            else {
                return Ok(None);
            };
            let unit_s = if unit.is_empty() { column.unit_s } else { Name::new(unit).time_unit_s() };
            unit_s.map(|unit_s| Some(amount * (unit_s * 1e6))).ok_or_else(String::new)
        };
        // A fault in a column of lesser figures does not keep the throughput from being read.
        let mut lesser = |what: &str, figure: Option<Result<Option<f64>, String>>| {
            figure?.inspect_err(|_| out.warn(&format!("cells of {what} are left out"))).ok()?
        };
        const LATENCY: &str = "latency that are no number, or have no unit such as (ms) in the header,";
        // A cell may repeat what its header says, as `1000 tps` does.
        let (amount, unit) = cells::without_unit(cell(columns.throughput));
        let repeats_header =
            !unit.is_empty() && Name::new(unit).throughput() == Some((columns.unit, columns.figure));
        let figure =
            cells::number(if repeats_header { amount } else { cell(columns.throughput) }, self.decimal_mark)?;
        let figures = figure.map(|figure| FeedWindow {
            ops: if let Figure::Per(seconds) = columns.figure { figure / seconds } else { figure },
            queries: lesser("queries that are no number", columns.queries.map(number)),
            errors: lesser("errors that are no number", columns.errors.map(|(at, _)| number(at))),
            clients: lesser("threads that are no number", columns.clients.map(number))
                .map(|clients| clients as u32),
            mean_latency_us: lesser(LATENCY, columns.mean_latency.map(latency_us)),
            percentile_latency_us: lesser(
                LATENCY,
                columns.charted_percentile().map(|(column, _)| latency_us(column)),
            ),
            tails: tails::of(
                MICROSECONDS,
                columns
                    .percentiles
                    .iter()
                    .filter_map(|&(column, which)| Some((which, lesser(LATENCY, Some(latency_us(column)))?))),
            ),
            ..FeedWindow::default()
        });
        Ok(Row {
            time: Time::read(&cells[columns.time], self.decimal_mark, columns.seconds_per_step)?,
            figures,
        })
    }

    fn advance(&mut self, mut row: Row, runs: &mut Runs, out: &mut Out) {
        let count = |row: &Row| row.figures.as_ref().map(|figures| figures.ops);
        if let Some(mut previous) = self.previous.clone() {
            if self.interval_s.is_none() && row.time.counts_days(previous.time) {
                self.columns.seconds_per_step = DAY_S;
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
                self.rising = self
                    .rising
                    .filter(|_| count(&row) > count(&previous))
                    .map(|(first, rows)| (first, rows + 1));
                if self.columns.figure == Figure::Total {
                    let added = count(&row)
                        .zip(count(&previous))
                        .map(|(now, then)| now - then)
                        .filter(|ops| *ops >= 0.0);
                    let figures =
                        row.figures.clone().zip(added).map(|(figures, ops)| FeedWindow { ops, ..figures });
                    self.emit(&Row { figures, time: row.time }, from_s, to_s, runs, out);
                } else if self.by_start {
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
        if let Some(threads) = row.figures.as_ref().and_then(|figures| figures.clients) {
            runs.label("threads", threads);
        }
        if self.previous.is_none() {
            let starts_at_zero = row.time.seconds == 0.0 && self.columns.figure != Figure::Total;
            self.by_start = starts_at_zero || self.columns.tool == "BenchBase";
            self.rising = count(&row).zip(Some(1));
        }
        self.previous = Some(row);
    }

    fn emit(&self, row: &Row, start_s: f64, end_s: f64, runs: &mut Runs, out: &mut Out) {
        let factor = |figure| if let Figure::Per(_) = figure { end_s - start_s } else { 1.0 };
        match row.figures.clone() {
            Some(figures) => {
                let errors = figures
                    .errors
                    .zip(self.columns.errors)
                    .map(|(errors, (_, figure))| errors * factor(figure));
                runs.counts(
                    out,
                    start_s,
                    end_s,
                    FeedWindow { errors, ..times(figures, factor(self.columns.figure)) },
                );
            }
            None => out.warn("rows with no throughput are taken as missing reports, not as zero"),
        }
        if row.time.is_unix {
            runs.has_unix_times(out);
        }
    }

    pub fn end_run(&mut self, runs: &mut Runs, out: &mut Out) {
        self.drifting.flush(runs, out);
        let last =
            self.previous.as_ref().and_then(|row| row.figures.as_ref()).map_or(0.0, |figures| figures.ops);
        let adds_up = self.rising.take().is_some_and(|(first, rows)| {
            rows >= LEAST_RISING_ROWS && (last > 2.0 * first || rows >= 4 * LEAST_RISING_ROWS)
        });
        if adds_up
            && self.columns.figure == Figure::Count
            && self.columns.tool == "CSV"
            && !self.columns.is_chosen
        {
            let name = &self.columns.throughput_name;
            out.refuse(format!(
                "{name:?} rises in every row, as a running total does; if it is one, name it \"cumulative {name}\"; \
                 if not, `hostprof-feed import --throughput-column {name}` reads it as it is"
            ));
        }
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
