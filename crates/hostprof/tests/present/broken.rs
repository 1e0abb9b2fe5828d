//! A run that did not finish soundly never passes, and one that did is never called broken.

use crate::made::{Desk, Made, assert_near, assert_says, noisy};
use hostprof_recording::EndReason;
use serde_json::Value;

#[track_caller]
fn assert_broken(diff: &Value, side: &str, kind: &str) {
    let found = [
        &diff["verdict"],
        &diff["regression"]["ground"],
        &diff["broken"][0]["side"],
        &diff["broken"][0]["kind"],
    ];
    assert_eq!(found, ["broken", "broken", side, kind], "{}", diff["broken"]);
    assert_eq!(diff["regression"]["failed"], true);
}

#[track_caller]
fn assert_sound(diff: &Value) {
    assert_eq!(diff["broken"], serde_json::json!([]));
    assert_eq!(diff["regression"]["failed"], false, "{}", diff["regression"]);
}

fn steady(seed: u64, seconds: usize) -> Made {
    Made::of(&noisy(seed, 1000.0, seconds))
}

#[test]
fn recorded_failures_are_said_in_every_format_and_on_either_side() {
    for (name, kind, says) in [
        ("mariadb-killed", "load_failed", "broke off at 6 s"),
        ("load-fails", "load_failed", "the load command failed at 4 s"),
        ("load-hangs", "reports_stopped", "stopped reporting at 4 s"),
        ("target-exits", "target_exited", "the target exited during the run"),
    ] {
        let [sound, broken] = ["before", "after"].map(|side| format!("{name}.{side}.json.gz"));
        let desk = Desk::with_data("recordings", &[&sound, &broken]);
        let diff = desk.gated(&format!("{sound} {broken}"));
        assert_broken(&diff, "after", kind);
        assert_eq!(diff["broken"].as_array().unwrap().len(), 1);
        assert_broken(&desk.gated(&format!("{broken} {sound}")), "before", kind);
        assert_sound(&desk.gated(&format!("{sound} {sound}")));
        for command in
            [format!("diff {sound} {broken}"), format!("table {sound} {broken}"), format!("report {broken}")]
        {
            for format in ["text", "markdown", "html", "json"] {
                assert_says(&desk.words(&format!("{command} --format {format}")), says);
            }
        }
        let text = desk.words(&format!("diff {sound} {broken}"));
        assert!(text.contains(": broken") && !text.contains("% same") && !text.contains("] same"), "{text}");
    }
}

#[test]
fn a_run_that_ends_dead_is_broken_unless_the_range_ends_sooner() {
    let desk = Desk::with_data("logs", &["steady.log", "dead-at-end.log"]);
    let diff = desk.gated("steady.log dead-at-end.log");
    assert_broken(&diff, "after", "work_stopped");
    assert_near(&diff["broken"][0]["dead_s"], 30.0, 0.1);
    assert_sound(&desk.gated("steady.log dead-at-end.log --to 30s"));
}

#[test]
fn a_suite_that_crashes_or_lacks_a_test_is_broken() {
    let desk = Desk::with_data("logs", &["suite.log", "suite-crashes.log"]);
    let diff = desk.gated("suite.log suite-crashes.log");
    assert_broken(&diff, "after", "never_started");
    assert_eq!([0, 1, 2].map(|pair| &diff["pairs"][pair]["verdict"]), ["same", "same", "broken"]);
    assert_broken(&desk.gated("suite-crashes.log suite.log"), "before", "never_started");
    let table = desk.words("table --before suite.log --after suite-crashes.log");
    assert_says(&table, "the test threads=256 is missing");

    let suite = |tests: &[&str]| {
        tests.iter().fold(Made::default(), |made, test| made.run(&[("test", test)], &noisy(1, 1000.0, 30)))
    };
    desk.save("all", suite(&["read", "write", "scan"]))
        .save("two", suite(&["read", "scan"]))
        .save("one", suite(&["read"]));
    assert_broken(&desk.gated("all two"), "after", "test_missing");
    assert_broken(&desk.gated("all one"), "after", "test_missing");
    assert_says(&desk.words("table --before all --after one"), "the test test=scan is missing");
    assert_sound(&desk.gated("two all"));
}

#[test]
fn one_broken_run_among_several_fails_the_gate() {
    let desk = Desk::new();
    for (seed, name) in (0..).zip(["a", "b", "x", "y"]) {
        desk.save(name, steady(seed, 60));
    }
    desk.save("z", steady(5, 20).failing());
    assert_sound(&desk.gated("--before a b --after x y"));
    assert_broken(&desk.gated("--before a b --after x z y"), "after", "load_failed");
    // So short that it could be taken for a warm-up.
    desk.save("repeats", steady(1, 60).run(&[], &noisy(2, 1000.0, 5)).failing());
    assert_broken(&desk.gated("a repeats"), "after", "load_failed");
    assert_sound(&desk.gated("a repeats --run 1"));
}

#[test]
fn a_load_that_the_user_ended_is_not_broken() {
    let desk = Desk::new();
    desk.save("a", steady(1, 60).recorded(60, EndReason::CommandEnded));
    for reason in [EndReason::DurationPassed, EndReason::Interrupted] {
        desk.save("b", steady(2, 20).still_running().recorded(21, reason));
        assert_sound(&desk.gated("a b"));
        desk.save("b", steady(2, 20).still_running().recorded(60, reason));
        assert_broken(&desk.gated("a b"), "after", "reports_stopped");
    }
    // The server was shut down after the load had finished.
    desk.save("b", steady(2, 60).recorded(70, EndReason::TargetExited));
    assert_sound(&desk.gated("a b"));
}

#[test]
fn reports_that_stop_for_much_of_a_run_break_it_and_one_missed_report_does_not() {
    let desk = Desk::new();
    let with_hole = |hole_us: i64| {
        steady(2, 60).with_windows(|window| {
            let delay_us = if window.start_us >= 30_000_000 { hole_us } else { 0 };
            (window.start_us, window.end_us) = (window.start_us + delay_us, window.end_us + delay_us);
        })
    };
    desk.save("a", steady(1, 60)).save("long", with_hole(20_000_000)).save("short", with_hole(1_000_000));
    assert_broken(&desk.gated("a long"), "after", "reports_stopped");
    assert_sound(&desk.gated("a short"));
}

#[test]
fn a_load_that_fails_before_any_report_is_broken() {
    let desk = Desk::new();
    desk.save("a", steady(1, 60).recorded(60, EndReason::CommandEnded));
    desk.save("b", Made::default().recorded(2, EndReason::CommandFailed));
    assert_broken(&desk.gated("a b"), "after", "load_failed");
    assert_says(&desk.words("table a b"), "b is broken: the load command failed");
    desk.save("repeats", steady(1, 60).run(&[("threads", "256")], &[]).failing());
    assert_broken(&desk.gated("a repeats"), "after", "never_started");
    // A job that fails early is not faster.
    desk.save("job", Made::default().recorded(30, EndReason::CommandEnded));
    assert_broken(&desk.gated("job b"), "after", "load_failed");
}

#[test]
fn a_load_that_needs_a_restart_is_broken_unless_both_do() {
    let desk = Desk::new();
    let restarted = |seed| steady(seed, 30).failing().run(&[], &noisy(seed, 1000.0, 30));
    desk.save("a", steady(1, 60)).save("b", restarted(2)).save("c", restarted(3));
    assert_broken(&desk.gated("a b"), "after", "restarted");
    assert_sound(&desk.gated("b c"));
}

#[test]
fn a_log_that_stops_short_is_broken_but_a_quicker_job_is_not() {
    let pgbench = |seconds: usize, tps: u32| -> String {
        (1..=seconds)
            .map(|at| format!("progress: {at}.0 s, {tps}.0 tps, lat 1.000 ms stddev 0.100, 0 failed\n"))
            .collect()
    };
    let desk = Desk::new();
    desk.write("whole", &pgbench(60, 1000))
        .write("cut", &pgbench(20, 1000))
        .write("quick", &pgbench(20, 3000));
    assert_broken(&desk.gated("whole cut"), "after", "cut_short");
    assert_sound(&desk.gated("whole cut --to 20s"));
    assert_sound(&desk.gated("whole quick"));
    assert_sound(&desk.write("shorter", &pgbench(40, 1000)).gated("whole shorter"));
}
