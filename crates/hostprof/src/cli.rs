//! The command line of `hostprof`.

use crate::{ab, doctor, present, record, rules, runs, serve, symbolize, top};
use clap::{Parser, Subcommand};
use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;

const EXAMPLE: &str = "Example:
  sudo hostprof record --pid $(pidof postgres) -o before.json -- pgbench -P 1 -T 60
  sudo hostprof record --pid $(pidof postgres) -o after.json -- pgbench -P 1 -T 60
  hostprof diff before.json after.json";

/// Find out why a database benchmark got slower.
#[derive(Parser)]
#[command(name = "hostprof", version, arg_required_else_help = true, after_help = EXAMPLE)]
pub struct Cli {
    #[command(subcommand)]
    command: Command,

    /// Rules that teach hostprof waits of your own, such as `lock: my_latch_acquire`
    #[arg(long, global = true, value_name = "FILE", display_order = 900)]
    rules: Option<PathBuf>,
}

#[derive(Subcommand)]
enum Command {
    Record(record::Args),
    #[command(flatten)]
    Present(present::Command),
    Top(top::Args),
    Ab(ab::Args),
    Serve(serve::Args),
    Runs(runs::Args),
    Doctor(doctor::Args),
    #[command(flatten)]
    Symbols(symbolize::Command),
}

impl Cli {
    pub fn run(self) -> anyhow::Result<ExitCode> {
        self.rules.as_deref().map(rules::teach).transpose()?;
        match self.command {
            Command::Record(args) => args.run(),
            Command::Present(command) => command.run(),
            Command::Top(args) => args.run(),
            Command::Ab(args) => args.run(),
            Command::Serve(args) => args.run(),
            Command::Runs(args) => args.run(),
            Command::Doctor(args) => args.run(),
            Command::Symbols(command) => command.run(),
        }
    }
}

/// Prints an error with its causes, and gives it the status of a usage or input error.
pub fn exit(program: &str, outcome: anyhow::Result<ExitCode>) -> ExitCode {
    outcome.unwrap_or_else(|error| {
        // An error may quote a file's name or a line of a log.
        let lines = Vec::from_iter(format!("{error:#}").lines().map(hostprof_recording::printable));
        let _ = writeln!(std::io::stderr(), "{program}: {}", lines.join("\n"));
        ExitCode::from(2)
    })
}
