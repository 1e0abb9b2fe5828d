//! The load's connections to the target, and the login behind them.
//!
//! The login is read from the process that holds a connection, so it is the same whatever wrappers,
//! scripts and variables led there.

use super::listeners::Listeners;
use crate::feeds::connections::{duplicate, ends, sockets};
use crate::processes::family;
use hostprof_known::options::Invocation;
use hostprof_poll::{Address, Endpoint, Environment, Kind};
use nix::sys::socket::{getsockopt, sockopt::PeerCredentials};
use procfs::net::TcpState;
use procfs::process::Process;
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};

/// Of one process. A load's connections all go to the same few servers.
const MOST_UNIX_SOCKETS: usize = 64;
/// Larger files are data or scripts, and hold no login.
const LONGEST_OPTION_FILE: u64 = 1 << 20;

/// A process of the load that is connected to the target.
pub struct Connected {
    pub endpoint: Endpoint,
    /// How many sockets it has open.
    pub sockets: usize,
    pub uid: u32,
    /// None if it is no tool whose login we know.
    pub tool: Option<Invocation>,
    environment: Environment,
    directory: PathBuf,
}

impl Connected {
    /// A known tool, if there is one among them.
    pub fn find(load: u32, target: &Listeners) -> Option<Self> {
        let connected = |process: Process| {
            let own = sockets(&process);
            let endpoint = own.values().take(MOST_UNIX_SOCKETS).find_map(|descriptor| {
                let socket = UnixStream::from(duplicate(&process, *descriptor)?);
                let is_target = getsockopt(&socket, PeerCredentials).ok()?.pid() as u32 == target.pid;
                let peer = socket.peer_addr().ok().filter(|_| is_target)?;
                // Without the right to see the target's sockets, the peer's pid is proof enough.
                let path = peer.as_pathname()?;
                target.bound_to(path).or(target.are_none().then(|| Endpoint::Unix(path.into())))
            });
            let over_tcp = || {
                let tables = [process.tcp(), process.tcp6()].into_iter().flatten().flatten();
                let open =
                    tables.filter(|it| it.state == TcpState::Established && own.contains_key(&it.inode));
                open.map(|entry| Endpoint::Tcp(ends(&entry).1)).find(|endpoint| target.include(endpoint))
            };
            let endpoint = endpoint.or_else(|| (!own.is_empty()).then(over_tcp)?)?;
            let text = |(name, value): (std::ffi::OsString, std::ffi::OsString)| {
                name.into_string().ok().zip(value.into_string().ok())
            };
            let variables =
                std::collections::BTreeMap::from_iter(process.environ().ok()?.into_iter().filter_map(text));
            Some(Self {
                endpoint,
                sockets: own.len(),
                uid: process.status().ok()?.euid,
                tool: Invocation::find(&process.cmdline().ok()?).filter(|found| found.tool.logs_in()),
                environment: Environment { home: variables.get("HOME").map(PathBuf::from), variables },
                directory: process.cwd().ok()?,
            })
        };
        family(load)
            .into_iter()
            .filter_map(connected)
            .max_by_key(|found| (found.tool.is_some(), found.sockets))
    }

    /// The parts of its login. This reads files, so call it with the user's rights.
    pub fn login(&self, kind: Kind, typed: &[String]) -> Vec<(&'static str, String)> {
        let read = |path: &str| {
            let path = self.directory.join(path);
            path.metadata().ok().filter(|file| file.is_file() && file.len() <= LONGEST_OPTION_FILE)?;
            std::fs::read_to_string(path).ok()
        };
        let mut parts = self.tool.as_ref().map_or(Vec::new(), |tool| tool.login(kind.protocol(), read));
        for (part, value) in &mut parts {
            match *part {
                "defaults-file" => {
                    *value = self.directory.join(Path::new(value)).to_string_lossy().into_owned()
                }
                // MySQL's tools write over the password in their arguments.
                "password" if value.chars().all(|letter| letter == 'x') => {
                    let as_typed =
                        Invocation::find(typed).map_or(Vec::new(), |it| it.login(kind.protocol(), read));
                    *value = as_typed.into_iter().find(|(part, _)| *part == "password").unwrap_or_default().1;
                }
                _ => {}
            }
        }
        parts
    }

    pub fn address(&self, kind: Kind, login: &[(&str, String)]) -> anyhow::Result<Address> {
        Ok(Address::of_load(kind, login, self.environment.clone())?.pinned_to(self.endpoint.clone()))
    }
}
