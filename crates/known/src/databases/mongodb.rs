//! MongoDB.

use super::database::{Database, Protocol, Resource::*};
use crate::Program;
use crate::activities::Activity::{self, *};
use crate::counters::{Counters, Topic};

pub static PROTOCOL: Protocol = Protocol {
    name: "mongodb",
    unit: "requests",
    work: "network.numRequests",
    commits: "",
    errors: "",
    uptime_s: "uptime",
    counters: &COUNTERS,
};

pub static MONGODB: Database = Database {
    server: Program {
        names: "mongod mongos",
        switches: "-v",
        numbers: "wiredtiger* internal* flowcontrol* throughputprobing* syncdelay slowms profile oplog*",
        keywords: "
            networkmessagecompressors replset initialsyncoplogbuffer internalqueryframeworkcontrol
            internaljoinplantreeshape shardingtaskexecutorpoolreplicasetmatching",
        places: "bind_ip",
        paths: "-f dbpath logpath pidfilepath unixsocketprefix",
        assignments: "--setParameter",
        ..Program::UNKNOWN
    },
    schemes: "mongodb mongodb+srv",
    activities: ACTIVITIES,
    activity_settings: SETTINGS,
    protocol: Some(&PROTOCOL),
    rules: "
        server: mongo::mongod_main
        request: mongo::ServiceEntryPoint* mongo::transport::SessionWorkflow::Impl::_dispatchWork
        request_thread: mongo::transport::SessionWorkflow::* mongo::transport::ServiceExecutor*
            mongo::ServiceStateMachine::* mongo::launchServiceWorkerThread
            mongo::transport::launchServiceWorkerThread mongo::runFunc mongo::transport::runFunc
        condition: mongo::waitable_atomic_details::*
        lock: __wt_readlock __wt_writelock __wti_cache_eviction_worker __wt_cache_eviction_worker
            __wt_page_in_func
        idle: mongo::waitForShutdown mongo::CappedInsertNotifier::* mongo::*::awaitHelloResponse*
        commit: mongo::waitForWriteConcern mongo::JournalFlusher::waitForJournalFlush
        making_room: __wt*_cache_eviction_worker __wt*_evict_app_assist_worker
        spin: __wt_spin_backoff __wt_yield *SpinLock::_lockSlowPath
        lock_loop: __wt_readlock __wt_writelock __wt*_log_wait_for_earlier_slot
        primitive: __wt_cond_* __wt_readlock __wt_writelock __wt_spin_* mongo::stdx::*
            mongo::latch_detail::* mongo::Interruptible::* mongo::OperationContext::waitFor*
            mongo::Waitable::* mongo::ClockSource::wait* mongo::waitable_atomic_details::* mongo::*Baton::*
            mongo::ParkingLot::* mongo::future_details::* mongo::BasicLockableAdapter::*
            mongo::ObservableMutex::* mongo::*TicketSemaphore::*",
    log_files: "WiredTigerLog",
    tuning: &[(Fsync, 11, "journal"), (Disk, 3, "cachesize")],
    identifying_options: "pidfilepath logpath",
    ..Database::UNKNOWN
};

const ACTIVITIES: &str = "
    connecting: mongo::transport::SessionManagerCommon::startSession
        mongo::transport::SessionManagerCommon::endSession* mongo::Sasl*::step*
    checkpoint: mongo::Checkpointer::run __wt_checkpoint_db __wt_txn_checkpoint
    replication: mongo::repl::OplogApplierImpl::* mongo::repl::ReplicationCoordinatorImpl::awaitReplication
        mongo::repl::logOp
    schema_change: mongo::IndexBuildsCoordinator::_runIndexBuild* mongo::MultiIndexBlock::*
    query_log: mongo::logv2::detail::doLog* mongo::OpDebug::report mongo::profile_collection::profile
    expiry: mongo::TTLMonitor::*
    sort_spill: mongo::sorter::*spill mongo::sorter::MergeIterator::* mongo::BoundedSorter::_spill
    rollback: __wt_txn_rollback mongo::logWriteConflictAndBackoff mongo::logAndRecordWriteConflictAndBackoff
    eviction: __wt_evict __wt*_cache_eviction_worker __wt*_evict_app_assist_worker
    parsing: mongo::MatchExpressionParser::parse* mongo::parsed_find_command::parse* mongo::OpMsg::parse
    planning: mongo::QueryPlanner::* mongo::MultiPlanStage::* mongo::CanonicalQuery::* mongo::stage_builder::*
    table_scan: mongo::CollectionScan::* mongo::sbe::ScanStage::getNext mongo::sbe::GenericScanStage::getNext
    index_scan: mongo::IndexScan::doWork mongo::sbe::*IndexScanStage*::getNext
    index_lookup: mongo::FetchStage::doWork mongo::sbe::FetchStage::getNext mongo::IDHackStage::doWork
        mongo::*PlanExecutorExpress::getNext*
    sorting: mongo::SortStage*::* mongo::sbe::SortStage::* mongo::exec::agg::SortStage::*
    joining: mongo::exec::agg::LookUpStage::* mongo::DocumentSourceLookUp::* mongo::sbe::HashLookup*Stage::*
        mongo::sbe::*JoinStage::*
    grouping: mongo::exec::agg::GroupStage::* mongo::DocumentSourceGroup::* mongo::sbe::*HashAggStage::*
    old_versions: __wt_hs_find_upd
    writing_rows: mongo::collection_internal::insertDocument* mongo::collection_internal::updateDocument*
        mongo::collection_internal::deleteDocument*
    updating_indexes: mongo::SortedDataIndexAccessMethod::insert* mongo::SortedDataIndexAccessMethod::update
        mongo::SortedDataIndexAccessMethod::remove*
    reading_pages: __wt_blkcache_read __wt_bm_read
    writing_log: __wt_log_write __wt_log_flush mongo::JournalFlusher::*
    pattern_matching: mongo::pcre::*
    compression: snappy::*
    checksums: __wt_checksum_*
    routines: mongo::mozjs::*
    committing: __wt_txn_commit mongo::waitForWriteConcern";

#[rustfmt::skip]
const SETTINGS: &[(Activity, &str)] = &[
    (Checkpoint, "syncdelay"),
    (QueryLog, "slowms profile verbosity"),
    (Eviction, "wiredtigercachesizegb cachesize"),
    (ReadingPages, "wiredtigercachesizegb cachesize"),
    (SortSpill, "internalquerymaxblockingsortmemoryusagebytes"),
    (WritingLog, "journalcommitinterval journal"),
    (Compression, "compressor"),
];

/// MongoDB's `serverStatus`, with the names of nested fields joined by dots.
#[rustfmt::skip]
static COUNTERS: Counters = Counters {
    work: "network.numRequests",
    connections: "connections.current",
    gauges: "
        connections.current connections.available connections.active connections.threaded mem.* tcmalloc.*
        globalLock.currentQueue.* globalLock.activeClients.* *.out *.available *.totalTickets *.queueLength
        metrics.cursor.open.* transactions.current* *_currently_in_the_cache *_dirty_bytes_in_the_cache
        wiredTiger.cache.maximum_bytes_configured",
    incidental: "uptime* pid ok globalLock.totalTime tcmalloc.* extra_info.* logicalSessionRecordCache.* metrics.commands.serverStatus.*",
    public_subjects: "",
    moved_by_polls: &[
        ("network.numRequests opcounters.command opLatencies.commands.ops", 1.0),
        ("network.bytesIn network.physicalBytesIn", 200.0),
        ("network.bytesOut network.physicalBytesOut", 500_000.0),
    ],
    count_our_session: "connections.current connections.active connections.threaded",
    meanings: &[
        ("metrics.queryExecutor.scannedObjects", "documents examined", Topic::Scan, ""),
        ("metrics.queryExecutor.collectionScans.total metrics.queryExecutor.collectionScans.nonTailable", "collection scans", Topic::Scan, ""),
        ("metrics.queryExecutor.scanned", "index keys examined", Topic::Read, ""),
        ("metrics.operation.scanAndOrder", "sorts without an index", Topic::Sort, ""),
        ("metrics.query.sort.spillToDisk", "sorts spilled to disk", Topic::Sort, "BlockingSort"),
        ("metrics.operation.writeConflicts", "write conflicts", Topic::Retry, "requestdistribution"),
        ("transactions.totalAborted", "aborted transactions", Topic::Retry, ""),
        ("connections.totalCreated", "connections", Topic::Connect, ""),
        ("connections.current", "open connections", Topic::Traffic, "threadcount"),
        ("wiredTiger.cache.pages_read_into_cache", "pages read into the cache", Topic::CacheMiss, "CacheSize"),
        ("wiredTiger.cache.pages_evicted_by_application_threads", "pages evicted by requests", Topic::CacheMiss, "CacheSize"),
        ("wiredTiger.log.log_sync_operations", "journal fsyncs", Topic::Commit, "journal"),
        ("wiredTiger.log.log_bytes_written", "bytes of journal", Topic::LogWrite, "journal"),
        ("wiredTiger.checkpoint.total_succeed_number_of_checkpoints wiredTiger.transaction.transaction_checkpoints",
            "checkpoints", Topic::Checkpoint, "syncdelay"),
        ("metrics.getLastError.wtime.totalMillis", "milliseconds of waits for replicas", Topic::Replication, ""),
        ("metrics.document.returned", "documents returned", Topic::Read, ""),
        ("metrics.document.inserted", "documents inserted", Topic::Write, ""),
        ("metrics.document.updated", "documents updated", Topic::Write, ""),
        ("network.bytesOut", "bytes sent", Topic::Traffic, ""),
    ],
    ..Counters::UNKNOWN
};
