//! The login to the target: its counters against the server's own, and what it must never do.

use crate::fixture::*;
use hostprof_recording::Recording;
use hostprof_testbed::servers::{Kind, Server};
use serde_json::Value;
use std::os::unix::fs::PermissionsExt;

impl Desk {
    /// Records a shell's script to `NAME.json`, and gives what hostprof said about the server.
    fn log_in(&self, name: &str, server: &Server, options: &str, script: &str) -> Vec<String> {
        let mut record = self.command(HOSTPROF);
        record.args([
            "record",
            "-qf",
            "--no-bpf",
            "-o",
            &format!("{name}.json"),
            "--pid",
            &server.pid().to_string(),
        ]);
        let said = self
            .spawn(record.args(options.split_whitespace()).args(["--", "sh", "-ec", script]))
            .succeeds()
            .stderr;
        said.lines().filter(|line| line.contains("not recording server")).map(String::from).collect()
    }
}

/// Over all the time between polls that was measured.
fn growth(recording: &Recording, name: &str, subject: &str) -> f64 {
    let mut all = recording.server.counters.iter();
    let history = all.find(|it| it.counter.name == name && it.counter.subject == subject);
    let history = history.unwrap_or_else(|| panic!("no {name}: {:?}", recording.collectors.get("server")));
    let measured = recording.server.polls.iter().enumerate().filter(|(_, poll)| !poll.follows_gap);
    measured.map(|(poll, _)| history.at(poll).unwrap_or(0.0) - history.at(poll - 1).unwrap_or(0.0)).sum()
}

fn last(recording: &Recording, name: &str, subject: &str) -> f64 {
    let mut all = recording.server.counters.iter();
    all.find(|it| it.counter.name == name && it.counter.subject == subject).unwrap().at(usize::MAX).unwrap()
}

#[track_caller]
fn named<'a>(rows: &'a Value, name: &str) -> &'a Value {
    let row = rows.as_array().unwrap().iter().find(|row| row["name"] == name);
    row.unwrap_or_else(|| panic!("no {name} in {rows:#}"))
}

fn status(server: &Server, name: &str) -> f64 {
    server.sql(&format!("SHOW GLOBAL STATUS LIKE '{name}'")).split('\t').nth(1).unwrap().parse().unwrap()
}

fn mysql_names_what_changed(server: Server) {
    let desk = Desk::new();
    server.sysbench_prepare(1, 2000);
    server.sql("CREATE USER me@'127.0.0.1' IDENTIFIED BY 'hunter2'; GRANT ALL ON *.* TO me@'127.0.0.1'");
    let load = |options: &str| {
        format!(
            "P=hunter2; env A=1 sysbench select_random_points --db-driver=mysql --mysql-host=127.0.0.1 --mysql-port={} \
             --mysql-user=me --mysql-password=$P --table-size=2000 --random-points=1 --report-interval=1 --time=4 --rate=100 {options} run",
            server.port()
        )
    };
    assert_eq!(desk.log_in("before", &server, "", &load("")), [""; 0]);
    let before = desk.recording("before.json");
    assert_eq!(last(&before, "Com_stmt_execute", ""), status(&server, "Com_stmt_execute"));
    assert!(growth(&before, "innodb.buffer_pool_read_requests", "") > 0.0);
    server.sql("DROP INDEX k_1 ON sbtest1; SET GLOBAL sort_buffer_size = 65536");
    desk.log_in("after", &server, "", &load("--rand-type=uniform"));

    let diff = desk.json("diff before.json after.json");
    let scans = &diff["server"]["counters"][0];
    assert_eq!(scans["words"], "rows read by full scans", "{:#}", diff["server"]);
    // The load scans nothing before, and each of our polls reads hundreds of rows.
    assert_eq!(scans["before"], 0.0);
    assert_within(20.0, scans["after"].as_f64().unwrap(), 2001.0, "rows for each query");
    assert_eq!(named(&diff["server"]["indexes"], "k_1")["change"], "gone");
    assert_eq!(named(&diff["settings"], "server.sort_buffer_size")["after"], "65536");
    assert_eq!(named(&diff["settings"], "load.--rand-type")["after"], "uniform");
    for format in ["text", "markdown", "html"] {
        let page =
            desk.shell(&format!("hostprof diff before.json after.json --format {format}")).succeeds().stdout;
        assert!(page.contains("rows read by full scans") && page.contains("sbtest1 (k)"), "{page}");
    }
    assert!(!std::fs::read_to_string(desk.path("after.json")).unwrap().contains("hunter2"));
}

#[test]
#[ignore = "needs root, MariaDB and sysbench"]
fn mariadb_is_read_with_the_loads_password() {
    mysql_names_what_changed(Server::mariadb(&["--skip-name-resolve"]));
}

#[test]
#[ignore = "needs root, MySQL and sysbench"]
fn mysql_is_read_with_the_loads_password() {
    mysql_names_what_changed(Server::mysql(&["--skip-name-resolve"]));
}

#[test]
#[ignore = "needs root, MariaDB and sysbench"]
fn a_login_is_tried_once_at_the_target_alone_and_never_takes_the_last_slots() {
    let (desk, server, other) =
        (Desk::new(), Server::mariadb(&["--max-connections=10"]), Server::mariadb(&[]));
    server.sysbench_prepare(1, 100);
    let load = |options: &[&str]| {
        server.sysbench("oltp_point_select", &[&["--time=1", "--rate=50"], options].concat()).join(" ")
    };
    let is_one =
        |lines: Vec<String>, words: &str| assert!(lines.len() == 1 && lines[0].contains(words), "{lines:?}");

    let said = desk.log_in("run", &server, "--server mysql://root:hunter2@", &load(&[]));
    assert!(!said.concat().contains("hunter2"));
    is_one(said, "Access denied");
    assert_eq!(status(&server, "Aborted_connects"), 1.0);

    is_one(desk.log_in("run", &server, "", &load(&["--threads=10"])), "only 10 connections");

    // Each look at the counter is a connection too.
    let connections = status(&other, "Connections");
    is_one(desk.log_in("run", &other, "", &load(&[])), "not seen to connect");
    let elsewhere = format!("--server mysql://root@127.0.0.1:{}", other.port());
    is_one(desk.log_in("run", &server, &elsewhere, &load(&[])), "does not listen");
    assert_eq!(status(&other, "Connections"), connections + 1.0);

    let connections = status(&server, "Connections");
    assert_eq!(desk.log_in("run", &server, "--no-server", &load(&[])), [""; 0]);
    assert_eq!(status(&server, "Connections"), connections + 2.0);
    let diff = desk.shell("hostprof diff run.json run.json").succeeds().stdout;
    assert!(diff.contains("own settings and counters were not read before and after"), "{diff}");
}

#[test]
#[ignore = "needs root and MariaDB"]
fn under_sudo_the_login_is_the_invoking_users_with_their_option_file() {
    let (desk, server) = (Desk::new(), Server::mariadb(&[]));
    server.sql(
        "CREATE USER nobody@localhost IDENTIFIED VIA unix_socket; CREATE USER me@localhost IDENTIFIED BY 'hunter2'; \
         GRANT ALL ON sbtest.* TO nobody@localhost, me@localhost",
    );
    std::fs::write(desk.path(".my.cnf"), "[client]\nuser=me\npassword=hunter2\n").unwrap();
    for login in ["--no-defaults -unobody", "", "--no-defaults -ume -phunter2"] {
        let slap = format!("mariadb-slap {login} -S {} --create-schema=sbtest", server.socket().display());
        let mut record = desk.command(HOSTPROF);
        record.env("SUDO_UID", NOBODY.to_string()).args(["record", "-qf", "--no-bpf", "-o", "run.json"]);
        record.args([
            "--pid",
            &server.pid().to_string(),
            "--",
            "env",
            &format!("HOME={}", desk.path("").display()),
        ]);
        let said =
            desk.spawn(record.args(slap.split_whitespace()).args(["-q", "DO sleep(1)"])).succeeds().stderr;
        assert!(desk.recording("run.json").server.polls.len() > 1, "{login}: {said}");
    }
    assert_eq!(status(&server, "Aborted_connects"), 0.0);
}

fn postgres_is_read_and_left(kind: Kind) {
    let (desk, server) = (Desk::new(), Server::start(kind, &[], &["--fsync=off", "--autovacuum=off"]));
    server.sql("CREATE ROLE me LOGIN CREATEDB PASSWORD 'hunter2'");
    server.sql("CREATE DATABASE shop OWNER me");
    let rules = "local all postgres trust\nhost all me 127.0.0.1/32 scram-sha-256\n";
    std::fs::write(server.directory().join("data/pg_hba.conf"), rules).unwrap();
    server.sql("SELECT pg_reload_conf()");
    std::fs::write(desk.path(".pgpass"), "127.0.0.1:*:*:me:hunter2\n").unwrap();
    std::fs::set_permissions(desk.path(".pgpass"), PermissionsExt::from_mode(0o600)).unwrap();
    let binaries = kind.program("pgbench").with_file_name("");
    let environment = format!(
        "export HOME=$PWD PATH={}:$PATH PGHOST=127.0.0.1 PGPORT={} PGUSER=me",
        binaries.display(),
        server.port()
    );
    let psql = |statement: &str| {
        desk.shell(&format!("{environment}; psql -XAt shop -c \"{statement}\"")).succeeds().stdout
    };
    desk.shell(&format!("{environment}; pgbench -iq shop")).succeeds();
    psql("CREATE INDEX odd ON pgbench_tellers (bid, (tid + 987654321)) WHERE bid <> 987654321");

    let load = |options: &str| format!("{environment}; pgbench -n -P 1 -c 2 -R 200 {options} shop");
    assert_eq!(desk.log_in("before", &server, "", &load("-T 4 -M prepared")), [""; 0]);
    let before = desk.recording("before.json");
    let inserted = psql("SELECT count(*) FROM pgbench_history").trim().parse().unwrap();
    assert_within(30.0, last(&before, "tables.n_tup_ins", "pgbench_history"), inserted, "rows inserted");
    let report = desk.report("before.json").0;
    // Backends publish once a second, so in so short a run only the counters' ratio is exact.
    let per_op = |name| named(&report["counters"], name)["per_op"].as_f64().unwrap();
    assert_within(5.0, per_op("database.xact_commit"), per_op("tables.n_tup_ins"), "commits");
    assert_within(60.0, per_op("database.xact_commit"), 1.0, "commits for each transaction");
    assert_eq!(named(&report["indexes"], "odd")["columns"], serde_json::json!(["bid", "?"]));
    let file = psql("SELECT pg_relation_filepath('pgbench_accounts')");
    assert_eq!(before.relation_of(&format!("{}_vm", file.trim())), Some("pgbench_accounts"));

    psql("ALTER TABLE pgbench_tellers DROP CONSTRAINT pgbench_tellers_pkey");
    desk.log_in("after", &server, "", &format!("{}; dropdb shop", load("-T 4")));
    let diff = desk.json("diff before.json after.json");
    assert_eq!(named(&diff["server"]["indexes"], "pgbench_tellers_pkey")["change"], "gone");
    assert_eq!(named(&diff["settings"], "load.-M")["after"], "simple");
    assert!(!std::fs::read_to_string(desk.path("after.json")).unwrap().contains("hunter2"));
}

#[test]
#[ignore = "needs root and PostgreSQL"]
fn postgres_is_read_with_the_loads_pgpass_and_its_database_can_be_dropped() {
    postgres_is_read_and_left(Kind::Postgres);
}

#[test]
#[ignore = "needs root and PostgreSQL 18"]
fn postgres_18_is_read_too() {
    postgres_is_read_and_left(Kind::Postgres18);
}

fn redis_is_read(kind: Kind) {
    let (desk, server) = (Desk::new(), Server::start(kind, &[], &["--requirepass", "hunter2"]));
    let load = format!("redis-benchmark -s {} -a hunter2 -c 2 -t set -q -l", server.socket().display());
    assert_eq!(desk.log_in("run", &server, "--duration 2s", &format!("exec {load}")), [""; 0]);
    let recording = desk.recording("run.json");
    let sets = growth(&recording, "cmdstat.calls", "set");
    assert!(sets > 100.0);
    assert_within(0.5, growth(&recording, "total_commands_processed", ""), sets, "commands");
    assert_eq!(desk.report("run.json").0["settings"]["server.requirepass"], "***");
}

#[test]
#[ignore = "needs root and Redis"]
fn redis_is_read_with_the_loads_password() {
    redis_is_read(Kind::Redis);
}

#[test]
#[ignore = "needs root, Redis and Valkey"]
fn valkey_is_read_too() {
    redis_is_read(Kind::Valkey);
}

#[test]
#[ignore = "needs root, MongoDB and Python"]
fn mongodb_is_read_through_a_url() {
    let (desk, server) = (Desk::new(), Server::mongodb(&[]));
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/record/programs/mongo_load.py");
    let load = format!("python3 {script} {} 1 2", server.socket().display());
    desk.shell(&load).succeeds();
    assert_eq!(desk.log_in("run", &server, "--server mongodb://", &load), [""; 0]);
    let recording = desk.recording("run.json");
    let inserts = growth(&recording, "metrics.document.inserted", "");
    assert!(inserts > 0.0);
    // A request may be under way at each end of the measured time, and a few are not the load's.
    let requests = growth(&recording, "network.numRequests", "");
    assert!((requests - inserts).abs() <= 10.0, "{requests} requests for {inserts} inserts");
    assert_eq!(named(&desk.report("run.json").0["indexes"], "_id_")["table"], "test.c");
}

#[test]
#[ignore = "needs root, PostgreSQL and pgbench"]
fn the_sidecar_gives_each_run_the_servers_counters_settings_and_indexes() {
    let (desk, server) = (Desk::new(), Server::postgres(&["--fsync=off"]));
    server.pgbench_prepare(1);
    std::fs::write(desk.path("config.toml"), "server = 'postgres://postgres@'\nbpf = false\ndir = 'kept'\n")
        .unwrap();
    let sidecar = desk.shell(&format!("exec hostprof serve -c config.toml --pid {}", server.pid()));
    sidecar.wait_to_say("ready");
    wait_until(
        || server.sql("SELECT count(*) FROM pg_stat_activity WHERE application_name = 'hostprof'") == "1",
        || sidecar.output(),
    );
    desk.shell(&format!("{} 2>&1 | hostprof-feed", server.pgbench(&["-T", "4", "-R", "200"]).join(" ")))
        .succeeds();
    sidecar.signal(nix::sys::signal::Signal::SIGTERM);
    sidecar.succeeds();
    let report = desk.report("kept/runs/*.json*").0;
    assert_eq!(report["settings"]["server.fsync"], "off");
    assert_eq!(named(&report["indexes"], "pgbench_accounts_pkey")["table"], "pgbench_accounts");
    assert!(named(&report["counters"], "tables.n_tup_ins")["per_op"].as_f64() > Some(0.3));
}
