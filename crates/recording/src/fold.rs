//! Adds up many ticks into one without parsing their JSON in full, which is some ten times as fast.
//!
//! The analysis of a range looks outside it only to learn what each site, stack and session is, and
//! which series exist. The sum keeps the tables that tell that, and drops the others.

use crate::{Histogram, Rows, StatementTick, ThreadTick, Tick};
use foldhash::HashMap;
use std::ops::Range;

const OPENING: &[u8] = br#"{"tick":{"end_us":"#;

/// The end of the tick that a line holds. None for any other entry, or any other layout than the writer's.
pub fn tick_end_us(line: &[u8]) -> Option<u64> {
    integer(&mut line.strip_prefix(OPENING)?)
}

#[derive(Clone, Copy)]
enum Table {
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
struct Scanned {
    numbers: Vec<u64>,
    tables: Vec<(Table, Range<usize>)>,
    is_traced: bool,
}

impl Scanned {
    /// None if the line is not as the writer lays it out.
    fn scan(&mut self, line: &[u8]) -> Option<()> {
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
fn integer(text: &mut &[u8]) -> Option<u64> {
    let (mut value, mut digits) = (0u64, 0);
    while let Some(digit @ 0..10) = text.get(digits).map(|byte| byte.wrapping_sub(b'0')) {
        (value, digits) = (value.wrapping_mul(10).wrapping_add(digit.into()), digits + 1);
    }
    *text = &text[digits..];
    (1..20).contains(&digits).then_some(value)
}

/// Rows of `N` cells, of which the first `KEYS` say what the others are amounts of.
#[derive(Default)]
struct Sums<const KEYS: usize, const N: usize>(HashMap<[u64; KEYS], [u64; N]>);

impl<const KEYS: usize, const N: usize> Sums<KEYS, N> {
    fn add(&mut self, cells: &[u64], least: u64) {
        for row in cells.as_chunks::<N>().0 {
            let key = std::array::from_fn(|cell| row[cell]);
            let empty = || std::array::from_fn(|cell| if cell < KEYS { row[cell] } else { 0 });
            let sums = self.0.entry(key).or_insert_with(empty);
            (KEYS..N).for_each(|cell| sums[cell] = sums[cell].saturating_add(row[cell].max(least)));
        }
    }

    fn rows(self) -> Rows<N> {
        let mut rows = Rows::from_iter(self.0.into_values());
        rows.sort_unstable();
        rows
    }
}

#[derive(Default)]
pub struct Fold {
    pub end_us: u64,
    /// By series, the sum of its values and the last one.
    values: HashMap<u64, (u64, u64)>,
    histograms: HashMap<u64, Histogram>,
    is_traced: bool,
    waits: Sums<1, 3>,
    running: Sums<1, 3>,
    behind: Sums<2, 3>,
    cpu_stacks: Sums<1, 2>,
    wait_stacks: Sums<2, 3>,
    statement_cpu: Sums<3, 4>,
    statement_waits: Sums<3, 4>,
    sessions: Sums<1, 3>,
    scanned: Scanned,
}

impl Fold {
    /// Adds the tables of a tick's line. False, with nothing added, if it has to be parsed in full.
    pub fn add(&mut self, line: &[u8]) -> bool {
        if self.scanned.scan(line).is_none() {
            return false;
        }
        self.is_traced |= self.scanned.is_traced;
        for (table, place) in &self.scanned.tables {
            let cells = &self.scanned.numbers[place.clone()];
            match table {
                Table::Values => {
                    for [series, value] in cells.as_chunks().0 {
                        let (sum, last) = self.values.entry(*series).or_default();
                        (*sum, *last) = (sum.saturating_add(*value), *value);
                    }
                }
                Table::Histogram => {
                    let events = self.histograms.entry(cells[0]).or_default();
                    (cells[1] as usize..).zip(&cells[2..]).for_each(|(at, count)| events.add(at, *count));
                }
                Table::Waits => self.waits.add(cells, 0),
                Table::Running => self.running.add(cells, 0),
                Table::Behind => self.behind.add(cells, 0),
                Table::CpuStacks => self.cpu_stacks.add(cells, 0),
                // A sample of no weight counts as one of weight 1.
                Table::WaitStacks => self.wait_stacks.add(cells, 1),
                Table::StatementCpu => self.statement_cpu.add(cells, 0),
                Table::StatementWaits => self.statement_waits.add(cells, 0),
                Table::Sessions => self.sessions.add(cells, 0),
            }
        }
        true
    }

    pub fn into_tick(self, is_gauge: impl Fn(u64) -> bool) -> Tick {
        let value = |(series, (sum, last))| [series, if is_gauge(series) { last } else { sum }];
        let threads = ThreadTick {
            waits: self.waits.rows(),
            running: self.running.rows(),
            behind: self.behind.rows(),
            cpu_stacks: self.cpu_stacks.rows(),
            wait_stacks: self.wait_stacks.rows(),
            statements: StatementTick {
                cpu: self.statement_cpu.rows(),
                waits: self.statement_waits.rows(),
                sessions: self.sessions.rows(),
                ..StatementTick::default()
            },
            ..ThreadTick::default()
        };
        Tick {
            end_us: self.end_us,
            values: self.values.into_iter().map(value).collect(),
            histograms: self.histograms.into_iter().collect(),
            threads: self.is_traced.then_some(threads),
        }
    }
}
