//! Redis, Valkey, MongoDB and RocksDB.

use crate::fixture::*;
use hostprof_testbed::servers::{Kind, Server};

#[test]
#[ignore = "needs root and Redis"]
fn redis_is_idle_though_its_io_threads_sleep_on_mutexes_and_its_fsyncs_have_their_roles() {
    let (desk, server) = (Desk::new(), Server::redis(&["--io-threads", "2", "--appendonly", "yes"]));
    desk.assert_idle(server.pid());
    for (policy, role) in [("everysec", "background"), ("always", "request")] {
        server.sql(&format!("config set appendfsync {policy}"));
        let load = server.redis_benchmark(&["-t", "set", "-c", "2", "-l", "-q"]);
        let report = desk.record(&format!("--duration 1.5s --pid {}", server.pid()), &load).report;
        let syncs = report.waits(|wait| wait.class == "fsync");
        assert!(
            syncs.first().is_some_and(|longest| longest.role == role),
            "{policy}: {}",
            report.longest_waits()
        );
        assert!(report.class("lock") < 0.1, "{}", report.longest_waits());
    }
}

#[test]
#[ignore = "needs root, Redis and Valkey"]
fn a_stripped_valkeys_parked_io_threads_are_idle() {
    let desk = Desk::new();
    let prefix = std::env::var("HOSTPROF_TEST_VALKEY").expect("scripts/test sets HOSTPROF_TEST_VALKEY");
    desk.shell(&format!("strip -o valkey-server '{prefix}/bin/valkey-server'")).succeeds();
    // Valkey takes the place of Redis, with the same options.
    let valkey = format!(r#"LD_LIBRARY_PATH='{prefix}/lib' exec {:?} "$@""#, desk.path("valkey-server"));
    let server = Server::start(Kind::Redis, &["sh", "-c", &valkey], &["--io-threads", "3"]);
    desk.assert_idle(server.pid());
}

#[test]
#[ignore = "needs root, MongoDB and Python"]
fn mongodb_is_idle_and_then_waits_for_its_journal() {
    let (desk, server) = (Desk::new(), Server::mongodb(&[]));
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/record/programs/mongo_load.py");
    let load = |seconds: &str| {
        ["python3", script, server.socket().to_str().unwrap(), "4", seconds].map(String::from)
    };
    // Once it has taken a write, it has finished starting.
    desk.shell(&load("0.5").join(" ")).succeeds();
    desk.assert_idle(server.pid());
    let run = desk.record_load(&server, &load("2"));
    run.assert_lock_stacks_are_complete();
    let syncs = run.report.waits(|wait| wait.class == "fsync");
    let commits = run.report.waits(|wait| wait.class == "lock" && wait.passes("mongo::waitForWriteConcern"));
    assert_eq!([&syncs[0].role, &commits[0].role], ["background", "request"]);
    run.report.assert_behind_fsync("mongo::JournalFlusher::waitForJournalFlush", "WiredTigerLog.*");
}

#[test]
#[ignore = "needs root and db_bench"]
fn rocksdb_is_idle_and_then_its_writers_wait_for_the_leader_of_their_group() {
    let desk = Desk::new();
    let naps = ",waitforcompaction".repeat(10);
    let dawdler =
        desk.shell(&format!("exec stdbuf -oL db_bench --db=db --num=100 --benchmarks=fillseq{naps}"));
    dawdler.wait_to_say("micros/op");
    desk.assert_idle(dawdler.pid());
    drop(dawdler);

    let load = "db_bench --db=db --benchmarks=fillrandom --sync --threads=4 --duration=2 --ops_between_duration_checks=1";
    let report = desk.record("", &Vec::from_iter(load.split(' '))).report;
    report.assert_behind_fsync("rocksdb::WriteThread::JoinBatchGroup", ".log");
    assert!(report.number("/request_seconds/cpu") > 0.8 * report.class("cpu"));
    let pool =
        report.waits(|wait| wait.passes("rocksdb::ThreadPoolImpl::Impl::BGThread") && wait.seconds > 0.5);
    assert!(!pool.is_empty() && pool.iter().all(|wait| wait.class == "idle" && wait.role == "background"));
}
