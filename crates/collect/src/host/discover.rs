//! Finding database servers among the running processes.

use super::files::{self, Root};
use super::process::{Stat, numbered};
use hostprof_known::databases;
use std::collections::BTreeMap;

/// The first process of a server. Its children belong to it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Server {
    pub pid: u32,
    pub name: String,
}

pub fn running_servers() -> Vec<Server> {
    first_processes(|_, name| databases::served_by(name).is_some())
}

/// The processes that run the program `wanted`, less those whose parent runs it too.
pub fn processes_named(wanted: &str) -> Vec<Server> {
    let root = Root("/".into());
    first_processes(|pid, name| {
        name == wanted || files::text(root.process(pid, "comm")).as_deref() == Some(wanted)
    })
}

fn first_processes(is_wanted: impl Fn(u32, &str) -> bool) -> Vec<Server> {
    let root = Root("/".into());
    let pids = numbered(root.path("proc")).map(|(pid, _)| pid);
    let found: BTreeMap<u32, (String, Stat)> = pids
        .filter_map(|pid| {
            let name = program_name(&root, pid).filter(|name| is_wanted(pid, name))?;
            Some((pid, (name, Stat::of(&root, pid).filter(|stat| !stat.is_dead())?)))
        })
        .collect();
    let firsts = found.iter().filter(|(_, (_, stat))| !found.contains_key(&stat.parent));
    firsts.map(|(pid, (name, _))| Server { pid: *pid, name: name.clone() }).collect()
}

/// The name of the executable, or where we may not see that, the name that the process goes by.
pub fn program_name(root: &Root, pid: u32) -> Option<String> {
    let Ok(path) = std::fs::read_link(root.process(pid, "exe")) else {
        return files::text(root.process(pid, "comm"));
    };
    Some(databases::server_name(path.file_name()?.to_string_lossy().trim_end_matches(" (deleted)")))
}
