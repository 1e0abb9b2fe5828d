//! Labels keep unlike runs apart, and hold nothing of the user's data.

use crate::*;

fn labels(log: &str, key: &str) -> Vec<String> {
    runs(log).iter().map(|run| run.labels.get(key).cloned().unwrap_or_default()).collect()
}

#[test]
fn a_redis_command_of_several_lines_is_one_run_named_by_its_first_word() {
    for log in [
        include_str!("logs/redis-benchmark-two-lines.txt"),
        include_str!("logs/redis-benchmark-two-lines-quiet.txt"),
        include_str!("logs/redis-benchmark-two-lines-csv.txt"),
    ] {
        let run = run(log);
        assert!(run.labels["test"] == "set" && !format!("{run:?}").contains("alice"), "{run:?}");
    }
    let title = "eval local a = 1\n{\"ops\": 9, \"mark\": \"alice\"}\nget lost 0";
    let report = format!("{title}: rps=100.0 (overall: 100.0) avg_msec=0.1 (overall: 0.1)\r");
    let first = "eval local a = 1\nget lost 0: rps=0.0 (overall: 0.0) avg_msec=0.1 (overall: 0.1)\r";
    let summary = "100 requests completed in 1.00 seconds\nthroughput summary: 100.00 requests per second\n";
    let run = run(&format!("{first}{}====== {title} ======\n{summary}", report.repeat(4)));
    assert_eq!((run.name(), run.generators, rates(&run)), ("redis-benchmark eval".into(), 1, vec![100.0; 4]));
}

#[test]
fn free_text_is_never_a_label() {
    for log in [
        "alice x: 5.00 requests per second\n",
        "transaction type: select 'alice'\nquery mode: alice\nnumber of transactions actually processed: 5\ntps = 5.0\n",
        "Command line: -db X -P u:alice@h -p db.passwd=alice -p target=alice\n[OVERALL], RunTime(ms), 9\n[OVERALL], Throughput(ops/sec), 5.0\n",
        "** properties **\n\"mysql.password\"=\"alice\"\n\"requestdistribution\"=\"alice\"\nalice - Takes(s): 1.0, Count: 5, Avg(us): 1\n",
        "alice Active Virtual Users configured\nSystem achieved 1 NOPM from 2 MySQL TPM\n",
        "alice@example.com : 1.0 micros/op 5 ops/sec\n",
    ] {
        assert!(!format!("{:?}", run(log)).contains("alice"), "{log}");
    }
}

#[test]
fn unlike_runs_of_one_log_have_unlike_labels() {
    let sysbench =
        |mix: &str| SYSBENCH_BANNER.to_owned() + &sysbench_row(1, 5.0).replace("1.00/2.00/3.00", mix);
    assert_eq!(labels(&(sysbench("70/0/30") + &sysbench("70/20/10")), "mix"), ["read-only", "read-write"]);

    let ycsb = |name: &str| {
        format!(
            "[OVERALL], RunTime(ms), 9000\n[OVERALL], Throughput(ops/sec), 5.0\n[{name}], Operations, 45\n"
        )
    };
    assert_eq!(labels(&(ycsb("INSERT") + &ycsb("READ")), "mix"), ["INSERT", "READ"]);

    let memtier = |gets: u32| format!("ALL STATS\nSets 5.00 ---\nGets {gets}.00 0.00\nTotals 9.00 0.00\n");
    assert_eq!(labels(&(memtier(0) + &memtier(4)), "mix"), ["Sets", "Sets+Gets"]);

    let redis =
        "LPUSH: 5.00 requests per second\nLPUSH (needed to benchmark LRANGE): 5.00 requests per second\n";
    assert_eq!(labels(redis, "test"), ["LPUSH", "LPUSH for LRANGE"]);

    let result = "readrandom : 1.0 micros/op 5 ops/sec\n";
    let db_bench = format!("Warming up benchmark by running 1 times\n{result}{result}");
    assert_eq!(labels(&db_bench, "test"), ["readrandom warm-up", "readrandom"]);

    assert_eq!(labels("time,threads,tps\n1,8,\n2,8,5\n1,16,9\n2,16,9\n", "threads"), ["8", "16"]);
}

#[test]
fn a_fixed_rate_is_recognised() {
    let go_ycsb = format!("** properties **\n\"target\"=\"100\"\n{}", go_ycsb_row("READ", 1, 100));
    let pgbench_log = "1700000000 5 50 9 1 9 70 900 1 30\n1700000001 5 50 9 1 9 70 900 1 30\n";
    let json =
        "{\"ops\": 0, \"time\": 1700000000, \"fixed_rate\": true}\n{\"ops\": 5, \"time\": 1700000001}\n";
    for log in [&go_ycsb, pgbench_log, json] {
        assert!(run(log).fixed_rate, "{log}");
    }
    assert!(unfinished_logs().iter().all(|log| !run(log).fixed_rate));

    let db_bench = runs(
        "Write rate: 1000 bytes/second\nRead rate: 0 ops/second\nfillseq : 100.0 micros/op 10000 ops/sec\n\
         Microseconds per write:\nCount: 10000 Average: 4.0000  StdDev: 1.00\nreadwhilewriting : 2.0 micros/op 500000 ops/sec\n",
    );
    assert_eq!(
        Vec::from_iter(db_bench.iter().map(|run| (run.fixed_rate, run.totals.unwrap().mean_latency_s))),
        [(true, Some(4e-6)), (false, Some(2e-6))]
    );
}

#[test]
fn memtiers_threads_are_not_called_clients() {
    assert_eq!(
        run(&(memtier_row(1, 1, 1000) + &memtier_row(2, 2, 2000))).name(),
        "memtier_benchmark, 4 threads"
    );
}
