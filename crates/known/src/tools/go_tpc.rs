//! go-tpc, which `tiup bench` runs too.

use super::tool::Tool;
use crate::Program;
use crate::databases::{mysql, postgres};

pub static GO_TPC: Tool = Tool {
    name: "go-tpc",
    program: Program {
        names: "go-tpc tiup tiup-bench",
        switches: "--dropdata --ignore-error --silence --wait",
        numbers: "-T parts sf",
        ports: "-P",
        keywords: "-d",
        places: "-D -H -U",
        secrets: "-p",
        verbs: "bench ch tpcc tpch check cleanup prepare run",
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
    subcommands: &[("tiup", "bench")],
    speaks: &[&mysql::PROTOCOL, &postgres::PROTOCOL],
    tests: "ch tpcc tpch",
    client_options: &["--threads", "-T"],
    default_clients: Some(1),
    advice: "give go-tpc `run --interval 1s`; its TPC-H gives only a summary, at its end",
    ..Tool::UNKNOWN
};

/// The kinds of transaction in TPC-C, as the reports name them.
pub const TRANSACTIONS: [&str; 5] = ["DELIVERY", "NEW_ORDER", "ORDER_STATUS", "PAYMENT", "STOCK_LEVEL"];
