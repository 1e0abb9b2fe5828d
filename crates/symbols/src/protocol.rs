//! What the recorder asks its worker, and the answers. Addresses are those of the ELF file.

use crate::step::Rule;
use serde::{Deserialize, Serialize};
use std::ops::Range;

/// The argument with which the worker is started.
pub const SUBCOMMAND: &str = "symbol-worker";

pub type BinaryId = u32;

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub enum Request {
    /// Comes with the binary's descriptor. Answered with a [`Layout`].
    Open,
    /// Comes with a debug file's descriptor. Answered with whether it belongs to the binary.
    AddDebugFile,
    /// Answered with a [`Code`].
    Code(u64),
    /// Answered with the [`Symbol`] of the variable that holds the address.
    Variable(u64),
    /// Answered with a [`Postgres`], or none for any other program.
    Postgres,
    /// Answered with a session layout or the reason why there is none, or none for any other program.
    Sessions,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Layout {
    pub build_id: Option<String>,
    pub debug_link: Option<String>,
    pub code: Vec<CodeSegment>,
    /// Data and bss.
    pub writable: Vec<Range<u64>>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct CodeSegment {
    pub file_range: Range<u64>,
    pub address: u64,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Symbol {
    pub start: u64,
    pub name: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Code {
    pub function: Symbol,
    pub rule: Rule,
    /// The addresses that have the same function and rule, which spares a request for each.
    pub extent: Range<u64>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Postgres {
    /// The address of `my_wait_event_info`, which came with PostgreSQL 14.
    pub wait_event_pointer: Option<u64>,
    pub major_version: Option<u32>,
    /// Empty where the binary does not export them.
    pub individual_lwlocks: Vec<String>,
    pub lock_tags: Vec<String>,
}
