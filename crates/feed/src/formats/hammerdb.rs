//! HammerDB's transaction counter, which reads the server's own counter and prints it per minute.

use super::Format;
use crate::runs::{Out, Runs};
use crate::scan::{after, civil_seconds, past};
use hostprof_recording::{Feed, FeedTotals, FeedWindow, Side};
use jiff::civil::DateTime;

const DEFAULT_REFRESH_S: f64 = 10.0;

pub struct HammerDb {
    pub(super) runs: Runs,
    /// When the counter was last read, by its stamp or else its arrival.
    previous_s: Option<f64>,
    has_reported: bool,
}

impl Default for HammerDb {
    fn default() -> Self {
        let feed = Feed {
            tool: "HammerDB".into(),
            unit: "transactions".into(),
            side: Side::Server,
            ..Feed::default()
        };
        Self { runs: Runs::of(feed), previous_s: None, has_reported: false }
    }
}

impl Format for HammerDb {
    fn line(&mut self, line: &str, out: &mut Out) -> bool {
        if let Some((unit, ops)) = counter(line) {
            let stamp_s = past(line, " @ ").and_then(stamp);
            if stamp_s.or(out.now_s).is_none() {
                out.warn("HammerDB's counter has no times, so it is taken to refresh every 10 s; set tc_log_timestamps");
            }
            let end_s = stamp_s.or(out.now_s).unwrap_or(self.previous_s.unwrap_or(0.0) + DEFAULT_REFRESH_S);
            match self.previous_s.replace(end_s) {
                Some(start_s) if start_s <= end_s => {
                    self.runs.rates(out, start_s, end_s, FeedWindow { ops, ..FeedWindow::default() });
                    self.has_reported = true;
                }
                // The first reading has none before it to subtract, and is always 0.
                _ => {
                    self.runs.end_with(out, None);
                    self.runs.next.unit = unit.into();
                }
            }
        } else if line.contains("Transaction Counter Log") || line.contains("Transaction Counter Started") {
            self.previous_s = None;
        } else if let Some(per_minute) = past(line, "System achieved").and_then(result) {
            if !std::mem::take(&mut self.has_reported) {
                self.runs
                    .end_with(out, Some(FeedTotals { ops: per_minute, seconds: 60.0, ..Default::default() }));
            }
        } else if let Some(users) = line.strip_suffix(" Active Virtual Users configured") {
            users.rsplit(':').next().inspect(|users| self.runs.label("threads", users));
        } else {
            return false;
        }
        true
    }

    fn advice(&self) -> &'static str {
        "start HammerDB's transaction counter with tcstart"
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

/// The TPM of `N NOPM from M PostgreSQL TPM`, or before version 4 of `M PostgreSQL TPM at N NOPM`.
fn result(text: &str) -> Option<f64> {
    after(text, "NOPM from").or(after(text, " ").filter(|_| text.contains("TPM at")))
}
