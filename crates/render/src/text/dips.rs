//! Dips and outages, one by one or in groups.

use super::{Detail, answer, more, server};
use crate::page::{Grid, Row, Section, Tone, cells};
use crate::units::{clock, clock_among, counted, percent};
use crate::words;
use hostprof_analyze::causes::CauseShare;
use hostprof_analyze::results::{Dip, DipGroup};
use hostprof_analyze::server::CounterChange;

/// This many of the worst dips get their evidence.
const WITH_EVIDENCE: usize = 3;

pub fn add(section: &mut Section, dips: &[Dip], groups: &[DipGroup], unit: Option<&str>, detail: Detail) {
    let mut grid = Grid::new(&[">at", ">length", ">depth", ">recovery", "causes"]);
    for group in groups {
        let at = format!("every {}", clock(group.every_s));
        let (length, depth) = (clock(group.median_length_s), percent(group.median_depth));
        let row = grid.row(cells![at, length, depth, "", leading(&group.causes)]);
        let (first, last) = (clock(group.first_start_s), clock(group.last_start_s));
        row.detail(format!(
            "{} from {first} to {last}; length and depth are medians",
            counted(group.count, "dip")
        ));
        row.detail(answer::dip_group(group, unit));
        add_evidence(row, &group.causes, detail);
        add_surges(row, &group.counters);
    }
    let mut single: Vec<&Dip> =
        dips.iter().filter(|dip| dip.group.is_none() || detail == Detail::Full).collect();
    let all = single.len();
    single.sort_by(|a, b| b.lost().total_cmp(&a.lost()));
    let mut shown: Vec<_> = single.into_iter().take(detail.rows(8)).enumerate().collect();
    shown.sort_by(|(_, a), (_, b)| a.start_s.total_cmp(&b.start_s));
    let latest_s = shown.last().map_or(0.0, |(_, dip)| dip.start_s);
    for (rank, dip) in &shown {
        let at = clock_among(dip.start_s, latest_s);
        let depth = match dip.outage_s {
            Some(seconds) if seconds >= 0.95 * dip.seconds() => Tone::Bad.of("outage"),
            _ => percent(dip.depth).into(),
        };
        let recovery = match dip.recovery_s {
            None => "never".into(),
            Some(0.0) => "at once".into(),
            Some(seconds) => clock(seconds),
        };
        let row = grid.row(cells![at, clock(dip.seconds()), depth, recovery, leading(&dip.causes)]);
        if let Some(seconds) = dip.outage_s.filter(|seconds| *seconds < 0.95 * dip.seconds()) {
            row.detail(format!("no work at all for {} of it", clock(seconds)));
        }
        if *rank < detail.rows(WITH_EVIDENCE) {
            dip.measure.inspect(|_| _ = row.detail(answer::dip(dip, unit)));
            add_evidence(row, &dip.causes, detail);
            add_surges(row, &dip.counters);
        }
    }
    section.table(grid).texts(more(all, shown.len(), "dip"));
}

/// Such as `lock 82%, fsync 15%`.
fn leading(causes: &[CauseShare]) -> String {
    let shares = causes.iter().filter_map(|cause| Some((cause.cause, cause.share_of_growth?)));
    let large = shares.enumerate().take(3).filter(|(rank, (_, share))| *rank == 0 || *share >= 0.15);
    let named = large.map(|(_, (cause, share))| format!("{} {}", cause.name(), percent(share)));
    named.collect::<Vec<_>>().join(", ")
}

fn add_surges(row: &mut Row, counters: &[CounterChange]) {
    if let Some(sentence) = server::surges(counters) {
        row.detail(sentence);
    }
}

fn add_evidence(row: &mut Row, causes: &[CauseShare], detail: Detail) {
    for evidence in causes.iter().take(1).flat_map(|cause| &cause.evidence).take(detail.rows(1)) {
        row.detail(words::evidence(evidence));
    }
}
