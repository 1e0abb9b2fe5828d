//! What a diff knows only if it comes from an experiment.

use crate::{Cause, Which};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Serialize)]
pub struct Rounds {
    /// Those that count.
    pub rounds: usize,
    /// From the first command to the last round's end.
    pub seconds: f64,
    pub stopped_by: StoppedBy,
    /// About how much longer it would have taken to be sure.
    pub more_seconds: Option<f64>,
    /// The load ended a live experiment before its time was up.
    pub load_ended: bool,
    /// Whether the "before" command succeeded at the end. None if it has not run.
    pub restored: Option<bool>,
    /// None where the load ran once for each turn.
    pub slices: Option<Slicing>,
    /// Each side kept a server of its own, so the interval knows nothing of a restart.
    pub side_by_side: bool,
    /// The figure that is judged, in each round.
    pub round_values: Vec<RoundValues>,
    #[serde(skip)]
    pub parts: Parts,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum StoppedBy {
    Sure,
    Time,
    #[default]
    Interrupt,
    /// A command, the load or the server failed.
    Failure,
    /// One side's effect outlasts any slice that there was time for.
    CarryOver,
}

/// How the sides of a live experiment alternated.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Slicing {
    #[serde(flatten)]
    pub pace: Pace,
    pub meter: Meter,
    /// How often the slices were made longer, and the rounds until then dropped.
    pub lengthened: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Pace {
    /// At least this much after a side's command is left out.
    pub settle_s: f64,
    pub measure_s: f64,
}

/// What counts the work of a slice.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Meter {
    Server,
    Load,
}

#[derive(Clone, Copy, Debug, Serialize)]
pub struct RoundValues {
    pub first: Which,
    pub before: f64,
    pub after: f64,
}

/// The parts of the change, each with an interval from the same rounds.
#[derive(Clone, Debug, Default)]
pub struct Parts {
    pub causes: Vec<Part<Cause>>,
    pub statements: Vec<Part<String>>,
    /// Those that changed beyond chance.
    pub functions: Vec<Part<String>>,
}

/// In the unit of the explanation's measure.
#[derive(Clone, Debug, Serialize)]
pub struct Part<Name> {
    pub name: Name,
    pub change: f64,
    pub interval: [f64; 2],
}
