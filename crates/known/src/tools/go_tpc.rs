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
    login: &[
        ("*", "user", "-U =root"),
        ("*", "password", "-p"),
        ("*", "dbname", "-D =test"),
        ("mysql", "options-only", "=on"),
        ("*", "clients", "-T =1"),
    ],
    aliases: "--db=-D --driver=-d --host=-H --password=-p --port=-P --threads=-T --user=-U",
    defaults: "-T=1",
    incidental: "-H --time --count --interval --output",
    ..Tool::UNKNOWN
};
