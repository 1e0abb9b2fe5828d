//! memtier_benchmark.

use super::Tool;
use crate::Program;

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
};
