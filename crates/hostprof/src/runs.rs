//! `hostprof runs`: the benchmarks that `serve` has recorded.

use crate::arguments::parse_label;
use crate::present::{Names, write_output};
use hostprof_recorder::say;
use hostprof_render::printable;

use hostprof_sidecar::{DIRECTORY_VARIABLE, default_directory};
use hostprof_store::{ListedRun, Store, table_of_runs};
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

impl Args {
    pub fn run(self) -> anyhow::Result<ExitCode> {
        let mut runs = Store::new(&self.dir.map_or_else(default_directory, Ok)?).runs(say)?;
        if runs.is_empty() {
            say(
                "there are no runs yet; one is recorded when a benchmark's output is piped into hostprof-feed",
            );
        }
        runs.retain(|run| self.label.iter().all(|(key, value)| run.summary.labels.get(key) == Some(value)));
        if let Some(mut masks) = self.names.masks() {
            for ListedRun { name, file, server, summary, .. } in &mut runs {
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
            Format::Text => table_of_runs(&runs),
            Format::Json => serde_json::to_string_pretty(&runs)? + "\n",
            Format::Names => runs.iter().map(|run| printable(&run.name) + "\n").collect(),
        };
        write_output(None, text.as_bytes(), &[])?;
        Ok(ExitCode::SUCCESS)
    }
}
