//! One session that reads a server's counters, settings and indexes beside a benchmark.

mod own_work;
mod pace;
mod session;

pub use session::{Departure, Errands, Observation, Observer, Wake, watch};
