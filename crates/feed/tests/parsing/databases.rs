//! tpcc-mysql, go-tpc, cockroach workload, cassandra-stress, clickhouse-benchmark and mysqlslap.

use crate::live::{command_events, runs_of};
use crate::*;
use hostprof_recording::Failure;

const CLICKHOUSE_18: &str = include_str!("logs/clickhouse-18.txt");

pub fn logs() -> [String; 7] {
    [
        tpcc_mysql(),
        go_tpc(&[10.0; 3], 35.0),
        cockroach_rows(1..=3, 0, |second| 100.0 * f64::from(second)) + COCKROACH_TOTALS,
        cassandra_stress(),
        CLICKHOUSE_18.into(),
        clickhouse(&[(100, 100, 0), (200, 90, 10)]),
        slap(2, "0.500"),
    ]
}

fn tpcc_mysql() -> String {
    let row = |(second, count): (u32, u32)| {
        format!(
            "{second:4}, trx: {count}, 95%: 9.483, 99%: 18.738, max_rt: 213.169, 1291|98.7, 129|1.0, 129|4.9, 129|6.8\n"
        )
    };
    format!(
        "*** ###easy### TPC-C Load Generator ***\n       [pass]: hunter2\n  [warehouse]: 10\n [connection]: 8\n\
         RAMP-UP TIME.(30 sec.)\nMEASURING START.\n{}STOPPING THREADS....\n<Raw Results>\n\
         [0] sc:2000 lt:1000  rt:28  fl:2 avg_rt: 10.8 (5)\n  [1] sc:9 lt:0  rt:0  fl:0 avg_rt: 2.0 (5)\n in 30 sec.\n\
         <Raw Results2(sum ver.)>\n  [0] sc:2000  lt:1000  rt:28  fl:2\n<TpmC>\n   6000.000 TpmC\n",
        String::from_iter([(10, 1200), (20, 0), (30, 1800)].map(row))
    )
}

#[test]
fn tpcc_mysql_counts_new_orders_as_its_tpmc_does() {
    let found = run(&tpcc_mysql());
    assert_eq!(
        (rates(&found), found.mean() * 60.0, &*found.unit),
        (vec![120.0, 0.0, 180.0], 6000.0, "new orders")
    );
    assert_eq!(Vec::from_iter(found.labels.values()), ["8", "10"]);
    let whole = found.sum([(0.0, 30.0)]).unwrap();
    assert_eq!((whole.errors, found.tails.of_windows.len()), (Some(30.0), 2));
    assert_within(whole.mean_latency_s.unwrap(), 0.0108, 1e-9);
    assert_eq!(runs(&tpcc_mysql().repeat(2)).len(), 2);

    let old_and_cut =
        " 110, 500(1):1.2|2.5, 499(0):0.3|0.9\n 120, 600(0):1.2|2.5, 1(0):1|1\n 160, 700(0):1.2|2.5\n";
    assert_eq!(rates(&run(old_and_cut)), [50.0, 60.0, 70.0]);
    let aborted = tpcc_mysql().replace("STOPPING", "error at thread_main\nSTOPPING");
    assert_eq!(run(&aborted).failure, Some(Failure::ClientsAborted));
}

fn go_tpc_report(prefix: &str, seconds: f64, new_orders: f64) -> String {
    let row = |(kind, share): (&str, f64)| {
        let count = new_orders * share;
        format!(
            "[{prefix}] {kind} - Takes(s): {seconds:.1}, Count: {count}, TPM: 1.0, Sum(ms): {:.1}, Avg(ms): 1.0, \
             50th(ms): 1.0, 90th(ms): 1.6, 95th(ms): 2.1, 99th(ms): 5.2, 99.9th(ms): 9.4, Max(ms): 9.9\n",
            count * 0.5
        )
    };
    let kinds = [
        ("DELIVERY", 0.1),
        ("NEW_ORDER", 1.0),
        ("NEW_ORDER_ERR", 0.01),
        ("PAYMENT", 1.0),
        ("STOCK_LEVEL", 0.1),
    ];
    String::from_iter(kinds.map(row))
}

/// Reports of 100 new orders a second, whose rows cover these seconds.
fn go_tpc(takes: &[f64], total_s: f64) -> String {
    let count = 100.0 * takes.iter().sum::<f64>() + 100.0 * (total_s % 10.0);
    let reports = String::from_iter(takes.iter().map(|it| go_tpc_report("Current", it - 0.1, it * 100.0)));
    format!(
        "{reports}Finished\n{}tpmC: 6000.0, efficiency: 46.7%\n",
        go_tpc_report("Summary", total_s, count)
    )
}

#[test]
fn go_tpcs_intervals_come_from_its_rows_and_its_summary() {
    let found = run(&go_tpc(&[10.0; 3], 35.0));
    assert_eq!((rates(&found), found.totals.unwrap().rate() * 60.0), (vec![100.0; 4], 6000.0));
    assert_eq!((found.windows[0].errors, found.windows[0].mean_latency_s), (Some(10.0), Some(0.0005)));
    assert_eq!(runs(&go_tpc(&[10.0; 3], 35.0).repeat(2)).len(), 2);

    let stalled = run(&go_tpc(&[10.0, 10.0, 4.0, 10.0], 65.0));
    assert_eq!(rates(&stalled), [100.0, 100.0, 0.0, 0.0, 40.0, 100.0, 100.0]);
    let waits = go_tpc(&[10.0; 3], 35.0).replace("Finished", "[Current] KEYINGTIME-NEW_ORDER - 18.0s");
    assert!(run(&waits).fixed_rate && !found.fixed_rate);
    let with = |line: &str| run(&go_tpc(&[10.0; 3], 35.0).replace("Finished", line)).failure;
    assert_eq!(with("[2026-01-01 10:00:00] execute run failed, err deadlock"), None);
    assert_eq!(with("execute run failed, err invalid connection"), Some(Failure::ClientsAborted));

    let arrivals = [10.0, 20.0, 50.0].map(|at_s| (100.0 + at_s, go_tpc_report("Current", 10.0, 900.0)));
    let [live] = runs_of(command_events("tiup bench tpcc run -T 16", arrivals, None)).try_into().unwrap();
    assert_eq!((rates(&live), live.name()), (vec![90.0, 90.0, 30.0], "go-tpc tpcc, 16 clients".into()));
    assert_within(live.end_s, 150.0, 0.01);
}

#[test]
fn go_tpcs_other_styles_and_tpch_are_read() {
    let json = r#"[{"Count":"500","Operation":"NEW_ORDER","Prefix":"[Current] ","Takes(s)":"4.9"}]"#;
    let table = "| [Current] | NEW_ORDER |  4.9 |   500 | 6000.0 | 250.0 | 0.5 |";
    for row in [json, table] {
        assert_eq!(rates(&run(&format!("{row}\n{row}\n"))), [100.0; 2], "{row}");
    }
    let tpch = run("[Current] Q1: 3.00s\nFinished\n[Summary] Q1: 3.00s\n[Summary] Q2: 1.00s\n");
    assert_eq!((tpch.mean(), &*tpch.unit), (0.5, "queries"));
}

const COCKROACH_TOTALS: &str = "
_elapsed___errors_____ops(total)___ops/sec(cum)__avg(ms)__p50(ms)__p95(ms)__p99(ms)_pMax(ms)__total
    3.0s        5            600          200.0      1.0      1.0      2.0      3.0      9.0  read
_elapsed___errors_____ops(total)___ops/sec(cum)__avg(ms)__p50(ms)__p95(ms)__p99(ms)_pMax(ms)__total
    3.0s        5            600          200.0      3.0      1.0      2.0      7.0      9.0  write
_elapsed___errors_____ops(total)___ops/sec(cum)__avg(ms)__p50(ms)__p95(ms)__p99(ms)_pMax(ms)__result
    3.0s        5           1200          400.0      2.0      1.0      2.0      6.0      9.0
";

fn cockroach_rows(seconds: impl Iterator<Item = u32>, errors: u32, rate: impl Fn(u32) -> f64) -> String {
    let rows = seconds.flat_map(|second| {
        ["read", "write"].map(|name| {
            format!("{second:5}.0s {:8} {:14.1} 1.0 1.0 2.0 3.0 9.0 {name}\n", errors + second, rate(second))
        })
    });
    "_elapsed___errors__ops/sec(inst)___ops/sec(cum)__p50(ms)__p95(ms)__p99(ms)_pMax(ms)\n".to_owned()
        + &String::from_iter(rows)
}

#[test]
fn cockroachs_operations_add_up_and_its_ramp_up_is_left_out() {
    let (ramp, measured) =
        (cockroach_rows(1..=2, 0, |_| 7.0), cockroach_rows(1..=3, 2, |it| 100.0 * f64::from(it)));
    let found = run(&format!("{ramp}{measured}{COCKROACH_TOTALS}"));
    assert_eq!(
        (rates(&found), found.fixed_rate, &*found.labels["mix"]),
        (vec![200.0, 400.0, 600.0], false, "read+write")
    );
    let totals = found.totals.unwrap();
    assert_eq!((totals.rate(), totals.errors, totals.mean_latency_s), (found.mean(), Some(3.0), Some(0.002)));
    assert!(found.windows.iter().all(|window| window.errors == Some(1.0)));

    let arrivals = [(102.0, ramp.clone()), (105.0, measured.clone())];
    let live = runs_of(command_events("cockroach workload run kv --ramp 2s --max-rate=600", arrivals, None));
    assert_eq!(Vec::from_iter(live.iter().map(|it| (it.mean().round(), it.fixed_rate))), [(400.0, true)]);

    let failed = runs(&format!("{ramp}Error: connection refused\n{measured}"));
    assert_eq!(Vec::from_iter(failed.iter().map(|it| it.failure.is_some())), [true, false]);
}

#[test]
fn cockroachs_fixed_rates_and_other_shapes_are_recognised() {
    assert!(run(&cockroach_rows(1..=20, 0, |second| 500.0 + f64::from(second % 2) * 0.4)).fixed_rate);
    assert!(!run(&cockroach_rows(1..=20, 0, |second| 500.0 + f64::from(second % 3) * 5.0)).fixed_rate);
    let tpcc = |efficiency: &str| {
        let totals = COCKROACH_TOTALS.replace("read", "newOrder");
        run(&format!("{totals}_elapsed_______tpmC____efc__avg(ms)\n  3.0s  121.6  {efficiency}%  41.0\n"))
            .fixed_rate
    };
    assert!(tpcc("94.6") && !tpcc("9460.0"));

    let old = "   59s 0 10.0 1.0 1.0 2.0 3.0 9.0 read\n  1m0s 0 20.0 1.0 1.0 2.0 3.0 9.0 read\n";
    let json = |(second, rate): (u32, f64)| {
        format!(
            r#"{{"time":"2026-01-01T10:00:0{second}.5Z","errs":0,"avgt":{rate:.1},"avgl":1.0,"p50l":1.0,"p95l":2.0,"p99l":3.0,"maxl":4.0,"type":"read"}}"#
        ) + "\n"
    };
    for log in [old.into(), String::from_iter([(1, 10.0), (2, 20.0)].map(json))] {
        assert_eq!(rates(&run(&log)), [10.0, 20.0], "{log}");
    }
}

fn cassandra_stress() -> String {
    let row = |(kind, total, second, errors): (&str, u32, f64, u32)| {
        format!(
            "{kind:<10}{total:10},    1000,    1000,    1000,     0.6,     0.5,     1.0,     1.4,     4.1,     4.2,\
             {second:7.1},  0.00000,{errors:7},      0,       0,       0,       0,       0\n"
        )
    };
    let rows = [
        ("READ,", 500, 1.0, 0),
        ("total,", 1000, 1.0, 0),
        ("total,", 2000, 2.0, 200),
        ("total,", 3000, 5.0, 0),
    ];
    format!(
        "******************** Stress Settings ********************\n  Consistency Level: QUORUM\n  OpsPer Sec: 1000\n\
         Warming up READ with 50000 iterations...\nRunning [READ, WRITE] with 8 threads 5 seconds\n\
         type       total ops,    op/s,    pk/s,   row/s,    mean,     med,     .95,     .99,    .999,     max,   time,   \
         stderr, errors,  gc: #,  max ms,  sum ms,  sdv ms,      mb\n{}\nResults:\n\
         Op rate                   :      600 op/s  [READ: 1,300 op/s]\nLatency mean              :    0.7 ms [READ: 0.6 ms]\n\
         Latency 99th percentile   :    1.5 ms [READ: 1.4 ms]\nTotal errors              :        200 [READ: 0]\n\
         Total operation time      : 00:00:05\n\nEND\n",
        String::from_iter(rows.map(row))
    )
}

#[test]
fn cassandra_stresss_failures_and_silent_intervals_are_no_work() {
    let with_commas =
        cassandra_stress().replace("0.", "0,").replace("1.", "1,").replace("2.", "2,").replace("5.", "5,");
    for log in [cassandra_stress(), with_commas] {
        let found = run(&log);
        assert_eq!((rates(&found), found.fixed_rate), (vec![1000.0, 800.0, 0.0, 1000.0], true));
        assert_eq!(Vec::from_iter(found.labels.values()), ["QUORUM", "1000", "READ+WRITE", "8"]);
        assert_eq!((found.totals.unwrap().rate(), found.windows[1].errors), (found.mean(), Some(200.0)));
        assert_eq!(found.tails.of_summary[0].percentiles_us, [(99.0, 1500.0)]);
    }
    let sweep = runs(&(cassandra_stress() + &cassandra_stress().replace("8 threads", "16 threads")));
    assert_eq!(Vec::from_iter(sweep.iter().map(|it| &*it.labels["threads"])), ["8", "16"]);
    let failed = cassandra_stress().split("Results:").next().unwrap().to_owned() + "FAILURE\n";
    assert_eq!(run(&failed).failure, Some(Failure::FatalError));
}

/// Each report's queries executed, and its own queries and errors, at 100 attempts a second.
fn clickhouse(reports: &[(u32, u32, u32)]) -> String {
    let report = |(executed, queries, errors): &(u32, u32, u32)| {
        let rate = f64::from(*queries) / f64::from(queries + errors) * 100.0;
        let figures = format!(
            "db1:9000, queries: {queries}, errors: {errors}, QPS: {rate:.3}, RPS: 1.0.\n\n\
             50%\t\t0.010 sec.\t\n99%\t\t0.020 sec.\t\n99.99%\t\t0.030 sec.\t\n"
        );
        format!("\nQueries executed: {executed} (10%).\n\n{}", if *queries > 0 { &figures } else { "" })
    };
    "Loaded 3 queries.\n".to_owned() + &String::from_iter(reports.iter().map(report))
}

#[test]
fn clickhouses_last_and_cumulative_reports_are_not_taken_for_intervals() {
    let old = run(CLICKHOUSE_18);
    assert_eq!((rates(&old)[..3].to_vec(), old.totals.unwrap().ops), (vec![149.63, 151.87, 157.1], 536.0));
    assert_within(old.mean(), 152.881, 0.5);

    let by_interval = [(100, 100, 0), (200, 90, 10), (300, 100, 0), (310, 300, 10)];
    let cumulative = [(100, 100, 0), (200, 190, 10), (300, 290, 10), (310, 300, 10)];
    for reports in [by_interval, cumulative] {
        let found = run(&clickhouse(&reports));
        assert_eq!((rates(&found), found.windows[1].errors), (vec![100.0, 90.0, 100.0], Some(10.0)));
        assert_eq!(
            (found.totals.unwrap().ops, found.tails.of_summary[0].percentiles_us.contains(&(99.0, 20_000.0))),
            (300.0, true)
        );
    }
    assert_eq!(rates(&run(&clickhouse(&[(100, 100, 0), (100, 0, 0), (200, 100, 0)]))), [100.0, 0.0, 100.0]);
    assert!(run(&clickhouse(&[(500, 500, 0)])).summary_only);
    let failed = clickhouse(&by_interval[..2]) + "Code: 210. DB::NetException: Connection refused\n";
    assert_eq!(run(&failed).failure, Some(Failure::FatalError));
}

fn slap(clients: u32, seconds: &str) -> String {
    format!(
        "Benchmark\n\tRunning for engine innodb\n\tAverage number of seconds to run all queries: {seconds} seconds\n\
         \tMinimum number of seconds to run all queries: 0.001 seconds\n\
         \tNumber of clients running queries: {clients}\n\tAverage number of queries per client: 100\n\n"
    )
}

#[test]
fn mysqlslaps_summaries_are_runs_that_follow_each_other() {
    let sweep = slap(2, "5.000") + &slap(4, "8.000");
    let live = runs_of(command_events("mysqlslap -i 3", [(100.0, sweep.clone())], None));
    assert_within(live[0].start_s, 100.0 - 3.0 * 13.0, 0.01);
    for found in
        [runs(&sweep), live, runs("innodb,mixed,5.000,1.0,9.0,2,100\ninnodb,mixed,8.000,1.0,9.0,4,100\n")]
    {
        assert_eq!(
            Vec::from_iter(found.iter().map(|it| (it.mean(), &*it.labels["threads"]))),
            [(40.0, "2"), (50.0, "4")]
        );
    }
    let uncounted = run(&slap(2, "0.500").replace("client: 100", "client: 0"));
    assert_eq!((uncounted.mean(), &*uncounted.unit), (2.0, "iterations"));
    let failed = format!("mysqlslap: Cannot run query select 1 ERROR : Gone\n{}", slap(2, "0.500"));
    assert_eq!(run(&failed).failure, Some(Failure::ClientsAborted));
}
