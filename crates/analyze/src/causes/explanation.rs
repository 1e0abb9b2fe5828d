//! What goes into an explanation and what comes out.

use crate::threads::Threads;
use hostprof_recording::Ticks;
use serde::Serialize;

/// Why time was lost.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Cause {
    Cpu,
    Neighbour,
    Throttled,
    Steal,
    Disk,
    Fsync,
    Lock,
    Allocator,
    Memory,
    Network,
    Stopped,
    Client,
    Unexplained,
}

impl Cause {
    pub fn name(self) -> &'static str {
        match self {
            Self::Cpu => "cpu",
            Self::Neighbour => "neighbour",
            Self::Throttled => "throttled",
            Self::Steal => "steal",
            Self::Disk => "disk",
            Self::Fsync => "fsync",
            Self::Lock => "lock",
            Self::Allocator => "allocator",
            Self::Memory => "memory",
            Self::Network => "network",
            Self::Stopped => "stopped",
            Self::Client => "client",
            Self::Unexplained => "unexplained",
        }
    }
}

/// Some ticks of one recording, and the work done in just those ticks.
#[derive(Clone)]
pub struct Stretch<'a> {
    pub threads: &'a Threads<'a>,
    pub ticks: Vec<Ticks>,
    /// None with no feed.
    pub work: Option<Work>,
}

#[derive(Clone, Debug, Default)]
pub struct Work {
    pub ops: f64,
    /// In the plural, such as `transactions`.
    pub unit: String,
    /// Requests that the load keeps in flight, if the feed says.
    pub clients: Option<f64>,
    pub mean_latency_s: Option<f64>,
    /// The load sends at a set rate, so latency moves and throughput does not.
    pub fixed_rate: bool,
}

/// The quantity that is split among causes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Measure {
    /// Seconds for one unit of work: clients over throughput.
    TimePerUnit,
    /// Mean seconds of latency, under a fixed rate.
    Latency,
    /// Seconds for a whole job with no feed.
    Elapsed,
    /// Seconds of thread time each second: a server with no feed, or a dip with next to no work.
    BusyThreads,
}

#[derive(Clone, Debug, Serialize)]
pub struct Explanation {
    pub measure: Measure,
    /// 0 in a budget, which has one side only.
    pub before: f64,
    pub after: f64,
    /// Largest first, in the direction of the change. They add up to `after - before`.
    pub causes: Vec<CauseShare>,
    /// Sentences on what the split rests on, and on what in it is an estimate.
    pub method: Vec<String>,
}

#[derive(Clone, Debug, Serialize)]
pub struct CauseShare {
    pub cause: Cause,
    /// Its part of the change, in the unit of the measure.
    pub change: f64,
    /// `change` over the whole change. Negative for a cause that moved the other way.
    pub share: f64,
    pub evidence: Vec<String>,
    /// One line on what to try.
    pub advice: Option<String>,
}
