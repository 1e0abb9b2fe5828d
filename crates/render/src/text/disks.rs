//! The disk table. It leads with latency and queue depth, since %util misleads on SSDs and arrays.

use super::{Detail, MISSING, listed, more};
use crate::page::{Cell, Grid, Section, Tone};
use crate::units::{duration, number};
use crate::words;
use hostprof_analyze::host::{Disk, IOSTAT_COLUMNS};
use std::collections::HashSet;

pub const LEADING_COLUMNS: [&str; 8] =
    ["r_await", "w_await", "aqu-sz", "r/s", "w/s", "rkB/s", "wkB/s", "%util"];

/// `sides` holds a name and the disks for each of one or two sides.
pub fn add(section: &mut Section, sides: &[(&str, &[Disk])], detail: Detail) {
    let others = IOSTAT_COLUMNS
        .into_iter()
        .filter(|column| detail == Detail::Full && !LEADING_COLUMNS.contains(column));
    let columns: Vec<&str> = LEADING_COLUMNS.into_iter().chain(others).collect();
    let headings = ["device".to_owned()].into_iter().chain(columns.iter().map(|column| format!(">{column}")));
    let mut grid = Grid::new(&headings.collect::<Vec<_>>());
    let all: Vec<&Disk> = sides.iter().flat_map(|(_, disks)| *disks).collect();
    let requests =
        |disk: &Disk| ["r/s", "w/s", "d/s"].iter().filter_map(|column| disk.columns.get(column)).sum::<f64>();
    let mut busy: Vec<&Disk> = all
        .iter()
        .copied()
        .filter(|disk| detail == Detail::Full || !disk.holds.is_empty() || requests(disk) >= 1.0)
        .collect();
    busy.sort_by(|a, b| {
        a.holds.is_empty().cmp(&b.holds.is_empty()).then(requests(b).total_cmp(&requests(a)))
    });
    let mut seen = HashSet::new();
    busy.retain(|disk| seen.insert(&disk.name));
    let shown = &busy[..busy.len().min(detail.rows(6))];
    let mut latencies = Grid::new(&["latency", ">p50", ">p99", ">max", ">requests"]);
    let mut notes = Vec::new();
    for first in shown {
        for (side, disks) in sides {
            let Some(disk) = disks.iter().find(|disk| disk.name == first.name) else { continue };
            let name = format!("{}{} {side}", disk.name, if disk.holds.is_empty() { "" } else { "*" });
            let values = columns.iter().map(|column| value(disk, column));
            grid.row([name.trim_end().to_owned()].into_iter().chain(values).map(Cell::from).collect());
            notes.extend(disk.notes.iter().map(|note| format!("{}: {}", disk.name, words::disk_note(note))));
        }
        for kind in ["read", "write", "flush"].into_iter().filter(|_| detail > Detail::Summary) {
            for (side, disks) in sides {
                let Some(latency) =
                    disks.iter().find(|disk| disk.name == first.name).and_then(|disk| disk.latency.get(kind))
                else {
                    continue;
                };
                let times = [latency.p50_ms, latency.p99_ms, latency.max_ms].map(|ms| duration(ms / 1e3));
                let name = format!("{} {kind} {side}", first.name).trim_end().to_owned();
                let count = crate::units::grouped(latency.count);
                latencies.row([name].into_iter().chain(times).chain([count]).map(Cell::from).collect());
            }
        }
    }
    let mut seen = HashSet::new();
    notes.retain(|note| seen.insert(note.clone()));
    section
        .table(grid)
        .texts(shown.iter().filter_map(|disk| description(disk)).map(|text| Tone::Faint.of(text)));
    section.bullets(Tone::Warning, notes).texts(more(busy.len(), shown.len(), "device")).table(latencies);
    section.texts((shown.is_empty() && !all.is_empty()).then_some("No device had one request a second."));
}

pub fn value(disk: &Disk, column: &str) -> String {
    let Some(value) = disk.columns.get(column) else { return MISSING.into() };
    match column.split_once('_') {
        Some((kind, "await")) if disk.columns.get(&*format!("{kind}/s")) == Some(&0.0) => "-".into(),
        Some((_, "await")) => format!("{} ms", hundredths(*value)),
        _ => hundredths(*value),
    }
}

/// As fine as iostat prints, and no finer.
fn hundredths(value: f64) -> String {
    if value > 0.0 && value < 0.1 { format!("{value:.2}") } else { number(value) }
}

fn description(disk: &Disk) -> Option<String> {
    let facts = [
        disk.alias.as_ref().map(|alias| format!("is {alias}")),
        (!disk.holds.is_empty()).then(|| format!("holds the target's {}", listed(&disk.holds))),
        (!disk.lower.is_empty()).then(|| format!("lies on {}", listed(&disk.lower))),
    ];
    let facts: Vec<String> = facts.into_iter().flatten().collect();
    let star = if disk.holds.is_empty() { "" } else { "* " };
    (!facts.is_empty()).then(|| format!("{star}{} {}", disk.name, facts.join(", ")))
}
