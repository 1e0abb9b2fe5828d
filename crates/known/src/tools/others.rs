//! Load tools that hostprof knows only by name.

use super::tool::Tool;
use crate::Program;

pub static TPCC_MYSQL: Tool = Tool {
    name: "tpcc-mysql",
    program: Program { names: "tpcc_start", ..Program::UNKNOWN },
    ..Tool::UNKNOWN
};
pub static WRK: Tool = Tool {
    name: "wrk",
    program: Program { names: "wrk", ..Program::UNKNOWN },
    multiplexes: true,
    ..Tool::UNKNOWN
};
