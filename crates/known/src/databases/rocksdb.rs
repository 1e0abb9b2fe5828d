//! RocksDB, as a library and as MySQL's MyRocks engine, and LevelDB.

use super::database::{Database, Resource::*};
use crate::Program;
use crate::activities::Activity::{self, *};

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
    activities: ACTIVITIES,
    activity_settings: SETTINGS,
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

const ACTIVITIES: &str = "
    compaction: rocksdb::DBImpl::BackgroundCompaction rocksdb::DBImpl::BackgroundFlush
        rocksdb::CompactionJob::* rocksdb::FlushJob::* rocksdb::DBImpl::DelayWrite
    index_scan: rocksdb::DBIter::Next rocksdb::DBIter::Prev
    index_lookup: rocksdb::DBImpl::GetImpl rocksdb::DBImpl::MultiGet* rocksdb::DBIter::Seek*
    writing_rows: rocksdb::MemTable::Add
    reading_pages: rocksdb::BlockFetcher::ReadBlockContents
    writing_log: rocksdb::DBImpl::WriteToWAL rocksdb::DBImpl::ConcurrentWriteToWAL rocksdb::DBImpl::SyncWAL
    locking: rocksdb::PointLockManager::*
    compression: rocksdb::UncompressBlock* rocksdb::UncompressSerializedBlock rocksdb::CompressBlock
    checksums: rocksdb::crc32c::* rocksdb::VerifyBlockChecksum rocksdb::ComputeBuiltinChecksum*";

#[rustfmt::skip]
const SETTINGS: &[(Activity, &str)] = &[
    (Compaction, "write_buffer_size max_background level0_ compaction max_write_buffer_number"),
    (ReadingPages, "cache_size bloom_bits use_direct"),
    (IndexLookup, "bloom_bits"),
    (WritingLog, "option.sync disable_wal"),
    (Compression, "compression_type compression"),
    (Checksums, "verify_checksum checksum"),
];
