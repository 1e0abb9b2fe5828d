//! PostgreSQL under pgbench.

use crate::fixture::*;
use crate::servers::Sessions;
use hostprof_testbed::servers::{Kind, Server};
use nix::sys::signal::Signal;
use std::io::{Read, Write};
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::time::{Duration, Instant};

#[test]
#[ignore = "needs root and PostgreSQL"]
fn postgresql_is_accounted_for_when_idle_and_loaded() {
    let (desk, server) = (Desk::new(), Server::postgres(&[]));
    desk.assert_idle(server.pid());
    server.pgbench_prepare(2);
    // As pidof would print them, with a backend that is gone by now.
    let pids = format!("--pid {} {}", server.sql("select pid from pg_stat_activity"), server.pid());
    let run = desk.record(&pids, &server.pgbench(&["--client=8", "--time=5"]));
    run.assert_throughput_is_the_mean_after(" s, ");
    run.assert_cpu_agrees_with_proc();
    run.assert_lock_stacks_are_complete();
    run.assert_request_threads(8.0);
    assert_eq!(run.top_locks()[0], "Lock:transactionid");
    run.report.assert_behind_fsync("Lock:transactionid", "pg_wal/*");
    assert!(run.report.lock("LWLock:WALWrite")["behind"].to_string().contains("fsync"));
    desk.assert_a_slow_reader_is_network(&server, &server.client("copy pgbench_accounts to stdout"));
}

#[test]
#[ignore = "needs root and PostgreSQL"]
fn row_and_table_locks_have_their_wait_events_even_if_the_wait_began_first() {
    let sessions = Sessions {
        holders: ["begin; update r set n = 2; select pg_sleep(600)", "begin; lock t; select pg_sleep(600)"],
        waiters: ["update r set n = 3", "table t"],
        count_holding: "select count(*) from pg_stat_activity where wait_event = 'PgSleep'",
        count_waiting: "select count(*) from pg_stat_activity where wait_event_type = 'Lock'",
    };
    for is_early in [false, true] {
        let (desk, server) = (Desk::new(), Server::postgres(&[]));
        server.sql("create table r as select 1 as n; create table t ()");
        let mut names =
            Vec::from_iter(desk.blocked(&server, &sessions, is_early).into_iter().flat_map(|wait| wait.lock));
        names.sort();
        assert_eq!(names, ["Lock:relation", "Lock:transactionid"]);
    }
}

#[test]
#[ignore = "needs root and PostgreSQL"]
fn backends_that_come_and_go_add_up_to_their_lifetimes() {
    let (desk, server) = (Desk::new(), Server::postgres(&["--autovacuum=off", "--log-disconnections=on"]));
    let lasting: f64 = server.sql("select count(*) from pg_stat_activity").parse().unwrap();
    std::fs::write(desk.path("nap.sql"), "select pg_sleep(0.7)").unwrap();
    let log = || std::fs::read_to_string(server.directory().join("server.log")).unwrap();
    let earlier = log().len();
    let run = desk.record_load(
        &server,
        &server.pgbench(&["--connect", "--client=8", "--transactions=3", "--file=nap.sql"]),
    );
    let session = |line: &str| line.split_once("session time: 0:00:")?.1[..6].parse::<f64>().ok();
    let sessions: Vec<_> = log()[earlier..].lines().filter_map(session).collect();
    assert!(sessions.len() >= 24);
    // The postmaster takes the place of the backend that counted the others.
    let lifetimes = sessions.iter().sum::<f64>() + lasting * run.report.number("/duration_s");
    assert_within(2.0, run.report.all_classes(), lifetimes, "thread seconds");
    assert_within(3.0, run.report.class("other"), 24.0 * 0.7, "pg_sleep");
}

#[test]
#[ignore = "slow: needs root and PostgreSQL"]
fn a_flood_of_short_connections_is_counted_and_keeps_its_stacks() {
    let (desk, server) = (Desk::new(), Server::postgres(&[]));
    std::fs::write(desk.path("one.sql"), "select 1").unwrap();
    let load = server.pgbench(&["--connect", "--client=8", "--jobs=4", "--time=2", "--file=one.sql"]);
    let with_query = desk.record_load(&server, &load);
    println!("{:.0} connections a second with a query", with_query.printed("tps ="));

    // Without a login, a small host starts twice as many backends.
    let recorder = desk.start(&format!("--pid {}", server.pid()), NO_COMMAND);
    let (socket, end) = (server.socket(), Instant::now() + Duration::from_secs(2));
    let connections: usize = std::thread::scope(|scope| {
        let knock = || std::iter::from_fn(|| (Instant::now() < end).then(|| ask_for_tls(&socket))).count();
        [(); 4].map(|()| scope.spawn(knock)).map(|client| client.join().unwrap()).iter().sum()
    });
    recorder.signal(Signal::SIGINT);
    println!("{} connections a second with none", connections / 2);

    for run in [with_query, desk.finish(recorder)] {
        run.assert_running_agrees_with_proc();
        assert_eq!(run.total("hostprof.lost_threads"), 0.0);
        assert!(run.recording.sites.len() < 500, "a backend must not have sites of its own");
        let unknown = run.report.seconds(|wait| wait.stack.last().is_none_or(|root| root == "[unknown]"));
        assert!(unknown < 0.02 * run.report.all_classes(), "{}", run.report.longest_waits());
    }
}

#[test]
#[ignore = "needs root and PostgreSQL 18"]
fn postgresql_18s_wait_for_an_io_worker_is_disk() {
    let options = ["--debug_io_direct=data", "--shared_buffers=2MB", "--max_parallel_workers_per_gather=0"];
    let (desk, server) = (Desk::new(), Server::start(Kind::Postgres18, &[], &options));
    server.pgbench_prepare(2);
    std::fs::write(desk.path("scan.sql"), "select count(filler) from pgbench_accounts").unwrap();
    let report = desk.record_load(&server, &server.pgbench(&["--time=2", "--file=scan.sql"])).report;
    let reads = report.waits(|wait| wait.passes("WaitReadBuffers") && wait.passes("WaitLatch"));
    assert!(!reads.is_empty() && reads.iter().all(|wait| wait.class == "disk" && wait.role == "request"));
    let workers = report.waits(|wait| wait.passes("IoWorkerMain") && wait.passes("WaitLatch"));
    assert!(
        !workers.is_empty() && workers.iter().all(|wait| wait.class == "idle" && wait.role == "background")
    );
}

#[test]
#[ignore = "needs root and PostgreSQL"]
fn busy_loops_that_starve_pgbench_are_the_first_cause() {
    let (desk, server) = (Desk::new(), Server::postgres(&["--synchronous_commit=off"]));
    server.pgbench_prepare(2);
    let load = server.pgbench(&["--skip-some-updates", "--client=8", "--time=3"]);
    desk.record_load(&server, &load);
    std::fs::rename(desk.path("run.json"), desk.path("before.json")).unwrap();
    let _loops = desk.shell("for _ in $(seq $((3 * $(nproc)))); do while :; do :; done & done; wait");
    desk.record_load(&server, &load);
    let causes = desk.json("diff before.json run.json")["causes"].take();
    let most_grown =
        causes.as_array().unwrap().iter().max_by(|one, other| {
            one["change"].as_f64().unwrap().total_cmp(&other["change"].as_f64().unwrap())
        });
    assert_eq!(most_grown.unwrap()["cause"], "neighbour", "{causes}");
}

/// The shortest conversation that takes a backend of its own.
fn ask_for_tls(socket: &Path) {
    const SSL_REQUEST: [u8; 8] = [0, 0, 0, 8, 4, 210, 22, 47];
    let mut backend = UnixStream::connect(socket).unwrap();
    backend.write_all(&SSL_REQUEST).unwrap();
    backend.read_exact(&mut [0]).unwrap();
}
