//! A recording cut into trials: the stretches that each count as one observation.

use super::stats::{self, Estimate};
use super::{Error, Selection, Source};
use crate::causes::Stretch;
use crate::threads::Threads;
use crate::throughput::{Run, Throughput, Window};
use crate::units::clock;
use hostprof_recording::{Recording, Ticks};
use std::collections::BTreeMap;

/// The source of the notices that say what had to be assumed about a log.
pub(super) const IMPORT: &str = "import";

/// A source with its selection applied.
pub(super) struct Opened<'a> {
    pub source: &'a Source,
    pub threads: Threads<'a>,
    pub throughput: Throughput,
    pub from_s: f64,
    pub to_s: f64,
    finds_warm_up: bool,
}

/// One run of the load within the selection or, with no feed, the whole selection.
#[derive(Clone)]
pub(super) struct Trial<'a> {
    pub opened: &'a Opened<'a>,
    pub run: Option<&'a Run>,
    /// The run's place in the recording, from 1.
    pub number: usize,
    /// With the warm-up.
    pub all_windows: &'a [Window],
    /// Without it, like `stretch`.
    pub windows: &'a [Window],
    pub stretch: Stretch<'a>,
}

impl<'a> Opened<'a> {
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
        let opened =
            Self { source, threads: Threads::new(recording), throughput, from_s, to_s, finds_warm_up };
        if opened.ticks().is_empty() && opened.runs().next().is_none() {
            return Err(Error::EmptyRange { file: source.name.clone(), from_s, to_s, length_s: end_s });
        }
        Ok(opened)
    }

    pub fn all(sources: &'a [Source], selection: &Selection) -> Result<Vec<Self>, Error> {
        sources.iter().map(|source| Self::new(source, selection)).collect()
    }

    pub fn recording(&self) -> &'a Recording {
        &self.source.recording
    }

    pub fn ticks(&self) -> Ticks {
        ticks_in(self.recording(), self.from_s, self.to_s)
    }

    fn runs(&self) -> impl Iterator<Item = (usize, &Run, &[Window])> {
        let runs = self.throughput.runs.iter().enumerate();
        let cut = runs.map(|(index, run)| (index + 1, run, run.windows_in(self.from_s, self.to_s)));
        cut.filter(|(_, _, windows)| !windows.is_empty())
    }

    /// At least one.
    pub fn trials(&'a self) -> Vec<Trial<'a>> {
        let trials: Vec<_> =
            self.runs().map(|(number, run, windows)| self.trial(number, run, windows)).collect();
        if trials.is_empty() { vec![self.without_feed()] } else { trials }
    }

    pub fn without_feed(&'a self) -> Trial<'a> {
        let ticks = Vec::from_iter(Some(self.ticks()).filter(|ticks| !ticks.is_empty()));
        let stretch = Stretch { threads: &self.threads, ticks, work: None };
        Trial { opened: self, run: None, number: 1, all_windows: &[], windows: &[], stretch }
    }

    fn trial(&'a self, number: usize, run: &'a Run, all_windows: &'a [Window]) -> Trial<'a> {
        let warm_up = if self.finds_warm_up { stats::warm_up(&rates(all_windows)) } else { 0 };
        let windows = &all_windows[warm_up..];
        let (from_s, to_s) = span(windows);
        let ticks = run.covered_ticks(self.recording(), from_s.max(self.from_s), to_s.min(self.to_s));
        let stretch = Stretch { threads: &self.threads, work: run.work(self.recording(), &ticks), ticks };
        Trial { opened: self, run: Some(run), number, all_windows, windows, stretch }
    }

    /// Sentences on what is wrong with the recording or its feeds.
    pub fn warnings(&self) -> Vec<String> {
        let (name, recording) = (&self.source.name, self.recording());
        let mut warnings = self.throughput.warnings.clone();
        let assumed = recording.notices.iter().filter(|notice| notice.source == IMPORT);
        warnings.extend(assumed.map(|notice| notice.text.clone()));
        if recording.end.is_none() && !recording.ticks().is_empty() {
            let length = clock(recording.seconds(recording.ticks()));
            warnings.push(format!(
                "{name} is unfinished: its recorder was killed or is still running. All {length} that it holds were read."
            ));
        }
        for (_, run, _) in self.runs() {
            if let Some(failure) = &run.failure {
                warnings.push(format!(
                    "In {name}, {} broke off at {}: {failure}.",
                    run.tool,
                    clock(run.end_s)
                ));
            }
        }
        warnings
    }
}

impl<'a> Trial<'a> {
    pub fn recording(&self) -> &'a Recording {
        self.opened.recording()
    }

    /// Start and end, without the warm-up.
    pub fn span(&self) -> (f64, f64) {
        if self.windows.is_empty() { (self.opened.from_s, self.opened.to_s) } else { span(self.windows) }
    }

    pub fn seconds(&self) -> f64 {
        self.span().1 - self.span().0
    }

    pub fn warm_up_s(&self) -> f64 {
        self.all_windows.first().map_or(0.0, |first| self.span().0 - first.start_s)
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
        of_windows.or_else(|| self.run?.sum([self.span()])?.mean_latency_s.map(Estimate::single))
    }

    /// The mean of the windows' percentiles, which is not the run's percentile.
    pub fn percentile_latency(&self) -> Option<Estimate> {
        self.estimate(|window| Some((window.percentile_latency_s?, window.ops)))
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

    /// The part of the trial within some spans of seconds, which are in order.
    pub fn part(&self, spans: impl IntoIterator<Item = (f64, f64)>) -> Stretch<'a> {
        let covered = &self.stretch.ticks;
        let mut ticks = Vec::<Ticks>::new();
        for (from_s, to_s) in spans {
            let wanted = ticks_in(self.recording(), from_s, to_s);
            let start = wanted.start.max(ticks.last().map_or(0, |last| last.end));
            let nearby = &covered[covered.partition_point(|range| range.end <= start)..];
            let nearby = nearby.iter().take_while(|range| range.start < wanted.end);
            let cut = nearby.map(|range| range.start.max(start)..range.end.min(wanted.end));
            ticks.extend(cut.filter(|range| !range.is_empty()));
        }
        let work = self.run.and_then(|run| run.work(self.recording(), &ticks));
        Stretch { threads: self.stretch.threads, ticks, work }
    }
}

pub(super) fn stretches<'a>(trials: &[Trial<'a>]) -> Vec<Stretch<'a>> {
    trials.iter().map(|trial| trial.stretch.clone()).collect()
}

pub(super) fn rates(windows: &[Window]) -> Vec<f64> {
    windows.iter().map(Window::rate).collect()
}

/// `windows` is not empty.
pub(super) fn span(windows: &[Window]) -> (f64, f64) {
    (windows[0].start_s, windows[windows.len() - 1].end_s)
}

/// The ticks whose middle lies in a span or, if none does, the tick that holds the span's middle.
fn ticks_in(recording: &Recording, from_s: f64, to_s: f64) -> Ticks {
    let count = recording.ticks().end;
    let holding = |seconds: f64| recording.tick_ends_us.partition_point(|end| *end as f64 / 1e6 <= seconds);
    let first_after = |seconds: f64| {
        let tick = holding(seconds);
        let middle_has_passed =
            tick < count && seconds > f64::midpoint(recording.tick_span(tick).0, recording.tick_span(tick).1);
        tick + usize::from(middle_has_passed)
    };
    let ticks = first_after(from_s)..first_after(to_s);
    let middle = holding(f64::midpoint(from_s, to_s));
    if ticks.is_empty() && from_s < to_s { middle..count.min(middle + 1) } else { ticks }
}

/// Each sentence once, in the order of its first appearance.
pub(super) fn distinct(sentences: impl IntoIterator<Item = String>) -> Vec<String> {
    let mut seen = std::collections::HashSet::new();
    sentences.into_iter().filter(|sentence| seen.insert(sentence.clone())).collect()
}
