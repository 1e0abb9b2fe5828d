//! Makes one recording out of parts of others. That is how a running recorder starts a new file,
//! and how rotated files are joined again.
//!
//! Definitions are copied when they are first used, so a part carries only those that it needs.

mod copy;
mod join;
mod numbers;
mod replay;
mod stream;

pub use copy::{Mapping, Splice};
pub use join::Join;
pub use stream::Stream;
