//! What an experiment keeps beside its recordings.

use crate::results::{Break, Figure, Slicing, StoppedBy};
use crate::stats::Pairs;
use crate::throughput::{Run, Window};
use crate::{Sides, Which};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Journal {
    pub margin: f64,
    pub judged: Judged,
    /// What the turns count, in the plural.
    pub unit: String,
    /// None where the load ran once for each turn.
    pub slices: Option<Slicing>,
    /// In a live experiment, when each side's settings had last been read.
    pub surveyed_s: Sides<f64>,
    pub side_by_side: bool,
    pub seconds: f64,
    pub stopped_by: StoppedBy,
    pub load_ended: bool,
    pub broken: Option<Break>,
    pub restored: Option<bool>,
    /// The rounds, without checks and those that were dropped when the slices were lengthened.
    pub rounds: Vec<Round>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Round {
    pub first: Which,
    #[serde(flatten)]
    pub turns: Sides<Turn>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Turn {
    /// The recording's name in the experiment's directory.
    pub file: String,
    /// What was measured, once the side had settled.
    #[serde(flatten)]
    pub window: Window,
}

/// The figure of a turn that the verdict rests on.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Judged {
    #[default]
    Throughput,
    MeanLatency,
    /// The one percentile that the tool prints.
    PercentileLatency,
    Elapsed,
}

impl Judged {
    /// `window` is some of what the run reported.
    pub fn of(run: &Run, window: &Window) -> Self {
        match window {
            Window { mean_latency_s: Some(_), .. } if run.fixed_rate => Self::MeanLatency,
            Window { percentile_latency_s: Some(_), .. } if run.fixed_rate => Self::PercentileLatency,
            _ => Self::Throughput,
        }
    }

    /// Where nothing finished, latency is at least the window's length.
    pub fn value(self, window: &Window) -> f64 {
        let latency = |known: Option<f64>| known.filter(|_| window.ops > 0.0).unwrap_or(window.seconds());
        match self {
            Self::Throughput => window.rate(),
            Self::MeanLatency => latency(window.mean_latency_s),
            Self::PercentileLatency => latency(window.percentile_latency_s),
            Self::Elapsed => window.seconds(),
        }
    }

    pub fn figure(self) -> Figure {
        match self {
            Self::Throughput => Figure::Throughput,
            Self::MeanLatency | Self::PercentileLatency => Figure::Latency,
            Self::Elapsed => Figure::Elapsed,
        }
    }
}

impl Journal {
    pub fn pairs(&self, judged: Judged) -> Pairs {
        let values = |round: &Round| round.turns.as_ref().map(|turn| judged.value(&turn.window));
        self.rounds.iter().map(values).map(|Sides { before, after }| (before, after)).collect()
    }

    /// Each side's recordings, in order. A live experiment has one for both sides.
    pub fn files(&self) -> Sides<Vec<&str>> {
        Sides { before: Which::Before, after: Which::After }.map(|side| {
            let mut files = Vec::from_iter(self.rounds.iter().map(|round| &*round.turns[side].file));
            files.dedup();
            files
        })
    }
}
