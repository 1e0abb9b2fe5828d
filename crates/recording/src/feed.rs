//! Throughput as the benchmark reported it, in its own intervals.

mod tail;

use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
pub use tail::{FineHistogram, MOST_TAILS, Tail};

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

/// The reason for a gap in `host.cpus` where imported host logs miss a part of a run. Work in such a tick
/// has no cost to be set against.
pub const OUTSIDE_HOST_LOGS: &str = "the host logs do not cover this time";

/// Whether the client or the server counted the work. Both see the same work, so their counts are never added.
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
    /// Which percentile `percentile_latency_us` is, such as 95, for a tool that prints just one.
    #[serde(skip_serializing_if = "is_default")]
    pub percentile: Option<f64>,
}

impl Feed {
    /// The `tool` of a program that prints JSON lines.
    pub const UNNAMED_TOOL: &str = "program";
    /// A poller's `tool` is this, followed by the name of its protocol.
    pub const POLLER_PREFIX: &str = "poll ";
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
    #[serde(skip_serializing_if = "is_default")]
    pub tails: Vec<Tail>,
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
    #[serde(skip_serializing_if = "is_default")]
    pub tails: Vec<Tail>,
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
    /// The load turned out to have sent at a set rate.
    #[serde(skip_serializing_if = "is_default")]
    pub fixed_rate: bool,
    /// The windows with no `errors` hold failed operations in `ops`. Only `totals` count them.
    #[serde(skip_serializing_if = "is_default")]
    pub failures_in_ops: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub failure: Option<Failure>,
}

/// Why a run broke off. The tool's own message is never kept, since it may quote a query.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Failure {
    /// The tool printed an error that ends it.
    FatalError,
    /// Some or all of its clients gave up.
    ClientsAborted,
    NoConnection,
    ServerLost,
    ServerRestarted,
    /// Its output ends in a stack trace, or in a shell's note that it was killed.
    Crashed,
    /// The command's exit status.
    Exited(u8),
    /// The number of the signal that ended the command.
    Signalled(i32),
    /// Format version 1 holds a sentence.
    #[serde(untagged)]
    Described(String),
}

impl std::fmt::Display for Failure {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self {
            Self::FatalError => f.write_str("the benchmark met a fatal error"),
            Self::ClientsAborted => f.write_str("the benchmark's clients were aborted"),
            Self::NoConnection => f.write_str("the benchmark could not connect"),
            Self::ServerLost => f.write_str("the server went away"),
            Self::ServerRestarted => f.write_str("the server restarted"),
            Self::Crashed => f.write_str("the benchmark crashed or was killed"),
            Self::Exited(status) => write!(f, "the command exited with status {status}"),
            Self::Signalled(signal) => write!(f, "the command was ended by signal {signal}"),
            Self::Described(sentence) => f.write_str(sentence),
        }
    }
}

/// A named moment, such as the end of a warm-up.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Mark {
    pub at_us: i64,
    pub name: String,
}
