//! What the analysis of the host hands out.

use super::formula::Absence;
use serde::Serialize;
use std::collections::BTreeMap;

/// The columns of `iostat -x`, in its order.
pub const IOSTAT_COLUMNS: [&str; 22] = [
    "r/s", "rkB/s", "rrqm/s", "%rrqm", "r_await", "rareq-sz", "w/s", "wkB/s", "wrqm/s", "%wrqm", "w_await",
    "wareq-sz", "d/s", "dkB/s", "drqm/s", "%drqm", "d_await", "dareq-sz", "f/s", "f_await", "aqu-sz",
    "%util",
];

/// One block device. Layers count the same I/O, so rows are never added.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Disk {
    #[serde(skip)]
    pub name: String,
    pub alias: Option<String>,
    /// What the target keeps there: `data`, `log` or both. Empty for other devices.
    pub holds: Vec<String>,
    /// The devices below this one.
    pub lower: Vec<String>,
    /// Means under the names in [`IOSTAT_COLUMNS`]. A column that the kernel lacks is absent.
    #[serde(flatten)]
    pub columns: BTreeMap<&'static str, f64>,
    /// `read`, `write` and `flush`, where there were any and eBPF timed them.
    pub latency: BTreeMap<&'static str, Latency>,
    #[serde(skip)]
    pub notes: Vec<DiskNote>,
}

/// A reason to distrust a device's figures.
#[derive(Clone, Debug)]
pub enum DiskNote {
    /// It served requests and counted none, so it has no figures.
    Uncounted,
    /// The kernel counted it as more than 100% busy.
    OverBusy,
    /// For this reason of the recording's, it lacks figures for all of the run or for part.
    Gap { reason: String, is_whole: bool },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Transfer {
    Read,
    Write,
}

#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct Latency {
    pub count: u64,
    pub p50_ms: f64,
    pub p99_ms: f64,
    /// The top of the highest bucket that holds a request.
    pub max_ms: f64,
}

/// Figures on one subject. The keys are `target`, `cpu`, `counters`, `memory`, `huge_pages`,
/// `storage`, `network`, `limits` and `hostprof`.
#[derive(Clone, Debug, Serialize)]
#[serde(bound = "")]
pub struct Section<F = Figure> {
    pub key: &'static str,
    pub title: &'static str,
    #[serde(skip)]
    pub figures: Vec<F>,
}

#[derive(Clone, Debug, Default, Serialize)]
pub struct Figure {
    pub key: String,
    pub label: String,
    /// Of `value`: `cores`, `%`, `/s`, `kB/s`, `MiB` and so on. Empty for a plain count.
    pub unit: &'static str,
    /// None if it was not measured.
    pub value: Option<f64>,
    /// For each unit of work, where there is a feed and that has a meaning.
    pub per_op: Option<f64>,
    /// Of `per_op`: `µs`, `kB`, or empty for a count.
    pub per_op_unit: &'static str,
    /// Why `value` is None.
    #[serde(skip)]
    pub missing: Option<Absence>,
    /// Belongs in a short summary. The others can be left out where they are zero.
    pub headline: bool,
}

#[derive(Clone, Debug, Serialize)]
pub struct FigureChange {
    #[serde(skip)]
    pub before: Figure,
    #[serde(skip)]
    pub after: Figure,
    /// after / before − 1, for each unit of work where both sides have that.
    pub change: Option<f64>,
    /// It moved by enough, in proportion and in size, to be worth a line in a short diff.
    pub notable: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct SettingChange {
    pub name: String,
    /// None where it was not set.
    pub before: Option<String>,
    pub after: Option<String>,
    /// Known to move the throughput of databases.
    pub likely: bool,
}

impl SettingChange {
    /// It says where the server listens or keeps its files, in which any two servers on one host differ.
    pub fn is_location(&self) -> bool {
        let Some(name) = self.name.strip_prefix("server.").or(self.name.strip_prefix("target.option."))
        else {
            return false;
        };
        let is_path = |value: &Option<String>| {
            value
                .as_ref()
                .is_some_and(|it| (it.starts_with('/') || it.starts_with("./")) && !it.ends_with(".so"))
        };
        name.rsplit(['_', '-', '.']).next() == Some("port") || (is_path(&self.before) && is_path(&self.after))
    }
}
