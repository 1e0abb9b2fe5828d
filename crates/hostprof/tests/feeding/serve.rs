//! `serve`: finding servers, runs, ranges of time, and being stopped.

use crate::fixture::{Desk, Process, assert_within, wait_until};
use crate::{LOAD, printed, quoted};
use hostprof_recording::EndReason;
use hostprof_testbed::servers::Server;
use nix::sys::signal::Signal;
use std::os::unix::net::UnixDatagram;

/// Records the host alone, whatever else runs here.
pub const NO_SERVER: &str = "--no-bpf --name no-such-server";

fn stop(service: Process) {
    service.signal(Signal::SIGTERM);
    service.succeeds();
}

#[test]
#[ignore = "needs root, MariaDB and sysbench"]
fn a_benchmark_is_a_run_with_wait_stacks_and_the_history_agrees_with_it() {
    let (desk, mut server) = (Desk::new(), Server::mariadb(&[]));
    server.sysbench_prepare(1, 2000);
    let service = desk.serve("rotate = '2s'", &format!("--pid {}", server.pid()));
    server.restart();
    service.wait_to_say(&format!("mariadbd has restarted, as process {}", server.pid()));
    let load = quoted(&server.sysbench("oltp_write_only", &["--threads=4", "--time=5"]));
    let output = desk.run(&format!("sleep 1; hostprof-feed --label name=durable -- {load}"));
    let [run] = &desk.runs(1)[..] else { unreachable!() };
    let tps = printed(&output, "transactions:") / printed(&output, "total time:");
    assert_within(2.0, run["throughput"]["mean"].as_f64().unwrap(), tps, "the listed throughput");
    assert_eq!((&run["server"], &run["labels"]["test"]), (&"mariadbd".into(), &"oltp_write_only".into()));
    stop(service);

    let report = desk.report("kept/durable");
    assert!(
        report.seconds(|wait| wait.class == "fsync" && wait.passes("ha_commit_trans")) > 0.0,
        "{}",
        report.longest_waits()
    );
    assert_eq!(report.0["warnings"].to_string().find("unfinished"), None);
    let started = run["started"].as_str().unwrap().parse::<jiff::Timestamp>().unwrap();
    let file = desk.runs(1)[0]["file"].as_str().unwrap().to_owned();
    let length_us = *desk.recording(&file).tick_ends_us.last().unwrap();
    // A range takes in whole ticks, so it stays clear of those on each side.
    let (from, length_us) = (started + jiff::SignedDuration::from_millis(20), length_us - 40_000);
    let joined = desk.report(&format!("kept/{from}..+{length_us}us"));
    assert!(desk.path("kept/history").read_dir().unwrap().count() >= 3);
    assert_within(
        3.0,
        joined.number("/throughput/mean"),
        report.number("/throughput/mean"),
        "joined throughput",
    );
    assert_within(3.0, joined.all_classes(), report.all_classes(), "joined thread time");
    assert_within(3.0, joined.class("fsync"), report.class("fsync"), "joined fsync time");
    let events = desk.report("kept/5m-ago..now").0["notices"].to_string();
    assert!(events.contains("mariadbd has exited") && events.contains("has restarted"), "{events}");
}

#[test]
#[ignore = "needs root and Redis"]
fn servers_are_found_without_help_and_never_mixed() {
    let desk = Desk::new();
    // In a namespace of their own, these are the only servers that there are.
    std::fs::write(
        desk.path("script"),
        r#"await() { timeout 60 sh -c "until grep -q '$1' log; do sleep 0.05; done"; }
           start() { mkdir -p $1; redis-server --dir $1 --port 0 --unixsocket $PWD/$1.sock > /dev/null & }
           hostprof serve --config /dev/null --no-bpf --dir kept 2> log & service=$!
           await 'waiting for a database server'
           start busy; busy=$!; await 'recording redis-server,'
           start idle; sleep 0.3
           hostprof-feed -- redis-benchmark -s busy.sock -t get -n 150000 -q > /dev/null
           await 'recording redis-server-2'; await 'recorded the run'
           kill $busy; wait $busy; start busy; await 'redis-server has restarted'
           hostprof record --name redis-server -o mixed.json 2> refusal || true
           kill $service; wait $service"#,
    )
    .unwrap();
    desk.run("unshare --pid --fork --kill-child --mount-proc bash -e script || { cat log; exit 1; }");
    assert_eq!(desk.runs(1)[0]["server"], "redis-server");
    assert!(desk.run("cat refusal").contains("redis-server runs more than once"));
    let ambiguous = desk.shell("hostprof report kept/5m-ago..now").ends();
    assert!(
        ambiguous.stderr.contains("several servers were recorded then (redis-server, redis-server-2)"),
        "{ambiguous:?}"
    );
    let cpu = |server| desk.report(&format!("kept/{server}@5m-ago..now")).class("cpu");
    assert!(cpu("redis-server") > 5.0 * cpu("redis-server-2"));
}

#[test]
#[ignore = "needs python3"]
fn a_feed_reaches_both_serve_and_record_and_outlives_kill_9() {
    let desk = Desk::new();
    desk.run("mkdir feed.sock");
    let killed = desk.serve("interval = '200ms'", NO_SERVER);
    let recorder = desk.listen();
    let feed = desk.shell(&format!("{LOAD}load 600 70 | hostprof-feed"));
    let length = |run: usize| desk.json("runs --dir kept")[run]["duration_s"].as_f64();
    wait_until(|| length(0) > Some(1.0), || killed.output());
    killed.signal(Signal::SIGKILL);
    killed.ends();
    let service = desk.serve("interval = '200ms'", NO_SERVER);
    wait_until(|| length(1) > Some(1.0), || service.output());
    drop(feed);
    assert_within(2.0, desk.stop(recorder).runs[0].mean(), 700.0, "record");
    stop(service);

    let runs = desk.json("runs --dir kept");
    assert_eq!((&runs[0]["finished"], &runs[1]["finished"]), (&false.into(), &true.into()));
    assert!(runs[0]["file"].as_str().unwrap().ends_with(".json.gz"));
    for name in ["kept/last", "kept/last~1", "kept/5m-ago..now", runs[0]["file"].as_str().unwrap()] {
        let report = desk.report(name);
        assert_within(2.0, report.number("/throughput/mean"), 700.0, name);
        assert_eq!((report.0["dips"].to_string(), report.0["runs"].to_string()), ("[]".into(), "[]".into()));
    }
}

#[test]
#[ignore = "needs root"]
fn record_takes_its_target_by_name_or_by_cgroup() {
    let desk = Desk::new();
    std::fs::write(
        desk.path("script"),
        r#"cp /bin/sleep napper; ./napper 600 & until [ $(cat /proc/$!/comm) = napper ]; do sleep 0.01; done
           record() { hostprof record --no-bpf --quiet --duration 200ms "$@"; }
           record --name napper -o named.json
           record --cgroup "$(tail -n 1 /proc/self/cgroup | cut -d: -f3)" -o grouped.json
           record --unit no-such-unit 2> refusal || true"#,
    )
    .unwrap();
    desk.run("unshare --pid --fork --kill-child --mount-proc bash -e script");
    let processes = |name| {
        let recording = desk.recording(name);
        recording.series("target.processes", "").unwrap().values(0..1).next().flatten()
    };
    assert_eq!(desk.recording("named.json").header.target.as_deref(), Some("napper"));
    assert_eq!((processes("named.json"), processes("grouped.json")), (Some(1), Some(2)));
    assert!(desk.run("cat refusal").contains("no process runs in no-such-unit"));
}

#[test]
fn systemd_is_told_of_the_start_and_hears_from_the_watchdog() {
    let desk = Desk::new();
    let systemd = UnixDatagram::bind(desk.path("notify")).unwrap();
    systemd.set_read_timeout(Some(std::time::Duration::from_secs(60))).unwrap();
    let service = desk.shell(&format!(
        "export NOTIFY_SOCKET=$PWD/notify WATCHDOG_USEC=400000 WATCHDOG_PID=$$ STATE_DIRECTORY=$PWD/kept
         exec hostprof serve --config /dev/null {NO_SERVER}"
    ));
    let next = || {
        let mut message = [0; 512];
        let length = systemd.recv(&mut message).unwrap();
        String::from_utf8_lossy(&message[..length]).into_owned()
    };
    assert!(next().starts_with("READY=1\nSTATUS=waiting for no-such-server"));
    assert!(next().starts_with("WATCHDOG=1") && next().starts_with("WATCHDOG=1"));
    let second = desk.shell(&format!("hostprof serve --config /dev/null --dir kept {NO_SERVER}")).ends();
    assert!(second.stderr.contains("another `hostprof serve`"), "{second:?}");
    stop(service);
    let file = desk.run("ls kept/history/*");
    assert_eq!(desk.recording(file.trim()).end.unwrap().reason, EndReason::ServiceStopped);
    let missing = desk.shell("hostprof report kept/2001-01-01").ends();
    assert!(missing.stderr.contains("nothing was recorded from 2001-01-01"), "{missing:?}");
}

#[test]
fn the_shipped_configuration_is_valid_line_by_line() {
    let desk = Desk::new();
    let shipped = include_str!("../../../../packaging/config.toml");
    desk.run("touch rules.txt");
    let shipped = shipped.replace("/etc/hostprof/rules.txt", desk.path("rules.txt").to_str().unwrap());
    let (keys, labels) = shipped.split_once("#[labels]").unwrap();
    let lines = keys.lines().filter_map(|line| line.strip_prefix('#')).filter(|line| !line.starts_with(' '));
    for config in lines.map(String::from).chain([format!("[labels]{}", labels.replace("\n#", "\n"))]) {
        std::fs::write(desk.path("config.toml"), &config).unwrap();
        // The configuration is read first, and then the target is looked for.
        let ended = desk.shell("hostprof serve --config config.toml --pid 2147483647").ends();
        assert!(ended.stderr.contains("there is no process"), "{config}: {ended:?}");
    }
}

#[test]
#[ignore = "needs python3"]
fn a_run_says_that_its_load_failed_or_that_its_server_died() {
    let desk = Desk::new();
    desk.run("cp /bin/sleep mortal");
    let server = desk.shell("exec ./mortal 600");
    wait_until(|| desk.run(&format!("cat /proc/{}/comm", server.pid())) == "mortal\n", String::new);
    let service = desk.serve("", &format!("--no-bpf --pid {}", server.pid()));
    desk.run(&format!(
        "load 0.5 10 | hostprof-feed -l name=sound
         hostprof-feed -l name=failed -- sh -c 'sleep 1; echo progress: 1.0 s, 9.0 tps, lat 1.0 ms stddev 0.1; exit 1' || true
         (load 0.5 10; kill -KILL {}; sleep 0.2) | hostprof-feed -l name=died",
        server.pid()
    ));
    stop(service);
    let ends =
        ["sound", "failed", "died"].map(|name| desk.report(&format!("kept/{name}")).0["ended"].clone());
    assert_eq!(ends, ["the benchmark ended", "the command failed", "the target exited"]);
}

#[test]
#[ignore = "needs root and Redis"]
fn a_fifth_server_that_is_driven_takes_the_place_of_an_idle_one() {
    let desk = Desk::new();
    std::fs::write(
        desk.path("script"),
        r#"await() { timeout 60 sh -c "until grep -q '$1' log; do sleep 0.05; done"; }
           for n in 1 2 3 4 5; do
             mkdir $n; redis-server --dir $n --port 0 --unixsocket $PWD/$n.sock > /dev/null &
             until [ -S $n.sock ]; do sleep 0.05; done
           done
           hostprof serve --config /dev/null --no-bpf --dir kept 2> log & service=$!
           await '4 servers are recorded already'; await ready
           timeout 2.5 redis-benchmark -s 5.sock -t get -c 2 -n 1000000000 | hostprof-feed > /dev/null
           await 'gives its place'; kill $service; wait $service"#,
    )
    .unwrap();
    desk.run("unshare --pid --fork --kill-child --mount-proc bash -e script || { cat log; exit 1; }");
    desk.runs(1);
    assert!(desk.report("kept/last").class("cpu") > 0.02);
}
