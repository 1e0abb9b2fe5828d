//! Which processes to record.

use anyhow::{bail, ensure};
use hostprof_collect::host::{Server, processes_named, running_servers};
use std::path::Path;

#[derive(Clone, Debug, Default, PartialEq)]
pub enum Target {
    #[default]
    Unnamed,
    /// As the user wrote them.
    Pids(Vec<String>),
    Program(String),
    Unit(String),
    Cgroup(String),
}

impl Target {
    /// Empty if no target was named.
    pub fn pids(&self) -> anyhow::Result<Vec<u32>> {
        if let Self::Program(name) = self {
            return match &processes_named(name)[..] {
                [] => bail!("no program called {name} is running. {}", name_servers()),
                [only] => Ok(vec![only.pid]),
                several => bail!("{name} runs more than once; choose among {}", as_options(several)),
            };
        }
        if let Some((group, pids)) = self.group() {
            ensure!(!pids.is_empty(), "no process runs in {group}. {}", name_servers());
            return Ok(pids);
        }
        let Self::Pids(values) = self else { return Ok(Vec::new()) };
        let mut pids = Vec::new();
        // A quoted "$(pidof …)" is one value, and pgrep can print commas.
        for word in
            values.iter().flat_map(|value| value.split([' ', ',', '\n'])).filter(|word| !word.is_empty())
        {
            match word.parse::<i32>() {
                Ok(pid @ 1..) => pids.push(pid as u32),
                _ => bail!(
                    "--pid takes process ids, not {word:?}; write --pid $(pidof NAME), and -- before a command"
                ),
            }
        }
        if pids.is_empty() {
            bail!("--pid was given no process id, so pidof found no such program. {}", name_servers());
        }
        Ok(pids)
    }

    /// The unit or cgroup that was named, and its processes, database servers first.
    pub fn group(&self) -> Option<(&str, Vec<u32>)> {
        let (Self::Unit(name) | Self::Cgroup(name)) = self else { return None };
        let is_member = |process: &procfs::process::Process| {
            let groups = process.cgroups().map(|groups| groups.0).unwrap_or_default();
            groups.iter().any(|group| self.holds(&group.pathname))
                // A zombie has no memory, and nor has a kernel thread.
                && process.stat().is_ok_and(|stat| stat.vsize > 0)
        };
        let members = procfs::process::all_processes().into_iter().flatten().flatten().filter(is_member);
        let mut pids: Vec<_> =
            members.map(|process| process.pid as u32).filter(|pid| *pid != std::process::id()).collect();
        let servers = if pids.len() > 1 { running_servers() } else { Vec::new() };
        pids.sort_by_key(|pid| servers.iter().all(|server| server.pid != *pid));
        Some((name, pids))
    }

    /// `path` is a process's cgroup, as `/proc/PID/cgroup` gives it.
    fn holds(&self, path: &str) -> bool {
        let wanted = match self {
            Self::Unit(unit) => {
                return path
                    .split('/')
                    .any(|part| part == unit || part.strip_suffix(".service") == Some(unit));
            }
            Self::Cgroup(wanted) => Path::new(wanted),
            _ => return false,
        };
        let mounts = ["/sys/fs/cgroup/unified", "/sys/fs/cgroup"];
        let wanted = mounts.iter().find_map(|mount| wanted.strip_prefix(mount).ok()).unwrap_or(wanted);
        Path::new(path).starts_with(Path::new("/").join(wanted))
    }
}

fn as_options(servers: &[Server]) -> String {
    Vec::from_iter(servers.iter().map(|server| format!("{} (--pid {})", server.name, server.pid))).join(", ")
}

/// A sentence on the database servers that could be recorded.
pub fn name_servers() -> String {
    match &running_servers()[..] {
        [] => {
            "No database server is running. MariaDB's is called mariadbd, and PostgreSQL's postgres.".into()
        }
        servers => format!("Database servers that are running: {}.", as_options(servers)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_group_is_matched_by_whole_names() {
        let unit = Target::Unit("mysql".into());
        assert!(unit.holds("/system.slice/mysql.service") && unit.holds("/system.slice/mysql.service/pool"));
        assert!(!unit.holds("/system.slice/mysql-router.service"));
        for path in ["/sys/fs/cgroup/bench/db/", "/bench/db", "bench/db"] {
            let cgroup = Target::Cgroup(path.into());
            assert!(cgroup.holds("/bench/db") && cgroup.holds("/bench/db/1") && !cgroup.holds("/bench/db2"));
        }
    }
}
