//! The paths from a thread to its statement, which the worker finds in a server's code.

use hostprof_statements::Dialect;
use serde::{Deserialize, Serialize};
use std::fmt;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Root {
    /// `fsbase` on x86-64, and `tpidr_el0` on arm64.
    ThreadPointer,
    /// Zero. The path starts at a static variable, which speaks only for the process's main thread:
    /// Redis's I/O threads see the main thread's command there.
    Absolute,
}

/// The way to an address. It starts at the root plus the first offset. Each further offset is added
/// to the pointer at the address so far. A null pointer on the way means that there is none.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Path {
    pub root: Root,
    pub offsets: Vec<i64>,
}

impl Path {
    pub const MAX_OFFSETS: usize = 5;
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct SessionLayout {
    pub dialect: Dialect,
    /// Ends at the pointer to the statement's text. For Redis that is the command's full name from
    /// the command table, never an argument.
    pub text: Path,
    /// A length, of which the low 32 bits count, follows that pointer. Otherwise a NUL ends the text.
    pub has_length: bool,
    /// Ends at a 32-bit counter that is odd while the text is being rewritten.
    pub change_count: Option<Path>,
    /// For a server whose text stays in place after the statement: the path to the session's 32-bit
    /// state, and the value that it has while a statement runs.
    pub running_state: Option<(Path, u32)>,
    /// Ends at the first byte of the last statement's text, which an idle session's memory still holds.
    /// MariaDB has other bytes there after a prepared or a very large statement.
    pub last_text: Option<Path>,
    /// Ends at that text's 32-bit length. Without one, a NUL ends it.
    pub last_length: Option<Path>,
    /// Ends at the 32-bit descriptor of the client's socket.
    pub socket: Option<Path>,
}

impl SessionLayout {
    pub(crate) fn paths(&mut self) -> impl Iterator<Item = &mut Path> {
        let optional = [&mut self.change_count, &mut self.last_text, &mut self.last_length, &mut self.socket];
        let state = self.running_state.as_mut().map(|(path, _)| path);
        optional.into_iter().flatten().chain(state).chain([&mut self.text])
    }
}

/// Why a server's statements cannot be found.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Unrecognised {
    /// It was built for neither x86-64 nor arm64.
    Architecture,
    /// It does not export this function or variable.
    MissingSymbol(String),
    /// This function's code does not lead to exactly one place.
    UnknownCode(String),
}

impl fmt::Display for Unrecognised {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Architecture => write!(f, "the server was built for neither x86-64 nor arm64"),
            Self::MissingSymbol(name) => write!(f, "the server's program does not export {name}"),
            Self::UnknownCode(name) => {
                write!(f, "the code of the server's function {name} is not understood")
            }
        }
    }
}

impl std::error::Error for Unrecognised {}
