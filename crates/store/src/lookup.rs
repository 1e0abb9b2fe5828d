//! What `serve` has kept, by the name of a run or by a range of time.

use crate::clock_range;
use crate::index::{HOST_ALONE, IndexEntry, Kind, Store, Warn};
use anyhow::{Context, bail, ensure};
use hostprof_recording::input::{Input, LARGEST_RECORDING, plain_size};
use hostprof_recording::splice::Join;
use hostprof_recording::{Reader, Recording};
use jiff::{Timestamp, ZonedDateTime};
use std::collections::BTreeSet;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::time::Duration;

/// A benchmark's report can reach the recorder this late, and so be in the next file.
const LATE_REPORTS_US: i64 = 60_000_000;
/// The recorder closes a run a moment after the benchmark has returned to its script.
const CLOSING_TIME: Duration = Duration::from_millis(700);

/// `path` is a name or a range, with the directory before it unless that is the default one.
/// Gives the name to show and the recording, or None if `path` is neither or there is no such directory.
pub fn look_up(
    path: &Path,
    default_directory: impl FnOnce() -> anyhow::Result<PathBuf>,
    reader: &Reader,
    warn: Warn,
) -> anyhow::Result<Option<(String, Recording)>> {
    let Some(text) = path.file_name().and_then(|name| name.to_str()) else { return Ok(None) };
    let (server, when) = text.rsplit_once('@').map_or((None, text), |(server, when)| (Some(server), when));
    let range = clock_range::parse(when, &ZonedDateTime::now());
    if range.is_none() && text.contains('.') && !text.contains("..") && !text.ends_with(".json") {
        return Ok(None);
    }
    let store = match path.parent().filter(|parent| !parent.as_os_str().is_empty()) {
        Some(parent) if parent.ends_with("runs") => Store::new(&parent.join("..")),
        Some(parent) => Store::new(parent),
        None if text.ends_with(".json") => return Ok(None),
        None => Store::new(&default_directory()?),
    };
    if !store.exists() && range.is_none() {
        return Ok(None);
    }
    let mut indexed = store.entries()?;
    indexed.retain(|entry| server.is_none_or(|server| entry.server == server) && store.path(entry).is_some());
    match range {
        Some(range) => Ok(Some((text.into(), join(&store, &indexed, range, reader, warn)?))),
        None => {
            ensure!(
                !when.contains(".."),
                "{when} is no range of time; write it as 03:10..03:20 or 2026-03-01T03:10..+1h"
            );
            let entry = named(&indexed, when.trim_end_matches(".json")).with_context(|| {
                format!(
                    "there is no file {}, and no such run; `hostprof runs` lists the runs",
                    path.display()
                )
            })?;
            Ok(Some((entry.name.clone(), read_run(&store, entry, reader)?)))
        }
    }
}

/// A whole name, or `last`, or what comes before the date, for the latest run of that name.
/// `~N` after the last two steps back N runs.
fn named<'a>(indexed: &'a [IndexEntry], text: &str) -> Option<&'a IndexEntry> {
    let mut runs = indexed.iter().rev().filter(|entry| entry.kind == Kind::Run);
    let (stem, back) =
        text.split_once('~').map_or(Some((text, 0)), |(stem, back)| Some((stem, back.parse().ok()?)))?;
    let has_stem = |entry: &&IndexEntry| {
        let rest = entry.name.strip_prefix(stem).and_then(|rest| rest.strip_prefix('-')).unwrap_or_default();
        stem == "last"
            || rest.split('-').take(2).map(|part| part.parse::<u32>().map_or(0, |_| part.len())).eq([8, 6])
    };
    runs.clone().find(|entry| entry.name == text).or_else(|| runs.by_ref().filter(has_stem).nth(back))
}

fn open(store: &Store, entry: &IndexEntry) -> anyhow::Result<Input<'static>> {
    Ok(Input::of(store.open(entry)?)?)
}

fn read_run(store: &Store, entry: &IndexEntry, reader: &Reader) -> anyhow::Result<Recording> {
    let parse = || anyhow::Ok(reader.read(open(store, entry)?)?.recording()?);
    let is_fresh = || {
        let modified = store.open(entry).and_then(|file| file.metadata()?.modified());
        modified.is_ok_and(|modified| modified.elapsed().is_ok_and(|age| age.as_secs() < 60))
    };
    let mut recording = parse();
    if !recording.as_ref().is_ok_and(|recording| recording.end.is_some()) && is_fresh() {
        std::thread::sleep(CLOSING_TIME);
        recording = parse();
    }
    recording.with_context(|| format!("cannot read the run {}", entry.name))
}

fn join(
    store: &Store,
    indexed: &[IndexEntry],
    range: Range<Timestamp>,
    reader: &Reader,
    warn: Warn,
) -> anyhow::Result<Recording> {
    let shown = |moment: Timestamp| {
        moment.to_zoned_datetime(jiff::tz::TimeZone::system()).strftime("%F %T %Z").to_string()
    };
    let (from, to) = (shown(range.start), shown(range.end));
    ensure!(range.start < range.end, "the range from {from} to {to} ends before it starts");
    let unix_us = range.start.as_microsecond()..range.end.as_microsecond();
    let reaches = |entry: &&IndexEntry| {
        let ended = store.open(entry).and_then(|file| file.metadata()?.modified());
        ended.ok().and_then(|ended| Timestamp::try_from(ended).ok()).is_none_or(|ended| ended >= range.start)
    };
    let nearby: Vec<_> = indexed
        .iter()
        .filter(|entry| entry.started_unix_us < unix_us.end + LATE_REPORTS_US)
        .filter(reaches)
        .collect();

    // While no server runs, the host alone is recorded. Those files may be joined with any server's.
    let inside = nearby.iter().filter(|entry| entry.started_unix_us < unix_us.end);
    let servers: BTreeSet<_> =
        inside.map(|entry| entry.server.as_str()).filter(|server| *server != HOST_ALONE).collect();
    if let (Some(first), true) = (servers.first(), servers.len() > 1) {
        let all = Vec::from_iter(servers.iter().copied()).join(", ");
        bail!("several servers were recorded then ({all}); put one before the time, as in {first}@03:12");
    }
    let mut files: Vec<_> = nearby
        .into_iter()
        .filter(|entry| entry.server == HOST_ALONE || servers.contains(entry.server.as_str()))
        .collect();
    // Runs are kept for longer than the history, so they are read too, to fill what it has lost.
    let history_start_us =
        indexed.first().filter(|entry| entry.kind == Kind::History).map(|entry| entry.started_unix_us);
    files.retain(|entry| {
        entry.kind == Kind::History || history_start_us.is_none_or(|start| entry.started_unix_us < start)
    });
    files.sort_by_key(|entry| entry.started_unix_us);
    let bytes: u64 = files.iter().filter_map(|entry| plain_size(&store.open(entry).ok()?).ok()).sum();
    let size = hostprof_render::units::bytes(bytes as f64);
    ensure!(
        bytes <= LARGEST_RECORDING,
        "{from} to {to} holds {size}, and hostprof reads up to 10 GB; give a shorter range"
    );

    let mut join = Join::new(unix_us, reader);
    for entry in files {
        let added = open(store, entry).and_then(|input| Ok(join.add(input)?));
        if let Err(error) = added {
            warn(&format!("{} is left out: {error:#}", entry.name));
        }
    }
    join.finish().with_context(|| {
        let oldest =
            indexed.iter().filter_map(|entry| Timestamp::from_microsecond(entry.started_unix_us).ok()).min();
        let kept = oldest.map(|oldest| format!("; what is kept starts at {}", shown(oldest)));
        format!("nothing was recorded from {from} to {to}{}", kept.unwrap_or_default())
    })
}
