//! Saved logs, imported or given to `report` and `diff` as they are.

use crate::fixture::{Desk, assert_within};
use hostprof_analyze::throughput::Throughput;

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
#[ignore = "needs xz and zstd"]
fn xz_and_zstd_are_read_as_gzip_is() {
    let desk = Desk::new();
    let rows =
        (1..=9000).map(|second| format!("progress: {second}.0 s, {}.0 tps\n", 900 + second * 7919 % 200));
    std::fs::write(desk.path("log"), String::from_iter(rows)).unwrap();
    desk.run("hostprof-feed import log -o json; (yes || true) | head -c 20M > lines");
    for (tool, least_left) in [("xz -0", 99.0), ("zstd", 1000.0)] {
        desk.run(&format!(
            "{tool} < json > whole; (head -n 99 log | {tool}; tail -n +100 log | {tool}) > joined
             head -c -500 joined > cut; {tool} < lines > part; cat part{{,,,,}} > bomb"
        ));
        let windows = |file| desk.report(file).number("/throughput/windows");
        assert_eq!([windows("whole"), windows("joined")], [9000.0; 2], "{tool}");
        // What was cut is lost to the start of its block, which is far larger in xz.
        assert!((least_left..9000.0).contains(&windows("cut")), "{tool}");
        let mut bytes = std::fs::read(desk.path("whole")).unwrap();
        bytes[5000] ^= 1;
        std::fs::write(desk.path("bad"), bytes).unwrap();
        for (file, cause) in [("bad", "cannot be decompressed"), ("bomb", "200 times its size")] {
            let ended = desk.shell(&format!("hostprof report {file}")).ends();
            assert!(ended.stderr.contains(cause), "{tool}: {ended:?}");
        }
    }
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

const SAVED: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/data/logs");

#[test]
fn a_diff_of_logs_compares_like_with_like() {
    let desk = Desk::new();
    let diff =
        |before: &str, after: &str| desk.json(&format!("diff {SAVED}/{before}.log {SAVED}/{after}.log"));
    let at_fixed_rate = diff("ycsb-target-before", "ycsb-target-after");
    assert!(
        at_fixed_rate["verdict"] == "slower" && at_fixed_rate["judged_by"] == "latency",
        "{at_fixed_rate}"
    );
    for (before, after) in [
        ("ycsb-timeseries-ok", "ycsb-timeseries-failed"),
        ("goycsb-load-run-before", "goycsb-load-run-after"),
        ("pgbench-modes-before", "pgbench-modes-after"),
    ] {
        let diff = diff(before, after);
        assert_within(0.1, diff["throughput"]["change"].as_f64().unwrap(), -0.5, after);
        assert_eq!(diff["verdict"], "slower", "{after}");
    }
}

#[test]
fn each_saved_log_is_one_run_at_its_own_rate() {
    let desk = Desk::new();
    for (log, name, rate, seconds) in [
        ("sysbench-checkpoints.log", "sysbench, 8 clients", 1000.0, 60.0),
        ("sysbench-checkpoints-intervals.log", "sysbench, 8 clients", 750.0, 20.0),
        ("hammerdb5-console.log", "HammerDB, 8 clients", 1000.0, 120.0),
        ("hammerdb-zero-tpm.log", "HammerDB", 20_000.0 / 60.0, 60.0),
        ("goycsb-load-tail.log", "go-ycsb load", 5000.0, 60.0),
        ("memtier-pasted.log", "memtier_benchmark, 4 threads", 200_000.0, 30.0),
        ("memtier-prefixed.log", "memtier_benchmark, 4 threads", 200_000.0, 30.0),
        ("memtier-out.json", "memtier_benchmark, 4 threads", 10_000.0, 3.0),
        ("csv-second-tps-column.csv", "CSV", 1000.0, 10.0),
        ("csv-units-in-cells.csv", "CSV", 1000.0, 3.0),
    ] {
        desk.run(&format!("hostprof-feed import {SAVED}/{log} -fo log.json"));
        let [run] = Throughput::of(&desk.recording("log.json")).runs.try_into().expect(log);
        assert_eq!(
            (run.name().as_str(), run.seconds().round(), run.outages.len()),
            (name, seconds, 0),
            "{log}"
        );
        assert_within(0.1, run.mean(), rate, log);
        assert_eq!(desk.report(&format!("{SAVED}/{log}")).0["throughput"]["name"], name);
    }
    assert_eq!(Throughput::of(&desk.recording("log.json")).runs[0].windows[0].mean_latency_s, Some(0.006));
}

#[test]
fn what_is_no_benchmarks_log_is_refused_for_its_own_cause() {
    let desk = Desk::new();
    desk.run(&format!(
        "touch empty.log; cp {SAVED}/sadf-disk-tps.csv .; echo 'This is ApacheBench' > ab.log"
    ));
    for (log, cause) in [
        ("sadf-disk-tps.csv", "measures the host"),
        ("ab.log", "output of ApacheBench"),
        ("empty.log", "is empty"),
    ] {
        for command in ["hostprof report", "hostprof-feed import -o out.json"] {
            let ended = desk.shell(&format!("{command} {log}")).ends();
            assert!(ended.status.code() == Some(2) && ended.stderr.contains(cause), "{ended:?}");
            assert!(!ended.stderr.contains("--report-interval"), "{ended:?}");
        }
    }
}

#[test]
fn a_user_chooses_the_columns_of_an_ambiguous_table() {
    let desk = Desk::new();
    std::fs::write(desk.path("two.csv"), "Sekunde,time,old tps,new tps\n2,1,10,20\n4,2,10,20\n").unwrap();
    assert!(desk.shell("hostprof report two.csv").ends().stderr.contains("--throughput-column"));
    let import = "hostprof-feed import two.csv -o two.json --time-column sekunde --throughput-column";
    assert!(desk.shell(&format!("{import} newer")).ends().stderr.contains("no header has"));
    assert_eq!(
        desk.run(&format!("{import} 'new tps'")),
        "CSV: 20.00 transactions/s, 2 windows over 4.00 s\n"
    );
}

#[test]
fn a_load_that_timeout_ends_is_not_broken() {
    let desk = Desk::new();
    std::fs::write(desk.path("load"), "while sleep 0.2; do echo '{\"ops\": 10}'; done").unwrap();
    for command in ["timeout 1 sh load", "sh -c 'timeout --preserve-status 1 sh load'"] {
        desk.run(&format!("hostprof record --no-bpf -f -o run.json -- {command}"));
        let report = desk.report("run.json").0;
        assert!(
            report["broken"] == serde_json::json!([]) && report["ended"] == "the duration passed",
            "{report}"
        );
    }
    let ended = desk.shell("hostprof record --no-bpf -f -o run.json -- sh -c 'exit 124'").ends();
    assert_eq!(ended.status.code(), Some(124));
}

#[test]
#[ignore = "needs fio, iostat, vmstat, sar and mpstat"]
fn the_logs_of_live_host_tools_agree_with_a_recording_of_the_same_seconds() {
    let desk = Desk::new();
    desk.run(
        r#"export S_TIME_FORMAT=ISO
        iostat -xt 1 9 > iostat.txt & iostat -xt -o JSON 1 9 > iostat.json & vmstat -t 1 9 > vmstat.txt &
        sar -u -d -w -o sa 1 8 > sar.txt & mpstat -P ALL 1 8 > mpstat.txt &
        load='for second in 1 2 3 4 5 6; do sleep 1; echo "{\"ops\": 100, \"time\": $(date +%s.%N)}"; done'
        fio --name=a --size=1M --rw=randwrite --direct=1 --rate_iops=500 --time_based --runtime=8 > /dev/null &
        hostprof record --no-bpf -q -o live.json -- sh -c "$load" > load.txt
        wait; sadf -d sa -- -u -d > sadf.csv; sadf -j sa -- -u -d > sadf.json"#,
    );
    let busy = |file: &str| {
        let recording = desk.recording(file);
        let rate =
            |name| recording.total(recording.series(name, "").unwrap(), recording.ticks()).unwrap().rate();
        let [user, system, idle, iowait] =
            ["host.cpu_user", "host.cpu_system", "host.cpu_idle", "host.cpu_iowait"].map(rate);
        100.0 * (user + system) / (user + system + idle + iowait)
    };
    for log in ["iostat.txt", "iostat.json", "vmstat.txt", "sar.txt", "mpstat.txt", "sadf.csv", "sadf.json"] {
        desk.run(&format!("hostprof-feed import load.txt {log} -f -o old.json"));
        // The tools do not read the counters at the same moments, and the host may be busy with other work.
        let (imported, live) = (busy("old.json"), busy("live.json"));
        assert!((imported - live).abs() < 15.0, "{log}: {imported}% busy against {live}%");
        let has_disks = !desk.recording("old.json").devices.is_empty();
        assert_eq!(has_disks, log != "mpstat.txt", "{log}");
    }
}
