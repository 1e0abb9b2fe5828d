//! Reads recordings, and benchmark logs as if they were recordings.

use anyhow::{Context, bail};
use hostprof_analyze::results::Source;
use hostprof_recording::Recording;
use std::collections::HashSet;
use std::path::{Path, PathBuf};

pub fn load(path: &Path) -> anyhow::Result<Source> {
    let recording = read(path).with_context(|| format!("cannot read {}", path.display()))?;
    Ok(Source { name: path.display().to_string(), recording })
}

fn read(path: &Path) -> anyhow::Result<Recording> {
    let bytes = std::fs::read(path)?;
    Ok(Recording::parse(&bytes)?)
}

/// Loads each side's files, several at a time.
pub fn load_all(sides: &[&[PathBuf]]) -> anyhow::Result<Vec<Vec<Source>>> {
    for side in sides {
        let mut seen = HashSet::new();
        if let Some(again) =
            side.iter().find(|path| !seen.insert(path.canonicalize().unwrap_or(path.to_path_buf())))
        {
            bail!("{} is given twice, and would count as two runs", again.display());
        }
    }
    let paths = sides.concat();
    let threads = std::thread::available_parallelism().map_or(1, usize::from);
    let loaded = std::thread::scope(|scope| {
        let batches = paths.chunks(paths.len().div_ceil(threads).max(1));
        let workers: Vec<_> = batches
            .map(|batch| scope.spawn(|| batch.iter().map(|path| load(path)).collect::<Vec<_>>()))
            .collect();
        let batches = workers
            .into_iter()
            .map(|worker| worker.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
        batches.flatten().collect::<anyhow::Result<Vec<_>>>()
    });
    let mut loaded = loaded?.into_iter();
    Ok(sides.iter().map(|side| loaded.by_ref().take(side.len()).collect()).collect())
}
