//! The thread time of a whole recording, tick by tick.

use crate::packed::Packed;
use crate::{Spill, StatementTick, ThreadTick, Ticks};

/// It holds only the ticks in which the scheduler was traced. They are unpacked anew each time that they
/// are asked for, so statements, which most questions do not need, are held apart.
#[derive(Clone, Debug, Default)]
pub struct ThreadTicks {
    threads: Packed<ThreadTick>,
    statements: Packed<StatementTick>,
}

impl ThreadTicks {
    pub(crate) fn new(spill: &Spill) -> Self {
        Self { threads: Packed::new(spill), statements: Packed::new(spill) }
    }

    pub fn push(&mut self, number: usize, mut tick: ThreadTick) {
        self.statements.push(number, &std::mem::take(&mut tick.statements));
        self.threads.push(number, &tick);
    }

    /// Each tick with its number. Its `statements` are left empty.
    pub fn within(&self, ticks: Ticks) -> impl Iterator<Item = (usize, ThreadTick)> + use<'_> {
        self.threads.within(ticks)
    }

    /// All ticks, with empty `statements`.
    pub fn iter(&self) -> impl Iterator<Item = ThreadTick> + use<'_> {
        self.threads.near(0).map(|(_, tick)| tick)
    }

    pub fn statements(&self, ticks: Ticks) -> impl Iterator<Item = (usize, StatementTick)> + use<'_> {
        self.statements.within(ticks)
    }
}
