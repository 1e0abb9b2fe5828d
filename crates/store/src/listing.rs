//! The list of runs that `hostprof runs` prints.

use crate::index::{Kind, Store, Warn};
use crate::summary::RunSummary;
use hostprof_render::{printable, units};
use jiff::Timestamp;
use serde::Serialize;
use std::path::PathBuf;

#[derive(Serialize)]
pub struct ListedRun {
    pub name: String,
    pub file: PathBuf,
    pub server: String,
    #[serde(serialize_with = "as_text")]
    pub started: Timestamp,
    #[serde(flatten)]
    pub summary: RunSummary,
}

fn as_text<S: serde::Serializer>(moment: &Timestamp, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_str(moment)
}

impl Store {
    /// From the oldest. A run that cannot be read is warned of and left out.
    pub fn runs(&self, warn: Warn) -> anyhow::Result<Vec<ListedRun>> {
        let mut runs = Vec::new();
        for entry in self.entries()?.into_iter().filter(|entry| entry.kind == Kind::Run) {
            let Some(file) = self.path(&entry) else { continue };
            let started = Timestamp::from_microsecond(entry.started_unix_us).unwrap_or_default();
            match self.summary(&entry) {
                Ok(summary) => {
                    runs.push(ListedRun { name: entry.name, file, server: entry.server, started, summary })
                }
                Err(error) => warn(&format!("cannot read {}: {error}", file.display())),
            }
        }
        Ok(runs)
    }
}

pub fn table_of_runs(runs: &[ListedRun]) -> String {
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

fn row(ListedRun { name, server, started, summary, .. }: &ListedRun) -> [String; 6] {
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
