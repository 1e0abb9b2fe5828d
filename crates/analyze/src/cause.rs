//! The answers that hostprof can give to "where did the time go?".

use serde::{Deserialize, Serialize};

/// Why time was lost.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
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
    /// Clients queued for one of a pooler's connections.
    Pool,
    /// Attempts that were rolled back and made again.
    Retries,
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
            Self::Pool => "pool",
            Self::Retries => "retries",
            Self::Client => "client",
            Self::Unexplained => "unexplained",
        }
    }
}
