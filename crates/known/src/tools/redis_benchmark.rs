//! redis-benchmark and valkey-benchmark.

use super::tool::Tool;
use crate::databases::redis;
use crate::program::{Operands, Program};

pub static REDIS_BENCHMARK: Tool = Tool {
    name: "redis-benchmark",
    program: Program {
        names: "redis-benchmark valkey-benchmark keydb-benchmark",
        switches: "-3 -I -l -q -x --cluster --csv --tls",
        numbers: "-c -d -k -n -P -r dbnum",
        ports: "-p",
        keywords: "-t",
        places: "-h -u",
        paths: "-s",
        secrets: "-a",
        operands: Operands::Statement,
        ..Program::UNKNOWN
    },
    speaks: &[&redis::PROTOCOL],
    multiplexes: true,
    client_options: &["-c"],
    default_clients: Some(50),
    pipeline_options: &["-P"],
    rate_options: &["--rps"],
    advice: "redis-benchmark reports intervals from version 6.2, and not with --csv",
    login: &[
        ("*", "user", "--user"),
        ("*", "password", "-a"),
        ("*", "url", "-u"),
        ("*", "tls", "--tls"),
        ("*", "options-only", "=on"),
        ("*", "clients", "-c =50"),
    ],
    defaults: "-c=50 -d=3 -k=1 -P=1",
    incidental: "-h -s -n -q -l --csv --precision --seed",
    ..Tool::UNKNOWN
};

/// The tool's own tests and common commands. Any other word in a title may be data.
pub const COMMANDS: &str = "ping_inline ping_mbulk ping_bulk lrange_100 lrange_300 lrange_500 lrange_600 \
    append bitcount bitfield decr decrby del echo eval evalsha exists expire fcall geoadd geosearch get getbit \
    getdel getex getrange getset hdel hexists hget hgetall hincrby hkeys hmget hmset hscan hset incr incrby keys \
    lindex llen lpop lpush lrange lrem ltrim mget mset pfadd pfcount ping publish rpop rpush sadd scan scard \
    script set setbit setex setnx setrange sinter sismember smembers sort spop srandmember srem strlen sunion \
    ttl unlink xadd xlen xrange xread zadd zcard zincrby zpopmax zpopmin zrange zrangebyscore zrank zrem \
    zrevrange zscore bf.add bf.exists ft.aggregate ft.search json.get json.set ts.add";
