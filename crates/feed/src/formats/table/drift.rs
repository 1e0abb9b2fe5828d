//! db_bench's reporter sleeps a whole interval after each row, so it falls behind, and now and then
//! its rounded label jumps by an extra second. That second belongs to all rows since the last jump.

use crate::runs::{Out, Runs};
use hostprof_recording::FeedWindow;
use std::ops::Range;

/// Rows of counts whose labels are one interval apart.
#[derive(Default)]
pub struct Drifting {
    rows: Vec<FeedWindow>,
    span_s: Range<f64>,
    interval_s: f64,
}

impl Drifting {
    pub fn push(
        &mut self,
        counts: FeedWindow,
        labels_s: Range<f64>,
        interval_s: f64,
        runs: &mut Runs,
        out: &mut Out,
    ) {
        let extra_s = labels_s.end - labels_s.start - interval_s;
        // More than rounding can explain: the reporter was held up, and this row is as long as it says.
        let is_late = extra_s > 1.0;
        if out.now_s.is_some() {
            // Live, the earlier rows have gone out, and the second is left as a missing report.
            let start_s = if is_late { labels_s.start } else { labels_s.end - interval_s };
            return runs.counts(out, start_s, labels_s.end, counts);
        }
        if is_late || interval_s != self.interval_s || labels_s.start != self.span_s.end {
            self.flush(runs, out);
        }
        let start_s = if self.rows.is_empty() { labels_s.start } else { self.span_s.start };
        (self.span_s, self.interval_s) = (start_s..labels_s.end, interval_s);
        self.rows.push(counts);
        if extra_s > 0.0 {
            self.flush(runs, out);
        }
    }

    pub fn flush(&mut self, runs: &mut Runs, out: &mut Out) {
        let length_s = (self.span_s.end - self.span_s.start) / self.rows.len() as f64;
        let at = |row: usize| self.span_s.start + length_s * row as f64;
        for (row, counts) in self.rows.drain(..).enumerate() {
            runs.counts(out, at(row), at(row + 1), counts);
        }
    }
}
