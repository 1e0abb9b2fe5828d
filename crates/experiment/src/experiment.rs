//! The options and the state that live and turn-by-turn experiments share.

use crate::directory::Directory;
use crate::output::Output;
use crate::switch::{SIDE_VARIABLE, Switches};
use hostprof_analyze::experiment::Journal;
use hostprof_analyze::results::{Break, Comparison, StoppedBy};
use hostprof_analyze::{Sides, Which};
use hostprof_recorder::feeds::Surroundings;
use hostprof_recorder::{Signals, Target, capture};
use std::ffi::OsString;
use std::path::PathBuf;
use std::time::{Duration, Instant};

pub struct Options {
    /// The shell commands that switch to each side. None where the load itself picks the side.
    pub commands: Option<Sides<OsString>>,
    pub is_live: bool,
    pub margin: f64,
    /// The limit of `--fail-on-regression`. The experiment goes on until its interval is clear of it.
    pub threshold: Option<f64>,
    pub max_time: Duration,
    /// Where the recordings are kept. None for a new name in the current directory.
    pub directory: Option<PathBuf>,
    pub target: Target,
    /// Each recording is made like this, but of its own targets and to its own file.
    pub recording: capture::Options,
}

/// What the status line shows after each round.
pub struct Progress {
    pub elapsed: Duration,
    /// The rounds so far, without checks and those that were dropped.
    pub rounds: usize,
    /// None before the first round.
    pub seen: Option<Comparison>,
}

/// Why an experiment ends.
pub enum Stop {
    By(StoppedBy),
    Broken(Break),
}

pub struct Experiment<'a> {
    pub options: &'a Options,
    pub directory: Directory,
    pub journal: Journal,
    pub switches: Switches,
    pub signals: Signals,
    pub load_output: Output,
    pub started: Instant,
    pub on_progress: &'a mut dyn FnMut(Progress),
}

impl Experiment<'_> {
    pub fn time_left(&self) -> Duration {
        self.options.max_time.saturating_sub(self.started.elapsed())
    }

    /// The options for one recording, which ends with the experiment's time at the latest.
    pub fn recording(&self, file: &str, side: Which, targets: Vec<u32>) -> capture::Options {
        capture::Options {
            targets,
            surroundings: Surroundings {
                variables: vec![(SIDE_VARIABLE, side.name())],
                output: Some(self.load_output.file()),
            },
            duration: Some(self.time_left().max(Duration::from_secs(1))),
            output: Some(self.directory.path.join(file)),
            ..self.options.recording.clone()
        }
    }

    pub fn show(&mut self, rounds: usize, seen: Option<Comparison>) {
        (self.on_progress)(Progress { elapsed: self.started.elapsed(), rounds, seen });
    }

    pub fn save(&mut self) -> anyhow::Result<()> {
        self.journal.seconds = self.started.elapsed().as_secs_f64();
        self.directory.write(&self.journal)
    }
}

pub fn random_side() -> Which {
    if fastrand::bool() { Which::Before } else { Which::After }
}
