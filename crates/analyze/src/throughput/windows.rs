//! The windows of a run, which its summaries share instead of copying.

use super::Window;
use serde::{Serialize, Serializer};
use std::ops::{Deref, Range};
use std::sync::Arc;

#[derive(Clone, Debug, Default)]
pub struct Windows {
    all: Arc<Vec<Window>>,
    range: Range<usize>,
}

impl Windows {
    /// `part` must have been borrowed from these.
    pub(crate) fn share(&self, part: &[Window]) -> Self {
        let start = part.first().and_then(|first| self.all.element_offset(first)).unwrap_or(0);
        Self { all: Arc::clone(&self.all), range: start..start + part.len() }
    }

    pub(super) fn edit(&mut self, edit: impl FnOnce(&mut Vec<Window>)) {
        let windows = Arc::make_mut(&mut self.all);
        windows.truncate(self.range.end);
        windows.drain(..self.range.start);
        edit(windows);
        self.range = 0..windows.len();
    }
}

impl From<Vec<Window>> for Windows {
    fn from(windows: Vec<Window>) -> Self {
        Self { range: 0..windows.len(), all: windows.into() }
    }
}

impl Deref for Windows {
    type Target = [Window];

    fn deref(&self) -> &[Window] {
        &self.all[self.range.clone()]
    }
}

impl Serialize for Windows {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.iter())
    }
}
