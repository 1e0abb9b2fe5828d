//! The percentiles of a run's latency, and how they differ between two sides.

use super::comparison::{Comparison, Rules, Sense};
use super::selected::SelectedRun;
use crate::Sides;
use crate::stats::Estimate;
use crate::throughput::{Run, TimedHistogram};
use hostprof_recording::{FineHistogram, Tail};
use serde::Serialize;

/// The percentile that is judged, where the tool gives it.
const TAIL: f64 = 99.0;
/// A lower percentile cannot stand in for it.
const LEAST_TAIL: f64 = 90.0;
const FROM_HISTOGRAMS: [f64; 4] = [50.0, 95.0, 99.0, 99.9];
/// A percentile with fewer operations beyond it is chance.
const LEAST_OPS_BEYOND: f64 = 10.0;
/// A histogram's buckets blur a percentile by this share, as a standard deviation.
const BUCKET_ERROR: f64 = 0.005;

/// Where a percentile comes from, the most useful first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum PercentileSource {
    /// Counted in the tool's histograms.
    Histogram,
    /// The mean of the percentiles that the tool printed for each window, which is no percentile of the run.
    MeanOfWindows,
    /// As the tool printed it for the whole run, with its warm-up.
    Summary,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct PercentileName {
    /// Such as `READ`. None for all operations together.
    pub operation: Option<String>,
    pub percentile: f64,
    pub source: PercentileSource,
}

#[derive(Clone, Debug, Serialize)]
pub struct Percentile {
    #[serde(flatten)]
    pub name: PercentileName,
    pub seconds: f64,
    #[serde(skip)]
    estimate: Estimate,
}

/// In seconds. With several runs a side, each side is the mean of its runs' figures.
#[derive(Clone, Debug, Serialize)]
pub struct PercentileChange {
    #[serde(flatten)]
    pub name: PercentileName,
    /// It stands for the tail of its operations: it is p99, or the nearest that the tool gives.
    pub is_tail: bool,
    #[serde(flatten)]
    pub comparison: Comparison,
}

impl Percentile {
    /// In order of source, operation and percentile.
    pub(super) fn all(selected: &SelectedRun) -> Vec<Self> {
        let Some(run) = selected.run else { return Vec::new() };
        let mut all = counted(selected, run);
        all.extend(of_windows(selected, run));
        if selected.all_windows.len() == run.windows.len() {
            let summary = of_summary(run).filter(|it| !all.iter().any(|known| known.supersedes(it)));
            all.extend(Vec::from_iter(summary));
        }
        let ops: f64 = selected.all_windows.iter().map(|window| window.ops).sum();
        all.retain(|it| is_supported(it.name.percentile, ops));
        let key = |it: &Self| (it.name.source, it.name.operation.clone(), it.name.percentile.to_bits());
        all.sort_by_cached_key(key);
        all.dedup_by(|a, b| a.name == b.name);
        all
    }

    fn new(operation: &str, percentile: f64, source: PercentileSource, estimate: Estimate) -> Self {
        let operation = (!operation.is_empty()).then(|| operation.into());
        Self { name: PercentileName { operation, percentile, source }, seconds: estimate.mean, estimate }
    }

    fn supersedes(&self, other: &Self) -> bool {
        self.name == PercentileName { source: PercentileSource::Histogram, ..other.name.clone() }
    }
}

fn is_supported(percentile: f64, ops: f64) -> bool {
    (ops * (1.0 - percentile / 100.0)).round() >= LEAST_OPS_BEYOND
}

fn counted(selected: &SelectedRun, run: &Run) -> Vec<Percentile> {
    let (from_s, to_s) = selected.bounds();
    let is_whole = selected.all_windows.len() == run.windows.len();
    // A histogram of the whole run cannot be cut to a range.
    let is_within = |part: &&TimedHistogram| match part.end_s - part.start_s > run.seconds() / 2.0 {
        true => is_whole,
        false => (from_s..=to_s).contains(&((part.start_s + part.end_s) / 2.0)),
    };
    // Generators that ran at once share their stalls, so their parts are merged by time.
    let mut parts = Vec::from_iter(run.tails.histograms.iter().filter(is_within));
    parts.sort_by(|a, b| a.start_s.total_cmp(&b.start_s));
    let (mut merged, mut whole) = (Vec::<TimedHistogram>::new(), FineHistogram::default());
    for part in parts {
        whole.merge(&part.latencies);
        match merged.last_mut().filter(|last| (part.start_s + part.end_s) / 2.0 < last.end_s) {
            Some(last) => last.latencies.merge(&part.latencies),
            None => merged.push(part.clone()),
        }
    }
    let supported = FROM_HISTOGRAMS.into_iter().filter(|it| is_supported(*it, whole.count() as f64));
    let found = supported.filter_map(|percentile| {
        let estimate = quantile(&whole, &merged, percentile / 100.0)?;
        Some(Percentile::new("", percentile, PercentileSource::Histogram, estimate))
    });
    found.collect()
}

/// The quantile of `whole` in seconds, with Woodruff's interval: the share of operations beyond it varies
/// between the parts, and the ends of that share's interval are turned back into latencies.
fn quantile(whole: &FineHistogram, parts: &[TimedHistogram], fraction: f64) -> Option<Estimate> {
    let at = |fraction: f64| Some(whole.quantile(fraction.clamp(0.0, 1.0))? / 1e9);
    let seconds = at(fraction)?;
    let bucket = FineHistogram::bucket_of((seconds * 1e9) as u64);
    let share_beyond = |part: &TimedHistogram| {
        let beyond = part.latencies.buckets().filter(|(it, _)| *it >= bucket).map(|(_, count)| count as f64);
        let count = part.latencies.count() as f64;
        (count > 0.0).then(|| (beyond.sum::<f64>() / count, count))
    };
    let shares = Vec::from_iter(parts.iter().filter_map(share_beyond));
    let share = Estimate::of_windows(&shares)?;
    let Some([_, high]) = share.interval() else { return Some(Estimate::single(seconds)) };
    let reach = high - share.mean;
    let log_reach = (seconds / at(fraction - reach)?).max(at(fraction + reach)? / seconds).ln();
    // Values that vary as the shares do, on the scale that gives that interval.
    let scale = if reach > 0.0 { log_reach / reach } else { 0.0 };
    let scaled = shares.iter().map(|(it, count)| (1.0 + (it - share.mean) * scale, *count));
    Some(Estimate::of_windows(&Vec::from_iter(scaled))?.moved_to(seconds, BUCKET_ERROR.powi(2)))
}

fn printed(tails: &[Tail]) -> impl Iterator<Item = (&str, f64, f64)> {
    tails.iter().flat_map(|tail| {
        tail.percentiles_us.iter().map(|(percentile, us)| (tail.operation.as_str(), *percentile, us / 1e6))
    })
}

fn of_windows(selected: &SelectedRun, run: &Run) -> Vec<Percentile> {
    let (from_s, to_s) = selected.bounds();
    let mut series = std::collections::BTreeMap::<(&str, u64), Vec<(f64, f64)>>::new();
    for window in run.tails.of_windows.iter().filter(|window| (from_s..=to_s).contains(&window.middle_s)) {
        for (operation, percentile, seconds) in printed(&window.tails) {
            series.entry((operation, percentile.to_bits())).or_default().push((seconds, window.ops));
        }
    }
    if let Some(percentile) = run.percentile.filter(|_| !run.summary_only) {
        let known = selected.windows.iter().filter_map(|it| Some((it.percentile_latency_s?, it.ops)));
        series.entry(("", percentile.to_bits())).or_insert_with(|| known.collect());
    }
    let means = series.into_iter().filter_map(|((operation, percentile), windows)| {
        let (percentile, source) = (f64::from_bits(percentile), PercentileSource::MeanOfWindows);
        Some(Percentile::new(operation, percentile, source, Estimate::of_windows(&windows)?))
    });
    means.collect()
}

fn of_summary(run: &Run) -> impl Iterator<Item = Percentile> {
    let totals = run.totals.filter(|_| run.generators == 1);
    let sole = run.percentile.zip(totals.and_then(|totals| totals.percentile_latency_s));
    let all =
        printed(&run.tails.of_summary).chain(sole.map(|(percentile, seconds)| ("", percentile, seconds)));
    all.map(|(operation, percentile, seconds)| {
        Percentile::new(operation, percentile, PercentileSource::Summary, Estimate::single(seconds))
    })
}

impl PercentileChange {
    /// Those that every run has.
    pub(super) fn all(runs: Sides<&[SelectedRun]>, rules: Rules) -> Vec<Self> {
        let sides = runs.map(|side| Vec::from_iter(side.iter().map(Percentile::all)));
        let compare = |Percentile { name, .. }: &Percentile| {
            let estimates = |side: &[Vec<Percentile>]| -> Option<Vec<Estimate>> {
                side.iter().map(|run| Some(run.iter().find(|it| it.name == *name)?.estimate)).collect()
            };
            let (before, after) = (estimates(&sides.before)?, estimates(&sides.after)?);
            let comparison = Comparison::of(&before, &after, Sense::MoreIsSlower, rules)?;
            Some(Self { name: name.clone(), is_tail: false, comparison })
        };
        let mut all = Vec::from_iter(sides.before.first().into_iter().flatten().filter_map(compare));
        // A tail of all operations together stands for those of each kind.
        let has_total = all.iter().any(|it| it.name.operation.is_none() && it.name.percentile >= LEAST_TAIL);
        let rank = |it: &Self| {
            let PercentileName { percentile, source, .. } = it.name;
            ((100.0 - percentile) / (100.0 - TAIL)).ln().abs().mul_add(1e3, f64::from(source as u8))
        };
        for at in 0..all.len() {
            let operation = &all[at].name.operation;
            let rivals = all.iter().filter(|it| it.name.operation == *operation);
            let best = rivals
                .filter(|it| it.name.percentile >= LEAST_TAIL)
                .min_by(|a, b| rank(a).total_cmp(&rank(b)));
            all[at].is_tail =
                best.is_some_and(|it| it.name == all[at].name) && !(has_total && operation.is_some());
        }
        all
    }
}
