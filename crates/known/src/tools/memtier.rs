//! memtier_benchmark.

use super::tool::Tool;
use crate::Program;
use crate::databases::{others, redis};

pub static MEMTIER: Tool = Tool {
    name: "memtier_benchmark",
    program: Program {
        names: "memtier_benchmark",
        switches: "-D -R",
        numbers: "
            -c -d -n -t -x key_maximum key_minimum key_median key_stddev key_zipf_exp multi_key_get
            select_db",
        ports: "-p",
        keywords: "-P key_pattern data_size_pattern",
        places: "-h -s",
        paths: "-o -S",
        secrets: "-a",
        ..Program::UNKNOWN
    },
    speaks: &[&redis::PROTOCOL, &others::MEMCACHE],
    multiplexes: true,
    rate_options: &["--rate-limiting=", "--rate-limiting"],
    advice: "memtier_benchmark reports on stderr, which a pipe or a log gets only with 2>&1",
    login: &[
        ("*", "user:password", "-a"),
        ("*", "url", "--uri -u"),
        ("*", "tls", "--tls"),
        ("*", "options-only", "=on"),
    ],
    aliases: "
        --authenticate=-a --clients=-c --data-size=-d --host=-h --out-file=-o --port=-p --protocol=-P
        --random-data=-R --requests=-n --run-count=-x --server=-s --threads=-t --unix-socket=-S",
    defaults: "
        -c=50 -t=4 -d=32 -P=redis --pipeline=1 --ratio=1:10 --key-pattern=R:R --key-maximum=10000000
        --tls=off",
    repeated: "--command --command-ratio --command-key-pattern",
    incidental: "
        -h -s -S -n -o -x --test-time --hide-histogram --print-percentiles *-file *-file-prefix",
    ..Tool::UNKNOWN
};
