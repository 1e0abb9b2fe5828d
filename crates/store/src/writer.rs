//! The writing side of the directory, which one `serve` holds at a time.

use crate::housekeeping::{Housekeeping, InUse};
use crate::index::{INDEX, IndexEntry, Kind, Store, Warn};
use crate::retention::Retention;
use anyhow::{Context, anyhow};
use hostprof_recording::{Header, Writer, lock_for_writing};
use hostprof_render::units;
use nix::fcntl::{Flock, FlockArg};
use nix::unistd::Group;
use std::fs::{self, DirBuilder, File};
use std::io::{self, ErrorKind};
use std::os::unix::fs::DirBuilderExt;
use std::path::Path;
use std::sync::mpsc::{SyncSender, sync_channel};

pub struct StoreWriter {
    pub store: Store,
    pub retention: Retention,
    in_use: InUse,
    wake_housekeeping: SyncSender<()>,
    _lock: Flock<File>,
}

impl StoreWriter {
    pub fn start(directory: &Path, retention: Retention, warn: Warn) -> anyhow::Result<Self> {
        let name = directory.display();
        create_directories(directory).with_context(|| {
            format!("cannot write to {name}; use sudo, or choose another place with --dir")
        })?;
        let lock = Flock::lock(File::open(directory.join(INDEX))?, FlockArg::LockExclusiveNonblock).map_err(
            |_| anyhow!("another `hostprof serve` is writing to {name}; give this one its own --dir"),
        )?;
        let (store, in_use) = (Store::new(directory), InUse::default());
        let (wake_housekeeping, wake_ups) = sync_channel(1);
        let housekeeping = Housekeeping::new(store.clone(), retention, in_use.clone(), warn);
        std::thread::Builder::new().name("housekeeping".into()).spawn(move || housekeeping.run(&wake_ups))?;
        Ok(Self { store, retention, in_use, wake_housekeeping, _lock: lock })
    }

    /// An error if writing would take room that belongs to the database. Runs are small and cannot
    /// be made again, so they may use most of a reserve that the user did not ask for.
    pub fn check_room(&self, kind: Kind) -> io::Result<()> {
        let (free, wanted) = self.retention.space(&self.store.directory)?;
        let is_exempt = kind == Kind::Run && self.retention.keep_free.is_none() && free >= wanted / 10;
        if free >= wanted || is_exempt {
            return Ok(());
        }
        self.tidy();
        let [free, wanted] = [free, wanted].map(|bytes| units::bytes(bytes as f64));
        Err(io::Error::other(format!("only {free} of its file system is free, and keep_free is {wanted}")))
    }

    /// Gives the file another name if the entry's is taken.
    pub fn create(&self, wanted: &IndexEntry, header: &Header) -> io::Result<(IndexEntry, Writer)> {
        create_directories(&self.store.directory)?;
        let mut names =
            (1..).map(|n| if n == 1 { wanted.name.clone() } else { format!("{}-{n}", wanted.name) });
        let entry = loop {
            let entry = IndexEntry { name: names.next().unwrap_or_default(), ..wanted.clone() };
            if self.store.path(&entry).is_none() {
                break entry;
            }
        };
        let file = File::create_new(self.store.plain(&entry))?;
        self.in_use.entries().insert(entry.clone());
        let indexed = lock_for_writing(&file).and_then(|()| File::create_new(self.store.index_path(&entry)));
        match indexed.and_then(|_| Writer::new(file, header)) {
            Ok(writer) => Ok((entry, writer)),
            Err(error) => {
                self.discard(&entry);
                Err(error)
            }
        }
    }

    /// The file is finished, and may be compressed.
    pub fn release(&self, entry: &IndexEntry) {
        self.in_use.entries().remove(entry);
        self.tidy();
    }

    /// Deletes a file that is being written.
    pub fn discard(&self, entry: &IndexEntry) {
        let _ = fs::remove_file(self.store.plain(entry));
        let _ = fs::remove_file(self.store.index_path(entry));
        self.in_use.entries().remove(entry);
    }

    fn tidy(&self) {
        let _ = self.wake_housekeeping.try_send(());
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
