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
    tests: "cpu fileio memory mutex threads bulk_insert oltp_* select_random_* *.lua",
    test_options: &["--test"],
    advice: "give sysbench --report-interval=1",
    login: &[
        ("mysql", "user", "--mysql-user =sbtest"),
        ("mysql", "password", "--mysql-password"),
        ("mysql", "dbname", "--mysql-db =sbtest"),
        ("mysql", "options-only", "=on"),
        ("postgres", "user", "--pgsql-user =sbtest"),
        ("postgres", "password", "--pgsql-password"),
        ("postgres", "dbname", "--pgsql-db =sbtest"),
        ("postgres", "host", "--pgsql-host =localhost"),
        ("*", "clients", "--threads =1"),
        ("*", "file", "--config-file"),
    ],
    aliases: "--num-threads=--threads --tx-rate=--rate",
    defaults: "
        --threads=1 --rate=0 --mysql-ssl=off --mysql-compression=off --db-ps-mode=auto --tables=1
        --table-size=10000 --range-size=100 --point-selects=10 --simple-ranges=1 --sum-ranges=1
        --order-ranges=1 --distinct-ranges=1 --index-updates=1 --non-index-updates=1 --delete-inserts=1
        --range-selects=on --skip-trx=off --reconnect=0",
    incidental: "
        *-host *-port *-socket --time --events --report-* --histogram --percentile --verbosity --rand-seed",
    ..Tool::UNKNOWN
};
