//! Throughput as the benchmark reported it, in its own intervals.

use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

/// One run of one load generator, or one poller of a server.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Feed {
    pub tool: String,
    /// What `ops` counts, in the plural: `transactions`, `queries`, `operations`.
    pub unit: String,
    pub labels: BTreeMap<String, String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct FeedWindow {
    pub feed: u64,
    pub start_us: i64,
    pub end_us: i64,
    /// A count, not a rate.
    pub ops: f64,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct FeedEnd {
    pub feed: u64,
    pub at_us: i64,
}

/// A named moment, such as the end of a warm-up.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Mark {
    pub at_us: i64,
    pub name: String,
}
