//! The description of a load tool.

use crate::Program;
use crate::databases::Protocol;

#[derive(Debug)]
pub struct Tool {
    /// As a feed gives it.
    pub name: &'static str,
    pub program: Program,
    /// What it can drive. Empty if that may be anything.
    pub speaks: &'static [&'static Protocol],
    /// The database runs inside it, so its CPU time is no client's.
    pub is_embedded: bool,
    /// One of its threads drives many connections.
    pub multiplexes: bool,
    /// The options that set a fixed rate, as they start a word.
    pub rate_options: &'static [&'static str],
    /// The options that turn interval reports on.
    pub report_options: &'static [&'static str],
    /// How to make it print intervals. Empty if `hostprof-feed` has no parser for it.
    pub advice: &'static str,
}

impl Tool {
    pub(crate) const UNKNOWN: Self = Self {
        name: "",
        program: Program::UNKNOWN,
        speaks: &[],
        is_embedded: false,
        multiplexes: false,
        rate_options: &[],
        report_options: &[],
        advice: "",
    };
}
