//! Saved logs as recordings.

use anyhow::Context;
use hostprof_feed::{Import, Imported};
use hostprof_recording::{Recording, inflating};
use std::fs::File;
use std::path::Path;

/// One recording that holds the runs of all these logs. What had to be assumed is in its notices.
pub fn load_logs(paths: &[impl AsRef<Path>]) -> anyhow::Result<Recording> {
    Ok(import(paths, false)?.recording())
}

pub(super) fn import(paths: &[impl AsRef<Path>], together: bool) -> anyhow::Result<Imported> {
    let mut import = Import::default();
    import.together = together;
    for path in paths.iter().map(AsRef::as_ref) {
        let name = path.display().to_string();
        if name == "-" {
            import.read("standard input", inflating(std::io::stdin())?)?;
        } else {
            let log = File::open(path).and_then(inflating).with_context(|| format!("cannot read {name}"))?;
            import.read(&name, log)?;
        }
    }
    Ok(import.finish())
}
