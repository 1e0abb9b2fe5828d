//! The counters of one run.

use super::measured::Side;
use crate::Span;
use serde::Serialize;

#[derive(Clone, Debug, Serialize)]
pub struct CounterFigure {
    pub name: String,
    /// The table, command or the like. Empty for the whole server.
    pub subject: String,
    /// What it counts, if that is known and no other counter says it better.
    pub words: Option<&'static str>,
    /// The mean of a level. It has neither of the rates.
    pub level: Option<f64>,
    pub per_second: Option<f64>,
    pub per_op: Option<f64>,
}

/// Those that were not 0, with the known ones first, in the order of their topics.
pub fn figures(runs: &[Span]) -> Vec<CounterFigure> {
    let Some(side) = Side::of(runs, true) else { return Vec::new() };
    let moved = side
        .counters
        .iter()
        .filter(|(counter, it)| it.value != 0.0 && !side.known.is_incidental(&counter.name));
    let mut moved = Vec::from_iter(
        moved.map(|(counter, measured)| (side.known.meaning(&counter.name), *counter, measured)),
    );
    let meanings = Vec::from_iter(moved.iter().filter_map(|(meaning, ..)| *meaning));
    for (meaning, ..) in &mut moved {
        meaning.take_if(|own| {
            meanings.iter().any(|other| other.words == own.words && other.preference < own.preference)
        });
    }
    let place = |meaning: &Option<hostprof_known::counters::Meaning>| {
        meaning.map_or((u8::MAX, ""), |it| (it.topic as u8, it.words))
    };
    moved.sort_by(|a, b| {
        place(&a.0).cmp(&place(&b.0)).then(a.1.name.cmp(&b.1.name)).then(b.2.value.total_cmp(&a.2.value))
    });
    let figures = moved.into_iter().map(|(meaning, counter, measured)| {
        let per_second = (!measured.is_level).then_some(measured.value);
        CounterFigure {
            name: counter.name.clone(),
            subject: counter.subject.clone(),
            words: meaning.map(|meaning| meaning.words),
            level: measured.is_level.then_some(measured.value),
            per_second,
            per_op: per_second.zip(side.ops_per_second).map(|(events, ops)| events / ops),
        }
    });
    figures.collect()
}
