//! The answer that comes first, on recordings of real servers with a known fault.

use crate::activities::pair;
use crate::made::{Desk, assert_near, assert_says};
use serde_json::Value;

fn diff(name: &str) -> Value {
    let (desk, files) = pair(name);
    desk.json(&format!("diff {files}"))
}

#[track_caller]
fn answer(json: &Value) -> &str {
    let answer = json["answer"].as_str().unwrap();
    assert!(
        answer.chars().count() <= 400 && answer.matches(". ").count() < 3 && answer.ends_with('.'),
        "{answer}"
    );
    answer
}

/// The parts are divided by `|`.
#[track_caller]
fn assert_answers(cases: &[(&str, &str, &str)]) {
    for (name, cause, parts) in cases {
        let diff = diff(name);
        assert_eq!(diff["causes"][0]["cause"], *cause, "{name}");
        parts.split('|').for_each(|part| assert_says(answer(&diff), part));
    }
}

#[test]
fn cpu_work_is_named_with_its_setting_or_the_loads_option() {
    assert_answers(&[
        ("pg-missing-index", "cpu", "full table scans|No statements were recorded"),
        ("pg-simple-protocol", "cpu", "parsing and planning|42%|-M went from prepared to simple"),
        ("pg-connect", "cpu", "connecting|-C"),
        ("mariadb-reconnect", "cpu", "connecting"),
        ("mysql-sort", "cpu", "merge passes|sort_buffer_size went from 256 KiB to 32 KiB"),
        ("mysql-tls", "cpu", "TLS|--mysql-ssl"),
        ("mariadb-to-mysql", "cpu", "collation|MariaDB|9.6.0|collation_server"),
        ("mariadb-pinned", "cpu", "waiting for a CPU|cpu_affinity went from 0-1 to 0"),
    ]);
}

#[test]
fn waits_are_named_for_what_they_are() {
    assert_answers(&[
        ("mariadb-hot-rows", "lock", "row locks|--rand-type"),
        ("mysql-redo", "lock", "space in the redo log|innodb_redo_log_capacity"),
        ("mariadb-redo", "cpu", "redo log space|innodb_log_file_size"),
        ("mariadb-dump", "neighbour", "mariadb-dump"),
        ("mariadb-table-lock-sleeping", "lock", "metadata lock"),
    ]);
}

#[test]
fn time_outside_the_server_is_not_left_to_the_client() {
    assert_answers(&[
        ("pg-serializable", "retries", "retries"),
        ("pg-pooler", "pool", "16 clients queue in pgbouncer for 1 backend connection."),
        ("redis-bgsave", "cpu", "the fork and the background save"),
        ("pg-standby", "network", "standby|Record the replica too"),
        ("pg-table-lock", "lock", "table lock"),
    ]);
    assert!(diff("pg-table-lock")["causes"][0]["share"].as_f64() > Some(0.9));
}

#[test]
fn two_causes_at_once_each_have_a_share_and_a_setting() {
    let parts =
        "% of the added time goes to logging statements|% to fsyncs of the binlog|slow_query_log|sync_binlog";
    assert_answers(&[("mariadb-slow-log", "cpu", parts)]);
}

#[test]
fn a_wait_for_a_replica_is_followed_there() {
    let files = ["before", "after"]
        .map(|side| ["", "-replica"].map(|host| format!("mariadb-semisync{host}.{side}.json.gz")));
    let desk = Desk::with_data("recordings", &Vec::from_iter(files.iter().flatten().map(String::as_str)));
    let [[primary_before, replica_before], [primary_after, replica_after]] = &files;
    let diff = desk.json(&format!(
        "diff --before {replica_before} {primary_before} --after {primary_after} {replica_after}"
    ));
    ["On the replica", "fsyncs of relay.*", "sync_relay_log"]
        .iter()
        .for_each(|part| assert_says(answer(&diff), part));
    assert_eq!(diff["companions"][0]["causes"][0]["cause"], "fsync");
    assert_eq!(diff["throughput"], self::diff("mariadb-semisync")["throughput"]);
    assert!(diff["after"]["runs"][1].is_null());
}

#[test]
fn no_change_names_nothing_and_a_broken_run_says_so_first() {
    let unchanged = diff("pg-sleeping-session");
    assert_says(answer(&unchanged), "Nothing changed");
    assert!(!answer(&unchanged).contains("goes to"));
    assert!(answer(&diff("mariadb-killed")).starts_with("After (mariadb-killed.after.json.gz) is broken"));
}

#[test]
fn a_log_says_what_to_record() {
    let desk = Desk::with_data("logs", &["steady.log", "cliff.log"]);
    assert_says(answer(&desk.json("diff steady.log cliff.log")), "run the load under `hostprof record`");
    assert_says(answer(&desk.json("report cliff.log")), "run the load under `hostprof record`");
}

#[test]
fn a_report_and_its_dips_have_answers_and_every_format_opens_with_one() {
    let (desk, files) = pair("mariadb-outage");
    let report = desk.json("report mariadb-outage.after.json.gz");
    assert_says(answer(&report), "dips lose 11% of the work");
    assert_says(answer(&desk.json("report mariadb-outage.before.json.gz")), "each transaction takes");
    assert_says(answer(&report["dips"][0]), "metadata lock");
    for format in ["text", "markdown", "json", "html"] {
        let page = desk.words(&format!("diff {files} --format {format}"));
        let place = |part| page.find(part).unwrap_or_else(|| panic!("no {part} in {format}"));
        assert!(place("of its work in dips, against 0% before") < place("steadiness"), "{format}");
    }
}

#[test]
fn work_and_queueing_are_kept_apart_and_cpu_time_has_its_own_verdict() {
    let (desk, files) = pair("mariadb-hot-rows");
    let text = desk.text(&format!("diff {files}"));
    let row = |name: &str| text.lines().find(|line| line.trim_start().starts_with(name)).unwrap();
    assert!(row("cpu queue").contains('−') && !row("cpu queue").contains('%'), "{text}");
    let shares = row("lock  ").split(' ').filter_map(|word| word.strip_suffix('%')?.parse::<f64>().ok());
    assert!(matches!(Vec::from_iter(shares)[..], [50.0..=100.0]), "{text}");

    let diff = diff("mysql-sort");
    let (cpu, [before, after]) = (
        &diff["cpu_per_op"],
        ["before", "after"].map(|side| {
            let figures =
                diff["host"].as_array().unwrap().iter().flat_map(|it| it["figures"].as_array().unwrap());
            figures.map(|it| &it[side]).find(|it| it["key"] == "target.cpu").unwrap()["per_op"]
                .as_f64()
                .unwrap()
                / 1e6
        }),
    );
    assert_near(&cpu["before"], before, before / 100.0);
    assert_near(&cpu["after"], after, after / 100.0);
    assert!(cpu["verdict"] == "slower" && cpu["interval"][0].as_f64() > Some(0.1), "{cpu}");
}

#[test]
fn a_statements_evidence_under_cpu_leaves_out_the_queue() {
    let folder = "../../../../examples/scenarios/recordings/missing-index";
    let diff = Desk::with_data(folder, &["before.json.gz", "after.json.gz"])
        .json("diff before.json.gz after.json.gz");
    let (cpu, statement) = (&diff["causes"][0], &diff["statements"][0]);
    let evidence = cpu["evidence"][0].as_str().unwrap();
    let (work_us, text) = evidence.strip_prefix('+').unwrap().split_once(" µs in ").unwrap();
    assert_eq!(text, statement["text"]);
    let (work, with_queue) =
        (work_us.parse::<f64>().unwrap() / 1e6, statement["causes"]["cpu"].as_f64().unwrap());
    let row = cpu["change"].as_f64().unwrap() - cpu["queueing"].as_f64().unwrap();
    assert!(work < 0.8 * with_queue && (0.5..1.5).contains(&(work / row)), "{work} {with_queue} {row}");
}

#[test]
fn no_statement_is_shown_with_more_than_the_whole_change() {
    let folder = "../../../../examples/scenarios/recordings/query-cache";
    let desk = Desk::with_data(folder, &["before.json.gz", "after.json.gz"]);
    let statement = &desk.json("diff before.json.gz after.json.gz")["statements"][0];
    assert!(statement["share"].as_f64() > Some(1.05), "{statement}");
    assert_near(&statement["share_of_growth"], 1.0, 0.01);
    let text = desk.text("diff before.json.gz after.json.gz");
    assert!(text.lines().any(|line| line.contains(" 100% ") && line.contains("SELECT c FROM")), "{text}");
}
