use crate::*;
use hostprof_feed::{Event, Live};
use hostprof_recording::{FineHistogram, Recording, Tail};

fn recording(log: &str) -> Recording {
    let mut import = Import::default();
    import.read("log", log.as_bytes()).unwrap();
    import.finish().recording()
}

fn listed(tails: &[Tail]) -> Vec<(&str, &[(f64, f64)])> {
    tails.iter().map(|tail| (tail.operation.as_str(), &tail.percentiles_us[..])).collect()
}

fn of_run(log: &str) -> Vec<Tail> {
    recording(log).feed_ends[0].totals.clone().unwrap().tails
}

/// Four clients for five seconds at 1,000 tps, and the latencies in order.
fn transaction_log(last_columns: &str) -> (String, Vec<u64>) {
    let mut random = fastrand::Rng::with_seed(3);
    let mut latencies = Vec::from_iter((0..5000).map(|_| 200 + (random.u64(..50_000) >> random.u32(..8))));
    latencies[0] = 1000;
    let row = |(number, us): (usize, &u64)| {
        let (second, ms) = (1_700_000_000 + (number + 1) / 1000, (number + 1) % 1000);
        format!("{} {} {us} 0 {second} {}{last_columns}\n", number % 4, number / 4 + 1, ms * 1000)
    };
    let log = String::from_iter(latencies.iter().enumerate().map(row));
    latencies.sort_unstable();
    (log, latencies)
}

#[test]
fn pgbenchs_transactions_give_windows_and_exact_percentiles() {
    let (log, latencies) = transaction_log("");
    let found = run(&log);
    assert_eq!((found.windows.len(), found.fixed_rate, &*found.labels["threads"]), (5, false, "4"));
    assert_within(found.mean(), 1000.0, 0.01);
    let mut all = FineHistogram::default();
    recording(&log).windows.iter().for_each(|window| all.merge(&window.tails[0].histogram()));
    for (fraction, rank) in [(0.5, 2499), (0.99, 4949), (0.999, 4994)] {
        assert_within(all.quantile(fraction).unwrap() / 1e3 / latencies[rank] as f64, 1.0, 0.016);
    }
    assert!(run(&transaction_log(" 85").0).fixed_rate, "a lag");
    assert!(!run(&transaction_log(" 1").0).fixed_rate, "retries");

    let sample = String::from_iter(log.split_inclusive('\n').step_by(7));
    assert_within(run(&sample).mean(), 1000.0, 10.0);
    let with_failures = log + "0 1251 deadlock 0 1700000005 10\n1 1251 skipped 0 1700000005 20\n";
    let totals = run(&with_failures).totals.unwrap();
    assert_eq!((totals.ops, totals.errors), (5000.0, Some(1.0)));
}

#[test]
fn a_live_pgbench_gets_the_tail_of_its_own_log() {
    let folder = tempfile::tempdir().unwrap();
    let (log, latencies) = transaction_log("");
    std::fs::write(folder.path().join("own.7"), log).unwrap();
    std::fs::write(folder.path().join("own.8"), "0 1 900000 0 1700000001 0\n0 2 900000 0 1700000002 0\n")
        .unwrap();
    let prefix = format!("--log-prefix={}/own", folder.path().display());
    let mut live = Live::new(&["pgbench".into(), "-nl".into(), prefix], 0);
    let summary = "transaction type: x\nnumber of transactions actually processed: 5000\ntps = 1000.0\n";
    let Some(Event::End(end)) = live.push(0, summary.as_bytes(), 5_000_000).pop() else { panic!("no end") };
    let [tail] = &end.totals.unwrap().tails[..] else { panic!("no tail") };
    assert_eq!((tail.histograms.len(), tail.histogram().count()), (5, 5000));
    assert_within(tail.histogram().quantile(0.99).unwrap() / 1e3 / latencies[4949] as f64, 1.0, 0.016);
}

#[test]
fn sysbenchs_histogram_agrees_with_its_own_percentile() {
    let totals = recording(include_str!("logs/sysbench-histogram.txt")).feed_ends[0].totals.clone().unwrap();
    assert_eq!(totals.tails[0].histogram().count() as f64, totals.ops);
    assert_within(
        totals.tails[0].histogram().quantile(0.95).unwrap() / 1e3 / totals.percentile_latency_us.unwrap(),
        1.0,
        0.03,
    );
}

#[test]
fn each_tools_percentiles_are_kept_as_printed() {
    let redis = of_run(include_str!("logs/redis-benchmark.txt"));
    assert_eq!(listed(&redis), [("", &[(50.0, 167.0), (95.0, 327.0), (99.0, 439.0)][..])]);

    let ycsb = ycsb_status(0, 0, "")
        + &ycsb_status(1, 9, "[READ: Count=9, Max=70, Avg=5,25, 90=9, 99.9=60] [CLEANUP: Count=0, 90=1]")
        + "[OVERALL], RunTime(ms), 1000\n[OVERALL], Throughput(ops/sec), 9.0\n\
           [READ], 99thPercentileLatency(us), 55\n[CLEANUP], 99thPercentileLatency(us), 7\n";
    assert_eq!(
        listed(&recording(&ycsb).windows.to_vec()[0].tails),
        [("READ", &[(90.0, 9.0), (99.9, 60.0)][..])]
    );
    assert_eq!(listed(&of_run(&ycsb)), [("READ", &[(99.0, 55.0)][..])]);

    let go_ycsb = "Run finished, takes 2s\n\
                   READ - Takes(s): 2.0, Count: 9, OPS: 4.5, Avg(us): 5, 50th(us): 4, 99.9th(us): 8\n\
                   TOTAL - Takes(s): 2.0, Count: 9, OPS: 4.5, Avg(us): 5, 99th(us): 7\n";
    assert_eq!(listed(&of_run(go_ycsb)), [("READ", &[(50.0, 4.0), (99.9, 8.0)][..]), ("", &[(99.0, 7.0)])]);

    let memtier = "ALL STATS\nType Ops/sec Hits/sec Misses/sec Avg. Latency p50 Latency p99.9 Latency KB/sec\n\
                   Totals 1000.00 1.00 2.00 0.50000 0.40000 2.50000 77.00\n";
    assert_eq!(listed(&of_run(memtier)), [("", &[(50.0, 400.0), (99.9, 2500.0)][..])]);

    let db_bench = "readrandom : 2.000 micros/op 500000 ops/sec 2.000 seconds 1000000 operations;\n\
                    Microseconds per read:\nCount: 1000000 Average: 2.0 StdDev: 1.0\nPercentiles: P50: 1.50 P99.9: 30.25\n\
                    ** Level 0 read latency histogram (micros):\nPercentiles: P50: 7.00\n";
    assert_eq!(listed(&of_run(db_bench)), [("read", &[(50.0, 1.5), (99.9, 30.25)][..])]);

    let expected = [("", &[(50.0, 1000.0), (99.0, 2000.0), (99.9, 3000.0)][..])];
    for log in [
        "time,tps,median latency (ms),p99 (ms),p99.9 (ms)\n1,5,1,2,3\n2,5,1,2,3\n",
        "time,tps,p50_ms,99th percentile latency (us),p999_ms\n1,5,1,2000,3\n2,5,1,2000,3\n",
        r#"{"ops": 5, "time": 1, "p50_ms": 1, "p99_ms": 2, "p999_ms": 3}"#,
    ] {
        assert_eq!(listed(&recording(log).windows.to_vec()[0].tails), expected, "{log}");
    }
}

#[test]
fn latency_errors_and_threads_can_be_chosen_in_a_table() {
    let name = |name: &str| Some(name.to_owned());
    let mut import = Import::default();
    (import.columns.latency, import.columns.errors) = (name("Dauer (ms)"), name("Fehler"));
    import.columns.threads = name("Nutzer");
    import.read("log", "time;tps;Dauer (ms);Fehler;Nutzer\n2;5;1,5;3;8\n4;5;1,5;3;8\n".as_bytes()).unwrap();
    let window = &import.finish().recording().windows.to_vec()[1];
    assert_eq!((window.mean_latency_us, window.errors, window.clients), (Some(1500.0), Some(3.0), Some(8)));
}
