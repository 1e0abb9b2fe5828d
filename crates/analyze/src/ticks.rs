//! Turns seconds into ticks. A tick belongs to the time in which its middle lies, so adjoining times share none.

use hostprof_recording::{Recording, Ticks};

/// The ticks whose middle is at or after `from_s`, and before `to_s`.
pub fn within(recording: &Recording, from_s: f64, to_s: f64) -> Ticks {
    let first_from = |seconds: f64| {
        let tick = holding(recording, seconds);
        let span = recording.ticks().contains(&tick).then(|| recording.tick_span(tick));
        tick + usize::from(span.is_some_and(|(start_s, end_s)| start_s.midpoint(end_s) < seconds))
    };
    first_from(from_s)..first_from(to_s)
}

/// As [`within`], but a time that is too short for any gets the tick that it lies in.
pub fn nearest(recording: &Recording, from_s: f64, to_s: f64) -> Ticks {
    let (ticks, middle) = (within(recording, from_s, to_s), holding(recording, from_s.midpoint(to_s)));
    if ticks.is_empty() && from_s < to_s { middle..recording.ticks().end.min(middle + 1) } else { ticks }
}

fn holding(recording: &Recording, seconds: f64) -> usize {
    recording.tick_ends_us.partition_point(|end| *end as f64 / 1e6 <= seconds)
}
