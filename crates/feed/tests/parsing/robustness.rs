use crate::*;
use hostprof_feed::{Event, Live};

const LOGS: [&str; 8] = [
    include_str!("logs/db_bench.txt"),
    include_str!("logs/redis-benchmark.txt"),
    include_str!("logs/sysbench-csv.txt"),
    include_str!("logs/sysbench-fileio.txt"),
    include_str!("logs/sysbench-json.txt"),
    include_str!("logs/sysbench-rate.txt"),
    "time;tps\n1;10,5\n2;1.100\n3;12\n{\"ops\":5,\"time\":1}\n1700000000 5 5 5 5 5\n1700000001 5 5 5 5 5\n",
    "progress: 1.0 s, 5.0 tps, lat 1.0 ms\ntransaction type: x\nnumber of transactions actually processed: 5\ntps = 5.0\n\
     0 sec: 0 operations;\n1 sec: 5 operations; 5 current ops/sec; [READ: Count=5, Avg=1]\n0 X tpm\n60 X tpm\n\
     READ - Takes(s): 1.0, Count: 5, OPS: 5, Avg(us): 1\n\
     [RUN #1 5%, 0 secs] 4 threads: 9 ops, 9 (avg: 9) ops/sec, 1MB/sec (avg: 1MB/sec), 0.5 (avg: 0.7) msec latency\n",
];

fn other_tools() -> impl Iterator<Item = String> {
    crate::databases::logs().into_iter().chain(crate::storage_and_http::LOGS.map(String::from))
}

#[test]
fn line_ends_and_encodings_change_nothing() {
    for log in &LOGS[..6] {
        let utf16: Vec<u8> =
            "\u{feff}".encode_utf16().chain(log.encode_utf16()).flat_map(u16::to_le_bytes).collect();
        let expected = Vec::from_iter(runs(log).iter().map(rates));
        for saved in [log.replace('\n', "\r\n").into_bytes(), utf16] {
            let mut import = Import::default();
            import.read("log", &saved[..]).unwrap();
            assert_eq!(
                Vec::from_iter(Throughput::of(&import.finish().recording()).runs.iter().map(rates)),
                expected
            );
        }
    }
}

#[test]
fn chunks_of_any_size_give_the_same_counts() {
    let mut random = fastrand::Rng::with_seed(1);
    for log in &LOGS[2..6] {
        let counts = |size: usize| {
            let mut live = Live::new(&[], 0);
            let mut events: Vec<_> =
                log.as_bytes().chunks(size).flat_map(|chunk| live.push(0, chunk, 0)).collect();
            events.extend(live.finish(None, 0));
            Vec::from_iter(
                events
                    .into_iter()
                    .filter_map(|event| if let Event::Window(w) = event { Some(w.ops) } else { None }),
            )
        };
        for _ in 0..20 {
            assert_eq!(counts(random.usize(1..200)), counts(log.len()));
        }
    }
}

#[test]
fn damaged_logs_give_an_error_or_finite_figures() {
    const JUNK: [&str; 12] =
        ["0", "0.0", "999999999999999", "-", "nan", "é", "\n", "\r", ",", "%", "[", "\""];
    let mut random = fastrand::Rng::with_seed(2);
    let logs =
        Vec::from_iter(LOGS.map(String::from).into_iter().chain(unfinished_logs()).chain(other_tools()));
    for _ in 0..3000 {
        let mut log = random.choice(&logs).unwrap().clone();
        for _ in 0..random.usize(1..12) {
            let start = random.usize(..log.len());
            let end = (start + random.usize(..4)).min(log.len());
            if log.get(start..end).is_some() {
                log.replace_range(start..end, JUNK[random.usize(..JUNK.len())]);
            }
        }
        Live::new(&[], 0).push(0, log.as_bytes(), 1);
        for run in try_runs(&[&log]).unwrap_or_default() {
            assert!(run.windows.iter().all(|window| window.rate().is_finite() && window.ops >= 0.0), "{log}");
        }
    }
}

#[test]
fn an_endless_line_is_passed_over() {
    assert_eq!(rates(&run(&format!("{}\n{}", "x".repeat(1 << 20), sysbench_row(1, 5.0)))), [5.0]);
}

#[test]
fn what_ci_puts_before_each_line_changes_nothing() {
    let prefixes = [
        "2026-03-03T10:00:00.1234567Z ",
        "[2026-03-03T10:00:00.123Z] ",
        "bench\tRun it\t2026-03-03T10:00:00.1234567Z ",
        "2026-03-03T10:00:00.123456Z 01O ",
        "10:00:00  ",
        "Mar  3 10:00:00 db1 bench[77]: ",
        "\x1b[36mbench-1  |\x1b[0m ",
    ];
    let others = ["time,tps\n1,5\n2,6\n", "1700000000 5 5 5 5 5\n1700000001 5 5 5 5 5\n"];
    let read = |log: &str| Vec::from_iter(runs(log).iter().map(|run| (run.labels.clone(), rates(run))));
    let logs = Vec::from_iter(unfinished_logs().into_iter().chain(other_tools()));
    for log in logs.iter().map(String::as_str).chain(LOGS[..6].iter().copied()).chain(others) {
        for prefix in prefixes {
            let prefixed = String::from_iter(log.split(['\n', '\r']).map(|line| format!("{prefix}{line}\n")));
            assert_eq!(read(&prefixed), read(log), "{prefixed}");
        }
    }
}
