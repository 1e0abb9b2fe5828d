//! The properties that tell one workload of YCSB or go-ycsb from another. The rest may be secrets.

use crate::runs::Runs;

pub const OPERATIONS: [&str; 5] = ["READ", "UPDATE", "INSERT", "SCAN", "DELETE"];
const DISTRIBUTIONS: [&str; 6] = ["uniform", "zipfian", "latest", "hotspot", "sequential", "exponential"];

#[derive(Default)]
pub struct Workload {
    pub threads: Option<u32>,
    pub loads: bool,
    records: Option<f64>,
    inserts: Option<f64>,
    operations: Option<f64>,
}

impl Workload {
    pub fn set(&mut self, key: &str, value: &str, runs: &mut Runs) {
        if key == "requestdistribution" && DISTRIBUTIONS.contains(&value) {
            return runs.label("distribution", value);
        }
        if key == "dotransactions" {
            self.loads = value == "false";
            return runs.label("test", if self.loads { "load" } else { "run" });
        }
        let Some(amount) = value.parse::<f64>().ok().filter(|amount| *amount > 0.0 && *amount < 1e18) else {
            return;
        };
        match key {
            "threadcount" => {
                self.threads = Some(amount as u32);
                runs.label("threads", amount);
            }
            "target" => {
                runs.next.fixed_rate = true;
                runs.label("rate", amount);
            }
            "recordcount" => {
                self.records = Some(amount);
                runs.label("records", amount);
            }
            "insertcount" => self.inserts = Some(amount),
            "operationcount" => self.operations = Some(amount),
            "readproportion"
            | "updateproportion"
            | "insertproportion"
            | "scanproportion"
            | "readmodifywriteproportion"
            | "fieldcount"
            | "fieldlength" => runs.label(key, amount),
            _ => {}
        }
    }

    /// Whether this many operations are all that were asked for. Each thread's share is rounded down.
    pub fn is_done_after(&self, attempts: f64) -> bool {
        let planned = if self.loads { self.inserts.or(self.records) } else { self.operations };
        planned.is_some_and(|planned| attempts > planned - f64::from(self.threads.unwrap_or(1)))
    }
}

/// For a log that does not name its workload, the operations that it ran have to do.
pub fn label_mix(runs: &mut Runs, ran: impl Fn(&str) -> bool) {
    let mix = Vec::from_iter(OPERATIONS.into_iter().filter(|operation| ran(operation))).join("+");
    if !mix.is_empty() && !runs.next.labels.contains_key("test") {
        runs.label("mix", mix);
    }
}
