//! Saved logs, imported or given to `report` and `diff` as they are.

use crate::fixture::{Desk, assert_within};

fn log(tps: u32) -> String {
    let row = |second: u32| {
        format!("progress: {second}.0 s, {}.0 tps, lat 4.0 ms stddev 0.4\n", tps + second % 3 - 1)
    };
    (1..=30).map(row).collect()
}

#[test]
fn a_log_gives_the_same_figures_imported_compressed_or_as_it_is() {
    let desk = Desk::new();
    std::fs::write(desk.path("old.log"), log(1000)).unwrap();
    std::fs::write(desk.path("new.log"), log(500)).unwrap();
    let listed = desk.run("gzip -k old.log; hostprof-feed import old.log.gz -o old.json; gzip -k old.json");
    assert_eq!(listed, "pgbench: 1000.00 transactions/s, 30 windows over 30.0 s\n");
    for before in ["old.log", "old.log.gz", "old.json", "old.json.gz"] {
        let change = desk.json(&format!("diff {before} new.log"))["throughput"]["change"].as_f64().unwrap();
        assert_within(0.1, change, -0.5, before);
    }
    let again = desk.shell("hostprof-feed import new.log -o old.json").ends();
    assert!(again.status.code() == Some(2) && again.stderr.contains("--force"), "{again:?}");
}

#[test]
fn unlike_units_are_never_compared() {
    let desk = Desk::new();
    std::fs::write(desk.path("tps.log"), log(1000)).unwrap();
    std::fs::write(desk.path("qps.csv"), "time,qps\n1,500\n2,510\n3,490\n").unwrap();
    let diff = desk.json("diff tps.log qps.csv");
    assert!(diff["verdict"] == "inconclusive" && diff["throughput"]["change"].is_null(), "{diff}");
    let warnings = diff["warnings"].to_string();
    assert!(warnings.contains("transactions") && warnings.contains("queries"), "{warnings}");
}

#[test]
fn a_damaged_compressed_file_is_named_and_a_cut_one_is_read() {
    let desk = Desk::new();
    std::fs::write(desk.path("old.log"), log(1000)).unwrap();
    desk.run("hostprof-feed import old.log -o old.json; gzip old.json; head -c -30 old.json.gz > cut.gz");
    assert!(desk.report("cut.gz").number("/throughput/windows") > 20.0);
    let mut bytes = std::fs::read(desk.path("old.json.gz")).unwrap();
    let checksum = bytes.len() - 6;
    bytes[checksum] ^= 1;
    std::fs::write(desk.path("bad.gz"), bytes).unwrap();
    assert!(desk.shell("hostprof report bad.gz").ends().stderr.contains("cannot be decompressed"));
}

#[test]
fn input_past_the_limits_is_refused_in_little_memory() {
    let desk = Desk::new();
    desk.run("echo text > huge; truncate -s 3G huge; (yes || true) | head -c 20M | gzip > part; cat part{,,,,,,,,,} > bomb");
    for (script, cause) in [
        ("hostprof report huge", "over 2 GB"),
        ("hostprof-feed import huge -o out.json", "over 2 GB"),
        ("hostprof report bomb", "200 times its size"),
        ("hostprof report /dev/zero", "zero bytes"),
        ("hostprof-feed import /dev/zero -o out.json", "zero bytes"),
        ("yes | hostprof report -", "does not fit in memory"),
    ] {
        let ended = desk.shell(&format!("ulimit -v 600000; {script}")).ends();
        assert!(ended.status.code() == Some(2) && ended.stderr.contains(cause), "{script}: {ended:?}");
    }
}
