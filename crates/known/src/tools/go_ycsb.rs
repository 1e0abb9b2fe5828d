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
    login: &[
        ("mysql", "user", "mysql.user =root"),
        ("mysql", "password", "mysql.password"),
        ("mysql", "dbname", "mysql.db =test"),
        ("postgres", "user", "pg.user =root"),
        ("postgres", "password", "pg.password"),
        ("postgres", "dbname", "pg.db =test"),
        ("redis", "user", "redis.username"),
        ("redis", "password", "redis.password"),
        ("mysql redis", "options-only", "=on"),
        ("mongodb", "url", "mongodb.url"),
        ("mongodb", "user", "mongodb.username"),
        ("mongodb", "password", "mongodb.password"),
        ("mongodb", "authSource", "mongodb.authdb"),
        ("*", "file", "-P"),
    ],
    aliases: "--property-file=-P --threads=threadcount --target=target",
    repeated: "-P",
    incidental: "--interval *.host *.port *.addr maxexecutiontime operationcount",
    ..Tool::UNKNOWN
};
