//! HammerDB.

use super::tool::Tool;
use crate::Program;
use crate::databases::{mysql, postgres};

pub static HAMMERDB: Tool = Tool {
    name: "HammerDB",
    program: Program { names: "hammerdbcli", verbs: "auto py tcl *.py *.tcl", ..Program::UNKNOWN },
    speaks: &[&mysql::PROTOCOL, &postgres::PROTOCOL],
    advice: "start HammerDB's transaction counter with tcstart",
    ..Tool::UNKNOWN
};
