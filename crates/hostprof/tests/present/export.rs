//! Exports, read back by the tools that they are for.

use crate::browser::Browser;
use crate::html::{open, show_charts};
use crate::made::{Desk, Made, assert_near, assert_says};
use crate::traced::{SHOWN, server};
use hostprof_testbed::servers::Server;
use std::process::Command;

fn stdout_of(command: &mut Command) -> String {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{output:?}");
    String::from_utf8(output.stdout).unwrap()
}

#[test]
fn folded_stacks_are_microseconds_of_a_range() {
    let desk = Desk::new();
    desk.save("a", server(1000.0, 30, Some(20)));
    assert_eq!(desk.text("export a --format folded --stacks cpu"), "main;parse_query 29000000\n");
    let (folded, odd) = (desk.text("export a --format folded --from 20 --to 22"), SHOWN.replace(';', ":"));
    assert_eq!(
        Vec::from_iter(folded.lines()),
        [
            "cpu;main;parse_query 1000000",
            &format!("lock;{odd};main;{odd};pthread_mutex_lock 3000000"),
            "lock;checkpoint_stall;main;checkpoint_stall;pthread_mutex_lock 4000000",
        ]
    );
}

#[test]
#[ignore = "needs Go"]
fn go_tool_pprof_reads_a_profile() {
    let desk = Desk::new();
    desk.save("a", server(1000.0, 30, Some(20))).text("export a --from 10 -o a.pb.gz");
    // Debian's Go has pprof ready built, where newer ones compile it on first use.
    let go = Some("/usr/lib/go/bin/go").filter(|path| std::fs::exists(path).unwrap()).unwrap_or("go");
    let pprof = |options: &[&str]| {
        let mut command = Command::new(go);
        command.env_remove("GOROOT").args(["tool", "pprof"]).args(options).arg(desk.0.path().join("a.pb.gz"));
        stdout_of(&mut command).split_whitespace().collect::<Vec<_>>().join(" ")
    };
    let top = pprof(&["-top"]);
    for part in ["Duration: 20s, Total samples = 80s", "19s 23.75% parse_query", "4s 5.00% checkpoint_stall"]
    {
        assert_says(&top, part);
    }
    assert_says(&pprof(&["-top", "-tagfocus=class=lock"]), "accounting for 61s");
    assert_says(&pprof(&["-top", "-sample_index=waits"]), "of 1904 total");
    assert_says(&pprof(&["-raw"]), SHOWN);
}

#[test]
#[ignore = "needs Python"]
fn python_reads_csv_whose_text_is_no_formula() {
    let desk = Desk::new();
    desk.save("a", server(1000.0, 30, Some(20))).text("export a --from 3 --to 21 -o a.csv");
    let script = "import csv, json; print(json.dumps(list(csv.DictReader(open('a.csv'), strict=True))))";
    let rows = stdout_of(Command::new("python3").args(["-c", script]).current_dir(desk.0.path()));
    let rows: Vec<serde_json::Value> = serde_json::from_str(&rows).unwrap();
    let keys = ["start_s", "throughput", "thread_seconds.lock", "latency_mean_ms", "marks", "label.build"];
    let quoted = format!("'{SHOWN}");
    assert_eq!(rows.len(), 18);
    assert_eq!(keys.map(|key| &rows[0][key]), ["3", "999", "3", "", &quoted, "***"]);
    assert_eq!(keys.map(|key| &rows[17][key]), ["20", "0", "4", "", "", "***"]);
}

#[test]
fn a_log_has_windows_but_no_stacks() {
    let desk = Desk::new();
    desk.save("log", Made::of(&[5.0, 7.0]));
    assert_says(&desk.text("export log"), "\n,1,2,1,7,");
    assert_says(&desk.error("export log --format folded"), "holds no stacks");
    assert_says(&desk.error("export log --stacks cpu"), "CSV has no stacks");
    assert_says(&desk.error("export log --from 5"), "holds nothing from 5 s");
    assert_says(&desk.error("export log -o log"), "one of the inputs");
    assert_says(&desk.error("export log -o page.html"), "--format");
}

#[test]
#[ignore = "needs root, PostgreSQL, Chromium, chromedriver and curl"]
fn a_real_run_loads_into_postgresql_and_every_chart_draws() {
    let (desk, server) = (Desk::new(), Server::postgres(&[]));
    server.pgbench_prepare(1);
    let mut record = desk.command(&format!("record -o a --socket feed.socket --pid {} --", server.pid()));
    stdout_of(record.args(server.pgbench(&["--client=4", "--time=4"])));
    let (report, csv) = (desk.json("report a"), desk.text("export a"));

    let columns = csv.lines().next().unwrap().split(',').map(|name| {
        let kind = match name {
            "time" => "timestamptz",
            "marks" => "text",
            _ => "float8",
        };
        format!("\"{name}\" {kind}")
    });
    let path = server.directory().join("a.csv");
    std::fs::write(&path, &csv).unwrap();
    server.sql(&format!("CREATE TABLE run ({})", Vec::from_iter(columns).join(", ")));
    server.sql(&format!("COPY run FROM '{}' CSV HEADER", path.display()));
    let select = |what: &str| server.sql(&format!("SELECT {what} FROM run")).trim().parse::<f64>().unwrap();
    assert_near(&report["thread_seconds"]["lock"], select("sum(\"thread_seconds.lock\")"), 1e-3);
    assert_near(&report["started_unix_us"], select("extract(epoch FROM min(time))") * 1e6, 2.0);

    let browser = Browser::start();
    open(&browser, &desk, "report a");
    show_charts(&browser);
    browser.value("$$('details').forEach((it) => { it.open = true; })");
    browser.wait_for("$$('figure').every((it) => it.querySelector('canvas') || it.scrollIntoView())");
    assert_says(&browser.text("#flames .frames"), "PostgresMain");
    assert!(browser.value("$$('#locks svg rect').length").as_u64() > Some(0));
    browser.assert_quiet();
}
