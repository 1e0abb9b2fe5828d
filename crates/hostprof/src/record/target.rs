//! Which processes to record.

use anyhow::bail;
use hostprof_collect::host::running_servers;

#[derive(clap::Args, Clone, Debug, Default)]
pub struct TargetArgs {
    /// The processes to record, with their children; all that pidof prints
    #[arg(long, short, num_args = 0.., value_name = "PID")]
    pub pid: Option<Vec<String>>,
}

impl TargetArgs {
    /// Empty if no target was named.
    pub fn pids(&self) -> anyhow::Result<Vec<u32>> {
        let Some(values) = &self.pid else { return Ok(Vec::new()) };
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
}

/// A sentence on the database servers that could be recorded.
pub fn name_servers() -> String {
    let servers: Vec<_> =
        running_servers().iter().map(|server| format!("{} (--pid {})", server.name, server.pid)).collect();
    if servers.is_empty() {
        "No database server is running. MariaDB's is called mariadbd, and PostgreSQL's postgres.".into()
    } else {
        format!("Database servers that are running: {}.", servers.join(", "))
    }
}
