//! One run as several hosts saw it.

use super::{Detail, answer, breaks, figures, more};
use crate::page::{Cell, Grid, Page, Tone, cells};
use crate::units::{clock, counted, duration, number, percent, rate_unit, short_unit};
use crate::words;
use hostprof_analyze::results::{Hosts, SharedDip, Track};
use hostprof_analyze::threads::Class;

/// As many values as a track's line has room for.
pub const TRACK_STEPS: usize = 36;

pub fn hosts(report: &Hosts, detail: Detail) -> Page {
    let mut page = Page::default();
    let range = format!("{} to {} of {}", clock(report.from_s), clock(report.to_s), report.led_by);
    let load = report.throughput.as_ref();
    let head = page.untitled();
    head.text(Tone::Strong.of(format!("{}, from {range}", counted(report.hosts.len(), "recording"))))
        .texts(load.map(|load| format!("{}: {} {}", load.name, number(load.mean), rate_unit(&load.unit))));
    head.text(Tone::Strong.of(answer::hosts(report)));
    breaks::add_others(head, &report.broken, detail);

    let per_op = format!(">CPU per {}", load.map(|load| short_unit(&load.unit)).unwrap_or_default());
    let mut grid = Grid::new(&["", "target", &per_op, "threads, on average"]);
    for host in &report.hosts {
        let mut classes: Vec<_> = host
            .threads
            .iter()
            .filter(|(class, threads)| **class != Class::Idle && **threads >= 0.01)
            .collect();
        classes.sort_by(|a, b| b.1.total_cmp(a.1));
        let classes = classes
            .iter()
            .take(detail.rows(3))
            .map(|(class, threads)| format!("{} {}", class.name(), number(**threads)));
        let (target, cpu) =
            (host.target.clone().unwrap_or_default(), host.cpu_per_op_s.map(duration).unwrap_or_default());
        grid.row(cells![Tone::Strong.of(&host.file), target, cpu, classes.collect::<Vec<_>>().join(", ")]);
    }
    page.untitled().table(grid);
    add_dips(&mut page, &report.dips, detail);
    page.section("Warnings").bullets(Tone::Warning, words::warnings(&report.warnings));

    let mut grid = Grid::new(&["", ">mean", ""]);
    for host in &report.hosts {
        grid.row(cells![Tone::Strong.of(&host.file)]);
        for track in host.tracks.iter().take(detail.rows(10)) {
            let top = track.values.iter().flatten().copied().fold(0.0, f64::max);
            grid.row(cells![
                &track.label,
                figures::with_unit(track.mean, &track_unit(track)),
                Cell::sparkline(&track.values, top)
            ]);
        }
    }
    let clocks =
        "The recordings are lined up by their hosts' wall clocks, so they agree as well as those do.";
    page.section(format!("On one time axis, {} to a mark", clock(report.step_s)))
        .table(grid)
        .text(Tone::Faint.of(clocks));
    page
}

fn add_dips(page: &mut Page, dips: &[SharedDip], detail: Detail) {
    let mut shown: Vec<&SharedDip> = dips.iter().collect();
    shown.sort_by(|a, b| b.dip.lost().total_cmp(&a.dip.lost()));
    shown.truncate(detail.rows(8));
    shown.sort_by(|a, b| a.dip.start_s.total_cmp(&b.dip.start_s));
    let mut grid = Grid::new(&[">at", ">length", ">depth"]);
    for SharedDip { dip, hosts } in &shown {
        let row = grid.row(cells![clock(dip.start_s), clock(dip.seconds()), percent(dip.depth)]);
        for host in hosts {
            let (threads, cause) = (number(host.cause.change), host.cause.cause.name());
            let evidence = host
                .cause
                .evidence
                .first()
                .map(|it| format!(": {}", words::evidence(it)))
                .unwrap_or_default();
            row.detail(format!("{}: {threads} more threads held up by {cause}{evidence}", host.file));
        }
    }
    page.section(counted(dips.len(), "dip")).table(grid).texts(more(dips.len(), shown.len(), "dip"));
}

pub(crate) fn track_unit(track: &Track) -> String {
    if track.key == Track::THROUGHPUT { rate_unit(&track.unit) } else { track.unit.clone() }
}
