//! `hostprof export`.

use super::load::{load, refusal};
use super::{Range, write_output};
use anyhow::{Context, bail, ensure};
use hostprof_analyze::results::SelectedRecording;
use hostprof_render::export::{self, StackFilter};
use std::io::IsTerminal;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

/// Write a recording's windows as CSV, or its stacks for flame graph tools and pprof
#[derive(clap::Args)]
pub struct Args {
    /// A recording, a benchmark's log, a run from `hostprof runs` or a time such as 03:10..03:20
    file: PathBuf,
    /// What to write [default: by the name given to -o, or else csv]
    #[arg(long)]
    format: Option<Format>,
    /// Which stacks to write, for folded and pprof [default: busy]
    #[arg(long)]
    stacks: Option<StackFilter>,
    /// Write to this file instead of the standard output
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    #[command(flatten)]
    range: Range,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum Format {
    /// One row a window
    Csv,
    /// One line a stack, with its microseconds
    Folded,
    /// For go tool pprof, Pyroscope and Parca
    Pprof,
}

impl Args {
    pub fn run(self) -> anyhow::Result<ExitCode> {
        let format = self.format()?;
        ensure!(
            format != Format::Csv || self.stacks.is_none(),
            "CSV has no stacks; add --format folded or pprof"
        );
        let to_stdout = self.output.as_deref().is_none_or(|path| path == Path::new("-"));
        if format == Format::Pprof && to_stdout && std::io::stdout().is_terminal() {
            bail!("pprof is binary; write it to a file with -o profile.pb.gz");
        }
        let source = load(&self.file)?;
        let recording = &source.recording;
        let input = SelectedRecording::new(&source, &self.range.selection()).map_err(refusal)?;
        let profile = || {
            let profile = input.profile().filter(|it| it.traced);
            let reason =
                recording.collectors.get("threads").and_then(|collector| collector.reason.as_deref());
            let reason = reason.unwrap_or("`hostprof record --pid PID` takes them when run as root");
            profile.with_context(|| {
                format!("{} holds no stacks: {}", source.name, hostprof_render::printable(reason))
            })
        };
        let filter = self.stacks.unwrap_or(StackFilter::Busy);
        let content = match format {
            Format::Csv => export::csv(&input)?,
            Format::Folded => export::folded(&profile()?, filter).into_bytes(),
            Format::Pprof => {
                let started =
                    recording.header.started_unix_us.map(|us| us.saturating_add((input.from_s * 1e6) as i64));
                export::pprof(&profile()?, filter, started)?
            }
        };
        write_output(self.output.as_deref(), &content, &[self.file])?;
        Ok(ExitCode::SUCCESS)
    }

    fn format(&self) -> anyhow::Result<Format> {
        let name = self
            .output
            .as_deref()
            .and_then(Path::file_name)
            .unwrap_or_default()
            .to_string_lossy()
            .to_lowercase();
        Ok(match self.format {
            Some(format) => format,
            _ if name.ends_with(".csv") || !name.contains('.') => Format::Csv,
            _ if name.ends_with(".folded") || name.ends_with(".collapsed") => Format::Folded,
            _ if [".pprof", ".pb", ".pb.gz", ".pprof.gz"].iter().any(|end| name.ends_with(end)) => {
                Format::Pprof
            }
            _ => bail!(
                "{name} does not end in .csv, .folded or .pb.gz; choose with --format csv, folded or pprof"
            ),
        })
    }
}
