//! What hostprof knows of each database and each load tool, in one file apiece, and the rules that
//! follow from it.
//!
//! ```
//! use hostprof_known::harmless;
//!
//! let words = ["pgbench", "-c", "8", "postgres://me:hunter2@db1/shop"].map(String::from);
//! assert_eq!(harmless::command(&words), ["pgbench", "-c", "8", "postgres://me:***@db1/shop"]);
//! ```

pub mod activities;
pub mod counters;
pub mod databases;
pub mod harmless;
pub mod load_options;
mod login;
pub mod options;
pub mod poolers;
mod program;
pub mod rules;
pub mod tools;
mod wrappers;

pub use program::Program;
