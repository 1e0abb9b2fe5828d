//! Recordings of other processes or hosts in the same run: a replica, a proxy, or the server of a load
//! that was recorded elsewhere. They are no repeats. They say where a wait for them went.

use super::selected::{SelectedRecording, SelectedRun};
use super::selection::Source;
use crate::causes::{self, Explanation, Finding};
use crate::throughput::Work;
use crate::{Span, ticks};
use hostprof_known::databases;
use hostprof_recording::{Recording, Side};
use serde::Serialize;

/// Recordings are of one run if they share this much of the shorter one.
const OVERLAP: f64 = 0.5;
/// A companion's own time has changed if it moved by this share of itself...
const CHANGED: f64 = 0.3;
/// ...and by this share of the wait for it. Many requests can wait for one of its syncs.
const OF_THE_WAIT: f64 = 0.03;

#[derive(Clone, Debug, Serialize)]
pub struct Companion {
    /// Its first recording after.
    pub file: String,
    pub target: Option<String>,
    /// Its own threads' time for each unit of the load's work.
    #[serde(skip)]
    pub explanation: Explanation,
    /// It is the server that the load drove, so its explanation is of the whole change.
    #[serde(skip)]
    pub serves_the_load: bool,
}

/// For each source, whether it accompanies another.
pub(super) fn find(sources: &[Source]) -> Vec<bool> {
    let has_load = |source: &Source| source.recording.feeds.iter().any(|feed| feed.side == Side::Client);
    let accompanies = |(place, source): (usize, &Source)| {
        let leads = |(other_place, other): &(usize, &Source)| {
            // With no load anywhere, the first of several servers leads.
            let is_first_server =
                *other_place < place && is_server(&other.recording) && is_server(&source.recording);
            (has_load(other) || is_first_server) && overlap(&source.recording, &other.recording)
        };
        !has_load(source) && sources.iter().enumerate().any(|other| leads(&other))
    };
    sources.iter().enumerate().map(accompanies).collect()
}

fn is_server(recording: &Recording) -> bool {
    recording.header.target.as_deref().and_then(databases::served_by).is_some()
}

fn started_s(recording: &Recording) -> Option<f64> {
    Some(recording.header.started_unix_us? as f64 / 1e6)
}

/// A recording that is given twice starts at the same microsecond, and does not overlap itself.
fn overlap(one: &Recording, other: &Recording) -> bool {
    let Some((first_s, second_s)) = started_s(one).zip(started_s(other)) else { return false };
    let lengths = [one, other].map(|it| it.seconds(it.ticks()));
    let shared = (first_s + lengths[0]).min(second_s + lengths[1]) - first_s.max(second_s);
    first_s != second_s && shared > OVERLAP * lengths[0].min(lengths[1])
}

/// Companions stand against each other by their program, and then by their order on the command line.
pub(super) fn explain<'a>(
    companions: [&'a [SelectedRecording<'a>]; 2],
    runs: [&[SelectedRun<'a>]; 2],
) -> Vec<Companion> {
    let target = |it: &SelectedRecording| it.recording().header.target.clone();
    let beside = |side: usize, run: &SelectedRun, name: &Option<String>, place: usize| {
        let mut same = companions[side]
            .iter()
            .filter(|it| target(it) == *name && overlap(it.recording(), run.recording()));
        same.nth(place)
    };
    let Some(first) = runs[1].first() else { return Vec::new() };
    let mut needs_server = !is_server(first.recording());
    let mut found = Vec::<Companion>::new();
    let mut seen = Vec::new();
    for companion in companions[1].iter().filter(|it| overlap(it.recording(), first.recording())) {
        let name = target(companion);
        let place = seen.iter().filter(|earlier| **earlier == name).count();
        seen.push(name.clone());
        let serves_the_load = needs_server && is_server(companion.recording());
        let [before, after] = [0, 1].map(|side| {
            let span = |run| during(beside(side, run, &name, place)?, run, serves_the_load);
            Vec::from_iter(runs[side].iter().filter_map(span))
        });
        if let Some(explanation) = causes::explain(&before, &after).filter(|_| !after.is_empty()) {
            needs_server &= !serves_the_load;
            found.push(Companion {
                file: companion.source.name.clone(),
                target: name,
                explanation,
                serves_the_load,
            });
        }
    }
    found
}

pub(super) fn behind<'a>(companions: &'a [Companion], waiting: &Finding) -> Option<&'a Companion> {
    let moved = |it: &Companion| (it.explanation.after - it.explanation.before) / waiting.change;
    let changed = companions.iter().filter(|it| {
        let Explanation { before, after, .. } = it.explanation;
        moved(it) > OF_THE_WAIT && (after - before).abs() > CHANGED * before.min(after)
    });
    changed.max_by(|one, other| moved(one).total_cmp(&moved(other)))
}

/// The part of a companion in which a run took place, with that run's work.
fn during<'a>(
    companion: &'a SelectedRecording<'a>,
    run: &SelectedRun,
    serves_the_load: bool,
) -> Option<Span<'a>> {
    let recording = companion.recording();
    let shift_s = started_s(run.recording())? - started_s(recording)?;
    let (from_s, to_s) = run.bounds();
    let ticks =
        Some(ticks::within(recording, from_s + shift_s, to_s + shift_s)).filter(|it| !it.is_empty())?;
    let work = run.span.work.clone().map(|work| {
        let work = Work { ops: work.ops / run.span.seconds() * recording.seconds(ticks.clone()), ..work };
        // The load's clients do not wait on it all the time, so its busy time is not brought up to theirs.
        if serves_the_load {
            work
        } else {
            Work { clients: None, mean_latency_s: None, fixed_rate: true, ..work }
        }
    });
    Some(Span::new(&companion.threads, Vec::from([ticks]), work))
}
