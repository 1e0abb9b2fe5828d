//! The target's huge pages against its smaps, and what it costs the target to be looked at.

use crate::rig::{Rig, Target, assert_near, figure, kernel_number};
use serde_json::Value;

fn record(rig: &Rig, target: &Target) -> Value {
    rig.record(&format!("{}.json", target.pid()), &format!("--no-bpf -d 300ms --pid {}", target.pid()))
        .finish()
}

fn smaps(target: &Target) -> String {
    std::fs::read_to_string(format!("/proc/{}/smaps_rollup", target.pid())).unwrap()
}

#[test]
#[ignore = "needs root, gcc and a THP mode other than never"]
fn coverage_agrees_with_smaps_with_and_without_huge_pages() {
    let rig = Rig::new();
    for huge_mb in [0, 100, 400] {
        let target = rig.start(&format!("exec ./planted memory private 400 {huge_mb} 0"));
        let (report, smaps) = (record(&rig, &target), smaps(&target));
        let [huge, all] = ["AnonHugePages", "Anonymous"].map(|key| kernel_number(&smaps, key) / 1024.0);
        assert_eq!(huge > 20.0, huge_mb > 0, "the kernel gave {huge} MiB of huge pages");
        assert_near("MiB in huge pages", figure(&report, "huge.anonymous"), huge, 0.05, 0.0);
        assert_near("coverage", figure(&report, "huge.coverage"), 100.0 * huge / all, 0.05, 0.0);
        assert_near("resident MiB", figure(&report, "memory.resident"), all, 0.05, 0.0);
    }
}

#[test]
#[ignore = "needs root and gcc"]
fn memory_that_backends_share_counts_once() {
    let rig = Rig::new();
    let target = rig.start("exec ./planted memory shared 128 0 5");
    let report = record(&rig, &target);
    assert_eq!(figure(&report, "target.processes"), 6.0);
    assert_near("shared MiB", figure(&report, "memory.shared"), 128.0, 0.01, 0.0);
    // Each process has page tables of its own for it: 8 bytes for each page.
    assert!(figure(&report, "memory.page_tables") >= 6.0 * 128.0 / 512.0);
}

/// The target times only its sleeps, which a busy machine does not lengthen. Reading its smaps
/// shows that it would notice a walk of its page tables.
fn is_not_stalled(megabytes: u32) {
    let rig = Rig::new();
    let mut target = rig.start(&format!("exec ./planted remap {megabytes}"));
    target.step();
    let recorder = rig.record("recording", &format!("--interval 250ms --pid {}", target.pid()));
    recorder.await_ticks(8);
    let report = recorder.interrupt();
    let recorded: f64 = target.step().parse().unwrap();
    (0..5).for_each(|_| drop(smaps(&target)));
    let walked: f64 = target.step().parse().unwrap();
    println!("the longest stall: {recorded} s while recorded, {walked} s while smaps was read");
    assert_near("resident MiB", figure(&report, "memory.resident"), megabytes.into(), 0.01, 0.0);
    assert_eq!(figure(&report, "huge.anonymous"), 0.0);
    assert!(recorded < walked / 2.0);
}

#[test]
#[ignore = "slow: needs root, gcc and 12 GB of memory"]
fn a_target_with_10_gb_resident_is_not_stalled() {
    is_not_stalled(10 << 10);
}

/// A FIFO stands in for each file that walks page tables: to open one would hang the recorder.
#[test]
#[ignore = "needs root and gcc"]
fn no_file_that_walks_page_tables_is_opened() {
    let rig = Rig::new();
    let target = rig.start("exec ./planted memory private 64 32 0");
    let script = format!(
        "mkfifo trap
         for directory in /proc/{0} /proc/{0}/task/{0}; do
           for file in smaps smaps_rollup numa_maps; do
             [ ! -e $directory/$file ] || mount --bind trap $directory/$file
           done
         done
         ! timeout 0.2 cat /proc/{0}/smaps_rollup || exit 1
         timeout -s KILL 30 $hostprof record -q -o recording --interval 100ms --duration 1s --pid {0}",
        target.pid()
    );
    std::fs::write(rig.path("script"), script).unwrap();
    rig.shell("unshare --mount sh -e script");
    assert_near("resident MiB", figure(&rig.report("recording"), "memory.resident"), 64.0, 0.05, 0.0);
}
