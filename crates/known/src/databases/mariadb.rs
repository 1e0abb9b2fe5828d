//! MariaDB, where it differs from MySQL.

use super::{Database, mysql};
use crate::Program;

pub static MARIADB: Database = Database {
    name: "MariaDB",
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
};
