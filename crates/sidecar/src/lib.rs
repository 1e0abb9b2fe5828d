//! `hostprof serve`: records all the time, and keeps each benchmark as a run of its own.
//!
//! `roster` finds the servers, and gives each a `track`: one recorder, whose entries go both to the
//! rotating history and to the file of the current `run`. `routing` says which tracks get a feed.
//! `service` ties these to the event loop and the store, and `prometheus` exports their figures.

mod buffered;
mod config;
mod prometheus;
mod roster;
mod routing;
mod run;
mod segment;
mod service;
mod systemd;
mod track;
mod watch;

pub use config::{Config, DIRECTORY_VARIABLE, default_directory, parse_address, parse_interval};
pub use service::serve;
