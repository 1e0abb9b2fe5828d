//! Redis, and what Valkey and KeyDB have in common with it.

use super::database::{Database, Protocol, Resource::*};
use crate::activities::Activity::{self, *};
use crate::counters::{Counters, Topic};
use crate::program::{Operands, Program};

pub(super) const CLIENT: Program = Program {
    names: "redis-cli keydb-cli",
    switches: "-c -e -x",
    numbers: "-i -n -r",
    ports: "-p",
    places: "-h -u",
    paths: "-s",
    secrets: "-a",
    operands: Operands::Statement,
    ..Program::UNKNOWN
};

pub(super) const SERVER: Program = Program {
    names: "redis-server keydb-server",
    numbers: "
        active_* cluster_* lfu_* repl_* slowlog_* maxmemory* maxclients databases hz save tcp_keepalive
        socket_mark_id oom_score_adj_values unixsocketperm *_cpulist latency_tracking_info_percentiles",
    keywords: "
        appendfsync client_output_buffer_limit loglevel notify_keyspace_events oom_score_adj
        propagation_error_behavior repl_diskless_load sanitize_dump_payload shutdown_on_sigint
        shutdown_on_sigterm supervised enable_debug_command enable_module_command enable_protected_configs
        acl_pubsub_default tls_auth_clients tls_protocols",
    paths: "appenddirname appendfilename dbfilename",
    verbs: "*.conf",
    ..Program::UNKNOWN
};

pub static PROTOCOL: Protocol = Protocol {
    name: "redis",
    unit: "requests",
    work: "total_commands_processed",
    commits: "",
    errors: "total_error_replies",
    uptime_s: "uptime_in_seconds",
    counters: &COUNTERS,
};

pub static REDIS: Database = Database {
    server: SERVER,
    clients: &[CLIENT],
    schemes: "redis rediss",
    tls_schemes: "rediss",
    protocol: Some(&PROTOCOL),
    activities: ACTIVITIES,
    activity_settings: SETTINGS,
    rules: "
        request: processCommand processInputBuffer readQueryFromClient
        request_thread: aeMain aeProcessEvents IOThreadMain
        background: rdbSave rdbSaveRio rewriteAppendOnlyFile
        parking: IOThreadMain
        thread_function: io_thd_=IOThreadMain
        lock_loop: handleClientsWithPending*UsingThreads
        loop_check: getMonotonicUs* getIOPendingCount",
    log_files: ".aof",
    works_in_data: true,
    tuning: &[(Fsync, 10, "appendonly")],
    identifying_options: "pidfile unixsocket logfile",
    ..Database::UNKNOWN
};

/// Debian installs redis-server as a link to redis-check-rdb.
pub(super) fn server_name(executable: &str) -> Option<String> {
    executable.strip_suffix("-check-rdb").map(|family| format!("{family}-server"))
}

const ACTIVITIES: &str = "
    connecting: accept*Handler connSocketAcceptHandler clientAcceptHandler createClient freeClient authCommand
    saving: rdbSave rdbSaveRio rdbSaveBackground rewriteAppendOnlyFile* redisFork
    replication: replicationFeedSlaves syncCommand waitCommand
    query_log: slowlogCreateEntry
    monitoring: replicationFeedMonitors
    expiry: activeExpireCycle deleteExpiredKeyAndPropagate* evictionPoolPopulate performEvictions
    parsing: processMultibulkBuffer processInlineBuffer parseInputBuffer parseMultibulk*
    sorting: sortCommandGeneric
    writing_log: feedAppendOnlyFile flushAppendOnlyFile
    pattern_matching: stringmatchlen
    whole_collections: keysCommand scanGenericCommand genericHgetallCommand sinterGenericCommand
        sunionDiffGenericCommand zunionInterDiffGenericCommand lrangeCommand zrangeGenericCommand lremCommand
    rehashing: dictRehash* activeDefragCycle hashtableRehash*
    instrumentation: genRedisInfoString genValkeyInfoString updateCommandLatencyHistogram
    compression: lzf_*
    checksums: crc64 crcspeed*
    sending_rows: addReplyBulk*
    routines: evalCommand evalShaCommand evalGenericCommand* fcallCommand luaCallFunction";

#[rustfmt::skip]
const SETTINGS: &[(Activity, &str)] = &[
    (Saving, "save auto_aof_rewrite rdbcompression"),
    (Replication, "repl_ min_replicas"),
    (QueryLog, "slowlog_log_slower_than commandlog_"),
    (Expiry, "maxmemory active_expire_effort hz"),
    (WritingLog, "appendfsync appendonly"),
    (Rehashing, "activedefrag activerehashing"),
    (Tls, "tls_"),
    (ClientIo, "io_threads"),
];

/// `INFO` of Redis and Valkey. A line such as `cmdstat_get:calls=1` is `cmdstat.calls` of `get`.
#[rustfmt::skip]
static COUNTERS: Counters = Counters {
    work: "total_commands_processed",
    connections: "connected_clients",
    gauges: "
        connected_* blocked_clients tracking_* pubsub_* clients_in_timeout_table used_memory* mem_* allocator_*
        *_in_progress *_enabled aof_current_size aof_base_size aof_buffer_length aof_pending_* db.* io_threads_active
        lazyfree_pending_objects number_of_* repl_backlog_* slave.* active_defrag_running",
    incidental: "
        uptime_* server_time_usec lru_clock process_id tcp_port instantaneous_* latency_percentiles_usec.* current_*
        *_last_save_time *_time_sec *_cow_size latest_fork_usec used_memory_peak* client_recent_max_* used_cpu_*
        rdb_changes_since_last_save cmdstat.usec_per_call allocator_* mem_* used_memory_* db.avg_ttl slave.port
        slave.offset eventloop_duration_* total_system_memory redis_build_id redis_git_* run_id master_replid*",
    listed_when_used: "cmdstat.* errorstat.* db.*",
    public_subjects: "cmdstat.* errorstat.* latency_* db.*",
    moved_by_polls: &[
        ("total_commands_processed total_reads_processed total_writes_processed", 1.0),
        ("total_net_input_bytes", 30.0),
        ("total_net_output_bytes", 30_000.0),
    ],
    count_our_session: "connected_clients",
    meanings: &[
        ("total_forks", "forks", Topic::Save, "save appendonly auto-aof-rewrite"),
        ("rdb_saves", "saves", Topic::Save, "save"),
        ("aof_rewrites", "rewrites of the append-only file", Topic::Save, "auto-aof-rewrite"),
        ("aof_delayed_fsync", "delayed fsyncs", Topic::Commit, "appendfsync"),
        ("total_connections_received", "connections", Topic::Connect, "-k --reconnect-interval"),
        ("rejected_connections", "refused connections", Topic::Connect, "maxclients"),
        ("connected_clients", "open connections", Topic::Traffic, "-c"),
        ("evicted_keys", "keys evicted", Topic::Eviction, "maxmemory"),
        ("expired_keys", "keys expired", Topic::Eviction, "active-expire-effort"),
        ("total_error_replies errorstat.count", "errors", Topic::Retry, ""),
        ("total_net_repl_output_bytes", "bytes sent to replicas", Topic::Replication, "repl-"),
        ("sync_full", "full resynchronizations", Topic::Replication, "repl-backlog-size"),
        ("keyspace_misses", "lookups of missing keys", Topic::Read, ""),
        ("cmdstat.calls", "calls", Topic::Traffic, "-t"),
        ("cmdstat.usec", "microseconds of execution", Topic::Traffic, ""),
        ("total_reads_processed", "reads from clients", Topic::Traffic, "-P --pipeline"),
        ("total_net_input_bytes", "bytes received", Topic::Traffic, "-d"),
        ("total_net_output_bytes", "bytes sent", Topic::Traffic, "-d"),
    ],
};
