//! Runs that did not finish soundly.

use super::{Detail, more, side_name};
use crate::page::{Section, Tone};
use crate::units::{clock, counted};
use hostprof_analyze::results::{Break, BreakKind};

pub fn add(section: &mut Section, breaks: &[Break], detail: Detail) {
    let shown = breaks.len().min(detail.rows(8));
    section.bullets(Tone::Bad, breaks[..shown].iter().map(sentence)).texts(more(
        breaks.len(),
        shown,
        "broken run",
    ));
}

/// All but the first, which the answer has given.
pub fn add_others(section: &mut Section, breaks: &[Break], detail: Detail) {
    add(section, breaks.get(1..).unwrap_or_default(), detail);
}

/// Such as `After (b.json) is broken: the target exited at 3 s.`
pub fn sentence(broken: &Break) -> String {
    let who = match (broken.side.map(side_name), &broken.file) {
        (Some(side), Some(file)) => format!("{side} ({file})"),
        (side, file) => side.or(file.as_deref()).unwrap_or("A run").into(),
    };
    let load = broken.test.as_deref().map_or("the load".into(), |test| match test.contains(',') {
        true => format!("{test},"),
        false => test.to_owned(),
    });
    let at = broken.at_s.map(|at_s| format!(" at {}", clock(at_s))).unwrap_or_default();
    let what = match &broken.kind {
        BreakKind::LoadFailed { failure: Some(failure) } => format!("{load} broke off{at} ({failure})"),
        BreakKind::LoadFailed { failure: None } => format!("the load command failed{at}"),
        BreakKind::NeverStarted { failure } => format!("{load} failed before its first report ({failure})"),
        BreakKind::Restarted { restarts } => {
            format!("{load} failed and needed {}", counted(*restarts, "restart"))
        }
        BreakKind::TargetExited => format!("the target exited during the run, which ended{at}"),
        BreakKind::ReportsStopped { silent_s } => {
            format!("{load} stopped reporting{at}, and was silent for {}", clock(*silent_s))
        }
        BreakKind::WorkStopped { dead_s } => {
            format!("{load} stopped{at}, and did no work in the last {}", clock(*dead_s))
        }
        BreakKind::CutShort { length_s, expected_s } => format!(
            "the reports of {load} stop after {} with no summary, where the other side ran for {}. If that was meant, --to compares like lengths",
            clock(*length_s),
            clock(*expected_s)
        ),
        BreakKind::SwitchFailed { failure: Some(failure) } => format!("its command failed ({failure})"),
        BreakKind::SwitchFailed { failure: None } => "its command did not end".into(),
        BreakKind::TargetMissing => "the target was not running when its turn came".into(),
        BreakKind::TestMissing => format!("the test {load} is missing"),
    };
    format!("{who} is broken: {what}.")
}
