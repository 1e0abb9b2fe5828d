//! Throughput from a database server's own counters, for loads that print nothing, and its settings.

mod address;
mod mysql;
mod passwords;
mod poller;
mod postgres;
mod redis;
mod settings;
mod tls;

pub use address::Address;
pub use poller::{Options, Sink, poll};

use std::collections::BTreeMap;

/// A connection to a server.
trait Server {
    /// The work since the server started, less our own.
    fn read(&mut self) -> anyhow::Result<Reading>;

    /// With `version` among them, and nothing secret.
    fn settings(&mut self) -> anyhow::Result<BTreeMap<String, String>>;
}

#[derive(Clone, Copy, Debug, Default)]
struct Reading {
    ops: f64,
    queries: Option<f64>,
    errors: Option<f64>,
    uptime_s: f64,
}

/// Also for a connection to be made, and on MySQL and Redis for an answer.
const TIMEOUT: std::time::Duration = std::time::Duration::from_secs(30);
