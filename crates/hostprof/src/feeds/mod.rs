//! `hostprof-feed`.

pub mod cli;
mod import;
