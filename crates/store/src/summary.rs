//! What `hostprof runs` says of a run. It is read line by line, so a long run takes little memory.

use crate::index::{IndexEntry, Store};
use hostprof_analyze::throughput::Throughput;
use hostprof_recording::input::Input;
use hostprof_recording::{Header, Recording, read_entries, redact};
use nix::fcntl::OFlag;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Read, Write};
use std::os::unix::fs::OpenOptionsExt;

const LONGEST_HEADER: u64 = 1 << 20;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct RunSummary {
    /// Such as `sysbench oltp_read_write, 16 threads`.
    pub benchmark: Option<String>,
    pub labels: BTreeMap<String, String>,
    pub duration_s: f64,
    pub throughput: Option<Rate>,
    /// The recorder closed the file: it was not killed, and is not still writing.
    pub finished: bool,
    pub failure: Option<String>,
}

/// The mean throughput of the whole run, including its warm-up.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Rate {
    pub mean: f64,
    pub unit: String,
}

impl Store {
    pub fn summary(&self, entry: &IndexEntry) -> io::Result<RunSummary> {
        let kept = serde_json::from_slice(&fs::read(self.index_path(entry))?);
        let summary: RunSummary = kept.or_else(|_| summarise(self.open(entry)?))?;
        Ok(RunSummary { labels: redact::labels(&summary.labels), ..summary })
    }

    pub(super) fn keep_summary(&self, entry: &IndexEntry) -> io::Result<()> {
        let summary = serde_json::to_vec(&summarise(self.open(entry)?)?)?;
        let mut options = File::options();
        options.write(true).truncate(true).custom_flags(OFlag::O_NOFOLLOW.bits());
        options.open(self.index_path(entry))?.write_all(&summary)
    }
}

/// None if the file does not start as our recordings do.
pub(super) fn header(file: File) -> io::Result<Option<Header>> {
    first_line(&mut BufReader::new(Input::of(file)?))
}

fn first_line(from: &mut impl BufRead) -> io::Result<Option<Header>> {
    let mut line = Vec::new();
    from.take(LONGEST_HEADER).read_until(b'\n', &mut line)?;
    Ok(read_entries(&line, |_| Ok(())).ok())
}

fn summarise(file: File) -> io::Result<RunSummary> {
    let mut lines = BufReader::new(Input::of(file)?);
    let header = first_line(&mut lines)?.unwrap_or_default();
    let mut recording = Recording::default();
    for line in lines.split(b'\n').map_while(Result::ok) {
        if [r#"{"feed"#, r#"{"window""#, r#"{"end""#].iter().any(|start| line.starts_with(start.as_bytes())) {
            let Ok(entry) = serde_json::from_slice(line.strip_suffix(b",").unwrap_or(&line)) else { break };
            recording.push(entry).map_err(io::Error::other)?;
        }
    }
    let throughput = Throughput::of(&recording);
    let run = throughput.main();
    Ok(RunSummary {
        benchmark: run.map(|run| run.name()),
        labels: run.into_iter().flat_map(|run| run.labels.clone()).chain(header.labels).collect(),
        duration_s: run.map_or(0.0, |run| run.seconds()),
        throughput: run.map(|run| Rate { mean: run.mean(), unit: run.unit.clone() }),
        finished: recording.end.is_some(),
        failure: run.and_then(|run| run.failure.as_ref().map(ToString::to_string)),
    })
}
