//! MariaDB, where it differs from MySQL.

use super::database::Database;
use super::mysql;
use crate::Program;
use crate::activities::Activity::{self, *};

pub static MARIADB: Database = Database {
    server: Program {
        names: "mariadbd",
        numbers: "aria_* wsrep_* gtid_domain_id deadlock_* join_cache_level innodb_force_primary_key",
        keywords: "
            aria_group_commit aria_recover_options aria_sync_log_dir innodb_deadlock_report innodb_linux_aio
            innodb_instant_alter_column_allowed innodb_encrypt_tables log_disabled_statements
            log_slow_disabled_statements log_slow_filter note_verbosity old_alter_table use_stat_tables
            optimizer_adjust_secondary_key_costs plugin_maturity secure_timestamp slave_run_triggers_for_rbr
            slave_transaction_retry_errors system_versioning_alter_history replicate_events_marked_for_skip
            default_regex_flags wsrep_certification_rules wsrep_debug wsrep_reject_queries wsrep_sr_store
            wsrep_trx_fragment_unit",
        ..mysql::SERVER
    },
    clients: &[Program { names: "mariadb mariadb-admin mariadb-dump", ..mysql::CLIENT }],
    schemes: "mariadb",
    protocol: Some(&mysql::PROTOCOL),
    activities: ACTIVITIES,
    activity_settings: SETTINGS,
    // net_real_write sends a commit's reply once another thread has flushed the log, and waits for that inline.
    // Names that end in ? stand in for the functions of a stripped server.
    rules: "
        request_thread: handle_one_connection do_handle_one_connection
        session: do_handle_one_connection
        pool_task: tp_callback
        lock: lock_wait innodb_*_wait?
        row_lock: lock_wait innodb_lock_wait?
        latch: srw_* ssux_* sux_lock::* innodb_latch_wait?
        pages: btr0*.cc? buf0buf.cc?
        bare_latch: [mariadbd]
        log_flush: group_commit_lock::* thd_async_state::* net_real_write innodb_group_commit_wait?
        log_space: log_checkpoint_margin buf_flush_wait buf_flush_wait_flushed innodb_checkpoint_wait?
        making_room: innodb_checkpoint_wait?
        idle: Thread_cache::park
        sending: net_real_write
        network: Repl_semi_sync_master::commit_trx
        commit: thd_async_state::* net_real_write
        replay: handle_rpl_parallel_thread
        spin: srw_pause
        lock_loop: srw_mutex_impl*::wait_and_lock ssux_lock_impl*::*_wait ssux_lock_impl*::*_spin
            group_commit_lock::acquire innodb_latch_wait? innodb_group_commit_wait?
        primitive: srw_* ssux_* sux_lock::* group_commit_lock::* binary_semaphore::* innodb_latch_wait?",
    volatile_variables: "
        gtid_binlog gtid_current gtid_slave_pos log_basename server_uid wsrep_node wsrep_start_position",
    ..Database::UNKNOWN
};

const ACTIVITIES: &str = "
    connecting: handle_connections_sockets CONNECT::create_thd unlink_thd THD::free_connection
        THD::reset_for_reuse
    purge: purge_coordinator_callback purge_worker_callback trx0purge.cc? row0purge.cc?
    checkpoint: innodb_checkpoint_wait? buf0flu.cc? buf0dblwr.cc?
    replication: Repl_semi_sync_master::commit_trx
    statistics: collect_statistics_for_table dict0stats.cc?
    query_log: LOGGER::slow_log_print LOGGER::general_log_write MYSQL_QUERY_LOG::write [server_audit.so]
    triggers: Table_triggers_list::process_triggers
    query_cache: Query_cache::send_result_to_client Query_cache::store_query Query_cache::insert
        Query_cache::invalidate* Query_cache::end_of_result
    rollback: row0undo.cc? row0umod.cc? row0uins.cc?
    planning: JOIN::prepare SQL_SELECT::test_quick_select
    table_scan: rr_sequential
    index_lookup: handler::index_read_idx_map
    sorting: create_sort_index
    joining: JOIN_CACHE*::join_* JOIN_CACHE*::put_record
    grouping: end_send_group end_write_group
    temporary_tables: create_internal_tmp_table* Create_tmp_table::* handler::ha_write_tmp_row
        handler::ha_update_tmp_row ha_maria::* AGGR_OP::put_record
    old_versions: row0vers.cc?
    reading_pages: buf0rea.cc?
    writing_log: innodb_group_commit_wait? log0log.cc?
    pattern_matching: Regexp_processor_pcre::*
    checksums: my_crc32c crc32c_*
    sending_rows: select_send::send_* Protocol::send_result_set_*
    expressions: sub_select";

#[rustfmt::skip]
const SETTINGS: &[(Activity, &str)] = &[
    (Checkpoint, "innodb_log_file_size"),
    (QueryCache, "query_cache_type query_cache_size"),
];
