//! The latencies in the files that a live `pgbench --log` has written. It prints no percentiles itself.

use crate::{Import, tails};
use hostprof_recording::{FeedTotals, FineHistogram, Recording, Tail, input};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

/// Enough for an interval, and few enough for one line on a recorder's socket.
const MOST_PARTS: usize = 30;
/// A file is closed before the summary is printed, which may wait in a pipe.
const LONGEST_DELAY: Duration = Duration::from_secs(30);

/// The tails of the run that has just ended with these totals. None if no files hold its transactions.
pub fn tails(prefix: &Path, totals: &FeedTotals) -> Option<Vec<Tail>> {
    // Another pgbench may log to the same folder. A sample misses each client's first and last few.
    let misfit =
        |log: &Recording| (log.windows.iter().map(|window| window.ops).sum::<f64>() - totals.ops).abs();
    let logs = fresh_files(prefix)?.into_values().filter_map(|files| read(&files));
    let log =
        logs.min_by(|a, b| misfit(a).total_cmp(&misfit(b))).filter(|log| misfit(log) <= 0.1 * totals.ops)?;

    let end_us = log.windows.iter().map(|window| window.end_us).max()?.max(1) as f64;
    let mut parts = vec![FineHistogram::default(); (totals.seconds as usize).clamp(1, MOST_PARTS)];
    for window in log.windows.iter() {
        let place = (window.start_us + window.end_us) as f64 / 2.0 / end_us * parts.len() as f64;
        let part = (place as usize).min(parts.len() - 1);
        window.tails.iter().for_each(|tail| parts[part].merge(&tail.histogram()));
    }
    Some(tails::counted(parts))
}

/// The files `PREFIX.PID` and `PREFIX.PID.THREAD`, by PID.
fn fresh_files(prefix: &Path) -> Option<BTreeMap<u32, Vec<PathBuf>>> {
    let folder = prefix.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
    let (start, since) = (format!("{}.", prefix.file_name()?.to_str()?), SystemTime::now() - LONGEST_DELAY);
    let mut files = BTreeMap::<u32, Vec<PathBuf>>::new();
    for entry in folder.read_dir().ok()?.flatten() {
        let name = entry.file_name();
        let pid = name.to_str().and_then(|name| name.strip_prefix(&start)?.split('.').next()?.parse().ok());
        let is_fresh =
            |found: std::fs::Metadata| found.is_file() && found.modified().is_ok_and(|at| at > since);
        if let Some(pid) = pid.filter(|_| entry.metadata().is_ok_and(is_fresh)) {
            files.entry(pid).or_default().push(entry.path());
        }
    }
    Some(files)
}

fn read(files: &[PathBuf]) -> Option<Recording> {
    let mut import = Import::default();
    for path in files {
        import.read("log", input::open(path).ok()?).ok()?;
    }
    Some(import.finish().recording())
}
