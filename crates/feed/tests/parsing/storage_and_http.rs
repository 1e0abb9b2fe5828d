//! fio and wrk.

use crate::live::{command_events, runs_of};
use crate::*;
use hostprof_recording::Failure;

pub const LOGS: [&str; 5] = [
    include_str!("logs/fio-progress.txt"),
    include_str!("logs/fio-status.txt"),
    include_str!("logs/fio-groups.txt"),
    include_str!("logs/fio-status.json"),
    include_str!("logs/wrk.txt"),
];

#[test]
fn fios_progress_lines_agree_with_its_summary() {
    let found = run(LOGS[0]);
    assert_eq!((rates(&found), found.fixed_rate), (vec![797.0, 800.0, 802.0, 798.0], true));
    assert_eq!((found.name(), &*found.labels["bs"]), ("fio randrw, 2 threads".into(), "4096B"));
    let totals = found.totals.unwrap();
    assert_eq!((totals.ops, totals.clients), (4000.0, Some(2.0)));
    assert_within(
        totals.mean_latency_s.unwrap() * 1e6,
        (1.5 * (194.89 + 188.93) + 0.5 * (25.33 + 24.89)) / 4.0,
        0.1,
    );
    assert!(found.tails.of_summary.is_empty(), "the percentiles of two jobs do not add up");
    let stalled = LOGS[0].replace("[r=2402KiB/s,w=800KiB/s][r=600,w=200 IOPS]", "");
    assert_eq!(rates(&run(&stalled)), [797.0, 0.0, 802.0, 798.0]);
}

#[test]
fn fios_summaries_in_mid_run_are_windows_of_one_run() {
    let text = run(LOGS[1]);
    assert_eq!(Vec::from_iter(text.windows.iter().map(|it| it.ops)), [321.0, 400.0, 400.0, 79.0]);
    assert!(text.windows.iter().all(|window| window.mean_latency_s.is_some()));
    assert_eq!((text.totals.unwrap().ops, &*text.tails.of_summary[0].operation), (1200.0, "read"));

    for log in [LOGS[3].into(), LOGS[3].replace('{', "{\n").replace(',', ",\n")] {
        let json = run(&log);
        assert!(json.fixed_rate && json.windows.len() >= 3 && json.labels["test"] == "randwrite", "{json:?}");
        assert_within(json.mean(), 200.0, 1.0);
    }
    let first = LOGS[3].lines().next_back().unwrap();
    let unix_ms = serde_json::from_str::<serde_json::Value>(first).unwrap()["timestamp_ms"].as_u64().unwrap();
    let last = first.replace(&unix_ms.to_string(), &(unix_ms + 3200).to_string());
    assert_eq!(runs(&format!("{first}\n{last}\n")).len(), 2, "two executions");
    assert_eq!(run(&format!("{}Segmentation fault\n", LOGS[1])).failure, Some(Failure::Crashed));
}

#[test]
fn fios_groups_are_runs_that_follow_each_other() {
    for found in [runs(LOGS[2]), runs_of(command_events("fio", [(100.0, LOGS[2].into())], None))] {
        let seen =
            Vec::from_iter(found.iter().map(|it| (it.name(), it.mean().round(), it.windows[0].clients)));
        let expected = [("fio read, 1 thread", 1.0), ("fio randwrite, 1 thread", 4.0)];
        assert_eq!(seen, expected.map(|(name, depth)| (name.to_owned(), 100.0, Some(depth))));
    }
    assert_eq!(runs(&LOGS[2].replacen("err= 0", "err= 5", 1))[0].failure, Some(Failure::FatalError));
}

#[test]
fn wrks_error_replies_are_no_work() {
    let [good, bad] = runs(LOGS[4]).try_into().unwrap();
    assert_within(good.mean(), 277.28, 0.01);
    assert_eq!((good.windows[0].mean_latency_s, good.fixed_rate), (Some(0.00687), false));
    assert!(good.tails.of_summary[0].percentiles_us.contains(&(99.0, 19_750.0)));
    assert_eq!((bad.mean(), bad.windows[0].errors, &*bad.labels["url"]), (0.0, Some(176.0), "2"));
}

#[test]
fn wrk2_has_a_fixed_rate_and_corrected_latencies() {
    let found = run("Running 30s test @ http://db1/\n  2 threads and 100 connections\n\
        Thread calibration: mean lat.: 9.747ms, rate sampling interval: 21ms\n    Latency     6.46ms    1.93ms\n\
        Latency Distribution (HdrHistogram - Recorded Latency)\n 99.000%    1.20s \n\
        Latency Distribution (HdrHistogram - Uncorrected Latency (measured without))\n 99.000%  900.00us\n\
        60000 requests in 30.00s, 19.81MB read\n  Socket errors: connect 1, read 2, write 0, timeout 4\n\
        Requests/sec:   2000.00\n");
    assert_eq!((found.mean(), found.fixed_rate, found.windows[0].errors), (2000.0, true, Some(7.0)));
    assert_eq!(found.tails.of_summary[0].percentiles_us, [(99.0, 1.2e6)]);
}
