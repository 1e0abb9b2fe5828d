//! One row of `cockroach workload`: an operation's figures for an interval, or for the whole run.

use crate::scan::leading;
use serde::Deserialize;

pub struct Row {
    /// Seconds since the run or its ramp-up began, or a Unix time.
    pub label_s: f64,
    /// Since the program began.
    pub errors: f64,
    /// Operations per second in an interval, and their number in a total.
    pub ops: f64,
    /// Only a total has one.
    pub mean_ms: Option<f64>,
    pub percentiles_ms: [(f64, f64); 3],
    pub name: String,
}

/// A line of `--display-format incremental-json`.
#[derive(Deserialize)]
struct Json {
    time: String,
    errs: f64,
    avgt: f64,
    p50l: f64,
    p95l: f64,
    p99l: f64,
    r#type: String,
}

impl Row {
    pub fn of(line: &str, is_total: bool) -> Option<Self> {
        if line.starts_with("{\"time\":\"") {
            let Json { time, errs, avgt, p50l, p95l, p99l, r#type } = serde_json::from_str(line).ok()?;
            let row = Self {
                label_s: time.parse::<jiff::Timestamp>().ok()?.as_millisecond() as f64 / 1e3,
                errors: errs,
                ops: avgt,
                mean_ms: None,
                percentiles_ms: [(50.0, p50l), (95.0, p95l), (99.0, p99l)],
                name: r#type,
            };
            return (0.0..1e18).contains(&avgt).then_some(row);
        }
        let (label, mut rest) = line.split_once(' ')?;
        let label_s = elapsed_s(label)?;
        let mut number = || {
            let number;
            (number, rest) = leading(rest).filter(|(_, rest)| rest.is_empty() || rest.starts_with(' '))?;
            Some(number)
        };
        let (errors, ops, _cumulative_rate) = (number()?, number()?, number()?);
        let mean_ms = if is_total { Some(number()?) } else { None };
        let (percentiles_ms, _max) = ([(50.0, number()?), (95.0, number()?), (99.0, number()?)], number()?);
        Some(Self { label_s, errors, ops, mean_ms, percentiles_ms, name: rest.trim().into() })
    }

    /// Some workloads time their failures under a name of their own.
    pub fn counts_failures(&self) -> bool {
        ["-err", "-error", "Error"].iter().any(|end| self.name.ends_with(end))
    }

    /// None where the name may be the text of a query.
    pub fn plain_name(&self) -> Option<&str> {
        let is_plain = self.name.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c));
        (is_plain && (1..=24).contains(&self.name.len())).then_some(&self.name)
    }
}

/// `61.0s`, or in old versions `1m1s`.
fn elapsed_s(mut label: &str) -> Option<f64> {
    let mut seconds = 0.0;
    for (unit, length_s) in [('h', 3600.0), ('m', 60.0)] {
        if let Some((count, rest)) = label.split_once(unit) {
            (seconds, label) = (seconds + f64::from(count.parse::<u16>().ok()?) * length_s, rest);
        }
    }
    leading(label).filter(|(_, unit)| *unit == "s").map(|(more, _)| seconds + more)
}
