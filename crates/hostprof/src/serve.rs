//! `hostprof serve`.

use crate::arguments::{ServerArgs, SocketArg, TargetArgs, parse_label};
use hostprof_sidecar::{Config, DIRECTORY_VARIABLE, parse_address, parse_interval};
use std::net::SocketAddr;
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

/// Record all the time, and keep each benchmark as a run of its own
#[derive(clap::Args)]
#[command(after_help = "With no target named, it records each database server that it finds.

Examples:
  sudo hostprof serve
  sudo hostprof serve --unit mysql --listen 9477")]
pub struct Args {
    /// The configuration file; options take precedence [default: /etc/hostprof/config.toml]
    #[arg(long, short, value_name = "FILE")]
    config: Option<PathBuf>,

    #[command(flatten)]
    target: TargetArgs,

    /// Where recordings are kept [default: /var/lib/hostprof]
    #[arg(long, value_name = "DIR", env = DIRECTORY_VARIABLE)]
    dir: Option<PathBuf>,

    /// Serve /metrics for Prometheus; a port alone means loopback
    #[arg(long, value_name = "[ADDRESS:]PORT", value_parser = parse_address)]
    listen: Option<SocketAddr>,

    /// The length of a window, from 100ms to 1m [default: 1s]
    #[arg(long, value_name = "TIME", value_parser = parse_interval)]
    interval: Option<Duration>,

    /// Use no eBPF, and so record no waits or stacks
    #[arg(long)]
    no_bpf: bool,

    /// Do not record the shapes of the servers' statements. Their literals are never stored
    #[arg(long)]
    no_statements: bool,

    #[command(flatten)]
    server: ServerArgs,

    /// A label for every recording; may be repeated
    #[arg(long, short, value_parser = parse_label, value_name = "KEY=VALUE")]
    label: Vec<(String, String)>,

    #[command(flatten)]
    socket: SocketArg,
}

impl Args {
    pub fn run(self) -> anyhow::Result<ExitCode> {
        let mut config = Config::read(self.config.as_deref())?;
        config.dir = self.dir.or(config.dir);
        config.socket = self.socket.socket.or(config.socket);
        config.listen = self.listen.or(config.listen);
        config.interval = self.interval.unwrap_or(config.interval);
        config.bpf &= !self.no_bpf;
        config.statements &= !self.no_statements;
        config.server = self.server.login()?.unwrap_or(config.server);
        config.labels.extend(self.label);
        config.rules.as_deref().map(crate::rules::teach).transpose()?;
        hostprof_sidecar::serve(config, self.target.into_target())?;
        Ok(ExitCode::SUCCESS)
    }
}
