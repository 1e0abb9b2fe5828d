//! YCSB's status lines and summary. Failed operations count as errors, not as work.

mod measurements;

use super::Format;
use super::ycsb_workload::{Workload, label_mix};
use crate::runs::{Out, Runs};
use crate::scan::{after, before, leading_localized, log_stamp, past, plain_name};
use hostprof_known::tools;
use hostprof_recording::{Failure, FeedEnd, FeedTotals, FeedWindow};
use measurements::{Brackets, Summary};

const DEFAULT_INTERVAL_S: f64 = 10.0;

pub struct Ycsb {
    pub(super) runs: Runs,
    previous: Option<Status>,
    summary: Option<Summary>,
    workload: Workload,
    /// How many windows there were, and how many of them held failures with no count.
    windows: (u64, u64),
    /// The work is done or has been told to stop, and the threads are cleaning up.
    is_ending: bool,
    failure: Option<Failure>,
}

#[derive(Clone, Copy, Default)]
struct Status {
    label_s: f64,
    stamp_s: Option<f64>,
    total: f64,
    /// Seconds since the run began, and since the status before.
    at_s: f64,
    length_s: f64,
    /// It estimates the time to completion, as it does while operations are left.
    has_work_left: bool,
}

impl Default for Ycsb {
    fn default() -> Self {
        let (previous, summary, workload, windows, is_ending, failure) = Default::default();
        Self {
            runs: Runs::new("YCSB", "operations"),
            previous,
            summary,
            workload,
            windows,
            is_ending,
            failure,
        }
    }
}

impl Format for Ycsb {
    fn line(&mut self, line: &str, out: &mut Out) -> bool {
        if let Some((label_s, total)) = before(line, " sec: ").zip(before(line, " operations;")) {
            let (stamp_s, has_work_left) = (log_stamp(line), line.contains("est completion"));
            self.status(line, Status { label_s, total, stamp_s, has_work_left, ..Status::default() }, out);
        } else if let Some(arguments) = past(line, "Command line: ").filter(|rest| rest.contains("-db ")) {
            self.finish(out);
            self.runs.announce(out);
            self.command_line(arguments);
        } else if let Some(milliseconds) = after(line, "[OVERALL], RunTime(ms),") {
            if self.summary.is_some() {
                self.finish(out);
            }
            self.summary = Some(Summary::lasting(milliseconds / 1e3));
        } else if line.starts_with("Maximum time elapsed") {
            self.is_ending = true;
        } else if line.starts_with("Error inserting, not retrying") {
            self.failure = Some(Failure::ClientsAborted);
        } else if line.contains("ycsb.DBException") && self.runs.announced {
            self.runs.trouble = Some(Failure::NoConnection);
        } else {
            return self.summary.as_mut().is_some_and(|summary| summary.line(line));
        }
        true
    }

    fn finish(&mut self, out: &mut Out) {
        let summary = self.summary.take();
        summary.as_ref().inspect(|summary| label_mix(&mut self.runs, |operation| summary.ran(operation)));
        let totals = summary.and_then(|summary| summary.totals());
        let totals = totals.map(|totals| FeedTotals { clients: self.workload.threads, ..totals });
        let (windows, uncounted) = std::mem::take(&mut self.windows);
        if uncounted > 0 && totals.is_none() {
            const CAUSE: &str =
                "YCSB's status lines show failures that only its summary counts, and the summary is missing";
            match uncounted == windows {
                true => out.refuse(format!("{CAUSE}; it goes to stdout")),
                false => out.warn(&format!("{CAUSE}, so those windows are left out")),
            }
        }
        // When no thread can connect, YCSB still prints a summary, and exits with 0.
        let did_nothing = totals.as_ref().is_some_and(|totals| totals.ops == 0.0);
        let failure = self.failure.take().or(did_nothing.then_some(Failure::FatalError));
        self.runs.end(out, FeedEnd { failure, failures_in_ops: uncounted > 0, ..self.runs.ending(totals) });
        self.runs.next.labels.remove("mix");
        (self.previous, self.is_ending) = (None, false);
    }

    fn advice(&self) -> &'static str {
        tools::ycsb::YCSB.advice
    }
}

impl Ycsb {
    fn command_line(&mut self, arguments: &str) {
        let words = Vec::from_iter(arguments.split_ascii_whitespace());
        self.workload = Workload::default();
        for &[option, value] in words.array_windows() {
            let property = match option {
                "-threads" => Some(("threadcount", value)),
                "-target" => Some(("target", value)),
                "-p" => value.split_once('='),
                _ => None,
            };
            property.inspect(|(key, value)| self.workload.set(key, value, &mut self.runs));
        }
        // Another file may hold the database's address.
        let files = || {
            words
                .array_windows()
                .filter(|[option, _]| *option == "-P")
                .filter_map(|[_, path]| plain_name(path))
        };
        let file = files().find(|name| name.contains("workload")).or(files().next());
        let name = Vec::from_iter(file.into_iter().chain(words.contains(&"-load").then_some("load")));
        if !name.is_empty() {
            self.runs.label("test", name.join(" "));
        }
    }

    fn status(&mut self, line: &str, mut status: Status, out: &mut Out) {
        let is_repeat = |last: Status| {
            (last.label_s, last.stamp_s, last.total) == (status.label_s, status.stamp_s, status.total)
        };
        if self.previous.is_some_and(is_repeat) {
            return;
        }
        if self.summary.is_some()
            || self.previous.is_some_and(|last| status.total < last.total || status.label_s < last.label_s)
        {
            self.finish(out);
        }
        let Some(last) = self.previous else {
            self.runs.interval_s = Some(DEFAULT_INTERVAL_S);
            self.previous = Some(Status { at_s: status.label_s, ..status });
            return;
        };
        // Labels are truncated, so stamps are better, unless the wall clock has jumped.
        let by_label_s = status.label_s - last.label_s;
        let by_stamp_s = status.stamp_s.zip(last.stamp_s).map(|(now, then)| now - then);
        let by_rate_s = past(line, " operations;")
            .and_then(leading_localized)
            .map(|rate| (status.total - last.total) / rate);
        let plausible = |seconds: &f64| (seconds - by_label_s).abs() <= 1.0;
        status.length_s = by_stamp_s.filter(plausible).or(by_rate_s.filter(plausible)).unwrap_or(by_label_s);
        status.at_s = last.at_s + status.length_s;
        let brackets = Brackets::of(line);
        let attempts = status.total - last.total;
        let completes = last.has_work_left && !status.has_work_left;
        // The work ended somewhere in this window, and only the last status says where.
        let ends_unseen = completes && brackets.cleanup_s.is_none() && status.length_s > 0.9 * last.length_s;
        let working_s =
            status.length_s - brackets.cleanup_s.filter(|_| completes || self.is_ending).unwrap_or(0.0);
        self.is_ending |= completes;
        if self.runs.is_open() && (ends_unseen || self.is_ending && attempts == 0.0) {
            self.runs.complete();
        } else if working_s > 0.2 * last.length_s {
            // In a sliver of a window, as the last may be, the rate is wild.
            let errors = brackets.failures(attempts);
            let counts = FeedWindow {
                ops: (attempts - errors.unwrap_or(0.0)).max(0.0),
                errors,
                mean_latency_us: brackets.latency.mean_us(),
                clients: self.workload.threads,
                tails: brackets.tails,
                ..FeedWindow::default()
            };
            self.runs.counts(out, last.at_s, last.at_s + working_s, counts);
            self.windows = (self.windows.0 + 1, self.windows.1 + u64::from(errors.is_none()));
        }
        if brackets.cleanup_s.is_some() && self.is_ending {
            self.runs.complete();
        }
        self.previous = Some(status);
    }
}
