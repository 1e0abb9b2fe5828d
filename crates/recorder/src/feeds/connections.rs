//! Which database servers on this host a feed's benchmark or poller is connected to.

use crate::processes::family;
use nix::sys::socket::{getsockopt, sockopt::PeerCredentials};
use procfs::net::{TcpNetEntry, TcpState};
use procfs::process::{FDTarget, Process, all_processes};
use rustix::process::{Pid, PidfdFlags, PidfdGetfdFlags, pidfd_getfd, pidfd_open};
use std::collections::{HashMap, HashSet};
use std::net::SocketAddr;
use std::os::fd::OwnedFd;
use std::path::PathBuf;

/// Of one process. A load's connections all go to the same few servers.
const MOST_UNIX_SOCKETS: usize = 64;

/// What we lack the rights to see is left out.
#[derive(Default)]
pub struct Connections {
    pub servers: Vec<u32>,
    /// Some connection leaves this host.
    pub has_remote: bool,
}

impl Connections {
    /// Those of the feed's process, of its descendants, and of whatever is piped into it.
    pub fn of(feed: u32, servers: &[u32]) -> Self {
        let mut tables = TcpTables::default();
        let (mut outgoing, mut unix_peers) = (HashSet::new(), Vec::new());
        for process in family(feed).into_iter().chain(upstream(feed)) {
            let mut sockets = sockets(&process);
            if !sockets.is_empty() {
                let own = tables.of(&process).iter().filter(|entry| sockets.remove(&entry.inode).is_some());
                outgoing.extend(own.filter(|entry| entry.state == TcpState::Established).map(ends));
                let unix = sockets.into_values().take(MOST_UNIX_SOCKETS);
                unix_peers.extend(unix.filter_map(|descriptor| unix_peer(&process, descriptor)));
            }
        }
        let is_reached = |server: &u32| {
            unix_peers.contains(server) || !outgoing.is_empty() && accepts(*server, &outgoing, &mut tables)
        };
        let servers = servers.iter().copied().filter(is_reached).collect();
        Self { servers, has_remote: outgoing.iter().any(|(local, remote)| leaves_host(local, remote)) }
    }
}

/// The TCP sockets of each network namespace, which take long to list on a large host.
#[derive(Default)]
struct TcpTables(HashMap<Option<PathBuf>, Vec<TcpNetEntry>>);

impl TcpTables {
    fn of(&mut self, process: &Process) -> &[TcpNetEntry] {
        let namespace = std::fs::read_link(format!("/proc/{}/ns/net", process.pid)).ok();
        let read = || [process.tcp(), process.tcp6()].into_iter().flatten().flatten().collect();
        self.0.entry(namespace).or_insert_with(read)
    }
}

/// The local and the remote address, with IPv4 written one way.
pub fn ends(entry: &TcpNetEntry) -> (SocketAddr, SocketAddr) {
    let canonical = |address: SocketAddr| SocketAddr::new(address.ip().to_canonical(), address.port());
    (canonical(entry.local_address), canonical(entry.remote_address))
}

fn leaves_host(local: &SocketAddr, remote: &SocketAddr) -> bool {
    !remote.ip().is_loopback() && remote.ip() != local.ip()
}

/// Whether one of the connections ends at a port on which the server listens.
fn accepts(server: u32, outgoing: &HashSet<(SocketAddr, SocketAddr)>, tables: &mut TcpTables) -> bool {
    let Ok(server) = Process::new(server as i32) else { return false };
    let (own, table) = (sockets(&server), tables.of(&server));
    let listening = table.iter().filter(|it| it.state == TcpState::Listen && own.contains_key(&it.inode));
    let listening: Vec<_> = listening.map(|entry| ends(entry).0).collect();
    // The address of a container's service is rewritten on the way, so only the client's is compared.
    let routed: HashSet<_> = outgoing.iter().filter(|(a, b)| leaves_host(a, b)).map(|(a, _)| *a).collect();
    table.iter().map(ends).any(|(local, client)| {
        let serves = |it: &SocketAddr| {
            it.port() == local.port() && (it.ip().is_unspecified() || it.ip() == local.ip())
        };
        listening.iter().any(serves) && (outgoing.contains(&(client, local)) || routed.contains(&client))
    })
}

/// Descriptors by inode.
pub fn sockets(process: &Process) -> HashMap<u64, i32> {
    let descriptors = process.fd().into_iter().flatten().flatten();
    descriptors
        .filter_map(|it| if let FDTarget::Socket(inode) = it.target { Some((inode, it.fd)) } else { None })
        .collect()
}

/// The process that listens at the other end of a Unix socket.
fn unix_peer(process: &Process, descriptor: i32) -> Option<u32> {
    Some(getsockopt(&duplicate(process, descriptor)?, PeerCredentials).ok()?.pid() as u32)
}

/// A copy of another process's descriptor.
pub fn duplicate(process: &Process, descriptor: i32) -> Option<OwnedFd> {
    let handle = pidfd_open(Pid::from_raw(process.pid)?, PidfdFlags::empty()).ok()?;
    pidfd_getfd(handle, descriptor, PidfdGetfdFlags::empty()).ok()
}

/// The earlier commands of the pipeline that ends in `last`.
fn upstream(last: u32) -> Vec<Process> {
    let pipe = |process: &Process, descriptor| match process.fd_from_fd(descriptor).ok()?.target {
        FDTarget::Pipe(inode) => Some(inode),
        _ => None,
    };
    let mut pipes = Vec::from_iter(Process::new(last as i32).ok().and_then(|last| pipe(&last, 0)));
    let others = all_processes().into_iter().flatten().flatten().take_while(|_| !pipes.is_empty());
    let mut others: Vec<_> = others.map(|it| (it.pid, [0, 1, 2].map(|fd| pipe(&it, fd)))).collect();
    let mut found = Vec::new();
    while let Some(read) = pipes.pop() {
        for (pid, [input, ..]) in others.extract_if(.., |(_, pipes)| pipes[1..].contains(&Some(read))) {
            pipes.extend(input);
            found.extend(Process::new(pid));
        }
    }
    found
}
