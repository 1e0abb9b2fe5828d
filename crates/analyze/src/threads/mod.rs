//! The target's thread time by class, lock, file and stack.

mod profile;

pub use profile::*;

use hostprof_recording::{Recording, Ticks};

/// A recording whose wait sites have been classified. Make it once and ask it many times.
pub struct Threads<'a> {
    pub recording: &'a Recording,
}

impl<'a> Threads<'a> {
    pub fn new(recording: &'a Recording) -> Self {
        Self { recording }
    }

    /// None if thread time was not measured in these ticks.
    pub fn profile(&self, _ticks: &[Ticks]) -> Option<Profile> {
        None
    }

    /// Thread time alone, cheap enough to ask for each tick. All threads if `role` is None.
    pub fn class_seconds(&self, _ticks: Ticks, _role: Option<Role>) -> Option<ClassSeconds> {
        None
    }
}
