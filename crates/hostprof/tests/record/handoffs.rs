//! Short waits in quick succession are each timed, counted and given to their own caller.

use crate::fixture::*;

#[test]
#[ignore = "needs root and gcc"]
fn a_storm_of_handoffs_is_timed_as_the_scheduler_times_it() {
    let desk = Desk::new();
    desk.compile("handoffs", "");
    let run = desk.record("--exact", &["./handoffs"]);
    // The kernel leaves stolen time out of a thread's own.
    let stolen = run.total("host.cpu_steal") / 1e6;
    let cpu = run.report.class("cpu");
    assert_within(10.0, cpu, cpu.clamp(run.printed("cpu"), run.printed("cpu") + stolen), "time on a CPU");
    assert_within(25.0, run.report.class("runqueue"), run.printed("runqueue"), "time in the run queue");
    let waits: u64 = run.report.waits(|_| true).iter().map(|wait| wait.count).sum();
    assert_within(2.0, waits as f64, run.printed("sleeps"), "waits");
}

#[test]
#[ignore = "needs root and gcc"]
fn callers_that_take_turns_at_one_mutex_each_get_their_own_time() {
    let desk = Desk::new();
    desk.compile("attribution", "");
    let run = desk.record("--exact", &["./attribution", "callers", "2"]);
    let asleep = |caller| run.report.seconds(|wait| wait.class == "lock" && wait.passes(caller));
    let [brief, long] = ["wait_briefly", "wait_long"];
    assert_within(10.0, asleep(long), run.printed(long), long);
    assert!((asleep(brief) - run.printed(brief)).abs() < 0.05 * asleep(long), "{}", run.output);
}
