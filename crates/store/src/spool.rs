//! Files on their way to the disk. While it has no room, their entries wait in memory.

use crate::index::{IndexEntry, Kind, Warn};
use crate::retention::Retention;
use crate::writer::StoreWriter;
use hostprof_recording::{End, EndReason, Entry, Header, Writer};
use hostprof_render::units::counted;
use std::cmp::Reverse;
use std::io;
use std::path::Path;

/// The most entries that may wait in memory, where a tick counts as 40. It is half an hour of ticks.
const MOST_WAITING: usize = 100_000;
const TICK_WEIGHT: usize = 40;

pub struct PendingFile {
    pub index_entry: IndexEntry,
    header: Header,
    writer: Option<Writer>,
    waiting: Vec<Entry>,
    weight: usize,
}

impl PendingFile {
    pub fn new(entry: IndexEntry, header: Header) -> Self {
        Self { index_entry: entry, header, writer: None, waiting: Vec::new(), weight: 0 }
    }

    pub fn queue(&mut self, entries: &mut Vec<Entry>) {
        self.weight += entries.len() + TICK_WEIGHT * ticks(entries);
        self.waiting.append(entries);
    }

    /// Whether it should be closed: it has reached `bytes`, or too much of it waits in memory.
    pub fn is_over(&self, bytes: u64) -> bool {
        self.weight > MOST_WAITING / 2 || self.writer.as_ref().is_some_and(|writer| writer.bytes() > bytes)
    }

    fn write(&mut self, writer: &StoreWriter) -> io::Result<()> {
        let writer = match &mut self.writer {
            Some(writer) => writer,
            None => {
                let (entry, writer) = writer.create(&self.index_entry, &self.header)?;
                self.index_entry = entry;
                self.writer.insert(writer)
            }
        };
        writer.append(&self.waiting)?;
        (self.waiting, self.weight) = (Vec::new(), 0);
        Ok(())
    }
}

fn ticks(entries: &[Entry]) -> usize {
    entries.iter().filter(|entry| matches!(entry, Entry::Tick(_))).count()
}

pub struct Spool {
    writer: StoreWriter,
    warn: Warn,
    /// Finished, and not yet all written.
    closing: Vec<PendingFile>,
    /// The count of lost windows when writing stopped.
    blocked: Option<u64>,
    pub lost_windows: u64,
    pub runs_recorded: u64,
}

impl Spool {
    pub fn start(directory: &Path, retention: Retention, warn: Warn) -> anyhow::Result<Self> {
        let writer = StoreWriter::start(directory, retention, warn)?;
        Ok(Self { writer, warn, closing: Vec::new(), blocked: None, lost_windows: 0, runs_recorded: 0 })
    }

    pub fn is_blocked(&self) -> bool {
        self.blocked.is_some()
    }

    pub fn close(&mut self, mut file: PendingFile, reason: EndReason) {
        file.queue(&mut vec![Entry::End(End { reason })]);
        self.closing.push(file);
        while self.closing.len() > 1
            && self.closing.iter().map(|file| file.weight).sum::<usize>() > MOST_WAITING
        {
            let history = self.closing.iter().position(|file| file.index_entry.kind == Kind::History);
            let file = self.closing.remove(history.unwrap_or(0));
            if history.is_some() { self.give_up(&file) } else { self.write_or_give_up(file) }
        }
    }

    pub fn discard(&mut self, file: &PendingFile) {
        if file.writer.is_some() {
            self.writer.discard(&file.index_entry);
        }
    }

    /// Writes what is waiting. When writing resumes after a loss, it returns a notice of that loss for the
    /// recordings.
    pub fn write<'a>(&mut self, open: impl Iterator<Item = &'a mut PendingFile>) -> Option<String> {
        let mut open = open.filter(|file| !file.waiting.is_empty()).peekable();
        if self.closing.is_empty() && open.peek().is_none() {
            return None;
        }
        let mut open: Vec<_> = open.collect();
        let outcomes = [Kind::Run, Kind::History].map(|kind| self.write_all(kind, &mut open));
        let outcome: io::Result<()> = outcomes.into_iter().collect();
        let directory = self.writer.store.directory.display();
        match (outcome, self.blocked) {
            (Err(error), None) => {
                (self.warn)(&format!(
                    "cannot write to {directory}: {error}. Until there is room, windows wait in memory."
                ));
                self.blocked = Some(self.lost_windows);
            }
            (Ok(()), Some(lost_before)) => {
                let lost = (self.lost_windows - lost_before) as usize;
                let loss = format!("{} lost for lack of disk space", counted(lost, "window"));
                (self.warn)(&format!("{directory} can be written again; {loss}"));
                self.blocked = None;
                return (lost > 0).then_some(loss);
            }
            _ => {}
        }
        None
    }

    /// Call it at shutdown, after a last `write`. What still waits is small, so it is written whatever
    /// `keep_free` says.
    pub fn finish(&mut self) {
        self.closing.sort_by_key(|file| Reverse(file.index_entry.kind));
        std::mem::take(&mut self.closing).into_iter().for_each(|file| self.write_or_give_up(file));
    }

    fn write_all(&mut self, kind: Kind, open: &mut [&mut PendingFile]) -> io::Result<()> {
        let is_of_kind = |file: &PendingFile| file.index_entry.kind == kind;
        self.writer.check_room(kind)?;
        while let Some(index) = self.closing.iter().position(is_of_kind) {
            self.closing[index].write(&self.writer)?;
            let file = self.closing.remove(index);
            self.release(&file);
        }
        open.iter_mut().filter(|file| is_of_kind(file)).try_for_each(|file| file.write(&self.writer))
    }

    fn release(&mut self, file: &PendingFile) {
        self.writer.release(&file.index_entry);
        if file.index_entry.kind == Kind::Run {
            self.runs_recorded += 1;
            (self.warn)(&format!("recorded the run {}", file.index_entry.name));
        }
    }

    fn write_or_give_up(&mut self, mut file: PendingFile) {
        if file.write(&self.writer).is_ok() { self.release(&file) } else { self.give_up(&file) }
    }

    fn give_up(&mut self, file: &PendingFile) {
        let lost = ticks(&file.waiting);
        self.lost_windows += lost as u64;
        (self.warn)(&format!(
            "lost {} of {}, which could not be written",
            counted(lost, "window"),
            file.index_entry.name
        ));
        self.writer.release(&file.index_entry);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use hostprof_recording::Tick;
    use std::time::Duration;

    #[test]
    fn a_long_lack_of_room_costs_history_first_and_is_counted() {
        let directory = tempfile::tempdir().unwrap();
        let forever = Duration::MAX;
        let retention = Retention {
            max_size: u64::MAX,
            keep_free: Some(u64::MAX),
            keep_history: forever,
            keep_runs: forever,
        };
        let mut spool = Spool::start(directory.path(), retention, |_| ()).unwrap();
        for (name, kind) in [("run", Kind::Run), ("old", Kind::History), ("new", Kind::History)] {
            let entry = IndexEntry { kind, started_unix_us: 0, server: "host".into(), name: name.into() };
            let mut file = PendingFile::new(entry, Header { started_unix_us: Some(0), ..Header::default() });
            file.queue(
                &mut (1..=1000).map(|end_us| Entry::Tick(Tick { end_us, ..Tick::default() })).collect(),
            );
            assert_eq!(spool.write([&mut file].into_iter()), None);
            spool.close(file, EndReason::NextFile);
        }
        assert!(spool.is_blocked() && spool.writer.store.entries().unwrap().is_empty());
        spool.writer.retention.keep_free = Some(0);
        assert_eq!(spool.write([].into_iter()).unwrap(), "1,000 windows lost for lack of disk space");
        let kept = spool.writer.store.entries().unwrap();
        assert_eq!(Vec::from_iter(kept.iter().map(|entry| &entry.name)), ["new", "run"]);
    }
}
