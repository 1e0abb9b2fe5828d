//! The file of memtier_benchmark's `--json-out-file`: one document, with a count for each second.

use super::Format;
use crate::runs::{Out, Runs, SHORTEST_WINDOW_S, latency_us};
use crate::tails::{self, MILLISECONDS};
use hostprof_recording::{FeedTotals, FeedWindow, Tail};
use serde_json::Value;
use std::collections::BTreeMap;

/// A run of several hours.
const LONGEST_DOCUMENT: usize = 64 << 20;
const TABLES: [&str; 2] = ["ALL STATS", "AGGREGATED AVERAGE RESULTS"];

pub struct MemtierJson {
    pub(super) runs: Runs,
    document: String,
    /// How many of the stream's runs are from such documents.
    own_runs: u64,
}

impl Default for MemtierJson {
    fn default() -> Self {
        Self { runs: Runs::new("memtier_benchmark", "operations"), document: String::new(), own_runs: 0 }
    }
}

impl Format for MemtierJson {
    fn line(&mut self, line: &str, out: &mut Out) -> bool {
        let line = line.trim_ascii();
        if self.document.is_empty() {
            let Some(key) = line.trim_start_matches(['{', ' ']).strip_prefix('"') else { return false };
            // After the console's reports, the document would be the same run again.
            let opens = TABLES.into_iter().chain(["configuration\":"]).any(|first| key.starts_with(first));
            if !opens || out.runs_started > self.own_runs {
                return false;
            }
            self.document.push_str(if line.starts_with('{') { "" } else { "{" });
        } else if line == "{" || !line.starts_with(['"', ',', '{', '}', '[', ']']) {
            self.finish(out);
            return false;
        }
        if self.document.len() > LONGEST_DOCUMENT {
            out.refuse(
                "the JSON document is over 64 MB; give memtier_benchmark's stderr in its place".into(),
            );
            self.document.clear();
        } else {
            // C prints these for a division by zero, and JSON has no word for them.
            let plain = [" -nan", " nan", " inf"].into_iter().find_map(|word| line.strip_suffix(word));
            self.document.extend([plain.unwrap_or(line), plain.map_or("", |_| "null")]);
        }
        true
    }

    fn finish(&mut self, out: &mut Out) {
        let text = std::mem::take(&mut self.document);
        if !text.contains("\"Ops/sec\"") {
            return;
        }
        match serde_json::Deserializer::from_str(&text).into_iter::<Value>().next() {
            Some(Ok(document)) => _ = self.read(&document, out),
            _ => out.refuse(
                "memtier_benchmark's JSON document is cut short or damaged; give its stderr in its place"
                    .into(),
            ),
        }
        self.own_runs = out.runs_started;
    }

    fn advice(&self) -> &'static str {
        "the JSON document has no \"ALL STATS\" with totals, as memtier_benchmark writes at the end of a run"
    }
}

/// From keys such as `p99.90`.
fn percentiles(object: &Value) -> Vec<Tail> {
    let pairs = object.as_object().into_iter().flatten();
    tails::of(MILLISECONDS, pairs.filter_map(|(name, ms)| Some((tails::named(name)?, ms.as_f64()?))))
}

impl MemtierJson {
    fn read(&mut self, document: &Value, out: &mut Out) -> Option<()> {
        let amount = |value: &Value| value.as_f64().filter(|amount| (0.0..1e18).contains(amount));
        let setting = |name: &str| amount(&document["configuration"][name]).filter(|amount| *amount > 0.0);
        let is_table = |name: &str| TABLES.iter().any(|table| name.starts_with(table));
        let (name, table) = document.as_object()?.iter().find(|(name, _)| is_table(name))?;
        let totals = &table["Totals"];
        let rate = amount(&totals["Ops/sec"])?;
        let seconds = amount(&totals["Count"]).filter(|_| rate > 0.0).map_or(1.0, |count| count / rate);

        self.runs.announce(out);
        for (key, name) in [
            ("threads", "threads"),
            ("connections", "clients"),
            ("rate", "rate_limit"),
            ("pipeline", "pipeline"),
        ] {
            setting(name).inspect(|value| self.runs.label(key, value));
        }
        let ran =
            ["Sets", "Gets"].into_iter().filter(|command| amount(&table[command]["Ops/sec"]) > Some(0.0));
        Some(Vec::from_iter(ran).join("+"))
            .filter(|mix| !mix.is_empty())
            .inspect(|mix| self.runs.label("mix", mix));
        self.runs.next.fixed_rate = setting("rate_limit").is_some();
        let connections = setting("threads").zip(setting("clients")).map(|(threads, each)| threads * each);
        let clients =
            connections.map(|connections| (connections * setting("pipeline").unwrap_or(1.0)) as u32);
        let latency = |of: &Value| latency_us(amount(&of["Average Latency"]).or(amount(&of["Latency"])));

        let series = totals["Time-Serie"].as_object().filter(|_| name == TABLES[0]).into_iter().flatten();
        let series =
            BTreeMap::from_iter(series.filter_map(|(second, of)| Some((second.parse::<u32>().ok()?, of))));
        let mut reached_s = 0.0;
        for (&second, of) in &series {
            let (start_s, is_last) = (f64::from(second), series.keys().next_back() == Some(&second));
            // A second in which nothing was done has no entry.
            self.runs.counts(out, reached_s, start_s, FeedWindow { clients, ..FeedWindow::default() });
            reached_s = if is_last { seconds.min(start_s + 1.0) } else { start_s + 1.0 };
            if let Some(ops) = amount(&of["Count"]).filter(|_| reached_s - start_s >= SHORTEST_WINDOW_S) {
                let counts = FeedWindow {
                    ops,
                    clients,
                    mean_latency_us: latency(of),
                    tails: percentiles(of),
                    ..FeedWindow::default()
                };
                self.runs.counts(out, start_s, reached_s, counts);
            }
        }
        let totals = FeedTotals {
            ops: rate * seconds,
            seconds,
            clients,
            mean_latency_us: latency(totals),
            tails: percentiles(&totals["Percentile Latencies"]),
            ..Default::default()
        };
        self.runs.end_with(out, Some(totals));
        Some(())
    }
}
