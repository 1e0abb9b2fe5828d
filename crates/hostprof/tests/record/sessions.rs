//! The load's sessions against the others, and the sessions that block the load.

use crate::fixture::*;
use hostprof_testbed::servers::{Kind, Server};
use serde_json::Value;
use std::io::{Read, Write};
use std::os::unix::net::UnixStream;
use std::time::Duration;

impl Desk {
    /// Runs the lines in one session, with `pause` for half a second of sitting idle.
    fn converse(&self, server: &Server, lines: &[&str]) -> Process {
        let mut client = server.client("");
        let words = [client.get_program()].into_iter().chain(client.get_args()).map(|word| word.to_owned());
        let mut words = Vec::from_iter(words);
        // Without the option that gives it a statement, it reads its standard input.
        words.truncate(words.len() - 2);
        let steps = lines
            .iter()
            .map(|line| if *line == "pause" { "sleep 0.5".into() } else { format!("echo \"{line};\"") });
        client = self.command("sh");
        client
            .args(["-ec", &format!("{{ {}; }} | \"$@\"", Vec::from_iter(steps).join("; ")), "sh"])
            .args(words);
        self.spawn(&mut client)
    }

    /// Records the load while `beside` runs.
    fn record_beside(&self, server: &Server, load: &[String], beside: impl FnOnce()) -> Report {
        let recorder = self.start(&format!("--pid {}", server.pid()), load);
        self.wait_for_ticks("run.json", 1);
        beside();
        recorder.signal(nix::sys::signal::Signal::SIGINT);
        recorder.ends();
        self.report("run.json")
    }
}

impl Report {
    /// Asserts that a statement of another session blocked the load for most of half a second.
    #[track_caller]
    fn assert_blocked(&self, locker: &str, table: &str, kinds: &[&str], meanwhile: Value) {
        let is_it = |row: &Value| {
            row["blocker"]["statement"] == locker
                && row["blocker"]["load"] == false
                && row["blocker"]["meanwhile"] == meanwhile
                && row["table"] == table
                && kinds.iter().any(|kind| row["kind"] == *kind)
        };
        assert!(sum_of(&self.0["blocked"], is_it) > 0.3, "no {locker} in {:#}", self.0["blocked"]);
    }
}

#[test]
#[ignore = "needs root and PostgreSQL"]
fn postgresqls_blockers_are_named_whether_they_sit_idle_or_sleep() {
    let (desk, server) = (Desk::new(), Server::postgres(&["--synchronous_commit=off"]));
    server.pgbench_prepare(1);
    let report = desk.record_beside(&server, &server.pgbench(&["--client=2", "--time=60"]), || {
        let update = "update pgbench_branches set filler = 'hunter2'";
        desk.converse(&server, &["begin", update, "select 1", "pause", "pause", "pause", "commit"])
            .succeeds();
        desk.converse(&server, &["begin", "lock pgbench_history", "select pg_sleep(0.5)", "commit"])
            .succeeds();
    });
    report.assert_blocked(
        "UPDATE pgbench_branches SET filler = ?",
        "pgbench_branches",
        &["row"],
        "idle".into(),
    );
    let sleeping = serde_json::json!({ "running": "SELECT pg_sleep(?)" });
    report.assert_blocked("LOCK pgbench_history", "pgbench_history", &["table"], sleeping);
    let evidence = report.cause("lock")["evidence"][0].as_str().unwrap();
    assert!(evidence.contains("blocked by a session of psql"), "{evidence}");
}

fn assert_blockers_are_named(server: &Server) {
    let desk = Desk::new();
    server.sysbench_prepare(1, 100);
    let load = server.sysbench("oltp_update_non_index", &["--threads=2", "--time=60"]);
    let report = desk.record_beside(server, &load, || {
        let update = "update sbtest1 set pad = 'hunter2'";
        desk.converse(server, &["begin", update, "select 1", "pause", "commit"]).succeeds();
        desk.converse(server, &["lock tables sbtest1 write", "select sleep(0.5)", "unlock tables"])
            .succeeds();
        // Its client leaves without a word.
        desk.converse(server, &["flush tables with read lock", "pause"]).succeeds();
    });
    report.assert_blocked("UPDATE sbtest? SET pad = ?", "sbtest?", &["row"], "idle".into());
    let sleeping = serde_json::json!({ "running": "SELECT sleep(?)" });
    report.assert_blocked("LOCK TABLES sbtest? WRITE", "sbtest?", &["table", "metadata"], sleeping);
    report.assert_blocked("FLUSH TABLES WITH READ LOCK", "sbtest?", &["table", "metadata"], "idle".into());
}

#[test]
#[ignore = "needs root, MariaDB and sysbench"]
fn a_stripped_mariadbs_blockers_are_named() {
    assert_blockers_are_named(&Server::mariadb(&["--innodb-flush-log-at-trx-commit=0"]));
}

#[test]
#[ignore = "needs root, MySQL and sysbench"]
fn a_stripped_mysqls_blockers_are_named() {
    let server = Server::stripped(Kind::MySql, &["--innodb-flush-log-at-trx-commit=0", "--skip-log-bin"]);
    assert_blockers_are_named(&server);
}

#[test]
#[ignore = "needs root, MariaDB and sysbench"]
fn a_session_that_blocks_again_has_the_statement_that_took_its_lock_named() {
    let (desk, server) = (Desk::new(), Server::mariadb(&["--innodb-flush-log-at-trx-commit=0"]));
    server.sysbench_prepare(1, 100);
    let load = server.sysbench("oltp_point_select", &["--threads=4", "--time=60"]);
    let report = desk.record_beside(&server, &load, || {
        let turn = ["pause", "lock tables sbtest1 write", "do sleep(0.2)", "unlock tables"];
        desk.converse(&server, &turn.repeat(6)).succeeds();
    });
    let blocked = |test: fn(&Value) -> bool| sum_of(&report.0["blocked"], |row| test(&row["blocker"]));
    let named = blocked(|blocker| blocker["statement"] == "LOCK TABLES sbtest? WRITE");
    assert!(named > 0.45 * blocked(|_| true) && named > 1.5, "{:#}", report.0["blocked"]);
}

/// Connections to PostgreSQL that have logged in, and say no more.
fn idle_pool(server: &Server, size: usize) -> Vec<UnixStream> {
    let connect = |_| {
        let mut connection = UnixStream::connect(server.socket()).unwrap();
        connection.write_all(b"\0\0\0\x17\0\x03\0\0user\0postgres\0\0").unwrap();
        connection.read_exact(&mut [0; 9]).unwrap();
        connection
    };
    (0..size).map(connect).collect()
}

#[test]
#[ignore = "needs root, PostgreSQL and socat"]
fn behind_one_proxy_a_sleeper_and_a_monitor_are_told_from_the_load_by_their_pace() {
    let (desk, server) = (Desk::new(), Server::postgres(&[]));
    server.pgbench_prepare(1);
    let socket = desk.path(&format!(".s.PGSQL.{}", server.port()));
    let _proxy = desk.shell(&format!(
        "socat UNIX-LISTEN:{},fork UNIX:{}",
        socket.display(),
        server.socket().display()
    ));
    wait_until(|| socket.exists(), || "no proxy".into());
    let psql = format!("psql -h {} -p {} -U postgres", desk.path("").display(), server.port());
    let _sleeper = desk.shell(&format!("{psql} -c 'select pg_sleep(600)'"));
    let _monitor =
        desk.shell(&format!("printf 'select count(*) from pgbench_accounts \\\\watch 0.2\\n' | {psql}"));
    wait_until(
        || server.sql("select count(*) from pg_stat_activity where wait_event = 'PgSleep'") == "1",
        String::new,
    );
    let mut load = server.pgbench(&["--select-only", "--client=2", "--time=4"]);
    load.insert(load.len() - 1, format!("--host={}", desk.path("").display()));
    let report = desk.record_load(&server, &load).report;
    assert_eq!(report.statement("SELECT abalance")["load"], true);
    let sleeper = report.statement("pg_sleep");
    assert!(
        sleeper["load"] == false && sleeper["client"] == "socat" && sleeper["seconds"].as_f64() > Some(3.0),
        "{sleeper}"
    );
    assert_eq!(report.statement("SELECT count(*) FROM pgbench_accounts")["load"], false);
    let in_budget = report.0["budget"]["statements"].as_array().unwrap();
    let of_others = in_budget.iter().filter(|it| !it["text"].as_str().unwrap().contains("abalance"));
    assert!(of_others.map(|it| it["share"].as_f64().unwrap()).sum::<f64>() < 0.02, "{in_budget:?}");
}

#[test]
#[ignore = "slow: needs root and PostgreSQL"]
fn a_sleeper_a_monitor_and_an_idle_pool_move_no_cause_by_more_than_its_noise() {
    const ROUNDS: usize = 5;
    let (desk, server) =
        (Desk::new(), Server::postgres(&["--max_connections=600", "--client_connection_check_interval=100"]));
    server.pgbench_prepare(1);
    let load = server.pgbench(&["--select-only", "--client=4", "--time=3"]);
    let beside = ["nothing", "a sleeper", "a monitor", "an idle pool"];
    let mut budgets = beside.map(|_| Vec::new());
    for (index, name) in (0..ROUNDS).flat_map(|_| beside.into_iter().enumerate()) {
        let _pool = idle_pool(&server, if name == "an idle pool" { 500 } else { 0 });
        let _session = match name {
            "a sleeper" => Some(desk.converse(&server, &["select pg_sleep(600)"])),
            "a monitor" => Some(desk.converse(&server, &["table pg_stat_activity", "pause"].repeat(20))),
            _ => None,
        };
        std::thread::sleep(Duration::from_millis(300));
        budgets[index].push(desk.record_load(&server, &load).report.0["budget"].clone());
    }
    for cause in ["cpu", "client", "neighbour", "lock", "network", "unexplained"] {
        // The host's speed varies from run to run, so each cause is taken as a share of its run.
        let [alone, others @ ..] = budgets.each_ref().map(|budgets| {
            let share = |budget: &Value| {
                let mut causes = budget["causes"].as_array().unwrap().iter();
                causes.find(|it| it["cause"] == cause).map_or(0.0, |it| 100.0 * it["share"].as_f64().unwrap())
            };
            let mut shares = Vec::from_iter(budgets.iter().map(share));
            shares.sort_by(f64::total_cmp);
            shares
        });
        let noise = alone[ROUNDS - 1] - alone[0];
        for (name, shares) in beside[1..].iter().zip(others) {
            let moved = shares[ROUNDS / 2] - alone[ROUNDS / 2];
            println!("{name} moves {cause} by {moved:+.1} points; alone it varies by {noise:.1}");
            assert!(moved.abs() <= noise.max(1.0));
        }
    }
}
