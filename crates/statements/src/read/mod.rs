//! Answers questions about a stored shape. Its keywords are in upper case, so no dialect is needed.

mod kind;
mod pieces;
mod rename;
mod tables;

pub use kind::{Kind, kind};
pub use rename::rename;
pub use tables::{is_same_table, tables};
