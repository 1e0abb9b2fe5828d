//! What the client of each protocol can ask its server.

use hostprof_recording::{Catalog, Counter};
use std::collections::BTreeMap;
use std::time::Duration;

/// The timeout for connecting and, except on PostgreSQL, for each answer.
pub const TIMEOUT: Duration = Duration::from_secs(30);
/// With more tables than this, listing their indexes would disturb the server.
pub const MOST_TABLES: usize = 1000;

pub type Values = BTreeMap<Counter, f64>;

/// A connection to a server.
pub trait Server {
    /// The work since the server started, less our own.
    fn read(&mut self) -> anyhow::Result<Reading>;

    /// A count of work that is up to date at every moment. It may hold only some kinds of work.
    fn count(&mut self) -> anyhow::Result<f64> {
        Ok(self.read()?.ops)
    }

    /// The server's settings, with its `version`, and without secret values.
    fn settings(&mut self) -> anyhow::Result<BTreeMap<String, String>>;

    /// Readies the session for `counters` and `catalog`. Gives the most connections that the server,
    /// the user and the database all allow, if it is known.
    fn begin_watching(&mut self) -> anyhow::Result<Option<f64>>;

    /// Every number that the server keeps.
    fn counters(&mut self) -> anyhow::Result<Values>;

    fn catalog(&mut self) -> anyhow::Result<Catalog>;

    /// Whether the session should stay in its database, going by what `counters` last saw.
    fn placement(&self) -> Placement {
        Placement::Good
    }

    /// The longest time between two calls of `counters`.
    fn longest_pause(&self) -> Duration {
        Duration::from_secs(15)
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Placement {
    #[default]
    Good,
    /// Someone waits to drop, rename or copy the database that we are connected to.
    InTheWay,
    /// The load is in this other database.
    Elsewhere(String),
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Reading {
    pub ops: f64,
    pub queries: Option<f64>,
    pub errors: Option<f64>,
    pub uptime_s: f64,
}
