//! Which of a server's settings are worth keeping, and safe to.

use hostprof_recording::redact;
use std::collections::BTreeMap;

/// Parts of the names of settings that differ between any two servers or any two moments.
const NOISE: [&str; 12] = [
    "gtid_binlog",
    "gtid_current",
    "gtid_executed",
    "gtid_purged",
    "gtid_slave_pos",
    "hostname",
    "server_uid",
    "server_uuid",
    "wsrep_node",
    "wsrep_start_position",
    "log_basename",
    "timestamp",
];
/// Words in the names of settings whose values are keywords, though of no fixed list.
const KEYWORD_VALUED: [&str; 24] = [
    "algorithm",
    "appendfsync",
    "buffering",
    "charset",
    "character",
    "collation",
    "compression",
    "doublewrite",
    "engine",
    "flush",
    "format",
    "handling",
    "image",
    "isolation",
    "level",
    "libraries",
    "limit",
    "method",
    "mode",
    "policy",
    "save",
    "switch",
    "type",
    "version",
];

/// `is_typed` says that the server itself allows only a number or a keyword.
pub fn keep(settings: impl IntoIterator<Item = (String, String, bool)>) -> BTreeMap<String, String> {
    let kept = settings.into_iter().filter_map(|(name, value, is_typed)| {
        let is_noise =
            NOISE.iter().any(|noise| name.contains(noise)) || name == "port" || value.contains('/');
        let is_harmless =
            is_typed || is_keywords(&name, &value) || redact::option(&name, &value) != redact::HIDDEN;
        // Even whether a password is empty is not ours to tell.
        let may_be_secret = !is_typed && redact::option(&name, "1") == redact::HIDDEN;
        (is_harmless && !is_noise && !may_be_secret).then_some((name, value))
    });
    kept.flat_map(split_switches).collect()
}

fn is_keywords(name: &str, value: &str) -> bool {
    let is_plain = value.chars().all(|c| c.is_ascii_alphanumeric() || " _-.,=+~".contains(c));
    is_plain && (value.is_empty() || name.split(['_', '-']).any(|word| KEYWORD_VALUED.contains(&word)))
}

/// `optimizer_switch` holds dozens of flags, of which a diff should show the one that changed.
fn split_switches((name, value): (String, String)) -> Vec<(String, String)> {
    if name != "optimizer_switch" {
        return vec![(name, value)];
    }
    let flags = value.split(',').filter_map(|flag| flag.split_once('='));
    flags.map(|(flag, state)| (format!("{name}.{flag}"), state.into())).collect()
}
