//! The file that `record` writes.

use crate::stderr::say;
use crate::user::User;
use anyhow::{Context, anyhow, bail};
use hostprof_recording::{Entry, Header, Writer};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

/// Entries kept in memory while the disk is full: about an hour's.
const MOST_UNWRITTEN: usize = 20_000;

pub struct RecordingFile {
    pub path: PathBuf,
    writer: Writer,
    unwritten: Vec<Entry>,
    failure: Option<io::Error>,
}

impl RecordingFile {
    /// Refuses, before any slow work, what `create` would refuse.
    pub fn check(path: Option<&Path>, overwrite: bool) -> anyhow::Result<()> {
        let Some(path) = path else { return Ok(()) };
        if path == Path::new("-") || path.metadata().is_ok_and(|existing| !existing.is_file()) {
            bail!("{} is not a regular file; give -o a file name, such as run.json", path.display());
        }
        if !overwrite && path.symlink_metadata().is_ok() {
            bail!("{} exists; choose another name, or add --force to overwrite it", path.display());
        }
        Ok(())
    }

    /// With no path, it takes a new name in the current directory.
    pub fn create(path: Option<&Path>, overwrite: bool, header: &Header) -> anyhow::Result<Self> {
        let user = User::invoking()?;
        let stem = jiff::ZonedDateTime::now().strftime("hostprof-%Y%m%d-%H%M%S").to_string();
        let mut attempt = 1;
        let (path, file) = loop {
            let suffix = if attempt == 1 { String::new() } else { format!("-{attempt}") };
            let name = path.map_or_else(|| format!("{stem}{suffix}.json").into(), Path::to_owned);
            match if overwrite && path.is_some() { user.create(&name) } else { user.create_new(&name) } {
                Err(error) if error.kind() == ErrorKind::AlreadyExists && path.is_none() => attempt += 1,
                file => break (name, file),
            }
        };
        let remedy = || format!("cannot write {}; choose another place with -o", path.display());
        let writer = Writer::new(file.with_context(remedy)?, header).with_context(remedy)?;
        Ok(Self { path, writer, unwritten: Vec::new(), failure: None })
    }

    /// Keeps an entry for the next `write`.
    pub fn queue(&mut self, entry: Entry) {
        self.unwritten.push(entry);
    }

    /// What cannot be written is tried again next time. False once too much has piled up.
    pub fn write(&mut self, entries: Vec<Entry>) -> bool {
        self.unwritten.extend(entries);
        match (self.writer.append(&self.unwritten), self.failure.take()) {
            (Ok(()), earlier) => {
                self.unwritten.clear();
                earlier.inspect(|_| {
                    say(&format!("{} can be written again; nothing was lost.", self.path.display()))
                });
            }
            (Err(error), earlier) => {
                if earlier.is_none() {
                    let path = self.path.display();
                    say(&format!(
                        "cannot write {path}: {error}. Free some space; until then, windows wait in memory."
                    ));
                }
                self.failure = Some(error);
            }
        }
        self.unwritten.len() < MOST_UNWRITTEN
    }

    pub fn bytes(&self) -> u64 {
        self.writer.bytes()
    }

    /// An error if some windows never reached the file.
    pub fn close(self) -> anyhow::Result<PathBuf> {
        let lost = self.unwritten.iter().filter(|entry| matches!(entry, Entry::Tick(_))).count();
        let Some(error) = self.failure else { return Ok(self.path) };
        let path = self.path.display();
        Err(anyhow!("cannot finish {path}: {error}. Windows lost: {lost}; the earlier ones are whole."))
    }
}
