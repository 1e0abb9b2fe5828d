//! Real benchmarks, and `poll` beside them, against the totals that the benchmarks print.

use crate::fixture::{Desk, NO_COMMAND, assert_within, wait_until};
use crate::{printed, quoted};
use hostprof_analyze::threads::{Class, Threads};
use hostprof_analyze::throughput::{Run, Throughput};
use hostprof_testbed::servers::Server;
use nix::sys::signal::Signal;
use std::thread::sleep;
use std::time::Duration;

/// Runs `script` with a poller beside it. Gives its output, its run, and all that the poller counted.
fn with_poll(url: &str, script: &str) -> (String, Run, f64) {
    let desk = Desk::new();
    let recorder = desk.listen();
    let poller = desk.shell(&format!("exec hostprof-feed poll '{url}' --interval 250ms"));
    let last_polled = || {
        let recording = Throughput::of(&desk.recording_so_far());
        let polled = recording.runs.iter().chain(&recording.beside).find(|run| run.tool.starts_with("poll"));
        polled.and_then(|run| run.windows.last().map(|window| window.ops))
    };
    wait_until(|| last_polled().is_some(), || poller.output());
    let output = desk.run(script);
    sleep(Duration::from_millis(1200));
    wait_until(|| last_polled() < Some(5.0), || poller.output());
    drop(poller);
    let Throughput { mut runs, beside, .. } = desk.stop(recorder);
    assert_eq!((runs.len(), beside.len()), (1, 1), "the two sides are never added");
    (output, runs.remove(0), beside[0].windows.iter().map(|window| window.ops).sum())
}

#[test]
#[ignore = "needs MariaDB and sysbench"]
fn sysbench_in_a_pipe_and_poll_on_mariadb() {
    let server = Server::mariadb(&[]);
    server.sysbench_prepare(1, 2000);
    let load = quoted(&server.sysbench("oltp_read_only", &["--threads=2", "--time=4"]));
    let url = format!("mysql://root@localhost?socket={}", server.socket().display());
    let (output, run, polled) = with_poll(&url, &format!("{load} | hostprof-feed"));
    let seconds = printed(&output, "total time:");
    assert_within(2.0, run.mean(), printed(&output, "transactions:") / seconds, "sysbench tps");
    assert_within(2.0, polled, printed(&output, "queries:"), "MariaDB queries");
    assert!(run.windows.iter().all(|window| window.clients == Some(2.0)), "{run:?}");
}

#[test]
#[ignore = "needs PostgreSQL"]
fn pgbench_as_a_command_and_poll_on_postgres() {
    let server = Server::postgres(&["--autovacuum=off"]);
    server.pgbench_prepare(1);
    let load = quoted(&server.pgbench(&["-S", "-c", "2", "-T", "4"]));
    let url = format!("postgres://postgres@127.0.0.1:{}", server.port());
    let (output, run, polled) = with_poll(&url, &format!("hostprof-feed -- {load}"));
    assert_within(2.0, run.mean(), printed(&output, "tps ="), "pgbench tps");
    assert_within(2.0, polled, printed(&output, "actually processed:"), "PostgreSQL transactions");
    assert_eq!(run.labels["threads"], "2");
}

#[test]
#[ignore = "needs Redis"]
fn redis_benchmark_and_poll_on_redis() {
    let server = Server::redis(&[]);
    let load = quoted(&server.redis_benchmark(&["-t", "get", "-n", "400000", "-c", "4"]));
    let url = format!("redis://127.0.0.1:{}", server.port());
    let (output, run, polled) = with_poll(&url, &format!("hostprof-feed -- {load}"));
    assert_within(2.0, run.mean(), printed(&output, "throughput summary:"), "redis-benchmark rps");
    assert_within(2.0, polled, 400_000.0, "Redis commands");
}

#[test]
#[ignore = "needs Redis"]
fn a_redis_script_of_several_lines_is_counted_once_and_not_stored() {
    let (desk, server) = (Desk::new(), Server::redis(&[]));
    let recorder = desk.listen();
    let script = "local a = 1\nlocal b = \"alice@example.com\"\nreturn b";
    let load = quoted(&server.redis_benchmark(&["-n", "100000", "-c", "4", "eval", script, "0"]));
    let output = desk.run(&format!("hostprof-feed -- {load}"));
    let [run] = desk.stop(recorder).runs.try_into().unwrap();
    assert_eq!((run.labels["test"].as_str(), run.generators), ("eval", 1));
    assert_within(20.0, run.mean(), printed(&output, "throughput summary:"), "redis-benchmark rps");
    assert!(!std::fs::read_to_string(desk.path("run.json")).unwrap().contains("alice"));
}

#[test]
#[ignore = "needs db_bench"]
fn db_bench_under_record() {
    let desk = Desk::new();
    let command =
        "db_bench --db=db --benchmarks=fillrandom --threads=2 --duration=4 --stats_interval_seconds=1";
    let output = desk.start("--no-bpf", &Vec::from_iter(command.split(' '))).succeeds().stdout;
    let report = desk.report("run.json");
    assert_within(2.0, report.number("/throughput/mean"), printed(&output, "micros/op"), "db_bench ops/s");
    assert_eq!(report.0["throughput"]["name"], "db_bench fillrandom, 2 threads");
}

/// sysbench at a pace that the server sets by sleeping, and that is steady on a busy host too.
fn steady_load(desk: &Desk, server: &Server, seconds: u32) -> String {
    let script = "function thread_init() con = sysbench.sql.driver():connect() end
                  function event() con:query('BEGIN') con:query('DO SLEEP(0.03)') con:query('COMMIT') end";
    std::fs::write(desk.path("steady.lua"), script).unwrap();
    quoted(&server.sysbench("./steady.lua", &["--threads=8", &format!("--time={seconds}")]))
}

#[test]
#[ignore = "needs root, MariaDB and sysbench"]
fn a_stop_of_the_server_lands_in_the_same_windows_on_both_sides() {
    let (desk, server) = (Desk::new(), Server::mariadb(&[]));
    let recorder = desk.start(&format!("--quiet --pid {}", server.pid()), NO_COMMAND);
    let load = desk.shell(&format!("{} | hostprof-feed", steady_load(&desk, &server, 9)));
    load.wait_to_say("[ 3s ]");
    let signalled_us = [(400, Signal::SIGSTOP), (2000, Signal::SIGCONT)].map(|(after_ms, signal)| {
        sleep(Duration::from_millis(after_ms));
        server.signal(signal);
        jiff::Timestamp::now().as_microsecond()
    });
    load.succeeds();
    let run = desk.stop(recorder).runs.remove(0);
    let recording = desk.recording("run.json");
    let [stop_s, go_s] = signalled_us.map(|at| (at - recording.header.started_unix_us.unwrap()) as f64 / 1e6);

    let [outage] = run.outages[..] else { panic!("{run:?}") };
    println!("the outage is off by {:+.3} s and {:+.3} s", outage.start_s - stop_s, outage.end_s - go_s);
    assert!((outage.start_s - stop_s).abs() < 0.1 && (outage.end_s - go_s).abs() < 0.1);
    let threads = Threads::new(&recording);
    for tick in run.covered_ticks(&recording, stop_s - 1.0, go_s + 1.0).into_iter().flatten() {
        let classes = threads.class_seconds(tick..tick + 1, None).unwrap();
        let (start_s, end_s) = recording.tick_span(tick);
        let stopped_s = (end_s - start_s) * classes[&Class::Stopped] / classes.values().sum::<f64>();
        let lost_s = (end_s.min(outage.end_s) - start_s.max(outage.start_s)).max(0.0);
        println!("tick {tick}: stopped for {stopped_s:.3} s, and no work for {lost_s:.3} s");
        assert!((stopped_s - lost_s).abs() < 0.1);
    }
}

#[test]
#[ignore = "needs MariaDB and sysbench"]
fn an_outage_is_timed_across_a_benchmark_that_restarts_in_a_loop() {
    let (desk, mut server) = (Desk::new(), Server::mariadb(&[]));
    let recorder = desk.listen();
    let load = steady_load(&desk, &server, 3);
    let load = desk.shell(&format!("until hostprof-feed -- {load}; do sleep 0.1; done"));
    load.wait_to_say("[ 2s ]");
    server.stop();
    let down = std::time::Instant::now();
    sleep(Duration::from_secs(1));
    server.restart();
    let down_s = down.elapsed().as_secs_f64();
    load.succeeds();
    let runs = desk.stop(recorder).runs;
    let ([run], Some([outage])) = (&runs[..], runs.first().map(|run| &run.outages[..])) else {
        panic!("{runs:?}")
    };
    assert_eq!(run.restarts, 1);
    assert!((outage.seconds() - down_s).abs() < 1.0, "{outage:?} against {down_s} s");
}

/// The runs of a command under a recorder, and its output.
fn recorded(command: &str) -> (Vec<Run>, String) {
    let desk = Desk::new();
    let output = desk.run(&format!("hostprof record --no-bpf -q -o run.json -- {command}"));
    (Throughput::of(&desk.recording("run.json")).runs, output)
}

#[test]
#[ignore = "needs fio"]
fn fio_with_summaries_in_mid_run() {
    let job = "--name=a --size=1M --rw=randread --rate_iops=200 --time_based --runtime=3";
    let (runs, output) = recorded(&format!("fio {job} --status-interval=1"));
    let last = &output[output.rfind("issued rwts:").unwrap()..].replace(',', " ");
    assert!(runs.len() == 1 && runs[0].fixed_rate && runs[0].windows.len() > 1, "{runs:?}");
    assert_within(5.0, runs[0].mean() * 3.0, printed(last, "total="), "fio's reads");
}

#[test]
#[ignore = "needs MariaDB"]
fn mariadb_slap_with_two_numbers_of_clients() {
    let server = Server::mariadb(&[]);
    let load = "-c 1,2 --number-of-queries=100 --create-schema=mysql -q 'select sleep(0.01)'";
    let (runs, output) =
        recorded(&format!("mariadb-slap --no-defaults -u root -S {} {load}", server.socket().display()));
    assert_eq!(Vec::from_iter(runs.iter().map(Run::name)), ["mysqlslap, 1 client", "mysqlslap, 2 clients"]);
    assert_within(0.1, runs[0].mean(), 100.0 / printed(&output, "all queries:"), "queries a second");
}
