//! One parser for each tool. To add one, write a `Format` and list it in `all`.

mod benchbase;
mod db_bench;
mod go_ycsb;
mod hammerdb;
mod json_lines;
mod memtier;
mod memtier_json;
mod pgbench;
mod pgbench_log;
mod pgbench_transactions;
mod redis_benchmark;
mod sysbench;
mod table;
mod ycsb;
mod ycsb_workload;

use crate::runs::{Out, Runs};
pub use table::ColumnNames;

pub trait Format: HasRuns + Send {
    /// Reads a line, and says whether it was one of this tool's.
    fn line(&mut self, line: &str, out: &mut Out) -> bool;

    /// As `line`, for a format that needs the time that stands before `line` in `whole`.
    fn prefixed_line(&mut self, _whole: &str, line: &str, out: &mut Out) -> bool {
        self.line(line, out)
    }

    /// Gives up what it was holding back, because the output has ended.
    fn finish(&mut self, _out: &mut Out) {}

    /// How to make the tool print intervals.
    fn advice(&self) -> &'static str;
}

pub trait HasRuns {
    fn runs(&self) -> &Runs;
    fn runs_mut(&mut self) -> &mut Runs;
}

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
    json_lines::JsonLines,
    pgbench_transactions::PgbenchTransactions,
    pgbench_log::PgbenchLog,
    table::Table,
];
