//! Many runs laid out by their labels.

use super::pairing::unlike;
use super::stalls::Loss;
use super::stats;
use super::trial::{Opened, Trial, distinct, stretches};
use super::{Break, BreakKind, Error, Gate, Outcome, Scale, Selection, Source, Verdict, Which};
use super::{broken, level, warm_up};
use crate::causes::{self, CauseShare, Measure};
use crate::threads::Class;
use serde::Serialize;
use std::collections::{BTreeMap, BTreeSet};

/// The label that every run has: the name of its file.
const FILE: &str = "file";
const PRICE: &str = "cost_per_hour";
/// Labels that tell repeats apart, and are no axis unless asked for.
const REPEAT_LABELS: [&str; 7] = ["repeat", "rep", "run", "round", "iteration", "trial", PRICE];
/// The value of a label that a run lacks.
const UNSET: &str = "(none)";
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
    pub cells: Vec<Cell>,
    pub scaling: Vec<Scaling>,
    pub warnings: Vec<String>,
    #[serde(skip)]
    pub broken: Vec<Break>,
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
    pub cause: Option<CauseShare>,
    pub mean_latency_s: Option<f64>,
    /// CPU seconds of all threads, for each unit of work.
    pub cpu_per_op_s: Option<f64>,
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
    pub cause: Option<CauseShare>,
}

type Groups<'a> = BTreeMap<(usize, usize), Vec<Trial<'a>>>;

impl Table {
    /// With `before` not empty, each cell of `sources` is compared with its like in `before`.
    pub fn of(
        before: &[Source],
        sources: &[Source],
        selection: &Selection,
        layout: &Layout,
    ) -> Result<Self, Error> {
        let opened = [Opened::all(before, selection)?, Opened::all(sources, selection)?];
        let [mut earlier, mut trials] =
            opened.each_ref().map(|side| side.iter().flat_map(Opened::trials).collect::<Vec<_>>());
        let mut broken = broken::on_sides(&opened[0], &opened[1]);
        // A load that failed before its first report has no figure to show.
        let has_feed = trials.iter().any(|trial| trial.run.is_some());
        for side in [&mut earlier, &mut trials] {
            side.retain(|it| {
                !has_feed
                    || it.run.is_some()
                    || broken::in_recording(it.opened, std::slice::from_ref(it)).is_empty()
            });
        }
        if let Some(reason) = unlike(&trials, &earlier) {
            return Err(Error::Unlike(format!("{reason} Make a table for each.")));
        }
        // A test that only ran before keeps its row.
        let all = [&trials[..], &earlier].concat();
        let fuller = if varying(&earlier).len() > varying(&trials).len() { &earlier } else { &trials };
        let by = axes(fuller, &layout.by, !before.is_empty())?;
        let (row_labels, column_label) = by.split_at((by.len() - 1).max(1));
        let (rows, columns) = (values(&all, row_labels), values(&all, column_label));
        let [mut earlier_groups, mut groups] =
            [&earlier, &trials].map(|trials| grouped(trials, (row_labels, &rows), (column_label, &columns)));
        // Runs that are compared with each other share one warm-up.
        let mut compared = BTreeMap::<_, Vec<&mut Trial>>::new();
        for (&(row, column), trials) in earlier_groups.iter_mut().chain(&mut groups) {
            let circle = match () {
                () if !before.is_empty() => (row, column),
                () if column_label.is_empty() => (0, 0),
                () => (row, 0),
            };
            compared.entry(circle).or_default().extend(trials);
        }
        compared.into_values().for_each(warm_up::align);
        let bases = if column_label.is_empty() { &rows } else { &columns };
        let base = layout.base.as_ref().map_or(Ok(0), |base| {
            let choices = || Error::Unlike(format!("--base {base} is none of {}", bases.join(", ")));
            bases.iter().position(|name| name == base).ok_or_else(choices)
        })?;
        let cell = |(&(row, column), trials): (_, &Vec<Trial>)| {
            let against = match () {
                () if !before.is_empty() => earlier_groups.get(&(row, column)),
                () if column_label.is_empty() => groups.get(&(base, column)).filter(|_| row != base),
                () => groups.get(&(row, base)).filter(|_| column != base),
            };
            Cell::of(&rows[row], &columns[column], trials, against)
        };
        let cells: Vec<Cell> = groups.iter().map(cell).collect();
        let unit = trials.first().and_then(Trial::unit).map(String::from);
        let scales = unit.is_some() && rows.len() >= 3 && rows.iter().all(|row| as_number(row).is_some());
        let mut warnings = distinct(opened.iter().flatten().flat_map(Opened::warnings));
        warnings.extend(mixed_labels(&groups, &by));
        if !before.is_empty() && !earlier_groups.keys().any(|place| groups.contains_key(place)) {
            let by = by.join(" and ");
            return Err(Error::Unlike(format!(
                "no run before has the same {by} as a run after; choose labels with --by"
            )));
        }
        broken.extend(cells.iter().flat_map(|cell| cell.breaks.iter().cloned()));
        for (_, trials) in earlier_groups.iter().filter(|(place, _)| !groups.contains_key(place)) {
            let names =
                by.iter().map(|name| format!("{name}={}", key(&trials[0], std::slice::from_ref(name))));
            broken.push(Break::of_test(
                Which::After,
                &Vec::from_iter(names).join(", "),
                BreakKind::TestMissing,
            ));
        }
        if before.is_empty() {
            broken.iter_mut().for_each(|it| it.side = None);
        }
        Ok(Self {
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

fn label(trial: &Trial, name: &str) -> Option<String> {
    trial.labels().remove(name).or_else(|| (name == FILE).then(|| trial.opened.source.name.clone()))
}

fn key(trial: &Trial, labels: &[String]) -> String {
    let values = labels.iter().map(|name| label(trial, name).unwrap_or_else(|| UNSET.into()));
    values.collect::<Vec<_>>().join(", ")
}

/// `16`, `2,000`, `0.5`.
fn as_number(value: &str) -> Option<f64> {
    Some(value)
        .filter(|value| !value.contains(' '))?
        .replace(',', "")
        .parse()
        .ok()
        .filter(|it: &f64| it.is_finite())
}

/// In the order given, unless all are numbers.
fn values(trials: &[Trial], labels: &[String]) -> Vec<String> {
    let mut values = distinct(trials.iter().map(|trial| key(trial, labels)));
    if values.iter().all(|value| as_number(value).is_some()) {
        values.sort_by(|a, b| as_number(a).unwrap_or(0.0).total_cmp(&as_number(b).unwrap_or(0.0)));
    }
    values
}

fn label_names<'a>(trials: impl IntoIterator<Item = &'a Trial<'a>>) -> BTreeSet<String> {
    trials.into_iter().flat_map(|trial| trial.labels().into_keys()).collect()
}

pub(super) fn varying(trials: &[Trial]) -> Vec<String> {
    let varies = |name: &String| values(trials, std::slice::from_ref(name)).len() > 1;
    label_names(trials)
        .into_iter()
        .filter(|name| !REPEAT_LABELS.contains(&name.as_str()) && varies(name))
        .collect()
}

/// At least one label.
fn axes(trials: &[Trial], asked: &[String], is_paired: bool) -> Result<Vec<String>, Error> {
    let names = label_names(trials);
    if let Some(unknown) = asked.iter().find(|name| *name != FILE && !names.contains(*name)) {
        let known = Vec::from_iter(names.into_iter().chain([FILE.into()])).join(", ");
        return Err(Error::Unlike(format!(
            "no run has the label `{unknown}`; there are {known}, and `hostprof record --label {unknown}=VALUE` adds it"
        )));
    }
    if !asked.is_empty() {
        return Ok(asked.to_vec());
    }
    let mut by = Vec::<String>::new();
    let mut candidates = varying(trials);
    candidates.sort_by_key(|name| {
        !trials.iter().all(|trial| label(trial, name).is_some_and(|it| as_number(&it).is_some()))
    });
    // Suites that are told apart by nothing else are told apart by their files.
    let holds_suites = values(trials, &[FILE.into()]).len() < trials.len() && candidates.len() < 2;
    candidates.extend((!is_paired && (candidates.is_empty() || holds_suites)).then(|| FILE.to_owned()));
    for name in candidates {
        let cells = values(trials, &by).len();
        by.push(name);
        // A label that splits no cell, such as `threads` beside a `clients` of the same meaning.
        if by.len() > 1 && values(trials, &by).len() == cells {
            by.pop();
        }
    }
    by.extend(
        by.is_empty().then(|| names.into_iter().find(|name| name == "threads").unwrap_or("test".into())),
    );
    Ok(by)
}

fn grouped<'a>(
    trials: &[Trial<'a>],
    rows: (&[String], &[String]),
    columns: (&[String], &[String]),
) -> Groups<'a> {
    let places = |values: &[String]| values.iter().cloned().zip(0..).collect::<BTreeMap<String, usize>>();
    let (row_places, column_places) = (places(rows.1), places(columns.1));
    let mut groups = Groups::new();
    for trial in trials {
        if let (Some(row), Some(column)) =
            (row_places.get(&key(trial, rows.0)), column_places.get(&key(trial, columns.0)))
        {
            groups.entry((*row, *column)).or_default().push(trial.clone());
        }
    }
    groups
}

fn mixed_labels(groups: &Groups, by: &[String]) -> Option<String> {
    let mixed: BTreeSet<String> =
        groups.values().flat_map(|trials| varying(trials)).filter(|name| !by.contains(name)).collect();
    let mixed = Vec::from_iter(mixed).join(", ");
    (!mixed.is_empty())
        .then(|| format!("Runs that differ in {mixed} are counted as repeats; --by tells them apart."))
}

fn figure(trial: &Trial) -> f64 {
    trial.throughput().map_or(trial.seconds(), |estimate| estimate.mean)
}

fn median(trials: &[Trial]) -> f64 {
    stats::median(trials.iter().map(figure)).unwrap_or(0.0)
}

fn is_broken(trials: &[Trial]) -> bool {
    trials.iter().any(|trial| broken::in_trial(trial).is_some())
}

fn first_cause(before: &[Trial], after: &[Trial]) -> Option<CauseShare> {
    let explanation = causes::explain(&stretches(before), &stretches(after))?;
    explanation.causes.into_iter().next().filter(|_| explanation.measure != Measure::BusyThreads)
}

impl Cell {
    fn of(row: &str, column: &str, trials: &[Trial], against: Option<&Vec<Trial>>) -> Self {
        let of_all = |of: &dyn Fn(&Trial) -> Option<f64>| {
            stats::median(trials.iter().map(of).collect::<Option<Vec<_>>>()?)
        };
        let is_job = trials.iter().all(|trial| trial.run.is_none());
        let outcome = against.map(|base| Outcome::of(base, trials, is_job, Gate::default()));
        let verdict = outcome.as_ref().map(|outcome| outcome.verdict);
        let differs = verdict.is_some_and(Verdict::differs);
        let warm_up = outcome.as_ref().and_then(|it| it.warm_up).filter(|it| it.slower == Some(Which::After));
        let breaks = outcome.map(|outcome| outcome.broken).unwrap_or_default();
        let base = against.map(|base| median(base));
        Self {
            row: row.into(),
            column: column.into(),
            runs: trials.len(),
            median: median(trials),
            lowest: trials.iter().map(figure).fold(f64::MAX, f64::min),
            highest: trials.iter().map(figure).fold(0.0, f64::max),
            broken: is_broken(trials) || breaks.iter().any(|it| it.side == Some(Which::After)),
            breaks,
            benchmark_mean: of_all(&|trial| trial.benchmark_mean()),
            level: of_all(&|trial| Some(level::throughput(trial)?.mean)),
            lost_in_dips: of_all(&|trial| trial.run.map(|_| Loss::of(trial).share)),
            warm_up_s: trials.iter().map(Trial::warm_up_s).fold(0.0, f64::max),
            slow_warm_up_s: warm_up.map(|it| it.settles_s.after),
            base,
            ratio: base.filter(|base| *base > 0.0).map(|base| median(trials) / base),
            verdict,
            cause: against.filter(|_| differs).and_then(|base| first_cause(base, trials)),
            mean_latency_s: of_all(&|trial| Some(trial.mean_latency()?.mean)),
            cpu_per_op_s: of_all(&|trial| {
                let stretch = &trial.stretch;
                let cpu = |ticks: &_| {
                    stretch.threads.class_seconds(Clone::clone(ticks), None)?.get(&Class::Cpu).copied()
                };
                let ops =
                    Some(Scale::PerOp.divisor(std::slice::from_ref(stretch))).filter(|ops| *ops > 0.0)?;
                Some(stretch.ticks.iter().map(cpu).sum::<Option<f64>>()? / ops)
            }),
            per_dollar: of_all(&|trial| {
                let price = label(trial, PRICE)?
                    .trim_start_matches('$')
                    .parse()
                    .ok()
                    .filter(|price: &f64| *price > 0.0)?;
                Some(trial.throughput()?.mean * 3600.0 / price)
            }),
        }
    }
}

impl Scaling {
    fn of(groups: &Groups, rows: &[String], column: usize, name: &str) -> Option<Self> {
        let steps =
            rows.iter().enumerate().filter_map(|(row, name)| Some((name, groups.get(&(row, column))?)));
        let steps = steps.filter(|(_, trials)| !is_broken(trials));
        let steps: Vec<_> = steps.map(|(row, trials)| (row, trials, median(trials))).collect();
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
