//! What a benchmark's command line says that its output does not, or says only at its end.

use crate::scan::plain_name;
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
    /// How the names start of the files to which pgbench logs each transaction.
    pub transaction_log: Option<PathBuf>,
}

fn stem(path: &str) -> &str {
    Path::new(path).file_stem().and_then(|stem| stem.to_str()).unwrap_or_default()
}

fn tool_of(word: &str) -> Option<&'static Tool> {
    let mut parsed = TOOLS.iter().copied().filter(|tool| !tool.advice.is_empty());
    parsed.find(|tool| tool.program.is_named(word) || tool.program.is_named(stem(word)))
}

pub fn is_benchmark(word: &str) -> bool {
    tool_of(word).is_some()
}

impl Hints {
    /// The benchmark may stand behind a wrapper such as `taskset` or `ssh`.
    pub fn of(command: &[String]) -> Self {
        let Some((start, tool)) =
            command.iter().enumerate().find_map(|(at, word)| Some((at, tool_of(word)?)))
        else {
            return Self::default();
        };
        let words = &command[start..];
        let mut hints = Self { tool: Some(tool.name), ..Self::default() };
        let clients = |default| option(words, &["--client=", "-c"]).map_or(Some(default), |n| n.parse().ok());
        match tool.name {
            "sysbench" => hints.labels.extend(sysbench_test(words).map(|test| ("test".into(), test.into()))),
            "pgbench" => {
                hints.clients = clients(1);
                // `-l` may stand among other flags, as in `-nSl`.
                let is_flag = |word: &String| {
                    let letters = word.strip_prefix('-').unwrap_or_default();
                    word == "--log"
                        || letters.chars().take_while(|c| "CNSlnrv".contains(*c)).any(|c| c == 'l')
                };
                let prefix = option(words, &["--log-prefix=", "--log-prefix"]).unwrap_or("pgbench_log");
                hints.transaction_log = words.iter().any(is_flag).then(|| prefix.into());
            }
            "redis-benchmark" => {
                let pipeline = option(words, &["-P"]).and_then(|depth| depth.parse().ok()).unwrap_or(1);
                hints.labels.extend(clients(50).map(|clients| ("threads".into(), clients.to_string())));
                hints.clients = clients(50).and_then(|clients| clients.checked_mul(pipeline));
            }
            _ => {}
        }
        let (rate, reports) = (tool.rate_options, tool.report_options);
        let amount = |names| option(words, names)?.parse::<f64>().ok().filter(|amount| *amount > 0.0);
        hints.labels.extend(amount(rate).map(|rate| ("rate".into(), rate.to_string())));
        (hints.fixed_rate, hints.asks_for_reports) = (amount(rate).is_some(), amount(reports).is_some());
        hints
    }
}

/// The last value of an option, attached to its name or in the next word.
fn option<'a>(words: &'a [String], names: &[&str]) -> Option<&'a str> {
    words.iter().enumerate().rev().find_map(|(at, word)| {
        let attached = names.iter().find_map(|name| word.strip_prefix(name))?;
        if attached.is_empty() { words.get(at + 1).map(String::as_str) } else { Some(attached) }
    })
}

/// Only a word that is surely a test: another might be the value of a password option.
fn sysbench_test(words: &[String]) -> Option<&str> {
    const BUILT_IN: [&str; 6] = ["cpu", "fileio", "memory", "mutex", "threads", "bulk_insert"];
    let is_test = |word: &&str| {
        let is_script =
            word.ends_with(".lua") || word.starts_with("oltp_") || word.starts_with("select_random_");
        !word.starts_with('-') && (is_script || BUILT_IN.contains(word))
    };
    option(words, &["--test="])
        .or(words.iter().map(String::as_str).find(is_test))
        .map(stem)
        .and_then(plain_name)
}
