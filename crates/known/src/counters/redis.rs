//! `INFO` of Redis and Valkey. A line such as `cmdstat_get:calls=1` is `cmdstat.calls` of `get`.

use super::description::{Counters, Topic::*};

#[rustfmt::skip]
pub static COUNTERS: Counters = Counters {
    protocol: "redis",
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
    moved_by_polls: &[
        ("total_commands_processed total_reads_processed total_writes_processed", 1.0),
        ("total_net_input_bytes", 30.0),
        ("total_net_output_bytes", 30_000.0),
    ],
    count_our_session: "connected_clients",
    meanings: &[
        ("total_forks", "forks", Save, "save appendonly auto-aof-rewrite"),
        ("rdb_saves", "saves", Save, "save"),
        ("aof_rewrites", "rewrites of the append-only file", Save, "auto-aof-rewrite"),
        ("aof_delayed_fsync", "delayed fsyncs", Commit, "appendfsync"),
        ("total_connections_received", "connections", Connect, "-k --reconnect-interval"),
        ("rejected_connections", "refused connections", Connect, "maxclients"),
        ("connected_clients", "open connections", Traffic, "-c"),
        ("evicted_keys", "keys evicted", Eviction, "maxmemory"),
        ("expired_keys", "keys expired", Eviction, "active-expire-effort"),
        ("total_error_replies errorstat.count", "errors", Retry, ""),
        ("total_net_repl_output_bytes", "bytes sent to replicas", Replication, "repl-"),
        ("sync_full", "full resynchronizations", Replication, "repl-backlog-size"),
        ("keyspace_misses", "lookups of missing keys", Read, ""),
        ("cmdstat.calls", "calls", Traffic, "-t"),
        ("cmdstat.usec", "microseconds of execution", Traffic, ""),
        ("total_reads_processed", "reads from clients", Traffic, "-P --pipeline"),
        ("total_net_input_bytes", "bytes received", Traffic, "-d"),
        ("total_net_output_bytes", "bytes sent", Traffic, "-d"),
    ],
};
