//! The header and the entries that make up a file.

use crate::{Catalog, Counter, Poll};
use crate::{Device, Feed, FeedEnd, FeedWindow, Frame, Histogram, Mark, Metric, Module, Rival, Rows};
use crate::{SessionGroup, Settings, Site, SiteName, Statement, ThreadTick};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Header {
    /// The version of hostprof that made the recording.
    pub hostprof: String,
    /// Wall-clock time of the start. All other times count from it, on the monotonic clock.
    pub started_unix_us: Option<i64>,
    /// The planned length of a tick.
    pub interval_us: u64,
    pub labels: BTreeMap<String, String>,
    /// The name of the target's program.
    pub target: Option<String>,
    /// The load command, less its secrets.
    pub command: Vec<String>,
}

/// One line of the file. Metrics, series, modules, frames, stacks, sites, rivals, statements,
/// session groups, counters and feeds are each numbered from 0 in the order of their definition, and defined before their first use.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Entry {
    Collector(Collector),
    Settings(Settings),
    Device(Device),
    Notice(Notice),
    Metric(Metric),
    /// Pairs of metric and instance.
    Series(Vec<(u64, String)>),
    Gap(Gap),
    Module(Module),
    Frames(Vec<Frame>),
    /// Rows of caller and frame. The caller is a stack's number plus one, or 0 at the root.
    Stacks(Rows<2>),
    Site(Site),
    SiteName(SiteName),
    Rival(Rival),
    Statement(Statement),
    SessionGroup(SessionGroup),
    Counters(Vec<Counter>),
    Poll(Poll),
    Catalog(Catalog),
    Tick(Tick),
    Feed(Feed),
    Window(FeedWindow),
    FeedEnd(FeedEnd),
    Mark(Mark),
    End(End),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    Active,
    /// Turned off by the user.
    Disabled,
    /// The host or our rights do not allow it.
    Unavailable,
    Failed,
}

/// A collector's state. A later entry of the same name replaces it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Collector {
    pub name: String,
    pub status: Status,
    /// What is missing and how to get it.
    pub reason: Option<String>,
}

impl Collector {
    pub fn active(name: &str) -> Self {
        Self { name: name.into(), status: Status::Active, reason: None }
    }

    pub fn with_reason(name: &str, status: Status, reason: impl Into<String>) -> Self {
        Self { name: name.into(), status, reason: Some(reason.into()) }
    }
}

/// Something that happened during the run and that a reader should know, such as a kernel warning.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Notice {
    pub at_us: u64,
    pub source: String,
    pub text: String,
}

/// These series are missing from the next tick on, each until a tick holds a value for it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Gap {
    pub series: Vec<u64>,
    pub reason: String,
}

/// What was measured since the previous tick's end, or since the start.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Tick {
    pub end_us: u64,
    /// Rows of series and value.
    #[serde(default, skip_serializing_if = "Rows::is_empty")]
    pub values: Rows<2>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub histograms: Vec<(u64, Histogram)>,
    /// None where the scheduler was not traced.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub threads: Option<ThreadTick>,
}

/// The last entry of a recording that was finished in good order.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct End {
    pub reason: EndReason,
}

/// Why a recording ended. The file holds each as a short phrase, for those who read it with `jq`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum EndReason {
    #[serde(rename = "the command ended")]
    CommandEnded,
    #[serde(rename = "the command failed")]
    CommandFailed,
    #[serde(rename = "the duration passed")]
    DurationPassed,
    #[serde(rename = "interrupted")]
    Interrupted,
    #[serde(rename = "the target exited")]
    TargetExited,
    #[serde(rename = "the file could not be written")]
    CannotWrite,
    #[serde(rename = "the logs ended")]
    LogsEnded,
    #[serde(rename = "the benchmark ended")]
    BenchmarkEnded,
    #[serde(rename = "the next benchmark began")]
    NextBenchmark,
    #[serde(rename = "the file reached its largest size")]
    FileFull,
    #[serde(rename = "the next file begins")]
    NextFile,
    #[serde(rename = "the server did not come back")]
    ServerGone,
    #[serde(rename = "a server has started")]
    ServerStarted,
    #[serde(rename = "the service was stopped")]
    ServiceStopped,
    #[serde(rename = "the end of the range")]
    RangeEnded,
    /// A phrase that hostprof does not write, in a file that another program made.
    #[serde(rename = "unknown", other)]
    Unknown,
}

impl std::fmt::Display for EndReason {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        self.serialize(formatter)
    }
}
