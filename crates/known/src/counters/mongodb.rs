//! MongoDB's `serverStatus`, with the names of nested fields joined by dots.

use super::description::{Counters, Topic::*};

#[rustfmt::skip]
pub static COUNTERS: Counters = Counters {
    protocol: "mongodb",
    work: "network.numRequests",
    connections: "connections.current",
    gauges: "
        connections.current connections.available connections.active connections.threaded mem.* tcmalloc.*
        globalLock.currentQueue.* globalLock.activeClients.* *.out *.available *.totalTickets *.queueLength
        metrics.cursor.open.* transactions.current* *_currently_in_the_cache *_dirty_bytes_in_the_cache
        wiredTiger.cache.maximum_bytes_configured",
    incidental: "uptime* pid ok globalLock.totalTime tcmalloc.* extra_info.* logicalSessionRecordCache.* metrics.commands.serverStatus.*",
    moved_by_polls: &[
        ("network.numRequests opcounters.command opLatencies.commands.ops", 1.0),
        ("network.bytesIn network.physicalBytesIn", 200.0),
        ("network.bytesOut network.physicalBytesOut", 500_000.0),
    ],
    count_our_session: "connections.current connections.active connections.threaded",
    meanings: &[
        ("metrics.queryExecutor.scannedObjects", "documents examined", Scan, ""),
        ("metrics.queryExecutor.collectionScans.total metrics.queryExecutor.collectionScans.nonTailable", "collection scans", Scan, ""),
        ("metrics.queryExecutor.scanned", "index keys examined", Read, ""),
        ("metrics.operation.scanAndOrder", "sorts without an index", Sort, ""),
        ("metrics.query.sort.spillToDisk", "sorts spilled to disk", Sort, "BlockingSort"),
        ("metrics.operation.writeConflicts", "write conflicts", Retry, "requestdistribution"),
        ("transactions.totalAborted", "aborted transactions", Retry, ""),
        ("connections.totalCreated", "connections", Connect, ""),
        ("connections.current", "open connections", Traffic, "threadcount"),
        ("wiredTiger.cache.pages_read_into_cache", "pages read into the cache", CacheMiss, "CacheSize"),
        ("wiredTiger.cache.pages_evicted_by_application_threads", "pages evicted by requests", CacheMiss, "CacheSize"),
        ("wiredTiger.log.log_sync_operations", "journal fsyncs", Commit, "journal"),
        ("wiredTiger.log.log_bytes_written", "bytes of journal", LogWrite, "journal"),
        ("wiredTiger.checkpoint.total_succeed_number_of_checkpoints wiredTiger.transaction.transaction_checkpoints",
            "checkpoints", Checkpoint, "syncdelay"),
        ("metrics.getLastError.wtime.totalMillis", "milliseconds of waits for replicas", Replication, ""),
        ("metrics.document.returned", "documents returned", Read, ""),
        ("metrics.document.inserted", "documents inserted", Write, ""),
        ("metrics.document.updated", "documents updated", Write, ""),
        ("network.bytesOut", "bytes sent", Traffic, ""),
    ],
    ..Counters::UNKNOWN
};
