//! Load tools whose output hostprof does not read.

use super::tool::Tool;
use crate::Program;

pub static TPCC_MYSQL: Tool = Tool {
    name: "tpcc-mysql",
    program: Program {
        names: "tpcc_start",
        numbers: "-c -i -l -r -w",
        ports: "-P",
        places: "-d -h -u",
        secrets: "-p",
        ..Program::UNKNOWN
    },
    login: &[
        ("*", "user", "-u"),
        ("*", "password", "-p"),
        ("*", "dbname", "-d"),
        ("*", "options-only", "=on"),
        ("*", "clients", "-c =1"),
    ],
    incidental: "-h -i -l -r",
    ..Tool::UNKNOWN
};
pub static WRK: Tool = Tool {
    name: "wrk",
    program: Program { names: "wrk", ..Program::UNKNOWN },
    multiplexes: true,
    ..Tool::UNKNOWN
};
