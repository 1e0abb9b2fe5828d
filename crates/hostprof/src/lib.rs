//! The `hostprof` and `hostprof-feed` commands.

pub mod cli;
pub mod doctor;
pub mod feeds;
pub mod overwrite;
pub mod present;
pub mod record;
pub mod serve;
pub mod symbolize;
pub mod user;
