//! HammerDB.

use super::tool::Tool;
use crate::Program;
use crate::databases::{mysql, postgres};

pub static HAMMERDB: Tool = Tool {
    name: "HammerDB",
    program: Program { names: "hammerdbcli", verbs: "auto py tcl *.py *.tcl", ..Program::UNKNOWN },
    speaks: &[&mysql::PROTOCOL, &postgres::PROTOCOL],
    advice: "start HammerDB's transaction counter with tcstart",
    login: &[
        ("mysql", "user", "maria_user mysql_user =root"),
        ("mysql", "password", "maria_pass mysql_pass"),
        ("mysql", "dbname", "maria_dbase mysql_dbase =tpcc"),
        ("mysql", "options-only", "=on"),
        ("postgres", "user", "pg_user =tpcc"),
        ("postgres", "password", "pg_pass =tpcc"),
        ("postgres", "dbname", "pg_dbase =tpcc"),
        ("*", "file", "operand"),
    ],
    ..Tool::UNKNOWN
};
