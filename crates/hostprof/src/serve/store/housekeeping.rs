//! Compresses finished files and deletes old ones, on a thread of its own.

use super::keeper::InUse;
use super::{Card, Kind, Limits, Store, summary};
use crate::record::say;
use hostprof_recording::input::compress;
use std::collections::BTreeSet;
use std::fs::{self, File, Metadata};
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::mpsc::{Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};

const LONGEST_PAUSE: Duration = Duration::from_secs(60);
/// However often it is asked, it works no more than one part in this many of the time.
const REST: u32 = 20;

pub struct Housekeeping {
    store: Store,
    limits: Limits,
    in_use: InUse,
    /// Those that could not be compressed, so that each is told once.
    troubled: BTreeSet<Card>,
}

struct Kept {
    card: Card,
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
    pub fn new(store: Store, limits: Limits, in_use: InUse) -> Self {
        Self { store, limits, in_use, troubled: BTreeSet::new() }
    }

    pub fn run(mut self, bell: &Receiver<()>) {
        loop {
            let started = Instant::now();
            self.compress_finished();
            self.delete_old();
            std::thread::sleep((started.elapsed() * REST).min(LONGEST_PAUSE));
            if bell.recv_timeout(LONGEST_PAUSE) == Err(RecvTimeoutError::Disconnected) {
                return;
            }
        }
    }

    /// In the order in which they are given up. Forgets the files that someone has taken away.
    fn files(&self) -> Vec<Kept> {
        let kept = self.store.cards().unwrap_or_default().into_iter().filter_map(|card| {
            let is_in_use = self.in_use.cards().contains(&card);
            let Some(path) = self.store.path(&card) else {
                let _ = fs::remove_file(self.store.card_path(&card));
                return None;
            };
            Some(Kept { file: path.symlink_metadata().ok()?, card, path, is_in_use })
        });
        kept.collect()
    }

    /// Someone may have put a file of their own under our name. If so, it is forgotten.
    fn is_still_ours(&self, card: &Card, path: &Path) -> bool {
        let is_ours = |file: Metadata| {
            // A power cut can leave a new file empty.
            let started = || File::open(path).and_then(summary::header).map(|header| header?.started_unix_us);
            Ok(file.is_file() && (file.len() == 0 || started()? == Some(card.started_unix_us)))
        };
        let verdict = path.symlink_metadata().and_then(is_ours);
        if let Ok(false) = verdict {
            let _ = fs::remove_file(self.store.card_path(card));
        }
        verdict.unwrap_or(false)
    }

    fn compress_finished(&mut self) {
        let files = self.files();
        self.troubled.retain(|card| files.iter().any(|kept| kept.card == *card));
        for kept in files {
            if kept.is_in_use || kept.path != self.store.plain(&kept.card) || !self.has_room_for(&kept) {
                continue;
            }
            if self.is_still_ours(&kept.card, &kept.path)
                && let Err(error) = self.compress(&kept)
                && self.troubled.insert(kept.card)
            {
                say(&format!("{} stays uncompressed for now: {error}", kept.path.display()));
            }
        }
    }

    /// The copy may borrow from the space that is to be kept free, since it gives back more.
    fn has_room_for(&self, kept: &Kept) -> bool {
        self.limits
            .space(&self.store.directory)
            .is_ok_and(|(free, wanted)| free > wanted / 2 + kept.bytes() / 2)
    }

    fn compress(&self, kept: &Kept) -> io::Result<()> {
        if kept.card.kind == Kind::Run {
            self.store.keep_summary(&kept.card)?;
        }
        let compressed = self.store.compressed(&kept.card);
        if compressed.symlink_metadata().is_ok() && !self.is_still_ours(&kept.card, &compressed) {
            return Err(io::ErrorKind::AlreadyExists.into());
        }
        // Left behind if we were killed while we wrote it.
        let scratch = self.store.directory.join(super::INDEX).join("compressing");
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
        let history: u64 = files.iter().filter(|kept| kept.card.kind == Kind::History).map(Kept::bytes).sum();
        // History makes way on a crowded disk. If that cannot be enough, something else is filling
        // the disk, and the history is the record of it.
        let (free, wanted) = self.limits.space(&self.store.directory).unwrap_or_default();
        let lacking = wanted.saturating_sub(free);
        let history_budget = if lacking <= history / 2 { total - lacking } else { total };

        let is_expired = |kept: &Kept| {
            let limit =
                if kept.card.kind == Kind::Run { self.limits.keep_runs } else { self.limits.keep_history };
            kept.file.modified().is_ok_and(|ended| ended.elapsed().is_ok_and(|age| age > limit))
        };
        files.sort_by_cached_key(|kept| !is_expired(kept));
        for kept in files {
            let why = if is_expired(&kept) {
                "it is older than keep_runs"
            } else if total > self.limits.max_size
                || kept.card.kind == Kind::History && total > history_budget
            {
                "the recordings have outgrown max_size"
            } else {
                continue;
            };
            if self.is_still_ours(&kept.card, &kept.path) && fs::remove_file(&kept.path).is_ok() {
                let _ = fs::remove_file(self.store.card_path(&kept.card));
                if kept.card.kind == Kind::Run {
                    say(&format!("deleted the run {}: {why}", kept.card.name));
                }
            }
            total -= kept.bytes();
        }
    }
}
