//! `hostprof doctor`.

/// Show which collectors work on this host, and how to get the others.
#[derive(clap::Args)]
pub struct Args {}

impl Args {
    pub fn run(self) -> anyhow::Result<std::process::ExitCode> {
        anyhow::bail!("there are no collectors")
    }
}
