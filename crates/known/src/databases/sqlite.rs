//! SQLite.

use super::database::Database;

pub static SQLITE: Database = Database {
    activities: ACTIVITIES,
    rules: "
        request: sqlite3_step sqlite3_exec
        lock: sqliteDefaultBusyCallback btreeInvokeBusyHandler walTryBeginRead sqlite3_sleep
        primitive: pthreadMutexEnter sqlite3_mutex_enter unixSleep sqlite3OsSleep",
    log_files: "-wal -journal",
    ..Database::UNKNOWN
};

const ACTIVITIES: &str = "
    checkpoint: sqlite3WalCheckpoint sqlite3_wal_checkpoint*
    parsing: sqlite3RunParser sqlite3_prepare*
    planning: sqlite3WhereBegin
    index_scan: sqlite3BtreeNext
    sorting: sqlite3VdbeSorter*
    writing_rows: sqlite3BtreeInsert sqlite3BtreeDelete
    committing: sqlite3BtreeCommit*";
