//! What the target uses, its limits and its own network namespace.

use crate::rig::{Rig, assert_near, assert_says, figure, kernel_number, total};

#[test]
#[ignore = "needs gcc"]
fn a_target_near_its_limit_on_open_files_is_warned_of() {
    let rig = Rig::new();
    let target = rig.start("ulimit -n 100; exec ./planted hold 40 $(seq 90)");
    let report = rig.record("recording", &format!("--no-bpf -d 200ms --pid {}", target.pid())).finish();
    let listed = |name| std::fs::read_dir(format!("/proc/{}/{name}", target.pid())).unwrap().count() as f64;
    let maps = std::fs::read_to_string(format!("/proc/{}/maps", target.pid())).unwrap();
    assert_eq!(figure(&report, "limit.share.open_files"), listed("fd"));
    assert_eq!(figure(&report, "limit.used.threads"), listed("task"));
    assert_eq!(figure(&report, "limit.used.mappings"), maps.lines().count() as f64);
    assert_says(&report["warnings"], "open files. Raise the server's ulimit -n");
}

#[test]
#[ignore = "needs root, gcc and iproute2"]
fn overflows_ports_and_sysctls_are_those_of_the_targets_namespace() {
    let rig = Rig::new();
    let inside = "ip link set lo up
        echo 40000 40020 > /proc/sys/net/ipv4/ip_local_port_range
        echo 77 > /proc/sys/net/core/somaxconn
        exec ./planted connect 20";
    let mut target = rig.start(&format!("exec unshare --net sh -ec '{inside}'"));
    let options = format!("--no-bpf --interval 100ms --pid {}", target.pid());
    let recorder = rig.record("during", &options);
    target.step();
    recorder.await_ticks(2);
    let report = recorder.interrupt();
    // Each of the 18 that found no room overflows again when it tries again.
    assert!(total(&report, "tcp.listen_overflows") > 17.9);
    assert_near("accepted", total(&report, "tcp.accepted"), 2.0, 1e-6, 0.0);
    assert!(figure(&report, "net.sent.lo") > 0.0);
    assert_says(&report["warnings"], "A full listen queue dropped");
    assert_eq!(report["settings"]["sysctl.net.core.somaxconn"], "77");

    let report = rig.record("afterwards", &format!("{options} -d 100ms")).finish();
    assert_eq!(figure(&report, "limit.used.ports"), 20.0);
    assert_eq!(figure(&report, "tcp.established"), 4.0);
    assert_says(&report["warnings"], "95% of a limit, with 20 ephemeral ports");
}

/// The shell's own totals take in every child that it has waited for.
#[test]
#[ignore = "needs gcc"]
fn children_that_come_and_go_count_once() {
    let rig = Rig::new();
    let mut target = rig.start(
        "echo ready; read go
         for child in $(seq 20); do dd if=/dev/zero of=file bs=1M count=2 conv=fsync status=none; done
         for child in 1 2 3; do sleep 0.3 | ./planted memory private 100 0 1 > /dev/null; done
         echo done; read end",
    );
    let counts = |pid| {
        let stat = procfs::process::Process::new(pid as i32).unwrap().stat().unwrap();
        let ticks = (stat.utime + stat.stime) as f64 + (stat.cutime + stat.cstime) as f64;
        let io = std::fs::read_to_string(format!("/proc/{pid}/io")).unwrap();
        let cpu_s = ticks / procfs::ticks_per_second() as f64;
        [cpu_s, (stat.minflt + stat.cminflt) as f64, kernel_number(&io, "syscw")]
    };
    let recorder = rig.record("recording", &format!("--no-bpf --interval 50ms --pid {}", target.pid()));
    let before = counts(target.pid());
    target.step();
    let after = counts(target.pid());
    let report = recorder.interrupt();
    for (index, key) in ["target.cpu", "target.minor_faults", "target.write_calls"].into_iter().enumerate() {
        assert_near(key, total(&report, key), after[index] - before[index], 0.02, 0.05);
    }
}

#[test]
#[ignore = "needs gcc"]
fn a_process_forked_later_is_found_with_its_threads() {
    let rig = Rig::new();
    let mut target = rig.start("echo ready; read go; sh -c './planted hold 30; true'; true");
    let recorder = rig.record("recording", &format!("--no-bpf --interval 50ms --pid {}", target.pid()));
    recorder.await_ticks(2);
    target.step();
    recorder.await_ticks(3);
    recorder.interrupt();
    let recording = hostprof_recording::Recording::parse(rig.text("recording").as_bytes()).unwrap();
    for (metric, expected) in [("target.processes", 3), ("target.threads", 33)] {
        let counts: Vec<_> =
            recording.series(metric, "").unwrap().values(recording.ticks()).flatten().collect();
        assert_eq!((counts[0], counts[counts.len() - 1]), (1, expected));
    }
}
