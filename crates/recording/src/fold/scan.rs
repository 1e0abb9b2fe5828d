//! Picks the numbers out of a tick's line, as the writer lays it out.

use crate::Histogram;
use std::ops::Range;

const OPENING: &[u8] = br#"{"tick":{"end_us":"#;

/// The end of the tick that a line holds. None for any other entry, or any other layout than the writer's.
pub fn tick_end_us(line: &[u8]) -> Option<u64> {
    integer(&mut line.strip_prefix(OPENING)?)
}

#[derive(Clone, Copy)]
pub enum Table {
    Values,
    Histogram,
    Waits,
    Running,
    Behind,
    CpuStacks,
    WaitStacks,
    StatementCpu,
    StatementWaits,
    Sessions,
}

impl Table {
    /// `depth` is 0 in the tick, 1 in its `threads` and 2 in their `statements`.
    fn named(depth: u8, key: &[u8]) -> Option<(Self, usize)> {
        Some(match (depth, key) {
            (0, b"values") => (Self::Values, 2),
            (1, b"waits") => (Self::Waits, 3),
            (1, b"running") => (Self::Running, 3),
            (1, b"behind") => (Self::Behind, 3),
            (1, b"cpu_stacks") => (Self::CpuStacks, 2),
            (1, b"wait_stacks") => (Self::WaitStacks, 3),
            (2, b"cpu") => (Self::StatementCpu, 4),
            (2, b"waits") => (Self::StatementWaits, 4),
            (2, b"sessions") => (Self::Sessions, 3),
            _ => return None,
        })
    }
}

/// The numbers of one line, by table.
#[derive(Default)]
pub struct Scanned {
    pub numbers: Vec<u64>,
    pub tables: Vec<(Table, Range<usize>)>,
    pub is_traced: bool,
}

impl Scanned {
    /// None if the line is not as the writer lays it out.
    pub fn scan(&mut self, line: &[u8]) -> Option<()> {
        self.numbers.clear();
        self.tables.clear();
        self.is_traced = false;
        let (mut rest, mut depth) = (line.strip_prefix(OPENING)?, 0u8);
        loop {
            // Tables hold only numbers, so this passes over those that are not wanted.
            let at = memchr::memchr2(b'"', b'}', rest)?;
            let is_key = rest[at] == b'"';
            rest = &rest[at + 1..];
            match (is_key, depth) {
                (false, 0) => return (rest == b"}").then_some(()),
                (false, _) => depth -= 1,
                (true, _) => {
                    let key;
                    (key, rest) = rest.split_at(rest.iter().position(|byte| *byte == b'"')?);
                    rest = rest.strip_prefix(b"\":")?;
                    match (depth, key, rest.first()?) {
                        (0, b"threads", b'{') | (1, b"statements", b'{') => {
                            (depth, self.is_traced) = (depth + 1, true);
                        }
                        (0, b"histograms", _) => self.histograms(&mut rest)?,
                        _ if let Some((table, width)) = Table::named(depth, key) => {
                            let start = self.numbers.len();
                            self.list(&mut rest)?;
                            (self.numbers.len() - start).is_multiple_of(width).then_some(())?;
                            self.tables.push((table, start..self.numbers.len()));
                        }
                        (.., b'[' | b'0'..=b'9') => {}
                        _ => return None,
                    }
                }
            }
        }
    }

    /// Such as `[1,2]`.
    fn list(&mut self, rest: &mut &[u8]) -> Option<()> {
        let mut text = rest.strip_prefix(b"[")?;
        loop {
            self.numbers.push(integer(&mut text)?);
            match text.split_off_first()? {
                b',' => {}
                b']' => break,
                _ => return None,
            }
        }
        *rest = text;
        Some(())
    }

    /// Such as `[[7,[40,1,2]],[8,[41,3]]]`.
    fn histograms(&mut self, rest: &mut &[u8]) -> Option<()> {
        while let Some(pair) = rest.strip_prefix(b"[[").or_else(|| rest.strip_prefix(b"],[")) {
            let start = self.numbers.len();
            *rest = pair;
            self.numbers.push(integer(rest)?);
            *rest = rest.strip_prefix(b",")?;
            self.list(rest)?;
            Histogram::check(&self.numbers[start + 1..]).ok()?;
            self.tables.push((Table::Histogram, start..self.numbers.len()));
        }
        rest.starts_with(b"]]").then_some(())
    }
}

/// Takes a number of up to 19 digits, which cannot overflow, off the front.
#[inline]
pub fn integer(text: &mut &[u8]) -> Option<u64> {
    let (mut value, mut digits) = (0u64, 0);
    while let Some(digit @ 0..10) = text.get(digits).map(|byte| byte.wrapping_sub(b'0')) {
        (value, digits) = (value.wrapping_mul(10).wrapping_add(digit.into()), digits + 1);
    }
    *text = &text[digits..];
    (1..20).contains(&digits).then_some(value)
}
