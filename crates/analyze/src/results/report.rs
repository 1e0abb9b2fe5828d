//! One recording: what limits the run, and what happened during it.

use super::summary::{RunSummary, ThroughputSummary};

use super::selected::{IMPORT, SelectedRecording, SelectedRun};
use super::{Break, Correlated, Dip, DipGroup, Error, Selection, Source, Warning, broken, correlated};
use crate::causes::{self, Explanation};
use crate::host::{self, Disk, Section};
use crate::server::{self, CounterFigure, IndexChange, Setup};
use crate::threads::{ClassSeconds, Profile, Role};
use hostprof_recording::{Collector, Index, Ticks};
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
    pub throughput: Option<ThroughputSummary>,
    /// The runs that did not finish soundly.
    #[serde(skip)]
    pub broken: Vec<Break>,
    /// Empty unless there are several.
    pub runs: Vec<RunLine>,
    /// Counts of the same work that cannot be added to it, such as the server's own.
    pub beside: Vec<RunLine>,
    /// Where the time of one unit of work goes.
    #[serde(skip)]
    pub budget: Option<Explanation>,
    /// The thread time of request threads, in seconds for each unit of work.
    pub request_seconds_per_op: Option<ClassSeconds>,
    #[serde(skip)]
    pub dips: Vec<Dip>,
    #[serde(skip)]
    pub dip_groups: Vec<DipGroup>,
    pub correlated: Vec<Correlated>,
    #[serde(skip)]
    pub host: Vec<Section>,
    pub settings: BTreeMap<String, String>,
    /// The server's own, during the longest run.
    pub counters: Vec<CounterFigure>,
    /// None if they were not read.
    pub indexes: Option<Vec<Index>>,
    pub index_changes: Vec<IndexChange>,
    pub marks: Vec<Moment>,
    pub notices: Vec<Moment>,
    #[serde(skip)]
    pub warnings: Vec<Warning>,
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
    #[serde(skip)]
    pub setup: Setup,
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
    pub fn of(source: &Source, selection: &Selection) -> Result<Self, Error> {
        let input = SelectedRecording::new(source, selection)?;
        let (recording, from_s, to_s) = (input.recording(), input.from_s, input.to_s);
        let runs = input.runs();
        let summaries: Vec<RunSummary> =
            runs.iter().map(|selected| RunSummary::of(selected, 0, EXPLAINED_DIPS)).collect();
        let length = |at: &usize| runs[*at].whole_seconds();
        let longest = (0..runs.len()).rev().max_by(|a, b| length(a).total_cmp(&length(b))).unwrap_or(0);
        let main = &runs[longest];
        let whole = input.without_feed().span;
        // A run shorter than a tick has no ticks of its own.
        let loaded = if main.span.ticks.is_empty() { &whole } else { &main.span };
        let spans = std::slice::from_ref(loaded);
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
            throughput: summaries[longest].throughput.clone(),
            broken: broken::in_recording(&input, &runs),
            runs: summaries.iter().filter(|_| summaries.len() > 1).filter_map(RunLine::of).collect(),
            beside: beside(main),
            budget: causes::break_down(spans),
            request_seconds_per_op: loaded.work.as_ref().filter(|work| work.ops > 0.0).and_then(|work| {
                // /proc cannot tell request threads from others.
                let seconds =
                    loaded.class_seconds(Some(Role::Request)).or_else(|| loaded.class_seconds(None))?;
                Some(seconds.into_iter().map(|(class, seconds)| (class, seconds / work.ops)).collect())
            }),
            dips: Vec::new(),
            dip_groups: Vec::new(),
            correlated: correlated::find(main).unwrap_or_default(),
            host: host::sections(spans),
            settings: host::settings(recording),
            counters: server::figures(spans),
            indexes: server::indexes(loaded),
            index_changes: server::changed_during(loaded),
            marks: recording
                .marks
                .iter()
                .filter_map(|mark| moment(mark.at_us as f64 / 1e6, mark.name.clone()))
                .collect(),
            notices: notices
                .filter_map(|it| moment(it.at_us as f64 / 1e6, format!("{}: {}", it.source, it.text)))
                .collect(),
            warnings: input
                .warnings()
                .into_iter()
                .chain(host::warnings(spans).into_iter().map(Warning::Host))
                .collect(),
            ended: recording.end.as_ref().map(|end| end.reason.to_string()),
            profile: if loaded.ticks == whole.ticks { loaded.profile() } else { whole.profile() },
            disks: host::disks(std::slice::from_ref(if disks_during_load { loaded } else { &whole })),
            disks_during_load,
            collectors: recording.collectors.clone(),
            ticks: input.ticks(),
            setup: Setup::of([recording]),
        };
        for summary in summaries {
            let earlier_groups = report.dip_groups.len();
            let renumbered = |dip: Dip| Dip { group: dip.group.map(|group| group + earlier_groups), ..dip };
            report.dips.extend(summary.dips.into_iter().map(renumbered));
            report.dip_groups.extend(summary.dip_groups);
        }
        Ok(report)
    }
}

impl RunLine {
    fn of(summary: &RunSummary) -> Option<Self> {
        let load = summary.throughput.as_ref()?;
        Some(Self {
            run: Some(load.run),
            name: load.name.clone(),
            start_s: load.start_s,
            end_s: load.end_s,
            mean: load.mean,
            unit: load.unit.clone(),
            dips: Some(summary.dips.len()),
        })
    }
}

fn beside(selected: &SelectedRun) -> Vec<RunLine> {
    let (from_s, to_s) = selected.bounds();
    let lines = selected.input.throughput.beside.iter().filter_map(|run| {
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
