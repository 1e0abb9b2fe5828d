//! The sum of many ticks.

use super::scan::{Scanned, Table};
use crate::{Histogram, Rows, StatementTick, ThreadTick, Tick};
use foldhash::HashMap;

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
pub struct TickFold {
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

impl TickFold {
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
