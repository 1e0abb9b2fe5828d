//! Programs without frame pointers that wait in known ways, and measure it themselves.

use crate::fixture::*;
use hostprof_recording::Histogram;

#[test]
#[ignore = "needs root and gcc"]
fn each_lock_has_its_own_time_name_and_stacks_in_every_run() {
    let desk = Desk::new();
    desk.compile("locks", "");
    let mut names_by_run = Vec::new();
    for _ in 0..2 {
        let run = desk.record("--exact", &["./locks", "3"]);
        let report = &run.report;
        for (name, waiter, releaser) in [
            ("short_lock", "take_short", "release_short"),
            ("long_lock", "take_long", "release_long"),
            ("table_rwlock", "take_to_", "release_to_read"),
            ("turn_semaphore", "take_semaphore", "release_semaphore"),
            ("latch_is_free", "take_latch", "release_latch"),
            ("take_first_on_heap", "take_first_on_heap", "release_first_on_heap"),
            ("take_second_on_heap", "take_second_on_heap", "release_second_on_heap"),
        ] {
            let lock = report.lock(name);
            let figure = |key: &str| lock[key].as_f64().unwrap();
            assert_eq!(lock["class"], "lock");
            assert_within(5.0, figure("seconds"), run.printed(&format!("{name} seconds")), name);
            // Until the first stack there is unwound, the two on the heap share a count and their releasers.
            let slack = if name.ends_with("on_heap") { 30.0 } else { 5.0 };
            if name != "take_second_on_heap" {
                assert_within(slack, figure("count"), run.printed(&format!("{name} waits")), name);
            }
            for (side, function) in [("waiters", waiter), ("releasers", releaser)] {
                let is_right = |row: &serde_json::Value| {
                    let stack = row["stack"].to_string();
                    stack.contains(function) && stack.contains("take_turns") && !stack.contains("[unknown]")
                };
                assert_within(
                    slack,
                    sum_of(&lock[side], is_right),
                    figure("seconds"),
                    &format!("{name} {side}"),
                );
            }
        }
        // A waiter comes back a quarter of the way through the other's turn.
        for (name, hold_s) in [("long_lock", 0.4), ("table_rwlock", 0.009)] {
            let latency: Histogram = serde_json::from_value(report.lock(name)["latency"].clone()).unwrap();
            assert_within(25.0, latency.quantile(0.5).unwrap() / 1e9, 0.75 * hold_s, "median wait");
        }
        let has_no_work = |wait: &Wait| wait.passes("idle_on_condvar") || wait.passes("idle_on_semaphore");
        assert!(report.seconds(|wait| has_no_work(wait) && wait.class == "idle") > 5.9);
        assert!(report.number("/complete_lock_stacks") > 0.99 && report.class("allocator") < 0.05);
        let waits = report.waits(|wait| wait.class == "lock" && wait.seconds > 0.2);
        names_by_run.push(std::collections::BTreeSet::from_iter(waits.into_iter().map(|wait| wait.lock)));
    }
    assert_eq!(names_by_run[0], names_by_run[1]);
}

#[test]
#[ignore = "needs root and gcc"]
fn a_stripped_function_is_an_offset_and_not_its_neighbour() {
    let desk = Desk::new();
    desk.compile("locks", "-fno-toplevel-reorder -Wl,--build-id");
    let address = desk.shell("nm locks | grep ' take_first_on_heap$'").succeeds().stdout;
    desk.shell("mkdir debug; cp locks debug; strip -N take_first_on_heap locks").succeeds();
    let run = desk.record("--exact", &["./locks", "1"]);
    let offset = format!("locks+0x{}", address[..16].trim_start_matches('0'));
    let waited = run.printed("take_first_on_heap seconds");
    assert_within(
        15.0,
        run.report.seconds(|wait| wait.class == "lock" && wait.passes(&offset)),
        waited,
        &offset,
    );

    desk.shell("hostprof symbolize run.json --debug-dir debug").succeeds();
    let named = desk.report("run.json").lock("take_first_on_heap")["seconds"].as_f64().unwrap();
    assert_within(15.0, named, waited, "after symbolize");
}

#[test]
#[ignore = "needs root and gcc"]
fn a_target_that_changed_its_root_still_has_stacks() {
    let desk = Desk::new();
    desk.compile("work", "");
    let target = desk.shell("mkdir empty; NEW_ROOT=empty exec ./work hold_and_doze 3 600");
    target.wait_to_say("started");
    std::fs::remove_file(desk.path("work")).unwrap();
    let report = desk.record(&format!("--duration 1s --pid {}", target.pid()), NO_COMMAND).report;
    assert!(report.seconds(|wait| wait.class == "lock" && wait.passes("hold_and_doze")) > 1.5);
    assert!(report.lock("ordinary_lock")["seconds"].as_f64().unwrap() > 1.5);
}

#[test]
#[ignore = "needs root and gcc"]
fn waits_for_the_disk_have_stacks_and_pass_their_cause_on_over_two_locks_and_timed_waits() {
    let desk = Desk::new();
    desk.compile("files", "");
    let run = desk.record("--exact", &["./files", "2"]);
    let report = &run.report;
    for (function, class, file) in [
        ("sync_the_log", "fsync", Some("/journal")),
        ("write_through", "fsync", Some("/synchronous")),
        ("read_directly", "disk", Some("/table")),
        ("fault_pages_in", "disk", None),
    ] {
        let waits = report.waits(|wait| wait.passes(function) && wait.class == class && wait.count > 20);
        let is_on_file = |wait: &Wait| file.is_none_or(|file| wait.file.as_ref().unwrap().ends_with(file));
        assert!(waits.iter().any(is_on_file), "{function}: {}", report.longest_waits());
    }
    let syncs = report.waits(|wait| wait.class == "fsync" && wait.passes("sync_the_log"));
    assert_within(5.0, syncs.iter().map(|wait| wait.count as f64).sum(), run.printed("syncs"), "fsync calls");
    for lock in ["log_lock", "commit_lock", "flush_lock"] {
        report.assert_behind_fsync(lock, "/journal");
    }
}

#[test]
#[ignore = "needs root and gcc"]
fn a_wait_counts_in_the_windows_that_it_spans_and_in_no_others() {
    let desk = Desk::new();
    desk.compile("work", "");
    desk.record("--interval 250ms", &["sh", "-c", "./work doze 2 1.5; ./work hold_and_doze 11 1.5"]);
    let first = desk.report("run.json --to 1.25s");
    assert_eq!(first.seconds(|wait| wait.passes("hold_and_doze")), 0.0);
    // A thread waits for a second here, which is four windows.
    let window = desk.report("run.json --from 2.5s --to 2.75s");
    let waited = window.seconds(|wait| wait.class == "lock" && wait.passes("hold_and_doze"));
    assert_within(10.0, waited, 10.0 * window.number("/duration_s"), "ten waiters in one window");
}

#[test]
#[ignore = "needs root and gcc"]
fn cpu_time_comes_with_user_and_kernel_functions() {
    let desk = Desk::new();
    desk.compile("work", "");
    let run = desk.record("", &["./work", "compute", "2", "3"]);
    assert_within(10.0, run.report.class("cpu"), run.printed("cpu"), "CPU seconds");
    assert_within(2.0, run.report.all_classes(), run.printed("lifetimes"), "thread seconds");
    let share = |run: &Recorded, test: &dyn Fn(&str) -> bool| {
        sum_of(&run.report.0["functions"], |row| test(row["function"].as_str().unwrap()))
            / run.report.class("cpu")
    };
    let (checksum, compress) =
        (share(&run, &|name| name == "checksum"), share(&run, &|name| name == "compress"));
    assert!(checksum > 0.6 && compress > 0.0 && checksum + compress > 0.9, "{}", run.report.0["functions"]);

    let run = desk.record("", &["./work", "ask_the_kernel", "1", "1.5"]);
    assert!(
        share(&run, &|name| name == "read syscall in ask_the_kernel") > 0.7,
        "{}",
        run.report.0["functions"]
    );
}

#[test]
#[ignore = "needs root and gcc"]
fn run_queue_time_goes_to_the_neighbour_the_client_and_the_target_itself() {
    let desk = Desk::new();
    desk.compile("work", "");
    desk.shell("cp work backup; cp work load").succeeds();
    let [target, neighbour] = [("work", 2), ("backup", 1)]
        .map(|(name, threads)| desk.shell(&format!("exec taskset 1 ./{name} compute {threads} 600")));
    target.wait_to_say("started");
    neighbour.wait_to_say("started");
    let load = ["taskset", "1", "./load", "compute", "1", "2"];
    let report = desk.record(&format!("--pid {}", target.pid()), &load).report;
    let blames = &report.0["runqueue"];
    // Four equal threads share the CPU, and two of them are the target's.
    let seconds =
        [("cpu", None), ("neighbour", Some("backup")), ("client", Some("load"))].map(|(cause, name)| {
            sum_of(blames, |blame| blame["cause"] == cause && blame["name"].as_str() == name)
        });
    let total: f64 = seconds.iter().sum();
    assert!(seconds.iter().all(|part| (0.15..0.6).contains(&(part / total))), "{blames}");
}
