//! RocksDB, as a library and as MySQL's MyRocks engine.

use super::Database;
use crate::Program;

pub static ROCKSDB: Database = Database {
    name: "RocksDB",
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
    clients: &[],
    schemes: "",
};
