//! `hostprof symbolize`, and the hidden command that runs the symbol worker.

use anyhow::{Result, ensure};
use hostprof_recorder::User;
use hostprof_symbolize::symbolize;
use hostprof_symbols::{Namer, worker};
use std::path::PathBuf;
use std::process::ExitCode;

#[derive(clap::Subcommand)]
pub enum Command {
    Symbolize(Args),
    #[command(name = worker::SUBCOMMAND, hide = true)]
    Worker,
}

impl Command {
    pub fn run(self) -> Result<ExitCode> {
        match self {
            Self::Symbolize(args) => args.run(),
            Self::Worker => worker::serve(),
        }
        .map(|()| ExitCode::SUCCESS)
    }
}

/// Add missing function and lock names to recordings, from debug files installed since.
///
/// Files are matched by build ID. If DEBUGINFOD_URLS is set, its servers are asked for the rest.
#[derive(clap::Args)]
pub struct Args {
    /// The recordings, which are updated in place.
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    /// Write a new file instead; takes one recording.
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Also look in and below this directory for debug files, unstripped binaries or an unpacked debug package.
    #[arg(long = "debug-dir", value_name = "DIR")]
    debug_dirs: Vec<PathBuf>,
}

impl Args {
    fn run(self) -> Result<()> {
        let user = User::invoking()?;
        ensure!(
            self.output.is_none() || self.files.len() == 1,
            "-o takes one recording; without it, each is updated in place"
        );
        for directory in &self.debug_dirs {
            ensure!(directory.is_dir(), "--debug-dir {} is not a directory", directory.display());
        }
        let mut namer = Namer::start(self.debug_dirs)?;
        let outcomes =
            self.files.iter().map(|file| symbolize(file, self.output.as_deref(), &mut namer, &user));
        let failures: Vec<_> = outcomes.filter_map(Result::err).map(|error| format!("{error:#}")).collect();
        ensure!(failures.is_empty(), "{}", failures.join("\nhostprof: "));
        Ok(())
    }
}
