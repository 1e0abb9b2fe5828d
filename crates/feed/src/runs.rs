//! The bookkeeping that all formats share: which run a report belongs to, and when runs start and end.

use crate::Event;
use crate::command::Hints;
use crate::scan::microseconds;
use hostprof_recording::{Failure, Feed, FeedEnd, FeedTotals, FeedWindow};
use std::collections::BTreeMap;

/// More load generators than this do not share one stream.
const MOST_OPEN_RUNS: usize = 64;
/// In a longer run one window hardly counts, and the rounding of all the others adds up.
const SHORT_RUN_WINDOWS: f64 = 60.0;
/// Labels above this are Unix times.
const EARLIEST_UNIX_TIME_S: f64 = 1e9;

/// What the formats of one stream write to.
#[derive(Default)]
pub struct Out {
    pub events: Vec<Event>,
    pub hints: Hints,
    /// When the line arrived. None for a saved log.
    pub now_s: Option<f64>,
    pub line_number: u64,
    pub runs_started: u64,
    /// The Unix time at which a run started, for the logs that say.
    pub unix_starts_us: BTreeMap<u64, i64>,
    /// The first assumption that had to be made, which the user should know.
    pub warning: Option<String>,
    /// The first thing that could not be read without guessing.
    pub error: Option<String>,
}

impl Out {
    pub fn warn(&mut self, text: &str) {
        self.warning.get_or_insert_with(|| text.into());
    }

    pub fn refuse(&mut self, text: String) {
        self.error.get_or_insert(format!("line {}: {text}", self.line_number));
    }
}

/// The runs of one tool.
pub struct Runs {
    /// What is known of the next run to start.
    pub next: Feed,
    /// The time between reports, if the tool has said.
    pub interval_s: Option<f64>,
    /// The tool has shown itself, and has not yet reported or failed.
    pub announced: bool,
    /// Among rates, the errors are a count.
    pub counts_errors: bool,
    blank: Feed,
    /// The one that reported last is last.
    open: Vec<Open>,
}

struct Open {
    id: u64,
    /// The label of the run's time zero.
    origin_s: f64,
    last_s: f64,
    pace_s: f64,
    /// How far the other runs have got since this one reported.
    silent_s: f64,
    /// A first report of rates, until the second shows how long its window was.
    held: Option<FeedWindow>,
    counts_errors: bool,
    /// The most that it has reported.
    clients: Option<u32>,
    reported: FeedTotals,
    latest_rate: f64,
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
            blank,
            open: Vec::new(),
        }
    }

    /// The tool has started anew.
    pub fn announce(&mut self) {
        (self.next, self.interval_s, self.announced) = (self.blank.clone(), None, true);
    }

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
        }
        out.runs_started += 1;
        out.events.push(Event::Start { id, feed });
        self.announced = false;
        self.open.push(Open {
            id,
            origin_s,
            last_s: origin_s,
            pace_s: 0.0,
            silent_s: 0.0,
            held: None,
            counts_errors: self.counts_errors,
            clients: None,
            reported: FeedTotals::default(),
            latest_rate: 0.0,
        });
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
        self.start(out, 0.0);
        let run = self.open.last_mut().expect("just started");
        (run.last_s, run.held) = (label_s, Some(rates));
        if let Some(interval_s) = self.interval_s.or((label_s <= 1.0).then_some(1.0)) {
            run.release(out, interval_s);
        }
    }

    /// Ends the run that has got furthest. With none open, `totals` make a run of their own.
    pub fn end(&mut self, out: &mut Out, end: FeedEnd) {
        if !self.is_open() && (end.totals.is_some() || end.failure.is_some()) {
            self.start(out, 0.0);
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
        let totals =
            totals.filter(|totals| totals.seconds > 0.0 && totals.seconds < 1e10 && totals.ops.is_finite());
        self.end(out, FeedEnd { totals, labels: self.next.labels.clone(), ..FeedEnd::default() });
    }

    pub fn fail(&mut self, out: &mut Out, why: Failure) {
        self.end(out, FeedEnd { failure: Some(why), ..FeedEnd::default() });
    }

    pub fn end_all(&mut self, out: &mut Out, failure: Option<Failure>) {
        for run in self.open.drain(..) {
            run.close(out, FeedEnd { failure: failure.clone(), ..FeedEnd::default() });
        }
    }

    /// Notes that the current run's labels are Unix times.
    pub fn has_unix_times(&self, out: &mut Out) {
        if let Some(run) = self.open.last() {
            run.note_unix_start(out);
        }
    }
}

impl Open {
    fn emit(&mut self, out: &mut Out, start_s: f64, end_s: f64, counts: FeedWindow) {
        let (start_us, end_us) = (microseconds(start_s - self.origin_s), microseconds(end_s - self.origin_s));
        self.clients = self.clients.max(counts.clients);
        self.reported.ops += counts.ops;
        self.reported.seconds += end_s - start_s;
        self.reported.queries = counts.queries.map(|queries| queries + self.reported.queries.unwrap_or(0.0));
        self.latest_rate = counts.ops / (end_s - start_s);
        out.events.push(Event::Window(FeedWindow { feed: self.id, start_us, end_us, ..counts }));
        (self.last_s, self.pace_s) = (self.last_s.max(end_s), end_s - start_s);
    }

    fn release(&mut self, out: &mut Out, interval_s: f64) {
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

    fn emit_rates(&mut self, out: &mut Out, start_s: f64, end_s: f64, rates: FeedWindow) {
        let counted_errors = rates.errors.filter(|_| self.counts_errors);
        let counts = times(rates, end_s - start_s);
        // sysbench counts the threads that are left as it prints, and at the end they are leaving.
        let (errors, clients) = (counted_errors.or(counts.errors), self.clients.max(counts.clients));
        self.emit(out, start_s, end_s, FeedWindow { errors, clients, ..counts });
    }

    fn note_unix_start(&self, out: &mut Out) {
        if self.origin_s > EARLIEST_UNIX_TIME_S && out.now_s.is_none() {
            out.unix_starts_us.insert(self.id, microseconds(self.origin_s));
        }
    }

    /// Most tools end without reporting their last window, which a short run's mean would miss.
    /// The totals show what it held, if every earlier window is known.
    fn emit_last_window(&mut self, out: &mut Out, totals: &FeedTotals) {
        let (seconds, ops) = (totals.seconds - self.reported.seconds, totals.ops - self.reported.ops);
        let is_whole = (self.last_s - self.origin_s - self.reported.seconds).abs() < 1e-3;
        // In a sliver of a window, a small error in the count is a wild rate.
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

    fn close(mut self, out: &mut Out, end: FeedEnd) {
        self.release(out, if self.last_s > EARLIEST_UNIX_TIME_S { 1.0 } else { self.last_s });
        end.totals.as_ref().inspect(|totals| self.emit_last_window(out, totals));
        let seconds =
            (self.last_s - self.origin_s).max(end.totals.as_ref().map_or(0.0, |totals| totals.seconds));
        out.events.push(Event::End(FeedEnd { feed: self.id, at_us: microseconds(seconds), ..end }));
    }
}

/// Scales the counts of a window. Six digits after the point keep a file free of rounding dust.
pub fn times(window: FeedWindow, factor: f64) -> FeedWindow {
    let scale = |value: f64| (value * factor * 1e6).round() / 1e6;
    FeedWindow {
        ops: scale(window.ops),
        queries: window.queries.map(scale),
        errors: window.errors.map(scale),
        ..window
    }
}

/// A latency in microseconds. Tools print 0 or 0.001 ms for a window with no work, which is no latency.
pub fn latency_us(milliseconds: Option<f64>) -> Option<f64> {
    milliseconds
        .filter(|milliseconds| *milliseconds > 0.001)
        .map(|milliseconds| (milliseconds * 1e6).round() / 1e3)
}
