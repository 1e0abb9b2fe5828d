//! sysbench, and the scripts that it runs, such as sysbench-tpcc.

use super::tool::Tool;
use crate::Program;
use crate::databases::{mysql, postgres};

pub static SYSBENCH: Tool = Tool {
    name: "sysbench",
    program: Program {
        names: "sysbench *tpcc.lua",
        numbers: "
            rand_* file_* *_ranges *_selects *_updates delete_inserts report_checkpoints forced_shutdown
            mutex_locks thread_locks thread_yields",
        keywords: "
            mysql_ignore_errors mysql_ssl mysql_ssl_cipher pgsql_sslmode file_extra_flags memory_oper
            memory_scope",
        verbs: "
            run prepare prewarm warmup cleanup cpu fileio memory mutex threads bulk_insert oltp_*
            select_random_* *.lua",
        ..Program::UNKNOWN
    },
    speaks: &[&mysql::PROTOCOL, &postgres::PROTOCOL],
    advice: "give sysbench --report-interval=1",
    ..Tool::UNKNOWN
};
