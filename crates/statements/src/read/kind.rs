//! What a statement does to locks and transactions.

use super::pieces::{Piece, key_at, pieces, statements};
use serde::{Deserialize, Serialize};

/// Ordered by how strongly the statement locks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    Other,
    Begin,
    Rollback,
    Commit,
    /// UNLOCK TABLES, or the release of an advisory lock.
    Unlock,
    /// Ends another session's statement.
    Cancel,
    /// The statement only sleeps.
    Sleep,
    Read,
    /// Changes or locks rows.
    Write,
    /// Takes a lock on a table or the server, or an advisory lock.
    Lock,
    /// Defines or rebuilds an object.
    Ddl,
}

/// Of several statements, gives the kind that locks most strongly.
pub fn kind(shape: &str) -> Kind {
    statements(&pieces(shape)).map(of_statement).max().unwrap_or(Kind::Other)
}

fn of_statement(statement: &[Piece]) -> Kind {
    let has = |key| statement.iter().any(|piece| piece.key == key);
    let has_query = || ["SELECT", "INSERT", "UPDATE", "DELETE", "MERGE", "REPLACE"].into_iter().any(has);
    match (key_at(statement, 0), key_at(statement, 1)) {
        ("BEGIN", "NOT") | ("ROLLBACK", "TO") | ("DROP", "PREPARE") => Kind::Other,
        ("ROLLBACK", _) if has("TO") => Kind::Other,
        ("BEGIN", _) | ("START", "TRANSACTION") | ("XA", "START" | "BEGIN") => Kind::Begin,
        ("COMMIT" | "END", _) | ("XA", "COMMIT") => Kind::Commit,
        ("ROLLBACK" | "ABORT", _) | ("XA", "ROLLBACK") => Kind::Rollback,
        ("UNLOCK", _) => Kind::Unlock,
        ("KILL", _) => Kind::Cancel,
        ("LOCK", _) | ("BACKUP", "LOCK" | "STAGE") => Kind::Lock,
        ("FLUSH", _) if has("LOCK") || has("EXPORT") => Kind::Lock,
        ("ALTER", "SYSTEM") => Kind::Other,
        ("ALTER" | "CLUSTER" | "CREATE" | "DROP" | "OPTIMIZE" | "REFRESH" | "REINDEX", _) => Kind::Ddl,
        ("RENAME" | "REPAIR" | "TRUNCATE", _) => Kind::Ddl,
        ("VACUUM", _) if has("FULL") => Kind::Ddl,
        ("LOAD", "DATA") => Kind::Write,
        ("COPY", _) if !has("TO") && !has("SELECT") && has("FROM") => Kind::Write,
        // Alone, these are Redis commands.
        ("SELECT" | "COPY", _) if statement.len() == 1 => Kind::Other,
        ("COPY" | "FETCH" | "HANDLER" | "CHECKSUM", _) => Kind::Read,
        ("EXPLAIN", _) if !has("ANALYZE") => Kind::Other,
        ("ANALYZE" | "DECLARE" | "EXPLAIN" | "SET", _) if has_query() => of_query(statement),
        ("SELECT" | "INSERT" | "UPDATE" | "DELETE" | "MERGE" | "REPLACE", _) => of_query(statement),
        ("WITH" | "TABLE" | "VALUES" | "DO" | "(", _) => of_query(statement),
        _ => Kind::Other,
    }
}

fn of_query(statement: &[Piece]) -> Kind {
    let has = |keys: &[&str]| statement.iter().any(|piece| keys.contains(&piece.key));
    let calls = || statement.windows(2).filter(|pair| pair[1].key == "(").filter_map(|pair| pair[0].name);
    let is_lock = |name: &str| name == "get_lock" || (name.starts_with("pg_") && name.contains("advisory"));
    let is_unlock = |name: &str| {
        matches!(name, "release_lock" | "release_all_locks") || name.starts_with("pg_advisory_unlock")
    };
    let is_sleep = |name: &str| matches!(name, "sleep" | "pg_sleep" | "pg_sleep_for" | "pg_sleep_until");
    let is_argument = |name: &str| matches!(name, "rand" | "random" | "floor" | "round" | "now");
    let reads_table = || {
        let is_source = |name: &str| !is_sleep(name) && name != "pg_catalog";
        statement.windows(2).any(|pair| pair[0].key == "FROM" && pair[1].name.is_some_and(is_source))
    };
    if calls().any(|name| is_lock(name) && !is_unlock(name)) {
        Kind::Lock
    } else if has(&["INSERT", "UPDATE", "DELETE", "MERGE", "REPLACE", "SHARE"]) {
        Kind::Write
    } else if calls().any(|name| matches!(name, "pg_cancel_backend" | "pg_terminate_backend")) {
        Kind::Cancel
    } else if calls().any(is_unlock) {
        Kind::Unlock
    } else if calls().any(is_sleep)
        && calls().all(|name| is_sleep(name) || is_argument(name))
        && !reads_table()
        && !has(&["…"])
    {
        Kind::Sleep
    } else if key_at(statement, 0) == "DO" && !has(&["SELECT"]) {
        Kind::Other
    } else {
        Kind::Read
    }
}
