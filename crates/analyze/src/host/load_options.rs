//! The options of the load that differ, from the recorded commands.

use super::SettingChange;
use crate::Span;
use hostprof_known::options::{Invocation, OPERAND};
use std::collections::BTreeSet;

/// What the names of these settings start with.
pub const LOAD: &str = "load.";

/// Empty unless every run has the command of a known tool. A side is None for a default that is not known.
pub(super) fn changes(before: &[Span], after: &[Span]) -> Vec<SettingChange> {
    let commands = |runs: &[Span]| -> Option<Vec<_>> {
        runs.iter().map(|run| Invocation::find(&run.recording.header.command)).collect()
    };
    commands(before).zip(commands(after)).map_or(Vec::new(), |(before, after)| between([&before, &after]))
}

fn between(sides: [&[Invocation]; 2]) -> Vec<SettingChange> {
    let all = || sides.into_iter().flatten();
    let change = |name: &str, value: &dyn Fn(&Invocation) -> Option<String>| {
        let [before, after] = sides.map(|runs| {
            let values = BTreeSet::from_iter(runs.iter().map(value));
            let named = Vec::from_iter(values.iter().map(|value| value.as_deref().unwrap_or("(default)")));
            values.iter().any(Option::is_some).then(|| named.join(" or "))
        });
        (before != after).then(|| SettingChange {
            name: format!("{LOAD}{name}"),
            before,
            after,
            likely: true,
        })
    };
    if sides.iter().any(|runs| runs.is_empty()) {
        return Vec::new();
    } else if let Some(tools) = change("tool", &|run| Some(run.tool.name.into())) {
        return vec![tools];
    }
    let shaping = all().flat_map(|run| run.options.iter().filter(|(name, _)| run.tool.shapes_the_load(name)));
    let of_option = |option: &String| {
        change(if option == OPERAND { "operands" } else { option }, &|run| {
            let given = Vec::from_iter(
                run.options.iter().filter(|(name, _)| name == option).map(|(_, value)| value.as_str()),
            );
            match given.last() {
                None => run.tool.default_of(option).map(String::from),
                Some(_) if option == OPERAND || run.tool.adds_up(option) => Some(given.join(" ")),
                last => last.map(|last| last.to_string()),
            }
        })
    };
    BTreeSet::from_iter(shaping.map(|(name, _)| name)).into_iter().filter_map(of_option).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use hostprof_known::harmless;

    #[test]
    fn options_differ_by_their_meaning_and_from_their_defaults() {
        for (before, after, expected) in [
            (
                "pgbench -M prepared -T 10 -p 1 -U a x",
                "env A=1 pgbench -T 20 -p 2 -U b y",
                "-M: prepared → simple",
            ),
            ("pgbench -c 8 --protocol=simple", "pgbench -Cc8", "-C: off → on"),
            (
                "sysbench oltp_insert run",
                "sysbench oltp_insert --mysql-ssl --mysql-password=x run",
                "--mysql-ssl: off → on",
            ),
            (
                "sysbench --rand-type=uniform run",
                "sysbench --mysql-socket=/a --time=9 run",
                "--rand-type: uniform → ?",
            ),
            (
                "sysbench oltp_insert run",
                "sysbench oltp_delete run",
                "operands: oltp_insert run → oltp_delete run",
            ),
            ("redis-benchmark -t set", "redis-benchmark -t set -P 16 -a secret", "-P: 1 → 16"),
            (
                "ycsb run redis -p readproportion=1",
                "ycsb run redis -p readproportion=0.5",
                "readproportion: 1 → 0.5",
            ),
            ("memtier_benchmark -d 32", "memtier_benchmark --data-size=4096", "-d: 32 → 4096"),
            ("db_bench -value_size=10", "db_bench --value_size=99", "--value_size: 10 → 99"),
            ("pgbench -R 9 -R 5 -f a -f b", "pgbench -R 5 -f b", "-f: a b → b"),
            ("pgbench", "sysbench run", "tool: pgbench → sysbench"),
        ] {
            let [first, second] = [before, after].map(|line| {
                [Invocation::find(&harmless::command(&Vec::from_iter(line.split(' ').map(String::from))))
                    .unwrap()]
            });
            let text = |it: SettingChange| {
                let [before, after] = [it.before, it.after].map(|value| value.unwrap_or("?".into()));
                format!("{}: {before} → {after}", &it.name[LOAD.len()..])
            };
            assert_eq!(Vec::from_iter(between([&first, &second]).into_iter().map(text)), [expected]);
        }
    }
}
