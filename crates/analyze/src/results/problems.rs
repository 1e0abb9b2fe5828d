//! Why recordings cannot be analysed, and what to beware of in those that can.

use crate::{host, throughput};
use std::collections::BTreeSet;

#[derive(Debug)]
pub enum Error {
    NoSuchMark {
        file: String,
        mark: String,
        marks: BTreeSet<String>,
    },
    NoSuchRun {
        file: String,
        run: usize,
        runs: usize,
    },
    /// A time of day was asked for, and the recording does not say when it started.
    NoClock {
        file: String,
    },
    EmptyRange {
        file: String,
        from_s: f64,
        to_s: f64,
        length_s: f64,
    },
    Empty {
        file: String,
    },
    /// The gate has no speed to go by: the units differ, or there is no feed.
    NothingToJudge(Option<UnlikeUnits>),
    UnlikeUnits(UnlikeUnits),
    NoSuchBase {
        base: String,
        choices: Vec<String>,
    },
    NoSuchLabel {
        label: String,
        known: Vec<String>,
    },
    /// No run before has the same values of these labels as a run after.
    NoCommonCell {
        by: Vec<String>,
    },
    /// It does not say when it started, so it has no place on a shared time axis.
    CannotLineUp {
        file: String,
    },
    NotOneRun {
        files: [String; 2],
        apart_s: f64,
    },
}

/// Two files, each with what its feed counts. None for one with no feed.
pub type UnlikeUnits = [(String, Option<String>); 2];

#[derive(Clone, Debug)]
pub enum Warning {
    Host(host::Warning),
    Feed(throughput::Warning),
    /// What had to be assumed about a log, as the recording words it.
    Assumed(String),
    Unfinished {
        file: String,
        length_s: f64,
    },
    /// This many tests after have no partner before.
    UnpairedTests(usize),
    /// These runs of a test are left out as warm-ups or false starts.
    ShortRuns {
        test: String,
        count: usize,
    },
    UnlikeUnits(UnlikeUnits),
    UnlikeLoads {
        before: String,
        after: String,
    },
    OnlyOneHasFixedRate,
    /// Runs that differ in these labels share a cell.
    MixedLabels(Vec<String>),
}
