//! Reads recordings, what `serve` has kept, and benchmark logs as if they were recordings.

use anyhow::{Context, bail};
use hostprof_analyze::results::{Error, Source};
use hostprof_feed::Import;
use hostprof_recording::input::{self, Input};
use hostprof_recording::{ReadError, Recording};
use std::collections::{HashMap, HashSet};
use std::io;
use std::path::{Path, PathBuf};

pub fn load(path: &Path) -> anyhow::Result<Source> {
    Ok(load_family(&[path])?.remove(0))
}

/// Says why what was loaded cannot be analysed.
pub fn refusal(error: Error) -> anyhow::Error {
    anyhow::Error::msg(hostprof_render::words::error(&error))
}

/// Loads each side's files, several at a time. They are never freed: that takes a tenth as long as
/// the whole command, which then exits.
pub fn load_all(sides: &[&[PathBuf]]) -> anyhow::Result<&'static mut [Vec<Source>]> {
    let mut jobs = Vec::new();
    for (side, paths) in sides.iter().enumerate() {
        let mut seen = HashSet::new();
        if let Some(again) =
            paths.iter().find(|path| !seen.insert(path.canonicalize().unwrap_or(path.into())))
        {
            bail!("{} is given twice, and would count as two runs", again.display());
        }
        jobs.extend(families(paths).into_iter().map(|family| (side, family)));
    }
    let threads = std::thread::available_parallelism().map_or(1, usize::from);
    let load_batch = |batch: &[(usize, Vec<&Path>)]| {
        batch.iter().map(|(_, family)| load_family(family)).collect::<Vec<_>>()
    };
    let loaded: Vec<_> = std::thread::scope(|scope| {
        let batches = jobs.chunks(jobs.len().div_ceil(threads).max(1));
        let workers: Vec<_> = batches.map(|batch| scope.spawn(move || load_batch(batch))).collect();
        workers
            .into_iter()
            .flat_map(|worker| worker.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
            .collect()
    });
    let mut sources: Vec<Vec<Source>> = sides.iter().map(|_| Vec::new()).collect();
    for ((side, _), family) in jobs.iter().zip(loaded) {
        sources[*side].extend(family?);
    }
    Ok(sources.leak())
}

/// pgbench writes one run's log as `NAME`, `NAME.1`, `NAME.2` and so on, a file for each thread.
fn families(paths: &[PathBuf]) -> Vec<Vec<&Path>> {
    let given: HashSet<&PathBuf> = paths.iter().collect();
    let mut families = Vec::<Vec<&Path>>::new();
    let mut places = HashMap::new();
    for path in paths {
        let is_numbered =
            path.extension().and_then(|it| it.to_str()).is_some_and(|it| it.parse::<u16>().is_ok());
        let head = given.get(&path.with_extension("")).filter(|_| is_numbered).map_or(path, |head| *head);
        let place = *places.entry(head).or_insert(families.len());
        families.resize_with(families.len().max(place + 1), Vec::new);
        families[place].push(path);
    }
    families
}

/// Each recording is a source, and the logs together are one. Gives at least one.
fn load_family(paths: &[&Path]) -> anyhow::Result<Vec<Source>> {
    let mut sources = Vec::new();
    let mut logs = None;
    for path in paths {
        let name = path.display().to_string();
        let bytes = match input::open(path).and_then(Input::whole) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => {
                sources.push(
                    hostprof_store::look_up(
                        path,
                        hostprof_sidecar::default_directory,
                        hostprof_recorder::say,
                    )?
                    .map(|(name, recording)| Source { name, recording })
                    .ok_or(error)
                    .with_context(|| format!("cannot read {name}"))?,
                );
                continue;
            }
            bytes => bytes.with_context(|| format!("cannot read {name}"))?,
        };
        match Recording::parse(&bytes) {
            Err(ReadError::NotARecording) => {
                let (_, import) = logs.get_or_insert_with(|| (name.clone(), Import::default()));
                import.read(&name, &bytes[..])?;
            }
            recording => {
                let recording = recording.with_context(|| format!("cannot read {name}"))?;
                sources.push(Source { name, recording });
            }
        }
    }
    sources.extend(logs.map(|(name, import)| Source { name, recording: import.finish().recording() }));
    Ok(sources)
}
