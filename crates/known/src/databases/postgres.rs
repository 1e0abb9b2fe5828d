//! PostgreSQL.

use super::database::{Database, Protocol, Resource, WaitClass};
use crate::program::{Operands, Program};

pub static PROTOCOL: Protocol = Protocol {
    name: "postgres",
    unit: "transactions",
    work: "sum(pg_stat_get_db_xact_commit(oid))",
    commits: "",
    errors: "sum(pg_stat_get_db_xact_rollback(oid))",
    uptime_s: "extract(epoch FROM now() - pg_postmaster_start_time())",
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
    rules: "
        server: PostmasterMain
        request: exec_simple_query exec_execute_message exec_bind_message PortalRun PortalStart
            CommitTransactionCommand pg_parse_query pg_plan_queries parse_analyze*
        request_thread: PostgresMain ParallelWorkerMain
        background: exec_replication_command WalSndLoop
        lock: LWLockAcquire* LWLockWaitForVar ProcSleep s_lock perform_spin_delay LockBufferForCleanup
        sending: secure_write
        network: SyncRepWaitForLSN
        disk: WaitIO WaitReadBuffers pgaio_io_wait pgaio_wref_wait
        other: pg_sleep
        commit: RecordTransactionCommit CommitTransactionCommand
        making_room: FlushBuffer GetVictimBuffer AdvanceXLInsertBuffer XLogFileInit* SlruPhysicalWritePage
        replay: WalReceiverMain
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
