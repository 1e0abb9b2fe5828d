//! Merges the windows of a long run into fewer steps, except around its dips.

use hostprof_analyze::results::Dip;
use std::ops::Range;

/// This many windows on each side of a dip keep their own steps.
const AROUND_DIP: usize = 5;
/// A shorter pause between two windows is no hole.
const SLACK_S: f64 = 0.001;

pub struct Steps {
    /// The windows of each step. A hole between two windows is a step with none.
    pub windows: Vec<Range<usize>>,
    /// One more than there are steps.
    pub edges: Vec<f64>,
    seconds: Vec<f64>,
}

impl Steps {
    /// `spans` are the windows' starts and ends, in order. There are about `most` steps at most.
    pub fn new(spans: &[(f64, f64)], dips: &[Dip], most: usize) -> Self {
        let mut is_kept = vec![spans.len() <= most; spans.len()];
        let mut room = most / 2;
        let mut worst: Vec<&Dip> = dips.iter().collect();
        worst.sort_by(|a, b| b.lost().total_cmp(&a.lost()));
        for dip in worst {
            let first = spans.partition_point(|span| span.1 <= dip.start_s).saturating_sub(AROUND_DIP);
            let end =
                (spans.partition_point(|span| span.0 < dip.end_s) + AROUND_DIP).clamp(first, spans.len());
            if let Some(left) = room.checked_sub(end - first) {
                room = left;
                is_kept[first..end].fill(true);
            }
        }
        let merged = spans.len().div_ceil((most / 2 + room).max(1));
        let seconds = spans.iter().map(|(start, end)| end - start).collect();
        let mut steps =
            Self { windows: Vec::new(), edges: Vec::from_iter(spans.first().map(|span| span.0)), seconds };
        for (number, &(start, end)) in spans.iter().enumerate() {
            let reached = steps.edges[steps.windows.len()];
            if start > reached + SLACK_S {
                steps.windows.push(number..number);
                steps.edges.push(start);
            }
            let has_room =
                |last: &&mut Range<usize>| (1..merged).contains(&last.len()) && !is_kept[last.start];
            match steps.windows.last_mut().filter(has_room).filter(|_| !is_kept[number]) {
                Some(last) => {
                    last.end += 1;
                    steps.edges.pop();
                }
                None => steps.windows.push(number..number + 1),
            }
            steps.edges.push(end.max(reached));
        }
        steps
    }

    /// The most windows that one step holds.
    pub fn longest(&self) -> usize {
        self.windows.iter().map(Range::len).max().unwrap_or(0)
    }

    /// Each step's mean over the time in which there is a value.
    pub fn means(&self, value: impl Fn(usize) -> Option<f64>) -> Vec<Option<f64>> {
        let mean = |windows: &Range<usize>| {
            let known = windows.clone().filter_map(|window| Some((value(window)?, self.seconds[window])));
            let (sum, seconds) = known.fold((0.0, 0.0), |sums, (value, s)| (sums.0 + value * s, sums.1 + s));
            (seconds > 0.0).then(|| sum / seconds)
        };
        self.windows.iter().map(mean).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn steps_keep_totals_and_holes() {
        let mut random = fastrand::Rng::with_seed(2);
        for _ in 0..200 {
            let mut at = 0.0;
            let mut span = |_| {
                let start = at + f64::from(random.u8(..50) == 0);
                at = start + 0.5 + random.f64();
                (start, at)
            };
            let spans: Vec<(f64, f64)> = (0..500).map(&mut span).collect();
            let steps = Steps::new(&spans, &[], random.usize(1..700));
            let means = steps.means(|window| Some(window as f64));
            let drawn = means
                .iter()
                .zip(steps.edges.windows(2))
                .map(|(mean, edges)| mean.unwrap_or(0.0) * (edges[1] - edges[0]));
            let total = spans.iter().enumerate().map(|(window, (start, end))| window as f64 * (end - start));
            assert!((drawn.sum::<f64>() - total.sum::<f64>()).abs() < 1e-6);
        }
    }
}
