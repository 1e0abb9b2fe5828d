//! Which of several servers a feed is about.

use hostprof_known::databases::DATABASES;
use hostprof_known::tools::TOOLS;
use hostprof_recording::Feed;

/// A server's name, and whether the feed is known to be about it or known not to be.
pub type Candidate<'a> = (&'a str, Option<bool>);

/// The server that the feed names with the label `server`, or else those that it may be driving.
pub fn servers_of<'a>(feed: &Feed, servers: &[Candidate<'a>]) -> Vec<&'a str> {
    let protocols = match TOOLS.iter().find(|tool| tool.name == feed.tool) {
        Some(tool) => tool.speaks.iter().map(|protocol| protocol.name).collect(),
        None => vec![feed.tool.trim_start_matches(Feed::POLLER_PREFIX)],
    };
    match servers.iter().find(|(name, _)| feed.labels.get("server").is_some_and(|named| named == name)) {
        Some((named, _)) => vec![named],
        None => likeliest(&protocols, servers),
    }
}

/// The servers that a feed is known to be about. Failing that, the possible ones that speak one of the
/// protocols, and failing that, all possible ones.
pub fn likeliest<'a>(protocols: &[&str], servers: &[Candidate<'a>]) -> Vec<&'a str> {
    let speaks = |server: &str| {
        let speakers =
            DATABASES.iter().filter(|it| it.protocol.is_some_and(|it| protocols.contains(&it.name)));
        // A second server of one program has a number after its name.
        speakers.flat_map(|database| database.server.names.split(' ')).any(|name| server.starts_with(name))
    };
    let possible = servers.iter().filter(|(_, is_about)| *is_about != Some(false));
    let rank = |(name, is_about): &Candidate| (is_about.is_some(), is_about.is_some() || speaks(name));
    let best = possible.clone().map(rank).max();
    possible.filter(|server| Some(rank(server)) == best).map(|(name, _)| *name).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_feed_goes_to_the_servers_that_it_can_be_driving() {
        let names = ["mariadbd", "mariadbd-2", "redis-server"];
        let servers = names.map(|name| (name, None));
        let feed = |tool: &str| Feed { tool: tool.into(), ..Feed::default() };
        assert_eq!(servers_of(&feed("sysbench"), &servers), names[..2]);
        assert_eq!(servers_of(&feed("poll redis"), &servers), names[2..]);
        assert_eq!(servers_of(&feed("YCSB"), &servers), names);
        let labelled = Feed { labels: [("server".into(), "mariadbd-2".into())].into(), ..feed("sysbench") };
        assert_eq!(servers_of(&labelled, &servers), ["mariadbd-2"]);
        let connected = names.map(|name| (name, Some(name == "mariadbd-2")));
        assert_eq!(servers_of(&feed("sysbench"), &connected), ["mariadbd-2"]);
        assert_eq!(servers_of(&feed("sysbench"), &connected[..1]), [""; 0]);
    }
}
