//! One run that has started and not ended: its reports as windows, and its end.

use super::{Out, times};
use crate::Event;
use crate::scan::microseconds;
use crate::stamp::UNIX_TIMES_S;
use hostprof_recording::{FeedEnd, FeedTotals, FeedWindow};

/// In a longer run one window hardly counts, and the rounding of all the others adds up.
const SHORT_RUN_WINDOWS: f64 = 60.0;

pub struct Open {
    id: u64,
    /// The label of the run's time zero.
    pub origin_s: f64,
    pub last_s: f64,
    pub pace_s: f64,
    /// How far the other runs have got since this one reported.
    pub silent_s: f64,
    /// A first report of rates, until the second shows how long its window was.
    pub held: Option<FeedWindow>,
    counts_errors: bool,
    /// The most clients that it has reported.
    clients: Option<u32>,
    reported: FeedTotals,
    latest_rate: f64,
    /// Its work is done, and what time its totals hold beyond that was spent on cleaning up.
    pub is_complete: bool,
}

impl Open {
    pub fn new(id: u64, origin_s: f64, counts_errors: bool) -> Self {
        Self {
            id,
            origin_s,
            last_s: origin_s,
            pace_s: 0.0,
            silent_s: 0.0,
            held: None,
            counts_errors,
            clients: None,
            reported: FeedTotals::default(),
            latest_rate: 0.0,
            is_complete: false,
        }
    }

    pub fn emit(&mut self, out: &mut Out, start_s: f64, end_s: f64, counts: FeedWindow) {
        let (start_us, end_us) = (microseconds(start_s - self.origin_s), microseconds(end_s - self.origin_s));
        self.clients = self.clients.max(counts.clients);
        self.reported.ops += counts.ops;
        self.reported.seconds += end_s - start_s;
        self.reported.queries = counts.queries.map(|queries| queries + self.reported.queries.unwrap_or(0.0));
        self.latest_rate = counts.ops / (end_s - start_s);
        out.events.push(Event::Window(FeedWindow { feed: self.id, start_us, end_us, ..counts }));
        (self.last_s, self.pace_s) = (self.last_s.max(end_s), end_s - start_s);
    }

    pub fn release(&mut self, out: &mut Out, interval_s: f64) {
        let Some(rates) = self.held.take() else { return };
        // A first report that is far from zero is of a log's tail, or came after slow connecting.
        if self.last_s > 1.5 * interval_s {
            self.origin_s = self.last_s - interval_s;
            self.note_unix_start(out);
            if rates.ops == 0.0 {
                self.pace_s = interval_s;
                return;
            }
        }
        self.emit_rates(out, self.origin_s, self.last_s, rates);
    }

    pub fn emit_rates(&mut self, out: &mut Out, start_s: f64, end_s: f64, rates: FeedWindow) {
        let counted_errors = rates.errors.filter(|_| self.counts_errors);
        let counts = times(rates, end_s - start_s);
        // sysbench counts the threads that are left as it prints, and at the end they are leaving.
        let (errors, clients) = (counted_errors.or(counts.errors), self.clients.max(counts.clients));
        self.emit(out, start_s, end_s, FeedWindow { errors, clients, ..counts });
    }

    pub fn note_unix_start(&self, out: &mut Out) {
        if self.origin_s > UNIX_TIMES_S.start && out.now_s.is_none() {
            out.unix_starts_us.insert(self.id, microseconds(self.origin_s));
        }
    }

    /// Most tools end without reporting their last window, which a short run's mean would miss.
    /// The totals show what it held, if every earlier window is known.
    fn emit_last_window(&mut self, out: &mut Out, totals: &FeedTotals) {
        let (seconds, ops) = (totals.seconds - self.reported.seconds, totals.ops - self.reported.ops);
        let is_whole = (self.last_s - self.origin_s - self.reported.seconds).abs() < 1e-3;
        // In a very short window, a small error in the count makes a large one in the rate.
        let is_telling = match seconds / self.pace_s {
            0.5..2.0 => ops > 0.0,
            0.2..0.5 => (0.5..1.5).contains(&(ops / seconds / self.latest_rate)),
            _ => false,
        };
        if is_whole && is_telling && self.reported.seconds < SHORT_RUN_WINDOWS * self.pace_s {
            let queries =
                totals.queries.zip(self.reported.queries).map(|(all, reported)| (all - reported).max(0.0));
            let counts = FeedWindow { ops, queries, clients: self.clients, ..FeedWindow::default() };
            self.emit(out, self.last_s, self.last_s + seconds, times(counts, 1.0));
        }
    }

    pub fn close(mut self, out: &mut Out, end: FeedEnd) {
        self.release(out, if self.last_s > UNIX_TIMES_S.start { 1.0 } else { self.last_s });
        let totals = end.totals.as_ref().filter(|_| !self.is_complete);
        totals.filter(|_| !end.failures_in_ops).inspect(|totals| self.emit_last_window(out, totals));
        let seconds = (self.last_s - self.origin_s).max(totals.map_or(0.0, |totals| totals.seconds));
        out.events.push(Event::End(FeedEnd { feed: self.id, at_us: microseconds(seconds), ..end }));
    }
}
