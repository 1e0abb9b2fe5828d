//! wrk and wrk2, which print only a summary. Its requests include those answered with an error.

use super::Format;
use crate::runs::{Out, Runs};
use crate::scan::{Cursor, after, before, leading, past};
use crate::tails::{self, MICROSECONDS};
use hostprof_known::tools::wrk::WRK;
use hostprof_recording::{Failure, FeedTotals};

const MOST_URLS: usize = 100;

pub struct Wrk {
    pub(super) runs: Runs,
    totals: Option<FeedTotals>,
    bad_replies: f64,
    /// wrk2 is printing latencies that leave out the wait for a late start.
    is_uncorrected: bool,
    /// A URL may hold data, so a run is labelled with its place among them.
    urls: Vec<String>,
}

impl Default for Wrk {
    fn default() -> Self {
        let (totals, bad_replies, is_uncorrected, urls) = Default::default();
        Self { runs: Runs::new(WRK.name, "requests"), totals, bad_replies, is_uncorrected, urls }
    }
}

impl Format for Wrk {
    fn line(&mut self, line: &str, out: &mut Out) -> bool {
        if let Some(url) = line.strip_prefix("Running ").and_then(|rest| past(rest, " test @ ")) {
            self.start(out);
            if self.urls.len() < MOST_URLS && self.urls.iter().all(|known| known != url) {
                self.urls.push(url.into());
            }
            let place = self.urls.iter().position(|known| known == url).filter(|place| *place > 0);
            place.inspect(|place| self.runs.label("url", place + 1));
        } else if line.starts_with("unable to connect to ") {
            self.runs.fail(out, Failure::NoConnection);
        } else if line.starts_with("Thread Stats ") && self.totals.is_none() {
            self.start(out);
        } else {
            return self.summary_line(line, out).is_some();
        }
        true
    }

    fn advice(&self) -> &'static str {
        WRK.advice
    }
}

/// A time such as `6.87ms`.
fn microseconds(text: &str) -> Option<f64> {
    let (number, rest) = leading(text)?;
    let units = [("us", 1.0), ("ms", 1e3), ("s", 1e6), ("m", 6e7), ("h", 3.6e9)];
    units.into_iter().find(|(unit, _)| rest.starts_with(unit)).map(|(_, us)| number * us)
}

impl Wrk {
    fn start(&mut self, out: &mut Out) {
        self.runs.announce(out);
        self.totals = Some(FeedTotals { errors: Some(0.0), ..FeedTotals::default() });
        (self.bad_replies, self.is_uncorrected) = (0.0, false);
    }

    fn summary_line(&mut self, line: &str, out: &mut Out) -> Option<()> {
        let totals = self.totals.as_mut()?;
        if let Some((threads, asked)) = before(line, " threads and ").zip(after(line, " threads and ")) {
            // Each thread gets the same number of connections.
            let connections = (asked / threads.max(1.0)).floor() * threads;
            totals.clients = Some(connections as u32);
            self.runs.label("threads", connections);
        } else if line.starts_with("Thread calibration:") || line.contains("(HdrHistogram") {
            self.runs.next.fixed_rate = true;
            self.is_uncorrected = line.contains("Uncorrected");
        } else if let Some(us) = line.strip_prefix("Latency ").and_then(microseconds) {
            totals.mean_latency_us = Some(us).filter(|us| *us > 0.0);
        } else if let Some(requests) = before(line, " requests in ") {
            (totals.ops, totals.seconds) = (requests, microseconds(past(line, " requests in ")?)? / 1e6);
        } else if let Some(counts) = line.strip_prefix("Socket errors:") {
            let kinds = ["connect", "read", "write", "timeout"];
            totals.errors = Some(kinds.iter().filter_map(|kind| after(counts, kind)).sum());
        } else if let Some(count) = after(line, "Non-2xx or 3xx responses:") {
            self.bad_replies = count;
        } else if let Some(rate) = Cursor(line).field("Requests/sec:") {
            let totals = self.totals.take()?;
            let seconds = if rate >= 1.0 { totals.ops / rate } else { totals.seconds };
            let (ops, errors) =
                ((totals.ops - self.bad_replies).max(0.0), totals.errors.map(|it| it + self.bad_replies));
            self.runs.end_with(out, Some(FeedTotals { ops, seconds, errors, ..totals }));
        } else {
            let (percentile, rest) = leading(line)?;
            let us = microseconds(rest.strip_prefix('%')?)?;
            tails::add(
                &mut totals.tails,
                "",
                MICROSECONDS,
                (!self.is_uncorrected).then_some((percentile, us)),
            );
        }
        Some(())
    }
}
