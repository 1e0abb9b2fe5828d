//! One file for each load tool. To add one, write its file and list it in [`TOOLS`].

pub mod benchbase;
pub mod cassandra_stress;
pub mod clickhouse;
pub mod cockroach;
pub mod db_bench;
pub mod fio;
pub mod go_tpc;
pub mod go_ycsb;
pub mod hammerdb;
pub mod memtier;
pub mod mysqlslap;
pub mod pgbench;
pub mod redis_benchmark;
pub mod sysbench;
mod tool;
pub mod tpcc_mysql;
pub mod wrk;
pub mod ycsb;

pub use tool::{Tool, TransactionLog};

pub static TOOLS: &[&Tool] = &[
    &sysbench::SYSBENCH,
    &pgbench::PGBENCH,
    &mysqlslap::MYSQLSLAP,
    &redis_benchmark::REDIS_BENCHMARK,
    &memtier::MEMTIER,
    &ycsb::YCSB,
    &go_ycsb::GO_YCSB,
    &go_tpc::GO_TPC,
    &db_bench::DB_BENCH,
    &hammerdb::HAMMERDB,
    &benchbase::BENCHBASE,
    &fio::FIO,
    &tpcc_mysql::TPCC_MYSQL,
    &cockroach::COCKROACH_WORKLOAD,
    &cassandra_stress::CASSANDRA_STRESS,
    &clickhouse::CLICKHOUSE_BENCHMARK,
    &wrk::WRK,
];

/// The client that runs as a process of this name, which the kernel cuts to 15 bytes.
pub fn client_named(process: &str) -> Option<&'static Tool> {
    let goes_by = |name: &str| name.trim_start_matches('*').bytes().take(15).eq(process.bytes());
    // With a subcommand or without, `cockroach` has the name of a server.
    let is_server = |tool: &Tool| tool.subcommands.iter().any(|(program, _)| *program == process);
    TOOLS
        .iter()
        .copied()
        .find(|tool| !tool.is_embedded && !is_server(tool) && tool.program.names.split(' ').any(goes_by))
}
