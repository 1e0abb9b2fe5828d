//! Valkey, where it differs from Redis.

use super::{Database, redis};
use crate::Program;

pub static VALKEY: Database = Database {
    name: "Valkey",
    server: Program {
        names: "valkey-server",
        numbers: "commandlog_* rdma_*",
        keywords: "rdb_version_check",
        ..redis::SERVER
    },
    clients: &[Program { names: "valkey-cli", ..redis::CLIENT }],
    schemes: "valkey valkeys",
};
