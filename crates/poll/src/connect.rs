//! The client for an address, and what its failure to log in means.

use crate::address::{Address, Kind};
use crate::server::Server;
use crate::{mongodb::MongoDb, mysql::MySql, postgres::Postgres, redis::Redis};
use postgres::error::SqlState;

/// `counts_commits` makes MySQL's work its COMMIT statements, and not its queries.
pub fn connect(address: &Address, counts_commits: bool) -> anyhow::Result<Box<dyn Server>> {
    Ok(match address.kind {
        Kind::MySql => Box::new(MySql::connect(address, counts_commits)?),
        Kind::Postgres => Box::new(Postgres::connect(address)?),
        Kind::Redis => Box::new(Redis::connect(address)?),
        Kind::MongoDb => Box::new(MongoDb::connect(address)?),
    })
}

pub fn postgres_code(error: &anyhow::Error) -> Option<&SqlState> {
    error.downcast_ref::<postgres::Error>()?.code()
}

/// Whether the server was full, starting or away. Any other failure may count against the account.
pub fn may_pass(error: &anyhow::Error) -> bool {
    const MYSQL_IS_FULL: [u16; 3] = [1040, 1203, 1226];
    let is_away = |error: &std::io::Error| {
        use std::io::ErrorKind::{ConnectionRefused, TimedOut, WouldBlock};
        matches!(error.kind(), ConnectionRefused | TimedOut | WouldBlock)
    };
    matches!(postgres_code(error), Some(&SqlState::TOO_MANY_CONNECTIONS | &SqlState::CANNOT_CONNECT_NOW))
        || matches!(error.downcast_ref(), Some(mysql::Error::MySqlError(refusal)) if MYSQL_IS_FULL.contains(&refusal.code))
        || error
            .downcast_ref::<redis::RedisError>()
            .is_some_and(|error| error.code() == Some("LOADING") || error.is_timeout())
        || error.chain().filter_map(|cause| cause.downcast_ref()).any(is_away)
}
