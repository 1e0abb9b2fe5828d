//! Recordings of format version 1 open whole, and say what they said when their snapshots were taken.
//!
//! After a change that is meant, set `UPDATE_SNAPSHOTS=1`, run these tests, and review the difference.

use serde_json::{Value, json};
use std::path::Path;
use std::process::Command;

/// A value that takes more room than this is split into its parts.
const LONGEST_LINE: usize = 400;

fn hostprof(folder: &str, arguments: &str) -> String {
    let mut command = Command::new(env!("CARGO_BIN_EXE_hostprof"));
    let data = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/data");
    let output = command.args(arguments.split(' ')).current_dir(data.join(folder)).output().unwrap();
    assert!(output.status.success(), "{arguments}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

/// Numbers keep four digits. A long list keeps its first items and its length.
fn abridged(key: &str, value: Value) -> Value {
    match value {
        Value::Number(number) if number.is_f64() => {
            json!(format!("{:.3e}", number.as_f64().unwrap()).parse::<f64>().unwrap() + 0.0)
        }
        Value::Array(items) => {
            let kept = if ["causes", "evidence", "warnings", "interval"].contains(&key) { 2 } else { 1 };
            let length = (items.len() > kept).then(|| json!(format!("{} in all", items.len())));
            items.into_iter().take(kept).map(|item| abridged("", item)).chain(length).collect()
        }
        Value::Object(fields) if key == "settings" => json!(format!("{} in all", fields.len())),
        Value::Object(fields) => {
            fields.into_iter().map(|(key, it)| (key.clone(), abridged(&key, it))).collect()
        }
        other => other,
    }
}

fn lines(path: &str, value: &Value) -> String {
    match value {
        Value::Object(fields) if value.to_string().len() > LONGEST_LINE => {
            let mut fields = Vec::from_iter(fields);
            fields.sort_by_key(|(key, _)| *key);
            fields.into_iter().map(|(key, field)| lines(&format!("{path}.{key}"), field)).collect()
        }
        Value::Array(items) if value.to_string().len() > LONGEST_LINE => {
            items.iter().enumerate().map(|(at, item)| lines(&format!("{path}[{at}]"), item)).collect()
        }
        _ => format!("{path} {value}\n"),
    }
}

fn assert_unchanged(name: &str, folder: &str, before: &str, after: &str) {
    let mut found = String::new();
    for command in [format!("report {after}"), format!("diff {before} {after}")] {
        found += &format!("$ hostprof {command}\n{}\n", hostprof(folder, &command));
        let json = serde_json::from_str(&hostprof(folder, &format!("{command} --format json"))).unwrap();
        found += &format!("$ hostprof {command} --format json\n{}\n", lines("", &abridged("", json)));
    }
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("tests/data/snapshots/{name}.txt"));
    if std::env::var_os("UPDATE_SNAPSHOTS").is_some() {
        std::fs::write(&path, &found).unwrap();
    }
    let expected = std::fs::read_to_string(&path).unwrap();
    let changed =
        expected.lines().zip(found.lines()).zip(1..).find(|((expected, found), _)| expected != found);
    assert!(found == expected, "{name}.txt differs: {changed:#?}\nIf that is meant, set UPDATE_SNAPSHOTS=1.");
}

fn assert_pair_unchanged(name: &str) {
    assert_unchanged(name, "recordings", &format!("{name}.before.json.gz"), &format!("{name}.after.json.gz"));
}

#[test]
fn mariadb_with_an_outage() {
    assert_pair_unchanged("mariadb-outage");
}

#[test]
fn mysql_with_a_small_redo_log() {
    assert_pair_unchanged("mysql-redo");
}

#[test]
fn postgres_with_a_table_lock() {
    assert_pair_unchanged("pg-table-lock-sleeping");
}

#[test]
fn redis_while_it_saves() {
    assert_pair_unchanged("redis-bgsave");
}

#[test]
fn a_load_that_fails() {
    assert_pair_unchanged("load-fails");
}

#[test]
fn a_log_with_a_cliff() {
    assert_unchanged("cliff", "logs", "steady.log", "cliff.log");
}
