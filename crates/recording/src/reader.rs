//! Reads a recording of any length in little memory, by its lines and on several threads.
//!
//! That works while each line is an entry, as the writer leaves them. The rest of the file, which is
//! usually its last entry, goes to [`read_entries`], so that alone decides what is damaged or cut short.

use crate::block::{Block, Folding, Parsed};
use crate::input::{Input, LARGEST_INPUT, LARGEST_RECORDING};
use crate::{Entry, Header, Kind, ReadError, Recording, Spill, read_entries};
use std::collections::VecDeque;
use std::io::{self, BufRead, BufReader, Read};
use std::ops::Range;

const BLOCK_BYTES: u64 = 1 << 20;
const LONGEST_LINE: u64 = 64 << 20;
/// The analysis of a range looks at up to 600 single ticks beyond it, as for the end of a wait.
const CONTEXT_TICKS: u64 = 640;

/// How much of a recording is wanted tick by tick.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum Detail {
    #[default]
    All,
    /// Away from these seconds, many ticks or polls are added up into one. Only this range may then be analysed.
    Around(Range<f64>),
    /// The feeds, the marks and the length, from which a range can be worked out.
    Outline,
}

#[derive(Clone, Debug, Default)]
pub struct Reader {
    pub detail: Detail,
    pub spill: Spill,
    /// How many threads may parse, beside the one that calls.
    pub helpers: usize,
}

pub enum Contents<T> {
    Recording(T),
    /// The whole of something else, such as a log.
    Other(Vec<u8>),
}

impl<T> Contents<T> {
    pub fn recording(self) -> Result<T, ReadError> {
        match self {
            Self::Recording(recording) => Ok(recording),
            Self::Other(_) => Err(ReadError::NotARecording),
        }
    }
}

impl Reader {
    pub fn read(&self, input: Input) -> Result<Contents<Recording>, ReadError> {
        let mut recording = Recording::kept_in(&self.spill);
        recording.header = match self.entries(input, |entry| recording.push(entry))? {
            Contents::Recording(header) => header,
            Contents::Other(bytes) => return Ok(Contents::Other(bytes)),
        };
        Ok(Contents::Recording(recording))
    }

    /// Hands each entry to `take`, in order.
    pub fn entries(
        &self,
        mut input: Input,
        mut take: impl FnMut(Entry) -> Result<(), String>,
    ) -> Result<Contents<Header>, ReadError> {
        input.allow(LARGEST_RECORDING);
        let (mut input, mut bytes) = (BufReader::new(input), Vec::new());
        input.by_ref().take(BLOCK_BYTES).read_until(b'\n', &mut bytes)?;
        if bytes.trim_ascii_end().ends_with(br#""entries":["#)
            && let Ok(header) = read_entries(&bytes, |_| Ok(()))
        {
            let mut lines = Lines { opening: bytes, count: 0, kinds: Vec::new(), gauges: Vec::new() };
            bytes = self.read_lines(&mut input, &self.folding(&header), &mut lines, &mut take)?;
        }
        bytes.extend(input.buffer());
        let mut input = input.into_inner();
        input.allow(LARGEST_INPUT);
        let bytes = input.append_to(bytes)?;
        match read_entries(&bytes, take) {
            Err(ReadError::NotARecording) => Ok(Contents::Other(bytes)),
            header => header.map(Contents::Recording),
        }
    }

    fn folding(&self, header: &Header) -> Folding {
        let context_us = header.interval_us.max(1).saturating_mul(CONTEXT_TICKS);
        let us = |seconds: f64| (seconds * 1e6) as u64;
        match &self.detail {
            Detail::All => Folding::Outside(0..u64::MAX),
            Detail::Around(range) => Folding::Outside(
                us(range.start).saturating_sub(context_us)..us(range.end).saturating_add(context_us),
            ),
            Detail::Outline => Folding::Everything,
        }
    }

    /// Gives what was read from `input` and not parsed, as the start of a document.
    fn read_lines(
        &self,
        input: &mut impl BufRead,
        folding: &Folding,
        lines: &mut Lines,
        take: &mut impl FnMut(Entry) -> Result<(), String>,
    ) -> Result<Vec<u8>, ReadError> {
        std::thread::scope(|scope| {
            let mut pending = VecDeque::new();
            let join = |helper: std::thread::ScopedJoinHandle<Block>| {
                helper.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
            };
            loop {
                while pending.len() <= self.helpers
                    && let Some(bytes) = next_block(input)?
                {
                    pending.push_back(scope.spawn(|| Block::parse(bytes, folding)));
                }
                let Some(mut block) = pending.pop_front().map(join) else {
                    return Ok(lines.document(&[], 0));
                };
                lines.take(&mut block, take)?;
                if block.parsed_bytes < block.bytes.len() {
                    let mut rest = lines.document(&block.bytes, block.parsed_bytes);
                    // Damage is told at once, since the rest of the file may be too long to hold.
                    if let Err(damage @ ReadError::Damaged(_)) = read_entries(&rest, |_| Ok(())) {
                        return Err(damage);
                    }
                    pending.into_iter().for_each(|helper| rest.extend(join(helper).bytes));
                    return Ok(rest);
                }
                lines.count += block.parsed_lines;
            }
        })
    }
}

fn next_block(input: &mut impl BufRead) -> io::Result<Option<Vec<u8>>> {
    let mut bytes = Vec::with_capacity(BLOCK_BYTES as usize * 9 / 8);
    input.take(BLOCK_BYTES).read_to_end(&mut bytes)?;
    input.take(LONGEST_LINE).read_until(b'\n', &mut bytes)?;
    Ok((!bytes.is_empty()).then_some(bytes))
}

/// What is known of the blocks so far.
struct Lines {
    opening: Vec<u8>,
    count: usize,
    /// The kind of each metric.
    kinds: Vec<Kind>,
    /// Whether each series is a gauge.
    gauges: Vec<bool>,
}

impl Lines {
    fn take(
        &mut self,
        block: &mut Block,
        take: &mut impl FnMut(Entry) -> Result<(), String>,
    ) -> Result<(), ReadError> {
        for (offset, parsed) in block.entries.drain(..) {
            let entry = match parsed {
                Parsed::Entry(entry) => entry,
                Parsed::Ticks(fold) => {
                    Entry::Tick(fold.into_tick(|series| self.gauges.get(series as usize) == Some(&true)))
                }
            };
            match &entry {
                Entry::Metric(metric) => self.kinds.push(metric.kind),
                Entry::Series(series) => self.gauges.extend(
                    series.iter().map(|(metric, _)| self.kinds.get(*metric as usize) == Some(&Kind::Gauge)),
                ),
                _ => {}
            }
            if let Err(fault) = take(entry) {
                // Parsing the line again puts its number in the message.
                let placed = read_entries(&self.document(&block.bytes, offset), |_| Err(fault.clone())).err();
                return Err(placed.unwrap_or_else(|| ReadError::Damaged(serde::de::Error::custom(fault))));
            }
        }
        Ok(())
    }

    /// The opening, an empty line for each line before `offset`, and the block from there on.
    fn document(&self, block: &[u8], offset: usize) -> Vec<u8> {
        let before = self.count + memchr::memchr_iter(b'\n', &block[..offset]).count();
        [&self.opening, &vec![b'\n'; before], &block[offset..]].concat()
    }
}
