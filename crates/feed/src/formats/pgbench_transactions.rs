//! The files of `pgbench --log` with a row for each transaction, as windows of a second with histograms.

use super::Format;
use crate::runs::{Out, Runs, SHORTEST_WINDOW_S};
use crate::stamp::UNIX_TIMES_S;
use crate::tails;
use hostprof_recording::{FeedEnd, FeedTotals, FeedWindow, FineHistogram};
use std::collections::HashMap;

const MOST_CLIENTS: usize = 100_000;
/// A longer silence is one window, so that a damaged time cannot fill the memory.
const MOST_EMPTY_WINDOWS: f64 = 600.0;
/// The seventh column is the schedule's lag in microseconds, or else a number of retries.
const LEAST_MEAN_LAG_US: f64 = 10.0;

pub struct PgbenchTransactions {
    pub(super) runs: Runs,
    /// The number of each client's latest transaction. Gaps in them show what `--sampling-rate` left out.
    numbers: HashMap<u32, u64>,
    /// The latest whole second, which a short remainder at the end may still join, and the second being filled.
    previous: Option<Period>,
    current: Option<Period>,
    whole: Period,
    seventh_column_sum: f64,
}

#[derive(Default)]
struct Period {
    start_s: f64,
    end_s: f64,
    ops: f64,
    errors: f64,
    latency_sum_us: f64,
    latencies: FineHistogram,
}

struct Row {
    client: u32,
    number: u64,
    outcome: Outcome,
    end_s: f64,
    seventh_column: f64,
}

enum Outcome {
    Took {
        us: u64,
    },
    Failed,
    /// It was already late for `--latency-limit`, and was never sent.
    Skipped,
}

impl Default for PgbenchTransactions {
    fn default() -> Self {
        let (numbers, previous, current, whole, seventh_column_sum) = Default::default();
        Self {
            runs: Runs::new("pgbench", "transactions"),
            numbers,
            previous,
            current,
            whole,
            seventh_column_sum,
        }
    }
}

impl Format for PgbenchTransactions {
    fn line(&mut self, line: &str, out: &mut Out) -> bool {
        let Some(row) = Row::of(line) else { return false };
        // The next thread's file, where they were joined with `cat`.
        let starts_again = self.numbers.get(&row.client).is_some_and(|latest| row.number < *latest);
        if starts_again || row.end_s < self.whole.end_s - 0.25 {
            self.finish(out);
        }
        self.take(row, out);
        true
    }

    fn finish(&mut self, out: &mut Out) {
        let Some(mut last) = self.current.take() else { return };
        last.end_s = self.whole.end_s;
        if let Some(previous) = self.previous.take_if(|_| last.end_s - last.start_s < SHORTEST_WINDOW_S) {
            last.start_s = previous.start_s;
            last.add(&previous);
        }
        self.advance(Some(last), out);
        self.advance(None, out);
        let (whole, clients) = (std::mem::take(&mut self.whole), self.numbers.len());
        let rows = whole.latencies.count() as f64;
        if whole.ops > 1.01 * rows {
            out.warn("the log is a sample, so its transactions are counted by their numbers");
        }
        self.runs.label("threads", clients);
        let totals = FeedTotals {
            ops: whole.ops,
            seconds: whole.end_s - whole.start_s,
            errors: Some(whole.errors),
            clients: Some(clients as u32),
            mean_latency_us: whole.mean_latency_us(),
            ..FeedTotals::default()
        };
        let fixed_rate = self.seventh_column_sum > LEAST_MEAN_LAG_US * rows;
        self.runs.end(out, FeedEnd { fixed_rate, ..self.runs.ending(Some(totals)) });
        *self = Self::default();
    }

    fn advice(&self) -> &'static str {
        "the log of transactions covers no time; run pgbench for longer"
    }
}

impl PgbenchTransactions {
    fn take(&mut self, row: Row, out: &mut Out) {
        let took_s = if let Outcome::Took { us } = row.outcome { us as f64 / 1e6 } else { 0.0 };
        let mut period = self.current.take().unwrap_or_else(|| {
            self.whole.start_s = row.end_s - took_s;
            // Whole Unix seconds, so that the windows of all threads' files coincide.
            Period::over(self.whole.start_s, (self.whole.start_s + 0.5).ceil())
        });
        while row.end_s >= period.end_s {
            let silent_s = (row.end_s - period.end_s).floor();
            let next = Period::over(
                period.end_s,
                period.end_s + if silent_s > MOST_EMPTY_WINDOWS { silent_s } else { 1.0 },
            );
            self.advance(Some(std::mem::replace(&mut period, next)), out);
        }
        let has_room = self.numbers.len() < MOST_CLIENTS;
        let latest = has_room.then(|| self.numbers.insert(row.client, row.number)).flatten();
        let unlogged = latest.map_or(0, |latest| (row.number - latest).saturating_sub(1));
        period.ops += unlogged as f64;
        match row.outcome {
            Outcome::Took { us } => {
                (period.ops, period.latency_sum_us) = (period.ops + 1.0, period.latency_sum_us + us as f64);
                period.latencies.add(FineHistogram::bucket_of(us.saturating_mul(1000)), 1);
                self.seventh_column_sum += row.seventh_column;
            }
            Outcome::Failed => period.errors += 1.0,
            Outcome::Skipped => {}
        }
        self.whole.end_s = self.whole.end_s.max(row.end_s);
        self.current = Some(period);
    }

    /// Reports the window that was held back, and holds back `next`.
    fn advance(&mut self, next: Option<Period>, out: &mut Out) {
        let Some(period) = std::mem::replace(&mut self.previous, next) else { return };
        self.whole.add(&period);
        let counts = FeedWindow {
            ops: period.ops,
            errors: Some(period.errors),
            mean_latency_us: period.mean_latency_us(),
            tails: tails::counted(vec![period.latencies]),
            ..FeedWindow::default()
        };
        self.runs.counts(out, period.start_s, period.end_s, counts);
        self.runs.has_unix_times(out);
    }
}

impl Period {
    fn over(start_s: f64, end_s: f64) -> Self {
        Self { start_s, end_s, ..Self::default() }
    }

    fn add(&mut self, other: &Self) {
        (self.ops, self.errors) = (self.ops + other.ops, self.errors + other.errors);
        self.latency_sum_us += other.latency_sum_us;
        self.latencies.merge(&other.latencies);
    }

    fn mean_latency_us(&self) -> Option<f64> {
        let timed = self.latencies.count() as f64;
        (timed > 0.0).then(|| (self.latency_sum_us / timed * 10.0).round() / 10.0)
    }
}

impl Row {
    /// Client, number, latency, script, Unix time and its microseconds, then the lag or retries or both.
    fn of(line: &str) -> Option<Self> {
        let mut columns = line.split_ascii_whitespace();
        let (client, number) = (columns.next()?.parse().ok()?, columns.next()?.parse::<u32>().ok()?.into());
        let outcome = match columns.next()? {
            "skipped" => Outcome::Skipped,
            "failed" | "serialization" | "deadlock" | "other" => Outcome::Failed,
            us => Outcome::Took { us: us.parse().ok().filter(|us| *us < 1 << 40)? },
        };
        let mut amount = || columns.next()?.parse::<u64>().ok().map(|amount| amount as f64);
        let (_script, unix_s, us) = (amount()?, amount()?, amount()?);
        let (seventh_column, _retries) = (amount().unwrap_or(0.0), amount());
        let fits =
            client < 1_000_000 && UNIX_TIMES_S.contains(&unix_s) && us < 1e6 && columns.next().is_none();
        fits.then_some(Self { client, number, outcome, end_s: unix_s + us / 1e6, seventh_column })
    }
}
