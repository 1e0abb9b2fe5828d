//! Turns copied stacks into the modules, frames and stacks of a recording.
//!
//! The target's binaries are not trusted, so only a [`worker`] process without privileges parses
//! them. It says which function holds an address and how to get from there to the caller. The
//! [`Symbolizer`] remembers those answers and walks the stacks itself: a stack of known addresses
//! needs no round trip, and stack bytes never leave the recorder.

mod afterwards;
mod binaries;
mod channel;
mod code_cache;
mod debug_files;
mod definitions;
mod kernel;
mod loads;
mod maps;
mod names;
mod postgres;
mod protocol;
mod session;
mod step;
mod symbolizer;
pub mod worker;

pub use afterwards::Namer;
pub use definitions::Function;
pub use loads::Library;
pub use session::{Path, Root, Session, SessionLayout, Unrecognised};
pub use symbolizer::{Sample, Symbolizer, Unwound};
