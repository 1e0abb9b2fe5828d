//! Parses a block of a recording's lines, knowing nothing of the lines before it.

use crate::fold::{Fold, tick_end_us};
use crate::{Entry, redact};
use std::borrow::Cow;
use std::ops::Range;

/// Which ticks are added up instead of being read one by one.
#[derive(Clone)]
pub enum Folding {
    /// Those outside these microseconds.
    Outside(Range<u64>),
    /// All, and the sum holds nothing but its end.
    Everything,
}

#[expect(clippy::large_enum_variant, reason = "nearly all are entries")]
pub enum Parsed {
    Entry(Entry),
    Fold(Box<Fold>),
}

pub struct Block {
    pub bytes: Vec<u8>,
    /// Each after the offset of its first line.
    pub entries: Vec<(usize, Parsed)>,
    /// The bytes and the lines that `entries` cover. They stop at a line that is not an entry and a comma.
    pub parsed_bytes: usize,
    pub parsed_lines: usize,
}

impl Block {
    pub fn parse(bytes: Vec<u8>, folding: &Folding) -> Self {
        let (mut entries, mut open) = (Vec::new(), None::<(usize, Box<Fold>)>);
        let close =
            |(offset, fold): (usize, Box<Fold>)| (fold.end_us > 0).then_some((offset, Parsed::Fold(fold)));
        let (mut start, mut lines, mut last_end_us) = (0, 0, 0);
        for end in memchr::memchr_iter(b'\n', &bytes) {
            let Some(line) = bytes[start..end].trim_ascii_end().strip_suffix(b",") else { break };
            let is_folded = tick_end_us(line).is_some_and(|end_us| {
                let start_us = std::mem::replace(&mut last_end_us, end_us);
                let is_outside = match folding {
                    Folding::Outside(wanted) => end_us < wanted.start || start_us > wanted.end,
                    Folding::Everything => true,
                };
                is_outside && end_us > start_us && {
                    let (_, fold) = open.get_or_insert_with(|| (start, Box::default()));
                    let is_added = matches!(folding, Folding::Everything) || fold.add(line);
                    fold.end_us = if is_added { end_us } else { fold.end_us };
                    is_added
                }
            });
            if !is_folded {
                let Ok(entry) = serde_json::from_slice(line) else { break };
                // These two count from the tick before them. The place of any other entry does not matter.
                if matches!(entry, Entry::Tick(_) | Entry::Gap(_)) {
                    entries.extend(open.take().and_then(close));
                }
                entries.push((start, Parsed::Entry(redact::entry(Cow::Owned(entry)).into_owned())));
            }
            (start, lines) = (end + 1, lines + 1);
        }
        entries.extend(open.and_then(close));
        Self { bytes, entries, parsed_bytes: start, parsed_lines: lines }
    }
}
