//! Reads recordings, what `serve` has kept, and benchmark logs as if they were recordings.

use anyhow::{Context, bail, ensure};
use hostprof_analyze::results::{Bound, Error, SelectedRecording, Selection, Source};
use hostprof_feed::Import;
use hostprof_recording::input::{self, Input};
use hostprof_recording::{Contents, Detail, Reader, Recording, Spill};
use std::collections::{HashMap, HashSet};
use std::io;
use std::path::{Path, PathBuf};

/// The packed ticks of all recordings together may take this much. The rest go to a temporary file.
const MEMORY_FOR_TICKS: u64 = 32 << 20;
/// The most threads that parse one file. More would only wait for the thread that takes their entries.
const MOST_HELPERS: usize = 3;

/// Loads one file. Ticks far outside `selection` are added up, so only the selected part may be analysed.
pub fn load(path: &Path, selection: &Selection) -> anyhow::Result<Source> {
    Ok(load_family(&[path], selection, &reader(selection, 1))?.remove(0))
}

fn cpus() -> usize {
    std::thread::available_parallelism().map_or(1, usize::from)
}

/// A reader that shares the CPUs with those of `files` files that are read at once.
fn reader(selection: &Selection, files: usize) -> Reader {
    let seconds = |bound: &Option<Bound>, open| match bound {
        Some(Bound::Seconds(seconds)) => *seconds,
        _ => open,
    };
    // /tmp is often in memory.
    let directory = std::env::var_os("TMPDIR").map_or("/var/tmp".into(), PathBuf::from);
    Reader {
        detail: Detail::Around(seconds(&selection.from, 0.0)..seconds(&selection.to, f64::INFINITY)),
        spill: Spill::new(MEMORY_FOR_TICKS, directory),
        helpers: (cpus() / files.max(1)).saturating_sub(1).min(MOST_HELPERS),
    }
}

/// Says why what was loaded cannot be analysed.
pub fn refusal(error: Error) -> anyhow::Error {
    anyhow::Error::msg(hostprof_render::words::error(&error))
}

/// Loads each side's files, several at a time. They are never freed: that takes a tenth as long as
/// the whole command, which then exits.
pub fn load_all(sides: &[&[PathBuf]], selection: &Selection) -> anyhow::Result<&'static mut [Vec<Source>]> {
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
    let reader = &reader(selection, jobs.len());
    let load_batch = |batch: &[(usize, Vec<&Path>)]| {
        batch.iter().map(|(_, family)| load_family(family, selection, reader)).collect::<Vec<_>>()
    };
    let loaded: Vec<_> = std::thread::scope(|scope| {
        let batches = jobs.chunks(jobs.len().div_ceil(cpus()).max(1));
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
fn load_family(paths: &[&Path], selection: &Selection, reader: &Reader) -> anyhow::Result<Vec<Source>> {
    let mut sources = Vec::new();
    let mut logs = None;
    for path in paths {
        let name = path.display().to_string();
        ensure!(
            !path.is_dir(),
            "{name} is a directory; name a file in it or, if `hostprof ab` made it, give it to `hostprof diff` alone"
        );
        let input = match input::open(path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => {
                sources.push(
                    hostprof_store::look_up(
                        path,
                        hostprof_sidecar::default_directory,
                        reader,
                        hostprof_recorder::say,
                    )?
                    .map(|(name, recording)| Source { name, recording })
                    .ok_or(error)
                    .with_context(|| format!("cannot read {name}"))?,
                );
                continue;
            }
            input => input.with_context(|| format!("cannot read {name}"))?,
        };
        match read(path, input, selection, reader).with_context(|| format!("cannot read {name}"))? {
            Contents::Other(bytes) => {
                let (_, import) = logs.get_or_insert_with(|| (name.clone(), Import::default()));
                import.read(&name, &bytes[..])?;
            }
            Contents::Recording(recording) => sources.push(Source { name, recording }),
        }
    }
    sources.extend(logs.map(|(name, import)| Source { name, recording: import.finish().recording() }));
    Ok(sources)
}

/// Where the selection depends on the file, as a mark does, a quick first reading finds its seconds.
fn read(
    path: &Path,
    input: Input,
    selection: &Selection,
    reader: &Reader,
) -> anyhow::Result<Contents<Recording>> {
    let is_plain = |bound: &Option<Bound>| matches!(bound, None | Some(Bound::Seconds(_)));
    let can_read_again = path != Path::new("-") && path.is_file();
    if !can_read_again || (is_plain(&selection.from) && is_plain(&selection.to) && selection.run.is_none()) {
        return Ok(reader.read(input)?);
    }
    let outline = match (Reader { detail: Detail::Outline, ..reader.clone() }).read(input)? {
        Contents::Recording(recording) => Source { name: String::new(), recording },
        log => return Ok(log),
    };
    // The file may still be growing, so an open end stays open.
    let range = SelectedRecording::new(&outline, selection)
        .map_or(0.0..f64::INFINITY, |it| it.from_s..if it.reaches_end { f64::INFINITY } else { it.to_s });
    drop(outline);
    Ok(Reader { detail: Detail::Around(range), ..reader.clone() }.read(input::open(path)?)?)
}
