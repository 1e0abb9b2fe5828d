//! What is said of collectors that cannot work, and what is still recorded without them.

use crate::rig::{Rig, assert_says, figure};
use serde_json::Value;

const AS_NOBODY: &str = "setpriv --reuid=65534 --regid=65534 --clear-groups";

fn missing(collectors: &Value) -> Vec<&str> {
    let all = collectors.as_object().unwrap().iter();
    let off = all.filter(|(_, collector)| collector["status"] != "active");
    off.inspect(|(name, collector)| assert!(collector["reason"].is_string(), "{name} has no reason"))
        .map(|(name, _)| name.as_str())
        .filter(|name| !["dtlb", "cpu_counters"].contains(name))
        .collect()
}

#[test]
fn each_collector_is_described_and_has_a_reason_if_missing() {
    let rig = Rig::new();
    let doctor = format!("$hostprof doctor --pid {}", std::process::id());
    let (collectors, text) = (rig.json(&format!("{doctor} --json")), rig.shell(&doctor));
    assert!(!missing(&collectors).contains(&"cpu"));
    assert!(collectors["dtlb"]["status"].is_string());
    for (name, collector) in collectors.as_object().unwrap() {
        let row = text.lines().map(|line| Vec::from_iter(line.split_whitespace()));
        let row = row
            .take_while(|words| words.first() != Some(&"Database"))
            .find(|words| words.get(1) == Some(&&**name));
        assert!(row.is_some_and(|words| words.len() > 3), "{name} is not described in {text}");
        assert_says(&text, collector["reason"].as_str().unwrap_or_default());
    }
    let refusal = rig.command("$hostprof doctor --pid 4999999").output().unwrap();
    assert_eq!(refusal.status.code(), Some(2));
    assert_says(String::from_utf8_lossy(&refusal.stderr), "there is no process 4999999");
}

#[test]
#[ignore = "needs root"]
fn root_gets_every_collector_that_a_recording_has() {
    let rig = Rig::new();
    let pid = std::process::id();
    let collectors = rig.json(&format!("$hostprof doctor --json --pid {pid}"));
    // This program is no database, so it has no statements.
    assert_eq!(missing(&collectors), ["statements"]);
    let report = rig.record("recording", &format!("-d 100ms --pid {pid}")).finish();
    for name in report["collectors"].as_object().unwrap().keys() {
        assert_eq!(collectors[name]["status"], report["collectors"][name]["status"], "{name}");
    }
}

/// Returns what `record` said, and its report. The target is root's.
fn record_under(rig: &Rig, wrapper: &str) -> (String, Value) {
    let options = format!("-q -o out/recording --socket out/socket -d 300ms --pid {}", std::process::id());
    let said =
        rig.shell(&format!("cp $hostprof .; mkdir -m 777 out; {wrapper} ./hostprof record {options} 2>&1"));
    let report = rig.report("out/recording");
    assert!(figure(&report, "target.threads") >= 1.0 && figure(&report, "memory.available") > 0.0);
    (said, report)
}

#[test]
#[ignore = "needs root"]
fn without_root_the_rest_is_recorded_and_the_remedy_is_named_once() {
    let rig = Rig::new();
    let (said, report) = record_under(&rig, AS_NOBODY);
    assert_eq!(said.matches("eBPF needs root").count(), 1, "{said}");
    for name in missing(&report["collectors"]) {
        assert_says(&report["collectors"][name]["reason"], "sudo");
    }
    assert_says(
        rig.shell(&format!("{AS_NOBODY} ./hostprof doctor --pid {}", std::process::id())),
        "missing target_io",
    );
}

#[test]
#[ignore = "needs root"]
fn without_btf_the_rest_is_recorded() {
    let hidden = r#"unshare --mount sh -ec 'mount -t tmpfs none /sys/kernel/btf; exec "$@"' sh"#;
    let (said, report) = record_under(&Rig::new(), hidden);
    assert_eq!(said.matches("CONFIG_DEBUG_INFO_BTF").count(), 1, "{said}");
    assert!(missing(&report["collectors"]).contains(&"block_latency"));
    assert_eq!(report["collectors"]["thread_waits"]["status"], "active");
}
