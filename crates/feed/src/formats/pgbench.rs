//! pgbench's progress lines and summary.

use super::Format;
use crate::runs::{Out, Runs, latency_us};
use crate::scan::{Cursor, after, before, past};
use hostprof_recording::{Failure, FeedEnd, FeedTotals, FeedWindow};

pub struct Pgbench {
    pub(super) runs: Runs,
    summary: Option<FeedTotals>,
    /// A client has given up since the last report that showed work.
    aborted: bool,
}

impl Default for Pgbench {
    fn default() -> Self {
        let mut runs = Runs::new("pgbench", "transactions");
        runs.counts_errors = true;
        Self { runs, summary: None, aborted: false }
    }
}

impl Format for Pgbench {
    fn line(&mut self, line: &str, out: &mut Out) -> bool {
        if let Some((label_s, rates)) = progress(line) {
            self.finish_summary(out);
            self.aborted &= rates.ops == 0.0;
            self.runs.next.fixed_rate = line.contains(", lag ");
            let clients = out.hints.clients.filter(|_| out.hints.tool == Some("pgbench"));
            if let Some(clients) = clients.filter(|_| !self.runs.is_open()) {
                self.runs.label("threads", clients);
            }
            self.runs.labelled_rates(out, label_s, FeedWindow { clients, ..rates });
        } else if line.contains("pgbench (") || line.contains("starting vacuum...") {
            self.finish(out);
            self.runs.announce();
        } else if line.contains("Run was aborted") || line.contains("client ") && line.contains(" aborted") {
            self.aborted |= self.runs.is_open();
        } else if is_refusal(line) && !self.runs.is_open() {
            self.runs.fail(out, Failure::NoConnection);
        } else {
            return self.summary_line(line, out);
        }
        true
    }

    fn finish(&mut self, out: &mut Out) {
        self.finish_summary(out);
        if self.aborted {
            self.end(out, None);
        }
    }

    fn advice(&self) -> &'static str {
        "give pgbench -P 1; it reports on stderr, which a pipe or a log gets only with 2>&1"
    }
}

fn is_refusal(line: &str) -> bool {
    line.contains("pgbench: error: connection to") || line.starts_with("connection to database \"")
}

fn progress(line: &str) -> Option<(f64, FeedWindow)> {
    let mut row = Cursor(past(line, "progress: ")?);
    let (label_s, ops) = (row.number()?, row.field("s,")?);
    row.skip("tps").then_some(())?;
    let mean_latency_us = latency_us(row.field("lat").filter(|_| ops > 0.0 && row.skip("ms")));
    let errors = before(row.0, " failed");
    Some((label_s, FeedWindow { ops, mean_latency_us, errors, ..FeedWindow::default() }))
}

impl Pgbench {
    fn summary_line(&mut self, line: &str, out: &mut Out) -> bool {
        if let Some(kind) = past(line, "transaction type: ") {
            self.finish_summary(out);
            let kind = kind.trim().trim_start_matches("<builtin: ").trim_end_matches('>');
            self.runs.label("test", kind.rsplit('/').next().unwrap_or(kind));
            self.summary = Some(FeedTotals::default());
            return true;
        }
        let Some(totals) = &mut self.summary else { return false };
        if let Some(scale) = after(line, "scaling factor:") {
            self.runs.label("scale", scale);
        } else if let Some(clients) = after(line, "number of clients:") {
            totals.clients = Some(clients as u32);
            self.runs.label("threads", clients);
        } else if let Some(count) = after(line, "transactions actually processed:") {
            totals.ops = count;
        } else if let Some(count) = after(line, "number of failed transactions:") {
            totals.errors = Some(count);
        } else if let Some(milliseconds) =
            after(line, "latency average =").or(after(line, "latency average:"))
        {
            totals.mean_latency_us = latency_us(Some(milliseconds));
        } else if line.contains("rate limit schedule lag") {
            self.runs.next.fixed_rate = true;
        } else if let Some(rate) = after(line, "tps =") {
            totals.seconds = totals.ops / rate;
            // Old versions print a second figure, which like today's leaves out the connecting.
            if !line.contains("including connections") {
                self.finish_summary(out);
            }
        } else {
            return false;
        }
        true
    }

    fn finish_summary(&mut self, out: &mut Out) {
        if let Some(totals) = self.summary.take() {
            self.end(out, Some(totals).filter(|totals| totals.seconds > 0.0 && totals.seconds < 1e10));
        }
    }

    fn end(&mut self, out: &mut Out, totals: Option<FeedTotals>) {
        let failure = std::mem::take(&mut self.aborted).then_some(Failure::ClientsAborted);
        let labels = self.runs.next.labels.clone();
        self.runs.end(out, FeedEnd { totals, failure, labels, ..FeedEnd::default() });
        self.runs.next.labels.clear();
    }
}
