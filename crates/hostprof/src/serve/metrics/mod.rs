//! `/metrics` for Prometheus. `docs/prometheus.md` describes the series.

mod heaviest;
mod http;
mod meter;
mod readings;
mod registry;

pub use http::Scrapes;
pub use meter::Meter;

use super::sink::Disk;
use registry::{Family, Registry};
use std::cell::RefCell;
use std::rc::Rc;

const BUILD: Family = Family::gauge("build_info", "The version of hostprof, as a label.");
const BLOCKED: Family =
    Family::gauge("storage_blocked", "1 while recordings cannot be written to their directory.");
const LOST: Family = Family::counter("lost_windows_total", "Windows that were lost for lack of disk space.");
const RUNS: Family = Family::counter("runs_total", "Benchmarks that were recorded as runs.");

/// Shared by the meters of all servers.
#[derive(Clone, Default)]
pub struct Metrics(Rc<RefCell<Shared>>);

#[derive(Default)]
struct Shared {
    registry: Registry,
    /// Every server's recorder reads the host, and this one's readings count.
    host_reader: Option<String>,
}

impl Metrics {
    pub fn page(&self, disk: &Disk) -> String {
        let registry = &mut self.0.borrow_mut().registry;
        registry.set(&BUILD, &[("version", env!("CARGO_PKG_VERSION"))], 1.0);
        registry.set(&BLOCKED, &[], disk.is_blocked().into());
        registry.set(&LOST, &[], disk.lost_windows as f64);
        registry.set(&RUNS, &[], disk.runs_recorded as f64);
        registry.to_string()
    }
}
