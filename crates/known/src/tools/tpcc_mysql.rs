//! tpcc-mysql.

use super::tool::Tool;
use crate::Program;
use crate::databases::mysql;

pub static TPCC_MYSQL: Tool = Tool {
    name: "tpcc-mysql",
    program: Program {
        names: "tpcc_start",
        numbers: "-c -i -l -r -w -0 -1 -2 -3 -4",
        ports: "-P",
        places: "-d -h -u",
        paths: "-f -S -t",
        secrets: "-p",
        ..Program::UNKNOWN
    },
    speaks: &[&mysql::PROTOCOL],
    advice: "tpcc_start reports only after its ramp-up; give it -i 1, and -l for longer than that interval",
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
