//! YCSB.

use super::tool::Tool;
use crate::Program;

pub static YCSB: Tool = Tool {
    name: "YCSB",
    program: Program {
        names: "ycsb ycsb.sh *.ycsb.Client",
        switches: "-load -s -t",
        numbers: "
            -target -threads *proportion fieldcount fieldlength insertcount insertstart maxexecutiontime
            maxscanlength operationcount recordcount threadcount target db.batchsize",
        keywords: "
            -db fieldlengthdistribution insertorder measurementtype requestdistribution
            scanlengthdistribution",
        paths: "-P -cp",
        assignments: "-p",
        verbs: "load run basic cassandra-cql jdbc memcached mongodb mongodb-async postgrenosql redis rocksdb",
        ..Program::UNKNOWN
    },
    advice: "give YCSB -s -p status.interval=1; it reports on stderr, which a pipe or a log gets only with 2>&1",
    login: &[
        ("mysql postgres", "url", "db.url postgrenosql.url"),
        ("mysql postgres", "user", "db.user postgrenosql.user"),
        ("mysql postgres", "password", "db.passwd postgrenosql.passwd"),
        ("mysql redis", "options-only", "=on"),
        ("redis", "password", "redis.password"),
        ("mongodb", "url", "mongodb.url =mongodb://localhost/ycsb"),
        ("*", "file", "-P"),
    ],
    aliases: "-threads=threadcount -target=target",
    defaults: "threadcount=1",
    repeated: "-P",
    incidental: "
        -s -cp *.host *.port status.interval maxexecutiontime operationcount exportfile measurementtype",
    ..Tool::UNKNOWN
};
