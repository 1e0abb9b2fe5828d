//! Loads that switch so often that they are traced for only a part of the time.

use crate::fixture::*;
use hostprof_testbed::servers::Server;

#[test]
#[ignore = "needs root and gcc"]
fn slices_keep_the_totals_and_find_each_stall_with_its_stacks() {
    let desk = Desk::new();
    desk.compile("stalls", "");
    let run = desk.record("", &["./stalls", "5"]);
    let report = &run.report;
    assert!(report.number("/traced_share") < 0.6, "{}", report.0["traced_share"]);
    assert!(report.number("/thread_seconds_error/runqueue") > 0.0 && run.total("hostprof.kernel_cpu") > 0.0);
    assert_within(10.0, report.class("cpu"), run.printed("cpu"), "CPU seconds");
    assert_within(4.0, report.all_classes(), run.printed("lifetimes"), "thread seconds");
    for (gate, least) in [("long_gate", 0.8), ("brief_gate", 0.15)] {
        let function = format!("pass_{gate}");
        let waited = report.seconds(|wait| wait.class == "lock" && wait.passes(&function));
        // A slice that happens on the start of a stall stands for a quarter of a second.
        let (planted, most) = (run.printed(gate), run.printed(gate) + 1.5);
        assert!(
            (least * planted..most).contains(&waited),
            "{waited} of {planted} s: {}",
            report.longest_waits()
        );
        let lock = list_item(&report.0["locks"], |lock| lock["waiters"].to_string().contains(&function));
        assert!(lock["releasers"].to_string().contains("hold_shut"), "{lock}");
    }
}

fn list_item(list: &serde_json::Value, test: impl Fn(&serde_json::Value) -> bool) -> &serde_json::Value {
    list.as_array().unwrap().iter().find(|item| test(item)).unwrap()
}

#[test]
#[ignore = "needs root and PostgreSQL"]
fn slices_agree_with_an_exact_recording_of_the_same_seconds() {
    let (desk, server) = (Desk::new(), Server::postgres(&["--synchronous_commit=off"]));
    server.pgbench_prepare(1);
    let load = server.pgbench(&["--client=4", "--time=60"]);
    let _load = desk.spawn(desk.command(&load[0]).args(&load[1..]));
    let record = |name, options| {
        let pid = server.pid();
        desk.shell(&format!(
            "hostprof record --pid {pid} --duration 5s -o {name}.json --socket {name}.sock {options}"
        ))
    };
    for recorder in [record("sliced", ""), record("exact", "--exact --frequency 19")] {
        recorder.succeeds();
    }
    let [sliced, exact] = ["sliced.json", "exact.json"].map(|name| desk.report(name));
    assert!(exact.number("/traced_share") == 1.0 && sliced.number("/traced_share") < 1.0);
    for class in ["cpu", "runqueue", "lock", "idle"] {
        let error = sliced.number(&format!("/thread_seconds_error/{class}"));
        let miss = (sliced.class(class) - exact.class(class)).abs();
        assert!(
            miss < 0.03 * exact.all_classes() + 3.0 * error,
            "{class}: {miss} s, with an error of {error}"
        );
    }
    let on_rows = |report: &Report| report.lock("Lock:transactionid")["seconds"].as_f64().unwrap();
    assert_within(50.0, on_rows(&sliced), on_rows(&exact), "waits for rows");
    let samples = |name| -> f64 {
        let recording = desk.recording(name);
        recording.threads.iter().flat_map(|tick| tick.cpu_stacks.0).map(|[_, samples]| samples as f64).sum()
    };
    assert_within(50.0, samples("exact.json"), 19.0 * exact.class("cpu"), "samples at 19 Hz");
    // A target counts as busy from half a CPU.
    let expected = 200.0 * (2.0 * sliced.class("cpu")).min(5.0);
    assert!(samples("sliced.json") > 0.7 * expected, "{} samples", samples("sliced.json"));
}
