//! CPU time by activity and by caller, on recordings of real servers.

use crate::made::{Desk, assert_says};
use serde_json::Value;

/// A desk that holds a checked-in pair of recordings, and the two file names.
pub fn pair(name: &str) -> (Desk, String) {
    let files = ["before", "after"].map(|side| format!("{name}.{side}.json.gz"));
    (Desk::with_data("recordings", &[&files[0], &files[1]]), files.join(" "))
}

fn diff(name: &str) -> Value {
    let (desk, files) = pair(name);
    desk.json(&format!("diff {files}"))
}

#[test]
fn the_activity_that_grew_most_is_the_one_that_was_planted() {
    for (name, activity) in [
        ("pg-missing-index", "table_scan"),
        ("pg-simple-protocol", "planning"),
        ("pg-connect", "connecting"),
        ("mariadb-reconnect", "connecting"),
        ("mariadb-slow-log", "query_log"),
        ("mariadb-to-mysql", "collation"),
        ("mysql-sort", "sort_spill"),
        ("mysql-tls", "tls"),
        ("redis-bgsave", "saving"),
    ] {
        let first = diff(name)["split"]["cpu"]["activities"][0].take();
        assert!(first["name"] == activity && first["stands_out"] == true, "{name}: {first}");
        assert!(first["change"].as_f64() > first["error"].as_f64(), "{name}: {first}");
    }
}

#[test]
fn the_caller_is_named_and_no_leaf_in_the_kernel_is() {
    assert_eq!(diff("mysql-sort")["split"]["cpu"]["callers"][0]["name"], "merge_buffers");
    let (desk, files) = pair("pg-simple-protocol");
    let text = desk.words(&format!("diff {files} --full"));
    assert_says(&text, "sendto syscall in secure_write");
    assert!(!text.contains("_raw_spin_unlock_irqrestore"), "{text}");
}

#[test]
fn the_same_work_names_no_activity_and_no_caller() {
    let cpu = diff("pg-sleeping-session")["split"]["cpu"].take();
    assert!(cpu["samples"].as_u64() > Some(50), "{cpu}");
    assert!(cpu["activities"][0].is_null() && cpu["callers"][0].is_null(), "{cpu}");
}

#[test]
fn a_user_can_teach_an_activity() {
    let (desk, files) = pair("mysql-sort");
    desk.write("rules", "vacuum: merge_buffers");
    let diff = desk.json(&format!("diff {files} --rules rules"));
    assert_eq!(diff["split"]["cpu"]["activities"][0]["name"], "vacuum");
}
