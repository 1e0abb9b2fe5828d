//! Finds the running processes that the target names.

use hostprof_collect::host::{Server, processes_named, running_servers};
use hostprof_recorder::Target;
use hostprof_store::file_name_part;
use std::path::PathBuf;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Instance {
    pub program: String,
    /// A server works in its data directory, which tells two of one program apart across restarts.
    pub directory: Option<PathBuf>,
    pub pids: Vec<u32>,
}

pub enum Watch {
    Servers,
    Program(String),
    Group(String, Target),
    /// The processes that were named, and then whichever process of their program is new.
    Processes {
        named: Option<Instance>,
        program: String,
        others: Vec<u32>,
    },
}

pub fn working_directory(pid: u32) -> Option<PathBuf> {
    std::fs::read_link(format!("/proc/{pid}/cwd")).ok()
}

fn found(program: &str, pids: Vec<u32>) -> Instance {
    Instance {
        program: file_name_part(program),
        directory: pids.first().copied().and_then(working_directory),
        pids,
    }
}

impl Watch {
    pub fn new(target: Target) -> anyhow::Result<Self> {
        let pids = match target {
            Target::Unnamed => return Ok(Self::Servers),
            Target::Program(name) => return Ok(Self::Program(name)),
            Target::Unit(ref name) | Target::Cgroup(ref name) => {
                return Ok(Self::Group(name.clone(), target));
            }
            Target::Pids(_) => target.pids()?,
        };
        let servers = running_servers();
        let server = servers.into_iter().find(|server| pids.contains(&server.pid)).map(|server| server.name);
        let own_name = |pid: &u32| Some(procfs::process::Process::new(*pid as i32).ok()?.stat().ok()?.comm);
        let program = server.or_else(|| pids.iter().find_map(own_name));
        let program = program.ok_or_else(|| anyhow::anyhow!("there is no process {}", pids[0]))?;
        let others = processes_named(&program).iter().map(|other| other.pid).collect();
        Ok(Self::Processes { named: Some(found(&program, pids)), program, others })
    }

    /// The name of what the service waits for while no target runs.
    pub fn wanted(&self) -> &str {
        match self {
            Self::Servers => "a database server",
            Self::Program(name) | Self::Processes { program: name, .. } | Self::Group(name, _) => name,
        }
    }

    /// Whether the target is a single server, so that there is no other to look for while it lives.
    pub fn is_single(&self) -> bool {
        matches!(self, Self::Group(..) | Self::Processes { .. })
    }

    /// `is_waiting` says that no target is running.
    pub fn find(&mut self, is_waiting: bool) -> Vec<Instance> {
        let each =
            |servers: Vec<Server>| servers.into_iter().map(|server| found(&server.name, vec![server.pid]));
        let mut all: Vec<_> = match self {
            Self::Servers => each(running_servers()).collect(),
            Self::Program(name) => {
                processes_named(name).iter().map(|process| found(name, vec![process.pid])).collect()
            }
            Self::Group(_, target) => {
                let group = is_waiting.then(|| target.group()).flatten().filter(|(_, pids)| !pids.is_empty());
                let last_part = |name: &str| name.trim_end_matches('/').rsplit('/').next().map(String::from);
                let named = group.map(|(name, pids)| (last_part(name).unwrap_or_default(), pids));
                Vec::from_iter(named.map(|(name, pids)| found(name.trim_end_matches(".service"), pids)))
            }
            Self::Processes { named, program, others } => {
                let running = processes_named(program);
                if !is_waiting {
                    *others = running.iter().map(|process| process.pid).collect();
                }
                let new = running.iter().find(|process| !others.contains(&process.pid));
                Vec::from_iter(named.take().or(new.map(|process| found(program, vec![process.pid]))))
            }
        };
        all.retain(|found| !found.pids.contains(&std::process::id()));
        all.sort();
        all
    }
}
