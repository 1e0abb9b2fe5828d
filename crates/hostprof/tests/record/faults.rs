//! Things that go wrong during a recording, after which nothing is lost and nothing is wrong.

use crate::fixture::*;
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use std::time::Duration;

const STEADY_LOAD: [&str; 5] = ["sysbench", "cpu", "--rate=200", "--report-interval=1", "run"];

fn steady_load(seconds: u32) -> Vec<String> {
    STEADY_LOAD.map(String::from).into_iter().chain([format!("--time={seconds}")]).collect()
}

#[test]
#[ignore = "needs root and gcc"]
fn a_target_that_dies_ends_the_recording() {
    let desk = Desk::new();
    desk.compile("work", "");
    let target = desk.shell("exec ./work hold_and_doze 3 600");
    target.wait_to_say("started");
    let recorder = desk.start(&format!("--interval 250ms --pid {}", target.pid()), NO_COMMAND);
    let began = std::time::Instant::now();
    desk.wait_for_ticks("run.json", 6);
    target.signal(Signal::SIGKILL);
    let lived = began.elapsed().as_secs_f64();
    recorder.wait_to_say("work has exited");
    let report = desk.finish(recorder).report;
    assert_eq!(report.0["ended"], "the target exited");
    assert_within(15.0, report.class("lock"), 2.0 * lived, "lock seconds");
}

#[test]
#[ignore = "needs root and gcc"]
fn a_target_that_calls_exec_is_followed_into_its_new_program() {
    let desk = Desk::new();
    desk.compile("locks", "");
    let target = desk.shell("until [ -e go ]; do sleep 0.1; done; exec ./locks 1");
    let recorder = desk.start(&format!("--interval 250ms --pid {}", target.pid()), NO_COMMAND);
    desk.wait_for_ticks("run.json", 1);
    std::fs::write(desk.path("go"), "").unwrap();
    let run = Recorded { output: target.succeeds().stdout, ..desk.finish(recorder) };
    for name in ["short_lock", "long_lock"] {
        let seconds = run.report.lock(name)["seconds"].as_f64().unwrap();
        assert_within(15.0, seconds, run.printed(&format!("{name} seconds")), name);
    }
}

#[test]
#[ignore = "needs root and gcc"]
fn a_process_that_takes_the_targets_pid_is_not_recorded() {
    let desk = Desk::new();
    desk.compile("work", "");
    // In a namespace of its own, a test may choose the next pid.
    let script = "
        sleep 600 & target=$!
        hostprof record -o run.json --interval 1500ms --pid $target & recorder=$!
        until [ -s run.json ]; do sleep 0.05; done
        kill $target; wait $target || true
        echo $((target - 1)) > /proc/sys/kernel/ns_last_pid
        ./work compute 1 600 & [ $! = $target ]
        wait $recorder";
    let mut container = desk.command("unshare");
    container.args(["--pid", "--fork", "--mount-proc", "bash", "-ec", script]);
    let run = desk.finish(desk.spawn(&mut container));
    assert_eq!(run.report.0["ended"], "the target exited");
    assert!(run.report.class("cpu") < 0.05 && run.total("target.cpu_user") < 50_000.0);
}

#[test]
#[ignore = "needs root, gcc and sysbench"]
fn steps_of_the_wall_clock_change_nothing() {
    let desk = Desk::new();
    desk.compile("clock_step", "-shared -fPIC");
    let preload = format!("LD_PRELOAD={}", desk.path("clock_step").display());
    let load = steady_load(4).join(" ");
    let run = desk.finish(desk.shell(&format!("{preload} hostprof record -o run.json -- {load}")));
    assert!((4.0..6.0).contains(&run.report.number("/duration_s")));
    assert!(run.recording.ticks().all(|tick| run.recording.seconds(tick..tick + 1) < 1.9));
    assert!(run.report.number("/throughput/windows") >= 3.0);
    assert_within(20.0, run.report.number("/throughput/mean"), 200.0, "events a second");
}

#[test]
#[ignore = "slow: needs root, gcc and sysbench"]
fn a_recorder_that_is_stopped_for_ten_seconds_holds_nothing_up_and_loses_nothing() {
    let desk = Desk::new();
    desk.compile("work", "");
    let target = desk.shell("exec ./work hold_and_doze 3 600");
    target.wait_to_say("started");
    let recorder = desk.start(&format!("--pid {}", target.pid()), &steady_load(14));
    desk.wait_for_ticks("run.json", 2);
    let alone = Pid::from_raw(recorder.pid() as i32);
    kill(alone, Signal::SIGSTOP).unwrap();
    std::thread::sleep(Duration::from_secs(10));
    kill(alone, Signal::SIGCONT).unwrap();
    let run = desk.finish(recorder);
    let (report, seconds) = (&run.report, run.report.number("/duration_s"));
    assert_within(2.0, report.all_classes(), 4.0 * seconds, "thread seconds");
    assert_within(5.0, report.class("lock"), 2.0 * seconds, "lock seconds");

    let windows = run.recording.windows.to_vec();
    assert_eq!(windows.len(), run.output.matches("s ] thds:").count());
    assert!(
        windows.windows(2).all(|pair| (pair[1].start_us - pair[0].end_us).abs() < 300_000),
        "{windows:?}"
    );
    assert_within(10.0, report.number("/throughput/mean"), 200.0, "events a second");
}

#[test]
#[ignore = "needs root and gcc"]
fn a_storm_that_fills_the_maps_and_the_ring_keeps_totals_exact_and_counts_its_losses() {
    let desk = Desk::new();
    desk.compile("work", "");
    let run = desk.record("", &["./work", "storm", "16", "3"]);
    assert_within(2.0, run.report.all_classes(), run.printed("lifetimes"), "thread seconds");
    let waits: u64 = run.report.waits(|_| true).iter().map(|wait| wait.count).sum();
    assert_within(2.0, waits as f64, run.printed("sleeps"), "waits");
    assert!(run.total("hostprof.lost_stacks") > 0.0 && run.recording.sites.len() > 1500);
    assert!(
        run.report.0["warnings"].to_string().contains("stack samples were dropped"),
        "{}",
        run.report.0["warnings"]
    );
    assert!(run.report.seconds(|wait| wait.stack.is_empty()) > 0.0, "time with no stack is a row of its own");
}

#[test]
#[ignore = "needs root and gcc"]
fn stacks_keep_up_on_a_host_that_the_target_saturates() {
    let desk = Desk::new();
    desk.compile("work", "");
    let target = desk.shell("exec ./work compute 64 600");
    target.wait_to_say("started");
    let run = desk.record(&format!("--duration 3s --pid {}", target.pid()), NO_COMMAND);
    let sampled = run.recording.threads.iter().filter(|tick| !tick.cpu_stacks.is_empty());
    assert!(sampled.count() >= 2 && run.total("hostprof.lost_stacks") == 0.0);
    assert_eq!(run.report.0["functions"][0]["function"], "checksum");
}

#[test]
#[ignore = "needs root and gcc"]
fn thousands_of_sleeping_threads_are_idle_and_all_counted() {
    let desk = Desk::new();
    desk.compile("work", "");
    let target = desk.shell("exec ./work doze 3000 600");
    target.wait_to_say("started");
    let run = desk.record(&format!("--duration 2s --pid {}", target.pid()), NO_COMMAND);
    let (report, lifetimes) = (&run.report, 3001.0 * run.report.number("/duration_s"));
    assert_within(2.0, report.all_classes(), lifetimes, "thread seconds");
    assert!(report.class("cpu") < 2.0 && report.seconds(|wait| wait.passes("doze")) > 0.8 * lifetimes);
    assert_eq!(run.total("hostprof.lost_threads"), 0.0);
}

#[test]
#[ignore = "needs root"]
fn a_program_that_never_sleeps_is_not_taken_for_the_shell_that_started_it() {
    let desk = Desk::new();
    let run = desk.record("--duration 500ms", &["sh", "-c", "exec sha1sum /dev/zero"]);
    let running = run.recording.threads.iter().flat_map(|tick| tick.running.0);
    let longest = running.max_by_key(|[_, cpu_us, _]| *cpu_us).unwrap();
    assert_eq!(run.recording.sites[longest[0] as usize].process, "sha1sum");

    // This one is over before its settings can be read, and the shell's are not its own.
    std::fs::remove_file(desk.path("run.json")).unwrap();
    let settings = desk.record("", &["sleep", "0.1"]).report.0["settings"].clone();
    assert!(settings["target.binary"].is_null() && settings["kernel.release"].is_string(), "{settings}");
}
