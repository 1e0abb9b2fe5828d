//! One file for each load tool. To add one, write its file and list it in [`TOOLS`].

mod benchbase;
mod db_bench;
mod fio;
mod go_tpc;
mod go_ycsb;
mod hammerdb;
mod memtier;
mod mysqlslap;
mod pgbench;
mod redis_benchmark;
mod sysbench;
mod ycsb;

use crate::Program;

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
];

#[derive(Debug)]
pub struct Tool {
    /// As a feed gives it.
    pub name: &'static str,
    pub program: Program,
}
