//! Recordings of real servers whose true story is known: their warnings, causes and advice.

use crate::rig::{Rig, assert_says, list, number};
use serde_json::Value;

const RECORDINGS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/data/recordings");

fn diff(name: &str) -> Value {
    let path = format!("'{RECORDINGS}/{name}'");
    Rig::new().json(&format!("$hostprof diff {path}.before.json.gz {path}.after.json.gz --format json"))
}

#[test]
fn only_runs_whose_own_commits_sync_differ_in_durability() {
    for (name, differs) in [
        ("mariadb-slow-log", true),
        ("mariadb-semisync-replica", true),
        // Another process flushed the disk.
        ("mariadb-hot-rows", false),
        ("mariadb-semisync", false),
        // A small redo log forced checkpoints.
        ("mariadb-redo", false),
        ("mysql-redo", false),
    ] {
        assert_eq!(diff(name)["warnings"].to_string().contains("durability"), differs, "{name}");
    }
}

#[test]
fn an_idle_load_generator_on_a_busy_host_is_no_bottleneck() {
    assert!(!diff("load-hangs")["warnings"].to_string().contains("bottleneck"));
    assert_says(&diff("redis-bgsave")["warnings"], "Before: The load generator was the bottleneck");
}

#[test]
fn the_first_cause_and_its_advice_fit_what_happened() {
    for (name, cause, advice) in [
        ("mysql-redo", "lock", "innodb_redo_log_capacity"),
        ("mariadb-semisync", "network", "Record the replica"),
        ("mariadb-pinned", "cpu", "affinity"),
        ("pg-table-lock-sleeping", "lock", "record again"),
        ("mariadb-table-lock-sleeping", "lock", "record again"),
    ] {
        let first = diff(name)["causes"][0].take();
        assert_eq!(first["cause"], cause, "{name}");
        assert_says(&first["advice"], advice);
    }
}

#[test]
fn a_session_that_only_sleeps_changes_nothing() {
    // Each transaction takes about 140 µs.
    let causes = diff("pg-sleeping-session")["causes"].take();
    assert!(causes[0].is_object() && list(&causes).all(|it| number(&it["change"]).abs() < 10e-6), "{causes}");
}

#[test]
fn postgresql_18s_asynchronous_reads_are_disk() {
    for name in ["pg18-stripped-scan", "pg-io-uring.before", "pg-io-uring.after"] {
        let report = Rig::new().report(format!("{RECORDINGS}/{name}.json.gz"));
        let first = &report["budget"]["causes"][0];
        assert!(first["cause"] == "disk" && number(&first["share"]) > 0.6, "{name}: {first}");
        assert_says(&first["evidence"], "waiting in WaitReadBuffers");
        assert_says(&first["evidence"][0], "on 5/16");
        assert!(number(&report["request_seconds"]["lock"]) < 0.01, "{name}");
    }
}
