//! Which reports belong to a run, and which of them were measured.

use crate::*;

#[test]
fn a_checkpoint_ends_no_run() {
    let log = include_str!("logs/sysbench-checkpoints.txt");
    let events = log.lines().filter_map(|line| line.split_once("total number of events:"));
    let events: f64 = events.map(|(_, count)| count.trim().parse::<f64>().unwrap()).sum();
    let without_reports = String::from_iter(log.split_inclusive('\n').filter(|line| !line.contains("thds:")));
    for run in [run(log), run(&without_reports)] {
        assert_eq!(run.totals.unwrap().ops, events);
        assert_within(run.mean(), events / 3.0, 0.02 * events);
    }
}

#[test]
fn sysbench_reports_after_its_last_thread_are_no_outage() {
    let idle = sysbench_row(4, 0.0).replace("thds: 4", "thds: 0");
    assert_eq!(rates(&run(&(unfinished_logs()[0].clone() + &idle))), [100.0; 3]);
    assert_eq!(rates(&run(&(unfinished_logs()[0].clone() + &sysbench_row(4, 0.0)))).len(), 4);
}

#[test]
fn ycsb_cleaning_up_is_no_outage_but_a_stall_with_work_left_is() {
    let log = |rest: &str| {
        let working = (0..=3).map(|second| ycsb_status(second, 100 * second, "est completion in 1 second"));
        String::from_iter(working.chain((4..=6).map(|second| ycsb_status(second, 320, rest))))
    };
    let summary = "[OVERALL], RunTime(ms), 6000\n[OVERALL], Throughput(ops/sec), 53.3\n";
    assert_eq!(rates(&run(&(log("") + summary))), [100.0; 3]);
    assert_eq!(run(&log("est completion in 1 second")).outages.len(), 1);
}

#[test]
fn go_ycsb_standing_still_with_work_left_is_an_outage() {
    let log = |records: u32| {
        let rows = [(10, 1000), (20, 2000), (30, 2200), (40, 2200)]
            .map(|(s, count)| go_ycsb_row("INSERT", s, count));
        format!(
            "** properties **\n\"dotransactions\"=\"false\"\n\"recordcount\"=\"{records}\"\n{}",
            rows.concat()
        )
    };
    assert_eq!(rates(&run(&log(2200))), [100.0; 2]);
    assert_eq!(rates(&run(&log(9000))), [100.0, 100.0, 20.0, 0.0]);
}

#[test]
fn each_hammerdb_test_under_one_counter_is_a_run() {
    let test = |users: u32| {
        format!(
            "0 MySQL tpm\nVuser 1:Beginning rampup time of 0 minutes\n0 MySQL tpm\n{}Vuser 1:Test complete, Taking end Transaction Count.\n\
             Vuser 1:{users} Active Virtual Users configured\nVuser 1:TEST RESULT : System achieved 1 NOPM from 2 MySQL TPM\n9 MySQL tpm\n",
            format!("{} MySQL tpm\n", 560 * users).repeat(3)
        )
    };
    // At 7 s the counter multiplies by 8, so it shows 56 s of each minute.
    let runs = runs(&format!("Transaction Counter refresh rate set to 7\n{}{}", test(2), test(4)));
    assert_eq!(
        Vec::from_iter(runs.iter().map(|run| (run.name(), rates(run)))),
        [("HammerDB, 2 clients".into(), vec![20.0; 3]), ("HammerDB, 4 clients".into(), vec![40.0; 3])]
    );
}

#[test]
fn benchbase_is_read_only_while_it_measures() {
    let log = |rate: &str| {
        let start =
            format!("PHASE START :: [Workload=TPCC] [Time=3] [WarmupTime=2] [Rate={rate}] [ActiveWorkers=8]");
        let lines = [
            (0, start.as_str()),
            (1, "Throughput: 0.0 txn/sec"),
            (2, "\x1b[0;1mMEASURE\x1b[0;0m :: Warmup complete, starting measurements."),
            (2, "Throughput: 3.0 txn/sec"),
            (3, "Throughput: 100.0 txn/sec"),
            (4, "Throughput: 100.0 txn/sec"),
            (5, "TERMINATE :: Waiting for all terminals to finish .."),
            (5, "Throughput: 0.0 txn/sec"),
            (6, "Results(nanoSeconds=3000000000, measuredRequests=300) = 100.0 requests/sec"),
        ];
        run(&lines.map(|(second, text)| benchbase_line(second, text)).concat())
    };
    assert_eq!((rates(&log("100")), log("100").name()), (vec![100.0; 2], "BenchBase TPCC, 8 clients".into()));
    assert_eq!(["100", "10000", "unlimited"].map(|rate| log(rate).fixed_rate), [true, false, false]);
}

#[test]
fn a_second_that_memtiers_document_lacks_had_no_work() {
    let document = "{\n\"configuration\":{\n\"threads\": 2\n,\"clients\": 5\n,\"rate_limit\": 10\n}\n,\"ALL STATS\":{\n\
        \"Totals\":{\n\"Count\": 251\n,\"Ops/sec\": 62.5\n,\"Latency\": -nan\n,\"Time-Serie\":{\n\
        \"0\":{\"Count\": 100}\n,\"1\":{\"Count\": 50}\n,\"3\":{\"Count\": 100}\n,\"4\":{\"Count\": 1}\n}\n}\n}\n}\n";
    let run = run(document);
    assert_eq!((rates(&run), run.fixed_rate), (vec![100.0, 50.0, 0.0, 100.0], true));
}
