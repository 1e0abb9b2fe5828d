//! The files of `pgbench --log --aggregate-interval`, one for each thread. Their Unix times line them up.

use super::Format;
use crate::runs::{Out, Runs};
use crate::stamp::UNIX_TIMES_S;
use hostprof_recording::{FeedEnd, FeedWindow};

pub struct PgbenchLog {
    pub(super) runs: Runs,
    /// A row is labelled with its start, so its length shows only with the next.
    previous: Option<(f64, FeedWindow)>,
    interval_s: Option<f64>,
}

impl Default for PgbenchLog {
    fn default() -> Self {
        Self { runs: Runs::new("pgbench", "transactions"), previous: None, interval_s: None }
    }
}

impl Format for PgbenchLog {
    fn line(&mut self, line: &str, out: &mut Out) -> bool {
        let columns = line.split_ascii_whitespace().map(|column| column.parse::<u128>().map(|n| n as f64));
        let Ok(columns) = columns.collect::<Result<Vec<_>, _>>() else { return false };
        match columns[..] {
            [start_s, ops, latency_sum_us, _, _, _, ..] if UNIX_TIMES_S.contains(&start_s) && ops < 1e18 => {
                // The sum of the schedule's lag, which only `--rate` has.
                self.runs.next.fixed_rate |= columns.len() >= 10 && columns[6] > 0.0;
                // From version 15, the last columns are failures.
                let errors = columns.get(13..).filter(|rest| !rest.is_empty()).map(|rest| rest.iter().sum());
                let mean_latency_us = (ops > 0.0).then(|| (latency_sum_us / ops * 10.0).round() / 10.0);
                self.row(out, start_s, FeedWindow { ops, errors, mean_latency_us, ..FeedWindow::default() });
            }
            _ => return false,
        }
        true
    }

    fn finish(&mut self, out: &mut Out) {
        if let Some(((start_s, counts), interval_s)) = self.previous.take().zip(self.interval_s.take()) {
            self.runs.counts(out, start_s, start_s + interval_s, counts);
        }
        let fixed_rate = std::mem::take(&mut self.runs.next.fixed_rate);
        self.runs.end(out, FeedEnd { fixed_rate, ..FeedEnd::default() });
    }

    fn advice(&self) -> &'static str {
        "an aggregate log needs two rows to show its interval"
    }
}

impl PgbenchLog {
    fn row(&mut self, out: &mut Out, start_s: f64, counts: FeedWindow) {
        match self.previous.take() {
            Some((previous_s, previous)) if previous_s < start_s => {
                let interval_s = self.interval_s.unwrap_or(f64::MAX).min(start_s - previous_s);
                self.interval_s = Some(interval_s);
                self.runs.counts(out, previous_s, previous_s + interval_s, previous);
                self.runs.has_unix_times(out);
            }
            // The next thread's file, where they were joined with `cat`.
            previous => {
                self.previous = previous;
                self.finish(out);
            }
        }
        self.previous = Some((start_s, counts));
    }
}
