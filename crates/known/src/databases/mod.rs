//! One file for each database. To add one, write its file and list it in [`DATABASES`].

mod database;
mod mariadb;
pub mod mongodb;
pub mod mysql;
pub(crate) mod others;
pub mod postgres;
pub mod redis;
mod rocksdb;
mod sqlite;
mod valkey;

pub use database::{Database, Protocol, Resource, WaitClass};

use crate::counters::Counters;

pub static DATABASES: &[&Database] = &[
    &mariadb::MARIADB,
    &mysql::MYSQL,
    &postgres::POSTGRES,
    &redis::REDIS,
    &valkey::VALKEY,
    &mongodb::MONGODB,
    &rocksdb::ROCKSDB,
    &sqlite::SQLITE,
    &others::TIDB,
    &others::LIKE_POSTGRES,
    &others::DRAGONFLY,
    &others::MEMCACHED,
    &others::IN_DATA_DIRECTORY,
    &others::OTHERS,
];

/// The database whose server this program is.
pub fn served_by(program: &str) -> Option<&'static Database> {
    DATABASES.iter().copied().find(|database| database.server.is_named(program))
}

/// What is known of the counters of the servers that speak a protocol.
pub fn counters_of(protocol: &str) -> &'static Counters {
    let mut protocols = DATABASES.iter().filter_map(|database| database.protocol);
    protocols.find(|known| known.name == protocol).map_or(&Counters::UNKNOWN, |known| known.counters)
}

/// The words of one field, over all databases.
pub fn all_words(field: fn(&Database) -> &'static str) -> impl Iterator<Item = &'static str> {
    DATABASES.iter().flat_map(move |database| field(database).split_ascii_whitespace())
}

/// The name that a server goes by, given that of its executable.
pub fn server_name(executable: &str) -> String {
    redis::server_name(executable).unwrap_or_else(|| executable.into())
}
