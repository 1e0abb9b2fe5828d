//! MySQL and Percona Server, and what MariaDB has in common with them.

use super::database::{Database, Protocol, Resource::*};
use crate::Program;
use crate::activities::Activity::{self, *};
use crate::counters::{Counters, Topic};

pub(super) const CLIENT: Program = Program {
    names: "mysql mysqladmin mysqldump",
    switches: "-A -B -C -f -N -n -s -t -v",
    ports: "-P",
    places: "-D -h -u",
    paths: "-S",
    secrets: "-e",
    ..Program::UNKNOWN
};

pub(super) const SERVER: Program = Program {
    names: "mysqld mysqld-debug",
    numbers: "
        innodb_* binlog_* myisam_* optimizer_* performance_schema_* rpl_* replica_* slave_* mysqlx_* ndb_*
        group_replication_* thread_pool_* log_* ft_* auto_increment_* sync_* back_log server_id
        server_id_bits div_precision_increment lower_case_table_names host_cache_size protocol_version
        default_week_format information_schema_stats_expiry max_seeks_for_key max_password_errors
        password_history sql_generate_invisible_primary_key sql_require_primary_key
        restrict_fk_on_non_standard_key",
    ports: "-P",
    keywords: "
        character_set_* collation_* lc_* version version_* *_version time_zone *_time_zone optimizer_switch
        optimizer_trace optimizer_trace_features concurrent_insert event_scheduler delay_key_write
        binlog_checksum binlog_row_image binlog_row_metadata binlog_row_value_options binlog_error_action
        binlog_transaction_dependency_tracking transaction_write_set_extraction innodb_change_buffering
        innodb_doublewrite innodb_data_file_path innodb_temp_data_file_path innodb_monitor_* log_output
        log_timestamps log_error_services log_error_suppression_list myisam_recover_options
        performance_schema_instrument session_track_* updatable_views_with_limit enforce_gtid_consistency
        disabled_storage_engines replica_type_conversions slave_type_conversions replica_skip_errors
        slave_skip_errors rpl_semi_sync_master_wait_point rpl_semi_sync_source_wait_point ssl_cipher
        tls_ciphersuites have_* license use_secondary_engine resultset_metadata terminology_use_previous
        check_table_functions plugin_load plugin_load_add",
    places: "-u",
    paths: "-b -h -t log_bin log_error relay_log",
    ..Program::UNKNOWN
};

pub static PROTOCOL: Protocol = Protocol {
    name: "mysql",
    unit: "queries",
    work: "Questions",
    commits: "Com_commit",
    errors: "",
    uptime_s: "Uptime",
    counters: &COUNTERS,
};

pub static MYSQL: Database = Database {
    server: SERVER,
    clients: &[CLIENT],
    schemes: "mysql",
    protocol: Some(&PROTOCOL),
    activities: ACTIVITIES,
    activity_settings: SETTINGS,
    rules: "
        server: mysqld_main
        request: dispatch_command mysql_execute_command mysql_parse
        request_thread: handle_connection do_command
        session: handle_connection
        pool_task: threadpool_process_request
        background: mysql_binlog_send Binlog_sender::* com_binlog_dump*
        lock: sync_array_wait_event rw_lock_s_lock* rw_lock_x_lock* rw_lock_sx_lock*
            lock_wait_suspend_thread ut_delay MDL_wait::timed_wait srv_conc_enter_innodb* log_free_check*
            log_wait_for_* log_write_up_to
        row_lock: lock_wait_suspend_thread
        table_lock: thr_multi_lock TABLE_SHARE::wait_for_old_version handler::update_auto_increment
            row_lock_table* lock_table_for_trx
        metadata_lock: MDL_context::acquire_lock
        latch: sync_array_wait_event rw_lock_* pfs_rw_lock_* TTAS* PolicyMutex::* mutex_enter*
        log_flush: log_write_up_to log_wait_for_flush log_wait_for_write
        log_space: log_free_check* log_wait_for_space* log_wait_for_checkpoint
        idle: MYSQL_BIN_LOG::wait_for_update* Per_thread_connection_handler::block_until_new_connection
        sending: vio_write vio_ssl_write net_write_packet
        network: ReplSemiSyncMaster::commitTrx
        disk: buf_wait_for_read Double_write::flush_to_disk os_aio_wait_until_no_pending_*
        other: Item_func_sleep::*
        commit: ha_commit_trans trans_commit* log_flusher MYSQL_BIN_LOG::ordered_commit
        making_room: log_free_check* log_wait_for_space* log_wait_for_checkpoint log_writer_wait_on_*
            log_files_* log_checkpoint* buf_flush_wait* buf_flush_single_page* buf_LRU_get_free_block
        replay: handle_slave_io handle_slave_sql handle_slave_worker
        spin: ut_delay ut::delay lock::Shared_spin_lock::spin_*
        lock_loop: rw_lock_s_lock_spin rw_lock_x_lock_wait* log_wait_for_write log_wait_for_space*
        flush_loop: log_wait_for_flush log_write_up_to
        idle_loop: log_writer log_flusher log_write_notifier log_flush_notifier
        loop_check: log_sync_point log_advance_ready_for_write_lsn Link_buf::* Log_thread_waiting::*
        primitive: native_mutex_* native_cond_* native_rw_* my_mutex_* my_cond_* safe_mutex_* psi_mutex_*
            psi_cond_* psi_rwlock_* inline_mysql_* rw_pr_* my_sleep os_event::* os_event_* sync_array_*
            TTAS* OS*Mutex* PolicyMutex::* mutex_enter* rw_lock_* pfs_rw_lock_* ut_delay MDL_wait::*
            locksys::* ut::*",
    log_files: "ib_logfile #ib_redo binlog. -bin.",
    tuning: &[
        (Fsync, 0, "flush_log_at_trx_commit sync_binlog"),
        (Fsync, 5, "flush_method log_file_buffering doublewrite"),
        (Fsync, 9, "log_bin"),
        (Disk, 0, "buffer_pool_size"),
        (Disk, 6, "io_capacity flush_method log_file_size redo_log_capacity"),
        (Memory, 4, "large_pages"),
        (Lock, 1, "thread_handling thread_pool thread_concurrency"),
        (Lock, 5, "_instances query_cache adaptive_hash table_open_cache"),
        (Cpu, 10, "performance_schema general_log query_cache"),
    ],
    durability: "flush_log_at_trx_commit sync_binlog sync_relay_log",
    identifying_options: "pid_file log_error server_id server_uuid",
    volatile_variables: "gtid_executed gtid_purged server_uuid timestamp",
    ..Database::UNKNOWN
};

const ACTIVITIES: &str = "
    connecting: Connection_handler_manager::* Mysqld_socket_listener::listen_for_connection_event
        thd_prepare_connection login_connection check_connection acl_authenticate prepare_new_connection_state
        close_connection end_connection THD::THD THD::~THD THD::release_resources THD::cleanup
    purge: srv_purge_coordinator_thread srv_worker_thread trx_purge row_purge_step
    checkpoint: buf_flush_page_coordinator_thread buf_flush_page_cleaner* buf_flush_do_batch log_checkpoint*
        log_free_check_wait log_wait_for_space* log_files_governor buf_flush_wait* dblwr::write*
    replication: mysql_binlog_send Binlog_sender::* com_binlog_dump* ReplSemiSyncMaster::* Ack_receiver::*
    receiving: handle_slave_io
    schema_change: mysql_alter_table mysql_create_table* mysql_rm_table* mysql_recreate_table
        Sql_cmd_truncate_table::*
    statistics: dict_stats_update dict_stats_thread dict_stats_analyze_index* Sql_cmd_analyze_table::*
    bulk_copy: Sql_cmd_load_table::* mysql_load
    query_log: Query_logger::*_log_write Query_logger::general_log_print File_query_log::write*
        Log_to_*_event_handler::log_*
    sort_spill: merge_many_buff merge_buffers merge_index write_keys
    triggers: Table_trigger_dispatcher::process_triggers sp_head::execute_trigger
    foreign_keys: row_ins_check_foreign_constraint* row_upd_check_references_constraints check_all_*_fk_ref
    opening_tables: open_table_from_share open_table_def get_table_share* intern_close_table closefrm
        ha_innobase::open
    binlog: MYSQL_BIN_LOG::*flush* MYSQL_BIN_LOG::sync_binlog_file MYSQL_BIN_LOG::write_* binlog_log_row
        THD::binlog_* binlog_cache_data::*
    rollback: ha_rollback_trans trx_rollback_for_mysql row_undo_step
    eviction: buf_LRU_scan_and_free_block buf_flush_single_page_from_LRU
    parsing: parse_sql THD::sql_parser Prepared_statement::prepare
    planning: JOIN::optimize* Query_block::optimize Query_block::prepare Sql_cmd_dml::prepare
        test_quick_select
    table_scan: handler::ha_rnd_next TableScanIterator::*Read
    index_scan: handler::ha_index_next* handler::ha_index_prev IndexScanIterator::*Read ha_innobase::records
        Parallel_reader::*
    index_lookup: handler::ha_index_read* handler::ha_rnd_pos
    sorting: filesort Filesort_buffer::sort_buffer
    joining: HashJoinIterator::* BKAIterator::* hash_join_buffer::*
    grouping: AggregateIterator::*Read Item_sum*::add Aggregator_distinct::*
    temporary_tables: create_tmp_table instantiate_tmp_table create_ondisk_from_heap free_tmp_table
        close_tmp_table temptable::* ha_heap::* *MaterializeIterator::* TemptableAggregateIterator::*
    old_versions: row_sel_build_prev_vers* row_vers_build_for_* trx_undo_prev_version_build
        row_vers_impl_x_locked*
    snapshots: MVCC::view_open
    writing_rows: handler::ha_write_row handler::ha_update_row handler::ha_delete_row
    updating_indexes: row_ins_sec_index_entry* row_upd_sec_* fts_add_doc* fts_commit*
    reading_pages: buf_read_page* buf_read_ahead_* buf_wait_for_read buf_page_io_complete
    writing_log: log_writer log_flusher log_write_up_to log_buffer_write*
    locking: MDL_context::acquire_lock lock_rec_lock* lock_trx_release_locks lock_wait_* thr_multi_lock
    collation: my_strnxfrm* my_strnncoll* my_hash_sort* my_convert
    json: Item_func_json_* json_binary::* Json_dom::* Json_wrapper::*
    pattern_matching: Item_func_like::val_int Item_func_regex* my_wildcmp*
    large_values: lob::* btr_store_big_rec_extern_fields
    instrumentation: pfs_start_*_v* pfs_end_*_v* pfs_digest_* find_or_create_digest
    compression: my_compress my_uncompress page_zip_compress page_zip_decompress* buf_zip_decompress
    checksums: buf_calc_page_* BlockReporter::*
    sending_rows: Query_result_send::send_* THD::send_result_*
    encryption: Encryption::* my_aes_* Item_func_sha* Item_func_md5::*
    routines: sp_head::execute*
    committing: trans_commit* ha_commit_trans
    expressions: FilterIterator::*Read Item_func*::val_* Item_cond*::val_*";

#[rustfmt::skip]
const SETTINGS: &[(Activity, &str)] = &[
    (Connecting, "thread_cache_size skip_name_resolve init_connect require_secure_transport"),
    (Purge, "innodb_purge_threads innodb_purge innodb_max_purge_lag"),
    (Checkpoint, "innodb_redo_log_capacity innodb_log_file_size innodb_max_dirty_pages innodb_io_capacity
        innodb_doublewrite innodb_flush_neighbors innodb_adaptive_flushing"),
    (Replication, "rpl_semi_sync_"),
    (Receiving, "sync_relay_log sync_master_info sync_source_info"),
    (QueryLog, "slow_query_log general_log long_query_time log_slow_query log_output
        log_queries_not_using_indexes audit"),
    (SortSpill, "sort_buffer_size max_sort_length"),
    (ForeignKeys, "foreign_key_checks"),
    (OpeningTables, "table_open_cache table_definition_cache innodb_open_files"),
    (Binlog, "sync_binlog log_bin binlog_format binlog_row_image binlog_"),
    (Rollback, "transaction_isolation tx_isolation innodb_lock_wait_timeout"),
    (Eviction, "innodb_buffer_pool_size innodb_lru"),
    (Planning, "optimizer_switch optimizer_ eq_range_index_dive_limit"),
    (TableScan, "optimizer_switch"),
    (IndexScan, "optimizer_switch"),
    (IndexLookup, "innodb_adaptive_hash_index"),
    (Joining, "join_buffer_size join_cache_level optimizer_switch"),
    (TemporaryTables, "tmp_table_size max_heap_table_size tmp_memory_table_size temptable_ internal_tmp_mem
        big_tables"),
    (OldVersions, "transaction_isolation tx_isolation innodb_purge"),
    (UpdatingIndexes, "innodb_change_buffering unique_checks"),
    (ReadingPages, "innodb_buffer_pool_size innodb_flush_method read_ahead"),
    (WritingLog, "innodb_flush_log_at_trx_commit innodb_flush_method innodb_log_"),
    (Locking, "transaction_isolation tx_isolation innodb_deadlock_detect"),
    (Collation, "collation_server collation_ character_set_"),
    (Instrumentation, "performance_schema userstat profiling"),
    (Tls, "require_secure_transport ssl_cipher tls_"),
    (Compression, "innodb_compression compress"),
    (Checksums, "innodb_checksum_algorithm binlog_checksum"),
];

/// `SHOW GLOBAL STATUS` of MySQL and MariaDB, and `INNODB_METRICS` as `innodb.NAME`.
#[rustfmt::skip]
static COUNTERS: Counters = Counters {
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
    public_subjects: "",
    moved_by_polls: &[
        ("Questions Queries Com_select Com_show_status Select_scan Created_tmp_tables Created_tmp_disk_tables
          Opened_tables Table_open_cache_* Table_locks_immediate Handler_external_lock Handler_commit", 4.0),
        ("Handler_read_rnd_next Handler_write Handler_tmp_write Rows_sent Rows_tmp_read", 2000.0),
        ("Bytes_received", 500.0),
        ("Bytes_sent", 50_000.0),
    ],
    count_our_session: "Threads_connected Threads_running",
    meanings: &[
        ("Handler_read_rnd_next", "rows read by full scans", Topic::Scan, "optimizer_switch"),
        ("Select_scan", "full scans", Topic::Scan, "optimizer_switch"),
        ("Select_full_join Select_range_check", "joins without an index", Topic::Join, "join_buffer_size optimizer_switch"),
        ("Sort_merge_passes", "sort merge passes", Topic::Sort, "sort_buffer_size max_sort_length"),
        ("Sort_rows", "rows sorted", Topic::Sort, "--range-size"),
        ("Sort_range Sort_scan", "sorts", Topic::Sort, ""),
        ("Created_tmp_files", "temporary files", Topic::Sort, "sort_buffer_size binlog_cache_size"),
        ("Created_tmp_disk_tables", "temporary tables on disk", Topic::TemporaryTable,
            "tmp_table_size tmp_memory_table_size max_heap_table_size temptable_max_ram big_tables"),
        ("Created_tmp_tables", "temporary tables", Topic::TemporaryTable, "internal_tmp_mem_storage_engine"),
        ("Handler_tmp_write", "rows written to temporary tables", Topic::TemporaryTable, ""),
        ("Connections", "connections", Topic::Connect, "--reconnect --detach"),
        ("Threads_created", "threads created", Topic::Connect, "thread_cache_size"),
        ("Aborted_connects Connection_errors_*", "refused connections", Topic::Connect, "max_connections"),
        ("Threads_connected", "open connections", Topic::Traffic, "--threads"),
        ("Ssl_accepts Ssl_finished_accepts", "TLS handshakes", Topic::Tls, "--mysql-ssl require_secure_transport"),
        ("Com_stmt_prepare Com_stmt_reprepare", "statements prepared", Topic::Parse, "--db-ps-mode"),
        ("Com_stmt_execute", "executions of prepared statements", Topic::Parse, "--db-ps-mode"),
        ("Opened_tables Table_open_cache_misses Table_open_cache_overflows", "tables opened", Topic::OpenTable, "table_open_cache"),
        ("Opened_table_definitions", "table definitions read", Topic::OpenTable, "table_definition_cache"),
        ("Com_flush", "FLUSH statements", Topic::OpenTable, ""),
        ("Innodb_buffer_pool_reads innodb.buffer_pool_reads Innodb_pages_read innodb.buffer_pages_read",
            "pages read from disk", Topic::CacheMiss, "innodb_buffer_pool_size --table-size"),
        ("Innodb_buffer_pool_wait_free innodb.buffer_pool_wait_free", "waits for a free page", Topic::CacheMiss,
            "innodb_buffer_pool_size innodb_lru_scan_depth"),
        ("Innodb_buffer_pool_pages_flushed Innodb_pages_written innodb.buffer_pages_written", "pages flushed", Topic::Checkpoint,
            "innodb_log_file_size innodb_redo_log_capacity innodb_max_dirty_pages_pct innodb_io_capacity innodb_buffer_pool_size"),
        ("Innodb_log_waits innodb.log_waits", "waits for the log buffer", Topic::LogSpace, "innodb_log_buffer_size"),
        ("innodb.buffer_flush_sync_waits innodb.buffer_flush_sync innodb.log_on_file_space_waits", "waits for redo space", Topic::LogSpace,
            "innodb_log_file_size innodb_redo_log_capacity"),
        ("Innodb_os_log_written innodb.os_log_bytes_written", "bytes of redo", Topic::LogWrite, ""),
        ("Innodb_os_log_fsyncs Innodb_data_fsyncs innodb.os_log_fsyncs innodb.os_data_fsyncs", "InnoDB fsyncs", Topic::Commit,
            "innodb_flush_log_at_trx_commit innodb_flush_method"),
        ("Binlog_commits Binlog_cache_use", "commits to the binary log", Topic::Commit, "log_bin sync_binlog"),
        ("Binlog_bytes_written", "bytes of binary log", Topic::LogWrite, "log_bin binlog_format binlog_row_image"),
        ("Binlog_cache_disk_use", "binlog caches spilled to disk", Topic::LogWrite, "binlog_cache_size"),
        ("Innodb_row_lock_waits innodb.lock_row_lock_waits", "row lock waits", Topic::RowLock, "--rand-type isolation --table-size"),
        ("Innodb_row_lock_time innodb.lock_row_lock_time", "milliseconds of row lock waits", Topic::RowLock, "--rand-type isolation"),
        ("Table_locks_waited", "table lock waits", Topic::TableLock, ""),
        ("Com_lock_tables", "LOCK TABLES statements", Topic::TableLock, ""),
        ("Innodb_deadlocks innodb.lock_deadlocks", "deadlocks", Topic::Retry, "--rand-type isolation"),
        ("Com_rollback Handler_rollback", "rollbacks", Topic::Retry, "isolation"),
        ("Innodb_history_list_length innodb.trx_rseg_history_len", "transactions awaiting purge", Topic::OldVersions, "innodb_purge_threads"),
        ("Slow_queries", "slow queries", Topic::Logging, "slow_query_log long_query_time log_slow_query"),
        ("Qcache_inserts", "results put in the query cache", Topic::Parse, "query_cache"),
        ("Rpl_semi_sync_master_tx_waits Rpl_semi_sync_source_tx_waits Rpl_semi_sync_master_yes_tx Rpl_semi_sync_source_yes_tx",
            "waits for a replica", Topic::Replication, "rpl_semi_sync"),
        ("Rpl_semi_sync_master_tx_wait_time Rpl_semi_sync_source_tx_wait_time", "microseconds of waits for a replica", Topic::Replication, "rpl_semi_sync"),
        ("Handler_read_next Handler_read_prev", "rows read in index order", Topic::Read, "--range-size"),
        ("Handler_read_key", "index lookups", Topic::Read, ""),
        ("Innodb_rows_read Rows_read innodb.dml_reads", "rows read", Topic::Read, ""),
        ("Innodb_buffer_pool_read_requests innodb.buffer_pool_read_requests", "page lookups", Topic::Read, "innodb_adaptive_hash_index"),
        ("Innodb_buffer_pool_write_requests innodb.buffer_pool_write_requests", "page changes", Topic::Write, ""),
        ("Innodb_rows_inserted Handler_write innodb.dml_inserts", "rows inserted", Topic::Write, ""),
        ("Innodb_rows_updated Handler_update innodb.dml_updates", "rows updated", Topic::Write, ""),
        ("Innodb_rows_deleted Handler_delete innodb.dml_deletes", "rows deleted", Topic::Write, ""),
        ("Executed_triggers", "triggers run", Topic::Write, ""),
        ("Questions Queries", "statements", Topic::Traffic, ""),
        ("Bytes_sent", "bytes sent", Topic::Traffic, "--range-size --mysql-compression"),
    ],
    ..Counters::UNKNOWN
};
