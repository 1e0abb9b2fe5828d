//! MongoDB.

use super::database::{Database, Resource::*};
use crate::Program;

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
