//! `hostprof top`.

use crate::arguments::{RecorderArgs, SocketArg, TargetArgs};
use crate::present::{Names, terminal};
use anyhow::ensure;
use hostprof_recorder::Parties;
use std::io::{IsTerminal, stdout};
use std::process::ExitCode;

/// Watch throughput, thread time, locks, disks and huge pages live
#[derive(clap::Args)]
#[command(after_help = "Example:
  sudo hostprof top --pid $(pidof mariadbd)
  sysbench ... --report-interval=1 run | hostprof-feed      (in another terminal)")]
pub struct Args {
    #[command(flatten)]
    target: TargetArgs,
    #[command(flatten)]
    recorder: RecorderArgs,
    #[command(flatten)]
    socket: SocketArg,
    #[command(flatten)]
    names: Names,
}

impl Args {
    pub fn run(self) -> anyhow::Result<ExitCode> {
        let targets = self.target.into_target().pids()?;
        ensure!(stdout().is_terminal(), "top needs a terminal; for a file or a pipe, use `hostprof record`");
        hostprof_top::run(hostprof_top::Options {
            plan: self.recorder.plan(Parties { targets, clients: Vec::new() }),
            how_to_feed: self.socket.how_to_feed(),
            socket: self.socket.socket,
            masks: self.names.masks(),
            colour: terminal().colour,
        })?;
        Ok(ExitCode::SUCCESS)
    }
}
