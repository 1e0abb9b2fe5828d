//! `cockroach workload run`. A report has a row for each operation, and the clock starts again after a ramp-up.

mod row;

use super::Format;
use crate::runs::{Out, Runs, latency_us};
use crate::scan::before;
use crate::tails::{self, MILLISECONDS};
use hostprof_known::tools::cockroach::COCKROACH_WORKLOAD;
use hostprof_recording::{Failure, FeedEnd, FeedTotals, FeedWindow};
use row::Row;
use std::collections::BTreeSet;

const MOST_OPERATIONS: usize = 64;
/// The output does not mention `--max-rate`, but only a limiter keeps nine windows in ten this close
/// to the one before.
const LIMITER_PRECISION: f64 = 0.003;
const LEAST_LIMITED_WINDOWS: u64 = 8;
/// TPC-C's think times hold it near 100% of the most that its rules allow. Without them it is far off.
const PACED_EFFICIENCY: std::ops::Range<f64> = 80.0..110.0;

pub struct Cockroach {
    pub(super) runs: Runs,
    state: State,
}

#[derive(Default)]
struct State {
    section: Section,
    operations: BTreeSet<String>,
    /// The operations in the report being read, its time and its rates.
    report: Option<(BTreeSet<String>, f64, FeedWindow)>,
    last_label_s: f64,
    /// The tool's count of errors at the last report, and at the end of the ramp-up.
    errors: f64,
    ramp_errors: f64,
    has_ramped: bool,
    last_rate: f64,
    windows: u64,
    limited_windows: u64,
    totals: FeedTotals,
    latency_sum_ms: f64,
    is_paced: bool,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Section {
    #[default]
    Reports,
    Totals,
    Result,
    Efficiency,
}

impl Default for Cockroach {
    fn default() -> Self {
        let mut runs = Runs::new(COCKROACH_WORKLOAD.name, "operations");
        runs.counts_errors = true;
        Self { runs, state: State::default() }
    }
}

impl Format for Cockroach {
    fn line(&mut self, line: &str, out: &mut Out) -> bool {
        let section = self.state.section;
        if line.starts_with("_elapsed___") {
            let next = match line {
                _ if line.ends_with("__total") => Section::Totals,
                _ if line.ends_with("__result") => Section::Result,
                _ if line.contains("tpmC") => Section::Efficiency,
                _ => Section::Reports,
            };
            self.end_report(out);
            if matches!((section, next), (Section::Result, Section::Totals | Section::Reports)) {
                self.finish(out);
            }
            self.state.section = next;
        } else if line.contains("creating load generator...") && !line.contains("done") {
            self.finish(out);
            self.runs.announce(out);
        } else if let Some(percent) = before(line, "%").filter(|_| section == Section::Efficiency) {
            self.state.is_paced = PACED_EFFICIENCY.contains(&percent);
            self.finish(out);
        } else if let Some(row) = Row::of(line, section != Section::Reports) {
            match section {
                Section::Reports => self.report(row, out),
                _ => self.total(row, out),
            }
        } else if (line.starts_with("Error: ") || line.starts_with("ERROR: ")) && self.runs.is_active() {
            self.end_report(out);
            self.runs.trouble = Some(Failure::FatalError);
        } else {
            return false;
        }
        true
    }

    fn finish(&mut self, out: &mut Out) {
        self.end_report(out);
        let State { operations, windows, limited_windows, totals, latency_sum_ms, is_paced, .. } =
            std::mem::take(&mut self.state);
        let mix = Vec::from_iter(operations).join("+");
        if !mix.is_empty()
            && mix.len() <= 100
            && mix.chars().all(|c| c.is_ascii_alphanumeric() || "+-_".contains(c))
        {
            self.runs.label("mix", mix);
        }
        let mean_latency_us = latency_us((totals.ops > 0.0).then(|| latency_sum_ms / totals.ops));
        let clients = out.hints.clients_of(COCKROACH_WORKLOAD.name);
        let totals = (totals.seconds > 0.0).then_some(FeedTotals { mean_latency_us, clients, ..totals });
        let is_limited = limited_windows >= LEAST_LIMITED_WINDOWS.max(windows.saturating_sub(2) * 9 / 10);
        self.runs.end(out, FeedEnd { fixed_rate: is_paced || is_limited, ..self.runs.ending(totals) });
        self.runs.next.labels.clear();
    }

    fn advice(&self) -> &'static str {
        COCKROACH_WORKLOAD.advice
    }
}

impl Cockroach {
    fn report(&mut self, row: Row, out: &mut Out) {
        if self.state.report.as_ref().is_some_and(|(names, ..)| names.contains(&row.name)) {
            self.end_report(out);
        }
        if self.state.report.is_none() && row.label_s < self.state.last_label_s {
            self.start_again(&row, out);
        }
        let (state, clients) = (&mut self.state, out.hints.clients_of(COCKROACH_WORKLOAD.name));
        let (names, _, rates) = state.report.get_or_insert_with(|| {
            let errors = (row.errors - std::mem::replace(&mut state.errors, row.errors)).max(0.0);
            (
                BTreeSet::new(),
                row.label_s,
                FeedWindow { errors: Some(errors), clients, ..FeedWindow::default() },
            )
        });
        if !row.counts_failures() {
            rates.ops += row.ops;
            if let Some(name) = row.plain_name().filter(|_| row.ops > 0.0) {
                tails::add(&mut rates.tails, name, MILLISECONDS, row.percentiles_ms);
            }
        }
        // The rows are in order of their names, so the last name ends the report.
        let is_whole = state.last_label_s > 0.0 && state.operations.last() == Some(&row.name);
        if names.len() < MOST_OPERATIONS {
            names.insert(row.name.clone());
        }
        state.operations.insert(row.name);
        if state.operations.len() > MOST_OPERATIONS {
            state.operations.pop_first();
        }
        if is_whole {
            self.end_report(out);
        }
    }

    /// The clock has gone back with no totals: a ramp-up has ended, or a run has broken off.
    fn start_again(&mut self, row: &Row, out: &mut Out) {
        if self.runs.trouble.is_some() || self.state.has_ramped || row.errors < self.state.errors {
            return self.finish(out);
        }
        self.runs.end_warm_up(out);
        let State { operations, errors, .. } = std::mem::take(&mut self.state);
        self.state = State { operations, errors, ramp_errors: errors, has_ramped: true, ..State::default() };
    }

    fn end_report(&mut self, out: &mut Out) {
        let state = &mut self.state;
        let Some((_, label_s, rates)) = state.report.take() else { return };
        let is_repeat = label_s <= state.last_label_s;
        state.last_label_s = label_s;
        // A Unix time does not start again, so it cannot show where the ramp-up ends.
        let is_ramping = out.hints.has_warm_up && !state.has_ramped && label_s < 1e9;
        if is_repeat || is_ramping {
            return;
        }
        state.windows += 1;
        state.limited_windows +=
            u64::from((rates.ops - state.last_rate).abs() < LIMITER_PRECISION * rates.ops);
        state.last_rate = rates.ops;
        self.runs.labelled_rates(out, label_s, rates);
    }

    fn total(&mut self, row: Row, out: &mut Out) {
        let state = &mut self.state;
        let totals = &mut state.totals;
        (totals.seconds, totals.errors) = (row.label_s, Some((row.errors - state.ramp_errors).max(0.0)));
        let is_result = state.section == Section::Result;
        if !row.counts_failures() && (!is_result || totals.ops == 0.0) {
            totals.ops += row.ops;
            state.latency_sum_ms += row.ops * row.mean_ms.unwrap_or(0.0);
        }
        if let Some(name) = if is_result { (row.ops == totals.ops).then_some("") } else { row.plain_name() } {
            tails::add(&mut totals.tails, name, MILLISECONDS, row.percentiles_ms);
        }
        if !is_result && state.operations.len() < MOST_OPERATIONS {
            state.operations.insert(row.name);
        }
        // TPC-C goes on to print its efficiency.
        if is_result && !state.operations.contains("newOrder") {
            self.finish(out);
        }
    }
}
