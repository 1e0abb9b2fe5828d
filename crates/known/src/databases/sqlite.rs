//! SQLite.

use super::database::Database;

pub static SQLITE: Database = Database {
    rules: "
        request: sqlite3_step sqlite3_exec
        lock: sqliteDefaultBusyCallback btreeInvokeBusyHandler walTryBeginRead sqlite3_sleep
        primitive: pthreadMutexEnter sqlite3_mutex_enter unixSleep sqlite3OsSleep",
    log_files: "-wal -journal",
    ..Database::UNKNOWN
};
