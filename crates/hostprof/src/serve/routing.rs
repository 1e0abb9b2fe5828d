//! Which of several servers a feed is about.

use hostprof_recording::Feed;

/// Programs by the start of their names, and the protocol that each speaks.
const PROTOCOLS: [(&str, &str); 12] = [
    ("mysql", "mysql"),
    ("mariadb", "mysql"),
    ("tidb", "mysql"),
    ("postgres", "postgres"),
    ("postmaster", "postgres"),
    ("cockroach", "postgres"),
    ("yb-", "postgres"),
    ("redis", "redis"),
    ("valkey", "redis"),
    ("keydb", "redis"),
    ("dragonfly", "redis"),
    ("memcached", "memcache"),
];

/// Those of `servers` that the feed names with the label `server`, or else those that its tool can
/// drive, or else all.
pub fn servers_of<'a>(feed: &Feed, servers: &[&'a str]) -> Vec<&'a str> {
    let protocols: &[&str] = match feed.tool.as_str() {
        "sysbench" | "HammerDB" | "BenchBase" => &["mysql", "postgres"],
        "pgbench" => &["postgres"],
        "redis-benchmark" => &["redis"],
        "memtier_benchmark" => &["redis", "memcache"],
        tool => &[tool.trim_start_matches("poll ")],
    };
    match servers.iter().find(|server| feed.labels.get("server").is_some_and(|named| named == *server)) {
        Some(named) => vec![named],
        None => speaking(protocols, servers),
    }
}

/// All of them, if none speaks any of the protocols.
pub fn speaking<'a>(protocols: &[&str], servers: &[&'a str]) -> Vec<&'a str> {
    let speaks = |server: &&str| {
        PROTOCOLS
            .iter()
            .any(|(program, protocol)| server.starts_with(program) && protocols.contains(protocol))
    };
    let fitting: Vec<_> = servers.iter().copied().filter(speaks).collect();
    if fitting.is_empty() { servers.to_vec() } else { fitting }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_feed_goes_to_the_servers_that_it_can_be_driving() {
        let servers = ["mariadbd", "mariadbd-2", "redis-server"];
        let feed = |tool: &str| Feed { tool: tool.into(), ..Feed::default() };
        assert_eq!(servers_of(&feed("sysbench"), &servers), servers[..2]);
        assert_eq!(servers_of(&feed("poll redis"), &servers), servers[2..]);
        assert_eq!(servers_of(&feed("YCSB"), &servers), servers);
        let labelled = Feed { labels: [("server".into(), "mariadbd-2".into())].into(), ..feed("sysbench") };
        assert_eq!(servers_of(&labelled, &servers), ["mariadbd-2"]);
    }
}
