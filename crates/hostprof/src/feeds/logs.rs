//! Saved logs as recordings.

use anyhow::Context;
use hostprof_feed::{ColumnNames, HostOptions, Import, Imported};
use hostprof_recording::input;
use std::path::{Path, PathBuf};

pub(super) fn import(
    paths: &[PathBuf],
    together: bool,
    columns: ColumnNames,
    host: HostOptions,
) -> anyhow::Result<Imported> {
    let mut import = Import::default();
    (import.together, import.columns, import.host) = (together, columns, Some(host));
    for path in paths {
        let name = if path == Path::new("-") { "standard input".into() } else { path.display().to_string() };
        import.read(&name, input::open(path).with_context(|| format!("cannot read {name}"))?)?;
    }
    import.finish_with_host()
}
