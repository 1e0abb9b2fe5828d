//! One row of go-tpc's reports, in any of its three styles.

use crate::scan::{after, leading, past};
use std::collections::BTreeMap;

const COLUMNS: [&str; 10] = [
    "Takes(s)",
    "Count",
    "TPM",
    "Sum(ms)",
    "Avg(ms)",
    "50th(ms)",
    "90th(ms)",
    "95th(ms)",
    "99th(ms)",
    "99.9th(ms)",
];

pub struct Row {
    pub is_summary: bool,
    /// Such as `NEW_ORDER` or `NEW_ORDER_ERR`.
    pub kind: String,
    /// Since the first transaction of this kind in the interval, and not since the interval began.
    pub seconds: f64,
    pub count: f64,
    pub sum_ms: Option<f64>,
    pub percentiles_ms: Vec<(f64, f64)>,
}

impl Row {
    /// None if the line holds no row. One of `--output json` holds several.
    pub fn all(line: &str) -> Option<Vec<Self>> {
        if line.starts_with("[{\"") {
            let objects: Vec<BTreeMap<String, String>> = serde_json::from_str(line).ok()?;
            let row = |object: &BTreeMap<String, String>| {
                let figure = |name: &str| Some(leading(object.get(name)?)?.0);
                Self::new(object.get("Prefix")?, object.get("Operation")?, figure)
            };
            return objects.iter().map(row).collect();
        }
        let row = if line.starts_with(['|', '│']) {
            let cells = Vec::from_iter(line.split(['|', '│']).skip(1));
            let figure =
                |name: &str| Some(leading(cells.get(2 + COLUMNS.iter().position(|it| *it == name)?)?)?.0);
            Self::new(cells.first()?, cells.get(1)?, figure)
        } else {
            let (prefix, rest) = line.strip_prefix('[').and(line.split_at_checked(9))?;
            Self::new(prefix, rest.split_once(" - ")?.0, |name| after(past(rest, name)?, ":"))
        };
        row.map(|row| vec![row])
    }

    fn new(prefix: &str, kind: &str, figure: impl Fn(&str) -> Option<f64>) -> Option<Self> {
        let is_summary = ["[Current]", "[Summary]"].iter().position(|it| *it == prefix.trim())? == 1;
        let percentile = |name: &&str| Some((leading(name)?.0, figure(name)?));
        Some(Self {
            is_summary,
            kind: kind.trim().into(),
            seconds: figure("Takes(s)")?,
            count: figure("Count")?,
            sum_ms: figure("Sum(ms)"),
            percentiles_ms: COLUMNS.iter().filter_map(percentile).collect(),
        })
    }
}
