//! Files on their way to the disk. While it has no room, their entries wait in memory.

use super::store::{Card, Keeper, Kind};
use crate::record::say;
use hostprof_analyze::units::counted;
use hostprof_recording::{End, EndReason, Entry, Header, Writer};
use std::cmp::Reverse;
use std::io;

/// In units of a small entry: some tens of megabytes, or over half an hour of ticks.
const MOST_WAITING: usize = 100_000;
const TICK_WEIGHT: usize = 40;

pub struct Sink {
    pub card: Card,
    header: Header,
    writer: Option<Writer>,
    waiting: Vec<Entry>,
    weight: usize,
}

impl Sink {
    pub fn new(card: Card, header: Header) -> Self {
        Self { card, header, writer: None, waiting: Vec::new(), weight: 0 }
    }

    pub fn queue(&mut self, entries: &mut Vec<Entry>) {
        self.weight += entries.len() + TICK_WEIGHT * ticks(entries);
        self.waiting.append(entries);
    }

    pub fn is_over(&self, bytes: u64) -> bool {
        self.weight > MOST_WAITING / 2 || self.writer.as_ref().is_some_and(|writer| writer.bytes() > bytes)
    }

    fn write(&mut self, keeper: &Keeper) -> io::Result<()> {
        let writer = match &mut self.writer {
            Some(writer) => writer,
            None => {
                let (card, writer) = keeper.create(&self.card, &self.header)?;
                self.card = card;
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

pub struct Disk {
    pub keeper: Keeper,
    /// Finished, and not yet all written.
    closing: Vec<Sink>,
    /// The count of lost windows when writing stopped.
    blocked: Option<u64>,
    pub lost_windows: u64,
    pub runs_recorded: u64,
}

impl Disk {
    pub fn new(keeper: Keeper) -> Self {
        Self { keeper, closing: Vec::new(), blocked: None, lost_windows: 0, runs_recorded: 0 }
    }

    pub fn is_blocked(&self) -> bool {
        self.blocked.is_some()
    }

    pub fn close(&mut self, mut sink: Sink, reason: EndReason) {
        sink.queue(&mut vec![Entry::End(End { reason })]);
        self.closing.push(sink);
        while self.closing.len() > 1
            && self.closing.iter().map(|sink| sink.weight).sum::<usize>() > MOST_WAITING
        {
            let history = self.closing.iter().position(|sink| sink.card.kind == Kind::History);
            let sink = self.closing.remove(history.unwrap_or(0));
            if history.is_some() { self.give_up(&sink) } else { self.write_or_give_up(sink) }
        }
    }

    pub fn discard(&mut self, sink: &Sink) {
        if sink.writer.is_some() {
            self.keeper.discard(&sink.card);
        }
    }

    /// Gives a sentence for the recordings when writing resumes after a loss.
    pub fn write<'a>(&mut self, open: impl Iterator<Item = &'a mut Sink>) -> Option<String> {
        let mut open = open.filter(|sink| !sink.waiting.is_empty()).peekable();
        if self.closing.is_empty() && open.peek().is_none() {
            return None;
        }
        let mut open: Vec<_> = open.collect();
        let outcomes = [Kind::Run, Kind::History].map(|kind| self.write_all(kind, &mut open));
        let outcome: io::Result<()> = outcomes.into_iter().collect();
        let directory = self.keeper.store.directory.display();
        match (outcome, self.blocked) {
            (Err(error), None) => {
                say(&format!(
                    "cannot write to {directory}: {error}. Until there is room, windows wait in memory."
                ));
                self.blocked = Some(self.lost_windows);
            }
            (Ok(()), Some(lost_before)) => {
                let lost = (self.lost_windows - lost_before) as usize;
                let loss = format!("{} lost for lack of disk space", counted(lost, "window"));
                say(&format!("{directory} can be written again; {loss}"));
                self.blocked = None;
                return (lost > 0).then_some(loss);
            }
            _ => {}
        }
        None
    }

    /// At the end, after a last `write`. What waits is small, so it is written if it fits at all.
    pub fn finish(&mut self) {
        self.closing.sort_by_key(|sink| Reverse(sink.card.kind));
        std::mem::take(&mut self.closing).into_iter().for_each(|sink| self.write_or_give_up(sink));
    }

    fn write_all(&mut self, kind: Kind, open: &mut [&mut Sink]) -> io::Result<()> {
        let is_of_kind = |sink: &Sink| sink.card.kind == kind;
        self.keeper.check_room(kind)?;
        while let Some(index) = self.closing.iter().position(is_of_kind) {
            self.closing[index].write(&self.keeper)?;
            let sink = self.closing.remove(index);
            self.release(&sink);
        }
        open.iter_mut().filter(|sink| is_of_kind(sink)).try_for_each(|sink| sink.write(&self.keeper))
    }

    fn release(&mut self, sink: &Sink) {
        self.keeper.release(&sink.card);
        if sink.card.kind == Kind::Run {
            self.runs_recorded += 1;
            say(&format!("recorded the run {}", sink.card.name));
        }
    }

    fn write_or_give_up(&mut self, mut sink: Sink) {
        if sink.write(&self.keeper).is_ok() { self.release(&sink) } else { self.give_up(&sink) }
    }

    fn give_up(&mut self, sink: &Sink) {
        let lost = ticks(&sink.waiting);
        self.lost_windows += lost as u64;
        say(&format!("lost {} of {}, which could not be written", counted(lost, "window"), sink.card.name));
        self.keeper.release(&sink.card);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::serve::store::Limits;
    use hostprof_recording::Tick;
    use std::time::Duration;

    #[test]
    fn a_long_lack_of_room_costs_history_first_and_is_counted() {
        let directory = tempfile::tempdir().unwrap();
        let forever = Duration::MAX;
        let limits = Limits {
            max_size: u64::MAX,
            keep_free: Some(u64::MAX),
            keep_history: forever,
            keep_runs: forever,
        };
        let mut disk = Disk::new(Keeper::start(directory.path(), limits).unwrap());
        for (name, kind) in [("run", Kind::Run), ("old", Kind::History), ("new", Kind::History)] {
            let card = Card { kind, started_unix_us: 0, server: "host".into(), name: name.into() };
            let mut sink = Sink::new(card, Header { started_unix_us: Some(0), ..Header::default() });
            sink.queue(
                &mut (1..=1000).map(|end_us| Entry::Tick(Tick { end_us, ..Tick::default() })).collect(),
            );
            assert_eq!(disk.write([&mut sink].into_iter()), None);
            disk.close(sink, EndReason::NextFile);
        }
        assert!(disk.is_blocked() && disk.keeper.store.cards().unwrap().is_empty());
        disk.keeper.limits.keep_free = Some(0);
        assert_eq!(disk.write([].into_iter()).unwrap(), "1,000 windows lost for lack of disk space");
        let kept = disk.keeper.store.cards().unwrap();
        assert_eq!(Vec::from_iter(kept.iter().map(|card| &card.name)), ["new", "run"]);
    }
}
