//! `SHOW GLOBAL STATUS` of MySQL and MariaDB, and `INNODB_METRICS` as `innodb.NAME`.

use super::description::{Counters, Topic::*};

#[rustfmt::skip]
pub static COUNTERS: Counters = Counters {
    protocol: "mysql",
    work: "Questions",
    connections: "Threads_connected",
    gauges: "
        Threads_cached Threads_connected Threads_running Threadpool_* Open_* Prepared_stmt_count Memory_used
        Global_connection_memory Innodb_buffer_pool_bytes_* *_pool_pages_data *_pool_pages_dirty *_pool_pages_free
        *_pool_pages_misc *_pool_pages_old *_pool_pages_total Innodb_data_pending_* Innodb_os_log_pending_*
        Innodb_checkpoint_age Innodb_checkpoint_max_age Innodb_history_list_length Innodb_mem_* *_current_waits
        Innodb_num_open_files Innodb_redo_log_logical_size Innodb_redo_log_physical_size *_capacity_resized
        Innodb_undo_tablespaces_* *_blocks_used *_blocks_unused *_blocks_not_flushed Qcache_free_* Qcache_total_blocks
        Qcache_queries_in_cache Slaves_connected *_open_temp_tables Rpl_semi_sync_master_clients
        Rpl_semi_sync_source_clients *_wait_sessions innodb.trx_rseg_history_len innodb.buffer_pool_size
        innodb.buffer_pool_bytes_* innodb.file_num_open_files innodb.ibuf_size innodb.os_pending_*",
    incidental: "
        Uptime* Max_used_* Max_execution_time_set Last_query_* Error_log_* Innodb_max_trx_id Innodb_lsn_* *_lsn
        Innodb_redo_log_uuid *_time_avg *_time_max *_avg_wait_time Binlog_snapshot_position Memory_used_initial
        Busy_time Cpu_time Ssl_verify_* Ssl_ctx_* Ssl_default_timeout innodb.innodb_master_* Innodb_master_thread_*
        innodb.innodb_activity_count innodb.log_lsn_*",
    moved_by_polls: &[
        ("Questions Queries Com_select Com_show_status Select_scan Created_tmp_tables Created_tmp_disk_tables
          Opened_tables Table_open_cache_* Table_locks_immediate Handler_external_lock Handler_commit", 4.0),
        ("Handler_read_rnd_next Handler_write Handler_tmp_write Rows_sent Rows_tmp_read", 2000.0),
        ("Bytes_received", 500.0),
        ("Bytes_sent", 50_000.0),
    ],
    count_our_session: "Threads_connected Threads_running",
    meanings: &[
        ("Handler_read_rnd_next", "rows read by full scans", Scan, "optimizer_switch"),
        ("Select_scan", "full scans", Scan, "optimizer_switch"),
        ("Select_full_join Select_range_check", "joins without an index", Join, "join_buffer_size optimizer_switch"),
        ("Sort_merge_passes", "sort merge passes", Sort, "sort_buffer_size max_sort_length"),
        ("Sort_rows", "rows sorted", Sort, "--range-size"),
        ("Sort_range Sort_scan", "sorts", Sort, ""),
        ("Created_tmp_files", "temporary files", Sort, "sort_buffer_size binlog_cache_size"),
        ("Created_tmp_disk_tables", "temporary tables on disk", TemporaryTable,
            "tmp_table_size tmp_memory_table_size max_heap_table_size temptable_max_ram big_tables"),
        ("Created_tmp_tables", "temporary tables", TemporaryTable, "internal_tmp_mem_storage_engine"),
        ("Handler_tmp_write", "rows written to temporary tables", TemporaryTable, ""),
        ("Connections", "connections", Connect, "--reconnect --detach"),
        ("Threads_created", "threads created", Connect, "thread_cache_size"),
        ("Aborted_connects Connection_errors_*", "refused connections", Connect, "max_connections"),
        ("Threads_connected", "open connections", Traffic, "--threads"),
        ("Ssl_accepts Ssl_finished_accepts", "TLS handshakes", Tls, "--mysql-ssl require_secure_transport"),
        ("Com_stmt_prepare Com_stmt_reprepare", "statements prepared", Parse, "--db-ps-mode"),
        ("Com_stmt_execute", "executions of prepared statements", Parse, "--db-ps-mode"),
        ("Opened_tables Table_open_cache_misses Table_open_cache_overflows", "tables opened", OpenTable, "table_open_cache"),
        ("Opened_table_definitions", "table definitions read", OpenTable, "table_definition_cache"),
        ("Com_flush", "FLUSH statements", OpenTable, ""),
        ("Innodb_buffer_pool_reads innodb.buffer_pool_reads Innodb_pages_read innodb.buffer_pages_read",
            "pages read from disk", CacheMiss, "innodb_buffer_pool_size --table-size"),
        ("Innodb_buffer_pool_wait_free innodb.buffer_pool_wait_free", "waits for a free page", CacheMiss,
            "innodb_buffer_pool_size innodb_lru_scan_depth"),
        ("Innodb_buffer_pool_pages_flushed Innodb_pages_written innodb.buffer_pages_written", "pages flushed", Checkpoint,
            "innodb_log_file_size innodb_redo_log_capacity innodb_max_dirty_pages_pct innodb_io_capacity innodb_buffer_pool_size"),
        ("Innodb_log_waits innodb.log_waits", "waits for the log buffer", LogSpace, "innodb_log_buffer_size"),
        ("innodb.buffer_flush_sync_waits innodb.buffer_flush_sync innodb.log_on_file_space_waits", "waits for redo space", LogSpace,
            "innodb_log_file_size innodb_redo_log_capacity"),
        ("Innodb_os_log_written innodb.os_log_bytes_written", "bytes of redo", LogWrite, ""),
        ("Innodb_os_log_fsyncs Innodb_data_fsyncs innodb.os_log_fsyncs innodb.os_data_fsyncs", "InnoDB fsyncs", Commit,
            "innodb_flush_log_at_trx_commit innodb_flush_method"),
        ("Binlog_commits Binlog_cache_use", "commits to the binary log", Commit, "log_bin sync_binlog"),
        ("Binlog_bytes_written", "bytes of binary log", LogWrite, "log_bin binlog_format binlog_row_image"),
        ("Binlog_cache_disk_use", "binlog caches spilled to disk", LogWrite, "binlog_cache_size"),
        ("Innodb_row_lock_waits innodb.lock_row_lock_waits", "row lock waits", RowLock, "--rand-type isolation --table-size"),
        ("Innodb_row_lock_time innodb.lock_row_lock_time", "milliseconds of row lock waits", RowLock, "--rand-type isolation"),
        ("Table_locks_waited", "table lock waits", TableLock, ""),
        ("Com_lock_tables", "LOCK TABLES statements", TableLock, ""),
        ("Innodb_deadlocks innodb.lock_deadlocks", "deadlocks", Retry, "--rand-type isolation"),
        ("Com_rollback Handler_rollback", "rollbacks", Retry, "isolation"),
        ("Innodb_history_list_length innodb.trx_rseg_history_len", "transactions awaiting purge", OldVersions, "innodb_purge_threads"),
        ("Slow_queries", "slow queries", Logging, "slow_query_log long_query_time log_slow_query"),
        ("Qcache_inserts", "results put in the query cache", Parse, "query_cache"),
        ("Rpl_semi_sync_master_tx_waits Rpl_semi_sync_source_tx_waits Rpl_semi_sync_master_yes_tx Rpl_semi_sync_source_yes_tx",
            "waits for a replica", Replication, "rpl_semi_sync"),
        ("Rpl_semi_sync_master_tx_wait_time Rpl_semi_sync_source_tx_wait_time", "microseconds of waits for a replica", Replication, "rpl_semi_sync"),
        ("Handler_read_next Handler_read_prev", "rows read in index order", Read, "--range-size"),
        ("Handler_read_key", "index lookups", Read, ""),
        ("Innodb_rows_read Rows_read innodb.dml_reads", "rows read", Read, ""),
        ("Innodb_buffer_pool_read_requests innodb.buffer_pool_read_requests", "page lookups", Read, "innodb_adaptive_hash_index"),
        ("Innodb_buffer_pool_write_requests innodb.buffer_pool_write_requests", "page changes", Write, ""),
        ("Innodb_rows_inserted Handler_write innodb.dml_inserts", "rows inserted", Write, ""),
        ("Innodb_rows_updated Handler_update innodb.dml_updates", "rows updated", Write, ""),
        ("Innodb_rows_deleted Handler_delete innodb.dml_deletes", "rows deleted", Write, ""),
        ("Executed_triggers", "triggers run", Write, ""),
        ("Questions Queries", "statements", Traffic, ""),
        ("Bytes_sent", "bytes sent", Traffic, "--range-size --mysql-compression"),
    ],
    ..Counters::UNKNOWN
};
