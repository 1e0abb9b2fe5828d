//! HammerDB.

use super::Tool;
use crate::Program;

pub static HAMMERDB: Tool = Tool {
    name: "HammerDB",
    program: Program { names: "hammerdbcli", verbs: "auto py tcl *.py *.tcl", ..Program::UNKNOWN },
};
