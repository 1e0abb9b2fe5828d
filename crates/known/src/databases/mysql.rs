//! MySQL and Percona Server, and what MariaDB has in common with them.

use super::database::{Database, Protocol, Resource::*};
use crate::Program;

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
};

pub static MYSQL: Database = Database {
    server: SERVER,
    clients: &[CLIENT],
    schemes: "mysql",
    protocol: Some(&PROTOCOL),
    rules: "
        server: mysqld_main
        request: dispatch_command mysql_execute_command mysql_parse
        request_thread: handle_connection do_command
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
