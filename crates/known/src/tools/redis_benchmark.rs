//! redis-benchmark and valkey-benchmark.

use super::tool::Tool;
use crate::databases::redis;
use crate::program::{Operands, Program};

pub static REDIS_BENCHMARK: Tool = Tool {
    name: "redis-benchmark",
    program: Program {
        names: "redis-benchmark valkey-benchmark keydb-benchmark",
        switches: "-3 -I -l -q -x --cluster --csv --tls",
        numbers: "-c -d -k -n -P -r dbnum",
        ports: "-p",
        keywords: "-t",
        places: "-h -u",
        paths: "-s",
        secrets: "-a",
        operands: Operands::Statement,
        ..Program::UNKNOWN
    },
    speaks: &[&redis::PROTOCOL],
    multiplexes: true,
    rate_options: &["--rps"],
    advice: "redis-benchmark reports intervals from version 6.2, and not with --csv",
    login: &[
        ("*", "user", "--user"),
        ("*", "password", "-a"),
        ("*", "url", "-u"),
        ("*", "tls", "--tls"),
        ("*", "options-only", "=on"),
        ("*", "clients", "-c =50"),
    ],
    defaults: "-c=50 -d=3 -k=1 -P=1",
    incidental: "-h -s -n -q -l --csv --precision --seed",
    ..Tool::UNKNOWN
};
