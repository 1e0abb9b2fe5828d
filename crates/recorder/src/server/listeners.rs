//! The sockets at which the target listens, by the kernel's tables. No other is ever connected to.

use crate::feeds::connections::{ends, sockets};
use hostprof_poll::Endpoint;
use procfs::net::TcpState;
use procfs::process::Process;
use std::collections::HashSet;
use std::fs;
use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

/// The flags of a Unix socket that listens, in `/proc/net/unix`.
const ACCEPTS_CONNECTIONS: &str = "00010000";

#[derive(Default)]
pub struct Listeners {
    pub pid: u32,
    tcp: Vec<SocketAddr>,
    /// Those of other processes in its network namespace.
    foreign: Vec<SocketAddr>,
    /// By paths that lead there from this process.
    unix: Vec<PathBuf>,
    /// The addresses of its network namespace.
    addresses: HashSet<IpAddr>,
    shares_our_network: bool,
}

impl Listeners {
    /// Empty if we may not see the descriptors of the process.
    pub fn of(pid: u32) -> Self {
        let Ok(server) = Process::new(pid as i32) else { return Self::default() };
        let (own, text) =
            (sockets(&server), |name| fs::read_to_string(format!("/proc/{pid}/{name}")).unwrap_or_default());
        let tables = [server.tcp(), server.tcp6()].into_iter().flatten().flatten();
        let listening = tables.filter(|entry| entry.state == TcpState::Listen);
        let (tcp, foreign): (Vec<_>, Vec<_>) = listening.partition(|entry| own.contains_key(&entry.inode));
        let unix = |line: &str| {
            let mut fields = line.split_ascii_whitespace();
            let (flags, inode) = (fields.nth(3)?, fields.nth(2)?);
            let path = line.split_once(&format!(" {inode} "))?.1;
            (flags == ACCEPTS_CONNECTIONS && own.contains_key(&inode.parse().ok()?))
                .then(|| reach(pid, Path::new(path)))?
        };
        let namespace = |process: &str| fs::read_link(format!("/proc/{process}/ns/net")).ok();
        Self {
            pid,
            tcp: tcp.iter().map(|entry| ends(entry).0).collect(),
            foreign: foreign.iter().map(|entry| ends(entry).0).collect(),
            unix: text("net/unix").lines().filter_map(unix).collect(),
            addresses: own_addresses(&text("net/fib_trie"), &text("net/if_inet6")),
            shares_our_network: namespace(&pid.to_string()) == namespace("self"),
        }
    }

    pub fn are_none(&self) -> bool {
        self.tcp.is_empty() && self.unix.is_empty()
    }

    pub fn include(&self, endpoint: &Endpoint) -> bool {
        match endpoint {
            Endpoint::Unix(path) => self.unix.iter().any(|own| is_same_file(own, path)),
            Endpoint::Tcp(place) => {
                let address = place.ip().to_canonical();
                let is_own = if address.is_loopback() {
                    self.shares_our_network
                } else {
                    self.addresses.contains(&address)
                };
                let covers =
                    |ip: IpAddr| ip == address || ip.is_unspecified() && (ip.is_ipv6() || address.is_ipv4());
                let takes = |listener: &SocketAddr| listener.port() == place.port() && covers(listener.ip());
                // Two processes can share a port, and then either may get the connection.
                is_own && self.tcp.iter().any(takes) && !self.foreign.iter().any(takes)
            }
        }
    }

    /// For a URL that names no place. MySQL's X protocol and a cluster's bus have the higher ports.
    pub fn usual(&self) -> Option<Endpoint> {
        let loopback = |own: &SocketAddr| match own.ip().is_unspecified() {
            true => SocketAddr::new(Ipv4Addr::LOCALHOST.into(), own.port()),
            false => *own,
        };
        let tcp = self.tcp.iter().min_by_key(|own| own.port()).map(loopback).map(Endpoint::Tcp);
        let unix = self.unix.iter().find(|path| !path.to_string_lossy().contains("mysqlx"));
        unix.cloned().map(Endpoint::Unix).or(tcp).filter(|endpoint| self.include(endpoint))
    }

    /// The socket that was bound to a path, as the server gave it.
    pub fn bound_to(&self, path: &Path) -> Option<Endpoint> {
        reach(self.pid, path).map(Endpoint::Unix).filter(|endpoint| self.include(endpoint))
    }
}

/// A server may have a root and a /tmp of its own, in which the same path is another file.
fn reach(pid: u32, path: &Path) -> Option<PathBuf> {
    let inside = match path.strip_prefix("/") {
        Ok(relative) => Path::new(&format!("/proc/{pid}/root")).join(relative),
        Err(_) => Path::new(&format!("/proc/{pid}/cwd")).join(path),
    };
    if is_same_file(path, &inside) { Some(path.into()) } else { inside.exists().then_some(inside) }
}

fn is_same_file(one: &Path, other: &Path) -> bool {
    let identity = |path: &Path| path.metadata().ok().map(|file| (file.dev(), file.ino()));
    identity(one).is_some_and(|one| Some(one) == identity(other))
}

fn own_addresses(fib_trie: &str, if_inet6: &str) -> HashSet<IpAddr> {
    let lines = Vec::from_iter(fib_trie.lines().map(str::trim));
    let local = lines.array_windows().filter(|[_, route]| *route == "/32 host LOCAL");
    let v4 = local.filter_map(|[address, _]| address.strip_prefix("|-- ")?.parse().ok());
    let v6 = if_inet6.lines().filter_map(|line| u128::from_str_radix(line.get(..32)?, 16).ok());
    v4.chain(v6.map(|bits| IpAddr::V6(bits.into()))).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::net::TcpListener;

    #[test]
    fn only_the_targets_own_sockets_are_its_listeners() {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let place = listener.local_addr().unwrap();
        let own = Listeners::of(std::process::id());
        assert!(own.include(&Endpoint::Tcp(place)));
        assert!(!own.include(&Endpoint::Tcp(([192, 0, 2, 1], place.port()).into())));
        assert!(!own.include(&Endpoint::Tcp(([127, 0, 0, 2], place.port()).into())));
        let mut other = std::process::Command::new("sleep").arg("10").spawn().unwrap();
        assert!(!Listeners::of(other.id()).include(&Endpoint::Tcp(place)));
        other.kill().and_then(|()| other.wait()).unwrap();
    }
}
