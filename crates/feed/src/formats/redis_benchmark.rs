//! redis-benchmark, which reports four times a second and prints no time. Each report starts with
//! the test's title: the whole command, with the user's data, on as many lines as that has.

use super::Format;
use crate::runs::{Out, Runs, latency_us};
use crate::scan::{after, before, leading};
use crate::tails::{self, MILLISECONDS};
use hostprof_known::tools::redis_benchmark::{COMMANDS, REDIS_BENCHMARK};
use hostprof_recording::{Failure, FeedTotals, FeedWindow, Tail};

const INTERVAL_S: f64 = 0.25;
/// The default suite runs LPUSH a second time, to fill the list.
const LIST_SETUP: &str = "LPUSH (needed to benchmark LRANGE)";

pub struct RedisBenchmark {
    pub(super) runs: Runs,
    /// A test has reported, and not yet given its result.
    is_running: bool,
    /// The command of a title whose last line is still to come.
    title: Option<String>,
    summary: Option<FeedTotals>,
    /// The rate of a summary whose table of latencies is still to come.
    final_rate: Option<f64>,
    /// The header of `--csv` has been seen.
    csv: bool,
    /// redis-cli prints the same refusal, so it counts only if nothing ran.
    was_refused: bool,
}

impl Default for RedisBenchmark {
    fn default() -> Self {
        let (is_running, title, summary, final_rate, csv, was_refused) = Default::default();
        Self {
            runs: Runs::new("redis-benchmark", "requests"),
            is_running,
            title,
            summary,
            final_rate,
            csv,
            was_refused,
        }
    }
}

impl Format for RedisBenchmark {
    fn line(&mut self, line: &str, out: &mut Out) -> bool {
        if self.final_rate.is_some() && self.latency_summary(line, out) {
            return true;
        }
        let past_title = |end: &str| line.contains(end).then(|| line.rsplit_once(end))?.map(|(_, rest)| rest);
        if let Some(report) = past_title(": rps=") {
            // The first report comes at once, and covers no time.
            let covers_time = self.enter_test(line, out);
            self.runs.interval_s = Some(INTERVAL_S);
            if let Some((ops, _)) = leading(report).filter(|_| covers_time && report.contains("avg_msec=")) {
                let mean_latency_us = latency_us(after(report, "avg_msec=").filter(|_| ops > 0.0));
                let rates =
                    FeedWindow { ops, mean_latency_us, clients: out.hints.clients, ..Default::default() };
                self.runs.untimed_rates(out, INTERVAL_S, rates);
            }
            // With stdout and stderr in one log, an error lands on the report's line.
            failure(report).inspect(|why| self.fail(out, why.clone()));
        } else if let Some((ops, seconds)) =
            before(line, " requests completed in").zip(after(line, "completed in"))
        {
            self.enter_test("", out);
            self.summary = Some(FeedTotals { ops, seconds, ..FeedTotals::default() });
        } else if let Some((totals, clients)) = self.summary.as_mut().zip(before(line, " parallel clients")) {
            totals.clients = out.hints.clients.or(Some(clients as u32));
            self.runs.label("threads", clients);
        } else if let Some(bytes) = before(line, " bytes payload").filter(|_| self.summary.is_some()) {
            self.runs.label("payload_bytes", bytes);
        } else if let Some(rate) =
            before(line, " requests per second").filter(|_| self.is_running || line.contains(": "))
        {
            self.enter_test(if self.summary.is_some() { "" } else { line }, out);
            match line.contains("throughput summary:") {
                true => self.final_rate = Some(rate),
                false => {
                    self.end(out, rate, None, tails::of(MILLISECONDS, Some(50.0).zip(after(line, ", p50="))))
                }
            }
        } else if line.starts_with("\"test\",\"rps\"") {
            self.csv = true;
        } else if let Some((rate, latencies_ms)) = self.csv.then(|| csv_figures(line)).flatten() {
            self.enter_test(line, out);
            self.end_with_latencies(out, rate, &latencies_ms);
        } else if let Some(why) = failure(line).filter(|_| self.is_running && self.title.is_none()) {
            self.fail(out, why);
        } else if line.starts_with("Could not connect to ") && line.contains(" at ") {
            self.was_refused = true;
        } else {
            if self.title.is_none() {
                self.title = command(line).map(String::from);
            }
            // No other format may read the data in a title.
            let is_ours = self.is_running || self.csv || out.hints.tool == Some("redis-benchmark");
            return is_ours && self.title.is_some();
        }
        true
    }

    fn finish(&mut self, out: &mut Out) {
        if let Some(rate) = self.final_rate.take() {
            self.end_with_latencies(out, rate, &[]);
        }
        if self.was_refused && out.runs_started == 0 {
            self.runs.fail(out, Failure::NoConnection);
        }
    }

    fn advice(&self) -> &'static str {
        REDIS_BENCHMARK.advice
    }
}

/// The command that a title starts with, as it is written there, if it is one that we know.
fn command(line: &str) -> Option<&str> {
    let title = line.strip_prefix("====== ").or(line.strip_prefix('"')).unwrap_or(line);
    if title.starts_with(LIST_SETUP) {
        return Some("LPUSH for LRANGE");
    }
    let word = title.split([' ', ':', '"']).next().filter(|word| word.starts_with(char::is_alphabetic))?;
    COMMANDS.split_ascii_whitespace().any(|known| known.eq_ignore_ascii_case(word)).then_some(word)
}

/// The rate and the latencies, which are seven figures after the title.
fn csv_figures(line: &str) -> Option<(f64, Vec<f64>)> {
    let cells = line.strip_suffix('"')?.rsplit("\",\"").take(7);
    let mut figures =
        Vec::from_iter(cells.map_while(|cell| Some(leading(cell).filter(|(_, rest)| rest.is_empty())?.0)));
    let rate = figures.pop()?;
    figures.reverse();
    Some((rate, figures))
}

fn failure(text: &str) -> Option<Failure> {
    if text.contains("Error from server") {
        Some(Failure::FatalError)
    } else {
        (text.contains("Error: ")
            || text.contains("Could not connect to")
            || text.contains("Error writing to the server"))
        .then_some(Failure::ServerLost)
    }
}

impl RedisBenchmark {
    /// Says whether the test whose title ends in `line` was already running.
    fn enter_test(&mut self, line: &str, out: &mut Out) -> bool {
        let (first_line, last_line) = (self.title.take(), command(line));
        let running = self.runs.next.labels.get("test").filter(|_| self.is_running).map(String::as_str);
        // A title of one line that names another command is of a run after one that was stopped.
        let is_another = first_line.is_none() && last_line.is_some() && last_line != running;
        if running.is_some_and(|running| !is_another || running == "command") {
            return true;
        }
        self.runs.end_with(out, None);
        self.runs.announce(out);
        // The tool's own tests are in capitals, and have titles of one line.
        let own_test = last_line.filter(|name| name.starts_with(char::is_uppercase));
        self.runs.label("test", own_test.or(first_line.as_deref()).or(last_line).unwrap_or("command"));
        self.is_running = true;
        false
    }

    fn fail(&mut self, out: &mut Out, why: Failure) {
        self.runs.fail(out, why);
        self.is_running = false;
    }

    /// Ends the test at the first line after the table's headings, and says whether the line is the table's.
    fn latency_summary(&mut self, line: &str, out: &mut Out) -> bool {
        if line.starts_with("latency summary") || line.starts_with("avg ") {
            return true;
        }
        let figures = line.split_ascii_whitespace().map(|figure| Some(leading(figure)?.0));
        let latencies_ms = figures.collect::<Option<Vec<_>>>().unwrap_or_default();
        if let Some(rate) = self.final_rate.take() {
            self.end_with_latencies(out, rate, &latencies_ms);
        }
        !latencies_ms.is_empty()
    }

    fn end_with_latencies(&mut self, out: &mut Out, rate: f64, milliseconds: &[f64]) {
        let tails = match *milliseconds {
            [_mean, _min, p50, p95, p99, _max] => {
                tails::of(MILLISECONDS, [(50.0, p50), (95.0, p95), (99.0, p99)])
            }
            _ => Vec::new(),
        };
        self.end(out, rate, latency_us(milliseconds.first().copied()), tails);
    }

    fn end(&mut self, out: &mut Out, rate: f64, mean_latency_us: Option<f64>, tails: Vec<Tail>) {
        // With -q or --csv there is only the rate.
        let seconds = self.runs.elapsed_s().unwrap_or(1.0);
        let totals =
            self.summary.take().unwrap_or(FeedTotals { ops: rate * seconds, ..FeedTotals::default() });
        self.runs
            .end_with(out, Some(FeedTotals { seconds: totals.ops / rate, mean_latency_us, tails, ..totals }));
        self.is_running = false;
    }
}
