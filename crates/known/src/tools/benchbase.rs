//! BenchBase.

use super::tool::Tool;
use crate::Program;
use crate::databases::{mysql, postgres};

pub static BENCHBASE: Tool = Tool {
    name: "BenchBase",
    program: Program {
        names: "benchbase benchbase.jar",
        numbers: "-im -s interval_monitor",
        keywords: "-b bench",
        paths: "-c -d",
        ..Program::UNKNOWN
    },
    speaks: &[&mysql::PROTOCOL, &postgres::PROTOCOL],
    advice: "give BenchBase --execute=true --interval-monitor 1000",
    login: &[
        ("*", "url", "url"),
        ("*", "user", "username"),
        ("*", "password", "password"),
        ("*", "clients", "terminals"),
        ("mysql", "options-only", "=on"),
        ("*", "file", "-c"),
    ],
    aliases: "--bench=-b --config=-c --directory=-d --interval-monitor=-im --sample=-s",
    incidental: "-d -im -s",
    ..Tool::UNKNOWN
};
