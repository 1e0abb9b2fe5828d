//! The verdicts on two sets of runs.

use super::comparison::{Comparison, Errors, Judgement, Sense, Verdict};
use super::gate::{Findings, Gate, Ground, Regression};
use super::percentiles::PercentileChange;
use super::rounds::Rounds;
use super::selected::SelectedRun;
use super::stalls::{Loss, Stalls};
use super::steadiness::SteadinessChange;
use super::{Break, WarmUp, broken, level, turns};
use crate::Sides;
use crate::stats::{self, Estimate};
use serde::Serialize;

/// A side that fails in this share more of its attempts is not simply faster, nor the same.
const TELLING_ERRORS: f64 = 0.01;
/// A tail varies more than a mean, so it takes this change in one to decide a verdict.
const TELLING_TAIL: f64 = 0.1;

#[derive(Clone, Debug, Serialize)]
pub struct Outcome {
    pub verdict: Verdict,
    /// What the verdict rests on. None if nothing.
    pub judged_by: Option<Figure>,
    /// What the feeds count, in the plural. None unless both sides count the same.
    pub unit: Option<String>,
    /// After the warm-up, dips included.
    pub throughput: Option<Comparison>,
    /// The throughput outside the dips.
    pub level: Option<Comparison>,
    /// None if no run has a dip.
    pub stalls: Option<Stalls>,
    /// The benchmark's own figure, from which nothing is left out.
    pub benchmark_mean: Option<Sides<f64>>,
    pub warm_up: Option<WarmUp>,
    /// In seconds, for a job of fixed size with no feed.
    pub elapsed: Option<Comparison>,
    /// Outside the dips.
    pub latency: Vec<Latency>,
    /// For a load that is judged by latency, if its dips or spikes change the figure.
    pub latency_with_dips: Option<Latency>,
    pub percentiles: Vec<PercentileChange>,
    /// For a load that is judged by latency, the tail that fared worst. It is judged beside the mean.
    pub tail: Option<PercentileChange>,
    pub errors: Option<Errors>,
    pub steadiness: Option<SteadinessChange>,
    /// Why the verdict is `inconclusive` although a mean is not.
    pub reservation: Option<Reservation>,
    /// About how many more runs a side would settle an inconclusive verdict on several.
    pub more_runs: Option<usize>,
    /// None unless this is an experiment's.
    #[serde(flatten)]
    pub rounds: Option<Rounds>,
    #[serde(skip)]
    pub broken: Vec<Break>,
    #[serde(skip)]
    pub regression: Option<Regression>,
    /// The figure of `judged_by`, dips included.
    #[serde(skip)]
    pub primary: Option<Comparison>,
    /// The same outside the dips.
    #[serde(skip)]
    pub primary_level: Option<Comparison>,
    #[serde(skip)]
    pub gate: Gate,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Figure {
    Throughput,
    Latency,
    Elapsed,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Reservation {
    LosesMoreInDips,
    FailsMore,
    /// It is slower outside the dips, and makes up for that by dipping less.
    LowerLevel,
    /// It falls during the run, to below where the other side ends.
    EndsLower,
    /// Under a fixed rate, its mean latency is shorter and its tail longer.
    LongerTail,
    /// The load has a fixed rate, which both sides keep up with, and reports no latency.
    NoLatency,
}

/// In seconds.
#[derive(Clone, Debug, Serialize)]
pub struct Latency {
    /// `mean`, or a percentile such as `p95`: the mean of each window's.
    pub name: String,
    /// It is a mean of several percentiles, and so no percentile itself.
    #[serde(skip)]
    pub is_averaged: bool,
    #[serde(flatten)]
    pub comparison: Comparison,
}

type Estimator<'a> = &'a dyn Fn(&SelectedRun) -> Option<Estimate>;

impl Outcome {
    /// Every run has a feed in one unit, or none has a feed. `is_job` makes their lengths count.
    pub(super) fn of(before: &[SelectedRun], after: &[SelectedRun], is_job: bool, gate: Gate) -> Self {
        let runs = Sides { before, after };
        let rules = gate.rules(turns::alternate(before, after));
        let compare = |sense, of: Estimator| {
            let sides = runs.map(|side| side.iter().map(of).collect::<Option<Vec<_>>>()).both()?;
            Comparison::of(&sides.before, &sides.after, sense, rules)
        };
        let loads = || before.iter().chain(after).map(|selected| selected.run);
        let stalls = Stalls::of(runs);
        let level = compare(Sense::MoreIsFaster, &level::throughput);
        let throughput = stalls.map_or(level, |stalls| {
            compare(Sense::MoreIsFaster, &|selected| {
                Some(Loss::of(selected).applied_to(
                    level::throughput(selected)?,
                    selected.throughput()?.mean,
                    stalls.chance,
                ))
            })
        });
        let elapsed =
            compare(Sense::MoreIsSlower, &|selected| is_job.then(|| Estimate::single(selected.seconds())));

        let percentile = loads().map(|run| run?.percentile).reduce(|a, b| a.filter(|_| a == b)).flatten();
        let is_one_figure = |side: &[SelectedRun]| matches!(side, [only] if only.run.is_some_and(|run| run.windows.len() * run.generators == 1));
        let latency_of =
            |name: Option<String>, is_averaged, outside_dips: Estimator, with_dips: Estimator| {
                let [outside_dips, with_dips] =
                    [outside_dips, with_dips].map(|of| compare(Sense::MoreIsSlower, of));
                Some((Latency { name: name?, is_averaged, comparison: outside_dips? }, with_dips?))
            };
        let latencies = [
            latency_of(
                Some("mean".into()),
                false,
                &|selected| {
                    level::latency(selected, |window| window.mean_latency_s)
                        .or_else(|| selected.mean_latency())
                },
                &|selected| selected.mean_latency(),
            ),
            latency_of(
                percentile.map(|percentile| format!("p{percentile}")),
                !(is_one_figure(before) && is_one_figure(after)),
                &|selected| level::latency(selected, |window| window.percentile_latency_s),
                &|selected| selected.estimate(|window| Some((window.percentile_latency_s?, window.ops))),
            ),
        ];
        let latencies = Vec::from_iter(latencies.into_iter().flatten());

        // A load at a fixed rate shows in latency, for as long as the server keeps up with it.
        let keeps_up = level.is_some_and(|it| !it.verdict.differs());
        let at_fixed_rate = keeps_up && loads().all(|run| run.is_some_and(|run| run.fixed_rate));
        let surest = latencies.iter().find(|(it, _)| it.comparison.interval.is_some()).or(latencies.first());
        let surest = surest.filter(|_| at_fixed_rate);
        let latency_with_dips = surest
            .filter(|(it, whole)| (it.comparison.before, it.comparison.after) != (whole.before, whole.after))
            .map(|(it, whole)| Latency { comparison: *whole, ..it.clone() });
        let whole_latency = latency_with_dips.as_ref().map(|it| it.comparison);
        let percentiles = PercentileChange::all(runs, rules);
        let worse = |it: &&PercentileChange| (it.comparison.verdict == Verdict::Slower, it.comparison.loss());
        let tails = percentiles.iter().filter(|it| it.is_tail && at_fixed_rate);
        let tail = tails.reduce(|a, b| if worse(&b) > worse(&a) { b } else { a }).cloned();
        let tail_change = tail.as_ref().map(|it| it.comparison);
        let primary = (surest
            .map(|(it, _)| (Figure::Latency, whole_latency.unwrap_or(it.comparison), it.comparison)))
        .or(tail_change.map(|it| (Figure::Latency, it, it)))
        .or(throughput.zip(level).map(|(mean, level)| (Figure::Throughput, mean, level)))
        .or(elapsed.map(|it| (Figure::Elapsed, it, it)));

        let errors = compare(Sense::MoreIsSlower, &|selected| selected.error_share())
            .map(|it| Errors::of(it, before.iter().chain(after).map(SelectedRun::errors).sum()));
        let own_mean = |side: &[SelectedRun]| {
            Some(stats::mean(&side.iter().map(SelectedRun::benchmark_mean).collect::<Option<Vec<_>>>()?))
        };
        let endings = endings(runs);
        let mut outcome = Self {
            verdict: Verdict::Inconclusive,
            judged_by: primary.map(|(figure, ..)| figure),
            unit: before.first().and_then(SelectedRun::unit).map(Into::into),
            throughput,
            level,
            stalls,
            benchmark_mean: runs.map(own_mean).both(),
            warm_up: WarmUp::of(runs),
            elapsed,
            latency: latencies.into_iter().map(|(latency, _)| latency).collect(),
            latency_with_dips,
            percentiles,
            tail,
            errors,
            steadiness: SteadinessChange::of(runs, stalls),
            reservation: None,
            more_runs: None,
            rounds: None,
            broken: Vec::new(),
            regression: primary.and_then(|(_, mean, level)| {
                gate.weigh(Findings { mean, level, tail: tail_change, stalls, endings, errors })
            }),
            primary: primary.map(|(_, mean, _)| mean),
            primary_level: primary.map(|(.., level)| level),
            gate,
        };
        outcome.follow_gate();
        outcome.judge(endings, at_fixed_rate);
        let broken = broken::in_comparison(runs);
        if !broken.is_empty() {
            outcome.comparisons().for_each(|it| it.verdict = Verdict::Broken);
        }
        outcome.add_breaks(broken);
        if outcome.verdict == Verdict::Inconclusive && outcome.reservation.is_none() {
            let runs = before.len().min(after.len());
            outcome.more_runs = outcome.primary.and_then(|it| turns::more_runs(&it, runs, gate.margin));
        }
        outcome
    }

    /// Judges anew by an experiment's rounds, in which dips count as any other time does.
    pub(crate) fn rest_on(&mut self, figure: Figure, primary: Comparison, breaks: Vec<Break>) {
        (self.judged_by, self.primary, self.primary_level) = (Some(figure), Some(primary), Some(primary));
        (self.level, self.stalls, self.latency_with_dips, self.more_runs) =
            (self.throughput, None, None, None);
        let (tail, errors) = (self.tail.as_ref().map(|it| it.comparison), self.errors);
        let findings = Findings { mean: primary, level: primary, tail, stalls: None, endings: None, errors };
        self.regression = self.gate.weigh(findings);
        self.follow_gate();
        self.judge(None, false);
        self.broken.clear();
        self.add_breaks(breaks);
    }

    /// Any break overrules the figures.
    pub(super) fn add_breaks(&mut self, more: Vec<Break>) {
        self.broken = broken::distinct(more.into_iter().chain(self.broken.drain(..)));
        if !self.broken.is_empty() {
            (self.verdict, self.reservation, self.regression) = (Verdict::Broken, None, self.gate.broken());
        }
    }

    fn comparisons(&mut self) -> impl Iterator<Item = &mut Comparison> {
        let figures = [
            &mut self.throughput,
            &mut self.level,
            &mut self.elapsed,
            &mut self.primary,
            &mut self.primary_level,
        ];
        let latencies = self.latency.iter_mut().chain(&mut self.latency_with_dips);
        let percentiles = self.percentiles.iter_mut().chain(&mut self.tail).map(|it| &mut it.comparison);
        figures.into_iter().flatten().chain(latencies.map(|it| &mut it.comparison)).chain(percentiles)
    }

    /// A limit may be tighter than the margin of `same`, and a loss that fails it is not the same.
    fn follow_gate(&mut self) {
        let Some(Regression { ground: Ground::Mean | Ground::Level, threshold, allowance, .. }) =
            self.regression
        else {
            return;
        };
        for it in self.comparisons().filter(|it| it.loss() > threshold + allowance && it.is_sure()) {
            it.verdict = Verdict::Slower;
        }
    }

    /// One verdict from those on the mean, the level, the dips and the errors.
    fn judge(&mut self, endings: Option<Sides<f64>>, at_fixed_rate: bool) {
        let Some((mean, level)) = self.primary.zip(self.primary_level) else { return };
        let stalls = self.stalls.map(|stalls| stalls.verdict);
        let ground = self.regression.map(|it| it.ground);
        let loses_more = stalls == Some(Judgement::Worse) || ground == Some(Ground::Stalls);
        let fails_more = ground == Some(Ground::Errors)
            || self
                .errors
                .is_some_and(|it| it.verdict == Judgement::Worse && it.after - it.before >= TELLING_ERRORS);
        let ends_lower = endings.is_some_and(|it| it.after < it.before * (1.0 - self.gate.spread));
        // Under a fixed rate, the work that an outage lost has no latency.
        let loses_work = self.throughput.is_some_and(|it| it.verdict == Verdict::Slower);
        let tail = self.tail.as_ref().map(|it| it.comparison);
        let tail = tail.filter(|it| it.loss().abs() >= TELLING_TAIL || ground == Some(Ground::Tail));
        let tail = tail.map(|it| it.verdict);
        let has_longer_tail = tail == Some(Verdict::Slower);
        let is_slower = mean.verdict == Verdict::Slower
            || (has_longer_tail && mean.verdict != Verdict::Faster)
            || (level.verdict == Verdict::Slower && mean.loss() > 0.0)
            || (loses_more && loses_work);
        self.reservation = match () {
            () if is_slower => None,
            () if level.verdict == Verdict::Slower => Some(Reservation::LowerLevel),
            () if has_longer_tail => Some(Reservation::LongerTail),
            () if loses_more => Some(Reservation::LosesMoreInDips),
            () if fails_more => Some(Reservation::FailsMore),
            () if ends_lower => Some(Reservation::EndsLower),
            () if at_fixed_rate && self.judged_by != Some(Figure::Latency) => Some(Reservation::NoLatency),
            () => None,
        };
        self.verdict = match (mean.verdict, level.verdict) {
            _ if is_slower => Verdict::Slower,
            _ if self.reservation.is_some() => Verdict::Inconclusive,
            (Verdict::Same, _) if tail == Some(Verdict::Faster) => Verdict::Faster,
            (_, Verdict::Faster) if mean.loss() < 0.0 => Verdict::Faster,
            (Verdict::Inconclusive, Verdict::Same)
                if stalls == Some(Judgement::Same) && self.latency_with_dips.is_none() =>
            {
                Verdict::Same
            }
            (verdict, _) => verdict,
        };
    }
}

/// The throughput at which each side ends, if the last change of level in every run after is a fall.
fn endings(runs: Sides<&[SelectedRun]>) -> Option<Sides<f64>> {
    let falls = |selected: &SelectedRun| level::changes(selected).last().is_some_and(|it| it.to < it.from);
    let side = |side: &[SelectedRun]| stats::median(side.iter().filter_map(level::ending));
    runs.after.iter().all(falls).then(|| runs.map(side).both())?
}
