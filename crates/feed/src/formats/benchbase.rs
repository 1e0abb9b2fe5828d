//! BenchBase's console. Its CSV files are tables like any other.

use super::Format;
use crate::runs::{Out, Runs};
use crate::scan::{after, before, leading_localized, log_stamp, past, plain_name};
use hostprof_known::tools;
use hostprof_recording::{Failure, FeedEnd, FeedTotals, FeedWindow};

pub struct BenchBase {
    pub(super) runs: Runs,
    stage: Stage,
    phases: u32,
    rate_limit: Option<f64>,
    terminals: Option<u32>,
}

/// The monitor reports all the time, but requests count only while they are measured.
#[derive(PartialEq)]
enum Stage {
    WarmingUp,
    /// The next report holds the end of the warm-up.
    Starting,
    Measuring,
    Over,
}

impl Default for BenchBase {
    fn default() -> Self {
        let runs = Runs::new("BenchBase", "transactions");
        Self { runs, stage: Stage::Measuring, phases: 0, rate_limit: None, terminals: None }
    }
}

impl Format for BenchBase {
    fn prefixed_line(&mut self, whole: &str, line: &str, out: &mut Out) -> bool {
        // The logger's own stamp may stand first, like a prefix.
        let needs_stamp = whole.len() > line.len() && line.contains("txn/sec") && log_stamp(line).is_none();
        self.line(if needs_stamp { whole } else { line }, out)
    }

    fn line(&mut self, line: &str, out: &mut Out) -> bool {
        if let Some(ops) =
            past(line, "Throughput: ").filter(|rest| rest.contains("txn/sec")).and_then(leading_localized)
        {
            self.report(
                FeedWindow { ops, clients: self.terminals, ..FeedWindow::default() },
                log_stamp(line),
                out,
            );
        } else if line.contains("PHASE START") {
            self.start_phase(line, out);
        } else if line.contains(":: Warmup complete") {
            if self.stage == Stage::WarmingUp {
                self.stage = Stage::Starting;
            }
        } else if line.contains(":: Waiting for all terminals") {
            self.stage = Stage::Over;
        } else if let Some((nanoseconds, requests)) =
            after(line, "nanoSeconds=").zip(after(line, "measuredRequests="))
        {
            self.results(line, nanoseconds / 1e9, requests, out);
        } else {
            // A stack trace names its classes too, and is the parser's to read.
            let is_ours = line.contains("com.oltpbenchmark") && !line.contains("Exception in thread");
            self.runs.announced |= is_ours && line.contains("virtual terminals");
            return is_ours;
        }
        true
    }

    fn advice(&self) -> &'static str {
        tools::benchbase::BENCHBASE.advice
    }
}

impl BenchBase {
    fn report(&mut self, rates: FeedWindow, stamp_s: Option<f64>, out: &mut Out) {
        match (&self.stage, stamp_s) {
            (Stage::WarmingUp | Stage::Over, _) => {}
            (Stage::Starting, _) => self.stage = Stage::Measuring,
            // Less its date, so that a local time is not taken for a Unix time.
            (Stage::Measuring, Some(stamp_s)) => self.runs.labelled_rates(out, stamp_s % 1e8, rates),
            (Stage::Measuring, None) => self.runs.untimed_rates(out, 1.0, rates),
        }
    }

    fn start_phase(&mut self, line: &str, out: &mut Out) {
        if self.stage == Stage::Over {
            self.phases = 0;
        }
        self.runs.end_with(out, None);
        self.runs.announce(out);
        // Only the first phase has a warm-up.
        let warms_up = self.phases == 0 && after(line, "[WarmupTime=") > Some(0.0);
        self.stage = if warms_up { Stage::WarmingUp } else { Stage::Measuring };
        self.phases += 1;
        (self.rate_limit, self.terminals) =
            (after(line, "[Rate="), after(line, "[ActiveWorkers=").map(|n| n as u32));
        let workload = past(line, "[Workload=").and_then(|rest| plain_name(rest.split(']').next()?));
        workload.inspect(|workload| self.runs.label("test", workload));
        self.terminals.inspect(|terminals| self.runs.label("threads", terminals));
        self.rate_limit.inspect(|rate| self.runs.label("rate", rate));
    }

    fn results(&mut self, line: &str, seconds: f64, requests: f64, out: &mut Out) {
        // Its throughput counts the requests that failed, and its goodput does not.
        let succeeded =
            before(line, " requests/sec (goodput)").map(|rate| (rate * seconds).round().min(requests));
        let totals = FeedTotals {
            ops: succeeded.unwrap_or(requests),
            seconds,
            errors: succeeded.map(|succeeded| requests - succeeded),
            clients: self.terminals,
            ..FeedTotals::default()
        };
        // The results are of all phases together.
        let totals = (self.phases <= 1 || !self.runs.is_open()).then_some(totals);
        self.runs.complete();
        let end = FeedEnd {
            // A limit that is never reached, as the sample configurations have, sets no rate.
            fixed_rate: totals.is_some()
                && self.rate_limit.is_some_and(|limit| requests / seconds >= 0.95 * limit),
            failures_in_ops: totals.as_ref().is_some_and(|totals| totals.errors.is_some()),
            failure: line.contains("state=ERROR").then_some(Failure::FatalError),
            ..self.runs.ending(totals)
        };
        self.runs.end(out, end);
        (self.stage, self.phases) = (Stage::Measuring, 0);
    }
}
