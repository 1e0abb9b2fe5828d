//! Contention in the allocator is a class of its own.

use crate::fixture::*;

/// The allocator's share of the time in which the threads were busy or kept waiting by a lock.
fn allocator_share(report: &Report) -> f64 {
    report.class("allocator")
        / ["allocator", "cpu", "lock", "memory"].map(|class| report.class(class)).iter().sum::<f64>()
}

fn run(desk: &Desk, setting: &str, kind: &str) -> Report {
    let report = desk.record("--interval 250ms", &["env", setting, "./work", kind, "8", "1"]).report;
    println!("{kind} with {setting}: {:.3} {}", allocator_share(&report), report.0["thread_seconds"]);
    report
}

#[test]
#[ignore = "needs root, gcc and jemalloc"]
fn one_glibc_arena_is_contended_and_jemalloc_is_not() {
    let desk = Desk::new();
    desk.compile("work", "");
    let glibc = run(&desk, "MALLOC_ARENA_MAX=1", "allocate");
    assert!(allocator_share(&glibc) > 0.3, "{}", glibc.longest_waits());
    assert!(glibc.class("lock") < 0.02 * glibc.class("allocator"), "{}", glibc.longest_waits());
    assert!(glibc.seconds(|wait| wait.class == "allocator" && wait.passes("allocate")) > 0.5);
    assert!(glibc.number("/allocator_cpu_share") > 0.7);

    let jemalloc = run(&desk, "LD_PRELOAD=libjemalloc.so.2", "allocate");
    assert!(jemalloc.class("allocator") < 0.1 * glibc.class("allocator"), "{}", jemalloc.longest_waits());
}

#[test]
#[ignore = "needs root, gcc, jemalloc, tcmalloc and mimalloc"]
fn each_allocator_is_recognised_and_charged_for_its_locks_and_mappings() {
    let desk = Desk::new();
    desk.compile("work", "");
    for (name, library) in [
        ("libc", ""),
        ("jemalloc", "libjemalloc.so.2"),
        ("tcmalloc", "libtcmalloc_minimal.so.4"),
        ("mimalloc", "libmimalloc.so.2"),
    ] {
        let report = run(&desk, &format!("LD_PRELOAD={library}"), "allocate_hugely");
        let recorded = report.0["settings"]["target.allocator"].as_str();
        assert!(recorded.is_some_and(|recorded| recorded.contains(name)), "{}", report.0["settings"]);
        assert!(report.number("/allocator_cpu_share") > 0.1, "{name}: {}", report.0["functions"]);
        assert!(report.class("lock") < 0.02, "{name}: {}", report.longest_waits());
    }
}

#[test]
#[ignore = "needs root and gcc"]
fn a_contended_mutex_is_not_the_allocator_though_malloc_is_called_under_it() {
    let desk = Desk::new();
    desk.compile("work", "");
    let report = run(&desk, "MALLOC_ARENA_MAX=1", "contend");
    assert!(report.lock("ordinary_lock")["seconds"].as_f64().unwrap() > 0.5);
    assert!(allocator_share(&report) < 0.01, "{}", report.longest_waits());
}

#[test]
#[ignore = "needs root and gcc"]
fn a_wait_for_a_holder_that_waits_for_an_arena_is_behind_the_allocator() {
    let desk = Desk::new();
    desk.compile("work", "");
    let report = run(&desk, "MALLOC_ARENA_MAX=1", "allocate_under_lock");
    let lock = report.lock("ordinary_lock");
    assert_eq!(lock["class"], "lock");
    assert!(sum_of(&lock["behind"], |blame| blame["cause"] == "allocator") > 0.01, "{}", lock["behind"]);
}
