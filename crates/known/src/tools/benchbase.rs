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
    ..Tool::UNKNOWN
};
