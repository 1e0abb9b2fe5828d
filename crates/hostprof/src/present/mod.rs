//! The commands that read recordings: `report`, `diff`, `table` and `export`.

mod diffs;
mod export;

mod load;
mod options;
mod output;

pub use diffs::show_experiment;
pub use options::{Names, parse_percent};
pub use output::{Format, Output, terminal, terminal_of, write_output};

use anyhow::bail;
use hostprof_analyze::results::{Diff, Gate, Hosts, Layout, Report, Selection, Source, Table};
use hostprof_render::text::{self, Detail};
use hostprof_render::{html, json};
use load::{load, load_all, refusal};
use options::Range;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

const JSON_TRACK_STEPS: usize = 3600;
const HOW_TO_FEED: &str = "hostprof record --pid PID -- sysbench ... --report-interval=1 run";

#[derive(clap::Subcommand)]
pub enum Command {
    Report(ReportArgs),
    Diff(DiffArgs),
    Table(TableArgs),
    Export(export::Args),
}

/// Say what limits a run, and why it dipped
#[derive(clap::Args)]
pub struct ReportArgs {
    /// A recording, a benchmark's log, a run from `hostprof runs` or a time such as 03:10..03:20, or several
    /// hosts' recordings of one run. With no FILE, --from and --to are times of day in the history of `hostprof
    /// serve`
    #[arg(value_name = "FILE", required_unless_present = "from")]
    files: Vec<PathBuf>,
    #[command(flatten)]
    range: Range,
    #[command(flatten)]
    names: Names,
    #[command(flatten)]
    output: Output,
}

/// Say whether one run is slower than another, and why
#[derive(clap::Args)]
#[command(
    override_usage = "hostprof diff [OPTIONS] BEFORE AFTER\n       hostprof diff [OPTIONS] --before FILE... --after FILE...\n       hostprof diff [OPTIONS] DIR"
)]
pub struct DiffArgs {
    /// Two recordings, benchmark logs, runs from `hostprof runs` or times such as 03:10..03:20; or
    /// the directory that `hostprof ab` kept
    #[arg(value_name = "FILE", conflicts_with_all = ["before", "after"])]
    files: Vec<PathBuf>,
    #[command(flatten)]
    sides: Sides,
    /// Exit with status 1 if a run is broken, or more than this much speed was lost, such as 5%
    #[arg(long, value_name = "PERCENT", value_parser = parse_percent)]
    fail_on_regression: Option<f64>,
    /// The sides are the same if they surely differ by less than this [default: 3%, or the experiment's]
    #[arg(long, value_name = "PERCENT", value_parser = parse_percent)]
    margin: Option<f64>,
    /// How much identical runs differ on this host. With one run a side, it is added to the limit of
    /// --fail-on-regression
    #[arg(long, value_name = "PERCENT", value_parser = parse_percent, default_value = "10%")]
    spread: f64,
    #[command(flatten)]
    range: Range,
    #[command(flatten)]
    names: Names,
    #[command(flatten)]
    output: Output,
}

/// Lay out many runs by their labels, such as threads against allocator
#[derive(clap::Args)]
pub struct TableArgs {
    /// Recordings, benchmark logs or runs from `hostprof runs`; runs with the same labels are repeats
    #[arg(value_name = "FILE", conflicts_with_all = ["before", "after"], required_unless_present = "before")]
    files: Vec<PathBuf>,
    #[command(flatten)]
    sides: Sides,
    /// A label to group the runs by. If it is given several times, the ratios compare the values of the last
    /// [default: the labels that vary]
    #[arg(long, value_name = "LABEL", value_delimiter = ',')]
    by: Vec<String>,
    /// The value of the last --by label that the others are compared with [default: the first]
    #[arg(long, value_name = "VALUE", conflicts_with = "before")]
    base: Option<String>,
    #[command(flatten)]
    range: Range,
    #[command(flatten)]
    names: Names,
    #[command(flatten)]
    output: Output,
}

#[derive(clap::Args)]
struct Sides {
    /// The runs before the change
    #[arg(long, value_name = "FILE", num_args = 1.., requires = "after")]
    before: Vec<PathBuf>,
    /// The runs after the change
    #[arg(long, value_name = "FILE", num_args = 1.., requires = "before")]
    after: Vec<PathBuf>,
}

impl Command {
    pub fn run(self) -> anyhow::Result<ExitCode> {
        match self {
            Self::Report(args) => args.run(),
            Self::Diff(args) => args.run(),
            Self::Table(args) => args.run(),
            Self::Export(args) => args.run(),
        }
    }
}

impl ReportArgs {
    fn run(mut self) -> anyhow::Result<ExitCode> {
        if self.files.is_empty() {
            self.files.extend(self.range.take_as_history());
        }
        // The range is in one host's time, and the others started at other times.
        let selection = if self.files.len() > 1 { Selection::default() } else { self.range.selection() };
        let sources = &mut load_all(&[&self.files], &selection)?[0];
        self.names.hide(sources.iter_mut(), &mut self.range);
        let [source] = &sources[..] else { return self.run_on_hosts(sources) };
        let report = Report::of(source, &self.range.selection()).map_err(refusal)?;
        let content = match self.output.format() {
            Format::Json => json::report(&report)?,
            Format::Html => html::report(&report, source, self.output.detail(), HOW_TO_FEED),
            Format::Text | Format::Markdown => {
                self.output.page(&text::report(&report, self.output.detail(), HOW_TO_FEED))
            }
        };
        self.output.write(&content, &self.files)?;
        Ok(ExitCode::SUCCESS)
    }

    fn run_on_hosts(&self, sources: &[Source]) -> anyhow::Result<ExitCode> {
        let hosts = |most_steps| Hosts::of(sources, &self.range.selection(), most_steps).map_err(refusal);
        let content = match self.output.format() {
            Format::Json => json::hosts(&hosts(JSON_TRACK_STEPS)?)?,
            Format::Text | Format::Markdown | Format::Html => {
                self.output.page(&text::hosts(&hosts(text::TRACK_STEPS)?, self.output.detail()))
            }
        };
        self.output.write(&content, &self.files)?;
        Ok(ExitCode::SUCCESS)
    }
}

impl DiffArgs {
    fn run(mut self) -> anyhow::Result<ExitCode> {
        let (before, after) = match &self.files[..] {
            [] if !self.sides.before.is_empty() => (&self.sides.before[..], &self.sides.after[..]),
            [directory] if directory.is_dir() => return self.run_on_experiment(directory),
            [_, _] => self.files.split_at(1),
            files => bail!(
                "diff takes two files, and got {}; for several runs a side, use --before FILE... --after FILE...",
                files.len()
            ),
        };
        let paths = [before, after].concat();
        let sources = load_all(&[before, after], &self.range.selection())?;
        self.names.hide(sources.iter_mut().flatten(), &mut self.range);
        let gate = self.gate(Gate::default().margin);
        let diff = Diff::of(&sources[0], &sources[1], &self.range.selection(), gate).map_err(refusal)?;
        diffs::show(&diff, [&sources[0], &sources[1]], &self.output, &paths)
    }

    fn run_on_experiment(&self, directory: &Path) -> anyhow::Result<ExitCode> {
        let Selection { from: None, to: None, run: None } = self.range.selection() else {
            bail!("an experiment is compared by its rounds, so --from, --to and --run do not apply to it");
        };
        let journal = hostprof_experiment::read_journal(directory)?;
        let gate = self.gate(journal.margin);
        show_experiment(directory, journal, gate, &self.output, self.names.masks())
    }

    fn gate(&self, usual_margin: f64) -> Gate {
        Gate {
            threshold: self.fail_on_regression,
            spread: self.spread,
            margin: self.margin.unwrap_or(usual_margin),
        }
    }
}

impl TableArgs {
    fn run(mut self) -> anyhow::Result<ExitCode> {
        let (before, after) = (&self.sides.before[..], &[self.files, self.sides.after].concat()[..]);
        let sources = load_all(&[before, after], &self.range.selection())?;
        let masks = self.names.hide(sources.iter_mut().flatten(), &mut self.range);
        let base = self.base.map(|base| masks.map_or(base.clone(), |masks| masks.given(&base)));
        let layout = Layout { by: self.by, base };
        let table = Table::of(&sources[0], &sources[1], &self.range.selection(), &layout).map_err(refusal)?;
        let content = match self.output.format() {
            Format::Json => json::table(&table)?,
            Format::Html => html::table(&table, self.output.detail()),
            Format::Text | Format::Markdown => self.output.page(&text::table(&table, self.output.detail())),
        };
        self.output.write(&content, &[before, after].concat())?;
        Ok(ExitCode::SUCCESS)
    }
}

/// One screen about a finished recording. `how_to_feed` is a command, shown if it has no feed.
pub fn summary(path: &Path, how_to_feed: &str) -> anyhow::Result<hostprof_render::Page> {
    let report = Report::of(&load(path, &Selection::default())?, &Selection::default()).map_err(refusal)?;
    Ok(text::report(&report, Detail::Summary, how_to_feed))
}
