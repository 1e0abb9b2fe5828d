//! The series of all servers, and those about the service itself.

use super::registry::{Family, Registry};
use hostprof_store::Spool;
use std::cell::RefCell;
use std::rc::Rc;

const BUILD: Family = Family::gauge("build_info", "The version of hostprof, as a label.");
const BLOCKED: Family =
    Family::gauge("storage_blocked", "1 while recordings cannot be written to their directory.");
const LOST: Family = Family::counter("lost_windows_total", "Windows that were lost for lack of disk space.");
const RUNS: Family = Family::counter("runs_total", "Benchmarks that were recorded as runs.");

/// A handle, which the metrics of all servers share.
#[derive(Clone, Default)]
pub struct Exporter(pub(super) Rc<RefCell<Shared>>);

#[derive(Default)]
pub(super) struct Shared {
    pub registry: Registry,
    /// Every server's recorder reads the host too. Only this server's readings of it are exported.
    pub host_reader: Option<String>,
}

impl Exporter {
    pub fn page(&self, spool: &Spool) -> String {
        let registry = &mut self.0.borrow_mut().registry;
        registry.set(&BUILD, &[("version", env!("CARGO_PKG_VERSION"))], 1.0);
        registry.set(&BLOCKED, &[], spool.is_blocked().into());
        registry.set(&LOST, &[], spool.lost_windows as f64);
        registry.set(&RUNS, &[], spool.runs_recorded as f64);
        registry.to_string()
    }
}
