//! What charts draw: figures over time, flame trees, and each dip's own stacks.

mod flame;
mod panels;
mod sketch;
mod statements;
mod steps;
mod thread_lines;
mod timeline;
mod track;

pub use flame::{Flame, Sampled, StackFilter, stacks};
pub use sketch::sketch;
pub use statements::StatementView;
pub use timeline::{THREAD_TIME, THROUGHPUT, Timeline};

use crate::units::scale_suffix;
use hostprof_analyze::results::{Diff, Dip, Report, RunSummary, Source};
use hostprof_analyze::threads::{Profile, Threads};
use hostprof_analyze::throughput::Throughput;
use statements::Runs;
use track::{Findings, Track};

/// Only this many of a run's worst dips get their stacks.
const DIPS_WITH_STACKS: usize = 40;

pub struct Views<'a> {
    pub timeline: Timeline,
    /// Those of the runs on the timeline, in order of side and time.
    pub dips: Vec<DipView<'a>>,
    pub flames: Vec<Flame>,
    pub statements: Vec<StatementView<'a>>,
}

pub struct DipView<'a> {
    pub dip: &'a Dip,
    pub side: usize,
    /// On the timeline's axis.
    pub span: [f64; 2],
    pub flame: Option<Flame>,
}

impl<'a> Views<'a> {
    pub fn of_report(report: &'a Report, source: &'a Source) -> Self {
        let (recording, load) = (&source.recording, report.throughput.as_ref());
        let runs = Throughput::of(recording).runs;
        let alike = runs.iter().filter(|run| load.is_some_and(|load| load.unit == run.unit));
        let track = Track {
            side: 0,
            file: &report.file,
            recording,
            threads: Threads::new(recording),
            origin_s: 0.0,
            span: (report.from_s, report.to_s),
            windows: alike.flat_map(|run| run.windows_in(report.from_s, report.to_s)).copied().collect(),
            unit: load.map(|load| load.unit.as_str()),
            percentile: load.and_then(|load| load.percentile),
            warm_up: load.map(|load| (load.start_s, load.start_s + load.warm_up_s)),
            dips: &report.dips,
        };
        let sections = report.host.iter().map(|it| (it.key, it.title, it.figures.iter().collect()));
        let findings = Findings {
            notable: report.correlated.iter().map(|it| it.key.as_str()).collect(),
            collectors: report.collectors.values().collect(),
            sections: sections.collect(),
        };
        let flames = Flame::of_filters(&[(report.profile.as_slice(), 1.0)], "");
        let runs = Runs {
            ticks: vec![(recording, std::slice::from_ref(&report.ticks))],
            profiles: report.profile.as_slice(),
            divisor: 1.0,
        };
        let statements = statements::of(report.budget.as_ref(), &[runs], report.dips.iter(), "");
        Self::of(&[track], &[], &findings, flames, statements)
    }

    /// `sources` are those that the diff was made of, before and after.
    pub fn of_diff(diff: &'a Diff, sources: [&'a [Source]; 2]) -> Self {
        let sides = [&diff.before, &diff.after];
        let (mut tracks, mut others) = (Vec::new(), Vec::new());
        for (number, side) in sides.into_iter().enumerate() {
            let speed =
                |run: &RunSummary| run.throughput.as_ref().map_or(run.from_s - run.to_s, |it| it.steady_mean);
            let mut runs: Vec<&RunSummary> = side.runs.iter().collect();
            runs.sort_by(|a, b| speed(a).total_cmp(&speed(b)));
            if !runs.is_empty() {
                let median = runs.remove(runs.len() / 2);
                tracks.push(Track::of(median, number, &sources[number][median.source].recording));
            }
            others.extend(runs.into_iter().map(|run| (number, run)));
        }
        let sections = diff.host.iter().map(|section| {
            (
                section.key,
                section.title,
                section.figures.iter().flat_map(|it| [&it.before, &it.after]).collect(),
            )
        });
        let collectors = sides.iter().flat_map(|side| side.collectors.values()).collect();
        let unit = diff.outcome.unit.as_deref().unwrap_or_default();
        let per = diff.thread_time.as_ref().map(|changes| scale_suffix(changes.scale, unit));
        let flames = per.as_ref().map_or(Vec::new(), |per| {
            // Against a side that has no stacks, everything would look new.
            let has_stacks =
                |profiles: &[Profile]| !profiles.is_empty() && profiles.iter().all(|it| it.traced);
            match sides.iter().all(|side| has_stacks(&side.profiles)) {
                true => Flame::of_filters(&sides.map(|side| (&side.profiles[..], side.divisor)), per),
                false => Vec::new(),
            }
        });
        let changes = diff.host.iter().flat_map(|section| &section.figures);
        let notable = changes.filter(|it| it.notable).map(|it| it.after.key.as_str()).collect();
        let runs = [0, 1].map(|side| Runs {
            ticks: sides[side]
                .runs
                .iter()
                .map(|run| (&sources[side][run.source].recording, &run.ticks[..]))
                .collect(),
            profiles: &sides[side].profiles,
            divisor: sides[side].divisor,
        });
        let dips = tracks.iter().flat_map(|track| track.dips);
        let statements =
            statements::of(diff.level_explanation.as_ref(), &runs, dips, &per.unwrap_or_default());
        let findings = Findings { notable, collectors, sections: sections.collect() };
        Self::of(&tracks, &others, &findings, flames, statements)
    }

    fn of(
        tracks: &[Track<'a>],
        others: &[(usize, &RunSummary)],
        findings: &Findings,
        flames: Vec<Flame>,
        statements: Vec<StatementView<'a>>,
    ) -> Self {
        let dips = tracks.iter().flat_map(Track::dip_views).collect();
        Self { timeline: Timeline::of(tracks, others, findings, &statements), dips, flames, statements }
    }
}

impl<'a> Track<'a> {
    fn dip_views(&self) -> Vec<DipView<'a>> {
        let view = |dip: &'a Dip| {
            let span = [dip.start_s, dip.end_s].map(|at_s| at_s - self.origin_s);
            DipView { dip, side: self.side, span, flame: None }
        };
        let mut views: Vec<DipView> = self.dips.iter().map(view).collect();
        let mut worst: Vec<&mut DipView> = views.iter_mut().collect();
        worst.sort_by(|a, b| b.dip.lost().total_cmp(&a.dip.lost()));
        for view in worst.into_iter().take(DIPS_WITH_STACKS) {
            view.flame = self.threads.profile(&view.dip.ticks).and_then(|profile| Flame::of_dip(&profile));
        }
        views
    }
}
