//! BenchBase's console. Its CSV files are tables like any other.

use super::Format;
use crate::runs::{Out, Runs};
use crate::scan::{after, leading_localized, log_stamp, past};
use hostprof_recording::{FeedTotals, FeedWindow};

pub struct BenchBase {
    pub(super) runs: Runs,
}

impl Default for BenchBase {
    fn default() -> Self {
        Self { runs: Runs::new("BenchBase", "transactions") }
    }
}

impl Format for BenchBase {
    fn line(&mut self, line: &str, out: &mut Out) -> bool {
        if let Some(ops) =
            past(line, "Throughput: ").filter(|rest| rest.contains("txn/sec")).and_then(leading_localized)
        {
            let rates = FeedWindow { ops, ..FeedWindow::default() };
            match log_stamp(line) {
                // Less its date, so that a local time is not taken for a Unix time.
                Some(stamp_s) => self.runs.labelled_rates(out, stamp_s % 1e8, rates),
                None => self.runs.untimed_rates(out, 1.0, rates),
            }
        } else if let Some((nanoseconds, ops)) =
            after(line, "nanoSeconds=").zip(after(line, "measuredRequests="))
        {
            self.runs
                .end_with(out, Some(FeedTotals { ops, seconds: nanoseconds / 1e9, ..FeedTotals::default() }));
        } else {
            return line.contains("com.oltpbenchmark");
        }
        true
    }

    fn advice(&self) -> &'static str {
        "give BenchBase --interval-monitor 1000"
    }
}
