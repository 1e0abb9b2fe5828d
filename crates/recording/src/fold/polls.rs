//! The sum of many polls of the server's counters.

use super::scan::integer;
use crate::Poll;
use foldhash::HashMap;

const OPENING: &[u8] = br#"{"poll":{"at_us":"#;

/// The time of the poll that a line holds. None for any other entry.
pub fn poll_at_us(line: &[u8]) -> Option<u64> {
    integer(&mut line.strip_prefix(OPENING)?)
}

/// A counter that falls more than once is a level. So the sum is three polls, which hold each
/// counter's first fall, its other falls, and its rises.
#[derive(Default)]
pub struct PollFold {
    at_us: u64,
    /// In thousandths, which are the finest that the writer writes.
    changes: HashMap<u64, [Option<i128>; 3]>,
    scanned: Vec<(u64, i128)>,
}

impl PollFold {
    /// False, with nothing added, if the line has to be parsed in full.
    pub fn add(&mut self, line: &[u8]) -> bool {
        let Some(at_us) = self.scan(line) else { return false };
        self.at_us = at_us;
        for &(counter, change) in &self.scanned {
            let sums = self.changes.entry(counter).or_default();
            let sum = &mut sums[if change < 0 { usize::from(sums[0].is_some()) } else { 2 }];
            *sum = Some(sum.unwrap_or(0) + change);
        }
        true
    }

    fn scan(&mut self, line: &[u8]) -> Option<u64> {
        self.scanned.clear();
        let mut rest = line.strip_prefix(OPENING)?;
        let at_us = integer(&mut rest).filter(|at_us| *at_us >= self.at_us)?;
        rest = rest.strip_prefix(br#","changes":["#)?;
        loop {
            let counter = integer(&mut rest)?;
            let (sign, digits) = match rest {
                [b',', b'-', digits @ ..] => (-1, digits),
                [b',', digits @ ..] => (1, digits),
                _ => return None,
            };
            rest = digits;
            let mut thousandths = i128::from(integer(&mut rest)?) * 1000;
            if let Some(fraction) = rest.strip_prefix(b".") {
                rest = fraction;
                let value = integer(&mut rest)?;
                thousandths += [100, 10, 1].get(fraction.len() - rest.len() - 1)? * i128::from(value);
            }
            self.scanned.push((counter, sign * thousandths));
            match rest {
                [b',', more @ ..] => rest = more,
                _ => return (rest == b"]}}").then_some(at_us),
            }
        }
    }

    pub fn into_polls(self) -> impl Iterator<Item = Poll> {
        (0..3).filter_map(move |part| {
            let changes = self.changes.iter().filter_map(|(counter, sums)| Some((counter, sums[part]?)));
            let changes =
                Vec::from_iter(changes.flat_map(|(counter, sum)| [*counter as f64, sum as f64 / 1e3]));
            (!changes.is_empty()).then_some(Poll { at_us: self.at_us as i64, follows_gap: true, changes })
        })
    }
}
