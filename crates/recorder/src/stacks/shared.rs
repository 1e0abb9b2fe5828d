//! What the thread that unwinds hands over to the thread that takes the ticks.

use super::harvest::Harvest;
use crate::statements::Statements;
use hostprof_recording::{Collector, Status};
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};

pub const COLLECTOR: &str = "wait_stacks";

pub fn failure(error: &anyhow::Error) -> Collector {
    Collector::with_reason(COLLECTOR, Status::Failed, format!("cannot unwind stacks: {error:#}"))
}

#[derive(Default)]
pub struct Shared {
    harvest: Mutex<Harvest>,
    /// None if they are off.
    statements: Option<Mutex<Statements>>,
    /// The rings of the doorbell after which the thread has emptied the ring.
    pub answered: Mutex<u64>,
    pub answer: Condvar,
}

impl Shared {
    pub fn new(statements: Option<Statements>) -> Self {
        Self { statements: statements.map(Mutex::new), ..Self::default() }
    }

    pub fn harvest(&self) -> MutexGuard<'_, Harvest> {
        self.harvest.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn statements(&self) -> Option<MutexGuard<'_, Statements>> {
        Some(self.statements.as_ref()?.lock().unwrap_or_else(PoisonError::into_inner))
    }
}
