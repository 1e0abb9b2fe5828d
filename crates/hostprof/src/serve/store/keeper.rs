//! The writing side of the directory, which one `serve` holds at a time.

use super::housekeeping::Housekeeping;
use super::{Card, INDEX, Kind, Store};
use anyhow::{Context, anyhow};
use hostprof_analyze::units;
use hostprof_recording::{Header, Writer, lock_for_writing};
use nix::fcntl::{Flock, FlockArg};
use nix::unistd::Group;
use std::collections::BTreeSet;
use std::fs::{self, DirBuilder, File};
use std::io::{self, ErrorKind};
use std::os::unix::fs::DirBuilderExt;
use std::path::Path;
use std::sync::mpsc::{SyncSender, sync_channel};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

/// Unless configured, a tenth of the file system is left free, or this much if that is less.
const MOST_KEPT_FREE: u64 = 5 << 30;

#[derive(Clone, Copy)]
pub struct Limits {
    pub max_size: u64,
    pub keep_free: Option<u64>,
    pub keep_history: Duration,
    pub keep_runs: Duration,
}

impl Limits {
    /// The bytes that are free, and those that should be.
    pub(super) fn space(&self, directory: &Path) -> io::Result<(u64, u64)> {
        let system = nix::sys::statvfs::statvfs(directory)?;
        let [free, size] =
            [system.blocks_available(), system.blocks()].map(|blocks| blocks * system.fragment_size());
        Ok((free, self.keep_free.unwrap_or(MOST_KEPT_FREE.min(size / 10))))
    }
}

/// The files that are being written, which housekeeping leaves alone.
#[derive(Clone, Default)]
pub(super) struct InUse(Arc<Mutex<BTreeSet<Card>>>);

impl InUse {
    pub fn cards(&self) -> MutexGuard<'_, BTreeSet<Card>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

pub struct Keeper {
    pub store: Store,
    pub limits: Limits,
    in_use: InUse,
    doorbell: SyncSender<()>,
    _lock: Flock<File>,
}

impl Keeper {
    pub fn start(directory: &Path, limits: Limits) -> anyhow::Result<Self> {
        let name = directory.display();
        create_directories(directory).with_context(|| {
            format!("cannot write to {name}; use sudo, or choose another place with --dir")
        })?;
        let lock = Flock::lock(File::open(directory.join(INDEX))?, FlockArg::LockExclusiveNonblock).map_err(
            |_| anyhow!("another `hostprof serve` is writing to {name}; give this one its own --dir"),
        )?;
        let (store, in_use) = (Store::new(directory), InUse::default());
        let (doorbell, bell) = sync_channel(1);
        let housekeeping = Housekeeping::new(store.clone(), limits, in_use.clone());
        std::thread::Builder::new().name("housekeeping".into()).spawn(move || housekeeping.run(&bell))?;
        Ok(Self { store, limits, in_use, doorbell, _lock: lock })
    }

    /// An error if writing would take room that belongs to the database. Runs are small and cannot
    /// be made again, so they may use most of a reserve that the user did not ask for.
    pub fn check_room(&self, kind: Kind) -> io::Result<()> {
        let (free, wanted) = self.limits.space(&self.store.directory)?;
        let is_exempt = kind == Kind::Run && self.limits.keep_free.is_none() && free >= wanted / 10;
        if free >= wanted || is_exempt {
            return Ok(());
        }
        self.tidy();
        let [free, wanted] = [free, wanted].map(|bytes| units::bytes(bytes as f64));
        Err(io::Error::other(format!("only {free} of its file system is free, and keep_free is {wanted}")))
    }

    /// Gives the file another name if the card's is taken.
    pub fn create(&self, wanted: &Card, header: &Header) -> io::Result<(Card, Writer)> {
        create_directories(&self.store.directory)?;
        let mut names =
            (1..).map(|n| if n == 1 { wanted.name.clone() } else { format!("{}-{n}", wanted.name) });
        let card = loop {
            let card = Card { name: names.next().unwrap_or_default(), ..wanted.clone() };
            if self.store.path(&card).is_none() {
                break card;
            }
        };
        let file = File::create_new(self.store.plain(&card))?;
        self.in_use.cards().insert(card.clone());
        let indexed = lock_for_writing(&file).and_then(|()| File::create_new(self.store.card_path(&card)));
        match indexed.and_then(|_| Writer::new(file, header)) {
            Ok(writer) => Ok((card, writer)),
            Err(error) => {
                self.discard(&card);
                Err(error)
            }
        }
    }

    /// The file is finished, and may be compressed.
    pub fn release(&self, card: &Card) {
        self.in_use.cards().remove(card);
        self.tidy();
    }

    /// Deletes a file that is being written.
    pub fn discard(&self, card: &Card) {
        let _ = fs::remove_file(self.store.plain(card));
        let _ = fs::remove_file(self.store.card_path(card));
        self.in_use.cards().remove(card);
    }

    fn tidy(&self) {
        let _ = self.doorbell.try_send(());
    }
}

/// Recordings name a host's processes and settings, so a new directory is not open to everyone.
fn create_directories(directory: &Path) -> io::Result<()> {
    if !directory.is_dir() {
        fs::create_dir_all(directory.parent().unwrap_or(directory))?;
        DirBuilder::new().mode(0o750).create(directory)?;
        let group = Group::from_name("hostprof").ok().flatten().map(|group| group.gid.as_raw());
        let of_sudo = || std::env::var("SUDO_GID").ok()?.parse().ok();
        let _ = std::os::unix::fs::fchown(File::open(directory)?, None, of_sudo().or(group));
    }
    for folder in Kind::ALL.map(Kind::folder).into_iter().chain([INDEX]) {
        match fs::create_dir(directory.join(folder)) {
            Err(error) if error.kind() != ErrorKind::AlreadyExists => return Err(error),
            _ => {}
        }
    }
    Ok(nix::unistd::eaccess(&directory.join(INDEX), nix::unistd::AccessFlags::W_OK)?)
}
