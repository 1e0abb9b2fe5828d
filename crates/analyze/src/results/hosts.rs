//! Recordings of one run from several hosts, on one time axis.

use super::course::{Course, Load};
use super::trial::{Opened, Trial, distinct};
use super::{Break, Dip, Error, Selection, Source, broken, stats};
use crate::causes::{self, CauseShare};
use crate::host;
use crate::threads::{Class, ClassSeconds};
use crate::units::clock;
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
    pub throughput: Option<Load>,
    pub hosts: Vec<Host>,
    pub dips: Vec<SharedDip>,
    pub warnings: Vec<String>,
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
    pub tracks: Vec<Track>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Track {
    pub key: String,
    pub label: String,
    pub unit: String,
    pub mean: f64,
    /// The mean in each step from `from_s` on. None where it was not recorded.
    pub values: Vec<Option<f64>>,
}

#[derive(Clone, Debug, Serialize)]
pub struct SharedDip {
    #[serde(flatten)]
    pub dip: Dip,
    /// The hosts on which more threads were held up than just before, the largest rise first.
    pub hosts: Vec<HeldUp>,
}

#[derive(Clone, Debug, Serialize)]
pub struct HeldUp {
    pub file: String,
    /// The largest cause. Its `change` is in threads.
    #[serde(flatten)]
    pub cause: CauseShare,
}

/// A host's recording, and the time of its start on the shared axis.
struct Placed<'a> {
    whole: Trial<'a>,
    start_s: f64,
}

impl Hosts {
    /// `sources` is not empty. Each track gets at most `most_steps` values.
    pub fn of(sources: &[Source], selection: &Selection, most_steps: usize) -> Result<Self, Error> {
        let opened = Opened::all(sources, &Selection::default())?;
        let feed_seconds = |at: &usize| {
            opened[*at].throughput.main().map_or((false, 0), |run| {
                (run.side == hostprof_recording::Side::Client, run.seconds() as u64)
            })
        };
        let leader = &sources[(0..opened.len()).rev().max_by_key(feed_seconds).unwrap_or(0)];
        let leading = Opened::new(leader, selection)?;
        let (from_s, to_s) = (leading.from_s, leading.to_s);
        let trials = leading.trials();
        let trial = trials.iter().max_by(|a, b| a.seconds().total_cmp(&b.seconds())).unwrap_or(&trials[0]);
        let placed = opened
            .iter()
            .map(|host| Placed::of(host, leader, (from_s, to_s)))
            .collect::<Result<Vec<_>, _>>()?;

        let interval_s =
            sources.iter().map(|source| source.recording.header.interval_us).max().unwrap_or(0) as f64 / 1e6;
        let steps = (((to_s - from_s) / interval_s).round() as usize).clamp(1, most_steps);
        let step_s = (to_s - from_s) / steps as f64;
        let bounds: Vec<f64> = (0..=steps).map(|step| from_s + step as f64 * step_s).collect();
        let course = Course::of(trial, 0, 0);
        let mut losses: Vec<f64> = course.dips.iter().map(Dip::lost).collect();
        losses.sort_by(|a, b| b.total_cmp(a));
        let least_loss = losses.get(EXPLAINED_DIPS).copied().unwrap_or(-1.0);
        let shared = |(at, dip): (usize, &Dip)| {
            let earliest_s = at.checked_sub(1).map_or(course.from_s, |earlier| course.dips[earlier].end_s);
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
            hosts: placed.iter().map(|host| host.describe(trial, &bounds)).collect(),
            dips: course.dips.iter().enumerate().map(shared).collect(),
            throughput: course.throughput,
            broken: opened.iter().flat_map(|host| broken::in_recording(host, &host.trials())).collect(),
            warnings: distinct(opened.iter().flat_map(Opened::warnings)),
        })
    }
}

impl<'a> Placed<'a> {
    fn of(opened: &'a Opened<'a>, leader: &Source, (from_s, to_s): (f64, f64)) -> Result<Self, Error> {
        let started_s = |source: &Source| {
            let started_us = source.recording.header.started_unix_us.ok_or_else(|| {
                Error::Unlike(format!(
                    "{} does not say when it started, so it cannot be lined up with the others",
                    source.name
                ))
            })?;
            Ok(started_us as f64 / 1e6)
        };
        let start_s = started_s(opened.source)? - started_s(leader)?;
        let apart_s = f64::max(start_s - to_s, from_s - (start_s + opened.to_s));
        if apart_s >= 0.0 {
            return Err(Error::Unlike(format!(
                "{} and {} were recorded {} apart, so they are not of one run; to compare runs use `hostprof diff` or `hostprof table`",
                leader.name,
                opened.source.name,
                clock(apart_s)
            )));
        }
        Ok(Self { whole: opened.without_feed(), start_s })
    }

    fn stretch(&self, from_s: f64, to_s: f64) -> causes::Stretch<'a> {
        self.whole
            .part([(from_s - self.start_s, to_s - self.start_s)].into_iter().filter(|(_, to_s)| *to_s > 0.0))
    }

    fn held_up(&self, dip: &Dip, earliest_s: f64, interval_s: f64) -> Option<HeldUp> {
        let earlier = self.stretch((dip.start_s - EARLIER_S).max(earliest_s), dip.start_s - interval_s / 2.0);
        let during = self.stretch(dip.start_s, dip.end_s);
        let explanation =
            causes::explain(&[earlier], &[during]).filter(|it| it.measure == causes::Measure::BusyThreads)?;
        let cause = explanation.causes.into_iter().max_by(|a, b| a.change.total_cmp(&b.change))?;
        (cause.change >= 0.1).then(|| HeldUp { file: self.whole.opened.source.name.clone(), cause })
    }

    fn describe(&self, leading: &Trial, bounds: &[f64]) -> Host {
        let (opened, recording) = (self.whole.opened, self.whole.recording());
        let threads_in = |from_s, to_s| {
            let ticks = self.stretch(from_s, to_s).ticks.pop()?;
            let (seconds, length_s) =
                (opened.threads.class_seconds(ticks.clone(), None)?, recording.seconds(ticks));
            Some(
                seconds
                    .into_iter()
                    .map(|(class, seconds)| (class, seconds / length_s))
                    .collect::<ClassSeconds>(),
            )
        };
        let (from_s, to_s) = leading.span();
        let (from_s, to_s) = (from_s.max(self.start_s), to_s.min(self.start_s + opened.to_s));
        let threads = threads_in(from_s, to_s).unwrap_or_default();
        let rate = leading
            .run
            .and_then(|run| run.sum([(from_s, to_s)]))
            .map(|sum| sum.rate())
            .filter(|rate| *rate > 0.0);

        let steps = || bounds.windows(2).map(|step| (step[0], step[1]));
        let run = opened.throughput.main();
        let throughput = run.and_then(|run| {
            let values = steps()
                .map(|(from_s, to_s)| Some(run.sum([(from_s - self.start_s, to_s - self.start_s)])?.rate()));
            Track::of("throughput", "throughput", &crate::units::rate_unit(&run.unit), values.collect())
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
            steps().map(|(from_s, to_s)| self.stretch(from_s, to_s).ticks.pop().unwrap_or(0..0)).collect();
        let timelines = host::timelines(recording)
            .into_iter()
            .filter(|timeline| timeline.headline)
            .filter_map(|timeline| {
                let values = ticks.iter().map(|ticks| mean(timeline.values.get(ticks.clone())?));
                Track::of(&timeline.key, &timeline.label, timeline.unit, values.collect())
            });
        Host {
            file: opened.source.name.clone(),
            target: recording.header.target.clone(),
            start_s: self.start_s,
            cpu_per_op_s: threads.get(&Class::Cpu).zip(rate).map(|(cores, rate)| cores / rate),
            threads,
            tracks: throughput.into_iter().chain(waiting).chain(timelines).collect(),
        }
    }
}

impl Track {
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
