//! RocksDB's db_bench. Most of its options are the library's.

use super::tool::Tool;
use crate::Program;

pub static DB_BENCH: Tool = Tool {
    name: "db_bench",
    program: Program {
        names: "db_bench",
        numbers: "
            *_a *_b *_c *_d *percent key_dist_* mix_* seek_nexts value_k value_sigma value_theta iter_k
            iter_sigma iter_theta deletes keys_per_prefix merge_keys multiread_stride numdistinct seed",
        keywords: "benchmarks",
        has_single_dash_names: true,
        ..Program::UNKNOWN
    },
    is_embedded: true,
    report_options: &["--stats_interval_seconds=", "--stats_interval="],
    advice: "give db_bench --stats_interval_seconds=1; it reports on stderr, which a pipe or a log gets only with 2>&1",
    incidental: "--duration --stats_* --report_* --histogram --db --seed",
    ..Tool::UNKNOWN
};
