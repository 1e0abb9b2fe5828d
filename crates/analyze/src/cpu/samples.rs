//! The samples that one side took of threads at work.

use crate::threads;
use crate::{Cause, Span};
use hostprof_known::activities::Activity;
use std::borrow::Cow;

#[derive(Default)]
pub struct Samples<'a> {
    pub paths: Vec<Path<'a>>,
    /// How many samples the paths rest on.
    pub count: f64,
    /// The sum of their amounts.
    pub total: f64,
}

/// The samples of one stack.
pub struct Path<'a> {
    /// Outermost first.
    pub callers: Vec<Cow<'a, str>>,
    pub activity: Option<Activity>,
    pub is_background: bool,
    pub amount: f64,
}

impl<'a> Samples<'a> {
    /// `scale` turns seconds into the unit of the amounts. Spinning, stalls and the sessions that are not
    /// the load's have causes of their own.
    pub fn of(spans: &[Span<'a>], scale: f64) -> Self {
        let mut samples = Self::default();
        for span in spans {
            let Some(totals) = span.totals() else { continue };
            let (stacks, all) = (span.threads.stacks(), totals.cpu_stacks.values().sum::<f64>());
            let knows_roles = span.threads.knows_roles();
            for (stack, seconds) in &totals.cpu_stacks {
                let seconds = seconds * span.threads.load_share_under(totals, *stack);
                let on_cpu = stacks.on_cpu(*stack);
                if on_cpu.activity != threads::Activity::Working(Cause::Cpu) || seconds <= 0.0 {
                    continue;
                }
                samples.count += totals.cpu_samples * seconds / all;
                samples.total += seconds * scale;
                samples.paths.push(Path {
                    callers: stacks.call_path(*stack),
                    activity: stacks.activity(*stack),
                    is_background: knows_roles && !on_cpu.serves_requests,
                    amount: seconds * scale,
                });
            }
        }
        samples
    }
}
