//! The settings that bear on a finding.

use super::finding::{Advice, Finding, Theme};
use crate::causes::evidence::Evidence;
use crate::host::{self, Observation, SettingChange};
use crate::threads::LockKind;
use crate::{Activity, Cause, Span};
use hostprof_known::databases::{self, DATABASES};
use hostprof_known::load_options;

const MOST_SETTINGS: usize = 2;

/// Those of `differing` that are known to bear on the finding's activities or, failing that, on its cause.
pub fn bearing_on(
    finding: &Finding,
    differing: &[SettingChange],
    evidence: &[Evidence],
) -> Vec<SettingChange> {
    let activities = finding.activities();
    let of_servers = activities.iter().flat_map(|activity| {
        let lists = DATABASES.iter().flat_map(|database| database.activity_settings);
        lists.filter(move |(of, _)| of == activity).flat_map(|(_, parts)| parts.split_ascii_whitespace())
    });
    let of_servers = of_servers.flat_map(|part| {
        differing
            .iter()
            .filter(move |it| is_servers(&it.name) && it.name.to_lowercase().replace('-', "_").contains(part))
    });
    let options: Vec<&str> = match finding.theme {
        Theme::CpuQueue | Theme::Lock(LockKind::Latch | LockKind::Other, _) | Theme::Cause(Cause::Pool) => {
            vec![load_options::CONCURRENCY]
        }
        Theme::Cause(Cause::Client) => vec![load_options::PACING],
        Theme::Cpu | Theme::Function(_) | Theme::Sleep => vec![load_options::WORK],
        _ => activities.iter().map(|activity| load_options::bearing_on(*activity)).collect(),
    };
    let of_load = options.into_iter().flat_map(str::split_ascii_whitespace).flat_map(|option| {
        differing.iter().filter(move |it| it.name.strip_prefix(host::LOAD) == Some(option))
    });
    let parts = finding.counter.iter().flat_map(|counter| &counter.settings);
    let of_counter = parts.flat_map(|part| differing.iter().filter(move |it| it.name.ends_with(part)));
    let mut found = Vec::from_iter(of_servers.chain(of_load).chain(of_counter));
    if found.is_empty() || finding.theme == Theme::CpuQueue {
        found.extend(evidence.iter().filter_map(|it| match it {
            Evidence::Host(Observation::Setting(setting)) => Some(setting),
            _ => None,
        }));
    }
    // A server's variable and the option that sets it are one setting.
    let mut distinct = Vec::<SettingChange>::new();
    for setting in found {
        if !distinct.iter().any(|it| bare_name(&it.name) == bare_name(&setting.name) || is_alias(it, setting))
        {
            distinct.push(setting.clone());
        }
    }
    distinct.truncate(MOST_SETTINGS);
    distinct
}

fn is_servers(name: &str) -> bool {
    name.starts_with("server.") || name.starts_with("target.option.")
}

fn bare_name(name: &str) -> &str {
    name.strip_prefix("server.").or(name.strip_prefix("target.option.")).unwrap_or(name)
}

/// Such as `tx_isolation` and `transaction_isolation`: the same values, and the same last word.
fn is_alias(one: &SettingChange, other: &SettingChange) -> bool {
    (&one.before, &one.after) == (&other.before, &other.after)
        && one.name.rsplit('_').next() == other.name.rsplit('_').next()
}

/// The setting that tunes an activity in the server of this run.
pub fn to_look_at(activity: Activity, run: &Span) -> Option<Advice> {
    let database = databases::served_by(run.recording.header.target.as_deref()?)?;
    let values = host::settings(run.recording);
    // A database's file lists only where it differs from its relatives.
    let relatives =
        DATABASES.iter().copied().filter(|it| it.protocol.is_some() && it.protocol == database.protocol);
    let mut lists = [database].into_iter().chain(relatives).flat_map(|it| it.activity_settings);
    let name = lists.find(|(of, _)| *of == activity)?.1.split_ascii_whitespace().next()?;
    let is_it = |recorded: &String| {
        is_servers(recorded) && bare_name(recorded).to_lowercase().replace('-', "_") == name
    };
    match values.iter().find(|(recorded, _)| is_it(recorded)) {
        Some((recorded, value)) => Some(Advice::LookAt(bare_name(recorded).into(), Some(value.clone()))),
        // It is only the start of some names.
        None if name.ends_with('_') => None,
        None => Some(Advice::LookAt(name.into(), None)),
    }
}
