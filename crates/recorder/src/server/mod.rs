//! Logs in to the target, and records its counters, settings and indexes.
//!
//! A thread of its own waits for the server, so that no tick does. `listeners` tells which sockets are
//! the target's, `load` finds the load's connection to one of them, and `visitor` logs in there.

mod counter;
mod listeners;
mod load;
mod visitor;
mod watcher;

pub use counter::{Count, WorkCounter};
pub use visitor::Login;
pub use watcher::ServerWatcher;
