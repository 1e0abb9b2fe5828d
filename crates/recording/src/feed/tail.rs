//! How latency was spread, as a benchmark measured it.

pub use crate::histogram::FineHistogram;
use serde::{Deserialize, Serialize};

/// The most tails that a window or a run has, and the most percentiles of one.
pub const MOST_TAILS: usize = 16;

/// The latencies of one kind of operation, in a window or in a whole run. Histograms can be added
/// up, and percentiles cannot.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Tail {
    /// Such as `READ`, for a tool that measures each kind apart. Empty for all operations together.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub operation: String,
    /// Pairs of percentile and latency as the tool printed them, such as `(99.9, 1250.0)`.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub percentiles_us: Vec<(f64, f64)>,
    /// One for a window. For a run, one for each of several consecutive parts of equal length.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub histograms: Vec<FineHistogram>,
}

impl Tail {
    /// All parts together.
    pub fn histogram(&self) -> FineHistogram {
        let mut whole = FineHistogram::default();
        self.histograms.iter().for_each(|part| whole.merge(part));
        whole
    }

    /// Whether they are few, are named by plain words, and hold possible figures.
    pub fn are_sound(tails: &[Self]) -> bool {
        let is_possible =
            |(which, us): &(f64, f64)| (0.0..=100.0).contains(which) && (0.0..1e24).contains(us);
        let is_sound = |tail: &Self| {
            tail.operation.len() <= 40
                && tail.operation.chars().all(|c| c.is_ascii_alphanumeric() || "_- ".contains(c))
                && tail.percentiles_us.len() <= MOST_TAILS
                && tail.percentiles_us.iter().all(is_possible)
        };
        tails.len() <= MOST_TAILS && tails.iter().all(is_sound)
    }
}
