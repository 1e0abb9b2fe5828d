//! Clients of the database servers, which only read.
//!
//! [`poll`] makes throughput windows of a server's own count of its work, for loads that print nothing.
//! [`watch`] reads all of its counters, its settings and its indexes for a recorder.

mod address;
mod connect;
mod load_login;
mod mongodb;
mod mysql;
mod passwords;
mod poller;
mod postgres;
mod postgres_statistics;
mod redis;
mod server;
mod settings;
mod tls;
mod watch;

pub use address::{Address, Endpoint, Environment, Kind};
pub use poller::{Options, Sink, poll};
pub use watch::{Departure, Errands, Observation, Observer, Wake, watch};
