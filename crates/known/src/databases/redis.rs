//! Redis, and what Valkey and KeyDB have in common with it.

use super::database::{Database, Protocol, Resource::*};
use crate::activities::Activity::{self, *};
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
    query_log: slowlogCreateEntry replicationFeedMonitors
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
