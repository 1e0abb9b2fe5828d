//! The files under `logs/` are the output of the real tools. Other tools' lines are written out here.

mod databases;
mod failures;
mod host_logs;
mod labels;
mod live;
mod percentiles;
mod periods;
mod refusals;
mod robustness;
mod storage_and_http;
mod tables;
mod tails;
mod tools;

use hostprof_analyze::throughput::{Run, Throughput};
use hostprof_feed::Import;

fn try_runs(logs: &[&str]) -> Result<Vec<Run>, String> {
    let mut import = Import::default();
    for log in logs {
        import.read("log", log.as_bytes()).map_err(|error| error.to_string())?;
    }
    Ok(Throughput::of(&import.finish().recording()).runs)
}

fn runs(log: &str) -> Vec<Run> {
    try_runs(&[log]).unwrap()
}

#[track_caller]
fn run(log: &str) -> Run {
    let [run] = runs(log).try_into().expect("one run");
    run
}

fn rates(run: &Run) -> Vec<f64> {
    run.windows.iter().map(|window| (window.rate() * 100.0).round() / 100.0).collect()
}

fn sysbench_row(second: u32, tps: f64) -> String {
    format!(
        "[ {second}s ] thds: 4 tps: {tps:.2} qps: {:.2} (r/w/o: 1.00/2.00/3.00) lat (ms,95%): 7.50 \
         err/s: 0.50 reconn/s: 0.00\n",
        tps * 20.0
    )
}

const SYSBENCH_BANNER: &str = "sysbench 1.0.20 (using system LuaJIT 2.1.0-beta3)\n\nNumber of threads: 4\n\
                               Report intermediate results every 1 second(s)\nThreads started!\n\n";

fn ycsb_status(second: u32, total: u32, rest: &str) -> String {
    format!("2024-01-01 10:00:{second:02}:000 {second} sec: {total} operations; 1 current ops/sec; {rest}\n")
}

fn go_ycsb_row(name: &str, seconds: u32, count: u32) -> String {
    format!("{name} - Takes(s): {seconds}.0, Count: {count}, OPS: 1.0, Avg(us): 250, Min(us): 1\n")
}

fn memtier_row(percent: u32, second: u32, total: u32) -> String {
    format!(
        "[RUN #1 {percent}%, {second} secs] 4 threads: {total} ops, 1 (avg: 1000) ops/sec, \
         1MB/sec (avg: 1MB/sec), 0.50 (avg: 0.70) msec latency\r"
    )
}

fn benchbase_line(second: u32, text: &str) -> String {
    format!("[INFO ] 2024-01-01 10:00:{second:02},250 [main] com.oltpbenchmark.ThreadBench run - {text}\n")
}

/// A few seconds of each tool's reports, with no summary.
fn unfinished_logs() -> [String; 10] {
    let three = |row: &dyn Fn(u32) -> String| String::from_iter((1..=3).map(row));
    [
        three(&|s| sysbench_row(s, 100.0)),
        three(&|s| format!("progress: {s}.0 s, 100.0 tps, lat 2.000 ms stddev 0.1\n")),
        three(&|s| ycsb_status(s, 100 * s, "[READ: Count=100, Avg=5.25, 90=9]")),
        three(&|s| go_ycsb_row("READ", s, 100 * s)),
        three(&|s| {
            format!(
                "2024/01/01-00:00:00  ... thread 0: (100,1) ops and (1.0,1.0) ops/second in (1.0,{s}.0) seconds\n"
            )
        }),
        three(&|s| memtier_row(s, s, 1000 * s)),
        three(&|_| "GET: rps=100.0 (overall: 100.0) avg_msec=0.1 (overall: 0.1)\r".into()),
        three(&|s| format!("6000 MySQL tpm @ Tue Jul 05 10:00:0{s} BST 2022\n")),
        three(&|s| benchbase_line(s, "Throughput: 100.0 txn/sec")),
        three(&|s| format!("{{\"ops\": 100, \"time\": {s}}}\n")),
    ]
}

#[track_caller]
fn assert_within(actual: f64, expected: f64, tolerance: f64) {
    assert!((actual - expected).abs() <= tolerance, "{actual} is not within {tolerance} of {expected}");
}
