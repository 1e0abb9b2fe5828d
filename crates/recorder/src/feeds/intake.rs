//! The events of feeds, which are not trusted, as entries of a recording.

use super::clock::now_us;
use super::origin::Origin;
use hostprof_feed::Event;
use hostprof_recording::{Entry, Failure, Feed, FeedEnd, FeedWindow, Mark, Notice, Settings, Tail, redact};
use std::collections::{BTreeMap, VecDeque};

/// Keeps a feed from overwriting what the recorder measured itself.
const SETTINGS_PREFIX: &str = "server.";
const LONGEST_TEXT: usize = 200;
const MOST_LABELS: usize = 32;
const MOST_OPEN_RUNS: usize = 4096;
const MOST_SETTINGS: usize = 4096;
/// How long the settings of a poller that has disconnected still count as current.
const SETTINGS_LAST_US: i64 = 30_000_000;
const MOST_LANES: u32 = 65_536;
const YEAR_US: i64 = 365 * 86_400_000_000;
/// The same notice is not repeated sooner.
const NOTICE_PAUSE_US: i64 = 60_000_000;

pub enum Message {
    /// With the number of the connection.
    Event(u64, Box<Event>, Origin),
    /// A run or settings that are not of this recorder's load or server.
    LeftOut,
    Closed(u64),
    Refused(String),
}

#[derive(Default)]
pub struct Intake {
    pub start_us: i64,
    pub ready: VecDeque<(Entry, Origin)>,
    /// By connection and by the number that the feed gave it.
    open: BTreeMap<(u64, u64), OpenFeed>,
    runs: u64,
    noticed_us: BTreeMap<String, i64>,
    /// By connection.
    pub polled: BTreeMap<u64, PolledSettings>,
}

/// All the settings that one poller has sent.
#[derive(Default)]
pub struct PolledSettings {
    pub values: BTreeMap<String, String>,
    pub origin: Origin,
    /// When the poller disconnected. The server may have changed them since.
    pub closed_us: Option<i64>,
}

struct OpenFeed {
    id: u64,
    feed: Feed,
    reached_us: i64,
    /// The latest of each lane.
    windows: BTreeMap<u32, FeedWindow>,
}

/// Says what is wrong with an event that no working feed would send.
pub fn check(event: &Event) -> Result<(), &'static str> {
    let is_time = |at_us: i64| (-YEAR_US..now_us() + YEAR_US).contains(&at_us);
    let are_amounts =
        |figures: &[Option<f64>]| figures.iter().flatten().all(|figure| (0.0..1e24).contains(figure));
    let is_sound = match event {
        Event::Start { feed, .. } => is_time(feed.start_us) && feed.labels.len() <= MOST_LABELS,
        Event::Window(w) => {
            are_amounts(&[Some(w.ops), w.queries, w.errors, w.mean_latency_us, w.percentile_latency_us])
                && is_time(w.start_us)
                && is_time(w.end_us)
                && w.start_us < w.end_us
                && w.lane < MOST_LANES
                && Tail::are_sound(&w.tails)
        }
        Event::End(end) => {
            let totals = end.totals.clone().unwrap_or_default();
            is_time(end.at_us)
                && end.labels.len() <= MOST_LABELS
                && are_amounts(&[Some(totals.ops), Some(totals.seconds)])
                && Tail::are_sound(&totals.tails)
        }
        Event::Mark(mark) => is_time(mark.at_us),
        Event::Settings(_) => true,
    };
    is_sound.then_some(()).ok_or("it sent a negative count, an impossible time or more than 32 labels")
}

fn tidy(text: &str) -> String {
    text.chars().take(LONGEST_TEXT).map(|c| if c.is_control() { ' ' } else { c }).collect()
}

fn tidy_labels(labels: &BTreeMap<String, String>) -> BTreeMap<String, String> {
    labels.iter().map(|(key, value)| redact::label(&tidy(key), &tidy(value))).collect()
}

impl Intake {
    pub fn take(&mut self, message: Message) {
        match message {
            Message::Event(source, event, origin) => self.take_event(source, *event, origin),
            Message::LeftOut => self.notice("a feed of another load or another server was left out".into()),
            Message::Refused(why) => self.notice(format!("a feed was refused: {why}")),
            Message::Closed(source) => {
                let keys: Vec<_> =
                    self.open.range((source, 0)..=(source, u64::MAX)).map(|(key, _)| *key).collect();
                keys.into_iter().for_each(|key| self.close(key));
                let now_us = self.elapsed_us();
                self.polled.entry(source).and_modify(|polled| polled.closed_us = Some(now_us));
                self.forget_stale_settings();
            }
        }
    }

    pub fn forget_stale_settings(&mut self) {
        let oldest_us = self.elapsed_us() - SETTINGS_LAST_US;
        self.polled.retain(|_, polled| polled.closed_us.is_none_or(|closed_us| closed_us > oldest_us));
    }

    fn close(&mut self, key: (u64, u64)) {
        if let Some(run) = self.open.remove(&key) {
            let end = FeedEnd { feed: run.id, at_us: run.reached_us, ..FeedEnd::default() };
            self.ready.push_back((Entry::FeedEnd(end), Origin::default()));
        }
    }

    pub fn notice(&mut self, text: String) {
        let at_us = self.elapsed_us();
        if self.noticed_us.get(&text).is_none_or(|last_us| at_us - last_us > NOTICE_PAUSE_US) {
            self.noticed_us.insert(text.clone(), at_us);
            let notice = Notice { at_us: at_us.max(0) as u64, source: "feed".into(), text };
            self.ready.push_back((Entry::Notice(notice), Origin::default()));
        }
    }

    fn elapsed_us(&self) -> i64 {
        now_us() - self.start_us
    }

    fn take_event(&mut self, source: u64, event: Event, origin: Origin) {
        let entry = match event {
            Event::Start { .. } if self.open.len() >= MOST_OPEN_RUNS => {
                return self.notice(format!("a run was left out, since {MOST_OPEN_RUNS} are open already"));
            }
            Event::Start { id, feed } => {
                self.close((source, id));
                let (tool, unit, labels) = (tidy(&feed.tool), tidy(&feed.unit), tidy_labels(&feed.labels));
                let feed =
                    Feed { tool, unit, labels, source, start_us: feed.start_us - self.start_us, ..feed };
                let open = OpenFeed {
                    id: self.runs,
                    feed: feed.clone(),
                    reached_us: feed.start_us,
                    windows: BTreeMap::new(),
                };
                self.open.insert((source, id), open);
                self.runs += 1;
                Entry::Feed(feed)
            }
            Event::Window(window) => {
                let (start_us, end_us) = (window.start_us - self.start_us, window.end_us - self.start_us);
                if end_us > self.elapsed_us() + 2_000_000 {
                    return self
                        .notice("reports from the future were left out; for a saved log, use import".into());
                }
                let Some(run) = self.open.get_mut(&(source, window.feed)).filter(|_| end_us > 0) else {
                    return;
                };
                let window = FeedWindow { feed: run.id, start_us, end_us, ..window };
                run.reached_us = run.reached_us.max(end_us);
                run.windows.insert(window.lane, window.clone());
                Entry::Window(window)
            }
            Event::End(end) => {
                let Some(run) = self.open.remove(&(source, end.feed)) else { return };
                let labels = tidy_labels(&end.labels);
                let failure = match &end.failure {
                    Some(Failure::Described(sentence)) => Some(Failure::Described(tidy(sentence))),
                    typed => typed.clone(),
                };
                Entry::FeedEnd(FeedEnd {
                    feed: run.id,
                    at_us: end.at_us - self.start_us,
                    labels,
                    failure,
                    ..end
                })
            }
            Event::Mark(mark) => {
                Entry::Mark(Mark { at_us: mark.at_us - self.start_us, name: tidy(&mark.name) })
            }
            Event::Settings(values) => {
                let values = values
                    .iter()
                    .map(|(name, value)| (format!("{SETTINGS_PREFIX}{}", tidy(name)), tidy(value)));
                let values: BTreeMap<_, _> = values.collect();
                let polled = self.polled.entry(source).or_default();
                polled.origin = origin.clone();
                let known = &mut polled.values;
                if known.len() + values.keys().filter(|name| !known.contains_key(*name)).count()
                    > MOST_SETTINGS
                {
                    return self.notice(format!("settings beyond the first {MOST_SETTINGS} were left out"));
                }
                known.extend(values.clone());
                Entry::Settings(Settings { at_us: self.elapsed_us().max(0) as u64, values })
            }
        };
        self.ready.push_back((entry, origin));
    }

    pub fn rate(&self) -> Option<(f64, String)> {
        let now_us = self.elapsed_us();
        let rate_of = |run: &OpenFeed| {
            let length_us = |window: &FeedWindow| window.end_us - window.start_us;
            let fresh = run
                .windows
                .values()
                .filter(|window| now_us - window.end_us < 2 * length_us(window) + 500_000);
            fresh.map(|window| window.ops * 1e6 / length_us(window) as f64).reduce(|a, b| a + b)
        };
        let reporting = self.open.values().filter_map(|open| Some((open.id, &open.feed, rate_of(open)?)));
        let reporting: Vec<_> = reporting.collect();
        let (_, first, _) = reporting.iter().min_by_key(|(_, feed, _)| feed.side)?;
        let counted = reporting.iter().filter(|(number, feed, _)| {
            (feed.side, &feed.unit) == (first.side, &first.unit)
                && !feed.is_counted_twice(*number, reporting.iter().map(|(number, feed, _)| (*number, *feed)))
        });
        Some((counted.map(|(_, _, rate)| rate).sum(), first.unit.clone()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_live_rate_adds_generators_and_counts_an_echo_once() {
        let mut intake = Intake::default();
        for (source, tool, nested, ops) in
            [(0, "a", true, 100.0), (1, "a", false, 100.0), (2, "b", false, 7.0)]
        {
            let (feed, end_us) = (Feed { tool: tool.into(), nested, ..Feed::default() }, now_us());
            let window = FeedWindow {
                start_us: end_us - 10_000_000,
                end_us,
                ops: ops * 10.0,
                ..FeedWindow::default()
            };
            for event in [Event::Start { id: 0, feed }, Event::Window(window)] {
                intake.take_event(source, event, Origin::default());
            }
        }
        assert_eq!(intake.rate().unwrap().0, 107.0);
    }
}
