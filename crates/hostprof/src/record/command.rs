//! `hostprof record`.

use super::status::StatusLine;
use crate::arguments::{RecorderArgs, ServerArgs, SocketArg, TargetArgs, parse_label};
use crate::overwrite::ensure_not_redirected_to;
use crate::present;
use hostprof_recorder::capture::{self, Outcome};
use hostprof_recorder::feeds::exit_code;
use hostprof_recorder::{block_on, parse_duration, say};
use std::ffi::OsString;
use std::io::{Write, stderr};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Duration;

/// Record a process, the host around it and a benchmark's throughput
#[derive(clap::Args)]
#[command(after_help = "Examples:
  sudo hostprof record --pid $(pidof mariadbd) -o before.json -- \\
      sysbench ... --report-interval=1 run
  sudo hostprof record --pid $(pidof postgres) --duration 60s
  sudo hostprof record -- db_bench --benchmarks=fillrandom --stats_interval_seconds=1")]
pub struct Args {
    #[command(flatten)]
    target: TargetArgs,

    /// The file to write [default: hostprof-DATE-TIME.json]
    #[arg(long, short, value_name = "FILE")]
    output: Option<PathBuf>,

    /// Overwrite the file if it exists
    #[arg(long, short)]
    force: bool,

    /// End the recording, and the command, after this long
    #[arg(long, short, value_parser = parse_duration, value_name = "TIME")]
    duration: Option<Duration>,

    /// A label for `hostprof table`; may be repeated
    #[arg(long, short, value_parser = parse_label, value_name = "KEY=VALUE")]
    label: Vec<(String, String)>,

    /// Print no summary at the end
    #[arg(long, short)]
    quiet: bool,

    #[command(flatten)]
    recorder: RecorderArgs,

    #[command(flatten)]
    server: ServerArgs,

    #[command(flatten)]
    socket: SocketArg,

    /// The benchmark to run. The recording ends when it does. If no target is named, this command is the target
    #[arg(last = true)]
    command: Vec<OsString>,
}

impl Args {
    pub fn run(self) -> anyhow::Result<ExitCode> {
        self.output.iter().try_for_each(|path| ensure_not_redirected_to(path))?;
        let has_load = !self.command.is_empty();
        let options = capture::Options {
            targets: self.target.into_target().pids()?,
            labels: self.label.into_iter().collect(),
            duration: self.duration,
            output: self.output,
            overwrite: self.force,
            ..self.recorder.options(self.command, &self.server, &self.socket)?
        };
        let mut status = StatusLine::new(has_load);
        let Outcome { path, failure } =
            block_on(capture::record(&options, |progress| status.show(progress)))?;
        say(&format!("wrote {}", path.display()));
        if !self.quiet
            && let Err(error) = print_summary(&path, &self.socket.how_to_feed(), has_load)
        {
            say(&format!("there is no summary: {error:#}"));
        }
        Ok(failure.map_or(ExitCode::SUCCESS, |status| {
            say(&format!("the command failed ({status})"));
            ExitCode::from(exit_code(status))
        }))
    }
}

/// A benchmark's standard output is often saved and parsed, so beside one the summary goes to stderr.
fn print_summary(path: &Path, how_to_feed: &str, has_load: bool) -> anyhow::Result<()> {
    let page = present::summary(path, how_to_feed)?;
    if !has_load {
        return present::write_output(None, page.for_terminal(present::terminal()).as_bytes(), &[]);
    }
    Ok(stderr().write_all(page.for_terminal(present::terminal_of(stderr())).as_bytes())?)
}
