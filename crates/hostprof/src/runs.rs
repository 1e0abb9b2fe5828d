//! `hostprof runs`: the benchmarks that `serve` has recorded.

use crate::present::{Names, write_output};
use crate::record::parse_label;
use hostprof_recorder::say;
use hostprof_render::printable;
use hostprof_render::units;
use hostprof_sidecar::{DIRECTORY_VARIABLE, default_directory};
use hostprof_store::{Kind, RunSummary, Store};
use jiff::Timestamp;
use serde::Serialize;
use std::path::PathBuf;
use std::process::ExitCode;

/// List the benchmarks that `hostprof serve` has recorded
#[derive(clap::Args)]
#[command(after_help = "Every command that takes a file takes a run's name, or a range of time:
  hostprof report last
  hostprof diff last~1 last
  hostprof report 03:12
  hostprof diff 02:00..02:10 03:10..03:20")]
pub struct Args {
    /// Where recordings are kept [default: /var/lib/hostprof]
    #[arg(long, value_name = "DIR", env = DIRECTORY_VARIABLE)]
    dir: Option<PathBuf>,

    /// Only the runs with this label; may be repeated
    #[arg(long, short, value_parser = parse_label, value_name = "KEY=VALUE")]
    label: Vec<(String, String)>,

    /// What to write
    #[arg(long, default_value = "text")]
    format: Format,

    #[command(flatten)]
    names: Names,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Text,
    Json,
    /// One name a line, to pass to `table` or `diff`
    Names,
}

#[derive(Serialize)]
struct Listed {
    name: String,
    file: PathBuf,
    server: String,
    #[serde(serialize_with = "as_text")]
    started: Timestamp,
    #[serde(flatten)]
    summary: RunSummary,
}

fn as_text<S: serde::Serializer>(moment: &Timestamp, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_str(moment)
}

impl Args {
    pub fn run(self) -> anyhow::Result<ExitCode> {
        let store = Store::new(&self.dir.map_or_else(default_directory, Ok)?);
        let mut runs = Vec::new();
        for entry in store.entries()?.into_iter().filter(|entry| entry.kind == Kind::Run) {
            let Some(file) = store.path(&entry) else { continue };
            let started = Timestamp::from_microsecond(entry.started_unix_us).unwrap_or_default();
            match store.summary(&entry) {
                Ok(summary) => {
                    runs.push(Listed { name: entry.name, file, server: entry.server, started, summary })
                }
                Err(error) => say(&format!("cannot read {}: {error}", file.display())),
            }
        }
        if runs.is_empty() {
            say(
                "there are no runs yet; one is recorded when a benchmark's output is piped into hostprof-feed",
            );
        }
        runs.retain(|run| self.label.iter().all(|(key, value)| run.summary.labels.get(key) == Some(value)));
        if let Some(mut masks) = self.names.masks() {
            for Listed { name, file, server, summary, .. } in &mut runs {
                *name = masks.unless_public("run", name);
                *file = masks.path(&file.to_string_lossy()).into();
                *server = masks.program(server);
                masks.labels(&mut summary.labels);
                for words in summary.benchmark.iter_mut().chain(&mut summary.failure) {
                    *words = masks.sentence(words);
                }
            }
        }
        let text = match self.format {
            Format::Text => table(&runs),
            Format::Json => serde_json::to_string_pretty(&runs)? + "\n",
            Format::Names => runs.iter().map(|run| printable(&run.name) + "\n").collect(),
        };
        write_output(None, text.as_bytes(), &[])?;
        Ok(ExitCode::SUCCESS)
    }
}

fn table(runs: &[Listed]) -> String {
    let headings = ["name", "started", "length", "throughput", "server", "labels"].map(String::from);
    let rows: Vec<_> = runs.first().map(|_| headings).into_iter().chain(runs.iter().map(row)).collect();
    let widths: [_; 6] =
        std::array::from_fn(|at| rows.iter().map(|row| row[at].chars().count()).max().unwrap_or(0));
    let line = |row: &[String; 6]| {
        let cells = row.iter().zip(widths).enumerate().map(|(column, (cell, width))| match column {
            2 | 3 => format!("{cell:>width$}"),
            _ => format!("{cell:width$}"),
        });
        printable(Vec::from_iter(cells).join("  ").trim_end()) + "\n"
    };
    rows.iter().map(line).collect()
}

fn row(Listed { name, server, started, summary, .. }: &Listed) -> [String; 6] {
    let rate = summary.throughput.as_ref();
    let labels =
        summary.labels.iter().filter(|(key, _)| *key != "name").map(|(key, value)| format!("{key}={value}"));
    let state =
        summary.failure.as_ref().map(|_| "(failed)").or((!summary.finished).then_some("(unfinished)"));
    [
        name.clone(),
        started.to_zoned_datetime(jiff::tz::TimeZone::system()).strftime("%F %T").to_string(),
        units::clock(summary.duration_s.round()),
        rate.map_or("-".into(), |rate| {
            format!("{} {}", units::number(rate.mean), units::rate_unit(&rate.unit))
        }),
        server.clone(),
        Vec::from_iter(labels.chain(state.map(String::from))).join(" "),
    ]
}
