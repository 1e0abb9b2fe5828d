//! MySQL and Percona Server, and what MariaDB has in common with them.

use super::Database;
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

pub static MYSQL: Database = Database { name: "MySQL", server: SERVER, clients: &[CLIENT], schemes: "mysql" };
