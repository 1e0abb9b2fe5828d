//! Writes a diff, of runs or of an experiment, and gives the gate's exit status.

use super::load::{load_all, refusal};
use super::output::{Format, Output};
use anyhow::ensure;
use hostprof_analyze::experiment::Journal;
use hostprof_analyze::results::{Diff, Gate, Selection, Source, StoppedBy};
use hostprof_analyze::{Sides, Which};
use hostprof_experiment::JOURNAL;
use hostprof_hide::Masks;
use hostprof_render::{html, json, printable, text, words};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

/// `sources` are those that the diff was made of, and `paths` the files that they came from.
pub fn show(
    diff: &Diff,
    sources: [&[Source]; 2],
    output: &Output,
    paths: &[PathBuf],
) -> anyhow::Result<ExitCode> {
    let content = match output.format() {
        Format::Json => json::diff(diff)?,
        Format::Html => html::diff(diff, sources, output.detail()),
        Format::Text | Format::Markdown => output.page(&text::diff(diff, output.detail())),
    };
    output.write(&content, paths)?;
    if diff.outcome.regression.is_some_and(|regression| regression.failed) {
        // A reason may quote a label or a file's name.
        eprintln!("hostprof: {}", printable(&text::regression(&diff.outcome).unwrap_or_default()));
        return Ok(ExitCode::from(1));
    }
    Ok(ExitCode::SUCCESS)
}

pub fn show_experiment(
    directory: &Path,
    mut journal: Journal,
    gate: Gate,
    output: &Output,
    masks: Option<Masks>,
) -> anyhow::Result<ExitCode> {
    ensure!(!journal.rounds.is_empty(), "{}", text::no_rounds(&journal));
    let files = journal.files().map(|files| Vec::from_iter(files.iter().map(|file| directory.join(file))));
    let mut sources = if journal.slices.is_some() {
        let live = &load_all(&[&files.before], &Selection::default())?[0][0].recording;
        let side = |side: Which| {
            vec![Source {
                name: side.name().into(),
                recording: journal.side_of(live, side, words::COUNTERS_MIX_SIDES),
            }]
        };
        Sides { before: side(Which::Before), after: side(Which::After) }
    } else {
        let loaded = load_all(&[&files.before, &files.after], &Selection::default())?;
        // Their names do not depend on where the directory is.
        let named = |source: Source| Source {
            name: source.name.rsplit('/').next().unwrap_or_default().into(),
            ..source
        };
        Sides { before: 0, after: 1 }
            .map(|side| std::mem::take(&mut loaded[side]).into_iter().map(named).collect())
    };
    if let Some(mut masks) = masks {
        sources.before.iter_mut().chain(&mut sources.after).for_each(|source| masks.hide(source));
        journal.broken.iter_mut().for_each(|broken| masks.hide_break(broken));
    }
    let diff = journal.diff(sources.as_ref().map(Vec::as_slice), gate).map_err(refusal)?;
    let paths = [files.before, files.after, vec![directory.join(JOURNAL)]].concat();
    let status = show(&diff, [&sources.before, &sources.after], output, &paths)?;
    let is_unjudged = gate.threshold.is_some() && journal.stopped_by == StoppedBy::CarryOver;
    ensure!(!is_unjudged, "the gate has nothing to judge by, since this change cannot be tested live");
    Ok(status)
}
