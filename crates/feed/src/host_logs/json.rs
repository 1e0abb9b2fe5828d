//! The JSON of iostat, mpstat and `sadf -j`. A program that is killed leaves its document unclosed,
//! so each report is cut out and read by itself.

use super::columns::{Row, Subject};
use super::log::Log;
use crate::stamp::Stamp;
use serde_json::Value;

/// How many brackets are open between two reports.
const REPORT_DEPTH: usize = 5;
const LONGEST_REPORT: usize = 16 << 20;

#[derive(Default)]
pub struct JsonReader {
    depth: usize,
    /// The start of the document, or the current report.
    text: String,
}

impl JsonReader {
    /// Says whether the line is a part of such a document.
    pub fn line(&mut self, line: &str, log: &mut Log) -> bool {
        let line = line.trim_ascii();
        if line.trim_start_matches(['{', ' ']).starts_with("\"sysstat\"") {
            let lost_brace = usize::from(!line.starts_with('{'));
            *self = Self { depth: lost_brace, text: "{".repeat(lost_brace) };
        } else if self.depth == 0 {
            return false;
        }
        let mut is_quoted = false;
        for character in line.chars() {
            is_quoted ^= character == '"';
            if self.text.len() < LONGEST_REPORT && (self.depth != REPORT_DEPTH || character == '{') {
                self.text.push(character);
            }
            match character {
                '{' | '[' if !is_quoted => self.depth += 1,
                '}' | ']' if !is_quoted => self.depth = self.depth.saturating_sub(1),
                _ => continue,
            }
            if self.depth == REPORT_DEPTH {
                let text = std::mem::take(&mut self.text);
                match character {
                    '[' => _ = banner(&text, log),
                    _ => log.damaged_rows += usize::from(report(&text, log).is_none()),
                }
            }
        }
        true
    }
}

fn banner(start: &str, log: &mut Log) -> Option<()> {
    let document: Value = serde_json::from_str(&format!("{start}]}}]}}}}")).ok()?;
    let host = &document["sysstat"]["hosts"][0];
    log.banner(host["nodename"].as_str(), host["release"].as_str(), host["number-of-cpus"].as_f64());
    Some(())
}

fn report(text: &str, log: &mut Log) -> Option<()> {
    let report: Value = serde_json::from_str(text).ok()?;
    let time = &report["timestamp"];
    let stamp = match time.as_str() {
        Some(time) => Stamp::of(time),
        None => time["date"].as_str().zip(time["time"].as_str()).and_then(|(date, clock)| {
            let zone = time["tz"].as_str().unwrap_or(if time["utc"] == 1 { "UTC" } else { "" });
            Stamp::of(&format!("{date} {clock} {zone}"))
        }),
    };
    log.tool = match () {
        () if time.is_object() => "sadf",
        () if report.get("avg-cpu").or(report.get("disk")).is_some() => "iostat",
        () => "mpstat",
    };
    for (heading, section) in
        report.as_object()?.iter().filter(|(key, _)| !["timestamp", "node-load"].contains(&key.as_str()))
    {
        log.start_report(heading, stamp);
        add_rows(section, heading, log);
    }
    Some(())
}

fn add_rows(value: &Value, heading: &str, log: &mut Log) {
    if let Some(object) = value.as_object() {
        let subject = object.iter().find_map(|(key, name)| Subject::named(key, name.as_str()?));
        let figure = |value: &Value| value.as_f64().filter(|value| (0.0..1e15).contains(value));
        let cells = object.iter().filter_map(|(key, value)| Some((key.as_str(), figure(value)?))).collect();
        // The rows of file systems, NFS and the like have names too, and columns that look like the host's.
        if subject.is_some() || object.values().all(|value| !value.is_string()) {
            log.add(heading, &Row { subject: subject.unwrap_or(Subject::Host), cells });
        }
    }
    let inner = value
        .as_array()
        .into_iter()
        .flatten()
        .chain(value.as_object().into_iter().flat_map(|it| it.values()));
    inner.for_each(|value| add_rows(value, heading, log));
}
