//! `cockroach workload`, which is also built as a program of its own.

use super::tool::Tool;
use crate::Program;
use crate::databases::postgres;

pub static COCKROACH_WORKLOAD: Tool = Tool {
    name: "cockroach workload",
    program: Program {
        names: "cockroach",
        switches: "--drop --init --insecure --scatter --sequential --tolerate-errors --zipfian",
        numbers: "--ramp --splits --wait display_every",
        verbs: "workload init run bank bulkingest indexes kv ledger movr queue tpcc tpcds tpch ycsb",
        ..Program::UNKNOWN
    },
    subcommands: &[("cockroach", "workload"), ("workload", "run")],
    speaks: &[&postgres::PROTOCOL],
    tests: "bank bulkingest indexes kv ledger movr queue tpcc tpcds tpch ycsb",
    client_options: &["--concurrency"],
    warm_up_options: &["--ramp"],
    rate_options: &["--max-rate"],
    advice: "cockroach workload reports only under `run`, once its ramp-up has ended",
    incidental: "--duration --ramp --display-* --histograms",
    ..Tool::UNKNOWN
};
