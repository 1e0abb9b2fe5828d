use crate::*;

/// The numbers after each `marker`, read without the parsers.
fn figures(log: &str, marker: &str) -> Vec<f64> {
    let number = |rest: &str| rest.trim_start().split([' ', ',', 's', '\n']).next()?.parse().ok();
    log.split(marker).skip(1).filter_map(number).collect()
}

#[test]
fn sysbench_keeps_queries_latency_errors_and_threads() {
    for row in [sysbench_row(2, 100.0), sysbench_row(2, 100.0).replace("err/s:", "err/s")] {
        let run = run(&row);
        let window = run.windows[0];
        assert_eq!((window.ops, window.queries, window.errors), (200.0, Some(4000.0), Some(1.0)));
        assert_eq!(
            (window.clients, window.percentile_latency_s, run.percentile),
            (Some(4.0), Some(0.0075), Some(95.0))
        );
    }
}

#[test]
fn threads_that_have_ended_by_the_last_report_still_count() {
    let last = sysbench_row(2, 100.0).replace("thds: 4", "thds: 1");
    let clients = |log: String| Vec::from_iter(run(&log).windows.iter().map(|window| window.clients));
    assert_eq!(clients(sysbench_row(1, 100.0) + &last), [Some(4.0); 2]);
    assert_eq!(clients(SYSBENCH_BANNER.to_owned() + &last.replace("2s", "1s")), [Some(4.0)]);
}

#[test]
fn an_unreported_last_window_comes_from_the_totals() {
    let summary = "SQL statistics:\n transactions: 270 (90.00 per sec.)\n total time: 3.0000s\n";
    let log = [SYSBENCH_BANNER, &sysbench_row(1, 100.0), &sysbench_row(2, 100.0), summary].concat();
    assert_eq!(rates(&run(&log)), [100.0, 100.0, 70.0]);
    assert_eq!(rates(&run(&log.replace("270", "450"))), [100.0, 100.0, 250.0]);
    assert_eq!(rates(&run(&log.replace("3.0000s", "9.0000s"))), [100.0, 100.0]);
}

#[test]
fn sysbench_without_a_database() {
    let log = include_str!("logs/sysbench-rate.txt");
    let limited = run(log);
    assert_eq!(
        (rates(&limited), limited.unit.as_str(), limited.fixed_rate),
        (figures(log, "eps:"), "events", true)
    );
    assert_eq!(limited.totals.unwrap().ops, figures(log, "total number of events:")[0]);

    for log in [include_str!("logs/sysbench-fileio.txt"), include_str!("logs/sysbench-memory.txt")] {
        let run = run(log);
        assert_eq!(run.unit, "MiB");
        assert_within(run.mean() / run.totals.unwrap().rate(), 1.0, 0.1);
    }
}

#[test]
fn sysbench_hooks() {
    let json = include_str!("logs/sysbench-json.txt");
    assert_eq!(rates(&run(json)), figures(json, "\"tps\":"));
    let csv = include_str!("logs/sysbench-csv.txt");
    let column: Vec<f64> = csv.lines().filter_map(|line| line.split(',').nth(2)?.parse().ok()).collect();
    assert_eq!((rates(&run(csv)), column.len()), (column, 3));
}

#[test]
fn old_sysbench_without_transactions_counts_queries() {
    let late = "[  10s] threads: 8, tps: 0.00, reads: 33367.48, writes: 0.00, response time: 310.00us (99%), errors: 0.00, reconnects:  0.00";
    let early =
        "[  10s] threads: 8, tps: 0.00, reads/s: 33367.48, writes/s: 0.00 response time: 0.31ms (99%)";
    for run in [run(late), run(early)] {
        assert_eq!((rates(&run), run.unit.as_str()), (vec![33367.48], "queries"));
        assert_eq!(run.windows[0].percentile_latency_s, Some(0.00031));
    }
}

#[test]
fn a_skipped_report_is_no_dip_and_a_cut_row_is_no_report() {
    let rows = [sysbench_row(1, 100.0), sysbench_row(2, 100.0), sysbench_row(5, 100.0)].concat();
    let run = run(&format!("{rows}[ 6s ] thds: 4 tps: 1"));
    assert_eq!((rates(&run), run.end_s), (vec![100.0; 3], 5.0));
}

#[test]
fn a_rate_that_the_totals_refute_after_a_skipped_report_is_put_right() {
    let rows =
        [(1, 100.0), (2, 100.0), (5, 600.0), (6, 100.0)].map(|(second, tps)| sysbench_row(second, tps));
    let summary = "SQL statistics:\n transactions: 600 (100.00 per sec.)\n total time: 6.0100s\n";
    let log = [SYSBENCH_BANNER, &rows.concat(), summary].concat();
    assert_eq!(rates(&run(&log)), [100.0; 4]);
    // Totals of only a part of the run, as after a checkpoint, refute nothing.
    assert_eq!(rates(&run(&log.replace("6.0100s", "3.0s"))), [100.0, 100.0, 600.0, 100.0]);
}

#[test]
fn a_scripts_own_table_among_the_reports_is_passed_over() {
    let one = [SYSBENCH_BANNER, &sysbench_row(1, 100.0), &sysbench_row(2, 100.0), "4,2,100\n"].concat();
    let runs = runs(&["threads,time,tps\n", &one, &one, "threads,time,tps\n4,2,100\n8,2,150\n"].concat());
    assert_eq!(Vec::from_iter(runs.iter().map(rates)), [[100.0; 2]; 2]);
}

#[test]
fn the_tail_of_a_log_has_windows_of_the_right_length() {
    assert_eq!(run(&[sysbench_row(510, 10.0), sysbench_row(520, 30.0)].concat()).mean(), 20.0);
}

#[test]
fn runs_in_a_row_stay_apart_even_if_one_was_killed() {
    let rows = |count, tps| String::from_iter((1..=count).map(|second| sysbench_row(second, tps)));
    let runs =
        runs(&[SYSBENCH_BANNER, &rows(5, 100.0), SYSBENCH_BANNER, &rows(9, 200.0), &rows(2, 300.0)].concat());
    assert_eq!(Vec::from_iter(runs.iter().map(rates)), [vec![100.0; 5], vec![200.0; 9], vec![300.0; 2]]);
}

#[test]
fn generators_mixed_in_one_log_add_up() {
    let rows =
        String::from_iter((1..=9).map(|second| sysbench_row(second, 100.0) + &sysbench_row(second, 50.0)));
    let run = run(&[SYSBENCH_BANNER, SYSBENCH_BANNER, &rows].concat());
    assert_eq!((rates(&run), run.name()), (vec![150.0; 9], "sysbench, 8 clients".into()));
}

#[test]
fn pgbench_progress_in_all_its_forms() {
    let run = run(
        "progress: 1700000002.000 s, 50.0 tps, lat 2.000 ms stddev 0.1, 4 failed, lag 0.3 ms, 0 skipped\n\
                   progress: 1700000004.000 s, 0.0 tps, lat -nan ms stddev -nan, lag 0.0 ms\n\
                   progress: 1700000006.500 s, 40.0 tps, lat 3.000 ms stddev 0.1, 0 failed, lag 0.3 ms, 1 retried, 2 retries\n",
    );
    assert_eq!((rates(&run), run.end_s, run.fixed_rate), (vec![50.0, 0.0, 40.0], 6.5, true));
    assert_eq!(
        (run.windows[0].errors, run.windows[0].mean_latency_s, run.windows[1].mean_latency_s),
        (Some(4.0), Some(0.002), None)
    );
}

#[test]
fn pgbench_summaries_give_one_figure_a_run() {
    let summary = |clients: u32| {
        format!(
            "transaction type: <builtin: select only>\nnumber of clients: {clients}\n\
             number of transactions actually processed: {clients}000/{clients}000\n\
             tps = 1.5 (including connections establishing)\ntps = {clients}00.0 (excluding connections establishing)\n"
        )
    };
    let runs = runs(&(summary(2) + &summary(8)));
    assert_eq!(
        Vec::from_iter(runs.iter().map(|run| (run.name(), run.mean(), run.summary_only))),
        [
            ("pgbench select only, 2 clients".into(), 200.0, true),
            ("pgbench select only, 8 clients".into(), 800.0, true)
        ]
    );
}

#[test]
fn pgbench_aggregate_files_add_up_by_time() {
    let file =
        |count: u32| String::from_iter((0..3).map(|row| format!("17000000{row}0 {count} 5000 9 1 9\n")));
    let (one, two) = (file(100), file(300));
    for runs in [try_runs(&[&one, &two]).unwrap(), runs(&format!("{one}{two}"))] {
        assert_eq!(Vec::from_iter(runs.iter().map(rates)), [[40.0; 3]]);
    }
}

#[test]
fn ycsb_subtracts_totals_and_failures() {
    let run = run("2024-01-01 23:59:50:500 0 sec: 0 operations; est completion in 0 second\n\
        2024-01-02 00:00:00:500 9 sec: 1000 operations; 100 current ops/sec; [READ: Count=1000, Max=9, Min=1, Avg=2000,5, 90=3]\n\
        2024-01-02 00:00:00:500 9 sec: 1000 operations; 100 current ops/sec; [READ: Count=1000, Max=9, Min=1, Avg=2000,5, 90=3]\n\
        2024-01-02 00:00:10:500 19 sec: 3000 operations; 200 current ops/sec; [READ: Count=500, Avg=?] [READ-FAILED: Count=1500, Avg=1]\n");
    assert_eq!((rates(&run), run.windows[1].errors), (vec![100.0, 50.0], Some(1500.0)));
    assert_within(run.windows[0].mean_latency_s.unwrap(), 0.0020005, 1e-9);
}

#[test]
fn go_ycsb_is_cumulative_and_its_total_is_not_added() {
    let batch = |seconds: u32, each: u32| {
        let row = |name, count| {
            format!("{name:6} - Takes(s): {seconds}.0, Count: {count}, OPS: 1.0, Avg(us): 250, Min(us): 1\n")
        };
        row("READ", each) + &row("TOTAL", 2 * each) + &row("UPDATE", each)
    };
    let run = run(&[
        batch(10, 500),
        batch(20, 500),
        batch(30, 2000),
        "Run finished, takes 35s\n".into(),
        batch(35, 2500),
    ]
    .concat());
    assert_eq!((rates(&run), run.totals.unwrap().ops), (vec![100.0, 0.0, 300.0, 200.0], 5000.0));
}

#[test]
fn db_bench_threads_add_up_to_its_result() {
    let log = include_str!("logs/db_bench.txt");
    let runs = runs(log);
    assert_eq!(
        Vec::from_iter(runs.iter().map(Run::name)),
        ["db_bench fillrandom, 2 threads", "db_bench readrandom, 2 threads"]
    );
    for (run, result) in runs.iter().zip(figures(log, "micros/op")) {
        assert_within(run.mean() / result, 1.0, 0.002);
    }
}

fn db_bench_row(thread: u32, ops: u32, length_s: f64, end_s: f64) -> String {
    format!(
        "2024/01/01-00:00:00  ... thread {thread}: ({ops},1) ops and (1.0,1.0) ops/second in ({length_s},{end_s}) seconds\n"
    )
}

#[test]
fn a_silent_db_bench_stall_is_placed_in_its_window() {
    let run = run(&[db_bench_row(0, 90_000, 1.0, 1.0), db_bench_row(0, 91_000, 5.0, 6.0)].concat());
    assert_eq!(rates(&run), [90_000.0, 90_000.0, 250.0]);
}

#[test]
fn the_background_writer_of_db_bench_is_left_out() {
    let result = "readwhilewriting :  1.0 micros/op 5000 ops/sec; 1.0 MB/s\n".to_owned();
    assert_eq!(
        rates(&run(&[db_bench_row(0, 90_000, 1.0, 1.0), db_bench_row(1, 5000, 1.0, 1.0), result].concat())),
        [5000.0]
    );
}

#[test]
fn memtier_is_read_from_its_totals() {
    let row = |secs: u32, total: u32| {
        format!(
            "[RUN #1 5%, {secs:3} secs]  4 threads: {total:9} ops, 777 (avg: 1000) ops/sec, 1.0MB/sec (avg: 1.0MB/sec),  0.50 (avg:  0.70) msec latency\r"
        )
    };
    let run = run(&[row(0, 1000), row(1, 2000), row(1, 2000), row(3, 3000)].concat());
    assert_eq!(
        (rates(&run), run.windows[1].mean_latency_s),
        (vec![1000.0, 1000.0, 0.0, 1000.0], Some(0.0005))
    );
}

#[test]
fn each_redis_benchmark_test_is_a_run() {
    let log = include_str!("logs/redis-benchmark.txt");
    let runs = runs(log);
    assert_eq!(
        Vec::from_iter(runs.iter().map(Run::name)),
        ["redis-benchmark SET, 50 clients", "redis-benchmark GET, 50 clients"]
    );
    for (run, summary) in runs.iter().zip(figures(log, "throughput summary:")) {
        assert_within(run.mean() / summary, 1.0, 0.02);
    }
    assert_eq!(run("\"test\",\"rps\"\n\"GET\",\"1234.50\",\"0.2\"\n").mean(), 1234.5);
}

#[test]
fn hammerdb_is_per_minute_and_its_first_zero_is_no_dip() {
    let row = |tpm: u32, second: u32| format!("{tpm} MySQL tpm @ Tue Jul 05 10:00:{second:02} BST 2022\n");
    let run = run(&[row(0, 0), row(600, 1), row(1200, 3)].concat());
    assert_eq!((rates(&run), run.end_s), (vec![10.0, 20.0], 3.0));
}

#[test]
fn benchbase_console() {
    let row = |second: u32| {
        format!(
            "[INFO ] 2024-01-01 10:00:{second:02},250 [Monitor] com.oltpbenchmark.ThreadBench run - Throughput: {second}.5 txn/sec\n"
        )
    };
    let run = run(&[row(2), row(4)].concat());
    assert_eq!((rates(&run), run.end_s), (vec![2.5, 4.5], 4.0));
}

#[test]
fn json_lines_carry_their_own_time_and_unit() {
    let run = run(
        "{\"ops\": 50, \"time\": 0.5, \"unit\": \"rows\", \"latency_ms\": 2}\n{\"ops\": 400, \"time\": 2.5}\n",
    );
    assert_eq!(
        (rates(&run), run.unit.as_str(), run.windows[0].mean_latency_s),
        (vec![100.0, 200.0], "rows", Some(0.002))
    );
    assert!(try_runs(&["{\"ops\": 1}\n{\"ops\": -1}\n"]).unwrap_err().contains("line 2"));
}

#[test]
fn a_log_without_reports_names_the_missing_flag() {
    assert!(try_runs(&["pgbench (15.4)\n"]).unwrap_err().contains("give pgbench -P 1"));
    assert!(try_runs(&["Number of threads: 4\n"]).unwrap_err().contains("give sysbench --report-interval=1"));
}
