//! One file for each database. To add one, write its file and list it in [`DATABASES`].

mod mariadb;
mod mongodb;
mod mysql;
mod postgres;
mod redis;
mod rocksdb;
mod valkey;

use crate::Program;

pub static DATABASES: &[&Database] = &[
    &mariadb::MARIADB,
    &mysql::MYSQL,
    &postgres::POSTGRES,
    &redis::REDIS,
    &valkey::VALKEY,
    &mongodb::MONGODB,
    &rocksdb::ROCKSDB,
];

#[derive(Debug)]
pub struct Database {
    pub name: &'static str,
    /// The server's program and its variables. A library has variables and no program.
    pub server: Program,
    pub(crate) clients: &'static [Program],
    /// The schemes of its URLs.
    pub(crate) schemes: &'static str,
}
