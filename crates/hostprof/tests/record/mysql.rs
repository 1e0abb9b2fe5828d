//! MariaDB and MySQL under sysbench.

use crate::fixture::*;
use crate::servers::Sessions;
use hostprof_testbed::servers::Server;

const LOAD: [&str; 2] = ["--threads=16", "--time=4"];

fn prepared(server: Server) -> Server {
    server.sysbench_prepare(2, 5_000);
    server
}

fn assert_row_and_table_locks_count(desk: &Desk, server: &Server) {
    server.sql(
        "create table r (id int primary key, n int); insert into r values (1, 0); create table t (n int)",
    );
    let sessions = Sessions {
        holders: [
            "begin; update r set n = 1 where id = 1; do sleep(600)",
            "lock tables t write; do sleep(600)",
        ],
        waiters: ["update r set n = 2 where id = 1", "select * from t"],
        count_holding: "select count(*) from information_schema.processlist where state = 'User sleep'",
        count_waiting: "select count(*) from information_schema.processlist where state rlike '^updating|metadata'",
    };
    let waits = desk.blocked(server, &sessions, false);
    assert!(waits.iter().any(|wait| wait.lock.as_deref() == Some("row lock")), "{waits:?}");
    assert!(waits.iter().any(|wait| wait.lock.as_deref() == Some("metadata lock")), "{waits:?}");
}

#[test]
#[ignore = "needs root, MariaDB and sysbench"]
fn durable_commits_on_mariadb_show_as_fsync_for_each_transaction() {
    let (desk, server) = (Desk::new(), prepared(Server::mariadb(&[])));
    let [relaxed, durable] = [0, 1].map(|flush| {
        server.sql(&format!("set global innodb_flush_log_at_trx_commit = {flush}"));
        let run = desk.record_load(&server, &server.sysbench("oltp_insert", &["--threads=8", "--time=4"]));
        std::fs::rename(desk.path("run.json"), desk.path(&format!("{flush}.json"))).unwrap();
        run
    });
    let per_transaction = |run: &Recorded| run.report.number("/request_seconds_per_op/fsync");
    assert!(
        per_transaction(&durable) > 10e-6 && per_transaction(&durable) > 10.0 * per_transaction(&relaxed)
    );
    let log = &durable.report.0["files"][0];
    assert!(log["class"] == "fsync" && log["file"] == "data/ib_logfile0", "{log}");
    durable.report.assert_behind_fsync("redo group commit", "ib_logfile0");
    assert!(durable.report.class("network") < 0.01, "{}", durable.report.longest_waits());

    let causes = desk.json("diff 0.json 1.json")["causes"].clone();
    let fsync = causes.as_array().unwrap().iter().find(|cause| cause["cause"] == "fsync");
    assert!(fsync.is_some_and(|fsync| fsync["evidence"].to_string().contains("ib_logfile0")), "{causes}");
}

#[test]
#[ignore = "needs root, MariaDB and sysbench"]
fn mariadb_is_accounted_for_when_idle_loaded_restarted_and_blocked() {
    let (desk, mut server) = (Desk::new(), Server::mariadb(&[]));
    let advice = desk.shell("hostprof record --pid $(pidof no-such-server)").ends().stderr;
    assert!(advice.contains("mariadbd") && advice.contains(&server.pid().to_string()), "{advice}");
    desk.assert_idle(server.pid());
    server.sysbench_prepare(2, 5_000);
    let first = desk.record_load(&server, &server.sysbench("oltp_read_write", &LOAD));
    first.assert_throughput_is_the_mean_after(" tps: ");
    first.assert_cpu_agrees_with_proc();
    first.assert_lock_stacks_are_complete();
    first.assert_request_threads(16.0);

    server.restart();
    let second =
        desk.record_load(&server, &server.sysbench("oltp_read_write", &["--threads=16", "--time=2"]));
    for name in first.top_locks() {
        assert!(!name.contains("0x") && second.report.lock(name)["class"] == "lock", "{name}");
    }
    desk.assert_a_slow_reader_is_network(
        &server,
        server.client("select * from seq_1_to_1000000").arg("--quick"),
    );
    assert_row_and_table_locks_count(&desk, &server);
}

#[test]
#[ignore = "needs root, MariaDB and sysbench"]
fn the_workers_of_mariadbs_thread_pool_are_request_threads_and_idle_between_requests() {
    let (desk, server) = (Desk::new(), prepared(Server::mariadb(&["--thread-handling=pool-of-threads"])));
    let run = desk.record_load(&server, &server.sysbench("oltp_read_write", &["--threads=16", "--time=2"]));
    let report = &run.report;
    assert!(report.number("/request_seconds/cpu") > 0.8 * report.class("cpu"));
    let between = report.waits(|wait| wait.passes("get_event") && wait.seconds > 0.5);
    assert!(
        !between.is_empty() && between.iter().all(|wait| wait.role == "request" && wait.class == "idle"),
        "{between:?}"
    );
    let of_innodb = report.waits(|wait| wait.passes("tpool::thread_pool_generic::worker_main"));
    assert!(!of_innodb.is_empty() && of_innodb.iter().all(|wait| wait.role == "background"), "{of_innodb:?}");
}

#[test]
#[ignore = "slow: needs root, MariaDB and sysbench"]
fn thousands_of_mariadb_connections_are_all_counted() {
    let limit = ["prlimit", "--nofile=16384"];
    let options = ["--max-connections=2100", "--max-prepared-stmt-count=100000"];
    let server = prepared(Server::start(hostprof_testbed::servers::Kind::MariaDb, &limit, &options));
    let desk = Desk::new();
    let load = server.sysbench("oltp_point_select", &["--threads=2000", "--rate=2000", "--time=600"]);
    let load = desk.spawn(desk.command(limit[0]).args(&limit[1..]).args(load));
    load.wait_to_say("Threads started");
    let run = desk.record(&format!("--duration 2s --pid {}", server.pid()), NO_COMMAND);
    assert_within(2.0, run.report.all_classes(), run.thread_seconds_by_proc(), "thread seconds");
    run.assert_request_threads(2000.0);
    assert!(run.report.class("idle") > 0.9 * run.report.all_classes(), "{}", run.report.longest_waits());
    assert_eq!(run.total("hostprof.lost_threads"), 0.0);
}

#[test]
#[ignore = "slow: needs root, MariaDB and sysbench"]
fn an_hour_of_loaded_mariadb_takes_under_15_mb() {
    let (desk, server) = (Desk::new(), prepared(Server::mariadb(&[])));
    let load = server.sysbench("oltp_read_write", &["--threads=16", "--time=3600"]);
    let _recorder = desk.start(&format!("--pid {}", server.pid()), &load);
    let bytes_after = |ticks| {
        desk.wait_for_ticks("run.json", ticks);
        std::fs::metadata(desk.path("run.json")).unwrap().len() as f64
    };
    // Growth only slows, as new stacks become rare.
    let [_, early, _, late] = [90, 180, 240, 300].map(bytes_after);
    let megabytes = (late + (late - early) / 120.0 * 3300.0) / 1e6;
    println!("{megabytes:.1} MB an hour");
    assert!(megabytes < 15.0);
}

#[test]
#[ignore = "needs root, MySQL and sysbench"]
fn mysql_is_accounted_for_when_idle_loaded_and_blocked() {
    let (desk, server) = (Desk::new(), Server::mysql(&[]));
    desk.assert_idle(server.pid());
    server.sysbench_prepare(2, 5_000);
    let recorder = desk.start(&format!("--pid {}", server.pid()), &server.sysbench("oltp_read_write", &LOAD));
    desk.wait_for_ticks("run.json", 3);
    let megabytes = anonymous_kilobytes(recorder.pid()) as f64 / 1024.0;
    println!("anonymous memory: {megabytes:.1} MB");
    assert!(megabytes < 64.0);
    let run = desk.finish(recorder);
    run.assert_running_agrees_with_proc();
    run.assert_lock_stacks_are_complete();
    run.assert_request_threads(16.0);
    assert_row_and_table_locks_count(&desk, &server);
}

/// Of the recorder and its symbol worker.
fn anonymous_kilobytes(recorder: u32) -> u64 {
    let statuses =
        procfs::process::all_processes().unwrap().filter_map(|process| process.ok()?.status().ok());
    let ours = |status: &procfs::process::Status| {
        [status.pid, status.ppid].contains(&(recorder as i32)) && status.name != "sysbench"
    };
    let sizes: Vec<_> = statuses.filter(ours).map(|status| status.rssanon.unwrap()).collect();
    assert_eq!(sizes.len(), 2);
    sizes.iter().sum()
}

#[test]
#[ignore = "needs root, MySQL and sysbench"]
fn mysql_commits_wait_behind_fsync_with_the_binary_log_and_through_the_log_threads() {
    for (options, lock) in [
        (&[][..], "Commit_stage_manager::enroll_for"),
        (&["--skip-log-bin", "--innodb-log-writer-threads=ON"], "redo group commit"),
    ] {
        let (desk, server) = (Desk::new(), prepared(Server::mysql(options)));
        let run = desk.record_load(&server, &server.sysbench("oltp_insert", &["--threads=8", "--time=2"]));
        run.report.assert_behind_fsync(lock, "#ib_redo*");
    }
}

#[test]
#[ignore = "needs root, MySQL and sysbench"]
fn mysqls_spin_for_the_redo_flush_is_fsync() {
    let spinning = [
        "--skip-log-bin",
        "--innodb-log-writer-threads=ON",
        "--innodb-log-spin-cpu-abs-lwm=0",
        "--innodb-log-spin-cpu-pct-hwm=100",
        // By default it does not spin for a slow disk.
        "--innodb-log-wait-for-flush-spin-hwm=1000000",
    ];
    let (desk, server) = (Desk::new(), prepared(Server::mysql(&spinning)));
    let report =
        desk.record_load(&server, &server.sysbench("oltp_insert", &["--threads=4", "--time=3"])).report;
    let (fsync, cpu) = (report.cause("fsync"), report.cause("cpu"));
    assert!(fsync["share"].as_f64() > cpu["share"].as_f64(), "{}", report.0["budget"]);
    assert!(!cpu["evidence"].to_string().contains("log_write_up_to"), "{cpu}");
}
