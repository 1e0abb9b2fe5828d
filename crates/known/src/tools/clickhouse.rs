//! clickhouse-benchmark.

use super::tool::Tool;
use crate::Program;

pub static CLICKHOUSE_BENCHMARK: Tool = Tool {
    name: "clickhouse-benchmark",
    program: Program {
        names: "clickhouse-benchmark",
        switches: "-r -s --continue_on_errors --cumulative --precise --randomize --roundrobin --secure",
        numbers: "-c -C -d -i -t timelimit",
        ports: "-p",
        places: "-h -u",
        secrets: "-q --query",
        ..Program::UNKNOWN
    },
    subcommands: &[("clickhouse", "benchmark")],
    client_options: &["--concurrency", "-c"],
    default_clients: Some(1),
    advice: "clickhouse-benchmark reports on stderr, which a pipe or a log gets only with 2>&1",
    incidental: "-h --host -d --delay -i --iterations -t --timelimit --cumulative",
    ..Tool::UNKNOWN
};
