//! Valkey, where it differs from Redis.

use super::database::Database;
use super::redis;
use crate::Program;

pub static VALKEY: Database = Database {
    server: Program {
        names: "valkey-server",
        numbers: "commandlog_* rdma_*",
        keywords: "rdb_version_check",
        ..redis::SERVER
    },
    clients: &[Program { names: "valkey-cli", ..redis::CLIENT }],
    schemes: "valkey valkeys",
    tls_schemes: "valkeys",
    protocol: Some(&redis::PROTOCOL),
    rules: "
        lock_loop: waitForClientIO drainIOThreadsQueue
        loop_check: IOJobQueue_* spmcDequeue* spscDequeue*",
    works_in_data: true,
    ..Database::UNKNOWN
};
