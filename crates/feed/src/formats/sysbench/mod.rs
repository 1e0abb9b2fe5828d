//! sysbench 0.4 to 1.1: text reports, the CSV and JSON hooks, and the summary.

mod summary;

use super::Format;
use crate::runs::{Out, Runs, latency_us};
use crate::scan::{Cursor, after, leading, past};
use crate::tails;
use hostprof_known::tools;
use hostprof_recording::{Failure, FeedTotals, FeedWindow, FineHistogram};
use summary::{Summary, in_milliseconds};

/// sysbench itself takes no more.
const MOST_CHECKPOINTS: usize = 256;

pub struct Sysbench {
    pub(super) runs: Runs,
    threads: Option<u32>,
    /// The label and rates of the JSON object being read.
    object: Option<(f64, FeedWindow)>,
    summary: Option<Summary>,
    /// What `--histogram` prints before the summary, once its heading has been seen.
    histogram: Option<FineHistogram>,
    /// The summaries of `--report-checkpoints`, each of the time since the one before.
    checkpoints: Vec<Summary>,
    /// The next summary is a checkpoint's.
    at_checkpoint: bool,
    /// Nothing has reported or started since the last fatal error.
    has_failed: bool,
}

impl Default for Sysbench {
    fn default() -> Self {
        Self {
            runs: Runs::new("sysbench", "transactions"),
            threads: None,
            object: None,
            summary: None,
            histogram: None,
            checkpoints: Vec::new(),
            at_checkpoint: false,
            has_failed: false,
        }
    }
}

impl Format for Sysbench {
    fn line(&mut self, line: &str, out: &mut Out) -> bool {
        if let Some((label_s, rates)) = self.text_row(line).or_else(|| self.csv_row(line)) {
            self.label_mix(line, &rates, out);
            self.report(out, label_s, rates);
            return true;
        }
        self.histogram_line(line)
            || self.banner(line, out)
            || self.json_line(line, out)
            || self.summary_line(line, out)
    }

    fn finish(&mut self, out: &mut Out) {
        self.at_checkpoint = false;
        let last = self.summary.take();
        let mut parts = std::mem::take(&mut self.checkpoints);
        // A checkpoint empties the histogram.
        let histogram = self.histogram.take().filter(|histogram| parts.is_empty() && is_in_range(histogram));
        if last.is_none() && parts.is_empty() {
            return;
        }
        let is_whole = last.as_ref().is_some_and(Summary::has_count);
        parts.extend(last.filter(Summary::has_count));
        let totals = summary::add_up(parts, &mut self.runs, out).filter(|_| is_whole);
        let tails = tails::counted(Vec::from_iter(histogram));
        self.runs.end_with(out, totals.map(|totals| FeedTotals { clients: self.threads, tails, ..totals }));
    }

    fn advice(&self) -> &'static str {
        match self.runs.announced && !self.runs.next.labels.contains_key("threads") {
            true => {
                "sysbench started no test, as with prepare and cleanup; give the output of its run command"
            }
            false => tools::sysbench::SYSBENCH.advice,
        }
    }
}

impl Sysbench {
    fn report(&mut self, out: &mut Out, label_s: f64, rates: FeedWindow) {
        // The reporter goes on after the last thread has ended, for as long as cleaning up takes.
        if rates.clients == Some(0) && rates.ops == 0.0 && rates.queries.is_none_or(|queries| queries == 0.0)
        {
            return;
        }
        if let Some(threads) = rates.clients.filter(|_| !self.runs.next.labels.contains_key("threads")) {
            self.runs.label("threads", threads);
        }
        self.has_failed = false;
        // A first report may be the last too, and miss the threads that have ended.
        let started = self.threads.filter(|_| self.runs.announced && !self.runs.is_open());
        let clients = rates.clients.max(started).or(self.threads);
        self.runs.labelled_rates(out, label_s, FeedWindow { clients, ..rates });
    }

    fn label_mix(&mut self, row: &str, rates: &FeedWindow, out: &Out) {
        if self.runs.announced || !self.runs.is_open() {
            let mix = || {
                let mut row = Cursor(past(row, "(r/w/o:")?);
                summary::mix(row.number()?, row.field("/")?, rates.queries? / rates.ops)
            };
            mix()
                .filter(|_| !out.hints.labels.contains_key("test"))
                .inspect(|mix| self.runs.label("mix", mix));
        }
    }

    fn text_row(&mut self, line: &str) -> Option<(f64, FeedWindow)> {
        let (label_s, mut row) = line.match_indices('[').take(4).find_map(|(at, _)| {
            let mut row = Cursor(&line[at + 1..]);
            let label_s = row.number()?;
            (row.skip("s") && row.skip("]")).then_some((label_s, row))
        })?;
        let clients = row.field("thds:").or_else(|| row.field("threads:")).map(|threads| threads as u32);
        let mut rates = FeedWindow { clients, ..FeedWindow::default() };
        let unit = if let Some(tps) = row.field("tps:") {
            rates.ops = tps;
            rates.queries = row.field("qps:").or_else(|| {
                let reads = row.field("reads:").or_else(|| row.field("reads/s:"))?;
                Some(reads + row.field("writes:").or_else(|| row.field("writes/s:"))?)
            });
            "transactions"
        } else if let Some(events) = row.field("eps:") {
            rates.ops = events;
            "events"
        } else if let Some(reads) = row.field("reads:") {
            rates.ops = reads + after(row.0, "writes:")?;
            "MiB"
        } else {
            rates.ops = row.number().filter(|_| row.skip("MiB/sec") || row.skip("MB/sec"))?;
            self.set_unit("MiB");
            return Some((label_s, rates));
        };
        // Every other row has a latency, so one without is cut short and its figures may be too.
        let (percentile, milliseconds) = row_latency(&mut row)?;
        rates.percentile_latency_us = latency_us(Some(milliseconds));
        rates.errors = ["err/s:", "err/s", "errors:"].into_iter().find_map(|name| row.field(name));
        self.runs.next.percentile = Some(percentile);
        self.set_unit(unit);
        Some((label_s, rates))
    }

    fn set_unit(&mut self, unit: &str) {
        if self.runs.next.unit != unit {
            self.runs.next.unit = unit.into();
        }
    }

    /// The hook prints no header, so only the shape tells its rows from any other ten numbers.
    fn csv_row(&self, line: &str) -> Option<(f64, FeedWindow)> {
        let (mut row, mut columns) = (Cursor(line), [0.0; 10]);
        for column in &mut columns {
            *column = row.field("")?;
        }
        let [label_s, threads, ops, queries, reads, writes, other, latency, errors, _] = columns;
        let adds_up = (reads + writes + other - queries).abs() < 0.1;
        (row.0.trim().is_empty() && line.contains(',') && adds_up).then(|| {
            let (queries, errors, clients) = (Some(queries), Some(errors), Some(threads as u32));
            let percentile_latency_us = latency_us(Some(latency));
            (
                label_s,
                FeedWindow { ops, queries, errors, clients, percentile_latency_us, ..Default::default() },
            )
        })
    }

    /// The hook prints one key to a line, and its array is not closed while the run lasts.
    fn json_line(&mut self, line: &str, out: &mut Out) -> bool {
        let pair = line.trim_start().strip_prefix('"').and_then(|line| line.split_once("\":"));
        let Some((key, (value, _))) = pair.and_then(|(key, value)| Some((key, leading(value)?))) else {
            return false;
        };
        match (key, &mut self.object) {
            ("time", object) => *object = Some((value, FeedWindow::default())),
            ("threads", Some((_, rates))) => rates.clients = Some(value as u32),
            ("tps", Some((_, rates))) => rates.ops = value,
            ("total", Some((_, rates))) => rates.queries = Some(value),
            ("latency", Some((_, rates))) => rates.percentile_latency_us = latency_us(Some(value)),
            ("errors", Some((_, rates))) => rates.errors = Some(value),
            ("reconnects", object) => {
                let Some((label_s, rates)) = object.take() else { return false };
                self.report(out, label_s, rates);
                return true;
            }
            _ => {}
        }
        false
    }

    /// A row such as `1.250 |****  31` has the middle of a bucket in milliseconds, and its count.
    fn histogram_line(&mut self, line: &str) -> bool {
        if line.starts_with("Latency histogram (values are in milliseconds)") {
            self.histogram = Some(FineHistogram::default());
            return true;
        }
        let Some(histogram) = &mut self.histogram else { return false };
        let row = leading(line).and_then(|(milliseconds, rest)| {
            Some((milliseconds, leading(rest.strip_prefix(" |")?.trim_start_matches('*'))?.0))
        });
        row.inspect(|(milliseconds, count)| {
            histogram.add(FineHistogram::bucket_of((milliseconds * 1e6) as u64), *count as u64)
        })
        .is_some()
    }

    fn banner(&mut self, line: &str, out: &mut Out) -> bool {
        let has_version = past(line, "sysbench ").is_some_and(|rest| rest.starts_with(char::is_numeric));
        if has_version && (line.contains("LuaJIT") || line.contains("evaluation benchmark")) {
            self.finish(out);
            self.runs.announce(out);
            self.has_failed = false;
        } else if let Some(threads) = after(line, "Number of threads:") {
            self.finish(out);
            self.runs.announce(out);
            self.runs.label("threads", threads);
            (self.threads, self.has_failed) = (Some(threads as u32), false);
        } else if let Some(interval_s) = after(line, "Report intermediate results every") {
            self.runs.interval_s = Some(interval_s).filter(|interval_s| *interval_s > 0.0);
        } else if let Some(rate) = after(line, "Target transaction rate:") {
            self.runs.label("rate", rate);
            self.runs.next.fixed_rate = true;
        } else if line.starts_with("invalid option: ") && self.runs.announced {
            self.runs.fail(out, Failure::FatalError);
        } else if line.contains("] Checkpoint report:") {
            self.at_checkpoint = true;
        } else if line.contains("FATAL:") && self.runs.is_active() && !line.contains("forcing shutdown") {
            // With two spaces it is a message of PostgreSQL's, which another tool passes on.
            if !line.contains("FATAL:  ") || line.starts_with("FATAL: Connection") {
                summary::add_up(std::mem::take(&mut self.checkpoints), &mut self.runs, out);
                // Each thread prints one, and the others would end the runs that are open beside it.
                if !std::mem::replace(&mut self.has_failed, true) {
                    self.runs.fail(out, Failure::FatalError);
                }
            }
        } else {
            return false;
        }
        true
    }

    fn summary_line(&mut self, line: &str, out: &mut Out) -> bool {
        const HEADINGS: [&str; 7] = [
            "SQL statistics:",
            "OLTP test statistics:",
            "General statistics:",
            "Test execution summary:",
            "Throughput:",
            "File operations:",
            "Total operations:",
        ];
        let line = line.trim_ascii();
        let ends_line = |heading: &&str| line.ends_with(heading) || line.starts_with(HEADINGS[6]);
        if HEADINGS.iter().any(ends_line) && (self.runs.is_active() || line.contains("statistics")) {
            self.summary.get_or_insert_default();
            return true;
        }
        let Some(summary) = &mut self.summary else { return false };
        if !line.contains("Threads fairness:") {
            return summary.line(line);
        }
        if std::mem::take(&mut self.at_checkpoint) {
            self.checkpoints.extend(self.summary.take());
            self.checkpoints.truncate(MOST_CHECKPOINTS);
        } else {
            self.finish(out);
        }
        true
    }
}

/// The rows are rounded to a microsecond, which leaves nothing of events as short as the memory test's.
fn is_in_range(histogram: &FineHistogram) -> bool {
    histogram.quantile(0.5) > Some(5_000.0)
}

/// The percentile and its milliseconds, from `lat (ms,95%): 1.50` or `response time: 1.50ms (95%)`.
fn row_latency(row: &mut Cursor) -> Option<(f64, f64)> {
    let percent = row.0.find('%')?;
    let (head, rest) = (&row.0[..percent], &row.0[percent + 1..]);
    let percentile = leading(&head[head.rfind([',', '('])? + 1..])?.0;
    row.0 = rest.strip_prefix(')')?;
    Some((percentile, row.field(":").or_else(|| in_milliseconds(past(head, "response time:")?))?))
}
