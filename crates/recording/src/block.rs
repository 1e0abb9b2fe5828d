//! Parses a block of a recording's lines, knowing nothing of the lines before it.

use crate::fold::{PollFold, TickFold, poll_at_us, tick_end_us};
use crate::{Entry, redact};
use std::borrow::Cow;
use std::ops::Range;

/// Which ticks and polls are added up instead of being read one by one.
pub enum Folding {
    /// Those outside these microseconds.
    Outside(Range<u64>),
    /// All, and nothing is kept of them but the end of the last tick.
    Everything,
}

#[expect(clippy::large_enum_variant, reason = "nearly all are entries")]
pub enum Parsed {
    Entry(Entry),
    /// Ticks that have been added up. They become an entry later, when the definitions say which series are
    /// gauges.
    Ticks(Box<TickFold>),
}

pub struct Block {
    pub bytes: Vec<u8>,
    /// Each entry with the offset of its first line.
    pub entries: Vec<(usize, Parsed)>,
    /// The bytes and the lines that `entries` cover. They stop at a line that is not an entry and a comma.
    pub parsed_bytes: usize,
    pub parsed_lines: usize,
}

impl Block {
    pub fn parse(bytes: Vec<u8>, folding: &Folding) -> Self {
        let (mut parser, mut lines) = (Parser::default(), 0);
        for end in memchr::memchr_iter(b'\n', &bytes) {
            let Some(line) = bytes[parser.offset..end].trim_ascii_end().strip_suffix(b",") else { break };
            if !parser.fold_tick(line, folding) && !parser.fold_poll(line, folding) {
                let Ok(entry) = serde_json::from_slice(line) else { break };
                parser.push(entry);
            }
            (parser.offset, lines) = (end + 1, lines + 1);
        }
        parser.close_ticks();
        parser.close_polls();
        Self { bytes, entries: parser.entries, parsed_bytes: parser.offset, parsed_lines: lines }
    }
}

#[derive(Default)]
struct Parser {
    entries: Vec<(usize, Parsed)>,
    /// The offset of the line that is being parsed.
    offset: usize,
    last_tick_us: u64,
    /// The sums that are still growing, each after the offset of its first line.
    ticks: Option<(usize, Box<TickFold>)>,
    polls: Option<(usize, PollFold)>,
}

impl Parser {
    fn fold_tick(&mut self, line: &[u8], folding: &Folding) -> bool {
        let Some(end_us) = tick_end_us(line) else { return false };
        let start_us = std::mem::replace(&mut self.last_tick_us, end_us);
        let is_wanted =
            matches!(folding, Folding::Outside(wanted) if end_us >= wanted.start && start_us <= wanted.end);
        if is_wanted || end_us <= start_us {
            return false;
        }
        let (_, fold) = self.ticks.get_or_insert_with(|| (self.offset, Box::default()));
        let is_added = matches!(folding, Folding::Everything) || fold.add(line);
        if is_added {
            fold.end_us = end_us;
        }
        is_added
    }

    fn fold_poll(&mut self, line: &[u8], folding: &Folding) -> bool {
        poll_at_us(line).is_some_and(|at_us| match folding {
            Folding::Outside(wanted) if wanted.contains(&at_us) => false,
            Folding::Outside(_) => self.polls.get_or_insert((self.offset, PollFold::default())).1.add(line),
            Folding::Everything => true,
        })
    }

    /// A sum goes before the entries that count from it. Its place among the others does not matter.
    fn push(&mut self, entry: Entry) {
        match entry {
            Entry::Tick(_) | Entry::Gap(_) => self.close_ticks(),
            Entry::Poll(_) => self.close_polls(),
            _ => {}
        }
        self.entries.push((self.offset, Parsed::Entry(redact::entry(Cow::Owned(entry)).into_owned())));
    }

    fn close_ticks(&mut self) {
        let fold = self.ticks.take().filter(|(_, fold)| fold.end_us > 0);
        self.entries.extend(fold.map(|(offset, fold)| (offset, Parsed::Ticks(fold))));
    }

    fn close_polls(&mut self) {
        if let Some((offset, fold)) = self.polls.take() {
            self.entries.extend(fold.into_polls().map(|poll| (offset, Parsed::Entry(Entry::Poll(poll)))));
        }
    }
}
