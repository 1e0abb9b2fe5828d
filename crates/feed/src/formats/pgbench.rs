//! pgbench's progress lines and summary.

use super::Format;
use crate::runs::{Out, Runs, latency_us};
use crate::scan::{Cursor, after, before, past, plain_name};
use hostprof_known::tools;
use hostprof_recording::{Failure, FeedEnd, FeedTotals, FeedWindow};

/// What `transaction type` says for anything but one script of the user's.
const BUILT_IN: [&str; 7] = [
    "TPC-B (sort of)",
    "simple update",
    "select only",
    "multiple scripts",
    "SELECT only",
    "Update only pgbench_accounts",
    "Custom query",
];

pub struct Pgbench {
    pub(super) runs: Runs,
    summary: Option<FeedTotals>,
    /// A client has given up, so the rest of the run had fewer than were asked for.
    aborted: bool,
    /// With `-t`, the transactions that the summary has not accounted for.
    undone: f64,
    initialises: bool,
}

impl Default for Pgbench {
    fn default() -> Self {
        let mut runs = Runs::new("pgbench", "transactions");
        runs.counts_errors = true;
        Self { runs, summary: None, aborted: false, undone: 0.0, initialises: false }
    }
}

impl Format for Pgbench {
    fn line(&mut self, line: &str, out: &mut Out) -> bool {
        if let Some((label_s, rates)) = progress(line) {
            self.finish_summary(out);
            if self.aborted
                && self.runs.last_s().is_none_or(|last_s| label_s <= last_s)
                && !self.runs.announced
            {
                self.end(out, None);
            }
            self.runs.next.fixed_rate = line.contains(", lag ");
            let clients = out.hints.clients_of("pgbench");
            self.runs.labelled_rates(out, label_s, FeedWindow { clients, ..rates });
        } else if line.contains("pgbench (") || line.contains("starting vacuum...") {
            self.finish(out);
            self.runs.announce(out);
            self.initialises = false;
        } else if line.contains(" aborted") && is_about_a_client(line) {
            self.aborted = true;
        } else if line.contains("Run was aborted") {
            // On a terminal this follows the summary, which has ended the run.
            self.aborted |= self.runs.is_active() || self.summary.is_some();
        } else if is_refusal(line) && !self.runs.is_open() {
            self.runs.fail(out, Failure::NoConnection);
        } else if line.starts_with("pgbench: error: ") || line.starts_with("pgbench: fatal: ") {
            // One that follows a failed start is a part of its message.
            if self.runs.is_active() || out.runs_started == 0 {
                self.runs.announced |= !self.runs.is_open();
                self.runs.trouble = Some(Failure::FatalError);
            }
        } else if line.starts_with("creating primary keys")
            || line.contains(" tuples (") && line.contains("%) ")
        {
            self.initialises = true;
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
        match self.initialises {
            true => "pgbench -i only creates the tables; give the output of a run",
            false => tools::pgbench::PGBENCH.advice,
        }
    }
}

fn is_about_a_client(line: &str) -> bool {
    let message = past(line, "pgbench: error: ").unwrap_or(line);
    Cursor(message).field("client").is_some()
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
            self.runs.label(
                "test",
                BUILT_IN.into_iter().find(|name| *name == kind).or(plain_name(kind)).unwrap_or("script"),
            );
            self.summary = Some(FeedTotals::default());
            return true;
        }
        let Some(totals) = &mut self.summary else { return false };
        if let Some(scale) = after(line, "scaling factor:") {
            self.runs.label("scale", scale);
        } else if let Some(mode) = past(line, "query mode: ") {
            let known = ["simple", "extended", "prepared"].into_iter().find(|known| *known == mode.trim());
            known.inspect(|mode| self.runs.label("mode", mode));
        } else if let Some(clients) = after(line, "number of clients:") {
            totals.clients = Some(clients as u32);
            self.runs.label("threads", clients);
        } else if let Some(count) = after(line, "transactions actually processed:") {
            totals.ops = count;
            self.undone =
                past(line, "processed:").and_then(|counts| after(counts, "/")).map_or(0.0, |all| all - count);
        } else if let Some(count) = after(line, "number of transactions skipped:") {
            self.undone -= count;
        } else if let Some(count) = after(line, "number of failed transactions:") {
            totals.errors = Some(count);
            self.undone -= count;
        } else if let Some(milliseconds) =
            after(line, "latency average =").or(after(line, "latency average:"))
        {
            totals.mean_latency_us = latency_us(Some(milliseconds));
        } else if line.contains("rate limit schedule lag") {
            self.runs.next.fixed_rate = true;
        } else if let Some(rate) = after(line, "tps =") {
            totals.seconds = totals.ops / rate;
            if line.contains("including reconnection") {
                self.runs.label("connect", "each transaction");
            }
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
        let failure = (self.aborted || self.undone > 0.0).then_some(Failure::ClientsAborted);
        self.runs.end(out, FeedEnd { failure, ..self.runs.ending(totals) });
        self.runs.next.labels.clear();
        (self.runs.next.fixed_rate, self.aborted, self.undone) = (false, false, 0.0);
    }
}
