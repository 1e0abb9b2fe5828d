//! Applies the rules of [`harmless`] to the parts of a recording that hold text from outside.
//!
//! Every header and entry passes through here when it is written, and again when it is read, since
//! a file of format version 1 may hold more than these rules allow.

use crate::{Entry, Header};
use hostprof_known::harmless;
pub use hostprof_known::harmless::{HIDDEN, command, label};
use std::borrow::Cow;
use std::collections::BTreeMap;

const OPTION: &str = "target.option.";

pub fn header(header: Header) -> Header {
    Header { labels: labels(&header.labels), command: command(&header.command), ..header }
}

pub fn labels(labels: &BTreeMap<String, String>) -> BTreeMap<String, String> {
    labels.iter().map(|(key, value)| label(key, value)).collect()
}

/// Copies only an entry that holds such text.
pub fn entry(mut entry: Cow<Entry>) -> Cow<Entry> {
    if matches!(*entry, Entry::Feed(_) | Entry::FeedEnd(_) | Entry::Settings(_)) {
        match entry.to_mut() {
            Entry::Feed(feed) => feed.labels = labels(&feed.labels),
            Entry::FeedEnd(end) => end.labels = labels(&end.labels),
            Entry::Settings(changed) => changed.values = settings(&changed.values),
            _ => {}
        }
    }
    entry
}

fn settings(values: &BTreeMap<String, String>) -> BTreeMap<String, String> {
    let program = values.get("target.binary").map_or("", |path| path.trim_end_matches(" (deleted)"));
    let setting = |(name, value): (&String, &String)| match name.strip_prefix(OPTION) {
        Some(option) if option.starts_with('-') => short_option(program, option, value),
        Some(_) if value == "set" => (name.clone(), value.clone()),
        option => {
            let variable = option.or(name.strip_prefix("server.")).or(name.strip_prefix("target.env."));
            (name.clone(), variable.map_or_else(|| value.clone(), |name| harmless::variable(name, value)))
        }
    };
    values.iter().map(setting).collect()
}

/// What a short option means depends on the program, and its value may be part of its name.
fn short_option(program: &str, option: &str, value: &str) -> (String, String) {
    let kept = command(&[program, option, value].map(String::from));
    let value = if value == "set" || kept[2] == value { value } else { HIDDEN };
    (format!("{OPTION}{}", kept[1]), value.into())
}
