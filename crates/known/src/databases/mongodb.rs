//! MongoDB.

use super::Database;
use crate::Program;

pub static MONGODB: Database = Database {
    name: "MongoDB",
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
    clients: &[],
    schemes: "mongodb mongodb+srv",
};
