//! What is known of the servers' own counters, in one file for each protocol. A counter needs no
//! entry here to be recorded or shown.

mod description;
mod mongodb;
mod mysql;
mod postgres;
mod redis;

pub use description::{Counters, Meaning, Topic};

static ALL: [&Counters; 4] = [&mysql::COUNTERS, &postgres::COUNTERS, &redis::COUNTERS, &mongodb::COUNTERS];

/// By the name of a [`crate::databases::Protocol`].
pub fn of_protocol(name: &str) -> &'static Counters {
    ALL.iter().copied().find(|counters| counters.protocol == name).unwrap_or(&Counters::UNKNOWN)
}
