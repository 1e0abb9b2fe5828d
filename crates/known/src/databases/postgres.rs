//! PostgreSQL.

use super::database::{Database, Protocol, Resource, WaitClass};
use crate::activities::Activity::{self, *};
use crate::counters::{Counters, Topic};
use crate::program::{Operands, Program};

pub static PROTOCOL: Protocol = Protocol {
    name: "postgres",
    unit: "transactions",
    work: "sum(pg_stat_get_db_xact_commit(oid))",
    commits: "",
    errors: "sum(pg_stat_get_db_xact_rollback(oid))",
    uptime_s: "extract(epoch FROM now() - pg_postmaster_start_time())",
    counters: &COUNTERS,
};

pub static POSTGRES: Database = Database {
    server: Program {
        names: "postgres postmaster",
        switches: "-F -i -l",
        numbers: "
            -B -N -S -d autovacuum_* bgwriter_* checkpoint_* commit_* geqo_* log_* tcp_* vacuum_* wal_*
            *_flush_after *_permissions data_directory_mode extra_float_digits server_version_num",
        ports: "-p",
        keywords: "
            archive_library backslash_quote bytea_output client_min_messages compute_query_id
            constraint_exclusion datestyle debug_io_direct debug_parallel_query default_text_search_config
            huge_pages huge_pages_status intervalstyle jit_provider log_connections log_destination
            log_min_error_statement log_min_messages log_statement password_encryption recovery_prefetch
            recovery_target_action recovery_target_timeline session_replication_role ssl_ciphers
            ssl_ecdh_curve ssl_groups ssl_library ssl_tls13_ciphers synchronous_commit
            synchronous_standby_names syslog_facility timezone log_timezone timezone_abbreviations
            trace_recovery_messages track_functions wal_consistency_checking xmlbinary xmloption *.track",
        places: "-h default_tablespace pghost pguser pgdatabase",
        paths: "-D -k pgdata",
        assignments: "-c",
        ..Program::UNKNOWN
    },
    clients: &[Program {
        names: "psql",
        switches: "-1 -A -q -t -w -W -X",
        ports: "-p pgport",
        places: "-d -h -U",
        paths: "-f",
        secrets: "-c",
        operands: Operands::Database,
        ..Program::UNKNOWN
    }],
    schemes: "postgres postgresql",
    protocol: Some(&PROTOCOL),
    activities: ACTIVITIES,
    activity_settings: SETTINGS,
    rules: "
        server: PostmasterMain
        request: exec_simple_query exec_execute_message exec_bind_message PortalRun PortalStart
            CommitTransactionCommand pg_parse_query pg_plan_queries parse_analyze*
        request_thread: PostgresMain ParallelWorkerMain
        session: PostgresMain
        background: exec_replication_command WalSndLoop
        lock: LWLockAcquire* LWLockWaitForVar ProcSleep s_lock perform_spin_delay LockBufferForCleanup
        sending: secure_write
        network: SyncRepWaitForLSN
        disk: WaitIO WaitReadBuffers pgaio_io_wait pgaio_wref_wait
        other: pg_sleep
        commit: RecordTransactionCommit CommitTransactionCommand
        making_room: FlushBuffer GetVictimBuffer AdvanceXLInsertBuffer XLogFileInit* SlruPhysicalWritePage
        replay: WalReceiverMain PerformWalRecovery
        spin: s_lock perform_spin_delay LWLockWaitListLock
        primitive: pgaio_* PGSemaphoreLock WaitEventSetWait* WaitLatch* ConditionVariable* pg_usleep LWLock*
            s_lock perform_spin_delay ProcSleep WaitOnLock LockAcquire*",
    log_files: "/pg_wal/ /pg_xlog/",
    works_in_data: true,
    log_directory: Some("pg_wal"),
    tuning: &[
        (Resource::Fsync, 2, "synchronous_commit"),
        (Resource::Fsync, 4, "wal_sync_method"),
        (Resource::Fsync, 8, "commit_delay"),
        (Resource::Disk, 1, "shared_buffers"),
        (Resource::Disk, 10, "max_wal_size"),
        (Resource::Memory, 3, "huge_pages"),
        (Resource::Cpu, 14, "jit"),
    ],
    durability: "synchronous_commit",
    identifying_options: "unix_socket_directories -p -k",
    ..Database::UNKNOWN
};

/// The wait event of a lock that an application takes, and holds as it would a row's.
pub const ADVISORY_LOCK: &str = "Lock:advisory";

/// The events of a parallel query. Its workers account for the time in which they are waited for.
const PARALLEL: [&str; 5] = ["executegather", "parallel", "hash", "messagequeue", "bgworker"];

/// `in_backend` says that the process serves a client. None for a type of event that we do not know.
pub fn wait_event_class(event: &str, in_backend: bool) -> Option<WaitClass> {
    use WaitClass::*;
    // PostgreSQL 17 changed the capitals of many names.
    let event = event.to_ascii_lowercase();
    // A background process that waits for others has nothing else to do.
    let if_in_backend = |class| if in_backend { class } else { Idle };
    Some(match event.split_once(':').unwrap_or((&event, "")) {
        ("io", name) if name.contains("sync") || name == "relationmapreplace" => Fsync,
        ("io", "dsmallocate" | "dsmfillzerowrite") => Memory,
        // Whoever holds AioUringCompletion is waiting for the very I/O that the others want.
        ("io", _) | ("ipc", "bufferio") | ("lwlock", "aiouringcompletion") => Disk,
        ("lwlock" | "lock" | "bufferpin" | "buffer", _) | ("timeout", "spindelay") => Lock,
        (
            "ipc",
            "xactgroupupdate" | "procarraygroupupdate" | "btreepage" | "safesnapshot" | "multixactcreation",
        ) => Lock,
        ("client", "clientwrite") | ("ipc", "syncrep" | "appendready") => Network,
        ("client", "libpqwalreceiverconnect" | "libpqwalreceiverreceive" | "waitforstandbyconfirmation") => {
            if_in_backend(Network)
        }
        ("client" | "activity", _) => Idle,
        ("ipc", name) if PARALLEL.iter().any(|prefix| name.starts_with(prefix)) => Idle,
        ("ipc", _) | ("timeout", "registersyncrequest" | "vacuumtruncate") => if_in_backend(Lock),
        ("timeout", "pgsleep") => Other,
        ("timeout" | "extension" | "injectionpoint", _) => if_in_backend(Other),
        _ => return None,
    })
}

const ACTIVITIES: &str = "
    connecting: InitPostgres InitPostmasterChild InitProcess BaseInit BackendInitialize ClientAuthentication
        secure_open_server fork_process proc_exit AcceptConnection StreamConnection
    vacuum: heap_vacuum_rel vacuum_rel parallel_vacuum_main
    checkpoint: CreateCheckPoint CreateRestartPoint CheckpointerMain BgBufferSync
    replication: exec_replication_command SyncRepWaitForLSN LogicalDecodingProcessRecord
    receiving: WalReceiverMain
    schema_change: DefineIndex DefineRelation AlterTable RemoveRelations ExecuteTruncate reindex_index
        cluster_rel ExecRefreshMatView
    statistics: analyze_rel
    bulk_copy: DoCopy SendBaseBackup
    query_log: write_pipe_chunks write_csvlog write_jsonlog log_status_format SysLoggerMain EmitErrorReport
        [auto_explain.so] [pgaudit.so]
    sort_spill: mergeruns dumptuples LogicalTape*
    triggers: ExecCallTriggerFunc plpgsql_exec_trigger ExecB*Triggers AfterTriggerEndQuery
        AfterTriggerFireDeferred
    foreign_keys: RI_FKey_* ri_PerformCheck SPI_execute_snapshot
    opening_tables: RelationBuildDesc SearchCatCacheMiss systable_* ReceiveSharedInvalidMessages
    jit: jit_compile_expr [llvmjit.so] [libLLVM*]
    rollback: AbortCurrentTransaction AbortTransaction AbortSubTransaction
    eviction: StrategyGetBuffer FlushBuffer
    parsing: pg_parse_query raw_parser parse_analyze* pg_analyze_and_rewrite* QueryRewrite
    planning: pg_plan_quer* standard_planner BuildCachedPlan
    table_scan: ExecSeqScan* SeqNext heap_getnextslot heap_getnext
    index_scan: _bt_next index_getbitmap BitmapHeapNext ExecBitmapHeapScan
    index_lookup: index_getnext_* ExecIndexScan ExecIndexOnlyScan
    sorting: tuplesort_* ExecSort ExecIncrementalSort
    joining: ExecHashJoin* ExecScanHashBucket ExecHashTable* MultiExecHash ExecMergeJoin ExecNestLoop
        ExecSubPlan
    grouping: ExecAgg ExecGroup ExecWindowAgg LookupTupleHashEntry*
    temporary_tables: tuplestore_* ExecMaterial
    temporary_files: BufFile* ExecHashJoinSaveTuple hashagg_spill_* OpenTemporaryFile
    old_versions: heap_hot_search_buffer heap_page_prune* XidInMVCCSnapshot TransactionIdIsInProgress
        SubTransGet* GetMultiXactIdMembers
    snapshots: GetSnapshotData
    writing_rows: heap_insert heap_multi_insert heap_update heap_delete
    updating_indexes: ExecInsertIndexTuples index_insert
    reading_pages: smgrread* smgrstartreadv mdread* WaitReadBuffers IoWorkerMain
    writing_log: XLogInsert XLogFlush XLogWrite XLogBackgroundFlush
    locking: LockAcquire* LockReleaseAll heap_lock_tuple DeadLockCheck
    predicate_locks: PredicateLock* CheckForSerializableConflict* HeapCheckForSerializableConflictOut
        ReleasePredicateLocks GetSerializableTransactionSnapshot PreCommit_CheckForSerializationFailure
    collation: varstr_cmp pg_strcoll pg_strncoll pg_do_encoding_conversion
    json: jsonb_* json_* pg_parse_json Jsonb*
    pattern_matching: textlike texticlike pg_regexec pg_regcomp
    large_values: detoast_attr* heap_toast_insert_or_update heap_fetch_toast_slice
    parallel_query: LaunchParallelWorkers ExecInitParallelPlan InitializeParallelDSM shm_mq_*
        WaitForParallelWorkers*
    instrumentation: pgss_store pgss_post_parse_analyze InstrStartNode InstrStopNode JumbleQuery
        pgstat_report_stat
    compression: pglz_* XLogCompressBackupBlock
    checksums: pg_checksum_page pg_comp_crc32c*
    sending_rows: printtup* SendRowDescriptionMessage OutputFunctionCall
    routines: plpgsql_exec_function fmgr_sql [plpgsql.so]
    committing: CommitTransactionCommand
    expressions: ExecInterpExpr ExecScan";

#[rustfmt::skip]
const SETTINGS: &[(Activity, &str)] = &[
    (Connecting, "password_encryption ssl"),
    (Vacuum, "autovacuum_vacuum_cost_delay autovacuum vacuum_"),
    (Checkpoint, "max_wal_size checkpoint_timeout checkpoint_ full_page_writes bgwriter_"),
    (Receiving, "fsync wal_sync_method"),
    (Replication, "synchronous_standby_names synchronous_commit wal_level"),
    (QueryLog, "log_min_duration_statement log_statement log_duration auto_explain logging_collector log_"),
    (SortSpill, "work_mem"),
    (TemporaryFiles, "work_mem hash_mem_multiplier"),
    (Sorting, "enable_ work_mem"),
    (Joining, "enable_ work_mem join_collapse_limit _cost"),
    (Jit, "jit_above_cost jit"),
    (Rollback, "default_transaction_isolation lock_timeout"),
    (PredicateLocks, "default_transaction_isolation max_pred_locks"),
    (Eviction, "shared_buffers bgwriter_"),
    (Planning, "plan_cache_mode geqo _collapse_limit default_statistics_target"),
    (TableScan, "enable_indexscan enable_ random_page_cost _cost"),
    (IndexScan, "enable_ _cost"),
    (OldVersions, "autovacuum hot_standby_feedback"),
    (Snapshots, "max_connections"),
    (ReadingPages, "shared_buffers io_method effective_io_concurrency debug_io_direct"),
    (WritingLog, "synchronous_commit fsync wal_sync_method commit_delay wal_level full_page_writes wal_"),
    (Locking, "default_transaction_isolation"),
    (ParallelQuery, "max_parallel_workers_per_gather parallel"),
    (Instrumentation, "shared_preload_libraries track_ .track compute_query_id"),
    (Tls, "ssl"),
    (Compression, "wal_compression default_toast_compression"),
    (Checksums, "data_checksums wal_log_hints"),
];

/// PostgreSQL's statistics, as `VIEW.COLUMN` with `pg_stat_` left out.
#[rustfmt::skip]
static COUNTERS: Counters = Counters {
    work: "database.xact_commit",
    connections: "database.numbackends",
    gauges: "
        database.numbackends tables.n_live_tup tables.n_dead_tup tables.n_mod_since_analyze
        tables.n_ins_since_vacuum replication.* recovery_prefetch.wal_distance recovery_prefetch.block_distance
        recovery_prefetch.io_depth",
    incidental: "
        io.op_bytes tables.n_mod_since_analyze tables.n_ins_since_vacuum tables.n_live_tup database.session_time
        database.active_time database.idle_in_transaction_time",
    public_subjects: "io.* slru.*",
    moved_by_polls: &[
        ("database.xact_commit", 1.0),
        ("database.blks_hit database.tup_returned database.tup_fetched io.hits", 2000.0),
    ],
    count_our_session: "database.numbackends",
    meanings: &[
        ("tables.seq_tup_read", "rows read by full scans", Topic::Scan, "enable_ random_page_cost"),
        ("tables.seq_scan", "full scans", Topic::Scan, "enable_ random_page_cost"),
        ("database.temp_bytes", "bytes of temporary files", Topic::Sort, "work_mem hash_mem_multiplier"),
        ("database.temp_files", "temporary files", Topic::Sort, "work_mem hash_mem_multiplier"),
        ("database.sessions", "connections", Topic::Connect, "-C"),
        ("database.numbackends", "open connections", Topic::Traffic, "-c --threads"),
        ("checkpointer.num_requested bgwriter.checkpoints_req", "checkpoints", Topic::Checkpoint, "max_wal_size"),
        ("checkpointer.num_timed bgwriter.checkpoints_timed", "timed checkpoints", Topic::Checkpoint, "checkpoint_timeout"),
        ("checkpointer.buffers_written bgwriter.buffers_checkpoint", "pages written by checkpoints", Topic::Checkpoint,
            "max_wal_size checkpoint_timeout checkpoint_completion_target"),
        ("wal.wal_fpi", "full-page images", Topic::FullPageImage, "max_wal_size checkpoint_timeout full_page_writes wal_log_hints"),
        ("wal.wal_bytes", "bytes of WAL", Topic::LogWrite, "wal_level wal_compression full_page_writes max_wal_size"),
        ("wal.wal_records", "WAL records", Topic::LogWrite, "wal_level"),
        ("wal.wal_buffers_full", "writes for lack of WAL buffers", Topic::LogSpace, "wal_buffers"),
        ("wal.wal_sync io.wal_fsyncs", "WAL fsyncs", Topic::Commit, "synchronous_commit fsync commit_delay wal_sync_method"),
        ("database.blks_read", "pages read into shared buffers", Topic::CacheMiss, "shared_buffers"),
        ("io.evictions bgwriter.buffers_alloc", "buffers replaced", Topic::CacheMiss, "shared_buffers"),
        ("bgwriter.buffers_backend", "pages written by backends", Topic::CacheMiss, "shared_buffers bgwriter_"),
        ("slru.blks_read", "SLRU pages read", Topic::CacheMiss, "transaction_buffers multixact_"),
        ("database.xact_rollback", "rollbacks, such as serialization failures", Topic::Retry, "isolation --max-tries"),
        ("database.deadlocks", "deadlocks", Topic::Retry, "deadlock_timeout"),
        ("database.conflicts", "queries cancelled by recovery", Topic::Replication, "max_standby_ hot_standby_feedback"),
        ("replication.flush_lag", "milliseconds of a standby's lag", Topic::Replication, "synchronous_"),
        ("tables.n_dead_tup", "dead rows", Topic::OldVersions, "autovacuum"),
        ("tables.autovacuum_count tables.vacuum_count", "vacuums", Topic::Vacuum, "autovacuum vacuum_cost"),
        ("database.parallel_workers_launched", "parallel workers started", Topic::Scan, "max_parallel_ parallel_"),
        ("tables.idx_scan", "index scans", Topic::Read, "enable_"),
        ("tables.idx_tup_fetch", "rows read through indexes", Topic::Read, ""),
        ("database.tup_returned", "rows read", Topic::Read, ""),
        ("database.blks_hit", "page lookups", Topic::Read, ""),
        ("tables.n_tup_hot_upd", "HOT updates", Topic::Write, ""),
        ("tables.n_tup_ins database.tup_inserted", "rows inserted", Topic::Write, ""),
        ("tables.n_tup_upd database.tup_updated", "rows updated", Topic::Write, ""),
        ("tables.n_tup_del database.tup_deleted", "rows deleted", Topic::Write, ""),
        ("database.xact_commit", "commits", Topic::Transactions, ""),
    ],
    ..Counters::UNKNOWN
};
