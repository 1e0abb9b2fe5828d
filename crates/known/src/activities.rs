//! The kinds of work that a database does, in the words of those who tune it.

use serde::{Deserialize, Serialize};

/// A heading of the rules, where it is written in snake case.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Activity {
    /// Opening and closing connections: the fork or thread, the login, the handshake.
    Connecting,
    Vacuum,
    /// InnoDB's removal of old row versions.
    Purge,
    /// With the writing of dirty pages, and the wait for room in the redo log.
    Checkpoint,
    /// Redis's snapshots and rewrites of its log, with their forks.
    Saving,
    /// A primary's part in it.
    Replication,
    /// A replica's storing of what the primary sends.
    Receiving,
    /// With the flushes of memtables, and the stalls that wait for either.
    Compaction,
    SchemaChange,
    /// ANALYZE and its like.
    Statistics,
    /// COPY, LOAD DATA and base backups.
    BulkCopy,
    /// The slow, general, audit and server logs.
    QueryLog,
    /// Copying every command to the clients that run Redis's MONITOR.
    Monitoring,
    /// The removal of keys that have expired, or that do not fit in memory.
    Expiry,

    /// The merge passes of a sort that does not fit in memory.
    SortSpill,
    Triggers,
    ForeignKeys,
    /// With loading their definitions from the catalog.
    OpeningTables,
    Jit,
    QueryCache,
    Binlog,
    /// With raising the errors that cause it.
    Rollback,
    /// Making room in the cache.
    Eviction,

    Parsing,
    Planning,
    TableScan,
    IndexScan,
    IndexLookup,
    Sorting,
    Joining,
    Grouping,
    TemporaryTables,
    TemporaryFiles,
    /// Finding the version of a row that a snapshot sees.
    OldVersions,
    Snapshots,
    WritingRows,
    UpdatingIndexes,
    /// Reading pages that are not in the database's cache.
    ReadingPages,
    /// The redo log, the WAL, a journal or an append-only file.
    WritingLog,
    Locking,
    /// The bookkeeping of serializable transactions.
    PredicateLocks,
    Collation,
    Json,
    PatternMatching,
    /// Values that are stored outside their row.
    LargeValues,
    /// Redis's commands that visit a whole key space or collection.
    WholeCollections,
    Rehashing,
    ParallelQuery,
    /// The performance schema, pg_stat_statements and their like.
    Instrumentation,
    Tls,
    Compression,
    Checksums,
    SendingRows,
    /// Reading requests from sockets, and writing replies to them.
    ClientIo,

    Encryption,
    /// Stored routines and scripts.
    Routines,
    Committing,
    /// Filters and other expressions.
    Expressions,
}

impl Activity {
    /// A stack has the innermost of its activities of the highest precedence. So the index lookups
    /// of a login are part of connecting, while the scan that feeds a sort is a scan.
    pub fn precedence(self) -> u8 {
        // The variants are declared in four runs: whole jobs, features, steps, and catch-alls.
        [Self::SortSpill, Self::Parsing, Self::Encryption].into_iter().filter(|first| self < *first).count()
            as u8
    }

    /// It is a whole job, which has threads of its own or statements of its own.
    pub fn is_job(self) -> bool {
        self < Self::SortSpill
    }

    /// It grows with almost any other work, so it says little about what changed.
    pub fn is_routine(self) -> bool {
        matches!(
            self,
            Self::ClientIo | Self::Expressions | Self::Committing | Self::IndexLookup | Self::Locking
        )
    }
}
