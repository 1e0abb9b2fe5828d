//! The command line of `hostprof-feed`.

use super::import::ImportArgs;
use crate::arguments::{SocketArg, parse_label};
use anyhow::ensure;
use clap::{Parser, Subcommand};
use hostprof_feed::Event;
use hostprof_recorder::feeds::{Link, now_us, read_pipe, run_command};
use hostprof_recorder::parse_duration;
use hostprof_recording::Mark;
use std::ffi::OsString;
use std::io::IsTerminal;
use std::process::ExitCode;
use std::time::Duration;

const USAGE: &str = "BENCHMARK | hostprof-feed [OPTIONS]
       hostprof-feed [OPTIONS] -- BENCHMARK...
       hostprof-feed [OPTIONS] SUBCOMMAND";
const EXAMPLES: &str = "Examples:
  sysbench oltp_read_write --report-interval=1 run | hostprof-feed
  hostprof-feed -- pgbench -P 1 -T 60
  sysbench ... | ssh dbhost hostprof-feed
  hostprof-feed poll mysql://root@localhost
  hostprof-feed mark failover
  hostprof-feed import sysbench.txt iostat.txt vmstat.txt -o old.json";

/// Give a benchmark's throughput to the running recorders. Its output passes through unchanged.
#[derive(Parser)]
#[command(name = "hostprof-feed", version, after_help = EXAMPLES, override_usage = USAGE)]
#[command(subcommand_help_heading = "Subcommands")]
pub struct Cli {
    #[command(flatten)]
    socket: SocketArg,
    /// Label the runs, such as allocator=jemalloc
    #[arg(short, long = "label", value_name = "KEY=VALUE", value_parser = parse_label, global = true)]
    labels: Vec<(String, String)>,
    #[command(subcommand)]
    action: Option<Action>,
    /// The benchmark to run. Without one, standard input is read
    #[arg(last = true, value_name = "BENCHMARK")]
    command: Vec<OsString>,
}

#[derive(Subcommand)]
enum Action {
    /// Read a server's own counters and settings, for a load that prints nothing
    Poll(PollArgs),
    /// Name this moment, such as the end of a warm-up; --from and --to accept the name
    Mark {
        /// Any short text, such as failover
        name: String,
    },
    /// Make a recording from saved logs
    Import(ImportArgs),
}

#[derive(clap::Args)]
struct PollArgs {
    /// mysql://USER@HOST:PORT, postgres://USER@HOST:PORT/DATABASE, redis://HOST:PORT or mongodb://HOST:PORT,
    /// with ?socket=PATH or ?sslmode=MODE. A password comes from the client's usual variable or file
    url: String,
    /// The time between readings
    #[arg(long, default_value = "1s", value_name = "TIME", value_parser = parse_duration)]
    interval: Duration,
    /// Stop after this long, such as 60s
    #[arg(long, value_name = "TIME", value_parser = parse_duration)]
    duration: Option<Duration>,
    /// Record the version and settings only, beside a benchmark's own feed
    #[arg(long)]
    settings_only: bool,
    /// On MySQL and MariaDB, count COMMIT statements and not queries
    #[arg(long)]
    transactions: bool,
}

impl Cli {
    pub fn run(self) -> anyhow::Result<ExitCode> {
        let mut link = Link::new(self.socket.socket);
        link.labels = self.labels.into_iter().collect();
        match self.action {
            Some(Action::Poll(PollArgs { url, interval, duration, settings_only, transactions })) => {
                ensure!(interval >= Duration::from_millis(100), "--interval is 100ms at the least");
                let options = hostprof_poll::Options { interval, duration, settings_only, transactions };
                link.poll(&hostprof_poll::Address::parse(&url)?, &options)?;
            }
            Some(Action::Import(arguments)) => arguments.run(link.labels)?,
            Some(Action::Mark { name }) => {
                ensure!(!name.trim().is_empty(), "a mark needs a name");
                link.send(vec![Event::Mark(Mark { at_us: now_us(), name })]);
                link.close();
            }
            None if self.command.is_empty() => {
                ensure!(
                    !std::io::stdin().is_terminal(),
                    "pipe a benchmark into it, or name one after --\n\n{EXAMPLES}"
                );
                read_pipe(link)?;
            }
            None => return run_command(&self.command, link),
        }
        Ok(ExitCode::SUCCESS)
    }
}
