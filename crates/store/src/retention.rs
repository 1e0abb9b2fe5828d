//! How much is kept, and for how long.

use std::io;
use std::path::Path;
use std::time::Duration;

/// Unless configured, a tenth of the file system is left free, or this much if that is less.
const MOST_KEPT_FREE: u64 = 5 << 30;

#[derive(Clone, Copy)]
pub struct Retention {
    pub max_size: u64,
    pub keep_free: Option<u64>,
    pub keep_history: Duration,
    pub keep_runs: Duration,
}

impl Retention {
    /// The bytes that are free, and those that should be.
    pub(super) fn space(&self, directory: &Path) -> io::Result<(u64, u64)> {
        let system = nix::sys::statvfs::statvfs(directory)?;
        let [free, size] =
            [system.blocks_available(), system.blocks()].map(|blocks| blocks * system.fragment_size());
        Ok((free, self.keep_free.unwrap_or(MOST_KEPT_FREE.min(size / 10))))
    }
}
