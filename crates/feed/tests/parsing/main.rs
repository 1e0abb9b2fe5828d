//! The files under `logs/` are the output of the real tools. Other tools' lines are written out here.

mod live;
mod robustness;
mod tables;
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

#[track_caller]
fn assert_within(actual: f64, expected: f64, tolerance: f64) {
    assert!((actual - expected).abs() <= tolerance, "{actual} is not within {tolerance} of {expected}");
}
