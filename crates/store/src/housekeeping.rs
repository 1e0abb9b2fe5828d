//! Compresses finished files and deletes old ones, on a thread of its own.

use crate::index::{INDEX, IndexEntry, Kind, Store, Warn};
use crate::retention::Retention;
use crate::summary;
use hostprof_recording::input::compress;
use std::collections::BTreeSet;
use std::fs::{self, File, Metadata};
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::mpsc::{Receiver, RecvTimeoutError};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

const LONGEST_PAUSE: Duration = Duration::from_secs(60);
/// After a pass, the thread sleeps for this many times as long as the pass took, however often it is woken.
const REST: u32 = 20;

/// The files that are being written, which housekeeping leaves alone.
#[derive(Clone, Default)]
pub(super) struct InUse(Arc<Mutex<BTreeSet<IndexEntry>>>);

impl InUse {
    pub fn entries(&self) -> MutexGuard<'_, BTreeSet<IndexEntry>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

pub struct Housekeeping {
    store: Store,
    retention: Retention,
    in_use: InUse,
    warn: Warn,
    /// The files that could not be compressed, so that each is warned of only once.
    uncompressible: BTreeSet<IndexEntry>,
}

struct Kept {
    entry: IndexEntry,
    path: PathBuf,
    file: Metadata,
    is_in_use: bool,
}

impl Kept {
    fn bytes(&self) -> u64 {
        self.file.size().max(self.file.blocks() * 512)
    }
}

impl Housekeeping {
    pub fn new(store: Store, retention: Retention, in_use: InUse, warn: Warn) -> Self {
        Self { store, retention, in_use, warn, uncompressible: BTreeSet::new() }
    }

    pub fn run(mut self, wake_ups: &Receiver<()>) {
        loop {
            let started = Instant::now();
            self.compress_finished();
            self.delete_old();
            std::thread::sleep((started.elapsed() * REST).min(LONGEST_PAUSE));
            if wake_ups.recv_timeout(LONGEST_PAUSE) == Err(RecvTimeoutError::Disconnected) {
                return;
            }
        }
    }

    /// The files, in the order in which they are deleted to make room. Removes the index entries of files that
    /// are gone.
    fn files(&self) -> Vec<Kept> {
        let kept = self.store.entries().unwrap_or_default().into_iter().filter_map(|entry| {
            let is_in_use = self.in_use.entries().contains(&entry);
            let Some(path) = self.store.path(&entry) else {
                let _ = fs::remove_file(self.store.index_path(&entry));
                return None;
            };
            Some(Kept { file: path.symlink_metadata().ok()?, entry, path, is_in_use })
        });
        kept.collect()
    }

    /// Whether the file is the one that the service wrote. If someone has replaced it, its index entry is
    /// removed.
    fn is_still_ours(&self, entry: &IndexEntry, path: &Path) -> bool {
        let is_ours = |file: Metadata| {
            // A power cut can leave a new file empty.
            let started = || File::open(path).and_then(summary::header).map(|header| header?.started_unix_us);
            Ok(file.is_file() && (file.len() == 0 || started()? == Some(entry.started_unix_us)))
        };
        let verdict = path.symlink_metadata().and_then(is_ours);
        if let Ok(false) = verdict {
            let _ = fs::remove_file(self.store.index_path(entry));
        }
        verdict.unwrap_or(false)
    }

    fn compress_finished(&mut self) {
        let files = self.files();
        self.uncompressible.retain(|entry| files.iter().any(|kept| kept.entry == *entry));
        for kept in files {
            if kept.is_in_use || kept.path != self.store.plain(&kept.entry) || !self.has_room_for(&kept) {
                continue;
            }
            if self.is_still_ours(&kept.entry, &kept.path)
                && let Err(error) = self.compress(&kept)
                && self.uncompressible.insert(kept.entry)
            {
                (self.warn)(&format!("{} stays uncompressed for now: {error}", kept.path.display()));
            }
        }
    }

    /// The compressed copy may use the reserved free space, because deleting the original frees more.
    fn has_room_for(&self, kept: &Kept) -> bool {
        self.retention
            .space(&self.store.directory)
            .is_ok_and(|(free, wanted)| free > wanted / 2 + kept.bytes() / 2)
    }

    fn compress(&self, kept: &Kept) -> io::Result<()> {
        if kept.entry.kind == Kind::Run {
            self.store.keep_summary(&kept.entry)?;
        }
        let compressed = self.store.compressed(&kept.entry);
        if compressed.symlink_metadata().is_ok() && !self.is_still_ours(&kept.entry, &compressed) {
            return Err(io::ErrorKind::AlreadyExists.into());
        }
        // Left behind if we were killed while we wrote it.
        let scratch = self.store.directory.join(INDEX).join("compressing");
        let _ = fs::remove_file(&scratch);
        let write = || {
            let copy = File::create_new(&scratch)?;
            compress(File::open(&kept.path)?, &copy)?;
            copy.set_modified(kept.file.modified()?)?;
            copy.sync_all()?;
            fs::rename(&scratch, &compressed)
        };
        write().inspect_err(|_| drop(fs::remove_file(&scratch)))?;
        fs::remove_file(&kept.path)
    }

    fn delete_old(&self) {
        let mut files = self.files();
        let mut total: u64 = files.iter().map(Kept::bytes).sum();
        files.retain(|kept| !kept.is_in_use);
        let history: u64 =
            files.iter().filter(|kept| kept.entry.kind == Kind::History).map(Kept::bytes).sum();
        // History makes way on a crowded disk. If that cannot be enough, something else is filling
        // the disk, and the history is the record of it.
        let (free, wanted) = self.retention.space(&self.store.directory).unwrap_or_default();
        let lacking = wanted.saturating_sub(free);
        let history_budget = if lacking <= history / 2 { total - lacking } else { total };

        let is_expired = |kept: &Kept| {
            let limit = if kept.entry.kind == Kind::Run {
                self.retention.keep_runs
            } else {
                self.retention.keep_history
            };
            kept.file.modified().is_ok_and(|ended| ended.elapsed().is_ok_and(|age| age > limit))
        };
        files.sort_by_cached_key(|kept| !is_expired(kept));
        for kept in files {
            let why = if is_expired(&kept) {
                "it is older than keep_runs"
            } else if total > self.retention.max_size
                || kept.entry.kind == Kind::History && total > history_budget
            {
                "the recordings have outgrown max_size"
            } else {
                continue;
            };
            if self.is_still_ours(&kept.entry, &kept.path) && fs::remove_file(&kept.path).is_ok() {
                let _ = fs::remove_file(self.store.index_path(&kept.entry));
                if kept.entry.kind == Kind::Run {
                    (self.warn)(&format!("deleted the run {}: {why}", kept.entry.name));
                }
            }
            total -= kept.bytes();
        }
    }
}
