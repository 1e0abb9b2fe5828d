//! The `hostprof` and `hostprof-feed` commands: their arguments, and the wiring between the other crates.

mod ab;
mod arguments;
pub mod cli;
mod doctor;
pub mod feeds;
mod overwrite;
mod present;
mod record;
mod rules;
mod runs;
mod serve;
mod symbolize;
mod top;
