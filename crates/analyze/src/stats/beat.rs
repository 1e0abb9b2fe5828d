//! Finds the events that come at a steady beat, among others that do not.

use std::collections::BTreeSet;

/// The gaps that are tried as the period reach over up to this many events.
const MOST_STRIDE: usize = 3;
const TRIED_PER_STRIDE: usize = 20;
/// With events off the beat, this many gaps and this share of all gaps must be on it.
const LEAST_GAPS: usize = 4;
const LEAST_SHARE: f64 = 0.6;

#[derive(Clone, Debug, PartialEq)]
pub struct Beat {
    pub every_s: f64,
    /// The places of the events that are on it, in order.
    pub members: Vec<usize>,
}

/// Two events that are one beat apart, or two.
struct Gap {
    events: [usize; 2],
    beats: f64,
}

/// `starts` are in order, and known to within `window_s`. A beat may be skipped.
pub fn beat(starts: &[f64], window_s: f64) -> Option<Beat> {
    let step = starts.len().div_ceil(TRIED_PER_STRIDE).max(1);
    let spans = (1..=MOST_STRIDE).flat_map(|stride| starts.windows(stride + 1).step_by(step));
    let periods = spans.map(|span| span[span.len() - 1] - span[0]).filter(|period| *period >= 3.0 * window_s);
    let score = |gaps: &[Gap]| gaps.iter().map(|gap| gap.beats.recip()).sum::<f64>();
    let gaps =
        periods.map(|period| gaps(starts, period, window_s)).max_by(|a, b| score(a).total_cmp(&score(b)))?;
    let (on_beat, all) = (gaps.len(), starts.len() - 1);
    let is_steady =
        (on_beat == all && all >= 2) || (on_beat >= LEAST_GAPS && on_beat as f64 >= LEAST_SHARE * all as f64);
    let single_beats = gaps.iter().filter(|gap| gap.beats == 1.0).count();
    let seconds: f64 = gaps.iter().map(|gap| starts[gap.events[1]] - starts[gap.events[0]]).sum();
    (is_steady && single_beats * 3 >= on_beat * 2).then(|| Beat {
        every_s: seconds / gaps.iter().map(|gap| gap.beats).sum::<f64>(),
        members: Vec::from_iter(gaps.iter().flat_map(|gap| gap.events).collect::<BTreeSet<_>>()),
    })
}

/// Goes from each event to the one a period later, past those between.
fn gaps(starts: &[f64], period: f64, window_s: f64) -> Vec<Gap> {
    let slack = (0.1 * period).max(1.01 * window_s);
    let nearest = |due: f64| {
        let after = starts.partition_point(|start| *start < due);
        let around = after.saturating_sub(1)..starts.len().min(after + 1);
        let miss = |at: &usize| (starts[*at] - due).abs();
        around.filter(|at| miss(at) <= slack).min_by(|a, b| miss(a).total_cmp(&miss(b)))
    };
    let (mut gaps, mut at) = (Vec::new(), 0);
    while at < starts.len() {
        let gap = [1.0, 2.0]
            .into_iter()
            .find_map(|beats| Some(Gap { events: [at, nearest(starts[at] + beats * period)?], beats }));
        at = gap.as_ref().map_or(0, |gap| gap.events[1]).max(at + 1);
        gaps.extend(gap);
    }
    gaps
}

#[cfg(test)]
mod tests {
    use super::*;
    use fastrand::Rng;

    #[test]
    fn repeats_have_a_period() {
        let period = |starts: &[f64]| beat(starts, 1.0).map(|beat| beat.every_s.round());
        assert_eq!(period(&[10.0, 70.0, 131.0, 250.0, 310.0]), Some(60.0));
        assert_eq!(period(&[10.0, 25.0, 131.0, 170.0]), None);
        assert_eq!(period(&[10.0, 70.0]), None);
        assert_eq!(period(&[]), None);
    }

    #[test]
    fn strays_do_not_hide_a_beat() {
        let mut random = Rng::with_seed(1);
        for _ in 0..200 {
            let period = f64::from(random.u8(20..));
            let mut starts: Vec<f64> = (1..=10).map(|beat| f64::from(beat) * period).collect();
            starts.extend((0..3).map(|_| (f64::from(random.u8(0..11)) + 0.2 + 0.6 * random.f64()) * period));
            starts.sort_by(f64::total_cmp);
            let found = beat(&starts, 1.0).unwrap();
            assert!((found.every_s - period).abs() < 0.02 * period && found.members.len() >= 9, "{starts:?}");
        }
    }

    #[test]
    fn random_events_seldom_have_a_beat() {
        let mut random = Rng::with_seed(2);
        for count in [6, 12, 40] {
            let has_beat = |_: &usize| {
                let mut starts: Vec<f64> = (0..count).map(|_| random.f64() * 3000.0).collect();
                starts.sort_by(f64::total_cmp);
                beat(&starts, 1.0).is_some()
            };
            let found = (0..200).filter(has_beat).count();
            assert!(found <= 10, "{found} of 200 series of {count}");
        }
    }
}
