//! What the command says and does, from its start to each of its ends.

use crate::fixture::*;
use nix::sys::signal::Signal;
use std::fs::{self, File};
use std::io::Read;
use std::os::unix::fs::MetadataExt;
use std::os::unix::process::CommandExt;

/// Ten operations every 100 ms.
const TICKER: &str = r#"for n in $(seq 15); do sleep 0.1; echo '{"ops": 10}'; done"#;

fn recordings(desk: &Desk) -> Vec<String> {
    let names =
        fs::read_dir(desk.path("")).unwrap().map(|file| file.unwrap().file_name().into_string().unwrap());
    names.filter(|name| name.ends_with(".json")).collect()
}

#[test]
fn plain_record_shows_a_status_line_and_on_ctrl_c_names_its_file_and_sums_up() {
    let desk = Desk::new();
    let target = desk.shell("exec sleep 600");
    let terminal = nix::pty::openpty(None, None).unwrap();
    let terminal_name = nix::unistd::ttyname(&terminal.slave).unwrap();
    let record = format!("hostprof record --no-bpf --interval 200ms --pid {}", target.pid());
    let recorder = desk.shell(&format!("exec {record} 2>{}", terminal_name.display()));
    let (mut screen, mut shown) = (File::from(terminal.master), String::new());
    let mut read_until = |text: &str, times: usize| {
        while shown.matches(text).count() < times {
            let mut bytes = [0; 4096];
            let length = screen.read(&mut bytes).unwrap();
            shown += &String::from_utf8_lossy(&bytes[..length]);
            assert!(shown.len() < 20_000, "{shown}");
        }
        shown.clone()
    };
    let shown = read_until("Ctrl-C to finish", 3);
    assert!(shown.contains("recording sleep to hostprof-") && shown.contains("no feed"), "{shown}");
    assert_eq!(shown.rsplit_once('\n').unwrap().1.matches("\r\x1b[K").count(), 3, "{shown:?}");

    recorder.signal(Signal::SIGINT);
    let summary = recorder.succeeds().stdout;
    let [file] = &recordings(&desk)[..] else { panic!("{:?}", recordings(&desk)) };
    read_until(&format!("wrote {file}"), 1);
    assert!(summary.contains("sleep") && summary.contains("| hostprof-feed"), "{summary}");
    assert_eq!(desk.report(file).0["ended"], "interrupted");
}

#[test]
fn a_file_is_overwritten_only_when_asked() {
    let desk = Desk::new();
    fs::write(desk.path("kept.json"), "precious").unwrap();
    let refused = desk.shell("hostprof record --no-bpf -o kept.json -- touch ran").ends();
    assert_eq!(refused.status.code(), Some(2));
    assert!(refused.stderr.contains("--force") && !desk.path("ran").exists(), "{refused:?}");
    assert_eq!(fs::read_to_string(desk.path("kept.json")).unwrap(), "precious");

    desk.shell("hostprof record --no-bpf --force -o kept.json -- true").succeeds();
    assert!(desk.recording("kept.json").end.is_some());
    desk.shell("for n in 1 2 3; do hostprof record --no-bpf -- true; done").succeeds();
    assert_eq!(recordings(&desk).len(), 4);
}

#[test]
fn a_mistake_is_named_and_leaves_no_file() {
    let desk = Desk::new();
    for (arguments, remedy) in [
        ("--pid -o run.json", "pidof found no such program"),
        ("--pid '' -- true", "pidof found no such program"),
        ("--pid mariadbd", "$(pidof NAME)"),
        ("--pid 4194305", "4194305"),
        ("-- no-such-benchmark", "not in PATH"),
        ("-o missing/run.json -- true", "choose another place"),
        ("--duration soon", "60s"),
    ] {
        let ended = desk.shell(&format!("hostprof record --no-bpf {arguments}")).ends();
        assert!(ended.status.code() == Some(2) && ended.stderr.contains(remedy), "{arguments}: {ended:?}");
    }
    assert_eq!(recordings(&desk), [""; 0]);
}

#[test]
fn a_failing_command_passes_on_its_status_and_is_still_recorded() {
    let desk = Desk::new();
    for (script, status) in [("echo said; exit 7", 7), ("echo said; kill -KILL $$", 137)] {
        let ended = desk.start("--no-bpf", &["sh", "-c", script]).ends();
        assert!(ended.status.code() == Some(status) && ended.stdout.starts_with("said"), "{ended:?}");
        assert_eq!(desk.report("run.json").0["ended"], "the command failed");
    }
}

#[test]
fn the_duration_ends_the_command_with_all_that_it_started() {
    let desk = Desk::new();
    let script = "sleep 600 & echo $! > child; wait";
    desk.start("--no-bpf --duration 1s", &["sh", "-c", script]).succeeds();
    assert_eq!(desk.report("run.json").0["ended"], "the duration passed");
    let child = fs::read_to_string(desk.path("child")).unwrap().trim().parse().unwrap();
    let state = || procfs::process::Process::new(child).and_then(|child| child.stat()).map(|stat| stat.state);
    wait_until(|| state().unwrap_or('Z') == 'Z', || format!("the child is {:?}", state()));
}

#[test]
fn a_pipe_feeds_a_recorder_that_runs_beside_it() {
    let desk = Desk::new();
    let target = desk.shell("exec sleep 600");
    let recorder = desk.start(&format!("--no-bpf --interval 100ms --pid {}", target.pid()), NO_COMMAND);
    let piped = desk.shell(&format!("{TICKER} | hostprof-feed")).succeeds();
    assert_eq!(piped.stdout, "{\"ops\": 10}\n".repeat(15));
    recorder.signal(Signal::SIGINT);
    let summary = recorder.succeeds().stdout;
    assert!(summary.contains("throughput") && !summary.contains("| hostprof-feed"), "{summary}");
    assert!(desk.recording("run.json").windows.len() >= 14);
}

#[test]
fn after_kill_9_the_finished_windows_are_whole() {
    let desk = Desk::new();
    let recorder =
        desk.start("--no-bpf --interval 100ms", &["sh", "-c", &format!("while :; do {TICKER}; done")]);
    desk.wait_for_ticks("run.json", 12);
    recorder.signal(Signal::SIGKILL);
    recorder.ends();
    let report = desk.report("run.json");
    assert!(report.number("/duration_s") > 1.0 && report.0["ended"].is_null());
    assert!(report.number("/throughput/windows") >= 5.0);
    assert!(desk.json("diff run.json run.json")["verdict"].is_string());
    // The socket that it left behind is no obstacle.
    desk.start("--no-bpf", &["true"]).succeeds();
}

#[test]
#[ignore = "needs root, jq and Python"]
fn a_full_disk_keeps_the_earlier_windows_and_loses_none_if_it_is_freed() {
    let desk = Desk::new();
    let record = |afterwards: &str| {
        let load = format!("sleep 0.5; cat /dev/zero > small/filler; sleep 1.3; {afterwards}");
        let script = format!(
            "mkdir -p small; mount -t tmpfs -o size=1m none small; trap 'cp small/run.json .' EXIT
             hostprof record --interval 25ms -o small/run.json -- sh -c '{load}'"
        );
        let ended = desk.spawn(desk.command("unshare").args(["--mount", "bash", "-ec", &script])).ends();
        desk.shell("jq -e .version run.json; python3 -c 'import json; json.load(open(\"run.json\"))'")
            .succeeds();
        (ended, desk.report("run.json").number("/duration_s"))
    };
    let (ended, seconds) = record("true");
    assert!(ended.status.code() == Some(2) && ended.stderr.contains("No space left"), "{ended:?}");
    assert!(seconds > 0.4 && desk.json("diff run.json run.json")["verdict"].is_string());
    let (ended, seconds) = record("rm small/filler; sleep 0.2");
    assert!(
        ended.status.success() && ended.stderr.contains("nothing was lost") && seconds > 1.9,
        "{ended:?}"
    );
}

#[test]
#[ignore = "needs root"]
fn under_sudo_the_file_and_the_command_are_the_users() {
    let desk = Desk::new();
    let sudo = format!("SUDO_UID={NOBODY} SUDO_GID={NOBODY} hostprof record");
    let script = "echo user $(id -u) groups $(id -G) descriptors $(ls /proc/self/fd)";
    let ended = desk.shell(&format!("{sudo} -o run.json -- sh -c '{script}'")).succeeds();
    let inherited = desk.shell("echo $(ls /proc/self/fd)").succeeds().stdout;
    let expected = format!("user {NOBODY} groups {NOBODY} descriptors {}", inherited.trim());
    assert_eq!(ended.stdout.lines().next().unwrap().trim(), expected);
    let file = fs::metadata(desk.path("run.json")).unwrap();
    assert_eq!((file.uid(), file.gid()), (NOBODY, NOBODY));
    assert_eq!(desk.report("run.json").0["collectors"]["threads"]["status"], "active");

    fs::write(desk.path("roots"), "precious").unwrap();
    assert_eq!(desk.shell(&format!("{sudo} --force -o roots -- true")).ends().status.code(), Some(2));
    assert_eq!(fs::read_to_string(desk.path("roots")).unwrap(), "precious");
}

#[test]
#[ignore = "needs root and gcc"]
fn without_root_or_ebpf_all_else_is_recorded_and_the_gap_is_named_once() {
    let desk = Desk::new();
    desk.compile("work", "");
    fs::copy(HOSTPROF, desk.path("hostprof")).unwrap();
    for (user, options, status, mentions) in [(NOBODY, "", "unavailable", 1), (0, "--no-bpf", "disabled", 0)]
    {
        let script = format!("./hostprof record -f -o run.json {options} -- ./work compute 1 1.5");
        let ended = desk.spawn(desk.command("sh").args(["-c", &script]).uid(user).gid(user)).succeeds();
        assert_eq!(ended.stderr.matches("eBPF needs root; run it with sudo").count(), mentions, "{ended:?}");
        let run = Recorded {
            report: desk.report("run.json"),
            recording: desk.recording("run.json"),
            output: ended.stdout,
        };
        assert_eq!(run.report.0["collectors"]["threads"]["status"], status);
        assert_within(10.0, run.report.class("cpu"), run.printed("cpu"), "CPU seconds");
        assert!(run.report.0["thread_seconds"].get("lock").is_none(), "what was not measured is not zero");
        assert!(run.total("host.cpu_user") > 0.0);
    }
}

#[test]
fn a_file_has_one_writer_at_a_time_whatever_is_forced() {
    let desk = Desk::new();
    let first = desk.start("--no-bpf --quiet --interval 100ms --label first=yes", NO_COMMAND);
    desk.shell(r#"echo '{"ops": 5}' > a.log; ln a.log same.log"#).succeeds();
    for (script, cause) in [
        (
            "hostprof record --no-bpf --socket other -f -o run.json -- touch ran",
            "another hostprof is writing",
        ),
        ("hostprof record --no-bpf -o run.json -- touch ran", "exists"),
        ("hostprof-feed import a.log -f -o run.json", "another hostprof is writing"),
        ("hostprof symbolize run.json", "another hostprof is writing"),
        ("hostprof report a.log -o run.json", "is a recording"),
        ("hostprof-feed import a.log -f -o same.log", "one of the inputs"),
        ("hostprof-feed import - -f -o a.log < a.log", "one of the inputs"),
        ("hostprof report - -o a.log < a.log", "one of the inputs"),
        ("hostprof record --no-bpf -f -o both -- touch ran > both", "redirected"),
    ] {
        let ended = desk.shell(script).ends();
        assert!(ended.status.code() == Some(2) && ended.stderr.contains(cause), "{script}: {ended:?}");
    }
    first.signal(Signal::SIGINT);
    first.succeeds();
    assert_eq!(desk.recording("run.json").header.labels["first"], "yes");
    assert!(fs::read(desk.path("a.log")).unwrap().starts_with(b"{\"ops") && !desk.path("ran").exists());
}

#[test]
fn a_load_that_ignores_sigterm_is_named_and_killed() {
    let desk = Desk::new();
    // The script itself dies, and leaves the benchmark behind.
    let script = r#"sh -c 'trap "" TERM; echo $$ > child; exec sleep 600' & wait"#;
    let ended = desk.start("--no-bpf --quiet --duration 1s", &["sh", "-c", script]).succeeds();
    assert!(
        ended.stderr.contains("has not ended on SIGTERM") && ended.stderr.contains("killed the"),
        "{ended:?}"
    );
    let child = fs::read_to_string(desk.path("child")).unwrap().trim().parse().unwrap();
    wait_until(|| !procfs::process::Process::new(child).is_ok_and(|child| child.is_alive()), String::new);
}

#[test]
fn the_standard_output_is_the_benchmarks_alone() {
    let ended = Desk::new().start("--no-bpf --interval 100ms", &["sh", "-c", TICKER]).succeeds();
    assert_eq!(ended.stdout, "{\"ops\": 10}\n".repeat(15));
    assert!(ended.stderr.contains("throughput"), "{ended:?}");
}

#[test]
fn a_target_that_dies_just_before_the_load_ends_is_the_reason() {
    let desk = Desk::new();
    let target = desk.shell("exec sleep 600");
    let load = format!("kill -KILL {}; sleep 0.2", target.pid());
    desk.start(&format!("--no-bpf --interval 1m --pid {}", target.pid()), &["sh", "-c", &load]).succeeds();
    assert_eq!(desk.report("run.json").0["ended"], "the target exited");
}
