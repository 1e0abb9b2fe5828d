//! YCSB's status lines and summary. Failed operations count as errors, not as work.

use super::Format;
use crate::runs::{Out, Runs};
use crate::scan::{after, before, leading_localized, log_stamp, past};
use hostprof_recording::{FeedTotals, FeedWindow};

pub struct Ycsb {
    pub(super) runs: Runs,
    previous: Option<Status>,
    summary: Option<FeedTotals>,
    threads: Option<u32>,
}

#[derive(Clone, Copy, Default)]
struct Status {
    label_s: f64,
    stamp_s: Option<f64>,
    total: f64,
    /// Seconds since the run began, and since the status before.
    at_s: f64,
    length_s: f64,
}

impl Default for Ycsb {
    fn default() -> Self {
        Self { runs: Runs::new("YCSB", "operations"), previous: None, summary: None, threads: None }
    }
}

impl Format for Ycsb {
    fn line(&mut self, line: &str, out: &mut Out) -> bool {
        if let Some((label_s, total)) = before(line, " sec: ").zip(before(line, " operations;")) {
            self.status(line, Status { label_s, total, stamp_s: log_stamp(line), ..Status::default() }, out);
        } else if let Some(arguments) = past(line, "Command line: ").filter(|rest| rest.contains("-db ")) {
            self.finish(out);
            self.runs.announce();
            self.threads =
                after(arguments, "-threads ").or(after(arguments, "threadcount=")).map(|n| n as u32);
            self.threads.inspect(|threads| self.runs.label("threads", threads));
            let workload = past(arguments, "-P ").and_then(|rest| rest.split(' ').next()?.rsplit('/').next());
            let phase = if arguments.contains("-load") { " load" } else { "" };
            workload.inspect(|workload| self.runs.label("test", format!("{workload}{phase}")));
        } else if let Some(milliseconds) = after(line, "[OVERALL], RunTime(ms),") {
            if self.summary.is_some() {
                self.finish(out);
            }
            self.summary =
                Some(FeedTotals { seconds: milliseconds / 1e3, clients: self.threads, ..Default::default() });
        } else if let Some(totals) = &mut self.summary {
            // Java prints a large double with an exponent.
            let rate = past(line, "[OVERALL], Throughput(ops/sec),")
                .and_then(|rate| rate.trim().parse::<f64>().ok());
            let failed = after(line, "-FAILED], Operations,");
            totals.ops =
                rate.map_or(totals.ops, |rate| (rate * totals.seconds).round()) - failed.unwrap_or(0.0);
            failed.inspect(|failed| *totals.errors.get_or_insert(0.0) += failed);
            return rate.or(failed).is_some();
        } else {
            return false;
        }
        true
    }

    fn finish(&mut self, out: &mut Out) {
        self.previous = None;
        self.runs.end_with(out, self.summary.take());
    }

    fn advice(&self) -> &'static str {
        "give YCSB -s -p status.interval=1; it reports on stderr, which a pipe or a log gets only with 2>&1"
    }
}

impl Ycsb {
    fn status(&mut self, line: &str, mut status: Status, out: &mut Out) {
        let is_repeat = |last: Status| {
            (last.label_s, last.stamp_s, last.total) == (status.label_s, status.stamp_s, status.total)
        };
        if self.previous.is_some_and(is_repeat) {
            return;
        }
        if self.summary.is_some()
            || self.previous.is_some_and(|last| status.total < last.total || status.label_s < last.label_s)
        {
            self.finish(out);
        }
        let Some(last) = self.previous else {
            self.previous = Some(Status { at_s: status.label_s, ..status });
            return;
        };
        // Labels are truncated, so stamps are better, unless the wall clock has jumped.
        let by_label_s = status.label_s - last.label_s;
        let by_stamp_s = status.stamp_s.zip(last.stamp_s).map(|(now, then)| now - then);
        let by_rate_s = past(line, " operations;")
            .and_then(leading_localized)
            .map(|rate| (status.total - last.total) / rate);
        let plausible = |seconds: &f64| (seconds - by_label_s).abs() <= 1.0;
        status.length_s = by_stamp_s.filter(plausible).or(by_rate_s.filter(plausible)).unwrap_or(by_label_s);
        status.at_s = last.at_s + status.length_s;
        // The last status comes when the threads have ended, and a sliver of that is no dip.
        if status.length_s > 0.2 * last.length_s {
            let (errors, mean_latency_us) = brackets(line);
            let ops = (status.total - last.total - errors.unwrap_or(0.0)).max(0.0);
            let counts =
                FeedWindow { ops, errors, mean_latency_us, clients: self.threads, ..Default::default() };
            self.runs.counts(out, last.at_s, status.at_s, counts);
        }
        self.previous = Some(status);
    }
}

/// The failures and the mean latency of a status line.
fn brackets(line: &str) -> (Option<f64>, Option<f64>) {
    let (mut errors, mut count_sum, mut latency_sum) = (None, 0.0, 0.0);
    for bracket in line
        .split('[')
        .skip(1)
        .filter(|bracket| !bracket.starts_with("CLEANUP") && !bracket.starts_with("Intended"))
    {
        let count = after(bracket, "Count=");
        if bracket.contains("-FAILED") {
            *errors.get_or_insert(0.0) += count.unwrap_or(0.0);
        } else if let Some(mean_us) =
            past(bracket, "Avg=").or(past(bracket, "Latency(us)=")).and_then(leading_localized)
        {
            count_sum += count.unwrap_or(1.0);
            latency_sum += count.unwrap_or(1.0) * mean_us;
        }
    }
    (errors, (count_sum > 0.0).then(|| latency_sum / count_sum))
}
