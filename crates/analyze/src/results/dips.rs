//! A trial's dips and outages, each explained against the windows around it.

use super::stats;
use super::trial::{Trial, rates, span};
use crate::causes::{self, CauseShare, Explanation, Measure};
use crate::throughput::Window;
use hostprof_recording::Ticks;
use serde::Serialize;

/// A dip is compared with this many windows on each side.
const SURROUNDING_WINDOWS: f64 = 20.0;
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
    pub causes: Vec<CauseShare>,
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
    pub measure: Option<Measure>,
    pub causes: Vec<CauseShare>,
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
        self.end_s + self.recovery_s.unwrap_or(f64::INFINITY)
    }
}

pub(super) fn window_seconds(trial: &Trial) -> f64 {
    stats::median(trial.windows.iter().map(Window::seconds)).unwrap_or(1.0)
}

/// In order of time, and not yet explained.
pub(super) fn find(trial: &Trial) -> Vec<Dip> {
    let Some(run) = trial.run else { return Vec::new() };
    let window_s = window_seconds(trial);
    let dips = stats::find_dips(&rates(trial.windows), window_s).into_iter().filter_map(|found| {
        let windows = &trial.windows[found.windows];
        let (mut start_s, mut end_s) = span(windows);
        let lowest = windows.iter().map(Window::rate).fold(f64::MAX, f64::min);
        // Clients join during a run's first window and leave during its last.
        let is_last = windows.len() == 1 && end_s >= run.end_s;
        let is_first = start_s <= run.start_s;
        let is_edge = ((is_first || is_last) && lowest > 0.0)
            || (is_first && windows.iter().skip(1).all(|it| it.ops > 0.0));
        let first = run.outages.partition_point(|outage| outage.end_s <= start_s);
        let outages = &run.outages[first..];
        let outages = &outages[..outages.partition_point(|outage| outage.start_s < end_s)];
        // An outage knows where in its first and last windows it lies.
        if let (Some(first), Some(last)) = (outages.first(), outages.last()) {
            start_s = if (first.start_s - start_s).abs() < window_s { first.start_s } else { start_s };
            end_s = if (last.end_s - end_s).abs() < window_s { last.end_s } else { end_s };
        }
        let whole = span(windows);
        let lost_s = (1.0 - run.sum([whole])?.rate() / found.usual) * (whole.1 - whole.0);
        let outage_s: f64 =
            outages.iter().map(|outage| outage.end_s.min(end_s) - outage.start_s.max(start_s)).sum();
        let recovered_s = found.recovered.map(|window| trial.windows[window].start_s);
        (!is_edge).then(|| Dip {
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
            ticks: trial.part([(start_s, end_s)]).ticks,
        })
    });
    dips.collect()
}

/// Gives causes to the `most` dips that lost the most work.
pub(super) fn explain(trial: &Trial, dips: &mut [Dip], most: usize) {
    let window_s = window_seconds(trial);
    let mut by_loss: Vec<usize> = (0..dips.len()).collect();
    by_loss.sort_by(|a, b| dips[*b].lost().total_cmp(&dips[*a].lost()));
    for index in by_loss.into_iter().take(most) {
        if let Some(explanation) = against_surroundings(trial, dips, &[index], window_s) {
            (dips[index].measure, dips[index].causes) = (Some(explanation.measure), explanation.causes);
        }
    }
}

/// Adds a group for the dips that repeat: all of them, or else the outages and the others apart.
pub(super) fn group(trial: &Trial, dips: &mut [Dip], groups: &mut Vec<DipGroup>) {
    let window_s = window_seconds(trial);
    let kinds: [fn(&Dip) -> bool; 3] = [|_| true, |dip| dip.depth >= 0.7, |dip| dip.depth < 0.7];
    for is_of_kind in kinds {
        let members: Vec<usize> =
            (0..dips.len()).filter(|at| dips[*at].group.is_none() && is_of_kind(&dips[*at])).collect();
        let starts: Vec<f64> = members.iter().map(|at| dips[*at].start_s).collect();
        let Some(every_s) = stats::period(&starts, window_s) else { continue };
        let median =
            |of: fn(&Dip) -> f64| stats::median(members.iter().map(|at| of(&dips[*at]))).unwrap_or(0.0);
        let (median_length_s, median_depth) = (median(Dip::seconds), median(|dip| dip.depth));
        // One that is far longer than the rest is an event of its own.
        let members: Vec<usize> =
            members.into_iter().filter(|at| dips[*at].seconds() <= 4.0 * median_length_s).collect();
        let sample: Vec<usize> =
            members.iter().copied().step_by(members.len().div_ceil(POOLED_DIPS)).collect();
        let explanation = against_surroundings(trial, dips, &sample, window_s);
        members.iter().for_each(|at| dips[*at].group = Some(groups.len()));
        groups.push(DipGroup {
            every_s,
            count: members.len(),
            first_start_s: dips[members[0]].start_s,
            last_start_s: dips[members[members.len() - 1]].start_s,
            median_length_s,
            median_depth,
            measure: explanation.as_ref().map(|explanation| explanation.measure),
            causes: explanation.map(|explanation| explanation.causes).unwrap_or_default(),
        });
    }
}

fn against_surroundings(trial: &Trial, dips: &[Dip], chosen: &[usize], window_s: f64) -> Option<Explanation> {
    let inside = trial.part(chosen.iter().map(|at| (dips[*at].start_s, dips[*at].end_s)));
    let reach_s = SURROUNDING_WINDOWS * window_s;
    // The windows that touch a dip hold some of it, so they serve only where there are no others.
    let around = [window_s, 0.0].into_iter().map(|gap_s| {
        trial.part(chosen.iter().flat_map(|&at| {
            let dip = &dips[at];
            let earliest_s =
                at.checked_sub(1).map_or(f64::MIN, |earlier| dips[earlier].recovered_s() + gap_s);
            let latest_s = dips.get(at + 1).map_or(f64::MAX, |later| later.start_s - gap_s);
            let back_s = dip.recovered_s() + gap_s;
            let spans = [
                ((dip.start_s - reach_s).max(earliest_s), dip.start_s - gap_s),
                (back_s, (back_s + reach_s).min(latest_s)),
            ];
            spans.into_iter().filter(move |(from_s, to_s)| to_s - from_s > window_s / 2.0)
        }))
    });
    let around =
        around.into_iter().find(|stretch| !stretch.ticks.is_empty()).filter(|_| !inside.ticks.is_empty())?;
    causes::explain(&[around], &[inside])
}
