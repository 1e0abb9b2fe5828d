//! A recording in the forms that other tools read.

mod csv;
mod pprof;

pub use csv::csv;
pub use pprof::pprof;

use crate::printable;
use hostprof_analyze::threads::Profile;
use hostprof_analyze::views::{Subject, stacks};
use std::collections::BTreeMap;

/// One line a stack, from its root, and then its microseconds.
pub fn folded(profile: &Profile, subject: Subject) -> String {
    let mut lines = BTreeMap::<String, f64>::new();
    for sampled in stacks(profile, subject) {
        let frames = sampled.path(subject).map(|frame| printable(frame).replace(';', ":"));
        *lines.entry(frames.collect::<Vec<_>>().join(";")).or_default() += sampled.seconds;
    }
    let lines = lines.into_iter().map(|(stack, seconds)| (stack, (seconds * 1e6).round() as u64));
    lines
        .filter(|(_, microseconds)| *microseconds > 0)
        .map(|(stack, time)| format!("{stack} {time}\n"))
        .collect()
}
