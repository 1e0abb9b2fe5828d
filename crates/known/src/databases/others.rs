//! Servers that hostprof knows only by name.

use super::database::{Database, Protocol};
use super::{mysql, postgres, redis};
use crate::Program;

pub static MEMCACHE: Protocol = Protocol { name: "memcache", ..Protocol::NOT_POLLED };

const fn named(names: &'static str, protocol: Option<&'static Protocol>, works_in_data: bool) -> Database {
    Database { server: Program { names, ..Program::UNKNOWN }, protocol, works_in_data, ..Database::UNKNOWN }
}

pub static TIDB: Database = named("tidb-server", Some(&mysql::PROTOCOL), true);
pub static LIKE_POSTGRES: Database = named("cockroach yb-tserver", Some(&postgres::PROTOCOL), false);
pub static DRAGONFLY: Database = named("dragonfly", Some(&redis::PROTOCOL), false);
pub static MEMCACHED: Database = named("memcached", Some(&MEMCACHE), false);
pub static IN_DATA_DIRECTORY: Database = named("clickhouse-server tikv-server", None, true);
pub static OTHERS: Database = named("clickhouse scylla", None, false);
