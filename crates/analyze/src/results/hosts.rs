//! Recordings of one run from several hosts, on one time axis.

use super::selected::{SelectedRecording, SelectedRun};
use super::summary::{RunSummary, ThroughputSummary};
use super::{Break, Dip, Error, Selection, Source, Warning, broken};
use crate::budget::Measure;
use crate::causes::{self, CauseShare};
use crate::threads::{Class, ClassSeconds};
use crate::{Span, host, stats};
use serde::Serialize;

/// Only this many of the worst dips are looked for on every host.
const EXPLAINED_DIPS: usize = 20;
/// A dip is compared with this many seconds before it.
const EARLIER_S: f64 = 20.0;

/// Times are seconds from the start of the recording that leads: the one with the longest feed.
#[derive(Clone, Debug, Serialize)]
pub struct Hosts {
    pub led_by: String,
    pub from_s: f64,
    pub to_s: f64,
    pub duration_s: f64,
    /// The length of each value of a track.
    pub step_s: f64,
    pub throughput: Option<ThroughputSummary>,
    #[serde(skip)]
    pub hosts: Vec<Host>,
    #[serde(skip)]
    pub dips: Vec<SharedDip>,
    #[serde(skip)]
    pub warnings: Vec<Warning>,
    /// What did not finish soundly, on any host.
    #[serde(skip)]
    pub broken: Vec<Break>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Host {
    pub file: String,
    pub target: Option<String>,
    /// When its recording started, by the two hosts' wall clocks.
    pub start_s: f64,
    /// The mean number of the target's threads in each class, while the load ran.
    pub threads: ClassSeconds,
    /// The target's CPU seconds for each unit of the leading feed's work.
    pub cpu_per_op_s: Option<f64>,
    #[serde(skip)]
    pub tracks: Vec<Track>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Track {
    pub key: String,
    pub label: String,
    /// For the track of throughput, what the feed counts: its values are that many a second.
    #[serde(skip)]
    pub unit: String,
    pub mean: f64,
    /// The mean in each step from `from_s` on. None where it was not recorded.
    pub values: Vec<Option<f64>>,
}

#[derive(Clone, Debug)]
pub struct SharedDip {
    pub dip: Dip,
    /// The hosts on which more threads were held up than just before, the largest rise first.
    pub hosts: Vec<HeldUp>,
}

#[derive(Clone, Debug)]
pub struct HeldUp {
    pub file: String,
    /// The largest cause. Its `change` is in threads.
    pub cause: CauseShare,
}

/// A host's recording, and the time of its start on the shared axis.
struct Placed<'a> {
    whole: SelectedRun<'a>,
    start_s: f64,
}

impl Hosts {
    /// `sources` is not empty. Each track gets at most `most_steps` values.
    pub fn of(sources: &[Source], selection: &Selection, most_steps: usize) -> Result<Self, Error> {
        let input = SelectedRecording::all(sources, &Selection::default())?;
        let feed_seconds = |at: &usize| {
            input[*at].throughput.main().map_or((false, 0), |run| {
                (run.side == hostprof_recording::Side::Client, run.seconds() as u64)
            })
        };
        let leader = &sources[(0..input.len()).rev().max_by_key(feed_seconds).unwrap_or(0)];
        let leading = SelectedRecording::new(leader, selection)?;
        let (from_s, to_s) = (leading.from_s, leading.to_s);
        let runs = leading.runs();
        let selected = runs.iter().max_by(|a, b| a.seconds().total_cmp(&b.seconds())).unwrap_or(&runs[0]);
        let placed = input
            .iter()
            .map(|host| Placed::of(host, leader, (from_s, to_s)))
            .collect::<Result<Vec<_>, _>>()?;

        let interval_s =
            sources.iter().map(|source| source.recording.header.interval_us).max().unwrap_or(0) as f64 / 1e6;
        let steps = (((to_s - from_s) / interval_s).round() as usize).clamp(1, most_steps);
        let step_s = (to_s - from_s) / steps as f64;
        let bounds: Vec<f64> = (0..=steps).map(|step| from_s + step as f64 * step_s).collect();
        let summary = RunSummary::of(selected, 0, 0);
        let mut losses: Vec<f64> = summary.dips.iter().map(Dip::lost).collect();
        losses.sort_by(|a, b| b.total_cmp(a));
        let least_loss = losses.get(EXPLAINED_DIPS).copied().unwrap_or(-1.0);
        let shared = |(at, dip): (usize, &Dip)| {
            let earliest_s = at.checked_sub(1).map_or(summary.from_s, |earlier| summary.dips[earlier].end_s);
            let searched = placed.iter().filter(|_| dip.lost() > least_loss);
            let mut hosts: Vec<HeldUp> =
                searched.filter_map(|host| host.held_up(dip, earliest_s, interval_s)).collect();
            hosts.sort_by(|a, b| b.cause.change.total_cmp(&a.cause.change));
            SharedDip { dip: dip.clone(), hosts }
        };
        Ok(Self {
            led_by: leader.name.clone(),
            from_s,
            to_s,
            duration_s: to_s - from_s,
            step_s,
            hosts: placed.iter().map(|host| host.describe(selected, &bounds)).collect(),
            dips: summary.dips.iter().enumerate().map(shared).collect(),
            throughput: summary.throughput,
            broken: input.iter().flat_map(|host| broken::in_recording(host, &host.runs())).collect(),
            warnings: input.iter().flat_map(SelectedRecording::warnings).collect(),
        })
    }
}

impl<'a> Placed<'a> {
    fn of(
        input: &'a SelectedRecording<'a>,
        leader: &Source,
        (from_s, to_s): (f64, f64),
    ) -> Result<Self, Error> {
        let started_s = |source: &Source| {
            let started_us = source.recording.header.started_unix_us;
            let started_us = started_us.ok_or_else(|| Error::CannotLineUp { file: source.name.clone() })?;
            Ok(started_us as f64 / 1e6)
        };
        let start_s = started_s(input.source)? - started_s(leader)?;
        let apart_s = f64::max(start_s - to_s, from_s - (start_s + input.to_s));
        if apart_s >= 0.0 {
            return Err(Error::NotOneRun {
                files: [leader.name.clone(), input.source.name.clone()],
                apart_s,
            });
        }
        Ok(Self { whole: input.without_feed(), start_s })
    }

    fn span(&self, from_s: f64, to_s: f64) -> Span<'a> {
        self.whole
            .part([(from_s - self.start_s, to_s - self.start_s)].into_iter().filter(|(_, to_s)| *to_s > 0.0))
    }

    fn held_up(&self, dip: &Dip, earliest_s: f64, interval_s: f64) -> Option<HeldUp> {
        let earlier = self.span((dip.start_s - EARLIER_S).max(earliest_s), dip.start_s - interval_s / 2.0);
        let during = self.span(dip.start_s, dip.end_s);
        let explanation =
            causes::explain(&[earlier], &[during]).filter(|it| it.measure == Measure::BusyThreads)?;
        let cause = explanation.causes.into_iter().max_by(|a, b| a.change.total_cmp(&b.change))?;
        (cause.change >= 0.1).then(|| HeldUp { file: self.whole.input.source.name.clone(), cause })
    }

    fn describe(&self, leading: &SelectedRun, bounds: &[f64]) -> Host {
        let (input, recording) = (self.whole.input, self.whole.recording());
        let threads_in = |from_s, to_s| {
            let ticks = self.span(from_s, to_s).ticks.pop()?;
            let (seconds, length_s) =
                (input.threads.class_seconds(ticks.clone(), None)?, recording.seconds(ticks));
            Some(
                seconds
                    .into_iter()
                    .map(|(class, seconds)| (class, seconds / length_s))
                    .collect::<ClassSeconds>(),
            )
        };
        let (from_s, to_s) = leading.bounds();
        let (from_s, to_s) = (from_s.max(self.start_s), to_s.min(self.start_s + input.to_s));
        let threads = threads_in(from_s, to_s).unwrap_or_default();
        let rate = leading
            .run
            .and_then(|run| run.sum([(from_s, to_s)]))
            .map(|sum| sum.rate())
            .filter(|rate| *rate > 0.0);

        let steps = || bounds.windows(2).map(|step| (step[0], step[1]));
        let run = input.throughput.main();
        let throughput = run.and_then(|run| {
            let values = steps()
                .map(|(from_s, to_s)| Some(run.sum([(from_s - self.start_s, to_s - self.start_s)])?.rate()));
            Track::of(Track::THROUGHPUT, "throughput", &run.unit, values.collect())
        });
        let waiting = steps().map(|(from_s, to_s)| {
            let classes = threads_in(from_s, to_s)?.into_iter();
            Some(
                classes
                    .filter(|(class, _)| ![Class::Cpu, Class::Idle].contains(class))
                    .map(|(_, threads)| threads)
                    .sum(),
            )
        });
        let waiting = Track::of("threads.waiting", "threads held up", "", waiting.collect());
        let ticks: Vec<_> =
            steps().map(|(from_s, to_s)| self.span(from_s, to_s).ticks.pop().unwrap_or(0..0)).collect();
        let timelines = host::timelines(&input.threads)
            .into_iter()
            .filter(|timeline| timeline.headline)
            .filter_map(|timeline| {
                let values = ticks.iter().map(|ticks| mean(&Vec::from_iter(timeline.values(ticks.clone()))));
                Track::of(&timeline.key, &timeline.label, timeline.unit, values.collect())
            });
        Host {
            file: input.source.name.clone(),
            target: recording.header.target.clone(),
            start_s: self.start_s,
            cpu_per_op_s: threads.get(&Class::Cpu).zip(rate).map(|(cores, rate)| cores / rate),
            threads,
            tracks: throughput.into_iter().chain(waiting).chain(timelines).collect(),
        }
    }
}

impl Track {
    /// The key of the track of the load's throughput.
    pub const THROUGHPUT: &str = "throughput";

    /// None if it is zero or missing throughout.
    fn of(key: &str, label: &str, unit: &str, values: Vec<Option<f64>>) -> Option<Self> {
        let mean = mean(&values).filter(|mean| *mean != 0.0)?;
        Some(Self { key: key.into(), label: label.into(), unit: unit.into(), mean, values })
    }
}

fn mean(values: &[Option<f64>]) -> Option<f64> {
    let measured: Vec<f64> = values.iter().flatten().copied().collect();
    (!measured.is_empty()).then(|| stats::mean(&measured))
}
