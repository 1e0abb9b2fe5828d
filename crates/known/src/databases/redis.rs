//! Redis, and what Valkey and KeyDB have in common with it.

use super::Database;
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

pub static REDIS: Database =
    Database { name: "Redis", server: SERVER, clients: &[CLIENT], schemes: "redis rediss" };
