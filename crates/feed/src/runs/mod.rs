//! The bookkeeping that all formats share: which run a report belongs to, and when runs start and end.

mod figures;
mod open;
mod out;

use crate::Event;
pub use figures::{SHORTEST_WINDOW_S, latency_us, times};
use hostprof_recording::{Failure, Feed, FeedEnd, FeedTotals, FeedWindow};
use open::Open;
pub use out::Out;

/// More load generators than this do not share one stream.
const MOST_OPEN_RUNS: usize = 64;

/// The label of a run that turned out to be a warm-up. An import leaves such a run out.
pub const WARM_UP: (&str, &str) = ("phase", "warm-up");

/// The runs of one tool.
pub struct Runs {
    /// What is known of the next run to start.
    pub next: Feed,
    /// The time between reports, if the tool has said.
    pub interval_s: Option<f64>,
    /// The tool has shown itself, and has not yet reported or failed.
    pub announced: bool,
    /// The tool reports errors as a count, although its other figures are rates.
    pub counts_errors: bool,
    /// Why the run has failed, unless it goes on to do work or prints its totals.
    pub trouble: Option<Failure>,
    blank: Feed,
    /// Ordered by their latest reports.
    open: Vec<Open>,
}

impl Runs {
    pub fn new(tool: &str, unit: &str) -> Self {
        Self::of(Feed { tool: tool.into(), unit: unit.into(), ..Feed::default() })
    }

    pub fn of(blank: Feed) -> Self {
        Self {
            next: blank.clone(),
            interval_s: None,
            announced: false,
            counts_errors: false,
            trouble: None,
            blank,
            open: Vec::new(),
        }
    }

    /// The tool has started anew.
    pub fn announce(&mut self, out: &mut Out) {
        self.fail_if_in_trouble(out);
        (self.next, self.interval_s, self.announced) = (self.blank.clone(), None, true);
    }

    fn fail_if_in_trouble(&mut self, out: &mut Out) {
        if let Some(why) = self.trouble.take().filter(|_| self.is_active()) {
            self.fail(out, why);
        }
    }

    /// Says that the current run has done all its work.
    pub fn complete(&mut self) {
        if let Some(run) = self.open.last_mut() {
            run.is_complete = true;
        }
    }

    /// `value` is a number, a word of ours, or a name that the user chose: never the tool's free text.
    pub fn label(&mut self, key: &str, value: impl ToString) {
        self.next.labels.insert(key.into(), value.to_string().chars().take(100).collect());
    }

    pub fn is_open(&self) -> bool {
        !self.open.is_empty()
    }

    pub fn is_active(&self) -> bool {
        self.announced || self.is_open()
    }

    /// The end of the latest window, on the tool's clock.
    pub fn last_s(&self) -> Option<f64> {
        self.open.last().map(|run| run.last_s)
    }

    pub fn elapsed_s(&self) -> Option<f64> {
        self.open.last().map(|run| run.last_s - run.origin_s)
    }

    fn start(&mut self, out: &mut Out, origin_s: f64) {
        if self.open.len() == MOST_OPEN_RUNS {
            self.open.remove(0).close(out, FeedEnd::default());
        }
        let (id, mut feed) = (out.runs_started, self.next.clone());
        if out.hints.tool == Some(&feed.tool) {
            feed.labels.extend(out.hints.labels.clone());
            feed.fixed_rate |= out.hints.fixed_rate;
        }
        out.runs_started += 1;
        out.events.push(Event::Start { id, feed });
        self.announced = false;
        self.open.push(Open::new(id, origin_s, self.counts_errors));
    }

    /// Adds a window of counts to the current run, which starts with its first window.
    pub fn counts(&mut self, out: &mut Out, start_s: f64, end_s: f64, counts: FeedWindow) {
        if end_s > start_s {
            if !self.is_open() {
                self.start(out, start_s);
            }
            self.open.last_mut().expect("just started").emit(out, start_s, end_s, counts);
        }
    }

    /// As `counts`, for figures per second.
    pub fn rates(&mut self, out: &mut Out, start_s: f64, end_s: f64, rates: FeedWindow) {
        self.counts(out, start_s, end_s, times(rates, end_s - start_s));
    }

    /// A report of rates with no time of its own. Live, its arrival serves; in a log, `assumed_s` has to.
    pub fn untimed_rates(&mut self, out: &mut Out, assumed_s: f64, rates: FeedWindow) {
        let end_s = out.now_s.unwrap_or(self.last_s().unwrap_or(0.0) + assumed_s);
        let start_s = self.last_s().unwrap_or(end_s - assumed_s);
        // Reports that were held up arrive together, and the first has taken all their time.
        if end_s - start_s > 0.02 {
            self.rates(out, start_s, end_s, rates);
        }
    }

    /// A report of rates since the previous one, labelled with its end. The reports of several
    /// generators may be mixed in one stream: each continues the run that it follows most closely.
    pub fn labelled_rates(&mut self, out: &mut Out, label_s: f64, rates: FeedWindow) {
        let misfit = |run: &Open| (label_s - run.last_s - run.pace_s).abs();
        let earlier = self.open.iter().enumerate().filter(|(_, run)| run.last_s < label_s);
        let follows = earlier.filter(|(_, run)| !self.announced || misfit(run) < 0.5 * run.pace_s.max(2.0));
        let Some((index, _)) = follows.min_by(|a, b| misfit(a.1).total_cmp(&misfit(b.1))) else {
            return self.first_labelled_rates(out, label_s, rates);
        };
        let mut run = self.open.remove(index);
        let seconds = label_s - run.last_s;
        run.release(out, seconds);
        run.emit_rates(out, run.last_s, label_s, rates);
        run.silent_s = 0.0;
        let generators = self.open.len() as f64;
        let has_died = |other: &mut Open| {
            other.silent_s += seconds / generators;
            other.silent_s > 2.5 * other.pace_s.max(seconds)
        };
        self.open.extract_if(.., has_died).for_each(|dead| dead.close(out, FeedEnd::default()));
        self.open.push(run);
    }

    fn first_labelled_rates(&mut self, out: &mut Out, label_s: f64, rates: FeedWindow) {
        if self.is_open() {
            self.fail_if_in_trouble(out);
        }
        self.start(out, 0.0);
        let run = self.open.last_mut().expect("just started");
        (run.last_s, run.held) = (label_s, Some(rates));
        if let Some(interval_s) = self.interval_s.or((label_s <= 1.0).then_some(1.0)) {
            run.release(out, interval_s);
        }
    }

    /// Ends the run that has got furthest. With none open, `totals` make a run of their own.
    pub fn end(&mut self, out: &mut Out, mut end: FeedEnd) {
        let trouble = self.trouble.take().filter(|_| end.totals.is_none() && self.is_active());
        end.failure = end.failure.or(trouble);
        end.totals = end
            .totals
            .filter(|totals| totals.seconds > 0.0 && totals.seconds < 1e10 && totals.ops.is_finite());
        // A run with no summary is still open when the next one fails to start, and is not to blame.
        let failed_to_start = self.announced && end.failure.is_some() && end.totals.is_none();
        if failed_to_start || !self.is_open() && (end.totals.is_some() || end.failure.is_some()) {
            self.start(out, 0.0);
            return self.open.pop().expect("just started").close(out, end);
        }
        let seconds = end.totals.as_ref().map_or(f64::MAX, |totals| totals.seconds);
        let distance = |run: &Open| (seconds.min(1e9) - (run.last_s - run.origin_s)).abs();
        if let Some(index) =
            (0..self.open.len()).min_by(|a, b| distance(&self.open[*a]).total_cmp(&distance(&self.open[*b])))
        {
            self.open.remove(index).close(out, end);
        }
    }

    pub fn end_with(&mut self, out: &mut Out, totals: Option<FeedTotals>) {
        self.end(out, self.ending(totals));
    }

    /// An end with the labels that are known by now.
    pub fn ending(&self, totals: Option<FeedTotals>) -> FeedEnd {
        FeedEnd { totals, labels: self.next.labels.clone(), ..FeedEnd::default() }
    }

    /// Ends the current run, which has turned out to be the warm-up of the next.
    pub fn end_warm_up(&mut self, out: &mut Out) {
        let labels = [(WARM_UP.0.into(), WARM_UP.1.into())].into();
        self.end(out, FeedEnd { labels, ..FeedEnd::default() });
    }

    pub fn fail(&mut self, out: &mut Out, why: Failure) {
        self.end(out, FeedEnd { failure: Some(why), ..FeedEnd::default() });
    }

    pub fn end_all(&mut self, out: &mut Out) {
        if self.announced {
            self.fail_if_in_trouble(out);
        }
        for run in self.open.drain(..) {
            run.close(out, FeedEnd { failure: self.trouble.clone(), ..FeedEnd::default() });
        }
    }

    /// Notes that the current run's labels are Unix times.
    pub fn has_unix_times(&self, out: &mut Out) {
        if let Some(run) = self.open.last() {
            run.note_unix_start(out);
        }
    }
}
