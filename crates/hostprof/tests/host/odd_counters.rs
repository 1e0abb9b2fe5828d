//! Kernel counters that step back, wrap, overlap or change shape, as they have done to other tools.

use crate::imitated::Imitation;
use crate::rig::{assert_near, assert_says, figure, number};
use serde_json::Value;

/// A line of `/proc/diskstats` after this many writes of 4 kB and 2 ms each.
fn writes(count: u64, busy_ms: u64) -> String {
    format!(
        " 253 0 dm-0 0 0 0 0 {count} 0 {} {} 0 {busy_ms} {} 0 0 0 0 0 0\n",
        count * 8,
        count * 2,
        count * 2
    )
}

fn disk(states: &[String]) -> Value {
    Imitation::of_file("proc/diskstats", states)["disks"]["dm-0"].take()
}

#[test]
fn a_device_that_is_made_again_leaves_a_gap_and_no_spike() {
    let disk = disk(&[writes(9000, 5000), writes(9100, 5200), writes(7, 10), writes(107, 210)]);
    assert_eq!(
        ["w/s", "wkB/s", "w_await", "%util"].map(|column| number(&disk[column])),
        [100., 400., 2., 20.]
    );
    assert_says(&disk["notes"], "counters were reset");
}

#[test]
fn times_wrap_at_32_bits() {
    let line =
        |count: u64, time: u64| format!("253 0 dm-0 {count} 0 {count} {time} 0 0 0 0 0 {time} {time}\n");
    let disk = disk(&[line(100, (1 << 32) - 100), line(200, 200)]);
    assert_eq!(["r_await", "aqu-sz", "%util"].map(|column| number(&disk[column])), [3., 0.3, 30.]);
}

#[test]
fn more_than_fully_busy_is_kept_and_marked_unreliable() {
    let report = Imitation::of_file("proc/diskstats", &[writes(10, 0), writes(12, 4900)]);
    assert_near("%util", number(&report["disks"]["dm-0"]["%util"]), 490.0, 1e-9, 0.0);
    assert_says(&report["disks"]["dm-0"]["notes"], "unreliable");
    assert_eq!(report["warnings"], serde_json::json!([]));
}

#[test]
fn extra_columns_are_ignored_and_absent_ones_are_missing() {
    for (columns, has_discards, has_flushes) in
        [(14, false, false), (17, false, false), (18, true, false), (20, true, true), (24, true, true)]
    {
        let disk =
            disk(&[10, 30].map(|count| format!("253 0 dm-0{}\n", format!(" {count}").repeat(columns - 3))));
        let found = ["r/s", "d/s", "f/s"].map(|column| disk[column].as_f64());
        assert_eq!(found, [true, has_discards, has_flushes].map(|has| has.then_some(20.0)), "{columns}");
    }
}

#[test]
fn idle_and_iowait_that_step_back_count_as_nothing() {
    let stat = |(user, idle, iowait)| {
        let times = format!("{user} 0 50 {idle} {iowait} 0 0 0 0 0");
        format!("cpu  {times}\ncpu0 {times}\nctxt 1\n")
    };
    let states = [(100, 9000, 500), (150, 9050, 499), (250, 9048, 500), (250, 9150, 500)].map(stat);
    let report = Imitation::of_file("proc/stat", &states);
    assert_eq!(["cpu.busy", "cpu.iowait", "cpu.steal"].map(|key| figure(&report, key)), [50., 0., 0.]);
    assert_near("the busiest core", figure(&report, "cpu.busiest"), 50.0, 1e-9, 0.0);
}

#[test]
fn the_busiest_core_and_steal_show_beside_the_mean() {
    let stat = |seconds: u64| {
        let (all, part) = (seconds * 100, seconds * 20);
        let idle = all - part;
        format!(
            "cpu  {all} 0 0 {idle} 0 0 0 {part}\ncpu0 {all} 0 0 0 0 0 0 0\ncpu1 0 0 0 {idle} 0 0 0 {part}\n"
        )
    };
    let report = Imitation::of_file("proc/stat", &[1, 2, 3].map(stat));
    assert_eq!(["cpu.busy", "cpu.busiest", "cpu.steal"].map(|key| figure(&report, key)), [50., 100., 10.]);
    assert_says(&report["warnings"], "The hypervisor took 10%");
}

#[test]
fn reclaim_that_the_kernel_splits_in_two_ways_counts_once() {
    let vmstat = |pages: u64| {
        let ways = ["kswapd", "direct", "anon", "file"];
        ways.map(|way| format!("pgsteal_{way} {pages}\npgscan_{way} {}\n", pages * 2)).concat()
            + &format!("pgscan_direct_throttle {pages}\n")
    };
    let report = Imitation::of_file("proc/vmstat", &[0, 500].map(vmstat));
    assert_eq!(figure(&report, "memory.reclaimed"), 1000.0);
    assert_eq!(figure(&report, "memory.reclaim_efficiency"), 50.0);
}

#[test]
fn damaged_kernel_files_never_stop_a_recording() {
    let names = ["stat", "diskstats", "vmstat", "meminfo", "loadavg", "self/net/dev", "self/net/snmp"];
    let real =
        names.map(|name| (format!("proc/{name}"), std::fs::read_to_string(format!("/proc/{name}")).unwrap()));
    let mut random = fastrand::Rng::with_seed(1);
    let mut imitation = Imitation::start(&[]);
    for _ in 0..100 {
        let mut damage = |word: &str| match random.u8(..40) {
            0 => String::new(),
            1 => format!("{} ", random.u32(..)),
            2 => format!("{}\n", random.char(..)),
            _ => word.into(),
        };
        let texts =
            real.each_ref().map(|(_, text)| text.split_inclusive(' ').map(&mut damage).collect::<String>());
        imitation.tick(&Vec::from_iter(real.iter().zip(&texts).map(|((name, _), text)| (&**name, &**text))));
    }
    let report = imitation.report();
    assert_eq!(report["duration_s"], 100.0);
    assert!((0.0..=100.0).contains(&figure(&report, "cpu.busy")));
}

#[test]
fn a_setting_is_read_again_at_the_end_and_boot_secrets_are_left_out() {
    let mode = "sys/kernel/mm/transparent_hugepage/enabled";
    let boot = ("proc/cmdline", "root=/dev/sda1 mitigations=off rd.iscsi.password=hunter2");
    let mut imitation = Imitation::start(&[(mode, "[always] madvise never\n"), boot]);
    imitation.tick(&[(mode, "always madvise [never]\n")]);
    let report = imitation.report();
    assert_says(&report["warnings"], "thp.enabled always → never");
    assert_eq!(report["settings"]["kernel.boot.mitigations"], "off");
    assert!(!report.to_string().contains("hunter2"));
}

#[test]
fn seconds_with_statistics_off_are_missing_and_not_idle() {
    let switch = |state| ("sys/class/block/dm-0/queue/iostats", state);
    for (release, rate) in [("6.12.0-1", 100.0), ("6.1.0-9", 50.0)] {
        let kernel = [("sys/class/block/dm-0/dm/name", "data"), ("proc/sys/kernel/osrelease", release)];
        let mut host =
            Imitation::start(&[kernel[0], kernel[1], switch("1"), ("proc/diskstats", &writes(100, 0))]);
        host.tick(&[("proc/diskstats", &writes(200, 200))]);
        host.tick(&[switch("0")]);
        let disk = host.report()["disks"]["dm-0"].take();
        // The older device-mapper ignores the switch, so there the second was idle.
        assert_eq!(number(&disk["w/s"]), rate);
        assert_eq!(disk["notes"].to_string().contains("queue/iostats is 0"), rate == 100.0, "{disk}");
    }
}
