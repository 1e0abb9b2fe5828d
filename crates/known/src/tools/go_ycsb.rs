//! go-ycsb. Its properties are YCSB's.

use super::tool::Tool;
use crate::Program;

pub static GO_YCSB: Tool = Tool {
    name: "go-ycsb",
    program: Program {
        names: "go-ycsb",
        paths: "-P",
        assignments: "-p --prop",
        verbs: "load run basic badger boltdb cassandra etcd mongodb mysql pg redis rocksdb sqlite tikv",
        ..Program::UNKNOWN
    },
    advice: "go-ycsb ended before its first report; give it --interval 1, or more operations",
    ..Tool::UNKNOWN
};
