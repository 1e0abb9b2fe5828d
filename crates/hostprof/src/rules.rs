//! `--rules`, and the sidecar's key of that name.

use anyhow::Context;
use std::path::Path;

/// Only the first call has an effect, so `--rules` takes precedence over the sidecar's configuration.
pub fn teach(path: &Path) -> anyhow::Result<()> {
    let text = std::fs::read_to_string(path).with_context(|| format!("cannot read {}", path.display()))?;
    hostprof_known::rules::teach(&text).with_context(|| path.display().to_string())
}
