//! Time by statement, against what the servers count themselves.

use crate::fixture::*;
use hostprof_testbed::mix::{self, MIX};
use hostprof_testbed::servers::{Kind, Server};
use serde_json::Value;

impl Report {
    pub fn statements(&self, test: impl Fn(&Value) -> bool) -> Vec<&Value> {
        self.0["statements"].as_array().unwrap().iter().filter(|row| test(row)).collect()
    }

    /// The longest statement whose text holds this.
    #[track_caller]
    pub fn statement(&self, part: &str) -> &Value {
        let found = self.statements(|row| row["text"].as_str().unwrap().contains(part));
        found.first().unwrap_or_else(|| panic!("no {part} in {}", self.0["statements"]))
    }
}

fn start(kind: Kind) -> Server {
    match kind {
        Kind::Postgres => Server::postgres(mix::POSTGRES_OPTIONS),
        Kind::Postgres18 => Server::stripped(kind, mix::POSTGRES_OPTIONS),
        Kind::MariaDb => Server::mariadb(&["--performance-schema", "--innodb-flush-log-at-trx-commit=0"]),
        _ => Server::stripped(kind, &["--innodb-flush-log-at-trx-commit=0", "--skip-log-bin"]),
    }
}

/// Runs each of the statements in turn, as prepared statements, with `?` for a random number.
fn load(desk: &Desk, server: &Server, kind: Kind, statements: &[String], seconds: u32) -> Vec<String> {
    let time = format!("--time={seconds}");
    if matches!(kind, Kind::Postgres | Kind::Postgres18) {
        std::fs::write(desk.path("load.sql"), mix::pgbench_script(statements)).unwrap();
        return server.pgbench(&["--client=2", "--protocol=prepared", "--file=load.sql", &time]);
    }
    let lua = format!(
        "function thread_init()
           con = sysbench.sql.driver():connect()
           prepared = {{}}
           for i, text in ipairs({{ [[{}]] }}) do
             local statement = con:prepare(text)
             local number = statement:bind_create(sysbench.sql.type.INT)
             statement:bind_param(number)
             prepared[i] = {{ statement, number }}
           end
         end
         function event()
           for _, it in ipairs(prepared) do
             it[2]:set(sysbench.rand.uniform(1, 1000))
             it[1]:execute()
           end
         end",
        statements.join("]], [[")
    );
    std::fs::write(desk.path("load.lua"), lua).unwrap();
    server.sysbench("./load.lua", &["--threads=2", &time])
}

fn assert_shares_agree(kind: Kind, seconds: u32, points: f64) {
    let (desk, server, is_postgres) =
        (Desk::new(), start(kind), matches!(kind, Kind::Postgres | Kind::Postgres18));
    server.sql(&mix::tables(is_postgres));
    server.sql(match is_postgres {
        true => "create extension pg_stat_statements; select pg_stat_statements_reset()",
        false => "truncate performance_schema.events_statements_summary_by_digest",
    });
    let mut load = load(&desk, &server, kind, &mix::statements(is_postgres), seconds);
    if !is_postgres {
        // performance_schema keeps digests only of what is sent as text.
        load.insert(2, "--db-ps-mode=disable".into());
    }
    let report = desk.record_load(&server, &load).report;
    let theirs = server.sql(match is_postgres {
        true => mix::POSTGRES_TIMES,
        false => {
            "select sum_timer_wait, digest_text from performance_schema.events_statements_summary_by_digest"
        }
    });
    let ours = MIX.map(|table| report.statement(&format!("mix_{table}"))["seconds"].as_f64().unwrap());
    mix::assert_shares_within(points, ours, &theirs);
}

#[test]
#[ignore = "needs root and PostgreSQL"]
fn shares_agree_with_pg_stat_statements() {
    assert_shares_agree(Kind::Postgres, 5, 6.0);
}

#[test]
#[ignore = "needs root, MySQL and sysbench"]
fn shares_agree_with_performance_schema() {
    assert_shares_agree(Kind::MySql, 5, 6.0);
}

#[test]
#[ignore = "slow: needs root, PostgreSQL 18, MySQL, MariaDB and sysbench"]
fn over_a_minute_shares_agree_within_two_points_on_each_server() {
    for kind in [Kind::Postgres, Kind::Postgres18, Kind::MariaDb, Kind::MySql] {
        println!("{kind:?}");
        assert_shares_agree(kind, 60, 2.0);
    }
}

/// How often the statement that lost its index comes first. Scanning `rows` costs about a fifth of a transaction.
fn first_after_losing_its_index(kind: Kind, rows: u32, runs: usize) -> usize {
    const TABLES: [&str; 12] =
        ["ash", "beech", "birch", "cedar", "elm", "fir", "larch", "maple", "oak", "pine", "willow", "yew"];
    let (desk, server) = (Desk::new(), start(kind));
    for table in TABLES {
        let numbers = match kind {
            Kind::Postgres => format!("generate_series(1, {rows}) as numbers (seq)"),
            _ => format!("seq_1_to_{rows}"),
        };
        server.sql(&format!("create table {table} as select seq as k, seq as v from {numbers}"));
        server.sql(&format!("create index {table}_k on {table} (k)"));
    }
    let load =
        load(&desk, &server, kind, &TABLES.map(|table| format!("select v from {table} where k = ?")), 4);
    let record = |name: &str| {
        desk.record_load(&server, &load);
        std::fs::rename(desk.path("run.json"), desk.path(name)).unwrap();
    };
    let is_first = |table: &&str| {
        record("before.json");
        server.sql(&format!(
            "drop index {table}_k {}",
            if kind == Kind::Postgres { "".into() } else { format!("on {table}") }
        ));
        record("after.json");
        server.sql(&format!("create index {table}_k on {table} (k)"));
        let diff = desk.json("diff before.json after.json");
        let (first, split) = (&diff["statements"][0], &diff["split"]);
        let loss = 100.0 * (1.0 - split["before"].as_f64().unwrap() / split["after"].as_f64().unwrap());
        println!(
            "{kind:?} without {table}_k lost {loss:.0}%: {} has {:.2} of it",
            first["text"],
            first["share"].as_f64().unwrap()
        );
        first["text"] == format!("SELECT v FROM {table} WHERE k = ?")
            && first["after"].as_f64() > first["before"].as_f64()
    };
    TABLES.into_iter().take(runs).filter(is_first).count()
}

#[test]
#[ignore = "needs root and PostgreSQL"]
fn the_statement_that_lost_its_index_is_first() {
    assert_eq!(first_after_losing_its_index(Kind::Postgres, 6000, 1), 1);
}

#[test]
#[ignore = "slow: needs root, PostgreSQL, MariaDB and sysbench"]
fn the_statement_that_lost_its_index_is_first_in_19_runs_of_20() {
    let runs = [(Kind::Postgres, 2500), (Kind::MariaDb, 1000)];
    assert!(
        runs.map(|(kind, rows)| first_after_losing_its_index(kind, rows, 10)).iter().sum::<usize>() >= 19
    );
}

#[test]
#[ignore = "needs root, MariaDB and sysbench"]
fn a_thread_pools_prepared_statements_and_procedures_are_named_and_no_literal_is_stored() {
    let (desk, server) = (Desk::new(), Server::mariadb(&["--thread-handling=pool-of-threads", "--log-bin"]));
    server.sql("create table people as select seq as id, 'x' as name from seq_1_to_20000");
    server.sql(
        "create procedure find(n int) select count(*) into @n from people where name = 'hunter2' or id = n",
    );
    let statements = [
        "call find(?)",
        "select max(id) /* hunter2 */ from people where name <> 'hunter2' and id + 7654321 > ?",
    ];
    let load = load(&desk, &server, Kind::MariaDb, &statements.map(String::from), 2);
    let report = desk.record_load(&server, &load).report;
    for text in
        ["FROM people WHERE name = ? OR id = ", "SELECT max(id) FROM people WHERE name <> ? AND id + ? > ?"]
    {
        let statement = report.statement(text);
        assert!(statement["load"] == true && statement["classes"]["cpu"].as_f64() > Some(0.1), "{statement}");
    }
    let file = std::fs::read_to_string(desk.path("run.json")).unwrap();
    assert!(!file.contains("hunter2") && !file.contains("+ 7654321"));

    let report = desk.record(&format!("--no-statements --pid {}", server.pid()), &load).report;
    assert_eq!(report.0["collectors"]["statements"]["status"], "disabled");
    assert!(!std::fs::read_to_string(desk.path("run.json")).unwrap().contains("FROM people"));
}

#[test]
#[ignore = "needs root and PostgreSQL"]
fn commits_are_told_apart_by_their_transactions_and_files_by_their_tables() {
    let (desk, server) = (Desk::new(), Server::postgres(&["--shared_buffers=1MB"]));
    server.sql("create table orders (n int); create unlogged table visits (n int)");
    server.sql(
        "create table archive as select n, repeat('x', 500) from generate_series(1, 40000) as n; checkpoint",
    );
    let file = server.sql("select pg_relation_filepath('archive')");
    let script =
        "begin;\ninsert into orders values (1);\ncommit;\nbegin;\ninsert into visits values (1);\ncommit;\n";
    std::fs::write(desk.path("load.sql"), script).unwrap();
    let recorder = desk
        .start(&format!("--exact --pid {}", server.pid()), &server.pgbench(&["--file=load.sql", "--time=3"]));
    let uncache = format!("dd if={}/data/{file} iflag=nocache count=0", server.directory().display());
    desk.wait_for_ticks("run.json", 1);
    desk.shell(&uncache).succeeds();
    server.sql("select count(*) from archive");
    let report = desk.finish(recorder).report;
    // Only the table that is logged makes its commit wait for the disk.
    let ends = &report.statement("COMMIT")["ends"];
    assert!(
        ends[0]["after"] == "INSERT INTO orders VALUES (...)" && ends[0]["share"].as_f64() > Some(0.6),
        "{ends}"
    );
    let files = &report.0["files"];
    assert!(
        sum_of(files, |row| row["table"] == "archive" && file.ends_with(row["file"].as_str().unwrap())) > 0.0,
        "{files}"
    );
}

#[test]
#[ignore = "needs root, Redis and Valkey"]
fn redis_and_valkey_go_by_command_and_store_no_argument() {
    for server in [Server::redis(&[]), Server::stripped(Kind::Valkey, &[])] {
        let desk = Desk::new();
        server.sql(&format!("rpush hunter2 {}", "element ".repeat(2000)));
        let load = server.redis_benchmark(&["-n", "100000000", "-c", "4", "lrange", "hunter2", "0", "-1"]);
        let recorder = desk.start(&format!("--duration 3s --pid {}", server.pid()), &load);
        desk.wait_for_ticks("run.json", 1);
        // Empty comments stand for spaces, at which the command would be split.
        server.sql("eval for--[[]]i=1,3e7--[[]]do--[[]]end 0");
        let report = desk.finish(recorder).report;
        assert_eq!([&report.statement("LRANGE")["load"], &report.statement("EVAL")["load"]], [true, false]);
        // The load waits for every command, whoever sends it.
        let in_budget = report.0["budget"]["statements"].as_array().unwrap();
        assert!(in_budget.iter().any(|it| it["text"] == "EVAL" && it["load"] == false), "{in_budget:?}");
        assert!(!std::fs::read_to_string(desk.path("run.json")).unwrap().contains("hunter2"));
    }
}
