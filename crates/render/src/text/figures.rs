//! The figures of the host and the target, and what could not be measured.

use super::{Detail, MISSING, listed, or_missing};
use crate::page::{Grid, Page, Tone, cells};
use crate::units::{change, grouped, number, short_unit};
use crate::words;
use hostprof_analyze::host::{Figure, FigureChange, Section};
use hostprof_recording::{Collector, Status};

/// The section that holds the cost of a unit of work.
pub const COST: &str = "target";
const LIMITS: &str = "limits";
/// A limit gets a line when this percentage of it is used.
const NEAR_LIMIT: f64 = 25.0;
/// Less than this is nothing, in any unit that figures have.
const NEGLIGIBLE: f64 = 0.05;

pub fn with_unit(value: f64, unit: &str) -> String {
    let is_count = unit.is_empty() && value.fract() == 0.0 && (0.0..1e7).contains(&value);
    let digits = if is_count { grouped(value as u64) } else { number(value) };
    let gap = if unit.is_empty() || unit.starts_with(['%', '/']) { "" } else { " " };
    format!("{digits}{gap}{unit}")
}

fn per_op(figure: &Figure, unit: Option<&str>) -> Option<String> {
    Some(format!("{}/{}", with_unit(figure.per_op?, figure.per_op_unit), short_unit(unit?)))
}

pub fn add_section(page: &mut Page, section: &Section, unit: Option<&str>, detail: Detail) {
    let mut grid = Grid::plain(&["", ">mean", ">for each"]);
    let is_shown = |figure: &&Figure| match detail {
        Detail::Summary => figure.headline && figure.value.is_some(),
        Detail::Normal if section.key == LIMITS => figure.unit == "%" && figure.value >= Some(NEAR_LIMIT),
        Detail::Normal => figure.value.is_some_and(|value| figure.headline || value.abs() >= NEGLIGIBLE),
        Detail::Full => true,
    };
    for figure in section.figures.iter().filter(is_shown) {
        let value = or_missing(figure.value, |value| with_unit(value, figure.unit));
        grid.row(cells![&figure.label, value, per_op(figure, unit).unwrap_or_default()]);
    }
    page.folded(section.title).table(grid);
}

pub fn add_changes(page: &mut Page, section: &Section<FigureChange>, unit: Option<&str>, detail: Detail) {
    let mut grid = Grid::new(&["", ">before", ">after", ">change"]);
    let is_shown = |it: &&FigureChange| {
        let is_known = it.before.value.or(it.after.value).is_some();
        detail == Detail::Full || it.notable || (it.after.headline && is_known && section.key != LIMITS)
    };
    for FigureChange { before, after, change: moved, notable, .. } in section.figures.iter().filter(is_shown)
    {
        let plain =
            |figure: &Figure| figure.value.map_or(MISSING.into(), |value| with_unit(value, figure.unit));
        let (first, second) =
            per_op(before, unit).zip(per_op(after, unit)).unwrap_or((plain(before), plain(after)));
        let tone = if *notable { Tone::Strong } else { Tone::Faint };
        grid.row(cells![&after.label, first, second, tone.of(moved.map(growth).unwrap_or_default())]);
    }
    page.folded(section.title).table(grid);
}

/// Nobody can read `+190,355%`.
pub fn growth(fraction: f64) -> String {
    if fraction >= 9.0 { format!("×{}", number(1.0 + fraction)) } else { change(fraction) }
}

/// One sentence for each reason, with all that is missing for it. `figures` are those shown as missing.
pub fn missing<'a>(
    collectors: impl IntoIterator<Item = &'a Collector>,
    figures: impl IntoIterator<Item = &'a Figure>,
) -> Vec<String> {
    let off = collectors
        .into_iter()
        .filter(|collector| collector.status != Status::Active || collector.reason.is_some());
    let off: Vec<_> =
        off.map(|it| (it.name.as_str(), it.reason.as_deref().unwrap_or("turned off"))).collect();
    let figures =
        figures.into_iter().filter_map(|figure| Some((figure.label.as_str(), words::absence(figure)?)));
    let mut reasons = Vec::<(Vec<&str>, &str)>::new();
    for (name, reason) in
        off.iter().copied().chain(figures.filter(|(_, reason)| off.iter().all(|it| it.1 != *reason)))
    {
        match reasons.iter_mut().find(|(_, known)| *known == reason) {
            Some((names, _)) => names.extend((!names.contains(&name)).then_some(name)),
            None => reasons.push((vec![name], reason)),
        }
    }
    reasons.into_iter().map(|(names, reason)| format!("{}: {reason}", listed(&names))).collect()
}
