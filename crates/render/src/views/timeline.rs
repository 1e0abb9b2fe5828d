//! Panels that share one time axis.

use super::panels::{Figure, Group, Line, Panel, Shape, choose_headlines};
use super::statements::StatementView;
use super::steps::Steps;
use super::thread_lines;
use super::track::{Findings, Track};
use crate::units::{duration, rate_unit};
use crate::words;
use hostprof_analyze::host;
use hostprof_analyze::results::RunSummary;
use hostprof_analyze::threads::Class;
use hostprof_analyze::throughput::Window;
use hostprof_recording::{Histogram, Kind, Series, Status};
use serde::Serialize;

/// The host's panels together hold about this many values, which bounds the size of a page.
const MOST_VALUES: usize = 500_000;
const MOST_STEPS: usize = 4000;
const FEWEST_STEPS: usize = 200;
/// A day of one-second windows is drawn as it is.
const MOST_LOAD_STEPS: usize = 90_000;
const MOST_HEAT_STEPS: usize = 480;
const MOST_HEAT_MAPS: usize = 12;

/// The keys of the charts that are no figure of the host.
pub const THROUGHPUT: &str = "throughput";
pub const THREAD_TIME: &str = "thread-time";

type OfWindow<'a> = dyn Fn(&Window) -> Option<f64> + 'a;

#[derive(Serialize)]
pub struct Timeline {
    pub span: [f64; 2],
    /// The edges of each set of steps. A line has one value between each two.
    axes: Vec<Vec<Figure>>,
    groups: Vec<Group>,
    marks: Vec<Mark>,
    warm_ups: Vec<(usize, [f64; 2])>,
    /// Sentences on how to read it.
    #[serde(skip)]
    pub notes: Vec<String>,
}

#[derive(Serialize)]
struct Mark {
    side: usize,
    at_s: f64,
    text: String,
}

impl Timeline {
    /// `repeats` are further runs of each side, of which only the throughput is drawn.
    pub(super) fn of(
        tracks: &[Track],
        repeats: &[(usize, &RunSummary)],
        findings: &Findings,
        statements: &[StatementView],
    ) -> Self {
        let on_axis = |track: &Track, span: (f64, f64)| [span.0, span.1].map(|at_s| at_s - track.origin_s);
        let spans = tracks.iter().map(|track| on_axis(track, track.span));
        let marks = tracks.iter().flat_map(|track| {
            let marks = track.recording.marks.iter().map(|mark| (mark.at_us as f64 / 1e6, &mark.name));
            let within = marks.filter(|(at_s, _)| (track.span.0..=track.span.1).contains(at_s));
            within.map(|(at_s, text)| Mark {
                side: track.side,
                at_s: at_s - track.origin_s,
                text: text.clone(),
            })
        });
        let warm_ups = tracks.iter().filter_map(|track| Some((track.side, on_axis(track, track.warm_up?))));
        let mut timeline = Self {
            span: spans.reduce(|a, b| [a[0].min(b[0]), a[1].max(b[1])]).unwrap_or([0.0, 1.0]),
            axes: Vec::new(),
            groups: Vec::new(),
            marks: marks.collect(),
            warm_ups: warm_ups.filter(|(_, [start, end])| start < end).collect(),
            notes: Vec::new(),
        };
        if !repeats.is_empty() {
            let files = Vec::from_iter(tracks.iter().map(|track| track.file)).join(" and ");
            timeline.notes.push(format!("Each side is shown by its median run ({files}), and its other runs by thin lines of throughput."));
        }
        timeline.add_load(tracks, repeats);
        timeline.add_ticks(tracks, findings, statements);
        timeline.groups.retain(|group| group.panels.len() + group.constant.len() + group.missing.len() > 0);
        timeline
    }

    pub fn keys(&self) -> impl Iterator<Item = &str> {
        self.groups.iter().flat_map(|group| &group.panels).map(|panel| panel.key.as_str())
    }

    fn axis(&mut self, steps: &Steps, origin_s: f64) -> usize {
        self.axes
            .push(steps.edges.iter().map(|edge| Figure(((edge - origin_s) * 1e3).round() / 1e3)).collect());
        self.axes.len() - 1
    }

    fn add_load(&mut self, tracks: &[Track], repeats: &[(usize, &RunSummary)]) {
        let Some((first, unit)) = tracks.iter().find_map(|track| Some((track, track.unit?))) else { return };
        let spans = |windows: &[Window]| Vec::from_iter(windows.iter().map(|it| (it.start_s, it.end_s)));
        let percentile =
            first.percentile.map_or("Latency, percentile".into(), |it| format!("Latency, p{it}"));
        let panel = |title: &str, unit: &str, help: &str| Panel::new(title, unit, help, Shape::Lines);
        let mut panels = [
            panel("Throughput", &rate_unit(unit), "The work that the benchmark reported.")
                .known_as(THROUGHPUT),
            panel("Latency, mean", "ms", "As the benchmark reported it."),
            panel(&percentile, "ms", "As the benchmark reported it."),
            panel("Errors", "/s", "Errors and retries that the benchmark reported."),
        ];
        for (side, run) in repeats {
            let Some(load) = &run.throughput else { continue };
            let steps = Steps::new(
                &spans(&load.series),
                &run.dips,
                (MOST_LOAD_STEPS / repeats.len()).min(MOST_STEPS),
            );
            let rates = steps.means(|window| Some(load.series[window].rate()));
            let line = Line::new("", *side, self.axis(&steps, load.start_s), rates);
            panels[0].lines.push(Line { is_repeat: true, ..line });
            self.span[1] = self.span[1].max(load.end_s - load.start_s);
        }
        for track in tracks.iter().filter(|track| track.unit == Some(unit)) {
            let fine = Steps::new(&spans(&track.windows), track.dips, MOST_LOAD_STEPS);
            let rates = fine.means(|window| Some(track.windows[window].rate()));
            panels[0].lines.push(Line::new("", track.side, self.axis(&fine, track.origin_s), rates));
            let steps = Steps::new(&spans(&track.windows), track.dips, MOST_STEPS);
            let axis = self.axis(&steps, track.origin_s);
            panels[0].explain_steps(&fine);
            panels[1..].iter_mut().for_each(|panel| panel.explain_steps(&steps));
            let same_percentile = track.percentile == first.percentile;
            let figures: [&OfWindow; 3] = [
                &|window| Some(window.mean_latency_s? * 1e3),
                &|window| Some(window.percentile_latency_s.filter(|_| same_percentile)? * 1e3),
                &|window| Some(window.errors? / window.seconds()),
            ];
            for (panel, figure) in panels[1..].iter_mut().zip(figures) {
                let values = steps.means(|window| figure(&track.windows[window]));
                panel.lines.push(Line::new("", track.side, axis, values));
            }
        }
        let mut group = Group { title: "Load".into(), ..Group::default() };
        panels.into_iter().for_each(|panel| group.add(panel));
        self.groups.push(group);
    }

    fn add_ticks(&mut self, tracks: &[Track], findings: &Findings, statements: &[StatementView]) {
        let figures: Vec<Vec<host::Timeline>> =
            tracks.iter().map(|track| host::timelines(&track.threads)).collect();
        let moving = (tracks.iter().zip(&figures))
            .flat_map(|(track, figures)| figures.iter().filter(|figure| figure.moves(track.ticks())));
        let lines = moving.count() + tracks.len() * Class::ALL.len();
        let most = (MOST_VALUES / lines.max(1)).clamp(FEWEST_STEPS, MOST_STEPS);
        let steps: Vec<(Steps, usize)> = tracks.iter().map(|track| self.tick_steps(track, most)).collect();

        let mut threads = Group { title: "Threads".into(), ..Group::default() };
        let help = "The target's threads by what they were doing. Idle threads are left out.";
        let mut panel = Panel::new("Thread time", "threads", help, Shape::Stack).known_as(THREAD_TIME);
        let help = "The threads that ran each statement, or waited in it. It is sampled.";
        let mut by_statement =
            Panel::new("Time by statement", "threads", help, Shape::Stack).known_as("statements");
        for (track, (steps, axis)) in tracks.iter().zip(&steps) {
            panel.lines.extend(thread_lines::by_class(track, steps, *axis));
            by_statement.lines.extend(thread_lines::by_statement(track, steps, *axis, statements));
            [&mut panel, &mut by_statement].into_iter().for_each(|panel| panel.explain_steps(steps));
        }
        threads.add(panel);
        threads.add(by_statement);
        let inactive = findings.collectors.iter().filter(|it| it.status != Status::Active);
        let reasons = inactive
            .filter(|it| it.name == "threads")
            .filter_map(|it| Some(("Waits", it.reason.as_deref()?)));
        threads.missing = by_reason(reasons);
        self.add_heat_maps(tracks, &mut threads, |series| series.instance.is_empty());
        self.groups.push(threads);

        let mut sections = findings.sections.clone();
        sections.insert(sections.len().min(1), ("disk", "Disks", Vec::new()));
        for (key, title, absent) in sections {
            let mut panels: Vec<(&str, Panel)> = Vec::new();
            for ((track, figures), (steps, axis)) in tracks.iter().zip(&figures).zip(&steps) {
                for figure in figures.iter().filter(|figure| figure.section == key) {
                    let place = panels.iter().position(|(key, _)| *key == figure.key).unwrap_or_else(|| {
                        let panel = Panel::new(
                            &figure.label,
                            figure.unit,
                            crate::words::figure_help(figure),
                            Shape::Lines,
                        );
                        panels.push((&figure.key, Panel { headline: false, ..panel.known_as(&figure.key) }));
                        panels.len() - 1
                    });
                    let by_tick = Vec::from_iter(figure.values(track.ticks()));
                    let values = steps.means(|step| by_tick[step]);
                    panels[place].1.explain_steps(steps);
                    panels[place].1.headline |= figure.headline;
                    panels[place].1.lines.push(Line::new("", track.side, *axis, values));
                }
            }
            choose_headlines(key, &mut panels, &findings.notable);
            let reasons = absent
                .iter()
                .filter(|it| it.headline || panels.is_empty())
                .filter_map(|it| Some((it.label.as_str(), words::absence(it)?)));
            let mut group = Group { title: title.into(), missing: by_reason(reasons), ..Group::default() };
            panels.into_iter().for_each(|(_, panel)| group.add(panel));
            if key == "disk" {
                self.add_heat_maps(tracks, &mut group, |series| !series.instance.is_empty());
            }
            self.groups.push(group);
        }
    }

    fn tick_steps(&mut self, track: &Track, most: usize) -> (Steps, usize) {
        let spans: Vec<_> = track.ticks().map(|tick| track.recording.tick_span(tick)).collect();
        let steps = Steps::new(&spans, track.dips, most);
        let axis = self.axis(&steps, track.origin_s);
        (steps, axis)
    }

    /// The busiest histograms. Only the first is a headline.
    fn add_heat_maps(&mut self, tracks: &[Track], group: &mut Group, belongs: impl Fn(&Series) -> bool) {
        let mut busiest: Vec<(u64, &Series)> = Vec::new();
        for track in tracks {
            let ticks = track.ticks();
            let histograms =
                track.recording.series.iter().filter(|it| it.metric.kind == Kind::Histogram && belongs(it));
            busiest.extend(
                histograms.map(|series| {
                    (series.values(ticks.clone()).flatten().fold(0, u64::saturating_add), series)
                }),
            );
        }
        busiest.sort_by_key(|(events, _)| std::cmp::Reverse(*events));
        let mut chosen: Vec<&Series> = Vec::new();
        for (_, series) in busiest.into_iter().filter(|(events, _)| *events > 0) {
            let is_new = !chosen
                .iter()
                .any(|it| it.metric.name == series.metric.name && it.instance == series.instance);
            chosen.extend((is_new && chosen.len() < MOST_HEAT_MAPS).then_some(series));
        }
        if chosen.is_empty() {
            return;
        }
        let steps: Vec<(Steps, usize)> =
            tracks.iter().map(|track| self.tick_steps(track, MOST_HEAT_STEPS)).collect();
        for (rank, like) in chosen.into_iter().enumerate() {
            let name = like.metric.name.rsplit('.').next().unwrap_or_default().replace('_', " ");
            let title = format!("{} {name}", like.instance).trim_start().to_owned();
            let lines = heat_rows(tracks, &steps, like);
            let mut panel = Panel::new(title, "/s", &*like.metric.help, Shape::Heat);
            steps.iter().for_each(|(steps, _)| panel.explain_steps(steps));
            group.panels.push(Panel { headline: rank == 0, lines, ..panel });
        }
    }
}

/// One row for each doubling, the same rows on every side.
fn heat_rows(tracks: &[Track], steps: &[(Steps, usize)], like: &Series) -> Vec<Line> {
    const PER_ROW: usize = Histogram::BUCKETS_PER_DOUBLING;
    const ROWS: usize = 64;
    let mut sides = Vec::new();
    for (track, (steps, axis)) in tracks.iter().zip(steps) {
        let Some(series) = track.recording.series(&like.metric.name, &like.instance) else { continue };
        let first_tick = track.ticks().start;
        let columns = Vec::from_iter(steps.windows.iter().map(|step| {
            let ticks = first_tick + step.start..first_tick + step.end;
            let seconds = track.recording.total(series, ticks.clone())?.seconds;
            let mut rates = [0.0; ROWS];
            for (_, events) in series.histograms(ticks) {
                for (bucket, count) in events.buckets() {
                    rates[(bucket / PER_ROW).min(ROWS - 1)] += count as f64 / seconds;
                }
            }
            Some(rates)
        }));
        sides.push((track.side, *axis, columns));
    }
    let is_used =
        |row: &usize| sides.iter().flat_map(|side| side.2.iter().flatten()).any(|rates| rates[*row] > 0.0);
    let rows = (0..ROWS).find(is_used).unwrap_or(0)..=(0..ROWS).rfind(is_used).unwrap_or(0);
    let lines = sides.iter().flat_map(|(side, axis, columns)| {
        rows.clone().map(|row| {
            let rates = columns.iter().map(|rates| Some(rates.as_ref()?[row])).collect();
            Line::new(duration(Histogram::lower_bound(row * PER_ROW) / 1e9), *side, *axis, rates)
        })
    });
    lines.collect()
}

/// One sentence for each reason, after the things that it holds for.
fn by_reason<'a>(absent: impl Iterator<Item = (&'a str, &'a str)>) -> Vec<String> {
    let mut reasons: Vec<(&str, Vec<&str>)> = Vec::new();
    for (label, reason) in absent {
        match reasons.iter_mut().find(|(known, _)| *known == reason) {
            Some((_, labels)) if labels.contains(&label) => {}
            Some((_, labels)) => labels.push(label),
            None => reasons.push((reason, vec![label])),
        }
    }
    reasons.into_iter().map(|(reason, labels)| format!("{}: {reason}", labels.join(", "))).collect()
}
