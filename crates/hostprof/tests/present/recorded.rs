//! The reading commands on what `hostprof record` really writes.

use crate::made::{Desk, assert_near, assert_says};
use hostprof_testbed::servers::Server;
use std::ops::Range;
use std::process::{Command, Stdio};

/// Records a shell script as its own target, ten ticks a second.
pub fn record(desk: &Desk, name: &str, script: &str) -> Command {
    let mut command =
        desk.command(&format!("record -o {name} --socket {name}.socket --interval 100ms -- sh -c"));
    command.arg(script).stdout(Stdio::null()).stderr(Stdio::null());
    command
}

/// A script that feeds a window every 100 ms, with no work in those of `stall`.
pub fn ticking(windows: usize, stall: Range<usize>) -> String {
    let ops = |window| if stall.contains(&window) { 0 } else { 1000 };
    (0..windows).map(|window| format!("sleep 0.1; echo '{{\"ops\": {}}}';", ops(window))).collect()
}

#[test]
fn a_job_with_no_feed_is_judged_by_its_length() {
    let desk = Desk::new();
    let took = |name, script| {
        let start = std::time::Instant::now();
        assert!(record(&desk, name, script).status().unwrap().success());
        start.elapsed().as_secs_f64()
    };
    let (_, longest_s) = (took("a", "sleep 0.4"), took("b", "sleep 2"));
    let diff = desk.json("diff a b");
    assert_eq!([&diff["verdict"], &diff["judged_by"]], ["slower", "elapsed"]);
    assert!(diff["throughput"].is_null());
    assert!((2.0..longest_s).contains(&diff["elapsed"]["after"].as_f64().unwrap()), "{}", diff["elapsed"]);
    assert_says(&desk.words("report b"), "No throughput was fed");
    assert_says(&desk.words("table a b"), "Elapsed time");
    assert_says(&desk.error("report a b"), "not of one run");
}

#[test]
fn two_hosts_share_the_axis_of_the_one_with_the_feed() {
    let desk = Desk::new();
    let mut quiet =
        record(&desk, "quiet", "touch started; until [ -e done ]; do sleep 0.05; done").spawn().unwrap();
    while !desk.0.path().join("started").exists() && quiet.try_wait().unwrap().is_none() {
        std::thread::sleep(std::time::Duration::from_millis(10));
    }
    let fed = record(&desk, "fed", &ticking(20, 8..12)).status();
    std::fs::write(desk.0.path().join("done"), "").unwrap();
    assert!(quiet.wait().unwrap().success() && fed.unwrap().success());

    let started_s = |name| desk.json(&format!("report {name}"))["started_unix_us"].as_f64().unwrap() / 1e6;
    let report = desk.json("report quiet fed");
    assert_eq!(report["led_by"], "fed");
    assert_near(&report["hosts"][0]["start_s"], started_s("quiet") - started_s("fed"), 1e-3);
    assert!(report["hosts"][0]["cpu_per_op_s"].is_number());
    assert!(report["dips"].as_array().unwrap().iter().any(|dip| dip["outage_s"].is_number()));
    assert_says(&desk.words("report quiet fed"), "On one time axis");
}

#[test]
#[ignore = "needs root, MariaDB and sysbench"]
fn a_real_diff_shows_every_part_within_80_columns() {
    let (desk, server) = (Desk::new(), Server::mariadb(&["--innodb-flush-log-at-trx-commit=0"]));
    server.sysbench_prepare(1, 10_000);
    for name in ["a", "b"] {
        let mut record =
            desk.command(&format!("record -o {name} --socket feed.socket --pid {} --", server.pid()));
        assert!(
            record
                .args(server.sysbench("oltp_update_non_index", &["--threads=8", "--time=5"]))
                .output()
                .unwrap()
                .status
                .success()
        );
        server.sql("SET GLOBAL innodb_flush_log_at_trx_commit = 1");
    }
    for (line, parts) in [
        (
            "diff a b",
            &["Each transaction takes", "fsyncs/tx", "ib_logfile0", "w_await", "Lock waits, per transaction"]
                [..],
        ),
        (
            "report b",
            &["of each transaction go", "Thread time", "Locks", "releaser", "ib_logfile0", "aqu-sz"],
        ),
    ] {
        parts.iter().for_each(|part| assert_says(&desk.words(line), part));
        for text in [desk.text(line), desk.text(&format!("{line} --full"))] {
            assert_eq!(text.lines().find(|line| line.chars().count() > 80 || line.contains("NaN")), None);
        }
    }
}
