//! One recording: what limits the run, and what happened during it.

use super::course::{Course, Load};
use super::shifts::request_class_seconds;
use super::trial::{IMPORT, Opened, Trial, distinct};
use super::{Break, Correlated, Dip, DipGroup, Error, Selection, Source, broken, correlated};
use crate::causes::{self, Explanation};
use crate::host::{self, Disk, Section, Span};
use crate::threads::{ClassSeconds, Profile};
use hostprof_recording::{Collector, Ticks};
use serde::Serialize;
use std::collections::BTreeMap;

/// Dips beyond this many in a run are listed, and explained only as a group.
const EXPLAINED_DIPS: usize = 500;
/// Where the load ran for less of the recording than this, means over all of it would mislead.
const MOSTLY_LOADED: f64 = 0.75;

#[derive(Clone, Debug, Serialize)]
pub struct Report {
    pub file: String,
    pub target: Option<String>,
    pub command: Vec<String>,
    pub labels: BTreeMap<String, String>,
    pub started_unix_us: Option<i64>,
    pub from_s: f64,
    pub to_s: f64,
    pub duration_s: f64,
    /// Of the longest run, like `budget`, `host` and `correlated`.
    pub throughput: Option<Load>,
    /// The runs that did not finish soundly.
    #[serde(skip)]
    pub broken: Vec<Break>,
    /// Empty unless there are several.
    pub runs: Vec<RunLine>,
    /// Counts of the same work that cannot be added to it, such as the server's own.
    pub beside: Vec<RunLine>,
    /// Where the time of one unit of work goes.
    pub budget: Option<Explanation>,
    /// The thread time of request threads, in seconds for each unit of work.
    pub request_seconds_per_op: Option<ClassSeconds>,
    pub dips: Vec<Dip>,
    pub dip_groups: Vec<DipGroup>,
    pub correlated: Vec<Correlated>,
    pub host: Vec<Section>,
    pub settings: BTreeMap<String, String>,
    pub marks: Vec<Moment>,
    pub notices: Vec<Moment>,
    pub warnings: Vec<String>,
    /// Why the recording ended. None if it was not finished.
    pub ended: Option<String>,
    /// From `from_s` to `to_s`.
    #[serde(skip)]
    pub profile: Option<Profile>,
    #[serde(skip)]
    pub disks: Vec<Disk>,
    /// `disks` covers only the run of `throughput`, which is a small part of the recording.
    pub disks_during_load: bool,
    #[serde(skip)]
    pub collectors: BTreeMap<String, Collector>,
    /// Those from `from_s` to `to_s`. Empty for a recording made from a log.
    #[serde(skip)]
    pub ticks: Ticks,
}

#[derive(Clone, Debug, Serialize)]
pub struct RunLine {
    pub run: Option<usize>,
    pub name: String,
    pub start_s: f64,
    pub end_s: f64,
    pub mean: f64,
    pub unit: String,
    pub dips: Option<usize>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Moment {
    pub at_s: f64,
    pub text: String,
}

impl Report {
    /// Just the span in seconds and the `profile` that a report would have.
    pub fn thread_time(
        source: &Source,
        selection: &Selection,
    ) -> Result<((f64, f64), Option<Profile>), Error> {
        let opened = Opened::new(source, selection)?;
        Ok(((opened.from_s, opened.to_s), opened.threads.profile(&opened.without_feed().stretch.ticks)))
    }

    pub fn of(source: &Source, selection: &Selection) -> Result<Self, Error> {
        let opened = Opened::new(source, selection)?;
        let (recording, from_s, to_s) = (opened.recording(), opened.from_s, opened.to_s);
        let trials = opened.trials();
        let courses: Vec<Course> = trials.iter().map(|trial| Course::of(trial, 0, EXPLAINED_DIPS)).collect();
        let length = |at: &usize| trials[*at].whole_seconds();
        let longest = (0..trials.len()).rev().max_by(|a, b| length(a).total_cmp(&length(b))).unwrap_or(0);
        let main = &trials[longest];
        let whole = opened.without_feed().stretch;
        // A run shorter than a tick has no ticks of its own.
        let loaded = if main.stretch.ticks.is_empty() { &whole } else { &main.stretch };
        let spans = [Span::from(loaded)];
        let disks_during_load = length(&longest) < MOSTLY_LOADED * (to_s - from_s) && loaded.work.is_some();
        let moment =
            |at_s: f64, text: String| (from_s..=to_s + 1.0).contains(&at_s).then_some(Moment { at_s, text });
        let notices = recording.notices.iter().filter(|notice| notice.source != IMPORT);
        let mut report = Self {
            file: source.name.clone(),
            target: recording.header.target.clone(),
            command: recording.header.command.clone(),
            labels: recording.header.labels.clone(),
            started_unix_us: recording.header.started_unix_us,
            from_s,
            to_s,
            duration_s: to_s - from_s,
            throughput: courses[longest].throughput.clone(),
            broken: broken::in_recording(&opened, &trials),
            runs: courses.iter().filter(|_| courses.len() > 1).filter_map(RunLine::of).collect(),
            beside: beside(main),
            budget: causes::budget(std::slice::from_ref(loaded)),
            request_seconds_per_op: loaded.work.as_ref().filter(|work| work.ops > 0.0).and_then(|work| {
                let seconds = request_class_seconds(loaded)?;
                Some(seconds.into_iter().map(|(class, seconds)| (class, seconds / work.ops)).collect())
            }),
            dips: Vec::new(),
            dip_groups: Vec::new(),
            correlated: correlated::find(main).unwrap_or_default(),
            host: host::sections(&spans),
            settings: host::settings(recording),
            marks: recording
                .marks
                .iter()
                .filter_map(|mark| moment(mark.at_us as f64 / 1e6, mark.name.clone()))
                .collect(),
            notices: notices
                .filter_map(|it| moment(it.at_us as f64 / 1e6, format!("{}: {}", it.source, it.text)))
                .collect(),
            warnings: distinct(opened.warnings().into_iter().chain(host::warnings(&spans))),
            ended: recording.end.as_ref().map(|end| end.reason.to_string()),
            profile: opened.threads.profile(&whole.ticks),
            disks: host::disks(&[Span::from(if disks_during_load { loaded } else { &whole })]),
            disks_during_load,
            collectors: recording.collectors.clone(),
            ticks: opened.ticks(),
        };
        for course in courses {
            let earlier_groups = report.dip_groups.len();
            let renumbered = |dip: Dip| Dip { group: dip.group.map(|group| group + earlier_groups), ..dip };
            report.dips.extend(course.dips.into_iter().map(renumbered));
            report.dip_groups.extend(course.dip_groups);
        }
        Ok(report)
    }
}

impl RunLine {
    fn of(course: &Course) -> Option<Self> {
        let load = course.throughput.as_ref()?;
        Some(Self {
            run: Some(load.run),
            name: load.name.clone(),
            start_s: load.start_s,
            end_s: load.end_s,
            mean: load.mean,
            unit: load.unit.clone(),
            dips: Some(course.dips.len()),
        })
    }
}

fn beside(trial: &Trial) -> Vec<RunLine> {
    let (from_s, to_s) = trial.span();
    let lines = trial.opened.throughput.beside.iter().filter_map(|run| {
        Some(RunLine {
            run: None,
            name: run.name(),
            start_s: run.start_s.max(from_s),
            end_s: run.end_s.min(to_s),
            mean: run.sum([(from_s, to_s)])?.rate(),
            unit: run.unit.clone(),
            dips: None,
        })
    });
    lines.collect()
}
