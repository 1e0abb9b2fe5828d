//! The verdicts on two sets of trials, and whether they amount to a regression.

use super::comparison::{Basis, Comparison, Judgement, MARGIN, Sense, Verdict};
use super::stats::Estimate;
use super::trial::Trial;
use super::{Steadiness, dips};
use crate::units::{clock, counted, percent};
use serde::Serialize;

/// Fewer errors than this in all, more or less, are chance.
const LEAST_ERRORS: f64 = 5.0;

/// What counts as a regression.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Gate {
    /// The share of speed that may be lost. None to judge nothing a regression.
    pub threshold: Option<f64>,
    /// The share by which identical runs are taken to differ, where there is one run a side.
    pub spread: f64,
}

impl Default for Gate {
    fn default() -> Self {
        Self { threshold: None, spread: 0.1 }
    }
}

#[derive(Clone, Debug, Serialize)]
pub struct Outcome {
    pub verdict: Verdict,
    /// What the verdict rests on: `throughput`, `latency` or `elapsed`. None if nothing.
    pub judged_by: Option<&'static str>,
    /// Sentences that say how far the verdict may be trusted.
    pub reading: Vec<String>,
    /// What the feeds count, in the plural. None unless both sides count the same.
    pub unit: Option<String>,
    pub throughput: Option<Comparison>,
    /// In seconds, for a job of fixed size with no feed.
    pub elapsed: Option<Comparison>,
    pub latency: Vec<Latency>,
    pub errors: Option<Errors>,
    pub steadiness: Option<SteadinessChange>,
    pub regression: Option<Regression>,
    #[serde(skip)]
    pub primary: Option<Comparison>,
}

/// In seconds.
#[derive(Clone, Debug, Serialize)]
pub struct Latency {
    /// `mean`, or a percentile such as `p95`: the mean of each window's.
    pub name: String,
    #[serde(flatten)]
    pub comparison: Comparison,
}

/// The share of attempts that failed.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Errors {
    pub before: f64,
    pub after: f64,
    pub verdict: Judgement,
}

#[derive(Clone, Copy, Debug, Serialize)]
pub struct SteadinessChange {
    pub before: Steadiness,
    pub after: Steadiness,
    pub verdict: Judgement,
}

#[derive(Clone, Debug, Serialize)]
pub struct Regression {
    pub failed: bool,
    pub threshold: f64,
    /// Added to the threshold, with one run a side.
    pub allowance: f64,
    pub reason: String,
}

impl Outcome {
    /// Every trial has a feed in one unit, or none has a feed. `is_job` makes their lengths count.
    pub(super) fn of(before: &[Trial], after: &[Trial], is_job: bool, gate: Gate) -> Self {
        let compare = |sense, of: &dyn Fn(&Trial) -> Option<Estimate>| {
            let side = |trials: &[Trial]| trials.iter().map(of).collect::<Option<Vec<_>>>();
            Comparison::of(&side(before)?, &side(after)?, sense, gate.spread)
        };
        let runs = || before.iter().chain(after).map(|trial| trial.run);
        let throughput = compare(Sense::MoreIsFaster, &|trial| trial.throughput());
        let elapsed =
            compare(Sense::MoreIsSlower, &|trial| is_job.then(|| Estimate::single(trial.seconds())));
        let percentile = runs().map(|run| run?.percentile).reduce(|a, b| a.filter(|_| a == b)).flatten();
        let latency = [
            Some("mean".to_owned()).zip(compare(Sense::MoreIsSlower, &|trial| trial.mean_latency())),
            percentile
                .map(|p| format!("p{p}"))
                .zip(compare(Sense::MoreIsSlower, &|trial| trial.percentile_latency())),
        ];
        let latency: Vec<_> =
            latency.into_iter().flatten().map(|(name, comparison)| Latency { name, comparison }).collect();

        // A load at a fixed rate shows in latency, for as long as the server keeps up with it.
        let keeps_up = throughput.is_some_and(|it| !matches!(it.verdict, Verdict::Slower | Verdict::Faster));
        let at_fixed_rate = keeps_up && runs().all(|run| run.is_some_and(|run| run.fixed_rate));
        let surest_latency = latency.iter().find(|it| it.comparison.interval.is_some()).or(latency.first());
        let primary = (surest_latency.filter(|_| at_fixed_rate).map(|it| ("latency", it.comparison)))
            .or(throughput.map(|it| ("throughput", it)))
            .or(elapsed.map(|it| ("elapsed", it)));
        let errors = compare(Sense::MoreIsSlower, &|trial| trial.error_share());
        let mut outcome = Self {
            verdict: primary.map_or(Verdict::Inconclusive, |(_, comparison)| comparison.verdict),
            judged_by: primary.map(|(name, _)| name),
            reading: Vec::new(),
            unit: before.first().and_then(Trial::unit).map(Into::into),
            throughput,
            elapsed,
            latency,
            errors: errors.map(|it| Errors::of(it, before.iter().chain(after).map(Trial::errors).sum())),
            steadiness: SteadinessChange::of(before, after),
            regression: primary
                .zip(gate.threshold)
                .map(|((name, it), limit)| Regression::of(name, it, limit, gate.spread)),
            primary: primary.map(|(_, comparison)| comparison),
        };
        outcome.weigh_stalls_and_errors();
        if let Some((name, comparison)) = primary {
            let verdict = outcome.verdict;
            outcome.reading.extend(reading(name, comparison, verdict, (before.len(), after.len()), gate));
        }
        outcome
    }

    /// A run that stalls or fails more is not simply faster, nor the same. And a stall widens the
    /// interval of the mean, which must not hide the loss that it caused.
    fn weigh_stalls_and_errors(&mut self) {
        let stalls = self.steadiness.filter(|it| stalls_more(it.after, it.before)).map(|it| it.stalls());
        let loss = self.primary.map_or(0.0, |it| it.loss());
        let is_one_pair = self.primary.is_some_and(|it| it.basis == Basis::WithinRun);
        if let Some(stalls) =
            stalls.as_ref().filter(|_| self.verdict == Verdict::Inconclusive && loss > MARGIN && is_one_pair)
        {
            self.reading
                .push(format!("Slower for its stalls, which also widen the interval: \"after\" {stalls}."));
            self.verdict = Verdict::Slower;
            return;
        }
        let fails = self.errors.filter(|it| it.verdict == Judgement::Worse && it.after - it.before >= 0.01);
        let fails = fails
            .map(|it| format!("fails {} of its attempts against {}", percent(it.after), percent(it.before)));
        let flaws = Vec::from_iter(stalls.into_iter().chain(fails)).join(", and ");
        if !flaws.is_empty() && self.verdict != Verdict::Slower {
            self.reading.push(match loss < -MARGIN {
                true => format!("Not simply faster: the mean is better, but \"after\" {flaws}."),
                false => format!("Whatever the means, \"after\" {flaws}."),
            });
            self.verdict = Verdict::Inconclusive;
        } else if let Some(steadiness) = self.steadiness.filter(|it| stalls_more(it.before, it.after)) {
            self.reading.push(format!("\"After\" is steadier: it {}.", steadiness.stalls()));
        }
    }
}

fn reading(
    name: &str,
    comparison: Comparison,
    verdict: Verdict,
    runs: (usize, usize),
    gate: Gate,
) -> Vec<String> {
    let margin = percent(MARGIN).replace(".0", "");
    let more_runs = "three or more interleaved runs a side to --before and --after";
    let differs = matches!(verdict, Verdict::Slower | Verdict::Faster);
    let fixed_rate =
        (name == "latency").then(|| "The load has a fixed rate, so the verdict is on latency.".to_owned());
    let job = (name == "elapsed")
        .then(|| "There is no feed, so the verdict is on the job's elapsed time.".to_owned());
    let strength = match (comparison.verdict, comparison.interval) {
        (Verdict::Same, _) => Some(format!("The 95% interval lies within ±{margin}.")),
        (_, None) => Some(format!(
            "One figure a side has no interval: only a change beyond {}, twice the spread assumed between runs, counts.",
            percent(2.0 * gate.spread)
        )),
        (Verdict::Inconclusive, _) if !differs => {
            Some(format!("The 95% interval shows neither a change of {margin} nor the lack of one."))
        }
        _ => None,
    };
    let basis = match comparison.basis {
        Basis::WithinRun if differs => {
            format!("One run a side shows that these runs differed. To credit a change, give {more_runs}.")
        }
        Basis::WithinRun => format!(
            "With one run a side this holds for these two runs only. To learn more, give {more_runs}."
        ),
        Basis::BetweenRuns => {
            format!("{} before and {} after; each run is one observation.", counted(runs.0, "run"), runs.1)
        }
    };
    [fixed_rate, job, strength, Some(basis)].into_iter().flatten().collect()
}

impl Errors {
    fn of(comparison: Comparison, count: f64) -> Self {
        let is_chance = count > 0.0 && count < LEAST_ERRORS;
        let verdict = if is_chance { Judgement::Inconclusive } else { comparison.verdict.judgement() };
        Self { before: comparison.before, after: comparison.after, verdict }
    }
}

fn stalls_more(one: Steadiness, other: Steadiness) -> bool {
    one.stalled_s / one.seconds > 2.0 * other.stalled_s / other.seconds + 0.001
}

impl SteadinessChange {
    /// How "after" compares, to follow its name in a sentence.
    fn stalls(&self) -> String {
        if self.before.dead_s.max(self.after.dead_s) > 0.0 {
            format!("is dead for {} against {}", clock(self.after.dead_s), clock(self.before.dead_s))
        } else {
            format!(
                "nearly stops for {} against {}",
                clock(self.after.stalled_s),
                clock(self.before.stalled_s)
            )
        }
    }

    fn of(before: &[Trial], after: &[Trial]) -> Option<Self> {
        let side = |trials: &[Trial]| {
            let runs = trials.iter().map(|trial| Steadiness::of(trial, &dips::find(trial)));
            Steadiness::mean(&runs.collect::<Option<Vec<_>>>()?)
        };
        let (before, after) = (side(before)?, side(after)?);
        let varies_more =
            |one: Steadiness, other: Steadiness, times: f64| one.variation > times * (other.variation + 0.02);
        let verdict = match () {
            () if stalls_more(after, before) => Judgement::Worse,
            () if stalls_more(before, after) => Judgement::Better,
            () if varies_more(after, before, 2.0) => Judgement::Worse,
            () if varies_more(before, after, 2.0) => Judgement::Better,
            () if varies_more(after, before, 1.25) || varies_more(before, after, 1.25) => {
                Judgement::Inconclusive
            }
            () => Judgement::Same,
        };
        Some(Self { before, after, verdict })
    }
}

impl Regression {
    fn of(name: &str, comparison: Comparison, threshold: f64, spread: f64) -> Self {
        let allowance = if comparison.basis == Basis::WithinRun { spread } else { 0.0 };
        let mut limit = format!("the limit of {}", percent(threshold));
        if allowance > 0.0 {
            limit += &format!(
                " plus {} for the spread between runs, since there is one run a side",
                percent(allowance)
            );
        }
        let name = name.replace("elapsed", "elapsed time");
        let (loss, worse) = (comparison.loss(), percent(comparison.loss()));
        // Not the verdict, whose margin may be wider than the threshold.
        let is_sure = comparison.interval.is_none_or(|[low, high]| low > 0.0 || high < 0.0);
        let is_past = loss > threshold + allowance;
        let reason = match () {
            () if loss <= 0.0 => format!("No regression: {name} is no worse."),
            () if !is_past => format!("No regression: {name} is {worse} worse, within {limit}."),
            () if !is_sure => format!(
                "No regression shown: {name} is {worse} worse, but the runs vary too much to be sure."
            ),
            () => format!("Regression: {name} is {worse} worse, past {limit}."),
        };
        Self { failed: is_past && is_sure, threshold, allowance, reason }
    }
}
