//! Made-up recordings, and a directory in which to run hostprof on them.

use hostprof_recording::{
    End, EndReason, Entry, Failure, Feed, FeedEnd, FeedWindow, Header, Mark, Tick, Writer,
};
use serde_json::Value;
use std::fs::File;
use std::process::{Command, Output};
use tempfile::TempDir;

/// Throughput that wanders by about 3% around `mean`, for `seconds`.
pub fn noisy(seed: u64, mean: f64, seconds: usize) -> Vec<f64> {
    let mut random = fastrand::Rng::with_seed(seed);
    let mut state = 0.0;
    let mut next = || {
        state = 0.3 * state + (0..12).map(|_| random.f64() - 0.5).sum::<f64>();
        (mean * (1.0 + 0.03 * state)).round()
    };
    (0..seconds).map(|_| next()).collect()
}

#[derive(Default)]
pub struct Made {
    header: Header,
    entries: Vec<Entry>,
    feeds: u64,
    now_us: i64,
    end: Option<EndReason>,
}

impl Made {
    pub fn of(rates: &[f64]) -> Self {
        Self::default().run(&[], rates)
    }

    /// Adds a run of one-second windows after the last.
    pub fn run(mut self, labels: &[(&str, &str)], rates: &[f64]) -> Self {
        let (feed, start_us) = (self.feeds, self.now_us);
        let labels = labels.iter().map(|(name, value)| (name.to_string(), value.to_string())).collect();
        let (tool, unit) = ("sysbench".into(), "transactions".into());
        self.entries.push(Entry::Feed(Feed { tool, unit, labels, start_us, ..Feed::default() }));
        for ops in rates {
            let (start_us, end_us) = (self.now_us, self.now_us + 1_000_000);
            self.entries.push(Entry::Window(FeedWindow {
                feed,
                start_us,
                end_us,
                ops: *ops,
                ..FeedWindow::default()
            }));
            self.now_us = end_us;
        }
        self.entries.push(Entry::FeedEnd(FeedEnd { feed, at_us: self.now_us, ..FeedEnd::default() }));
        self.feeds += 1;
        self
    }

    pub fn label(mut self, name: &str, value: &str) -> Self {
        self.header.labels.insert(name.into(), value.into());
        self
    }

    pub fn mark(mut self, name: &str, at_s: i64) -> Self {
        self.entries.push(Entry::Mark(Mark { at_us: at_s * 1_000_000, name: name.into() }));
        self
    }

    /// Makes it the recording of a command, which ended after `seconds` for `reason`.
    pub fn recorded(mut self, seconds: u64, reason: EndReason) -> Self {
        (self.header.command, self.header.interval_us, self.end) =
            (vec!["load".into()], 1_000_000, Some(reason));
        self.with_entries(
            (1..=seconds).map(|second| Entry::Tick(Tick { end_us: second * 1_000_000, ..Tick::default() })),
        )
    }

    /// The last run has not ended.
    pub fn still_running(mut self) -> Self {
        self.entries.retain(|entry| !matches!(entry, Entry::FeedEnd(end) if end.feed + 1 == self.feeds));
        self
    }

    /// The last run ends in a failure.
    pub fn failing(mut self) -> Self {
        if let Some(Entry::FeedEnd(end)) = self.entries.last_mut() {
            end.failure = Some(Failure::FatalError);
        }
        self
    }

    pub fn with_entries(mut self, entries: impl IntoIterator<Item = Entry>) -> Self {
        self.entries.extend(entries);
        self
    }

    pub fn with_header(mut self, change: impl Fn(&mut Header)) -> Self {
        change(&mut self.header);
        self
    }

    pub fn with_feeds(mut self, change: impl Fn(&mut Feed)) -> Self {
        for entry in &mut self.entries {
            if let Entry::Feed(feed) = entry {
                change(feed);
            }
        }
        self
    }

    pub fn with_windows(mut self, change: impl Fn(&mut FeedWindow)) -> Self {
        for entry in &mut self.entries {
            if let Entry::Window(window) = entry {
                change(window);
            }
        }
        self
    }
}

pub struct Desk(pub TempDir);

impl Desk {
    pub fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    pub fn save(&self, name: &str, mut made: Made) -> &Self {
        made.entries.push(Entry::End(End { reason: made.end.unwrap_or(EndReason::DurationPassed) }));
        let file = File::create(self.0.path().join(name)).unwrap();
        Writer::new(file, &made.header).unwrap().append(&made.entries).unwrap();
        self
    }

    /// Copies files of `tests/data` here.
    pub fn with_data(folder: &str, names: &[&str]) -> Self {
        let desk = Self::new();
        for name in names {
            let from = format!("{}/tests/data/{folder}/{name}", env!("CARGO_MANIFEST_DIR"));
            std::fs::copy(from, desk.0.path().join(name)).unwrap();
        }
        desk
    }

    pub fn write(&self, name: &str, text: &str) -> &Self {
        std::fs::write(self.0.path().join(name), text).unwrap();
        self
    }

    /// The diff under a gate of 5%, having checked that the exit status agrees with it.
    pub fn gated(&self, sides: &str) -> Value {
        let output = self.run(&format!("diff {sides} --fail-on-regression 5% --format json"));
        let diff: Value = serde_json::from_slice(&output.stdout).unwrap_or_else(|_| panic!("{output:?}"));
        assert_eq!(output.status.code(), diff["regression"]["failed"].as_bool().map(i32::from), "{sides}");
        diff
    }

    pub fn command(&self, line: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_hostprof"));
        command.args(line.split(' ')).current_dir(self.0.path()).env_remove("SUDO_UID");
        command
    }

    pub fn run(&self, line: &str) -> Output {
        self.command(line).output().unwrap()
    }

    pub fn text(&self, line: &str) -> String {
        let output = self.run(line);
        assert!(output.status.success(), "{line}: {}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap()
    }

    /// The text as one line, so that a search does not depend on where it wraps.
    pub fn words(&self, line: &str) -> String {
        self.text(line).split_whitespace().collect::<Vec<_>>().join(" ")
    }

    pub fn json(&self, line: &str) -> Value {
        serde_json::from_str(&self.text(&format!("{line} --format json"))).unwrap()
    }

    /// The message of a usage or input error.
    pub fn error(&self, line: &str) -> String {
        let output = self.run(line);
        assert_eq!((output.status.code(), &output.stdout[..]), (Some(2), &[][..]), "{line}");
        String::from_utf8(output.stderr).unwrap()
    }
}

#[track_caller]
pub fn assert_near(value: &Value, expected: f64, tolerance: f64) {
    assert!(
        value.as_f64().is_some_and(|value| (value - expected).abs() <= tolerance),
        "{value} is not {expected}"
    );
}

#[track_caller]
pub fn assert_says(text: &str, part: &str) {
    assert!(text.contains(part), "`{part}` is not in:\n{text}");
}
