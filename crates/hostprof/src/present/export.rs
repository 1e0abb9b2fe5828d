//! `hostprof export`.

use super::load::{load, refusal};
use super::options::{Names, Range};
use super::output::write_output;
use anyhow::{Context, bail, ensure};
use hostprof_analyze::results::SelectedRecording;
use hostprof_analyze::threads::StatementTime;
use hostprof_analyze::ticks;
use hostprof_render::export::{self, StackFilter, Stacks};
use hostprof_render::printable;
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
    /// Split by statement: CSV gets a row for each statement in each window, and stacks get the statement as
    /// their root
    #[arg(long)]
    by_statement: bool,
    /// Take only the statement whose shape holds this text
    #[arg(long, value_name = "TEXT")]
    statement: Option<String>,
    /// Write to this file instead of the standard output
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    #[command(flatten)]
    range: Range,
    #[command(flatten)]
    names: Names,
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
    pub fn run(mut self) -> anyhow::Result<ExitCode> {
        let format = self.format()?;
        ensure!(
            format != Format::Csv || self.stacks.is_none(),
            "CSV has no stacks; add --format folded or pprof"
        );
        let to_stdout = self.output.as_deref().is_none_or(|path| path == Path::new("-"));
        if format == Format::Pprof && to_stdout && std::io::stdout().is_terminal() {
            bail!("pprof is binary; write it to a file with -o profile.pb.gz");
        }
        let mut source = load(&self.file, &self.range.selection())?;
        self.names.hide([&mut source], &mut self.range);
        let recording = &source.recording;
        let input = SelectedRecording::new(&source, &self.range.selection()).map_err(refusal)?;
        let profile = || {
            let profile = input.profile().filter(|it| it.traced);
            let reason =
                recording.collectors.get("threads").and_then(|collector| collector.reason.as_deref());
            let reason = reason.unwrap_or("`hostprof record --pid PID` takes them when run as root");
            profile.with_context(|| format!("{} holds no stacks: {}", source.name, printable(reason)))
        };
        let ticks = ticks::within(recording, input.from_s, input.to_s);
        let asks_for_statements = self.by_statement || self.statement.is_some();
        if asks_for_statements && !input.threads.has_statements() {
            let reason = recording.collectors.get("statements").and_then(|it| it.reason.as_deref());
            let reason = reason.unwrap_or("`hostprof record --pid PID` takes them when run as root");
            bail!("{} holds no statements: {}", source.name, printable(reason));
        }
        let only =
            self.statement.as_deref().map(|text| pick(text, input.threads.statement_seconds(ticks.clone())));
        let only = only.transpose()?;
        let stacks = || {
            let whole = profile()?;
            let parts = match asks_for_statements
                || (format == Format::Pprof && input.threads.has_statements())
            {
                true => {
                    let is_wanted = |text: &str, _| only.as_deref().is_none_or(|only| only == text);
                    let parts = input.threads.stacks_by_statement(std::slice::from_ref(&ticks), is_wanted);
                    parts.into_iter().map(|(text, part)| (Some(text), part)).collect()
                }
                false => vec![(None, whole)],
            };
            let filter = self.stacks.unwrap_or(StackFilter::Busy);
            anyhow::Ok(Stacks { parts, filter, rooted_in_statements: self.by_statement })
        };
        let content = match format {
            Format::Csv if asks_for_statements => export::csv_by_statement(&input, only.as_deref())?,
            Format::Csv => export::csv(&input)?,
            Format::Folded => export::folded(&stacks()?).into_bytes(),
            Format::Pprof => {
                let started =
                    recording.header.started_unix_us.map(|us| us.saturating_add((input.from_s * 1e6) as i64));
                export::pprof(&stacks()?, started)?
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

/// The one statement that is `wanted` or holds it, whatever the case and the spacing.
fn pick(wanted: &str, statements: Vec<StatementTime>) -> anyhow::Result<String> {
    const MOST_LISTED: usize = 10;
    let plain = |text: &str| text.split_whitespace().collect::<String>().to_lowercase();
    // A report ends a statement that it has cut with an ellipsis.
    let part = plain(wanted.trim_end_matches('…'));
    let mut seen = std::collections::HashSet::new();
    let all = statements.into_iter().map(|it| it.text).filter(|text| seen.insert(text.clone()));
    let (found, others): (Vec<_>, Vec<_>) = all.partition(|text| plain(text).contains(&part));
    let list = |texts: &[String]| {
        texts.iter().take(MOST_LISTED).map(|text| format!("\n  {}", printable(text))).collect::<String>()
    };
    match (found.iter().find(|text| plain(text) == part), &found[..]) {
        (Some(text), _) | (_, [text]) => Ok(text.clone()),
        (_, []) => bail!("no statement holds `{wanted}`; those that took longest are:{}", list(&others)),
        _ => bail!("{} statements hold `{wanted}`; give more of one of them:{}", found.len(), list(&found)),
    }
}
