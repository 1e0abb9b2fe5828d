//! What a benchmark's command line says that its output does not, or says only at its end.

use crate::scan::{leading, plain_name};
use hostprof_known::tools::{TOOLS, Tool};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

#[derive(Clone, Debug, Default)]
pub struct Hints {
    pub tool: Option<&'static str>,
    pub labels: BTreeMap<String, String>,
    pub clients: Option<u32>,
    pub fixed_rate: bool,
    /// The option that turns interval reports on is there.
    pub asks_for_reports: bool,
    /// The first reports are of a warm-up, although they do not say so.
    pub has_warm_up: bool,
    /// How many runs each summary is the mean of.
    pub repeats: Option<u32>,
    /// How the names start of the files to which the tool logs each transaction.
    pub transaction_log: Option<PathBuf>,
}

fn stem(path: &str) -> &str {
    Path::new(path).file_stem().and_then(|stem| stem.to_str()).unwrap_or_default()
}

/// `next` is the word that follows on the command line.
fn tool_of(word: &str, next: &str) -> Option<&'static Tool> {
    TOOLS.iter().copied().find(|tool| tool.is_started_by(word, next) || tool.is_started_by(stem(word), next))
}

pub fn is_benchmark(word: &str) -> bool {
    tool_of(word, "").is_some()
}

impl Hints {
    /// The benchmark may stand behind a wrapper such as `taskset` or `ssh`.
    pub fn of(command: &[String]) -> Self {
        let tool_at =
            |at: usize| Some((at, tool_of(&command[at], command.get(at + 1).map_or("", String::as_str))?));
        let Some((start, tool)) = (0..command.len()).find_map(tool_at) else { return Self::default() };
        let words = &command[start..];
        let count = |names| option(words, names)?.parse::<u32>().ok();
        let amount =
            |names| option(words, names).filter(|it| leading(it).is_some_and(|(amount, _)| amount > 0.0));
        let clients = option(words, tool.client_options).map_or(tool.default_clients, |it| it.parse().ok());
        let rate = amount(tool.rate_options);
        let labels = [
            ("test", test(tool, words).map(String::from)),
            ("threads", clients.map(|clients| clients.to_string())),
            ("rate", rate.and_then(rate_label)),
        ];
        let log = tool.transaction_log.as_ref().filter(|log| words.iter().any(|word| (log.is_switch)(word)));
        Self {
            tool: Some(tool.name),
            labels: labels.into_iter().filter_map(|(key, value)| Some((key.into(), value?))).collect(),
            clients: clients
                .and_then(|clients| clients.checked_mul(count(tool.pipeline_options).unwrap_or(1))),
            fixed_rate: rate.is_some(),
            asks_for_reports: amount(tool.report_options).is_some(),
            has_warm_up: amount(tool.warm_up_options).is_some(),
            repeats: count(tool.repeat_options),
            transaction_log: log
                .map(|log| option(words, log.prefix_options).unwrap_or(log.default_prefix).into()),
        }
    }

    pub fn clients_of(&self, tool: &str) -> Option<u32> {
        self.clients.filter(|_| self.tool == Some(tool))
    }
}

/// The last value of an option, attached to its name or in the next word.
fn option<'a>(words: &'a [String], names: &[&str]) -> Option<&'a str> {
    let value = |at: usize, name: &str| {
        let attached = words[at].strip_prefix(name)?;
        match attached.strip_prefix('=') {
            None if attached.is_empty() => words.get(at + 1).map(String::as_str),
            // `--rate` does not start `--rate-process`.
            None if name.starts_with("--") && !name.ends_with('=') => None,
            value => value.or(Some(attached)),
        }
    };
    (0..words.len()).rev().find_map(|at| names.iter().find_map(|name| value(at, name)))
}

/// A number, with at most a short unit such as `k` or `/s`.
fn rate_label(value: &str) -> Option<String> {
    let (number, unit) = leading(value.trim_end_matches("/s"))?;
    (unit.len() <= 1).then(|| format!("{number}{unit}"))
}

/// Only a word that is surely a test: another might be the value of a password option.
fn test<'a>(tool: &Tool, words: &'a [String]) -> Option<&'a str> {
    let named = words.iter().map(String::as_str).find(|word| tool.is_test(word));
    option(words, tool.test_options).or(named).map(stem).and_then(plain_name)
}
