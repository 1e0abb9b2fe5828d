//! Disks, CPU, memory, network and settings: the host's side of a report and of a diff.
//!
//! Functions take the runs of one side as a slice of [`Span`], and pool them.

pub mod evidence;
mod types;

pub use types::*;

use crate::causes::{Stretch, Work};
use hostprof_recording::{Recording, Ticks};
use std::collections::BTreeMap;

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

pub fn disks(_runs: &[Span]) -> Vec<Disk> {
    Vec::new()
}

pub fn sections(_runs: &[Span]) -> Vec<Section> {
    Vec::new()
}

pub fn compare(_before: &[Span], _after: &[Span]) -> Vec<Section<FigureChange>> {
    Vec::new()
}

pub fn warnings(_runs: &[Span]) -> Vec<String> {
    Vec::new()
}

pub fn like_for_like(_before: &[Span], _after: &[Span]) -> Vec<String> {
    Vec::new()
}

pub fn settings(_recording: &Recording) -> BTreeMap<String, String> {
    BTreeMap::new()
}

pub fn settings_diff(_before: &[Span], _after: &[Span]) -> Vec<SettingChange> {
    Vec::new()
}

pub fn timelines(_recording: &Recording) -> Vec<Timeline> {
    Vec::new()
}
