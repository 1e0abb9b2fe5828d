//! Works out the catalogue's figures for a report, a diff or a chart.

use super::catalogue::{Definition, SECTIONS};
use super::formula::{Absence, Formula, SeriesIndex, Side, Term};
use super::settings::UnlikeEvent;
use super::{Figure, FigureChange, Section, Timeline, disk_table, settings};
use crate::Span;
use crate::threads::Threads;
use hostprof_recording::metrics::*;
use std::collections::BTreeSet;

/// A smaller change in proportion is not worth a line.
const NOTABLE: f64 = 0.1;
static TARGET_CPU: Formula = Formula::sum(&[Term::Of(&TARGET_CPU_USER), Term::Of(&TARGET_CPU_SYSTEM)], 1e-6);
const LEAST_CPU_SECONDS: f64 = 0.05;

pub fn sections(runs: &[Span]) -> Vec<Section> {
    let side = Side::new(runs);
    each_section(&[&side], |definition, instance| figure(&side, definition, instance).ok())
}

pub fn compare(before: &[Span], after: &[Span]) -> Vec<Section<FigureChange>> {
    let unlike = settings::unlike_events(before, after);
    let sides = [Side::new(before), Side::new(after)];
    each_section(&[&sides[0], &sides[1]], |definition, instance| {
        change(&sides, definition, instance, &unlike)
    })
}

pub(super) fn change(
    sides: &[Side; 2],
    definition: &Definition,
    instance: &str,
    unlike: &[UnlikeEvent],
) -> Option<FigureChange> {
    let [before, after] = sides.each_ref().map(|side| figure(side, definition, instance));
    if before.is_err() && after.is_err() {
        return None;
    }
    let (before, after) = (before.unwrap_or_else(|blank| *blank), after.unwrap_or_else(|blank| *blank));
    let terms = || definition.formula.top.iter().chain(definition.formula.bottom);
    let is_comparable = !terms()
        .any(|term| unlike.iter().any(|event| term.metric().is_some_and(|it| it.name == event.metric)));
    let pair = before.per_op.zip(after.per_op).or(before.value.zip(after.value)).filter(|_| is_comparable);
    let change = pair.filter(|(before, _)| *before > 0.0).map(|(before, after)| after / before - 1.0);
    let notable = pair.is_some_and(|(from, to)| {
        let moved = (to - from).abs() / from.max(to);
        let size = before.value.unwrap_or(0.0).max(after.value.unwrap_or(0.0));
        moved >= NOTABLE && moved * size >= definition.floor
    });
    Some(FigureChange { before, after, change, notable })
}

/// The figures that were measured in some tick, and the columns of the disks that did any I/O.
pub fn timelines<'a>(threads: &Threads<'a>) -> Vec<Timeline<'a>> {
    let (recording, whole) = (threads.recording, [Span::whole(threads)]);
    let (side, series) = (Side::new(&whole), SeriesIndex::new(recording));
    let sections = each_section(&[&side], |definition, instance| {
        let values = series.timeline(definition.formula, instance);
        let source = series.select(definition.formula.top[0], instance);

        let Figure { key, label, unit, headline, .. } = blank(definition, instance);
        let timeline = Timeline {
            name: definition.key,
            metric_help: source.first().map(|series| series.metric.help.to_string()).unwrap_or_default(),
            key,
            label,
            unit,
            section: "",
            headline,
            values,
        };
        timeline.is_measured(recording.ticks()).then_some(timeline)
    });
    let named = sections.into_iter().flat_map(|Section { key, figures, .. }| {
        figures.into_iter().map(move |timeline| Timeline {
            section: key,
            label: qualified(key, timeline.label),
            ..timeline
        })
    });
    named.chain(disk_table::timelines(&side, &series)).collect()
}

/// A label that can stand without its section's title.
fn qualified(section: &str, label: String) -> String {
    match section {
        "target" | "counters" => format!("target: {label}"),
        "cpu" => format!("host CPU: {label}"),
        "memory" if !label.contains("memory") && !label.contains("page") => format!("memory: {label}"),
        "hostprof" => format!("hostprof: {label}"),
        _ => label,
    }
}

fn each_section<F>(sides: &[&Side], make: impl Fn(&Definition, &str) -> Option<F>) -> Vec<Section<F>> {
    let section = |(key, title, definitions): &(&'static str, &'static str, &[Definition])| {
        let mut figures = Vec::new();
        for definition in *definitions {
            figures.extend(
                instances(sides, definition).into_iter().filter_map(|instance| make(definition, instance)),
            );
        }
        (!figures.is_empty()).then_some(Section { key, title, figures })
    };
    SECTIONS.iter().filter_map(section).collect()
}

pub(super) fn instances<'a>(sides: &[&Side<'a>], definition: &Definition) -> BTreeSet<&'a str> {
    match definition.each() {
        Some(metric) => sides.iter().flat_map(|side| side.instances(metric)).collect(),
        None => [""].into(),
    }
}

fn blank(definition: &Definition, instance: &str) -> Figure {
    let name = if instance.is_empty() { "its links".into() } else { instance.replace('_', " ") };
    Figure {
        key: if instance.is_empty() {
            definition.key.into()
        } else {
            format!("{}.{instance}", definition.key)
        },
        label: definition.label.replace("{}", &name),
        unit: definition.unit,
        per_op_unit: definition.per_op.map_or("", |(_, unit)| unit),
        headline: definition.headline,
        ..Figure::default()
    }
}

/// The error holds an empty figure, for one that is only worth showing beside another side's.
pub(super) fn figure(side: &Side, definition: &Definition, instance: &str) -> Result<Figure, Box<Figure>> {
    let blank = blank(definition, instance);
    let formula = &definition.formula;
    match if definition.peak { side.peak(formula, instance) } else { side.value(formula, instance) } {
        Ok(value) => {
            // In a span of milliseconds, the moments of two readings can lie further apart than its ends.
            let is_share_of_time = definition.unit == "%" && formula.bottom.is_empty();
            let value = if is_share_of_time { value.min(100.0) } else { value };
            let per_op =
                definition.per_op.zip(side.work_rate()).filter(|_| !is_too_little_cpu(side, formula));
            let per_op = per_op.map(|((scale, _), rate)| value * scale / rate);
            Ok(Figure { value: Some(value), per_op, ..blank })
        }
        Err(absence @ Absence::Missing(_)) => Ok(Figure { missing: Some(absence), ..blank }),
        // A link that carried traffic and has no rate limit.
        Err(Absence::NotRecorded) if formula.bottom == [Term::Of(&NET_RATE_LIMIT)] => {
            Err(Figure { missing: Some(Absence::Undefined), ..blank }.into())
        }
        Err(absence) => Err(Figure { missing: Some(absence), ..blank }.into()),
    }
}

/// /proc counts CPU time in steps of 10 ms, so a few steps say nothing about one unit of work.
fn is_too_little_cpu(side: &Side, formula: &Formula) -> bool {
    formula.top.iter().any(|term| TARGET_CPU.top.contains(term))
        && side.value(&TARGET_CPU, "").is_ok_and(|cores| cores * side.seconds() < LEAST_CPU_SECONDS)
}
