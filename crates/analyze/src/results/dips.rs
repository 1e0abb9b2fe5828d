//! A run's dips and outages, each explained against the windows around it.

use super::selected::{SelectedRun, bounds};
use crate::budget::Measure;
use crate::causes::{self, CauseShare, Explanation, Finding, StatementChange};
use crate::server::{self, CounterChange};
use crate::throughput::Window;
use crate::{Span, stats};
use hostprof_recording::Ticks;
use serde::Serialize;

/// A dip is compared with this many windows on each side.
const SURROUNDING_WINDOWS: f64 = 20.0;
const MOST_STATEMENTS: usize = 5;
const MOST_COUNTERS: usize = 5;
/// A group's causes come from this many of its dips, taken together.
const POOLED_DIPS: usize = 50;

#[derive(Clone, Debug, Serialize)]
pub struct Dip {
    pub start_s: f64,
    pub end_s: f64,
    /// The share of the usual throughput that was lost from start to end.
    pub depth: f64,
    /// Work per second around the dip.
    pub usual: f64,
    /// Work per second in its worst window.
    pub lowest: f64,
    /// From the last success to the next, where work stopped altogether.
    pub outage_s: Option<f64>,
    /// From `end_s` until throughput was as usual. None if it never was again.
    pub recovery_s: Option<f64>,
    /// Its place in the list of groups, if it is one of a series.
    pub group: Option<usize>,
    /// What each cause's `change` is of. None where the dip was not explained.
    pub measure: Option<Measure>,
    #[serde(skip)]
    pub causes: Vec<CauseShare>,
    #[serde(skip)]
    pub findings: Vec<Finding>,
    /// Those whose time changed most, in the unit of `measure`.
    pub statements: Vec<StatementChange>,
    /// What the server counted more of than around the dip.
    pub counters: Vec<CounterChange>,
    #[serde(skip)]
    pub ticks: Vec<Ticks>,
}

/// Dips that come at a steady beat.
#[derive(Clone, Debug, Serialize)]
pub struct DipGroup {
    pub every_s: f64,
    pub count: usize,
    pub first_start_s: f64,
    pub last_start_s: f64,
    pub median_length_s: f64,
    pub median_depth: f64,
    pub counters: Vec<CounterChange>,
    pub measure: Option<Measure>,
    #[serde(skip)]
    pub causes: Vec<CauseShare>,
    #[serde(skip)]
    pub findings: Vec<Finding>,
}

impl Dip {
    pub fn seconds(&self) -> f64 {
        self.end_s - self.start_s
    }

    /// The work that was not done.
    pub fn lost(&self) -> f64 {
        self.seconds() * self.depth * self.usual
    }

    fn recovered_s(&self) -> f64 {
        self.end_s + self.recovery_s.unwrap_or(0.0)
    }
}

/// In order of time, and not yet explained.
pub(super) fn find(selected: &SelectedRun) -> Vec<Dip> {
    let Some(run) = selected.run else { return Vec::new() };
    let window_s = selected.window_s();
    let dips = selected.shortfalls.iter().filter_map(|found| {
        let windows = &selected.all_windows[found.windows.clone()];
        let (mut start_s, mut end_s) = bounds(windows);
        let lowest = windows.iter().map(Window::rate).fold(f64::MAX, f64::min);
        let first = run.outages.partition_point(|outage| outage.end_s <= start_s);
        let outages = &run.outages[first..];
        let outages = &outages[..outages.partition_point(|outage| outage.start_s < end_s)];
        // An outage knows where in its first and last windows it lies.
        if let (Some(first), Some(last)) = (outages.first(), outages.last()) {
            start_s = if (first.start_s - start_s).abs() < window_s { first.start_s } else { start_s };
            end_s = if (last.end_s - end_s).abs() < window_s { last.end_s } else { end_s };
        }
        let whole = bounds(windows);
        let lost_s = (1.0 - run.sum([whole])?.rate() / found.usual) * (whole.1 - whole.0);
        let outage_s: f64 =
            outages.iter().map(|outage| outage.end_s.min(end_s) - outage.start_s.max(start_s)).sum();
        let recovered_s = found.recovers.then(|| selected.all_windows[found.affected.end].start_s);
        Some(Dip {
            start_s,
            end_s,
            depth: (lost_s.max(outage_s) / (end_s - start_s)).min(1.0),
            usual: found.usual,
            lowest,
            outage_s: (outage_s > 0.0).then_some(outage_s),
            // The window in which an outage ends is low for that reason alone.
            recovery_s: recovered_s
                .map(|at_s| at_s - end_s)
                .map(|s| if s < 0.99 * window_s { 0.0 } else { s }),
            group: None,
            measure: None,
            causes: Vec::new(),
            findings: Vec::new(),
            statements: Vec::new(),
            counters: Vec::new(),
            ticks: selected.part([(start_s, end_s)]).ticks,
        })
    });
    dips.collect()
}

/// Gives causes to the `most` dips that lost the most work.
pub(super) fn explain(selected: &SelectedRun, dips: &mut [Dip], most: usize) {
    let window_s = selected.window_s();
    for index in by_loss(dips).into_iter().take(most) {
        dips[index].counters = surges(selected, dips, &[index], window_s);
        if let Some(explanation) = against_surroundings(selected, dips, &[index], window_s) {
            (dips[index].measure, dips[index].causes) = (Some(explanation.measure), explanation.causes);
            dips[index].findings = explanation.findings;
            let statements = explanation.statements.into_iter().flat_map(|it| it.changes);
            dips[index].statements = statements.take(MOST_STATEMENTS).collect();
        }
    }
}

/// Adds a group for the dips that repeat: all of them, or else the outages and the others apart.
pub(super) fn group(selected: &SelectedRun, dips: &mut [Dip], groups: &mut Vec<DipGroup>) {
    let window_s = selected.window_s();
    let kinds: [fn(&Dip) -> bool; 3] = [|_| true, |dip| dip.depth >= 0.7, |dip| dip.depth < 0.7];
    for is_of_kind in kinds {
        let members: Vec<usize> =
            (0..dips.len()).filter(|at| dips[*at].group.is_none() && is_of_kind(&dips[*at])).collect();
        let starts: Vec<f64> = members.iter().map(|at| dips[*at].start_s).collect();
        let Some(stats::Beat { every_s, members: on_beat }) = stats::beat(&starts, window_s) else {
            continue;
        };
        let members: Vec<usize> = on_beat.into_iter().map(|at| members[at]).collect();
        let median =
            |of: fn(&Dip) -> f64| stats::median(members.iter().map(|at| of(&dips[*at]))).unwrap_or(0.0);
        let (median_length_s, median_depth) = (median(Dip::seconds), median(|dip| dip.depth));
        // One that is far longer than the rest is an event of its own.
        let members: Vec<usize> =
            members.into_iter().filter(|at| dips[*at].seconds() <= 4.0 * median_length_s).collect();
        let sample: Vec<usize> =
            members.iter().copied().step_by(members.len().div_ceil(POOLED_DIPS)).collect();
        let explanation = against_surroundings(selected, dips, &sample, window_s);
        members.iter().for_each(|at| dips[*at].group = Some(groups.len()));
        groups.push(DipGroup {
            every_s,
            count: members.len(),
            first_start_s: dips[members[0]].start_s,
            last_start_s: dips[members[members.len() - 1]].start_s,
            median_length_s,
            median_depth,
            counters: surges(selected, dips, &sample, window_s),
            measure: explanation.as_ref().map(|explanation| explanation.measure),
            findings: explanation
                .as_ref()
                .map(|explanation| explanation.findings.clone())
                .unwrap_or_default(),
            causes: explanation.map(|explanation| explanation.causes).unwrap_or_default(),
        });
    }
}

/// The worst dips of several runs, taken together.
pub(super) fn explain_together(runs: &[SelectedRun]) -> Option<Explanation> {
    let parts = runs.iter().filter_map(|selected| {
        let dips = find(selected);
        let mut worst = by_loss(&dips);
        worst.truncate(POOLED_DIPS);
        worst.sort_unstable();
        around_and_inside(selected, &dips, &worst, selected.window_s())
    });
    let (around, inside): (Vec<_>, Vec<_>) = parts.unzip();
    causes::explain(&around, &inside)
}

/// The places of the dips, the one that lost the most work first.
fn by_loss(dips: &[Dip]) -> Vec<usize> {
    let mut places: Vec<usize> = (0..dips.len()).collect();
    places.sort_by(|a, b| dips[*b].lost().total_cmp(&dips[*a].lost()));
    places
}

fn against_surroundings(
    selected: &SelectedRun,
    dips: &[Dip],
    chosen: &[usize],
    window_s: f64,
) -> Option<Explanation> {
    let (around, inside) = around_and_inside(selected, dips, chosen, window_s)?;
    causes::explain(&[around], &[inside])
}

fn surges(selected: &SelectedRun, dips: &[Dip], chosen: &[usize], window_s: f64) -> Vec<CounterChange> {
    let spans = around_and_inside(selected, dips, chosen, window_s);
    let mut surges = spans.map_or(Vec::new(), |(around, inside)| server::surges(&[around], &[inside]));
    surges.truncate(MOST_COUNTERS);
    surges
}

fn around_and_inside<'a>(
    selected: &SelectedRun<'a>,
    dips: &[Dip],
    chosen: &[usize],
    window_s: f64,
) -> Option<(Span<'a>, Span<'a>)> {
    let inside = selected.part(chosen.iter().map(|at| (dips[*at].start_s, dips[*at].end_s)));
    let reach_s = SURROUNDING_WINDOWS * window_s;
    // The windows that touch a dip hold some of it, so they serve only where there are no others.
    let around = [window_s, 0.0].into_iter().map(|gap_s| {
        selected.part(chosen.iter().flat_map(|&at| {
            let dip = &dips[at];
            let earliest_s =
                at.checked_sub(1).map_or(f64::MIN, |earlier| dips[earlier].recovered_s() + gap_s);
            let latest_s = dips.get(at + 1).map_or(f64::MAX, |later| later.start_s - gap_s);
            let back_s = dip.recovered_s() + gap_s;
            let latest_s = if dip.recovery_s.is_some() { latest_s } else { back_s };
            let spans = [
                ((dip.start_s - reach_s).max(earliest_s), dip.start_s - gap_s),
                (back_s, (back_s + reach_s).min(latest_s)),
            ];
            spans.into_iter().filter(move |(from_s, to_s)| to_s - from_s > window_s / 2.0)
        }))
    });
    let around =
        around.into_iter().find(|span| !span.ticks.is_empty()).filter(|_| !inside.ticks.is_empty())?;
    Some((around, inside))
}
