//! Where a database server keeps each thread's statement in its memory.

mod layout;
mod read;

pub use layout::{Path, Root, SessionLayout, Unrecognised};
pub use read::Session;
