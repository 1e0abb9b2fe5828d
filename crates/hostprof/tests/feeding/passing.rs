//! The benchmark is never harmed, and its windows arrive however it is connected.

use crate::LOAD;
use crate::fixture::{Desk, assert_within, wait_until};
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use std::io::{Read, Write};
use std::os::unix::process::ExitStatusExt;
use std::process::Stdio;

#[test]
fn output_and_status_pass_through_unchanged() {
    let desk = Desk::new();
    let mut random = fastrand::Rng::with_seed(5);
    std::fs::write(desk.path("bytes"), Vec::from_iter((0..300_000).map(|_| random.u8(..)))).unwrap();
    desk.run("hostprof-feed < <(cat bytes) | cmp - bytes");
    desk.run("hostprof-feed -- cat < bytes | cmp - bytes");
    let ended = desk.shell("hostprof-feed -- sh -c 'echo out; echo err >&2; exit 7'").ends();
    assert_eq!((ended.status.code(), ended.stdout.as_str()), (Some(7), "out\n"));
    assert!(ended.stderr.lines().any(|line| line == "err"), "{ended:?}");
    assert!(ended.stderr.contains("no recorder is running") && ended.stderr.contains("exited with status 7"));
}

#[test]
fn half_a_line_is_passed_on_at_once() {
    let desk = Desk::new();
    for arguments in [&[][..], &["--", "cat"]] {
        let mut command = desk.command("hostprof-feed");
        command.args(arguments).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
        let mut feed = command.spawn().unwrap();
        feed.stdin.as_mut().unwrap().write_all(b"half").unwrap();
        let mut passed = [0; 4];
        feed.stdout.as_mut().unwrap().read_exact(&mut passed).unwrap();
        assert_eq!(&passed, b"half");
        assert!(feed.wait().unwrap().success());
    }
}

#[test]
fn signals_reach_the_command_and_its_death_is_ours() {
    let desk = Desk::new();
    let feed = desk.shell(r#"exec hostprof-feed -- sh -c 'trap "echo told; exit 3" TERM; echo up; while sleep 0.1; do :; done'"#);
    feed.wait_to_say("up");
    kill(Pid::from_raw(feed.pid() as i32), Signal::SIGTERM).unwrap();
    let ended = feed.ends();
    assert_eq!((ended.status.code(), ended.stdout.as_str()), (Some(3), "up\ntold\n"));
    let killed = desk.shell("exec hostprof-feed -- sh -c 'kill -USR1 $$'").ends();
    assert_eq!(killed.status.signal(), Some(Signal::SIGUSR1 as i32));
    assert_eq!(desk.run("hostprof-feed -- yes | head -n 1 || echo ${PIPESTATUS[0]}"), "y\n141\n");
}

#[test]
fn a_stopped_recorder_blocks_nothing_and_an_endless_pipe_takes_no_memory() {
    let desk = Desk::new();
    let recorder = desk.listen();
    recorder.signal(Signal::SIGSTOP);
    let mut command = desk.command("hostprof-feed");
    command
        .stdin(Stdio::piped())
        .stdout(Stdio::null())
        .stderr(std::fs::File::create(desk.path("said")).unwrap());
    let mut feed = command.spawn().unwrap();
    let mut seconds = 0;
    let mut peak_kib_after = |rows: u32| {
        let row = |second| format!("progress: {second}.0 s, 250.0 tps, lat 3.998 ms stddev 0.412\n");
        let mut chunk: String = (seconds + 1..=seconds + rows).map(row).collect();
        chunk.push_str(&("an endless line ".repeat(rows as usize * 10) + "\n"));
        seconds += rows;
        feed.stdin.as_mut().unwrap().write_all(chunk.as_bytes()).unwrap();
        procfs::process::Process::new(feed.id() as i32).unwrap().status().unwrap().vmhwm.unwrap()
    };
    let (early, late) = (peak_kib_after(30_000), peak_kib_after(90_000));
    assert!(late < early + 2048, "memory grew from {early} to {late} KiB");
    assert!(feed.wait().unwrap().success());
    assert!(std::fs::read_to_string(desk.path("said")).unwrap().contains("a recorder is not reading"));
}

#[test]
#[ignore = "needs python3"]
fn a_feed_finds_a_recorder_that_starts_later_or_again() {
    let desk = Desk::new();
    let feed = desk.shell(&format!("{LOAD}load 600 50 | hostprof-feed"));
    feed.wait_to_say("no recorder is running");
    for _ in 0..2 {
        let recorder = desk.listen();
        let windows =
            || std::fs::read_to_string(desk.path("run.json")).unwrap().matches(r#"{"window""#).count();
        wait_until(|| windows() >= 3, || feed.output());
        assert_within(2.0, desk.stop(recorder).runs[0].mean(), 500.0, "operations per second");
    }
    assert!(feed.output().contains("connected to the recorder"), "{}", feed.output());
}

#[test]
#[ignore = "needs python3"]
fn generators_out_of_phase_add_up_and_marks_cut_them() {
    let desk = Desk::new();
    let recorder = desk.listen();
    // The second stands for a remote one, whose lines come late and in bursts.
    desk.run(
        "load 4 100 | hostprof-feed > first & sleep 0.25
         load 4 30 | while read -r a && read -r b; do echo \"$a\"$'\\n'\"$b\"; done | hostprof-feed > second &
         until [ -s first ] && [ -s second ]; do sleep 0.05; done
         sleep 0.5; hostprof-feed mark warm; sleep 1.5; hostprof-feed mark done; wait",
    );
    let throughput = desk.stop(recorder);
    assert_eq!(Vec::from_iter(throughput.runs.iter().map(|run| run.generators)), [2]);
    let report = desk.report("run.json --from warm --to done");
    assert_within(2.0, report.number("/throughput/mean"), 1300.0, "both together");
    assert_eq!(report.0["dips"].as_array().unwrap().len(), 0);
}

#[test]
fn a_last_report_that_arrives_with_the_summary_is_of_the_same_run() {
    let desk = Desk::new();
    let recorder = desk.listen();
    let script = r#"report() { sleep 1; $2; echo "progress: $1.0 s, 100.0 tps, lat 1.0 ms stddev 0.1" >&2; }
        report 1; report 2 "kill -STOP $PPID"
        printf 'transaction type: x\nnumber of transactions actually processed: 200\ntps = 100.0\n'
        kill -CONT $PPID"#;
    desk.spawn(desk.command("hostprof-feed").args(["--", "sh", "-c", script])).succeeds();
    let runs = desk.stop(recorder).runs;
    assert_eq!(Vec::from_iter(runs.iter().map(|run| run.generators)), [1]);
    assert_within(2.0, runs[0].mean(), 100.0, "transactions per second");
}
