//! The kinds of lock on Debian's MariaDB, which has no symbol for any function of InnoDB.

use crate::fixture::*;
use hostprof_testbed::servers::Server;

/// The seconds of a lock, which must be of this kind. 0 if nothing waited for it.
fn seconds(report: &Report, name: &str, kind: &str) -> f64 {
    sum_of(&report.0["locks"], |lock| {
        assert!(lock["name"] != name || lock["kind"] == kind, "{name} is of the kind {}", lock["kind"]);
        lock["name"] == name
    })
}

fn status(server: &Server, name: &str) -> f64 {
    server.sql(&format!("show global status like '{name}'")).split_once('\t').unwrap().1.parse().unwrap()
}

/// Records a statement that each of 8 sessions repeats. `$` stands for the session's number.
fn repeat(desk: &Desk, server: &Server, statement: &str) -> Report {
    let script = desk.path("load.lua");
    let statement = statement.replace('$', "\" .. sysbench.tid .. \"");
    let text = format!(
        "function thread_init() c = sysbench.sql.driver():connect() end function event() c:query(\"{statement}\") end"
    );
    std::fs::write(&script, text).unwrap();
    desk.record_load(server, &server.sysbench(script.to_str().unwrap(), &["--threads=8", "--time=3"])).report
}

#[test]
#[ignore = "needs root, MariaDB and sysbench"]
fn row_locks_take_the_time_that_innodb_counts_and_table_locks_go_apart() {
    let (desk, server) = (Desk::new(), Server::mariadb(&[]));
    server.sql("create table r (id int primary key, n int); insert into r values (1, 0)");
    server.sql("create table m (n int) engine = MyISAM; insert into m values (0)");
    let rows = repeat(&desk, &server, "update r set n = n + 1 + sleep(0.02) where id = 1");
    let counted = status(&server, "Innodb_row_lock_time") / 1000.0;
    assert_within(15.0, seconds(&rows, "row lock", "row"), counted, "row lock");
    assert_eq!(seconds(&rows, "table lock", "table"), 0.0);

    let tables = repeat(&desk, &server, "update m set n = n + 1 + sleep(0.02)");
    assert!(status(&server, "Table_locks_waited") > 0.0);
    assert!(
        seconds(&tables, "table lock", "table") > 0.9 * tables.class("lock"),
        "{}",
        tables.longest_waits()
    );
    assert_eq!(seconds(&tables, "row lock", "row"), 0.0);
}

#[test]
#[ignore = "needs root, MariaDB and sysbench"]
fn redo_waits_and_latches_are_not_taken_for_row_locks() {
    let (desk, server) = (Desk::new(), Server::mariadb(&["--innodb-log-file-size=4M"]));
    server.sql("create table t (id int primary key, k int, c char(200), key (k))");
    server.sql("insert into t select seq, seq, '' from seq_0_to_20000");
    let commits = repeat(&desk, &server, "update t set k = k + 1 where id = 2500 * $");
    let waited = seconds(&commits, "redo group commit", "log");
    assert!(waited > 0.3 * commits.class("lock"), "{}", commits.longest_waits());

    // Each statement writes a tenth of the log, and no two touch one row.
    server.sql("set global innodb_flush_log_at_trx_commit = 0");
    let large = "update t set k = k + 1, c = repeat(char(65 + rand() * 20), 200) where id between 2500 * $ and 2500 * $ + 1000";
    let full = repeat(&desk, &server, large);
    assert!(seconds(&full, "redo log space", "log") > 0.1 * full.class("lock"), "{}", full.longest_waits());
    assert!(seconds(&full, "page or index latch", "latch") > 0.0, "{}", full.longest_waits());

    assert_eq!(status(&server, "Innodb_row_lock_waits"), 0.0);
    assert_eq!([commits, full].map(|report| seconds(&report, "row lock", "row")), [0.0; 2]);
}
