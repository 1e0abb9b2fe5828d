//! How one trial went: its throughput, how steady that was, and its dips.

use super::dips::{self, Dip, DipGroup};
use super::level::{self, LevelChange};
use super::stalls::Loss;
use super::stats::{self, Estimate};
use super::trial::{Trial, rates, span};
use crate::throughput::Window;
use hostprof_recording::Ticks;
use serde::Serialize;
use std::collections::BTreeMap;

/// A window with less than this share of the usual throughput has stalled.
const STALLED: f64 = 0.1;

#[derive(Clone, Debug, Serialize)]
pub struct Course {
    pub file: String,
    pub labels: BTreeMap<String, String>,
    /// What was analysed, in seconds from the recording's start. The warm-up lies before it.
    pub from_s: f64,
    pub to_s: f64,
    pub throughput: Option<Load>,
    pub dips: Vec<Dip>,
    pub dip_groups: Vec<DipGroup>,
    /// The place of its recording among those of its side.
    #[serde(skip)]
    pub source: usize,
    /// The ticks from `from_s` to `to_s` whose work is known.
    #[serde(skip)]
    pub ticks: Vec<Ticks>,
}

/// What a feed said of one run. Rates are per second.
#[derive(Clone, Debug, Serialize)]
pub struct Load {
    /// Over all windows, as the benchmark itself would give it.
    pub mean: f64,
    pub unit: String,
    pub windows: usize,
    /// Such as `sysbench oltp_read_write, 16 threads`.
    pub name: String,
    /// The run's place in its recording, from 1.
    pub run: usize,
    pub start_s: f64,
    pub end_s: f64,
    /// How long it took to reach its level. At most a fifth of a run is left out for that.
    pub settles_s: f64,
    /// Left out of every figure below.
    pub warm_up_s: f64,
    pub steady_mean: f64,
    /// The 95% interval of `steady_mean`.
    pub interval: Option<[f64; 2]>,
    /// The mean outside the dips.
    pub level: f64,
    pub level_changes: Vec<LevelChange>,
    /// The share of the work that the dips cost.
    pub lost_in_dips: f64,
    pub queries_per_s: Option<f64>,
    pub errors_per_s: Option<f64>,
    pub clients: Option<f64>,
    pub mean_latency_s: Option<f64>,
    pub percentile: Option<f64>,
    /// The mean of each window's percentile, which is not the whole run's.
    pub percentile_latency_s: Option<f64>,
    pub fixed_rate: bool,
    pub generators: usize,
    pub restarts: usize,
    /// None with fewer than three windows.
    pub steadiness: Option<Steadiness>,
    /// Every window, the warm-up too.
    #[serde(skip)]
    pub series: Vec<Window>,
}

/// Of one run, or the mean of several.
#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct Steadiness {
    pub seconds: f64,
    /// The standard deviation of the windows over their mean.
    pub variation: f64,
    pub median: f64,
    /// The throughput that 99% of windows reach.
    pub low: f64,
    pub dips: f64,
    /// The length of the outages, each from the last success to the next.
    pub dead_s: f64,
    /// The time with under a tenth of the usual throughput, the outages too.
    pub stalled_s: f64,
}

impl Course {
    /// Explains at most `most_dips` dips one by one.
    pub(super) fn of(trial: &Trial, source: usize, most_dips: usize) -> Self {
        let mut dips = dips::find(trial);
        let mut dip_groups = Vec::new();
        dips::explain(trial, &mut dips, most_dips);
        dips::group(trial, &mut dips, &mut dip_groups);
        let (from_s, to_s) = trial.span();
        Self {
            file: trial.opened.source.name.clone(),
            labels: trial.labels(),
            from_s,
            to_s,
            throughput: Load::of(trial, &dips),
            dips,
            dip_groups,
            source,
            ticks: trial.stretch.ticks.clone(),
        }
    }
}

impl Load {
    fn of(trial: &Trial, dips: &[Dip]) -> Option<Self> {
        let run = trial.run?;
        let (start_s, end_s) = span(trial.all_windows);
        let steady = run.sum([trial.span()])?;
        let (level, loss) = (level::throughput(trial), Loss::of(trial));
        Some(Self {
            mean: run.sum([(start_s, end_s)])?.rate(),
            unit: run.unit.clone(),
            windows: trial.all_windows.len(),
            name: run.name(),
            run: trial.number,
            start_s,
            end_s,
            warm_up_s: trial.warm_up_s(),
            steady_mean: steady.rate(),
            settles_s: trial.seconds_of(trial.settling),
            interval: level
                .map(|level| loss.applied_to(level, steady.rate(), loss.variance))
                .and_then(Estimate::interval),
            level: level.map_or(steady.rate(), |level| level.mean),
            level_changes: level::changes(trial),
            lost_in_dips: loss.share,
            queries_per_s: steady.queries.map(|queries| queries / steady.seconds()),
            errors_per_s: steady.errors.map(|errors| errors / steady.seconds()),
            clients: steady.clients,
            mean_latency_s: steady.mean_latency_s,
            percentile: run.percentile,
            percentile_latency_s: steady.percentile_latency_s,
            fixed_rate: run.fixed_rate,
            generators: run.generators,
            restarts: run.restarts,
            steadiness: Steadiness::of(trial, dips),
            series: trial.all_windows.to_vec(),
        })
    }

    /// Throughput in at most `most` equal steps of time, for a sparkline. While dips are few, a step
    /// that holds one shows its worst window, so that none is averaged away.
    pub fn sketch(&self, dips: &[Dip], most: usize) -> Vec<Option<f64>> {
        let steps = most.min(self.windows).max(1);
        let step_s = (self.end_s - self.start_s) / steps as f64;
        // Keeps out a window that only touches the step.
        let inset_s = step_s / if self.windows > steps { 1000.0 } else { 4.0 };
        let step = |number: usize| {
            let from_s = self.start_s + number as f64 * step_s + inset_s;
            let to_s = from_s + step_s - 2.0 * inset_s;
            let windows = &self.series[self.series.partition_point(|window| window.end_s <= from_s)..];
            let rates = rates(&windows[..windows.partition_point(|window| window.start_s < to_s)]);
            let shows_worst =
                dips.len() <= steps / 4 && dips.iter().any(|dip| dip.end_s > from_s && dip.start_s < to_s);
            let worst = rates.iter().copied().reduce(f64::min)?;
            Some(if shows_worst { worst } else { stats::mean(&rates) })
        };
        (0..steps).map(step).collect()
    }
}

impl Steadiness {
    pub(super) fn of(trial: &Trial, dips: &[Dip]) -> Option<Self> {
        let rates = Some(rates(trial.windows)).filter(|rates| rates.len() >= 3)?;
        let run = trial.run?;
        // A run that starts dead has no last success, and so no outage.
        let below = |dip: &Dip, share: f64| {
            let low = run
                .windows_in(dip.start_s, dip.end_s)
                .iter()
                .filter(|window| window.rate() <= share * dip.usual);
            low.map(Window::seconds).sum::<f64>().max(dip.outage_s.unwrap_or(0.0))
        };
        let seconds_below = |share: f64| dips.iter().fold(0.0, |sum, dip| sum + below(dip, share));
        let spread = (stats::squares(&rates) / (rates.len() - 1) as f64).sqrt();
        Some(Self {
            seconds: trial.seconds(),
            variation: spread / stats::mean(&rates).max(f64::MIN_POSITIVE),
            median: stats::median(rates.iter().copied())?,
            low: stats::quantile(rates.iter().copied(), 0.01)?,
            dips: dips.len() as f64,
            dead_s: seconds_below(0.0),
            stalled_s: seconds_below(STALLED),
        })
    }

    pub(super) fn mean(runs: &[Self]) -> Option<Self> {
        let mean = |of: fn(&Self) -> f64| runs.iter().map(of).sum::<f64>() / runs.len() as f64;
        (!runs.is_empty()).then(|| Self {
            seconds: mean(|run| run.seconds),
            variation: mean(|run| run.variation),
            median: mean(|run| run.median),
            low: mean(|run| run.low),
            dips: mean(|run| run.dips),
            dead_s: mean(|run| run.dead_s),
            stalled_s: mean(|run| run.stalled_s),
        })
    }
}
