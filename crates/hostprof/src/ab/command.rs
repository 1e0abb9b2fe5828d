//! The options of `hostprof ab`, and its exit status.

use super::status::StatusLine;
use crate::arguments::{RecorderArgs, ServerArgs, SocketArg, TargetArgs};
use crate::present::{self, Format, Output, parse_percent};
use anyhow::ensure;
use hostprof_analyze::results::Gate;
use hostprof_analyze::{Sides, Which};
use hostprof_experiment::{Finished, Options};
use hostprof_recorder::{block_on, parse_duration, say};
use std::ffi::OsString;
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

/// Alternate two states under a load until it is sure whether they differ, and say why
#[derive(clap::Args)]
#[command(after_help = "Examples:
  sudo hostprof ab --live --name mariadbd \\
      --before \"mariadb -e 'set global innodb_adaptive_hash_index=0'\" \\
      --after \"mariadb -e 'set global innodb_adaptive_hash_index=1'\" -- \\
      sysbench ... --time=0 --report-interval=1 run
  sudo hostprof ab --name postgres --before './restart old' --after './restart new' -- \\
      pgbench -P 1 -T 10")]
pub struct Args {
    /// A shell command that puts the system into the state before the change, and ends when it is
    /// ready. Leave out both commands if the load picks a server by $HOSTPROF_SIDE
    #[arg(long, value_name = "COMMAND", requires = "after")]
    before: Option<OsString>,

    /// The same for the state after the change
    #[arg(long, value_name = "COMMAND", requires = "before")]
    after: Option<OsString>,

    /// Start the load once, and alternate the sides while it runs
    #[arg(long, requires = "before")]
    live: bool,

    /// The sides are the same once it is sure that they differ by less than this
    #[arg(long, value_name = "PERCENT", value_parser = parse_percent, default_value = "1%")]
    margin: f64,

    /// Stop after this long, sure or not
    #[arg(long, value_name = "TIME", value_parser = parse_duration, default_value = "10m")]
    max_time: Duration,

    /// Exit with status 1 if a side fails, or more than this much speed was lost, such as 5%
    #[arg(long, value_name = "PERCENT", value_parser = parse_percent)]
    fail_on_regression: Option<f64>,

    /// The directory to keep the recordings in, for `hostprof diff DIR` [default: hostprof-ab-DATE-TIME]
    #[arg(long, short, value_name = "DIR")]
    output: Option<PathBuf>,

    /// What to write to the standard output [default: text]
    #[arg(long)]
    format: Option<Format>,

    /// Show every row, figure, setting and stack frame
    #[arg(long)]
    full: bool,

    #[command(flatten)]
    target: TargetArgs,

    #[command(flatten)]
    recorder: RecorderArgs,

    #[command(flatten)]
    server: ServerArgs,

    #[command(flatten)]
    socket: SocketArg,

    /// The benchmark. It runs with HOSTPROF_SIDE set to before or after
    #[arg(last = true, required = true, value_name = "LOAD")]
    load: Vec<OsString>,
}

impl Args {
    pub fn run(self) -> anyhow::Result<ExitCode> {
        ensure!(self.margin > 0.0, "--margin must be above 0%, since no interval is that narrow");
        let gate = Gate { threshold: self.fail_on_regression, margin: self.margin, ..Gate::default() };
        let options = Options {
            commands: Sides { before: self.before, after: self.after }.both(),
            is_live: self.live,
            margin: gate.margin,
            threshold: gate.threshold,
            max_time: self.max_time,
            directory: self.output,
            target: self.target.into_target(),
            recording: self.recorder.options(self.load, &self.server, &self.socket)?,
        };
        let mut status = StatusLine::default();
        let Finished { directory, journal, error } =
            block_on(hostprof_experiment::run(&options, &mut |progress| status.show(progress)))?;
        if journal.restored == Some(false) {
            say("\"before\" could not be restored, since its command failed; check the system's state");
        }
        if journal.rounds.is_empty() {
            let fails_gate = gate.threshold.is_some()
                && journal.broken.as_ref().is_some_and(|broken| broken.side == Some(Which::After));
            say(&error
                .map_or_else(|| hostprof_render::text::no_rounds(&journal), |error| format!("{error:#}")));
            return Ok(ExitCode::from(if fails_gate { 1 } else { 2 }));
        }
        say(&format!("kept the recordings; `hostprof diff {}` shows this again", directory.display()));
        // Read back, so that `diff` gives the same result to the last digit.
        let journal = if error.is_none() { hostprof_experiment::read_journal(&directory)? } else { journal };
        let output = Output::standard(self.format, self.full);
        let has_failed = journal.broken.is_some() || journal.restored == Some(false);
        let status = present::show_experiment(&directory, journal, gate, &output, None)?;
        match error {
            Some(error) if status == ExitCode::SUCCESS => Err(error),
            Some(error) => Ok(status).inspect(|_| say(&format!("{error:#}"))),
            None if has_failed && status == ExitCode::SUCCESS => Ok(ExitCode::from(2)),
            None => Ok(status),
        }
    }
}
