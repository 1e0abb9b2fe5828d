//! Targets and recorders in namespaces of their own.

use crate::fixture::*;

const CONTAINER: &str = "unshare --pid --fork --kill-child --mount-proc";

/// Of three threads that take turns on one lock, two wait.
#[track_caller]
fn assert_two_waiters(desk: &Desk) {
    let report = desk.report("run.json");
    let waited =
        report.seconds(|wait| wait.lock.as_deref() == Some("ordinary_lock") && wait.passes("hold_and_doze"));
    assert_within(10.0, waited, 2.0 * report.number("/duration_s"), "lock seconds");
    assert_within(2.0, report.all_classes(), 4.0 * report.number("/duration_s"), "thread seconds");
}

fn desk() -> Desk {
    let desk = Desk::new();
    desk.compile("work", "");
    desk
}

#[test]
#[ignore = "needs root and gcc"]
fn a_target_in_a_container_has_stacks_from_files_that_only_it_can_see() {
    let desk = desk();
    let inside = "mkdir image; mount -t tmpfs none image; mv work image; exec image/work hold_and_doze 3 600";
    let container = desk.shell(&format!("exec {CONTAINER} --net --uts --ipc sh -ec '{inside}'"));
    container.wait_to_say("started");
    let pid = std::fs::read_to_string(format!("/proc/{0}/task/{0}/children", container.pid())).unwrap();
    desk.record(&format!("--duration 1s --pid {pid}"), NO_COMMAND);
    assert_two_waiters(&desk);
}

#[test]
#[ignore = "needs root and gcc"]
fn a_recorder_in_a_container_takes_pids_and_time_as_it_sees_them() {
    let desk = desk();
    let inside = "./work hold_and_doze 3 600 | { read; hostprof record -o run.json -d 1s -p $(pidof work); kill $(pidof work); }";
    desk.shell(&format!("{CONTAINER} --time --monotonic 86400 --boottime 86400 bash -ec '{inside}'"))
        .succeeds();
    assert_two_waiters(&desk);
}

#[test]
#[ignore = "needs root and gcc"]
fn a_pid_that_a_container_cannot_see_is_refused() {
    let desk = desk();
    let outside = desk.shell("exec ./work doze 1 600");
    let record = format!("hostprof record -o run.json -d 1s -p {}", outside.pid());
    // In the second, /proc is still the host's, and shows the pid.
    for container in [CONTAINER, "unshare --pid --fork"] {
        let ended = desk.shell(&format!("{container} {record}")).ends();
        assert!(ended.status.code() == Some(2) && ended.stderr.contains("namespace"), "{ended:?}");
        assert!(!desk.path("run.json").exists());
    }
}
