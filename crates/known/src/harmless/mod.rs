//! Keeps only what is known to be harmless of commands, variables and labels. The rest keeps its
//! name and loses its value.
//!
//! No list of secrets is complete, and a password may be all digits. So a value is kept only if its
//! name is known to hold some kind of thing, and it has the shape of that kind. Each function here
//! leaves its own output as it is, so text may pass through more than once.

mod command;
mod label;
pub mod public;
mod shape;
mod variable;
mod words;

pub use command::command;
pub use label::label;
pub use variable::{is_tuning_environment, variable};

/// Stands for what was left out.
pub const HIDDEN: &str = "***";
