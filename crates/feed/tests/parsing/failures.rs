//! Operations that failed, and runs that broke off.

use crate::*;
use hostprof_recording::Failure;

#[test]
fn a_crash_fails_the_run_of_any_tool_unless_work_goes_on() {
    for log in unfinished_logs() {
        assert_eq!(run(&log).failure, None, "{log}");
        for last_words in [
            "Killed",
            "b.sh: line 3: 71 Segmentation fault (core dumped) $X",
            "Exception in thread \"main\" x",
        ] {
            assert_eq!(run(&format!("{log}{last_words}\n")).failure, Some(Failure::Crashed), "{log}");
        }
        assert_eq!(run(&format!("{log}b.sh: line 9: 72 Killed iostat -x 1\n")).failure, None);
        let (first, rest) = log.split_at(log.find(['\n', '\r']).unwrap() + 1);
        assert_eq!(run(&format!("{first}Killed\n{rest}")).failure, None, "{log}");
    }
}

#[test]
fn each_tools_own_last_words_fail_its_run() {
    let last_words = [
        "FATAL: mysql_stmt_execute() returned error 2013",
        "pgbench: error: client 1 aborted in command 4 (SQL) of script 0\nprogress: 4.0 s, 50.0 tps, lat 2.0 ms",
        "Error inserting, not retrying any more. number of attempts: 1",
        "panic: runtime error: invalid memory address",
        "put error: IO error: No space left on device",
        "connection dropped.",
        "Error: Server closed the connection",
        "Vuser 2:FINISHED FAILED",
        "Results(state=ERROR, nanoSeconds=3000000000, measuredRequests=300) = 100.0 requests/sec",
        "{\"failed\": true}",
    ];
    for (log, last_words) in unfinished_logs().into_iter().zip(last_words) {
        assert!(run(&format!("{log}{last_words}\n")).failure.is_some(), "{last_words}");
    }
}

#[test]
fn a_start_that_fails_is_not_blamed_on_the_run_before() {
    for last_words in ["FATAL: Lost connection\nFATAL: again\n", "Segmentation fault\n"] {
        let second = SYSBENCH_BANNER.replace("threads: 4", "threads: 256");
        let log = [SYSBENCH_BANNER, &sysbench_row(1, 5.0), &second, last_words].concat();
        let mut import = Import::default();
        import.read("log", log.as_bytes()).unwrap();
        let Throughput { runs, failed_starts, .. } = Throughput::of(&import.finish().recording());
        let [start] = failed_starts.try_into().unwrap();
        assert_eq!(
            (&runs[0].failure, start.labels["threads"].as_str(), start.retried),
            (&None, "256", false)
        );
    }
}

#[test]
fn a_pgbench_summary_of_an_aborted_run_is_failed() {
    let summary = |before: &str, processed: &str| {
        let log = format!(
            "pgbench (17.2)\n{before}transaction type: <builtin: select only>\nnumber of transactions actually processed: {processed}\n\
             number of failed transactions: 10 (1.0%)\ntps = 50.0 (without initial connection time)\n"
        );
        run(&log).failure
    };
    assert_eq!((summary("", "990/1000"), summary("", "990")), (None, None));
    assert_eq!(summary("", "500/1000"), Some(Failure::ClientsAborted));
    assert_eq!(
        summary("pgbench: error: client 0 script 0 aborted in command 1 query 0\n", "500"),
        Some(Failure::ClientsAborted)
    );
}

#[test]
fn a_failure_of_format_version_1_is_a_sentence() {
    for (json, failure) in [
        (r#""sysbench met a fatal error""#, Failure::Described("sysbench met a fatal error".into())),
        (r#""crashed""#, Failure::Crashed),
        (r#"{"exited":3}"#, Failure::Exited(3)),
    ] {
        assert_eq!(serde_json::from_str::<Failure>(json).unwrap(), failure);
        assert_eq!(serde_json::to_string(&failure).unwrap(), json);
    }
}

#[test]
fn ycsb_failures_with_no_count_come_off_the_windows_that_had_them() {
    let (ok, failed) = ("[READ AverageLatency(us)=5.5] ", "[READ-FAILED AverageLatency(us)=1]");
    let statuses = [(0, ""), (100, ok), (300, &format!("{ok}{failed}")), (600, failed)];
    let log = String::from_iter(
        (0..).zip(statuses).map(|(second, (total, rest))| ycsb_status(second, total, rest)),
    );
    let summary =
        "[OVERALL], RunTime(ms), 3000\n[OVERALL], Throughput(ops/sec), 200.0\n[READ], Return=ERROR, 450\n";
    assert_eq!(rates(&run(&format!("{log}{summary}"))), [100.0, 50.0, 0.0]);
    assert_eq!(rates(&run(&log)), [100.0, 0.0], "the window between is unknown");
}

#[test]
fn ycsb_errors_under_their_own_names_are_no_work() {
    let status = ycsb_status(1, 100, "[READ: Count=60, Avg=500.12, 90=9] [READ-NOT_FOUND: Count=40, Avg=1]");
    let window = run(&(ycsb_status(0, 0, "") + &status)).windows[0];
    assert_eq!((window.ops, window.errors), (60.0, Some(40.0)));
    assert_within(window.mean_latency_s.unwrap(), 500.12e-6, 1e-12);
}

#[test]
fn memtier_error_replies_are_no_work() {
    let errors = "server 127.0.0.1:6379 handle error response: -OOM command not allowed\n".repeat(750);
    let run = run(&[memtier_row(1, 1, 1000), errors, memtier_row(2, 2, 2000)].concat());
    assert_eq!((rates(&run), run.totals.unwrap().ops), (vec![1000.0, 250.0], 1250.0));
}

#[test]
fn benchbase_counts_its_goodput() {
    let results = "Results(nanoSeconds=3000000000, measuredRequests=300) = 100.0 requests/sec (throughput), 25.0 requests/sec (goodput)";
    assert_eq!(rates(&run(&(unfinished_logs()[8].clone() + results))), [25.0; 3]);
}
