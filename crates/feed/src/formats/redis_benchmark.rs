//! redis-benchmark, which reports four times a second and prints no time.

use super::Format;
use crate::runs::{Out, Runs, latency_us};
use crate::scan::{Cursor, after, before, leading, past};
use hostprof_recording::{Failure, FeedTotals, FeedWindow};

const INTERVAL_S: f64 = 0.25;

pub struct RedisBenchmark {
    pub(super) runs: Runs,
    test: String,
    summary: Option<FeedTotals>,
    /// The header of `--csv` has been seen.
    csv: bool,
}

impl Default for RedisBenchmark {
    fn default() -> Self {
        Self {
            runs: Runs::new("redis-benchmark", "requests"),
            test: String::new(),
            summary: None,
            csv: false,
        }
    }
}

impl Format for RedisBenchmark {
    fn line(&mut self, line: &str, out: &mut Out) -> bool {
        if let Some(ops) = after(line, ": rps=").filter(|_| line.contains("avg_msec=")) {
            // The first report comes at once, and covers no time.
            if self.enter_test(line, out) {
                let mean_latency_us = latency_us(after(line, "avg_msec=").filter(|_| ops > 0.0));
                let rates =
                    FeedWindow { ops, mean_latency_us, clients: out.hints.clients, ..Default::default() };
                self.runs.untimed_rates(out, INTERVAL_S, rates);
            }
        } else if line.contains(": rps=") {
            self.enter_test(line, out);
        } else if let Some(title) = line.strip_prefix("====== ") {
            self.enter_test(title, out);
        } else if let Some((ops, seconds)) =
            before(line, " requests completed in").zip(after(line, "completed in"))
        {
            self.summary = Some(FeedTotals { ops, seconds, ..FeedTotals::default() });
        } else if let Some((totals, clients)) = self.summary.as_mut().zip(before(line, " parallel clients")) {
            totals.clients = out.hints.clients.or(Some(clients as u32));
            self.runs.label("threads", clients);
        } else if let Some(rate) = before(line, " requests per second") {
            if self.summary.is_none() {
                self.enter_test(line, out);
            }
            self.end(out, rate);
        } else if line.starts_with("\"test\",\"rps\"") {
            self.csv = true;
        } else if let Some((rate, _)) = past(line, "\",\"").filter(|_| self.csv).and_then(leading) {
            self.enter_test(line, out);
            self.end(out, rate);
        } else if self.runs.is_open()
            && (line.starts_with("Error: ") || line.contains("Could not connect to"))
        {
            self.runs.fail(out, Failure::ServerLost);
        } else {
            return false;
        }
        true
    }

    fn advice(&self) -> &'static str {
        "redis-benchmark reports intervals from version 6.2, and not with --csv"
    }
}

impl RedisBenchmark {
    /// Says whether the test that `line` starts with was already running. Only the command's name
    /// is kept, since its arguments are the user's data.
    fn enter_test(&mut self, line: &str, out: &mut Out) -> bool {
        let mut line = Cursor(line);
        line.skip("\"");
        let test = line.0.split([' ', ':', '"']).next().unwrap_or_default();
        if self.test == test {
            return true;
        }
        self.runs.end_with(out, None);
        self.test = test.into();
        self.runs.label("test", test);
        false
    }

    fn end(&mut self, out: &mut Out, rate: f64) {
        // With -q or --csv there is only the rate.
        let seconds = self.runs.elapsed_s().unwrap_or(1.0);
        let totals =
            self.summary.take().unwrap_or(FeedTotals { ops: rate * seconds, ..FeedTotals::default() });
        self.runs.end_with(out, Some(FeedTotals { seconds: totals.ops / rate, ..totals }));
        self.test.clear();
    }
}
