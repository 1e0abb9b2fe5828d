//! A recording with `--from`, `--to` and `--run` applied, and cut into runs that each count as one observation.

use super::{Error, Selection, Source, Warning};
use crate::stats::{self, Estimate, Shortfall};
use crate::threads::{Profile, Threads};
use crate::throughput::{Run, Throughput, Window};
use crate::{Span, ticks};
use hostprof_recording::{Recording, Ticks};
use std::collections::BTreeMap;

/// The source of the notices that say what had to be assumed about a log.
pub(super) const IMPORT: &str = "import";
/// At most one window in this many is left out as warm-up.
const WARM_UP_PARTS: usize = 5;

pub struct SelectedRecording<'a> {
    pub source: &'a Source,
    pub threads: Threads<'a>,
    pub throughput: Throughput,
    pub from_s: f64,
    pub to_s: f64,
    /// The selection reaches the end of the recording.
    pub reaches_end: bool,
    /// Neither `--to` nor `--run` was given.
    pub is_whole: bool,
    finds_warm_up: bool,
}

/// One run of the load within the selection or, with no feed, the whole selection.
#[derive(Clone)]
pub(super) struct SelectedRun<'a> {
    pub input: &'a SelectedRecording<'a>,
    pub run: Option<&'a Run>,
    /// The run's place in the recording, from 1.
    pub number: usize,
    /// With the warm-up.
    pub all_windows: &'a [Window],
    /// Without the warm-up, as `span` is.
    pub windows: &'a [Window],
    pub span: Span<'a>,
    /// How many of `all_windows` it takes to settle, however many of them are left out.
    pub settling: usize,
    /// Its dips, as places in `all_windows`. None lies in what is left out.
    pub shortfalls: Vec<Shortfall>,
}

impl<'a> SelectedRecording<'a> {
    pub fn new(source: &'a Source, selection: &Selection) -> Result<Self, Error> {
        let recording = &source.recording;
        let throughput = Throughput::of(recording);
        let runs = &throughput.runs;
        let end_s = runs.iter().map(|run| run.end_s).fold(recording.seconds(recording.ticks()), f64::max);
        let file = source.name.clone();
        let whole = match selection.run {
            _ if end_s <= 0.0 => return Err(Error::Empty { file }),
            None => (0.0, end_s),
            Some(run) => {
                let chosen = runs.get(run.wrapping_sub(1));
                chosen.map(|run| (run.start_s, run.end_s)).ok_or(Error::NoSuchRun {
                    file,
                    run,
                    runs: runs.len(),
                })?
            }
        };
        let (from_s, to_s) = selection.range(source, whole)?;
        let finds_warm_up = selection.from.is_none();
        let reaches_end = match selection.run {
            Some(run) => run == runs.len() && to_s >= whole.1,
            None => to_s >= end_s,
        };
        let is_whole = selection.to.is_none() && selection.run.is_none();
        let threads = Threads::new(recording);
        let input = Self { source, threads, throughput, from_s, to_s, reaches_end, is_whole, finds_warm_up };
        if input.ticks().is_empty() && input.runs_in_range().next().is_none() {
            return Err(Error::EmptyRange { file: source.name.clone(), from_s, to_s, length_s: end_s });
        }
        Ok(input)
    }

    pub fn all(sources: &'a [Source], selection: &Selection) -> Result<Vec<Self>, Error> {
        sources.iter().map(|source| Self::new(source, selection)).collect()
    }

    pub fn recording(&self) -> &'a Recording {
        &self.source.recording
    }

    pub fn ticks(&self) -> Ticks {
        ticks::nearest(self.recording(), self.from_s, self.to_s)
    }

    fn runs_in_range(&self) -> impl Iterator<Item = (usize, &Run, &[Window])> {
        let runs = self.throughput.runs.iter().enumerate();
        let cut = runs.map(|(index, run)| (index + 1, run, run.windows_in(self.from_s, self.to_s)));
        cut.filter(|(_, _, windows)| !windows.is_empty())
    }

    /// At least one.
    pub(super) fn runs(&'a self) -> Vec<SelectedRun<'a>> {
        let runs: Vec<_> =
            self.runs_in_range().map(|(number, run, windows)| self.select(number, run, windows)).collect();
        if runs.is_empty() { vec![self.without_feed()] } else { runs }
    }

    /// The whole selection as one run with no work.
    pub(super) fn without_feed(&'a self) -> SelectedRun<'a> {
        let span = Span::new(
            &self.threads,
            Vec::from_iter(Some(self.ticks()).filter(|ticks| !ticks.is_empty())),
            None,
        );
        let (settling, shortfalls) = (0, Vec::new());
        SelectedRun {
            input: self,
            run: None,
            number: 1,
            all_windows: &[],
            windows: &[],
            span,
            settling,
            shortfalls,
        }
    }

    fn select(&'a self, number: usize, run: &'a Run, all_windows: &'a [Window]) -> SelectedRun<'a> {
        let rates = rates(all_windows);
        let settling = if self.finds_warm_up { stats::warm_up(&rates) } else { 0 };
        let mut shortfalls = stats::find_dips(&rates, settling, usual_seconds(all_windows));
        shortfalls.retain(|found| !is_edge(run, &all_windows[found.windows.clone()]));
        let mut selected =
            SelectedRun { run: Some(run), number, all_windows, settling, shortfalls, ..self.without_feed() };
        selected.leave_out(settling.min(selected.most_warm_up()));
        selected
    }

    /// The thread time of the whole selection. None if it was not measured.
    pub fn profile(&self) -> Option<Profile> {
        self.without_feed().span.profile()
    }

    /// What is wrong with the recording or its feeds.
    pub(super) fn warnings(&self) -> Vec<Warning> {
        let recording = self.recording();
        let mut warnings = Vec::from_iter(self.throughput.warnings.iter().cloned().map(Warning::Feed));
        let assumed = recording.notices.iter().filter(|notice| notice.source == IMPORT);
        warnings.extend(assumed.map(|notice| Warning::Assumed(notice.text.clone())));
        if recording.end.is_none() && !recording.ticks().is_empty() {
            let (file, length_s) = (self.source.name.clone(), recording.seconds(recording.ticks()));
            warnings.push(Warning::Unfinished { file, length_s });
        }
        warnings
    }
}

impl<'a> SelectedRun<'a> {
    pub fn recording(&self) -> &'a Recording {
        self.input.recording()
    }

    /// Start and end, without the warm-up.
    pub fn bounds(&self) -> (f64, f64) {
        if self.windows.is_empty() { (self.input.from_s, self.input.to_s) } else { bounds(self.windows) }
    }

    pub fn seconds(&self) -> f64 {
        self.bounds().1 - self.bounds().0
    }

    pub fn warm_up_s(&self) -> f64 {
        self.all_windows.first().map_or(0.0, |first| self.bounds().0 - first.start_s)
    }

    /// With the warm-up.
    pub fn whole_seconds(&self) -> f64 {
        self.seconds() + self.warm_up_s()
    }

    /// The length of the first `windows` of the run.
    pub fn seconds_of(&self, windows: usize) -> f64 {
        self.all_windows[..windows].last().map_or(0.0, |last| last.end_s - self.all_windows[0].start_s)
    }

    /// How many windows may be left out as warm-up: a fifth, and none of a dip.
    pub fn most_warm_up(&self) -> usize {
        let first_dip = self.shortfalls.first().map_or(usize::MAX, |dip| dip.affected.start);
        first_dip.min(self.all_windows.len() / WARM_UP_PARTS)
    }

    /// Makes the first `warm_up` windows its warm-up.
    pub fn leave_out(&mut self, warm_up: usize) {
        let Some(run) = self.run else { return };
        self.windows = &self.all_windows[warm_up..];
        let ((from_s, to_s), input) = (bounds(self.windows), self.input);
        let ticks = run.covered_ticks(self.recording(), from_s.max(input.from_s), to_s.min(input.to_s));
        let work = run.work(self.recording(), &ticks);
        self.span = Span::new(&input.threads, ticks, work).among(&input.throughput.runs);
    }

    /// The usual length of a window.
    pub fn window_s(&self) -> f64 {
        usual_seconds(self.all_windows)
    }

    /// The benchmark's own figure for the run: that of its summary or, failing that, of all windows.
    pub fn benchmark_mean(&self) -> Option<f64> {
        let run = self.run?;
        let totals = run.totals.filter(|_| self.all_windows.len() == run.windows.len());
        Some(totals.or_else(|| run.sum([bounds(self.all_windows)]))?.rate())
    }

    pub fn unit(&self) -> Option<&'a str> {
        self.run.map(|run| run.unit.as_str())
    }

    /// The recording's labels, and the run's where the recording has none of that name.
    pub fn labels(&self) -> BTreeMap<String, String> {
        let of_run = self.run.into_iter().flat_map(|run| run.labels.clone());
        of_run.chain(self.recording().header.labels.clone()).collect()
    }

    /// The mean of a figure over the windows that have it. `of` gives its value and its weight.
    pub fn estimate(&self, of: impl Fn(&Window) -> Option<(f64, f64)>) -> Option<Estimate> {
        Estimate::of_windows(&self.windows.iter().filter_map(of).collect::<Vec<_>>())
    }

    pub fn throughput(&self) -> Option<Estimate> {
        self.estimate(|window| Some((window.rate(), window.seconds())))
    }

    /// From the windows or, for a tool that prints it only at its end, from there.
    pub fn mean_latency(&self) -> Option<Estimate> {
        let of_windows = self.estimate(|window| Some((window.mean_latency_s?, window.ops)));
        of_windows.or_else(|| self.run?.sum([self.bounds()])?.mean_latency_s.map(Estimate::single))
    }

    /// Errors over attempts.
    pub fn error_share(&self) -> Option<Estimate> {
        self.estimate(|window| {
            let attempts = window.ops + window.errors?;
            (attempts > 0.0).then_some((window.errors? / attempts, attempts))
        })
    }

    pub fn errors(&self) -> f64 {
        self.windows.iter().filter_map(|window| window.errors).sum()
    }

    /// The part of the run within some spans of seconds, which are in order.
    pub fn part(&self, spans: impl IntoIterator<Item = (f64, f64)>) -> Span<'a> {
        let covered = &self.span.ticks;
        let mut ticks = Vec::<Ticks>::new();
        for (from_s, to_s) in spans {
            let wanted = ticks::nearest(self.recording(), from_s, to_s);
            let start = wanted.start.max(ticks.last().map_or(0, |last| last.end));
            let nearby = &covered[covered.partition_point(|range| range.end <= start)..];
            let nearby = nearby.iter().take_while(|range| range.start < wanted.end);
            let cut = nearby.map(|range| range.start.max(start)..range.end.min(wanted.end));
            ticks.extend(cut.filter(|range| !range.is_empty()));
        }
        let work = self.run.and_then(|run| run.work(self.recording(), &ticks));
        Span::new(self.span.threads, ticks, work).among(self.span.runs)
    }
}

pub(super) fn spans<'a>(runs: &[SelectedRun<'a>]) -> Vec<Span<'a>> {
    runs.iter().map(|selected| selected.span.clone()).collect()
}

pub(super) fn rates(windows: &[Window]) -> Vec<f64> {
    windows.iter().map(Window::rate).collect()
}

fn usual_seconds(windows: &[Window]) -> f64 {
    stats::median(windows.iter().map(Window::seconds)).unwrap_or(1.0)
}

/// Clients join during a run's first window and leave during its last, which makes no dip.
fn is_edge(run: &Run, low: &[Window]) -> bool {
    let is_first = low[0].start_s <= run.start_s;
    let is_last = low.len() == 1 && low[0].end_s >= run.end_s;
    (is_last && low[0].ops > 0.0) || (is_first && low[1..].iter().all(|window| window.ops > 0.0))
}

/// `windows` is not empty.
pub(super) fn bounds(windows: &[Window]) -> (f64, f64) {
    (windows[0].start_s, windows[windows.len() - 1].end_s)
}
