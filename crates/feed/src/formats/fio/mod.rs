//! fio. Each reporting group is a run. Its windows come from the progress line, or from the differences
//! between the summaries that `--status-interval` prints, which look like the last one.

mod group;
mod json;
mod text;

use super::Format;
use crate::runs::{Out, Runs};
use crate::scan::after;
use group::{Group, Job, MOST_GROUPS, Setup};
use hostprof_known::tools::fio::FIO;
use hostprof_recording::{Failure, FeedEnd, FeedWindow};
use serde_json::Value;
use std::collections::BTreeMap;
use text::{Progress, Statistics};

const PROGRESS_INTERVAL_S: f64 = 1.0;
const LONGEST_DOCUMENT: usize = 64 << 20;

pub struct Fio {
    pub(super) runs: Runs,
    /// The JSON document so far, and how many of its objects are open.
    document: Option<(String, usize)>,
    state: State,
}

/// What is known of one execution of fio.
#[derive(Default)]
struct State {
    setups: BTreeMap<usize, Setup>,
    statistics: Option<Statistics>,
    /// The summary that is being read.
    summary: BTreeMap<usize, Group>,
    /// The latest group to have done work, as the latest summary had it.
    current: Option<(usize, Group)>,
    /// That group's figures at the end of its latest window.
    reported: Group,
    has_progress: bool,
    was_ramping: bool,
    /// The Unix time of the latest JSON document, and the seconds of work in it.
    latest_document: Option<(f64, f64)>,
}

impl Default for Fio {
    fn default() -> Self {
        Self { runs: Runs::new(FIO.name, "operations"), document: None, state: State::default() }
    }
}

impl Format for Fio {
    fn line(&mut self, line: &str, out: &mut Out) -> bool {
        if self.json_line(line, out) {
        } else if let Some(progress) = Progress::of(line) {
            self.progress(progress, out);
        } else if let Some(group) = after(line, ": (g=").filter(|_| line.contains("): rw=")) {
            if !self.runs.announced || self.state.current.is_some() {
                self.finish(out);
                self.runs.announce(out);
            }
            if let Some(setup) = self.setup(group as usize) {
                setup.add(|name| text::option(line, name));
            }
        } else if let Some(statistics) = Statistics::starting_at(line) {
            self.end_job();
            self.state.statistics = Some(statistics);
        } else if line.starts_with("Run status group ") {
            self.end_summary(out);
            if self.state.current.is_none() && self.runs.announced {
                self.runs.trouble = Some(Failure::FatalError);
            }
        } else {
            return self.state.statistics.as_mut().is_some_and(|statistics| statistics.line(line));
        }
        true
    }

    fn finish(&mut self, out: &mut Out) {
        self.end_summary(out);
        self.end_group(out);
        self.runs.end_with(out, None);
        self.state = State::default();
    }

    fn advice(&self) -> &'static str {
        FIO.advice
    }
}

impl Fio {
    fn setup(&mut self, group: usize) -> Option<&mut Setup> {
        (group < MOST_GROUPS).then(|| self.state.setups.entry(group).or_default())
    }

    fn label(&mut self, group: usize) {
        let setup = self.state.setups.get(&group).cloned().unwrap_or_default();
        self.runs.next.labels.clear();
        setup.labels().for_each(|(name, value)| self.runs.label(name, value));
        self.runs.next.fixed_rate = setup.fixed_rate;
    }

    fn json_line(&mut self, line: &str, out: &mut Out) -> bool {
        let line = line.trim_ascii();
        if line.trim_start_matches(['{', ' ']).starts_with("\"fio version\"") {
            let lost_brace = usize::from(!line.starts_with('{'));
            self.document = Some(("{".repeat(lost_brace), lost_brace));
        }
        let is_json = line.starts_with(['"', '{', '}', '[', ']']);
        let Some((text, depth)) = self.document.as_mut().filter(|_| is_json) else { return false };
        let outside_strings = || line.split('"').step_by(2).flat_map(str::chars);
        let count = |brace| outside_strings().filter(|c| *c == brace).count();
        *depth = (*depth + count('{')).saturating_sub(count('}'));
        text.push_str(line);
        if *depth == 0 || text.len() > LONGEST_DOCUMENT {
            match serde_json::from_str(text) {
                Ok(document) => self.read_document(&document, out),
                Err(_) => out.refuse("fio's JSON document is damaged, or is over 64 MB".into()),
            }
            self.document = None;
        }
        true
    }

    fn read_document(&mut self, document: &Value, out: &mut Out) {
        let mut lengths = BTreeMap::<usize, f64>::new();
        for (job, _) in json::jobs(document) {
            let longest = lengths.entry(job.group).or_default();
            *longest = job.directions.iter().map(|it| it.seconds).fold(*longest, f64::max);
        }
        let (unix_s, work_s) =
            (document["timestamp_ms"].as_f64().unwrap_or(0.0) / 1e3, lengths.values().sum());
        // Between two documents of one execution, the work grows by about the time that passes.
        let starts_anew = |(then_s, earlier_s): (f64, f64)| {
            work_s < earlier_s
                || !(0.0..work_s - earlier_s + (earlier_s / 2.0).max(1.0)).contains(&(unix_s - then_s))
        };
        match self.state.latest_document {
            Some(latest) if starts_anew(latest) => self.finish(out),
            // With `--output-format=normal,json`, the text has said the same.
            None if self.state.current.is_some() || self.state.statistics.is_some() => return,
            _ => {}
        }
        self.state.latest_document = Some((unix_s, work_s));
        for (job, option) in json::jobs(document) {
            self.setup(job.group).into_iter().for_each(|setup| setup.add(&option));
            self.add_job(job);
        }
        self.end_summary(out);
    }

    fn progress(&mut self, progress: Progress, out: &mut Out) {
        if progress.is_limited && self.state.setups.len() <= 1 {
            self.state.setups.entry(0).or_default().fixed_rate = true;
        }
        // The first rate after a ramp-up is of counters that were just reset.
        let was_ramping = std::mem::replace(&mut self.state.was_ramping, progress.is_ramping);
        let is_measured = progress.is_running && !progress.is_ramping && !was_ramping;
        // The line does not say which group is running.
        let is_source =
            self.state.has_progress || self.state.setups.len() <= 1 && self.state.current.is_none();
        let rate = progress.rate.or(self.state.has_progress.then_some(0.0));
        if let Some(ops) = rate.filter(|_| is_measured && is_source) {
            if !std::mem::replace(&mut self.state.has_progress, true) {
                self.label(0);
            }
            self.runs.untimed_rates(out, PROGRESS_INTERVAL_S, FeedWindow { ops, ..FeedWindow::default() });
        }
    }

    fn end_job(&mut self) {
        self.state.statistics.take().into_iter().for_each(|statistics| self.add_job(statistics.job));
    }

    fn add_job(&mut self, job: Job) {
        if job.group < MOST_GROUPS {
            self.state.summary.entry(job.group).or_default().add(job);
        }
    }

    fn end_summary(&mut self, out: &mut Out) {
        self.end_job();
        let first = self.state.current.as_ref().map_or(0, |(number, _)| *number);
        let mut groups = std::mem::take(&mut self.state.summary).split_off(&first);
        groups.retain(|_, group| group.seconds > 0.0 || group.has_failed);
        let last = groups.keys().next_back().copied();
        for (number, group) in groups {
            let earlier = self.state.current.take_if(|(current, _)| *current == number);
            self.end_group(out);
            self.label(number);
            // A log's first summary is a window only if another follows. Live, it must mark its own time.
            let is_window = earlier.is_some() || out.now_s.is_some() && Some(number) == last;
            if is_window && !self.state.has_progress {
                earlier.inspect(|(_, earlier)| self.report(earlier, out));
                self.report(&group, out);
            }
            self.runs.trouble = None;
            self.state.current = Some((number, group));
        }
    }

    /// Makes a window of what the group has done since the last one.
    fn report(&mut self, now: &Group, out: &mut Out) {
        let then = &self.state.reported;
        if now.seconds - then.seconds < 0.1 {
            return;
        }
        let errors = now.errors.map(|errors| (errors - then.errors.unwrap_or(0.0)).max(0.0));
        let (attempts, latency_us) = (now.ops - then.ops, now.latency_sum_us - then.latency_sum_us);
        let mean_latency_us = (attempts > 0.0 && latency_us > 0.0).then(|| latency_us / attempts);
        let ops = (attempts - errors.unwrap_or(0.0)).max(0.0);
        let counts = FeedWindow { ops, errors, mean_latency_us, ..FeedWindow::default() };
        self.runs.counts(out, then.seconds, now.seconds, counts);
        self.state.reported = now.clone();
    }

    fn end_group(&mut self, out: &mut Out) {
        let Some((number, group)) = self.state.current.take() else { return };
        let setup = self.state.setups.get(&number).cloned().unwrap_or_default();
        self.runs.label("threads", group.jobs);
        // A crash after a summary shows that it was not the last.
        let failure = group.has_failed.then_some(Failure::FatalError).or(self.runs.trouble.take());
        let ending = self.runs.ending(Some(group.totals(&setup)));
        self.runs.complete();
        self.runs.end(out, FeedEnd { failure, fixed_rate: setup.fixed_rate, ..ending });
        self.state.reported = Group::default();
    }
}
