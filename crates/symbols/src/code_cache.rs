//! Remembers what the worker has said of code. Asking it again would cost two context switches.

use crate::protocol::BinaryId;
use crate::step::Rule;
use foldhash::HashMap;
use std::collections::BTreeMap;
use std::ops::Range;

/// Each table starts again at this size.
const MOST_ENTRIES: usize = 100_000;

/// The frame and the rule for offsets in files.
#[derive(Default)]
pub struct CodeCache {
    /// By their start, with their end.
    extents: BTreeMap<(BinaryId, u64), (u64, (u32, Rule))>,
    /// A faster way to those of return addresses, which are few and come in every sample.
    returns: HashMap<(BinaryId, u64), (u32, Rule)>,
}

impl CodeCache {
    pub fn get(&mut self, binary: BinaryId, offset: u64, is_return: bool) -> Option<(u32, Rule)> {
        if let Some(code) = self.returns.get(&(binary, offset)) {
            return Some(*code);
        }
        let (_, (end, code)) = self.extents.range((binary, 0)..=(binary, offset)).next_back()?;
        let code = (offset < *end).then_some(*code)?;
        if is_return {
            if self.returns.len() >= MOST_ENTRIES {
                self.returns.clear();
            }
            self.returns.insert((binary, offset), code);
        }
        Some(code)
    }

    pub fn insert(&mut self, binary: BinaryId, offsets: Range<u64>, code: (u32, Rule)) {
        if self.extents.len() >= MOST_ENTRIES {
            self.extents.clear();
        }
        self.extents.insert((binary, offsets.start), (offsets.end, code));
    }
}
