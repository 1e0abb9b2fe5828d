//! Many runs laid out by their labels.

use super::labels::{FILE, PRICE, as_number, key, label, label_names, values, varying};
use super::pairing::unlike;
use super::selected::{SelectedRecording, SelectedRun, spans};
use super::stalls::Loss;
use super::{Break, BreakKind, Error, Gate, Outcome, Selection, Source, Verdict, Warning};
use super::{broken, level, warm_up};
use crate::budget::Measure;
use crate::causes::{self, CauseShare};
use crate::server::Setup;
use crate::threads::Class;
use crate::{Which, stats};
use serde::Serialize;
use std::collections::{BTreeMap, BTreeSet};

/// Scaling has stopped at the first row that reaches this share of its column's best.
const NEAR_PEAK: f64 = 0.9;

#[derive(Clone, Debug, Default)]
pub struct Layout {
    /// The last of two or more labels makes the columns, and the others the rows. If there are
    /// none, the labels that vary are used.
    pub by: Vec<String>,
    /// The column, or with one label the row, that the others are compared with. The first if None.
    pub base: Option<String>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Table {
    pub row_label: String,
    pub column_label: Option<String>,
    pub rows: Vec<String>,
    /// One empty name where there is no `column_label`.
    pub columns: Vec<String>,
    /// The name of the column or row that ratios are to. None for two suites: they are to `before`.
    pub base: Option<String>,
    /// What the feeds count. None for jobs with no feed, whose figures are elapsed seconds.
    pub unit: Option<String>,
    /// Row by row. A combination that was not run has none.
    #[serde(skip)]
    pub cells: Vec<Cell>,
    #[serde(skip)]
    pub scaling: Vec<Scaling>,
    #[serde(skip)]
    pub warnings: Vec<Warning>,
    #[serde(skip)]
    pub broken: Vec<Break>,
    /// One, or those of the two suites.
    #[serde(skip)]
    pub setups: Vec<Setup>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Cell {
    pub row: String,
    pub column: String,
    pub runs: usize,
    /// Of the runs' mean throughputs, or of their elapsed times.
    pub median: f64,
    pub lowest: f64,
    pub highest: f64,
    /// One of its runs did not finish soundly.
    pub broken: bool,
    /// The medians of the benchmark's own figure, the mean outside the dips, and the share of work lost in them.
    pub benchmark_mean: Option<f64>,
    pub level: Option<f64>,
    pub lost_in_dips: Option<f64>,
    /// Left out of its runs, and of all that they are compared with.
    pub warm_up_s: f64,
    /// How long its runs take to settle, if that is much longer than those of its base take.
    pub slow_warm_up_s: Option<f64>,
    /// The median that `ratio` is to.
    pub base: Option<f64>,
    pub ratio: Option<f64>,
    pub verdict: Option<Verdict>,
    /// The largest cause of a difference from the base.
    #[serde(skip)]
    pub cause: Option<CauseShare>,
    pub mean_latency_s: Option<f64>,
    /// CPU seconds of all threads, for each unit of work.
    pub cpu_per_op_s: Option<f64>,
    /// These two figures, for the runs that `ratio` is to.
    pub base_mean_latency_s: Option<f64>,
    pub base_cpu_per_op_s: Option<f64>,
    /// Units of work for one unit of the money in the label `cost_per_hour`.
    pub per_dollar: Option<f64>,
    /// What comparing it with its base found to be broken.
    #[serde(skip)]
    breaks: Vec<Break>,
}

/// How one column grows down rows that are numbers.
#[derive(Clone, Debug, Serialize)]
pub struct Scaling {
    pub column: String,
    /// The first row within a tenth of the column's best. None if only the last row is.
    pub stops_at: Option<String>,
    pub last_row: String,
    /// The last row's throughput over that where scaling stops, less 1.
    pub change_beyond: Option<f64>,
    /// The cause that grows most from there to the last row.
    #[serde(skip)]
    pub cause: Option<CauseShare>,
}

type Groups<'a> = BTreeMap<(usize, usize), Vec<SelectedRun<'a>>>;

impl Table {
    /// With `before` not empty, each cell of `sources` is compared with its like in `before`.
    pub fn of(
        before: &[Source],
        sources: &[Source],
        selection: &Selection,
        layout: &Layout,
    ) -> Result<Self, Error> {
        let input = [SelectedRecording::all(before, selection)?, SelectedRecording::all(sources, selection)?];
        let [mut earlier, mut runs] =
            input.each_ref().map(|side| side.iter().flat_map(SelectedRecording::runs).collect::<Vec<_>>());
        let mut broken = broken::on_sides(&input[0], &input[1]);
        // A load that failed before its first report has no figure to show.
        let has_feed = runs.iter().any(|selected| selected.run.is_some());
        for side in [&mut earlier, &mut runs] {
            side.retain(|it| {
                !has_feed
                    || it.run.is_some()
                    || broken::in_recording(it.input, std::slice::from_ref(it)).is_empty()
            });
        }
        if let Some(units) = unlike(&runs, &earlier) {
            return Err(Error::UnlikeUnits(units));
        }
        // A test that only ran before keeps its row.
        let all = [&runs[..], &earlier].concat();
        let fuller = if varying(&earlier).len() > varying(&runs).len() { &earlier } else { &runs };
        let by = axes(fuller, &layout.by, !before.is_empty())?;
        let (row_labels, column_label) = by.split_at((by.len() - 1).max(1));
        let (rows, columns) = (values(&all, row_labels), values(&all, column_label));
        let [mut earlier_groups, mut groups] =
            [&earlier, &runs].map(|runs| grouped(runs, (row_labels, &rows), (column_label, &columns)));
        // Runs that are compared with each other share one warm-up.
        let mut compared = BTreeMap::<_, Vec<&mut SelectedRun>>::new();
        for (&(row, column), runs) in earlier_groups.iter_mut().chain(&mut groups) {
            let peers = match () {
                () if !before.is_empty() => (row, column),
                () if column_label.is_empty() => (0, 0),
                () => (row, 0),
            };
            compared.entry(peers).or_default().extend(runs);
        }
        compared.into_values().for_each(warm_up::align);
        let bases = if column_label.is_empty() { &rows } else { &columns };
        let base = layout.base.as_ref().map_or(Ok(0), |base| {
            let choices = || Error::NoSuchBase { base: base.clone(), choices: bases.clone() };
            bases.iter().position(|name| name == base).ok_or_else(choices)
        })?;
        let cell = |(&(row, column), runs): (_, &Vec<SelectedRun>)| {
            let against = match () {
                () if !before.is_empty() => earlier_groups.get(&(row, column)),
                () if column_label.is_empty() => groups.get(&(base, column)).filter(|_| row != base),
                () => groups.get(&(row, base)).filter(|_| column != base),
            };
            Cell::of(&rows[row], &columns[column], runs, against)
        };
        let cells: Vec<Cell> = groups.iter().map(cell).collect();
        let unit = runs.first().and_then(SelectedRun::unit).map(String::from);
        let scales = unit.is_some() && rows.len() >= 3 && rows.iter().all(|row| as_number(row).is_some());
        let mut warnings = Vec::from_iter(input.iter().flatten().flat_map(SelectedRecording::warnings));
        warnings.extend(mixed_labels(&groups, &by));
        if !before.is_empty() && !earlier_groups.keys().any(|place| groups.contains_key(place)) {
            return Err(Error::NoCommonCell { by });
        }
        broken.extend(cells.iter().flat_map(|cell| cell.breaks.iter().cloned()));
        for (_, runs) in earlier_groups.iter().filter(|(place, _)| !groups.contains_key(place)) {
            let names = by.iter().map(|name| format!("{name}={}", key(&runs[0], std::slice::from_ref(name))));
            broken.push(Break::of_test(
                Which::After,
                &Vec::from_iter(names).join(", "),
                BreakKind::TestMissing,
            ));
        }
        if before.is_empty() {
            broken.iter_mut().for_each(|it| it.side = None);
        }
        let sides = [before, sources].into_iter().filter(|side| !side.is_empty());
        Ok(Self {
            setups: sides.map(|side| Setup::of(side.iter().map(|source| &source.recording))).collect(),
            broken: broken::distinct(broken),
            row_label: row_labels.join(", "),
            column_label: column_label.first().cloned(),
            base: before.is_empty().then(|| bases[base].clone()),
            scaling: (0..columns.len())
                .filter(|_| scales)
                .filter_map(|at| Scaling::of(&groups, &rows, at, &columns[at]))
                .collect(),
            rows,
            columns,
            unit,
            cells,
            warnings,
        })
    }
}

/// At least one label.
fn axes(runs: &[SelectedRun], asked: &[String], is_paired: bool) -> Result<Vec<String>, Error> {
    let names = label_names(runs);
    if let Some(unknown) = asked.iter().find(|name| *name != FILE && !names.contains(*name)) {
        return Err(Error::NoSuchLabel {
            label: unknown.clone(),
            known: names.into_iter().chain([FILE.into()]).collect(),
        });
    }
    if !asked.is_empty() {
        return Ok(asked.to_vec());
    }
    let mut by = Vec::<String>::new();
    let mut candidates = varying(runs);
    candidates.sort_by_key(|name| {
        !runs.iter().all(|selected| label(selected, name).is_some_and(|it| as_number(&it).is_some()))
    });
    // Suites that are told apart by nothing else are told apart by their files.
    let holds_suites = values(runs, &[FILE.into()]).len() < runs.len() && candidates.len() < 2;
    candidates.extend((!is_paired && (candidates.is_empty() || holds_suites)).then(|| FILE.to_owned()));
    for name in candidates {
        let cells = values(runs, &by).len();
        by.push(name);
        // A label that splits no cell, such as `threads` beside a `clients` of the same meaning.
        if by.len() > 1 && values(runs, &by).len() == cells {
            by.pop();
        }
    }
    by.extend(
        by.is_empty().then(|| names.into_iter().find(|name| name == "threads").unwrap_or("test".into())),
    );
    Ok(by)
}

fn grouped<'a>(
    runs: &[SelectedRun<'a>],
    rows: (&[String], &[String]),
    columns: (&[String], &[String]),
) -> Groups<'a> {
    let places = |values: &[String]| values.iter().cloned().zip(0..).collect::<BTreeMap<String, usize>>();
    let (row_places, column_places) = (places(rows.1), places(columns.1));
    let mut groups = Groups::new();
    for selected in runs {
        if let (Some(row), Some(column)) =
            (row_places.get(&key(selected, rows.0)), column_places.get(&key(selected, columns.0)))
        {
            groups.entry((*row, *column)).or_default().push(selected.clone());
        }
    }
    groups
}

fn mixed_labels(groups: &Groups, by: &[String]) -> Option<Warning> {
    let mixed: BTreeSet<String> =
        groups.values().flat_map(|runs| varying(runs)).filter(|name| !by.contains(name)).collect();
    (!mixed.is_empty()).then(|| Warning::MixedLabels(Vec::from_iter(mixed)))
}

fn figure(selected: &SelectedRun) -> f64 {
    selected.throughput().map_or(selected.seconds(), |estimate| estimate.mean)
}

fn median(runs: &[SelectedRun]) -> f64 {
    stats::median(runs.iter().map(figure)).unwrap_or(0.0)
}

/// None unless every run has the figure.
fn median_of(runs: &[SelectedRun], of: impl Fn(&SelectedRun) -> Option<f64>) -> Option<f64> {
    stats::median(runs.iter().map(of).collect::<Option<Vec<_>>>()?)
}

fn mean_latency(runs: &[SelectedRun]) -> Option<f64> {
    median_of(runs, |selected| Some(selected.mean_latency()?.mean))
}

fn cpu_per_op(runs: &[SelectedRun]) -> Option<f64> {
    median_of(runs, |selected| {
        let ops = Some(selected.span.ops()).filter(|ops| *ops > 0.0)?;
        Some(selected.span.class_seconds(None)?.get(&Class::Cpu)? / ops)
    })
}

fn is_broken(runs: &[SelectedRun]) -> bool {
    runs.iter().any(|selected| broken::in_run(selected).is_some())
}

fn first_cause(before: &[SelectedRun], after: &[SelectedRun]) -> Option<CauseShare> {
    let explanation = causes::explain(&spans(before), &spans(after))?;
    explanation.causes.into_iter().next().filter(|_| explanation.measure != Measure::BusyThreads)
}

impl Cell {
    fn of(row: &str, column: &str, runs: &[SelectedRun], against: Option<&Vec<SelectedRun>>) -> Self {
        let of_all = |of: &dyn Fn(&SelectedRun) -> Option<f64>| median_of(runs, of);
        let is_job = runs.iter().all(|selected| selected.run.is_none());
        let outcome = against.map(|base| Outcome::of(base, runs, is_job, Gate::default()));
        let verdict = outcome.as_ref().map(|outcome| outcome.verdict);
        let differs = verdict.is_some_and(Verdict::differs);
        let warm_up = outcome.as_ref().and_then(|it| it.warm_up).filter(|it| it.slower == Some(Which::After));
        let breaks = outcome.map(|outcome| outcome.broken).unwrap_or_default();
        let base = against.map(|base| median(base));
        Self {
            row: row.into(),
            column: column.into(),
            runs: runs.len(),
            median: median(runs),
            lowest: runs.iter().map(figure).fold(f64::MAX, f64::min),
            highest: runs.iter().map(figure).fold(0.0, f64::max),
            broken: is_broken(runs) || breaks.iter().any(|it| it.side == Some(Which::After)),
            breaks,
            benchmark_mean: of_all(&|selected| selected.benchmark_mean()),
            level: of_all(&|selected| Some(level::throughput(selected)?.mean)),
            lost_in_dips: of_all(&|selected| selected.run.map(|_| Loss::of(selected).share)),
            warm_up_s: runs.iter().map(SelectedRun::warm_up_s).fold(0.0, f64::max),
            slow_warm_up_s: warm_up.map(|it| it.settles_s.after),
            base,
            ratio: base.filter(|base| *base > 0.0).map(|base| median(runs) / base),
            verdict,
            cause: against.filter(|_| differs).and_then(|base| first_cause(base, runs)),
            mean_latency_s: mean_latency(runs),
            cpu_per_op_s: cpu_per_op(runs),
            base_mean_latency_s: against.and_then(|base| mean_latency(base)),
            base_cpu_per_op_s: against.and_then(|base| cpu_per_op(base)),
            per_dollar: of_all(&|selected| {
                let price = label(selected, PRICE)?
                    .trim_start_matches('$')
                    .parse()
                    .ok()
                    .filter(|price: &f64| *price > 0.0)?;
                Some(selected.throughput()?.mean * 3600.0 / price)
            }),
        }
    }
}

impl Scaling {
    fn of(groups: &Groups, rows: &[String], column: usize, name: &str) -> Option<Self> {
        let steps =
            rows.iter().enumerate().filter_map(|(row, name)| Some((name, groups.get(&(row, column))?)));
        let steps = steps.filter(|(_, runs)| !is_broken(runs));
        let steps: Vec<_> = steps.map(|(row, runs)| (row, runs, median(runs))).collect();
        let (last, earlier) = steps.split_last().filter(|(_, earlier)| !earlier.is_empty())?;
        let best = steps.iter().map(|step| step.2).fold(0.0, f64::max);
        let stop = earlier.iter().find(|step| step.2 >= NEAR_PEAK * best && best > 0.0);
        Some(Self {
            column: name.into(),
            stops_at: stop.map(|stop| stop.0.clone()),
            last_row: last.0.clone(),
            change_beyond: stop.map(|stop| last.2 / stop.2 - 1.0),
            cause: stop.and_then(|stop| first_cause(stop.1, last.1)),
        })
    }
}
