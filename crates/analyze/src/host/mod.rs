//! Disks, CPU, memory, network and settings: the host's side of a report and of a diff.
//!
//! Functions take the runs of one side as a slice of [`Span`], and pool them.

pub(crate) mod catalogue;
mod disk_table;
pub mod evidence;
mod figures;
mod formula;
mod settings;
mod types;
mod warnings;

pub use disk_table::disks;
pub use figures::{compare, sections, timelines};
pub use settings::{settings, settings_diff};
pub use types::*;
pub use warnings::{like_for_like, warnings};

use crate::causes::{Stretch, Work};
use hostprof_recording::{Recording, Ticks};

/// Some ticks of one recording, and the work done in just those ticks.
#[derive(Clone)]
pub struct Span<'a> {
    pub recording: &'a Recording,
    pub ticks: Vec<Ticks>,
    pub work: Option<Work>,
}

impl<'a> From<&Stretch<'a>> for Span<'a> {
    fn from(stretch: &Stretch<'a>) -> Self {
        Self {
            recording: stretch.threads.recording,
            ticks: stretch.ticks.clone(),
            work: stretch.work.clone(),
        }
    }
}

impl<'a> Span<'a> {
    /// All of a recording, with no work.
    pub fn whole(recording: &'a Recording) -> Self {
        Self { recording, ticks: std::iter::once(recording.ticks()).collect(), work: None }
    }

    fn seconds(&self) -> f64 {
        self.ticks.iter().map(|ticks| self.recording.seconds(ticks.clone())).sum()
    }
}
