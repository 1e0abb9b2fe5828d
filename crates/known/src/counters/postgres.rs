//! PostgreSQL's statistics, as `VIEW.COLUMN` with `pg_stat_` left out.

use super::description::{Counters, Topic::*};

#[rustfmt::skip]
pub static COUNTERS: Counters = Counters {
    protocol: "postgres",
    work: "database.xact_commit",
    connections: "database.numbackends",
    gauges: "
        database.numbackends tables.n_live_tup tables.n_dead_tup tables.n_mod_since_analyze
        tables.n_ins_since_vacuum replication.* recovery_prefetch.wal_distance recovery_prefetch.block_distance
        recovery_prefetch.io_depth",
    incidental: "
        io.op_bytes tables.n_mod_since_analyze tables.n_ins_since_vacuum tables.n_live_tup database.session_time
        database.active_time database.idle_in_transaction_time",
    moved_by_polls: &[
        ("database.xact_commit", 1.0),
        ("database.blks_hit database.tup_returned database.tup_fetched io.hits", 2000.0),
    ],
    count_our_session: "database.numbackends",
    meanings: &[
        ("tables.seq_tup_read", "rows read by full scans", Scan, "enable_ random_page_cost"),
        ("tables.seq_scan", "full scans", Scan, "enable_ random_page_cost"),
        ("database.temp_bytes", "bytes of temporary files", Sort, "work_mem hash_mem_multiplier"),
        ("database.temp_files", "temporary files", Sort, "work_mem hash_mem_multiplier"),
        ("database.sessions", "connections", Connect, "-C"),
        ("database.numbackends", "open connections", Traffic, "-c --threads"),
        ("checkpointer.num_requested bgwriter.checkpoints_req", "checkpoints", Checkpoint, "max_wal_size"),
        ("checkpointer.num_timed bgwriter.checkpoints_timed", "timed checkpoints", Checkpoint, "checkpoint_timeout"),
        ("checkpointer.buffers_written bgwriter.buffers_checkpoint", "pages written by checkpoints", Checkpoint,
            "max_wal_size checkpoint_timeout checkpoint_completion_target"),
        ("wal.wal_fpi", "full-page images", FullPageImage, "max_wal_size checkpoint_timeout full_page_writes wal_log_hints"),
        ("wal.wal_bytes", "bytes of WAL", LogWrite, "wal_level wal_compression full_page_writes max_wal_size"),
        ("wal.wal_records", "WAL records", LogWrite, "wal_level"),
        ("wal.wal_buffers_full", "writes for lack of WAL buffers", LogSpace, "wal_buffers"),
        ("wal.wal_sync io.wal_fsyncs", "WAL fsyncs", Commit, "synchronous_commit fsync commit_delay wal_sync_method"),
        ("database.blks_read", "pages read into shared buffers", CacheMiss, "shared_buffers"),
        ("io.evictions bgwriter.buffers_alloc", "buffers replaced", CacheMiss, "shared_buffers"),
        ("bgwriter.buffers_backend", "pages written by backends", CacheMiss, "shared_buffers bgwriter_"),
        ("slru.blks_read", "SLRU pages read", CacheMiss, "transaction_buffers multixact_"),
        ("database.xact_rollback", "rollbacks, such as serialization failures", Retry, "isolation --max-tries"),
        ("database.deadlocks", "deadlocks", Retry, "deadlock_timeout"),
        ("database.conflicts", "queries cancelled by recovery", Replication, "max_standby_ hot_standby_feedback"),
        ("replication.flush_lag", "milliseconds of a standby's lag", Replication, "synchronous_"),
        ("tables.n_dead_tup", "dead rows", OldVersions, "autovacuum"),
        ("tables.autovacuum_count tables.vacuum_count", "vacuums", Vacuum, "autovacuum vacuum_cost"),
        ("database.parallel_workers_launched", "parallel workers started", Scan, "max_parallel_ parallel_"),
        ("tables.idx_scan", "index scans", Read, "enable_"),
        ("tables.idx_tup_fetch", "rows read through indexes", Read, ""),
        ("database.tup_returned", "rows read", Read, ""),
        ("database.blks_hit", "page lookups", Read, ""),
        ("tables.n_tup_hot_upd", "HOT updates", Write, ""),
        ("tables.n_tup_ins database.tup_inserted", "rows inserted", Write, ""),
        ("tables.n_tup_upd database.tup_updated", "rows updated", Write, ""),
        ("tables.n_tup_del database.tup_deleted", "rows deleted", Write, ""),
        ("database.xact_commit", "commits", Traffic, ""),
    ],
    ..Counters::UNKNOWN
};
