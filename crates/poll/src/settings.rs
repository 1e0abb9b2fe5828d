//! Which of a server's settings are worth keeping, and safe to.

use hostprof_known::databases::{self, Protocol};
use hostprof_known::harmless;
use std::collections::BTreeMap;

pub fn keep(
    protocol: &Protocol,
    settings: impl IntoIterator<Item = (String, String)>,
) -> BTreeMap<String, String> {
    let kept = settings.into_iter().flat_map(split_switches).filter_map(|(name, value)| {
        let value = harmless::variable(&name, &value);
        let is_noise = databases::all_words(|database| database.volatile_variables)
            .chain(["hostname"])
            .any(|noise| name.contains(noise))
            || name == "port"
            || value.contains('/');
        (!is_noise).then_some((name, value))
    });
    kept.chain([("protocol".into(), protocol.name.into())]).collect()
}

/// `optimizer_switch` holds dozens of flags, of which a diff should show the one that changed.
fn split_switches((name, value): (String, String)) -> Vec<(String, String)> {
    if name != "optimizer_switch" {
        return vec![(name, value)];
    }
    let flags = value.split(',').filter_map(|flag| flag.split_once('='));
    flags.map(|(flag, state)| (format!("{name}.{flag}"), state.into())).collect()
}
