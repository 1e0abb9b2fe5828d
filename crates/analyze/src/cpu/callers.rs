//! Finds the deepest functions that hold most of a change in CPU time.

use super::part::{CpuPart, Sums};
use super::samples::{Path, Samples};
use std::collections::BTreeMap;

const MOST_CALLERS: usize = 3;
/// A function stands for its callers if it holds this much of their change.
const MOST_OF_IT: f64 = 2.0 / 3.0;
/// A function with less than this share of the first one's change goes unmentioned.
const LEAST_SHARE: f64 = 0.15;

/// No sample counts under two of them. `direction` is 1 for what grew, and −1 for what shrank.
pub fn deepest(sides: [&Samples; 2], direction: f64) -> Vec<CpuPart<String>> {
    let mut paths = sides.map(|side| Vec::from_iter(&side.paths));
    let whole = (sides[1].total - sides[0].total) * direction;
    let mut found = Vec::<CpuPart<String>>::new();
    while found.len() < MOST_CALLERS {
        let mut moved = functions(&paths, sides);
        moved.retain(|(part, _)| part.change * direction > 0.0 && part.stands_out && part.is_sure());
        let largest = moved.iter().map(|(part, _)| part.change.abs()).fold(0.0, f64::max);
        // A function that took the place of another has grown by more than the whole.
        let most = MOST_OF_IT * if whole > 0.0 { largest.min(whole) } else { largest };
        let least = found.first().map_or(0.0, |first| first.change.abs() * LEAST_SHARE).max(most);
        let large = moved.into_iter().filter(|(part, _)| part.change.abs() >= least);
        let Some((part, _)) = large.max_by(|one, other| one.1.total_cmp(&other.1)) else { break };
        for side in &mut paths {
            side.retain(|path| !path.callers.iter().any(|caller| *caller == part.name));
        }
        found.push(part);
    }
    found
}

/// Each function with all that it calls, and its mean depth in the stack.
fn functions(paths: &[Vec<&Path>; 2], sides: [&Samples; 2]) -> Vec<(CpuPart<String>, f64)> {
    let mut functions = BTreeMap::<&str, (Sums, f64)>::new();
    for (side, path) in (0..2).flat_map(|side| paths[side].iter().map(move |path| (side, path))) {
        for (depth, caller) in path.callers.iter().enumerate() {
            // A recursive function counts once.
            if !path.callers[..depth].contains(caller) {
                let (sums, depths) = functions.entry(caller).or_default();
                sums.amounts[side] += path.amount;
                sums.in_background += if path.is_background { path.amount } else { 0.0 };
                *depths += depth as f64 * path.amount;
            }
        }
    }
    let part = |(name, (sums, depths)): (&str, (Sums, f64))| {
        (CpuPart::of(name.into(), sums, sides), depths / (sums.amounts[0] + sums.amounts[1]))
    };
    functions.into_iter().map(part).collect()
}
