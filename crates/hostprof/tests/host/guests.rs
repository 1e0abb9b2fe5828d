//! Every collector on Debian's kernels, and what cannot be done to the machine that runs the tests.

use crate::rig::*;
use hostprof_recording::Recording;
use hostprof_testbed::guest::{Finished, Guest, cache};
use hostprof_testbed::mix;
use hostprof_testbed::servers::Server;
use serde_json::{Value, json};

const FUNCTIONS: &str = include_str!("guest/functions.sh");

fn native(rig: &Rig, guest: Guest) -> Guest {
    guest.program(HOSTPROF).program(rig.planted())
}

fn boot(guest: Guest, script: &str) -> Finished {
    let run = guest.run(&[FUNCTIONS, script].concat()).unwrap();
    println!("{}", run.output);
    run
}

fn fetched(rig: &Rig, kernel: &str) -> Guest {
    rig.shell(&format!("'{ROOT}/scripts/install-test-kernels' '{}/kernels' {kernel}", cache().display()));
    Guest::new(kernel)
}

/// `guest` has hostprof and `planted` already.
fn planted_waits_are_measured(rig: &Rig, guest: Guest, architecture: &str) -> Finished {
    let guest = ["null_blk", "crc32c_generic", "ext4"].into_iter().fold(guest, Guest::module);
    let counters = format!("{ROOT}/bpf/objects/counters.{architecture}.o");
    let guest = guest.program("mkfs.ext4").program("bpftool").file(counters);
    let run = boot(guest, include_str!("guest/waits.sh"));
    let report = rig.report(run.path("waits.json"));
    for (name, collector) in report["collectors"].as_object().unwrap() {
        let needs_pmu_or_database = ["dtlb", "cpu_counters", "statements"].contains(&&**name);
        assert!(needs_pmu_or_database || collector["status"] == "active", "{name}: {collector}");
    }
    let own: Value = serde_json::from_str(run.text("target.out").lines().last().unwrap()).unwrap();
    let functions = [
        ("lock", "wait_for_lock"),
        ("network", "send_to_full_buffer"),
        ("fsync", "sync_file"),
        ("disk", "read_file"),
    ];
    for (class, function) in functions {
        let waits = list(&report["waits"]).filter(|wait| wait["class"] == class);
        let waits = waits.filter(|wait| list(&wait["stack"]).any(|frame| frame == function));
        assert_near(class, waits.map(|wait| number(&wait["seconds"])).sum(), number(&own[class]), 0.1, 0.1);
    }
    assert_near("cpu", number(&report["thread_seconds"]["cpu"]), number(&own["cpu"]), 0.1, 0.1);
    assert!(list(&report["functions"]).any(|function| function["function"] == "spin"));
    assert!(list(&report["locks"]).any(|lock| lock["name"] == "planted_lock"), "{}", report["locks"]);
    let syncs = list(&report["files"]).find(|file| file["class"] == "fsync").unwrap();
    assert_says(&syncs["file"], "table.ibd");
    assert_eq!(syncs["count"], 20);

    // The device takes 20 ms for each request. The file system reads a few blocks besides the 30.
    let disk = &report["disks"]["nullb0"];
    assert_eq!(disk["holds"], json!(["data"]));
    assert_near("reads", number(&disk["latency"]["read"]["count"]), 33.0, 0.0, 3.0);
    assert_near("read p50", number(&disk["latency"]["read"]["p50_ms"]), 20.0, 0.0, 10.0);
    assert_says(&report["notices"], "Ignoring removed nobh option");
    assert!(total(&report, "storage.dirty_pauses") > 0.0);

    // A CPU was away for part of the time, and the target ran on it once it was back.
    let cpus = figure(&report, "cpu.count");
    let all: f64 = run.text("cpus").trim().parse().unwrap();
    assert!(all - 1.0 < cpus && cpus < all, "{cpus}");
    let recording = Recording::parse(run.text("waits.json").as_bytes()).unwrap();
    let times = recording.series.iter().filter(|series| series.metric.name.starts_with("host.cpu_"));
    let microseconds: f64 = times.map(|series| recording.total(series, recording.ticks()).unwrap().sum).sum();
    // An emulated CPU misses some of its timer's ticks, so only a jump would be a fault.
    assert!(microseconds / 1e6 <= 1.05 * all * number(&report["duration_s"]), "{microseconds}");
    run
}

#[test]
#[ignore = "needs QEMU, gcc and Debian's kernels"]
fn linux_6_1_measures_planted_waits() {
    let rig = Rig::new();
    let run = planted_waits_are_measured(&rig, native(&rig, Guest::new("6.1").cpus(2, 128)), "x86_64");
    // CPUs that are only possible cost nothing. The two that are present have room for two more.
    assert!(run.text("rows").contains("max_entries 16384 "), "{}", run.text("rows"));
}

#[test]
#[ignore = "needs QEMU, gcc and Debian's kernels"]
fn linux_6_12_measures_planted_waits() {
    let rig = Rig::new();
    planted_waits_are_measured(&rig, native(&rig, Guest::new("6.12")), "x86_64");
}

#[test]
#[ignore = "slow: needs QEMU, gcc and Debian's kernels"]
fn the_last_of_64_cpus_measures_planted_waits() {
    let rig = Rig::new();
    let guest = Guest::new("6.12").cpus(64, 64).memory_mb(2048).timeout_s(900);
    planted_waits_are_measured(&rig, native(&rig, guest), "x86_64");
}

#[test]
#[ignore = "slow: needs root, QEMU and micromamba"]
fn the_package_for_arm64_measures_planted_waits() {
    let rig = Rig::new();
    rig.shell(&format!("dpkg-deb -x '{}' package", rig.package("arm64")));
    let planted = rig.planted_by("aarch64-linux-gnu-gcc -mbranch-protection=standard");
    let guest = fetched(&rig, "arm64").program(rig.path("package/usr/bin/hostprof")).program(planted);
    let report = rig.report(planted_waits_are_measured(&rig, guest, "aarch64").path("waits.json"));
    // QEMU imitates a cycle counter of 1 GHz.
    assert_near(
        "cycles",
        total(&report, "perf.cycles"),
        number(&report["thread_seconds"]["cpu"]) * 1e9,
        0.15,
        0.0,
    );
}

#[test]
#[ignore = "slow: needs root, QEMU, PostgreSQL and micromamba"]
fn the_package_for_arm64_gives_postgresqls_statements_their_shares() {
    let (rig, mut server) = (Rig::new(), Server::postgres(mix::POSTGRES_OPTIONS));
    rig.shell(&format!("dpkg-deb -x '{}' package", rig.package("arm64")));
    let guest =
        fetched(&rig, "arm64").memory_mb(2048).timeout_s(900).program(rig.path("package/usr/bin/hostprof"));
    // Both architectures lay a data directory out alike, and making one takes minutes under emulation.
    server.sql(&(mix::tables(true) + "create extension pg_stat_statements"));
    // pg_stat_statements leaves out the work before and after executing, which emulation makes dear.
    for table in mix::MIX.into_iter().filter(|table| *table != "asleep") {
        server.sql(&format!("insert into mix_{table} select n, m from mix_{table}, generate_series(1, 7)"));
    }
    server.sql("checkpoint");
    server.stop();
    let (data, system) = (server.directory().display(), cache().join("kernels/arm64"));
    let parts = "usr/share/postgresql usr/lib/postgresql/15/lib/pg_stat_statements.so";
    rig.shell(&format!("tar -cf postgres.tar -C '{data}' data -C '{}' {parts}", system.display()));
    std::fs::write(rig.path("load.sql"), mix::pgbench_script(&mix::statements(true))).unwrap();
    let programs =
        ["postgres", "psql", "pgbench"].map(|name| system.join("usr/lib/postgresql/15/bin").join(name));
    let guest = programs
        .into_iter()
        .fold(guest, Guest::program)
        .file(rig.path("postgres.tar"))
        .file(rig.path("load.sql"));
    let variables =
        format!("options='{}'; times='{}'\n", mix::POSTGRES_OPTIONS.join(" "), mix::POSTGRES_TIMES);
    let run = boot(guest, &(variables + include_str!("guest/statements.sh")));
    let report = rig.report(run.path("run.json"));
    let seconds = |table| {
        let is_on_table = |it: &&Value| it["text"].as_str().unwrap().contains(&format!("mix_{table}"));
        list(&report["statements"]).filter(is_on_table).map(|it| number(&it["seconds"])).sum()
    };
    mix::assert_shares_within(2.0, mix::MIX.map(seconds), &run.text("times"));
}

#[test]
#[ignore = "slow: needs root, QEMU and a kernel of Debian 11"]
fn linux_5_10_gets_the_rest_and_is_told_why() {
    let rig = Rig::new();
    let script = "start_target hold 3; record old.json 2>said; await_ticks 2; stop_recording; stop_target";
    let run = boot(native(&rig, fetched(&rig, "5.10")), script);
    assert_eq!(run.text("said").matches("came with Linux 5.15").count(), 1, "{}", run.text("said"));
    let report = rig.report(run.path("old.json"));
    let traced = ["threads", "wait_stacks", "cpu_stacks", "block_latency"];
    for (name, collector) in
        report["collectors"].as_object().unwrap().iter().filter(|it| it.0 != "statements")
    {
        let is_missing = traced.contains(&&**name) || ["dtlb", "cpu_counters"].contains(&&**name);
        assert_eq!(
            collector["status"],
            if is_missing { "unavailable" } else { "active" },
            "{name}: {collector}"
        );
    }
    assert_eq!(figure(&report, "target.threads"), 4.0);
}

#[test]
#[ignore = "needs QEMU, gcc and Debian's kernels"]
fn huge_pages_in_fragmented_memory_agree_with_vmstat() {
    let rig = Rig::new();
    let run = boot(native(&rig, Guest::new("6.1").memory_mb(512)), include_str!("guest/huge_pages.sh"));
    let report = rig.report(run.path("fragmented.json"));
    for (key, counter) in [
        ("huge.collapses", "thp_collapse_alloc"),
        ("huge.compaction_stalls", "compact_stall"),
        ("huge.faults", "thp_fault_alloc"),
        ("huge.fallbacks", "thp_fault_fallback"),
    ] {
        let [before, after] = ["before", "after"].map(|name| kernel_number(&run.text(name), counter));
        assert!(after > before || key == "huge.fallbacks", "nothing was planted for {key}");
        assert_near(key, total(&report, key), after - before, 0.0, 1.01);
    }
    assert!(total(&report, "huge.daemon_cpu.khugepaged") > 0.0);
    let is_stall =
        |wait: &&Value| wait["class"] == "memory" && list(&wait["stack"]).any(|frame| frame == "touch");
    assert!(list(&report["waits"]).any(|wait| is_stall(&wait)), "{}", report["waits"]);

    // Linux 6.1 cannot scan for huge pages, so these come from page flags.
    for (kind, key, counter) in [
        ("private", "huge.anonymous", "AnonHugePages"),
        ("shared", "huge.shared", "ShmemPmdMapped"),
        ("shared-hugetlb", "huge.hugetlb.2MB", "Shared_Hugetlb"),
    ] {
        let report = rig.report(run.path(&format!("{kind}.json")));
        let smaps = run.text(&format!("{kind}.smaps"));
        let expected = kernel_number(&smaps, counter) / 1024.0;
        assert!(expected >= 8.0, "{smaps}");
        assert_near(key, figure(&report, key), expected, 0.05, 0.0);
    }
}

#[test]
#[ignore = "needs QEMU, gcc, Debian's kernels, mdadm, dmsetup and btrfs-progs"]
fn files_are_traced_through_layers_of_devices() {
    let rig = Rig::new();
    let guest =
        ["dm_zero", "raid0", "btrfs", "crc32c_generic"].into_iter().fold(Guest::new("6.12"), Guest::module);
    let guest = ["dmsetup", "mdadm", "mkfs.ext4", "mkfs.btrfs"].into_iter().fold(guest, Guest::program);
    let run =
        boot(native(&rig, [128; 4].into_iter().fold(guest, Guest::disk_mb)), include_str!("guest/layers.sh"));
    let report = rig.report(run.path("layers.json"));
    let disks = &report["disks"];
    for (role, names) in [("data", &["dm-0", "md0", "vdb", "vdc"][..]), ("log", &["vdd", "vde"])] {
        names.iter().for_each(|name| assert_eq!(disks[name]["holds"], json!([role]), "{name}"));
    }
    assert_eq!([&disks["dm-0"]["alias"], &disks["dm-0"]["lower"]], [&json!("data"), &json!(["md0"])]);
    assert_eq!(disks["md0"]["lower"], json!(["vdb", "vdc"]));
    // Each read passed through three layers.
    assert_near("reads", total(&report, "target.disk_reads"), 200.0, 0.05, 0.0);
    for (name, value) in
        [("data.filesystem", "ext4"), ("log.filesystem", "btrfs"), ("data.read_ahead_kb", "48")]
    {
        assert_eq!(report["settings"][format!("storage.{name}")], value);
    }
    assert_says(&report["settings"]["storage.data.mount_options"], "noatime");
    assert_eq!(report["settings"]["target.cgroup.pids_max"], "10");
    assert_says(&report["warnings"], "100% of a limit, with 10 tasks in its cgroup");

    // This device was made during the recording, made again with lower counts, and removed.
    let recording = Recording::parse(run.text("layers.json").as_bytes()).unwrap();
    let writes: Vec<_> = recording.series("disk.writes", "dm-1").unwrap().values(recording.ticks()).collect();
    assert!((300..=310).contains(&writes.iter().flatten().sum::<u64>()), "{writes:?}");
    assert_eq!((writes[0], writes[writes.len() - 1]), (None, None));
}
