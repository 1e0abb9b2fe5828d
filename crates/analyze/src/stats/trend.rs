//! Finds the cliffs and decays of a series: changes of level that are far beyond its noise.

use super::estimate::long_run_variance;
use super::{lag_one, mean, squares};
use std::ops::Range;

const LEAST_WINDOWS: usize = 8;
/// Anything shorter is a blip, and no level.
const SHORTEST_PIECE: usize = 4;
const MOST_PIECES: usize = 3;
/// A level that moves by less than this share of the mean is taken to wander.
const LEAST_MOVE: f64 = 0.1;
/// Each piece must explain this many times the long-run variance of what remains. Noise that
/// wanders slowly resembles a trend, so this is far more than an F-test would ask.
const CLEAR: f64 = 100.0;
/// A further piece must raise that figure this many times.
const CLEARER: f64 = 1.5;

/// A straight line through consecutive windows.
#[derive(Clone, Debug, PartialEq)]
pub struct Piece {
    pub windows: Range<usize>,
    /// The line's value at its first window, and at its last.
    pub first: f64,
    pub last: f64,
}

/// The level moves between two windows: neighbours for a step, and far apart for a drift.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Move {
    pub windows: [usize; 2],
    pub from: f64,
    pub to: f64,
}

/// Up to three lines that follow a series.
#[derive(Clone, Debug)]
pub struct Trend(Vec<Piece>);

impl Trend {
    /// None if one level describes the series about as well.
    pub fn of(values: &[f64]) -> Option<Self> {
        if values.len() < LEAST_WINDOWS {
            return None;
        }
        let (sums, total) = (Sums::of(values), squares(values));
        let mut edges = vec![0, values.len()];
        let mut best = None;
        let mut best_score = CLEAR;
        for pieces in 1..=MOST_PIECES.min(values.len() / SHORTEST_PIECE) {
            if pieces > 1 && sums.add_edge(&mut edges).is_none() {
                break;
            }
            let trend = Self(edges.windows(2).map(|pair| sums.line(pair[0]..pair[1])).collect());
            let residuals = trend.residuals(values);
            let freedom = 1.0 - (3 * pieces - 1) as f64 / values.len() as f64;
            let noise = (long_run_variance(&residuals) / freedom).max(total * 1e-9);
            // Where what remains wanders too, the trend may be more of the same.
            let doubt = 1.0 + 2.0 * lag_one(&residuals).max(0.0).powi(2);
            let score = (total - squares(&residuals)) / noise / doubt / pieces as f64;
            if score > best_score && !trend.moves(sums.centre).is_empty() {
                (best, best_score) = (Some(trend), CLEARER * score);
            }
        }
        best
    }

    /// Each value less the trend.
    pub fn residuals(&self, values: &[f64]) -> Vec<f64> {
        let fitted = self.0.iter().flat_map(|piece| {
            let slope = (piece.last - piece.first) / (piece.windows.len() - 1) as f64;
            (0..piece.windows.len()).map(move |at| piece.first + slope * at as f64)
        });
        values.iter().zip(fitted).map(|(value, fitted)| value - fitted).collect()
    }

    /// The steps and drifts that are large beside `level`, in order. Those that follow each other in
    /// one direction are one.
    pub fn moves(&self, level: f64) -> Vec<Move> {
        let ends = |piece: &Piece| [(piece.windows.start, piece.first), (piece.windows.end - 1, piece.last)];
        let corners: Vec<_> = self.0.iter().flat_map(ends).collect();
        let mut moves = Vec::<Move>::new();
        for pair in
            corners.windows(2).filter(|pair| (pair[1].1 - pair[0].1).abs() >= LEAST_MOVE / 2.0 * level)
        {
            let next = Move { windows: [pair[0].0, pair[1].0], from: pair[0].1, to: pair[1].1 };
            let goes_on = |last: &&mut Move| {
                let small = |it: &Move| it.size() < next.size().max(last.size()) / 4.0;
                let steep = if last.size() > next.size() { **last } else { next };
                // The noise beside a cliff does not make it a slope.
                let is_cliff = steep.is_step() && (small(last) || small(&next));
                next.windows[0] <= last.windows[1] + 1
                    && (last.to > last.from) == (next.to > next.from)
                    && !is_cliff
            };
            match moves.last_mut().filter(goes_on) {
                Some(last) => (last.windows[1], last.to) = (next.windows[1], next.to),
                None => moves.push(next),
            }
        }
        let largest = moves.iter().map(Move::size).fold(0.0, f64::max);
        moves.retain(|it| it.size() >= (LEAST_MOVE * level).max(largest / 4.0));
        moves
    }
}

impl Move {
    pub fn is_step(&self) -> bool {
        self.windows[1] - self.windows[0] == 1
    }

    pub fn size(&self) -> f64 {
        (self.to - self.from).abs()
    }
}

/// Running sums, from which the least-squares line through any range follows at once.
struct Sums {
    centre: f64,
    /// Of the values less `centre`, and of those times their places.
    running: Vec<(f64, f64)>,
}

impl Sums {
    fn of(values: &[f64]) -> Self {
        let centre = mean(values);
        let running = values.iter().enumerate().scan((0.0, 0.0), |sums, (at, value)| {
            *sums = (sums.0 + value - centre, sums.1 + at as f64 * (value - centre));
            Some(*sums)
        });
        Self { centre, running: [(0.0, 0.0)].into_iter().chain(running).collect() }
    }

    /// The line's mean and slope, and the sum of squares that it explains.
    fn fit(&self, Range { start, end }: Range<usize>) -> (f64, f64, f64) {
        let count = (end - start) as f64;
        let sum = self.running[end].0 - self.running[start].0;
        let moment = self.running[end].1 - self.running[start].1 - sum * (start + end - 1) as f64 / 2.0;
        let slope = moment / (count * (count * count - 1.0) / 12.0);
        (sum / count, slope, sum * sum / count + slope * moment)
    }

    fn line(&self, windows: Range<usize>) -> Piece {
        let (mean, slope, _) = self.fit(windows.clone());
        let rise = slope * (windows.len() - 1) as f64 / 2.0;
        Piece { windows, first: self.centre + mean - rise, last: self.centre + mean + rise }
    }

    /// The best place at which to split a range, and what that gains.
    fn split(&self, start: usize, end: usize) -> Option<(usize, f64)> {
        let whole = self.fit(start..end).2;
        let places = start + SHORTEST_PIECE..=end.checked_sub(SHORTEST_PIECE)?;
        let gains = places.map(|at| (at, self.fit(start..at).2 + self.fit(at..end).2 - whole));
        gains.max_by(|a, b| a.1.total_cmp(&b.1))
    }

    /// Splits the piece that gains most, and then moves each edge to its best place between the others.
    fn add_edge(&self, edges: &mut Vec<usize>) -> Option<()> {
        let splits = edges.windows(2).filter_map(|pair| self.split(pair[0], pair[1]));
        let (edge, _) = splits.max_by(|a, b| a.1.total_cmp(&b.1))?;
        edges.insert(edges.partition_point(|at| *at < edge), edge);
        for at in (1..edges.len() - 1).chain(1..edges.len() - 1) {
            edges[at] = self.split(edges[at - 1], edges[at + 1])?.0;
        }
        Some(())
    }
}

#[cfg(test)]
mod tests {
    use super::super::simulate::noisy;
    use super::*;
    use fastrand::Rng;

    fn moves(seed: u64, length: usize, spread: f64, shape: impl Fn(f64) -> f64) -> Vec<Move> {
        let noise = noisy(&mut Rng::with_seed(seed), length, 0.3, spread).into_iter().enumerate();
        let values: Vec<f64> = noise.map(|(at, value)| value * shape(at as f64 / length as f64)).collect();
        Trend::of(&values).map_or(Vec::new(), |trend| trend.moves(mean(&values)))
    }

    #[test]
    fn a_cliff_is_one_step_where_it_was_put() {
        for (seed, length) in (0..60).zip([20, 60, 600].into_iter().cycle()) {
            let found = moves(seed, length, 0.03, |time| if time < 0.5 { 1.0 } else { 0.3 });
            assert_eq!(Vec::from_iter(found.iter().map(|it| it.windows)), [[length / 2 - 1, length / 2]]);
        }
    }

    #[test]
    fn a_decay_is_one_drift() {
        for seed in 0..40 {
            let found = moves(seed, 120, 0.04, |time| 1.0 - time / 2.0);
            assert!(matches!(found[..], [it] if !it.is_step() && (it.to - 500.0).abs() < 50.0), "{found:?}");
        }
    }

    #[test]
    fn noise_has_no_trend() {
        assert!((0..200).all(|seed| moves(seed, 60, 0.1, |_| 1.0).is_empty()));
        assert!(Trend::of(&[5.0; 40]).is_none() && Trend::of(&[0.0; 40]).is_none());
    }
}
