//! Thread time over a run, by class and by statement.

use super::panels::Line;
use super::statements::StatementView;
use super::steps::Steps;
use super::track::Track;
use crate::units::shortened;
use hostprof_analyze::threads::Class;
use hostprof_recording::Ticks;

/// The style has this many colours for statements.
const CHARTED_STATEMENTS: usize = 6;
const LABEL_LENGTH: usize = 80;

pub fn by_class(track: &Track, steps: &Steps, axis: usize) -> Vec<Line> {
    let classes = of_steps(track, steps, |ticks| track.threads.class_seconds(ticks, None));
    let lines = Class::ALL.into_iter().filter(|class| *class != Class::Idle).map(|class| {
        let threads = threads(&classes, |seconds| seconds.get(&class).copied());
        Line { colour: Some(class.name().into()), ..Line::new(class.name(), track.side, axis, threads) }
    });
    lines.filter(is_ever_busy).collect()
}

/// The first of `statements` each have a line, and all others share one.
pub fn by_statement(track: &Track, steps: &Steps, axis: usize, statements: &[StatementView]) -> Vec<Line> {
    if !track.threads.has_statements() {
        return Vec::new();
    }
    let charted = &statements[..statements.len().min(CHARTED_STATEMENTS)];
    let sums = of_steps(track, steps, |ticks| {
        // Without the scheduler's trace the step is a hole, and not zero.
        track.threads.class_seconds(ticks.clone(), None)?.get(&Class::Lock)?;
        let mut sums = vec![0.0; charted.len() + 1];
        for statement in track.threads.statement_seconds(ticks) {
            let place = charted.iter().position(|it| it.text == statement.text && it.load == statement.load);
            sums[place.unwrap_or(charted.len())] += statement.seconds;
        }
        Some(sums)
    });
    let lines = (0..=charted.len()).map(|place| {
        let values = threads(&sums, |sums| Some(sums[place]));
        match charted.get(place) {
            Some(statement) => Line {
                colour: Some(format!("statement-{place}")),
                statement: statement.flame.is_some().then_some(place),
                ..Line::new(shortened(statement.text, LABEL_LENGTH), track.side, axis, values)
            },
            None => {
                Line { colour: Some("other".into()), ..Line::new("all others", track.side, axis, values) }
            }
        }
    });
    lines.filter(is_ever_busy).collect()
}

/// What `of` gives for each step, with the step's length.
fn of_steps<T>(track: &Track, steps: &Steps, of: impl Fn(Ticks) -> Option<T>) -> Vec<Option<(T, f64)>> {
    let first_tick = track.ticks().start;
    let ticks = steps.windows.iter().map(|step| first_tick + step.start..first_tick + step.end);
    ticks.map(|ticks| Some((of(ticks.clone())?, track.recording.seconds(ticks)))).collect()
}

fn threads<T>(steps: &[Option<(T, f64)>], seconds: impl Fn(&T) -> Option<f64>) -> Vec<Option<f64>> {
    let threads = steps.iter().map(|step| {
        let (sums, length) = step.as_ref()?;
        Some((seconds(sums)? / length * 1e3).round() / 1e3)
    });
    threads.collect()
}

fn is_ever_busy(line: &Line) -> bool {
    line.known().any(|threads| threads > 0.0)
}
