//! PostgreSQL.

use super::Database;
use crate::program::{Operands, Program};

pub static POSTGRES: Database = Database {
    name: "PostgreSQL",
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
};
