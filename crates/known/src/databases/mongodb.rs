//! MongoDB.

use super::database::{Database, Protocol, Resource::*};
use crate::Program;
use crate::activities::Activity::{self, *};

pub static PROTOCOL: Protocol = Protocol {
    name: "mongodb",
    unit: "requests",
    work: "network.numRequests",
    commits: "",
    errors: "",
    uptime_s: "uptime",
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
