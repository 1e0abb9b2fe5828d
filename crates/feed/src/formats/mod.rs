//! One parser for each tool. To add one, write a `Format` and list it in `all`.

mod benchbase;
mod cassandra_stress;
mod clickhouse;
mod cockroach;
mod db_bench;
mod fio;
mod format;
mod go_tpc;
mod go_ycsb;
mod hammerdb;
mod json_lines;
mod memtier;
mod memtier_json;
mod mysqlslap;
mod pgbench;
mod pgbench_log;
mod pgbench_transactions;
mod redis_benchmark;
mod sysbench;
mod table;
mod tpcc_mysql;
mod wrk;
mod ycsb;
mod ycsb_workload;

use crate::runs::Runs;
pub use format::Format;
use format::HasRuns;

macro_rules! formats {
    ($($format:ty),* $(,)?) => {
        /// In the order in which they are asked: those with the least distinct lines come last.
        pub fn all() -> Vec<Box<dyn Format>> {
            vec![$(Box::new(<$format>::default())),*]
        }

        $(impl HasRuns for $format {
            fn runs(&self) -> &Runs {
                &self.runs
            }

            fn runs_mut(&mut self) -> &mut Runs {
                &mut self.runs
            }
        })*
    };
}

formats![
    sysbench::Sysbench,
    pgbench::Pgbench,
    ycsb::Ycsb,
    go_ycsb::GoYcsb,
    db_bench::DbBench,
    memtier::Memtier,
    memtier_json::MemtierJson,
    redis_benchmark::RedisBenchmark,
    hammerdb::HammerDb,
    benchbase::BenchBase,
    tpcc_mysql::TpccMysql,
    go_tpc::GoTpc,
    cockroach::Cockroach,
    cassandra_stress::CassandraStress,
    clickhouse::ClickHouse,
    mysqlslap::MysqlSlap,
    fio::Fio,
    wrk::Wrk,
    json_lines::JsonLines,
    pgbench_transactions::PgbenchTransactions,
    pgbench_log::PgbenchLog,
    table::Table,
];
