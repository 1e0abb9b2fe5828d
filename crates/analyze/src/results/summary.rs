//! The figures of one run: its throughput, how steady that was, and its dips.

use super::dips::{self, Dip, DipGroup};
use super::level::{self, LevelChange};
use super::percentiles::Percentile;
use super::selected::{SelectedRun, bounds};
use super::stalls::Loss;
use super::steadiness::Steadiness;
use crate::stats::Estimate;
use crate::throughput::Windows;
use hostprof_recording::Ticks;
use serde::Serialize;
use std::collections::BTreeMap;

#[derive(Clone, Debug, Serialize)]
pub struct RunSummary {
    pub file: String,
    pub labels: BTreeMap<String, String>,
    /// What was analysed, in seconds from the recording's start. The warm-up lies before it.
    pub from_s: f64,
    pub to_s: f64,
    pub throughput: Option<ThroughputSummary>,
    #[serde(skip)]
    pub dips: Vec<Dip>,
    #[serde(skip)]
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
pub struct ThroughputSummary {
    /// Over all windows, as the benchmark itself would give it.
    pub mean: f64,
    pub unit: String,
    pub windows: usize,
    /// Such as `sysbench oltp_read_write, 16 clients`.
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
    pub percentiles: Vec<Percentile>,
    pub fixed_rate: bool,
    pub generators: usize,
    pub restarts: usize,
    /// None with fewer than three windows.
    pub steadiness: Option<Steadiness>,
    /// Every window, the warm-up too.
    #[serde(skip)]
    pub series: Windows,
}

impl RunSummary {
    /// Explains at most `most_dips` dips one by one.
    pub(super) fn of(selected: &SelectedRun, source: usize, most_dips: usize) -> Self {
        let mut dips = dips::find(selected);
        let mut dip_groups = Vec::new();
        dips::explain(selected, &mut dips, most_dips);
        dips::group(selected, &mut dips, &mut dip_groups);
        let (from_s, to_s) = selected.bounds();
        Self {
            file: selected.input.source.name.clone(),
            labels: selected.labels(),
            from_s,
            to_s,
            throughput: ThroughputSummary::of(selected, &dips),
            dips,
            dip_groups,
            source,
            ticks: selected.span.ticks.clone(),
        }
    }
}

impl ThroughputSummary {
    fn of(selected: &SelectedRun, dips: &[Dip]) -> Option<Self> {
        let run = selected.run?;
        let (start_s, end_s) = bounds(selected.all_windows);
        let steady = run.sum([selected.bounds()])?;
        let (level, loss) = (level::throughput(selected), Loss::of(selected));
        Some(Self {
            mean: run.sum([(start_s, end_s)])?.rate(),
            unit: run.unit.clone(),
            windows: selected.all_windows.len(),
            name: run.name(),
            run: selected.number,
            start_s,
            end_s,
            warm_up_s: selected.warm_up_s(),
            steady_mean: steady.rate(),
            settles_s: selected.seconds_of(selected.settling),
            interval: level
                .map(|level| loss.applied_to(level, steady.rate(), loss.variance))
                .and_then(Estimate::interval),
            level: level.map_or(steady.rate(), |level| level.mean),
            level_changes: level::changes(selected),
            lost_in_dips: loss.share,
            queries_per_s: steady.queries.map(|queries| queries / steady.seconds()),
            errors_per_s: steady.errors.map(|errors| errors / steady.seconds()),
            clients: steady.clients,
            mean_latency_s: steady.mean_latency_s,
            percentile: run.percentile,
            percentile_latency_s: steady.percentile_latency_s,
            percentiles: Percentile::all(selected),
            fixed_rate: run.fixed_rate,
            generators: run.generators,
            restarts: run.restarts,
            steadiness: Steadiness::of(selected, dips),
            series: run.windows.share(selected.all_windows),
        })
    }
}
