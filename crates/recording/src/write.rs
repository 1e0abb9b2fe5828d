//! Appends to a recording so that the file is a whole JSON document after every write.

use crate::{Entry, FORMAT, Header, VERSION, redact};
use std::borrow::Cow;
use std::fs::{File, TryLockError};
use std::io;
use std::os::unix::fs::FileExt;

const CLOSING: &[u8] = b"\n]}\n";

/// Keeps every other hostprof from writing to the file until it is closed.
pub fn lock_for_writing(file: &File) -> io::Result<()> {
    match file.try_lock() {
        Err(TryLockError::WouldBlock) => {
            Err(io::Error::new(io::ErrorKind::ResourceBusy, "another hostprof is writing to it"))
        }
        // Some network file systems have no locks, which is no reason not to record.
        Ok(()) | Err(TryLockError::Error(_)) => Ok(()),
    }
}

pub struct Writer {
    file: File,
    /// Where the closing brackets start.
    body_bytes: u64,
    has_entries: bool,
    buffer: Vec<u8>,
}

impl Writer {
    /// Starts a recording in an empty file.
    pub fn new(file: File, header: &Header) -> io::Result<Self> {
        let header = serde_json::to_string(&redact::header(header.clone()))?;
        let opening = format!(r#"{{"format":"{FORMAT}","version":{VERSION},"header":{header},"entries":["#);
        let mut writer = Self { file, body_bytes: 0, has_entries: false, buffer: opening.into_bytes() };
        writer.write_buffer()?;
        Ok(writer)
    }

    /// Adds all of `entries` or, after an error such as a full disk, none of them.
    pub fn append(&mut self, entries: &[Entry]) -> io::Result<()> {
        self.buffer.clear();
        for (index, entry) in entries.iter().enumerate() {
            self.buffer.extend(if self.has_entries || index > 0 { ",\n" } else { "\n" }.as_bytes());
            serde_json::to_writer(&mut self.buffer, &redact::entry(Cow::Borrowed(entry)))?;
        }
        self.write_buffer().inspect_err(|_| self.restore_closing())?;
        self.has_entries |= !entries.is_empty();
        Ok(())
    }

    /// The size of the file.
    pub fn bytes(&self) -> u64 {
        self.body_bytes + CLOSING.len() as u64
    }

    pub fn file(&self) -> &File {
        &self.file
    }

    fn write_buffer(&mut self) -> io::Result<()> {
        let added = self.buffer.len() as u64;
        self.buffer.extend(CLOSING);
        self.file.write_all_at(&self.buffer, self.body_bytes)?;
        self.body_bytes += added;
        Ok(())
    }

    /// If this fails too, the file ends in a partial entry, which the reader passes over.
    fn restore_closing(&self) {
        let shortened = self.file.set_len(self.bytes());
        let _ = shortened.and_then(|()| self.file.write_all_at(CLOSING, self.body_bytes));
    }
}
