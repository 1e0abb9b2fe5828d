//! BenchBase.

use super::Tool;
use crate::Program;

pub static BENCHBASE: Tool = Tool {
    name: "BenchBase",
    program: Program {
        names: "benchbase.jar",
        numbers: "-im -s interval_monitor",
        keywords: "-b bench",
        paths: "-c -d",
        ..Program::UNKNOWN
    },
};
