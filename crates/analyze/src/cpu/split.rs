//! Splits CPU time, or its change, by activity and by caller.

use super::callers;
use super::part::{CpuPart, Sums};
use super::samples::Samples;
use hostprof_known::activities::Activity;
use serde::Serialize;
use std::collections::BTreeMap;

/// Of all the target's threads, in the unit of the explanation's measure. What lies within sampling
/// error is left out.
#[derive(Clone, Debug, Default, Serialize)]
pub struct CpuSplit {
    /// All the CPU time that was spent on work. 0 in the breakdown of one run.
    pub before: f64,
    pub after: f64,
    /// Of both sides together.
    pub samples: u64,
    /// The largest growth first, and the largest fall last.
    pub activities: Vec<CpuPart<Activity>>,
    /// The deepest functions that hold most of the change. Empty in the breakdown of one run.
    pub callers: Vec<CpuPart<String>>,
}

impl CpuSplit {
    /// `direction` is 1 to look for callers that grew, and −1 for those that shrank.
    pub(crate) fn of(before: &Samples, after: &Samples, direction: f64) -> Self {
        let sides = [before, after];
        let mut sums = BTreeMap::<Activity, Sums>::new();
        for (side, path) in (0..2).flat_map(|side| sides[side].paths.iter().map(move |path| (side, path))) {
            let Some(sums) = path.activity.map(|activity| sums.entry(activity).or_default()) else {
                continue;
            };
            sums.amounts[side] += path.amount;
            sums.in_background += if path.is_background { path.amount } else { 0.0 };
        }
        let parts = sums.into_iter().map(|(activity, sums)| CpuPart::of(activity, sums, sides));
        let mut activities = Vec::from_iter(parts.filter(CpuPart::is_sure));
        activities.sort_by(|one, other| other.change.total_cmp(&one.change));
        Self {
            before: before.total,
            after: after.total,
            samples: (before.count + after.count).round() as u64,
            activities,
            callers: if before.count > 0.0 { callers::deepest(sides, direction) } else { Vec::new() },
        }
    }

    /// The activities that moved in this direction, the largest change first.
    pub fn moved(&self, direction: f64) -> Vec<&CpuPart<Activity>> {
        let mut moved = Vec::from_iter(self.activities.iter().filter(|it| it.change * direction > 0.0));
        moved.sort_by(|one, other| other.change.abs().total_cmp(&one.change.abs()));
        moved
    }
}

#[cfg(test)]
mod tests {
    use super::super::samples::Path;
    use super::*;

    /// Draws 600 samples from stacks, given outermost first with the milliseconds that each really takes.
    fn draw(random: &mut fastrand::Rng, stacks: &[(&'static str, f64)]) -> Samples<'static> {
        let (count, total) = (600.0, stacks.iter().map(|(_, ms)| ms).sum::<f64>());
        let path = |_| {
            let mut left = random.f64() * total;
            let is_drawn = |(_, ms): &&(&str, f64)| {
                left -= ms;
                left <= 0.0
            };
            let stack = stacks.iter().find(is_drawn).unwrap().0;
            let activity = stack.contains("plan").then_some(Activity::Planning);
            let callers = stack.split(' ').map(Into::into).collect();
            Path { callers, activity, is_background: false, amount: total / count }
        };
        Samples { paths: (0..count as usize).map(path).collect(), count, total }
    }

    const USUAL: [(&str, f64); 4] =
        [("main run read", 4.0), ("main run write", 3.0), ("main reply", 2.0), ("main plan cost", 1.0)];

    #[test]
    fn the_deepest_function_that_holds_most_of_the_growth_is_named_with_a_true_interval() {
        let mut random = fastrand::Rng::with_seed(1);
        let more = [("main plan paths a", 1.0), ("main plan paths b", 1.0), ("main plan paths c", 1.0)];
        let (mut named, mut covered) = (0, 0);
        for _ in 0..100 {
            let (before, after) =
                (draw(&mut random, &USUAL), draw(&mut random, &[&USUAL[..], &more].concat()));
            let split = CpuSplit::of(&before, &after, 1.0);
            named += usize::from(split.callers[0].name == "paths");
            covered += usize::from((split.activities[0].change - 3.0).abs() < split.activities[0].error);
        }
        assert!(named >= 98 && covered >= 90, "{named} {covered}");
    }

    #[test]
    fn chance_and_a_slower_cpu_name_no_function() {
        let mut random = fastrand::Rng::with_seed(2);
        for slowdown in [1.0, 1.3] {
            let names_one = |_: &usize| {
                let before = draw(&mut random, &USUAL);
                let after = draw(&mut random, &USUAL.map(|(stack, ms)| (stack, ms * slowdown)));
                let split = CpuSplit::of(&before, &after, 1.0);
                !split.callers.is_empty() || split.activities.iter().any(|it| it.stands_out)
            };
            assert!((0..100).filter(names_one).count() <= 3);
        }
    }
}
