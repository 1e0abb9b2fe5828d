//! The `hostprof` and `hostprof-feed` commands.

mod ab;
mod arguments;
pub mod cli;
pub mod doctor;
pub mod feeds;
pub mod overwrite;
pub mod present;
pub mod record;
mod rules;
mod runs;
pub mod serve;
pub mod symbolize;
pub mod user {
    pub use hostprof_recorder::User;
}
