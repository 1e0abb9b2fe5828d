//! The scheduler programs' shortcuts for a storm of handoffs lose no time and no wait.

use crate::fixture::*;

#[test]
#[ignore = "needs root and gcc"]
fn a_storm_of_handoffs_is_timed_as_the_scheduler_times_it() {
    let desk = Desk::new();
    desk.compile("handoffs", "");
    let run = desk.record("", &["./handoffs"]);
    // The kernel leaves stolen time out of a thread's own.
    let stolen = run.total("host.cpu_steal") / 1e6;
    let cpu = run.report.class("cpu");
    assert_within(10.0, cpu, cpu.clamp(run.printed("cpu"), run.printed("cpu") + stolen), "time on a CPU");
    assert_within(25.0, run.report.class("runqueue"), run.printed("runqueue"), "time in the run queue");
    let waits: u64 = run.report.waits(|_| true).iter().map(|wait| wait.count).sum();
    assert_within(2.0, waits as f64, run.printed("sleeps"), "waits");
}
