//! HammerDB's transaction counter, which reads the server's own counter and prints it per minute.

use super::Format;
use crate::Event;
use crate::runs::{Out, Runs};
use crate::scan::{after, before, civil_seconds, past};
use hostprof_known::tools;
use hostprof_recording::{Failure, Feed, FeedEnd, FeedTotals, FeedWindow, Mark, Side};
use jiff::civil::DateTime;

const DEFAULT_REFRESH_S: f64 = 10.0;

pub struct HammerDb {
    pub(super) runs: Runs,
    /// When the counter was last read, by its stamp or else its arrival.
    previous_s: Option<f64>,
    refresh_s: Option<f64>,
    /// The test is over, and the counter runs on.
    is_idle: bool,
    timed_minutes: Option<f64>,
    user_failed: bool,
}

impl Default for HammerDb {
    fn default() -> Self {
        let feed = Feed {
            tool: "HammerDB".into(),
            unit: "transactions".into(),
            side: Side::Server,
            ..Feed::default()
        };
        let (previous_s, refresh_s, is_idle, timed_minutes, user_failed) = Default::default();
        Self { runs: Runs::of(feed), previous_s, refresh_s, is_idle, timed_minutes, user_failed }
    }
}

impl Format for HammerDb {
    fn line(&mut self, line: &str, out: &mut Out) -> bool {
        if let Some((unit, ops)) = counter(line) {
            self.reading(unit, ops, past(line, " @ ").and_then(stamp), out);
        } else if line.contains("Transaction Counter Log") || line.contains("Transaction Counter Started") {
            (self.previous_s, self.is_idle) = (None, false);
        } else if let Some(seconds) = after(line, "Transaction Counter refresh rate set to") {
            self.refresh_s = Some(seconds).filter(|seconds| (1.0..=60.0).contains(seconds));
        } else if let Some(result) = past(line, "System achieved") {
            self.result(result, out);
        } else if let Some(users) = before(line, " Active Virtual Users configured") {
            self.runs.label("threads", users);
        } else if line.contains("Beginning rampup time") || line.ends_with("Vuser 1:RUNNING") {
            self.is_idle = false;
        } else if let Some(minutes) = after(line, "Timing test period of") {
            self.timed_minutes = Some(minutes);
            if self.runs.is_open() {
                out.events.push(Event::Mark(Mark { at_us: 0, name: "rampup-end".into() }));
            }
        } else if line.contains("Test complete, Taking end") {
            self.is_idle = true;
        } else if line.contains("Error in Virtual User") || line.ends_with(":FINISHED FAILED") {
            self.user_failed |= !self.is_idle || self.runs.is_open();
        } else if line.contains("ALL VIRTUAL USERS COMPLETE") {
            self.end(out, None);
            self.is_idle = true;
        } else {
            return line.starts_with("HammerDB CLI");
        }
        true
    }

    fn finish(&mut self, out: &mut Out) {
        self.end(out, None);
    }

    fn advice(&self) -> &'static str {
        tools::hammerdb::HAMMERDB.advice
    }
}

impl HammerDb {
    fn reading(&mut self, unit: &str, rate: f64, stamp_s: Option<f64>, out: &mut Out) {
        if stamp_s.or(out.now_s).or(self.refresh_s).is_none() {
            out.warn("HammerDB's counter has no times, so it is taken to refresh every 10 s; set tc_log_timestamps");
        }
        let refresh_s = self.refresh_s.unwrap_or(DEFAULT_REFRESH_S);
        let end_s = stamp_s.or(out.now_s).unwrap_or(self.previous_s.unwrap_or(0.0) + refresh_s);
        // The counter multiplies by the whole number of refreshes in a minute.
        let shortfall =
            if unit == "transactions" { 60.0 / refresh_s / (60.0 / refresh_s).floor() } else { 1.0 };
        match self.previous_s.replace(end_s) {
            // The counter is started before the load, and stopped after it.
            Some(start_s) if start_s <= end_s => {
                if !self.is_idle && (rate > 0.0 || self.runs.is_open()) {
                    self.runs.next.unit = unit.into();
                    self.runs.rates(
                        out,
                        start_s,
                        end_s,
                        FeedWindow { ops: rate * shortfall, ..FeedWindow::default() },
                    );
                }
            }
            // The first reading has none before it to subtract, and is always 0.
            _ => self.runs.end_with(out, None),
        }
    }

    /// `N NOPM from M PostgreSQL TPM`, or before version 4 `M PostgreSQL TPM at N NOPM`.
    fn result(&mut self, text: &str, out: &mut Out) {
        let transactions = after(text, "NOPM from").or(after(text, " ").filter(|_| text.contains("TPM at")));
        let (unit, per_minute) = match (transactions, before(text, " NOPM")) {
            // The server's counter could not be read, as for a user who lacks the right.
            (Some(0.0) | None, Some(orders)) if orders > 0.0 && !self.runs.is_open() => {
                out.warn(&format!(
                    "HammerDB measured no TPM, so its {orders} NOPM count, as new orders a second"
                ));
                ("new orders", Some(orders))
            }
            _ => ("transactions", transactions.filter(|tpm| *tpm > 0.0 || !self.runs.is_open())),
        };
        self.runs.next.unit = unit.into();
        let minutes = self.timed_minutes.take().or((!self.runs.is_open()).then_some(1.0));
        self.runs.complete();
        let totals = per_minute.zip(minutes).map(|(per_minute, minutes)| FeedTotals {
            ops: per_minute * minutes,
            seconds: 60.0 * minutes,
            ..FeedTotals::default()
        });
        self.end(out, totals);
        self.is_idle = true;
    }

    fn end(&mut self, out: &mut Out, totals: Option<FeedTotals>) {
        let failure = std::mem::take(&mut self.user_failed).then_some(Failure::ClientsAborted);
        self.runs.end(out, FeedEnd { failure, ..self.runs.ending(totals) });
        self.runs.next.labels.clear();
    }
}

/// The unit and the rate per second of `324540 PostgreSQL tpm`.
fn counter(line: &str) -> Option<(&'static str, f64)> {
    let mut words = line.split('@').next()?.split_ascii_whitespace().rev();
    let (unit, seconds) = match words.next()? {
        "tpm" => ("transactions", 60.0),
        "qph" => ("queries", 3600.0),
        _ => return None,
    };
    // On the console, the prompt may stand before the number.
    let count: u64 = words.nth(1)?.rsplit('>').next()?.parse().ok()?;
    Some((unit, count as f64 / seconds))
}

/// `Thu Jun 30 22:43:41 UTC 2022`, less the zone, which does not change a difference.
fn stamp(text: &str) -> Option<f64> {
    let [_, month, day, time, _, year] = text.split_ascii_whitespace().collect::<Vec<_>>()[..] else {
        return None;
    };
    civil_seconds(DateTime::strptime("%Y %b %d %T", format!("{year} {month} {day} {time}")).ok()?)
}
