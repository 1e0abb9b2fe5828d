//! The two counts of a live experiment's work, and which of them to go by.
//!
//! The load's reports are what counts, but most come once a second. The server's count can be read twenty
//! times as often, and stands in for them for as long as the two agree.

use hostprof_analyze::Sides;
use hostprof_analyze::experiment::Judged;
use hostprof_analyze::results::Meter;
use hostprof_analyze::stats::median;
use hostprof_analyze::throughput::{Run, Throughput, Window};
use hostprof_recording::{Entry, Recording};

/// Reports and counts are kept for this long.
const KEPT_S: f64 = 120.0;
/// How long to wait for the login and for the load's first report before choosing a meter without them.
const PATIENCE_S: f64 = 4.0;
/// With less work in a window, the count is mostly rounding.
const LEAST_WORK: f64 = 10.0;
const RECENT_COUNTS: usize = 10;
/// A count that is smaller than the load's own, by more than this, misses some of its work.
const LEAST_RATIO: f64 = 0.8;
/// If the ratio of the server's count to the load's differs this much between the sides, one check is enough to
/// show it.
const PLAIN_GAP: f64 = 0.25;

pub struct Choice {
    pub meter: Meter,
    pub judged: Judged,
    pub unit: String,
    pub step_s: f64,
}

#[derive(Default)]
pub struct Meters {
    feeds: Recording,
    /// The load's latest run, with its recent windows.
    run: Option<Run>,
    reports: usize,
    attempts: f64,
    errors: f64,
    counts: Vec<Window>,
    /// The time and the value of the last count.
    last_count: Option<(f64, f64)>,
    unit: &'static str,
    /// The recent reports that counts cover, each with the work that the server counted meanwhile.
    overlaps: Vec<(Window, f64)>,
    /// The work in all such reports, by the load and by the server.
    shared_work: [f64; 2],
    /// The logarithm of the ratio after over the ratio before, in the last check.
    last_gap: f64,
}

impl Meters {
    /// Gives the reports that the entry completes.
    pub fn observe(&mut self, entry: &Entry) -> Vec<Window> {
        let is_of_feed = matches!(entry, Entry::Feed(_) | Entry::Window(_) | Entry::FeedEnd(_));
        if !is_of_feed || self.feeds.push(entry.clone()).is_err() || !matches!(entry, Entry::Window(_)) {
            return Vec::new();
        }
        let seen_s = self.last_s(Meter::Load);
        let windows = std::mem::take(&mut self.feeds.windows);
        self.feeds
            .windows
            .extend(windows.iter().filter(|window| window.end_us as f64 / 1e6 > seen_s - KEPT_S));
        self.overlaps.retain(|(report, _)| report.end_s > seen_s - KEPT_S);
        let Some(run) = Throughput::of(&self.feeds).runs.pop().filter(|run| run.end_s > seen_s) else {
            return Vec::new();
        };
        let reports = Vec::from_iter(run.windows.iter().filter(|window| window.end_s > seen_s).copied());
        for report in &reports {
            self.reports += 1;
            self.errors += report.errors.unwrap_or(0.0);
            self.attempts += report.ops + report.errors.unwrap_or(0.0);
            let counted = Window::cut(&self.counts, report.start_s, report.end_s);
            if let Some(counted) = counted.filter(|counted| counted.seconds() > 0.75 * report.seconds()) {
                let work = counted.rate() * report.seconds();
                self.overlaps.push((*report, work));
                self.shared_work = [self.shared_work[0] + report.ops, self.shared_work[1] + work];
            }
        }
        self.run = Some(run);
        reports
    }

    /// Gives the window since the count before.
    pub fn count(&mut self, at_s: f64, work: f64, unit: &'static str) -> Option<Window> {
        self.unit = unit;
        let (start_s, earlier) = self.last_count.replace((at_s, work))?;
        // A count that fell was reset.
        let window = Window { start_s, end_s: at_s, ops: work - earlier, ..Window::default() };
        (window.ops >= 0.0 && window.seconds() > 0.0).then_some(())?;
        self.counts.drain(..self.counts.partition_point(|old| old.end_s < at_s - KEPT_S));
        self.counts.push(window);
        Some(window)
    }

    /// When a meter's latest window ended.
    pub fn last_s(&self, meter: Meter) -> f64 {
        match meter {
            Meter::Load => self.run.as_ref().map_or(0.0, |run| run.end_s),
            Meter::Server => self.last_count.map_or(0.0, |(at_s, _)| at_s),
        }
    }

    /// None while it is too early to tell, or nothing counts.
    pub fn choose(&self, now_s: f64, margin: f64) -> Option<Choice> {
        let recent = &self.counts[self.counts.len().saturating_sub(RECENT_COUNTS)..];
        let is_smooth =
            recent.len() == RECENT_COUNTS && median(recent.iter().map(|it| it.ops))? >= LEAST_WORK;
        // A load at a fixed rate is judged by latency, which only it knows.
        let is_open = self.feeds.feeds.iter().any(|feed| feed.fixed_rate);
        let step_s = median(recent.iter().map(Window::seconds)).filter(|_| is_smooth && !is_open);
        let by_server = |unit: &str| {
            Some(Choice {
                meter: Meter::Server,
                judged: Judged::Throughput,
                unit: unit.into(),
                step_s: step_s?,
            })
        };
        let Some(by_load) = self.by_load() else {
            return by_server(self.unit).filter(|_| now_s > PATIENCE_S);
        };
        match self.overlaps.last() {
            Some((report, counted)) if *counted >= LEAST_RATIO * report.ops && !self.fails_often(margin) => {
                let finer = by_server(&by_load.unit).filter(|it| it.step_s < by_load.step_s / 2.0);
                finer.or((now_s > PATIENCE_S).then_some(by_load))
            }
            Some(_) => Some(by_load),
            None => (self.reports >= 2 && now_s > PATIENCE_S).then_some(by_load),
        }
    }

    pub fn by_load(&self) -> Option<Choice> {
        let run = self.run.as_ref().filter(|run| run.mean() > 0.0)?;
        Some(Choice {
            meter: Meter::Load,
            judged: Judged::of(run, &run.sum([(run.start_s, run.end_s)])?),
            unit: run.unit.clone(),
            step_s: median(run.windows.iter().map(Window::seconds))?,
        })
    }

    /// How long one unit of the load's work takes.
    pub fn latency_s(&self) -> Option<f64> {
        let run = self.run.as_ref()?;
        let latency = |it: &Window| {
            it.mean_latency_s.or(it.clients.filter(|_| !run.fixed_rate).map(|clients| clients / it.rate()))
        };
        median(run.windows.iter().filter(|window| window.ops > 0.0).filter_map(latency))
    }

    /// The server counts a request that fails as work.
    pub fn fails_often(&self, margin: f64) -> bool {
        self.errors > self.attempts * margin / 2.0
    }

    /// Takes the spans of a check's slices. True if the server counts more for each unit of the load's
    /// work on one side than on the other.
    pub fn disagree(&mut self, spans: Sides<(f64, f64)>, margin: f64) -> bool {
        let ratio = |(from_s, to_s): (f64, f64)| {
            let within =
                self.overlaps.iter().filter(|(report, _)| report.start_s >= from_s && report.end_s <= to_s);
            let (reported, counted) = within.fold((0.0, 0.0), |sums, it| (sums.0 + it.0.ops, sums.1 + it.1));
            (reported > 0.0).then(|| (counted + 1.0) / reported)
        };
        let Some(ratios) = spans.map(ratio).both() else { return false };
        let gap = f64::ln(ratios.after / ratios.before);
        let earlier = std::mem::replace(&mut self.last_gap, gap);
        gap.abs() > PLAIN_GAP || gap * earlier > 0.0 && gap.abs().min(earlier.abs()) > margin
    }

    /// A window of the server's count, in the load's unit and with its number of clients.
    pub fn as_the_load_counts(&self, window: Window) -> Window {
        let [reported, counted] = self.shared_work;
        let clients = self.run.as_ref().and_then(|run| run.windows.last()?.clients);
        Window { ops: window.ops * reported / counted, clients, ..window }
    }

    pub fn have_overlapped(&self) -> bool {
        self.shared_work.iter().all(|work| *work > 0.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use hostprof_recording::{Feed, FeedWindow};

    /// A load of 1,000 transactions a second for five seconds, and a server that counts `per_unit` for each.
    fn meters(feed: Feed, errors: f64, per_unit: impl Fn(i64) -> f64) -> Meters {
        let (mut meters, mut work) = (Meters::default(), 0.0);
        meters.observe(&Entry::Feed(Feed { unit: "transactions".into(), ..feed }));
        for step in 1..=100 {
            work += 50.0 * per_unit((step - 1) / 20);
            meters.count(step as f64 / 20.0, work, "queries");
            let (end_us, errors) = (step * 50_000, Some(errors));
            let report = FeedWindow {
                start_us: end_us - 1_000_000,
                end_us,
                ops: 1000.0,
                errors,
                ..Default::default()
            };
            if step % 20 == 0 {
                assert_eq!(meters.observe(&Entry::Window(report)).len(), 1);
            }
        }
        meters
    }

    #[test]
    fn the_server_counts_only_where_it_stands_for_the_load() {
        let chosen = |meters: Meters| meters.choose(5.0, 0.01).unwrap().meter;
        let plain = meters(Feed::default(), 0.0, |_| 20.0);
        assert!((plain.as_the_load_counts(plain.counts[0]).rate() - 1000.0).abs() < 1e-6);
        assert_eq!(chosen(plain), Meter::Server);
        assert_eq!(chosen(meters(Feed::default(), 0.0, |_| 0.3)), Meter::Load);
        assert_eq!(chosen(meters(Feed::default(), 20.0, |_| 20.0)), Meter::Load);
        assert_eq!(chosen(meters(Feed { fixed_rate: true, ..Feed::default() }, 0.0, |_| 20.0)), Meter::Load);
    }

    #[test]
    fn more_queries_for_each_transaction_do_not_pass_for_more_work() {
        let mut meters = meters(Feed::default(), 0.0, |second| if second < 3 { 20.0 } else { 21.0 });
        let spans = Sides { before: (1.0, 3.0), after: (3.0, 5.0) };
        assert_eq!([meters.disagree(spans, 0.01), meters.disagree(spans, 0.01)], [false, true]);
    }
}
