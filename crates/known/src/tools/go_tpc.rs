//! go-tpc.

use super::tool::Tool;
use crate::Program;

pub static GO_TPC: Tool = Tool {
    name: "go-tpc",
    program: Program {
        names: "go-tpc",
        numbers: "-T parts sf",
        ports: "-P",
        keywords: "-d",
        places: "-D -H -U",
        secrets: "-p",
        verbs: "ch tpcc tpch check cleanup prepare run",
        ..Program::UNKNOWN
    },
    ..Tool::UNKNOWN
};
