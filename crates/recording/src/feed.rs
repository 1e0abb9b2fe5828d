//! Throughput as the benchmark reported it, in its own intervals.

use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

/// Who counted. Both sides see the same work, so their counts are never added.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Side {
    #[default]
    Client,
    Server,
}

/// One run of one load generator, or one connection of a poller to a server.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Feed {
    pub tool: String,
    /// What `ops` counts, in the plural: `transactions`, `queries`, `operations`.
    pub unit: String,
    /// Such as `test` and `threads`.
    pub labels: BTreeMap<String, String>,
    pub side: Side,
    /// The same for all runs that came through one pipe, command or log.
    pub source: u64,
    pub start_us: i64,
    /// The start is made up, as for a log with no clock, so the pause before it means nothing.
    #[serde(skip_serializing_if = "is_default")]
    pub start_unknown: bool,
    /// Read by a feed inside a command whose output is read too, so the same run may be there twice.
    #[serde(skip_serializing_if = "is_default")]
    pub nested: bool,
    /// The load sends at a set rate.
    #[serde(skip_serializing_if = "is_default")]
    pub fixed_rate: bool,
    /// Which percentile `percentile_latency_us` is, such as 95.
    #[serde(skip_serializing_if = "is_default")]
    pub percentile: Option<f64>,
}

/// One interval report. `ops`, `queries` and `errors` are counts, not rates.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct FeedWindow {
    pub feed: u64,
    /// The thread, for a tool whose threads each report for themselves. Lanes add up.
    #[serde(skip_serializing_if = "is_default")]
    pub lane: u32,
    pub start_us: i64,
    pub end_us: i64,
    pub ops: f64,
    #[serde(skip_serializing_if = "is_default")]
    pub queries: Option<f64>,
    #[serde(skip_serializing_if = "is_default")]
    pub errors: Option<f64>,
    /// Requests that this lane keeps in flight.
    #[serde(skip_serializing_if = "is_default")]
    pub clients: Option<u32>,
    #[serde(skip_serializing_if = "is_default")]
    pub mean_latency_us: Option<f64>,
    #[serde(skip_serializing_if = "is_default")]
    pub percentile_latency_us: Option<f64>,
}

/// The tool's own figures for a whole run.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct FeedTotals {
    pub ops: f64,
    pub seconds: f64,
    #[serde(skip_serializing_if = "is_default")]
    pub queries: Option<f64>,
    #[serde(skip_serializing_if = "is_default")]
    pub errors: Option<f64>,
    #[serde(skip_serializing_if = "is_default")]
    pub clients: Option<u32>,
    #[serde(skip_serializing_if = "is_default")]
    pub mean_latency_us: Option<f64>,
    #[serde(skip_serializing_if = "is_default")]
    pub percentile_latency_us: Option<f64>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct FeedEnd {
    pub feed: u64,
    pub at_us: i64,
    /// Labels that the tool printed only at its end.
    #[serde(skip_serializing_if = "is_default")]
    pub labels: BTreeMap<String, String>,
    #[serde(skip_serializing_if = "is_default")]
    pub totals: Option<FeedTotals>,
    /// A lane that turned out not to be part of the load, such as the writer of `readwhilewriting`.
    #[serde(skip_serializing_if = "is_default")]
    pub background_lane: Option<u32>,
    /// Why the run broke off, in our words: the tool's own may quote a query.
    #[serde(skip_serializing_if = "is_default")]
    pub failure: Option<String>,
}

/// A named moment, such as the end of a warm-up.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Mark {
    pub at_us: i64,
    pub name: String,
}
