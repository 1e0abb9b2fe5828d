//! Our own format, for any program: `{"ops": 1234}`, the operations since its last line.

use super::Format;
use crate::Event;
use crate::runs::{Out, Runs, latency_us};
use crate::tails::{self, MILLISECONDS};
use hostprof_recording::{Failure, FeedWindow, Mark};
use serde::Deserialize;

/// Lines that come faster are added up, so that a program may print one for each operation.
const SHORTEST_WINDOW_S: f64 = 0.09;

pub struct JsonLines {
    pub(super) runs: Runs,
    /// The end of the last window.
    previous_s: f64,
    /// The counts of lines since then, and the time of the last of them.
    gathered: Option<(FeedWindow, f64)>,
    /// The program has failed, so nothing says when its next window began.
    has_failed: bool,
}

#[derive(Deserialize)]
struct Line {
    ops: Option<f64>,
    /// The end of the window, in seconds since the program began, or in Unix time.
    time: Option<f64>,
    unit: Option<String>,
    test: Option<String>,
    queries: Option<f64>,
    errors: Option<f64>,
    clients: Option<u32>,
    latency_ms: Option<f64>,
    p50_ms: Option<f64>,
    p95_ms: Option<f64>,
    p99_ms: Option<f64>,
    p999_ms: Option<f64>,
    #[serde(default)]
    fixed_rate: bool,
    #[serde(default)]
    failed: bool,
    mark: Option<String>,
}

impl Default for JsonLines {
    fn default() -> Self {
        Self {
            runs: Runs::new(hostprof_recording::Feed::UNNAMED_TOOL, "operations"),
            previous_s: 0.0,
            gathered: None,
            has_failed: false,
        }
    }
}

impl Format for JsonLines {
    fn line(&mut self, line: &str, out: &mut Out) -> bool {
        if !line.starts_with('{')
            || !(line.contains("\"ops\"") || line.contains("\"mark\"") || is_failure(line))
        {
            return false;
        }
        match serde_json::from_str::<Line>(line) {
            Ok(line)
                if [line.ops, line.time, line.queries, line.errors]
                    .iter()
                    .flatten()
                    .all(|n| (0.0..1e18).contains(n)) =>
            {
                self.take(line, out);
            }
            Ok(_) => out.refuse("a count or time is negative or too large".into()),
            Err(error) if error.is_eof() => out.warn("a JSON line is cut short, and is left out"),
            Err(error) => out.refuse(format!(r#"{error}; a line looks like {{"ops": 1234}}"#)),
        }
        true
    }

    fn finish(&mut self, out: &mut Out) {
        // A sliver of a window would have a wild rate, unless it is all there is.
        if let Some((counts, end_s)) = self.gathered.take().filter(|_| !self.runs.is_open()) {
            self.runs.counts(out, self.previous_s, end_s, counts);
        }
        self.runs.end_with(out, None);
    }

    fn advice(&self) -> &'static str {
        r#"print a line such as {"ops": 1234} every second, and flush it"#
    }
}

/// Any test runner may print a `failed` key, so ours stands alone or beside `ops`.
fn is_failure(line: &str) -> bool {
    line.len() < 30 && line.replace(' ', "") == r#"{"failed":true}"#
}

impl JsonLines {
    fn take(&mut self, line: Line, out: &mut Out) {
        if let Some(ops) = line.ops {
            self.count(ops, &line, out);
        }
        out.events.extend(line.mark.map(|name| Event::Mark(Mark { at_us: 0, name })));
        if line.failed {
            (self.runs.trouble, self.runs.announced) = (Some(Failure::FatalError), !self.runs.is_open());
            self.finish(out);
            self.has_failed = true;
        }
    }

    fn count(&mut self, ops: f64, line: &Line, out: &mut Out) {
        if line.time.or(out.now_s).is_none() {
            out.warn(r#"the lines have no "time", so they are taken to be one second apart"#);
        }
        let end_s = line.time.or(out.now_s).unwrap_or(self.previous_s + 1.0);
        let next = &self.runs.next;
        let other_unit = line.unit.as_ref().is_some_and(|unit| *unit != next.unit);
        let other_test = line.test.is_some() && line.test.as_ref() != next.labels.get("test");
        let resumes = std::mem::take(&mut self.has_failed) && end_s >= self.previous_s;
        if other_unit || other_test || end_s < self.previous_s {
            self.finish(out);
            self.runs.next.fixed_rate &= !other_test;
            self.previous_s = if end_s < self.previous_s { 0.0 } else { self.previous_s };
            line.unit.as_ref().inspect(|unit| self.runs.next.unit = unit.chars().take(40).collect());
            line.test.as_ref().inspect(|test| self.runs.label("test", test));
        }
        self.runs.next.fixed_rate |= line.fixed_rate;
        if end_s > 1e9 && self.previous_s == 0.0 || resumes && line.time.or(out.now_s).is_some() {
            // With Unix times or after a failure, nothing says when the first window began.
            self.previous_s = end_s;
            return;
        }
        let earlier = self.gathered.take().map(|(counts, _)| counts).unwrap_or_default();
        let add = |a: Option<f64>, b: Option<f64>| a.or(b).map(|_| a.unwrap_or(0.0) + b.unwrap_or(0.0));
        let latency_sum_us = add(
            earlier.mean_latency_us.map(|us| us * earlier.ops),
            latency_us(line.latency_ms).map(|us| us * ops),
        );
        let percentiles =
            [(50.0, line.p50_ms), (95.0, line.p95_ms), (99.0, line.p99_ms), (99.9, line.p999_ms)];
        // Those of several lines do not add up.
        let percentiles = percentiles
            .into_iter()
            .filter_map(|(which, ms)| Some((which, ms.filter(|_| earlier.ops == 0.0)?)));
        let tails = tails::of(MILLISECONDS, percentiles);
        let ops = earlier.ops + ops;
        let counts = FeedWindow {
            ops,
            queries: add(earlier.queries, line.queries),
            errors: add(earlier.errors, line.errors),
            clients: line.clients,
            tails,
            mean_latency_us: latency_sum_us.filter(|_| ops > 0.0).map(|sum| sum / ops),
            ..FeedWindow::default()
        };
        let may_gather = line.time.is_none() || out.now_s.is_some();
        if end_s - self.previous_s < if may_gather { SHORTEST_WINDOW_S } else { 1e-6 } {
            self.gathered = Some((counts, end_s));
        } else {
            self.runs.counts(out, self.previous_s, end_s, counts);
            self.runs.has_unix_times(out);
            self.previous_s = end_s;
        }
    }
}
