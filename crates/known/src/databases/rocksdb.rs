//! RocksDB, as a library and as MySQL's MyRocks engine, and LevelDB.

use super::database::{Database, Resource::*};
use crate::Program;

pub static ROCKSDB: Database = Database {
    server: Program {
        numbers: "
            rocksdb_* blob_* bloom_* compaction_* compression_* level0_* memtable_* transaction_*
            universal_* subcompactions skip_list_lookahead memtable_protection_bytes_per_key
            write_batch_protection_bytes_per_key",
        keywords: "
            compaction_fadvice memtablerep merge_operator rocksdb_default_cf_options
            rocksdb_override_cf_options",
        ..Program::UNKNOWN
    },
    rules: "
        request: rocksdb::DBImpl::Write* rocksdb::DBImpl::Get* rocksdb::DBImpl::MultiGet*
            rocksdb::DBImpl::Put rocksdb::DB::Put rocksdb::DBIter::* rocksdb::WriteThread::*
            leveldb::DBImpl::Write leveldb::DBImpl::Get
        request_thread: rocksdb::Benchmark::ThreadBody
        background: rocksdb::DBImpl::BGWork* rocksdb::DBImpl::Background* rocksdb::ThreadPoolImpl::*
            rocksdb::CompactionJob::* rocksdb::FlushJob::* rocksdb::Timer::* leveldb::DBImpl::BackgroundCall
        lock: rocksdb::DBImpl::DelayWrite rocksdb::WriteThread::* rocksdb::port::Mutex::Lock
        commit: rocksdb::WriteThread::*
        spin: rocksdb::WriteThread::AwaitState rocksdb::SpinMutex::lock
        primitive: rocksdb::port::* rocksdb::Instrumented* *::SleepForMicroseconds
            rocksdb::WriteThread::*AwaitState leveldb::port::*",
    // The first is db_bench's `--sync`.
    tuning: &[(Fsync, 12, "option.sync option._sync")],
    durability: "option.sync",
    ..Database::UNKNOWN
};
