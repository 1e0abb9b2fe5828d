//! The labels that tell runs apart.

use super::selected::SelectedRun;
use std::collections::{BTreeSet, HashSet};

/// The label that every run has: the name of its file.
pub(super) const FILE: &str = "file";
pub(super) const PRICE: &str = "cost_per_hour";
/// Labels that tell repeats apart, and are no axis unless asked for.
const REPEAT_LABELS: [&str; 7] = ["repeat", "rep", "run", "round", "iteration", "trial", PRICE];
/// The value of a label that a run lacks.
const UNSET: &str = "(none)";

pub(super) fn label(selected: &SelectedRun, name: &str) -> Option<String> {
    selected.labels().remove(name).or_else(|| (name == FILE).then(|| selected.input.source.name.clone()))
}

pub(super) fn key(selected: &SelectedRun, labels: &[String]) -> String {
    let values = labels.iter().map(|name| label(selected, name).unwrap_or_else(|| UNSET.into()));
    values.collect::<Vec<_>>().join(", ")
}

/// `16`, `2,000`, `0.5`.
pub(super) fn as_number(value: &str) -> Option<f64> {
    Some(value)
        .filter(|value| !value.contains(' '))?
        .replace(',', "")
        .parse()
        .ok()
        .filter(|it: &f64| it.is_finite())
}

/// In the order given, unless all are numbers.
pub(super) fn values(runs: &[SelectedRun], labels: &[String]) -> Vec<String> {
    let mut seen = HashSet::new();
    let mut values = Vec::from_iter(
        runs.iter().map(|selected| key(selected, labels)).filter(|key| seen.insert(key.clone())),
    );
    if values.iter().all(|value| as_number(value).is_some()) {
        values.sort_by(|a, b| as_number(a).unwrap_or(0.0).total_cmp(&as_number(b).unwrap_or(0.0)));
    }
    values
}

pub(super) fn label_names<'a>(runs: impl IntoIterator<Item = &'a SelectedRun<'a>>) -> BTreeSet<String> {
    runs.into_iter().flat_map(|selected| selected.labels().into_keys()).collect()
}

pub(super) fn varying(runs: &[SelectedRun]) -> Vec<String> {
    let varies = |name: &String| values(runs, std::slice::from_ref(name)).len() > 1;
    label_names(runs)
        .into_iter()
        .filter(|name| !REPEAT_LABELS.contains(&name.as_str()) && varies(name))
        .collect()
}
