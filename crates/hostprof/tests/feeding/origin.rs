//! Whose throughput, labels, marks and settings enter which recording.

use crate::fixture::{Desk, assert_within};
use crate::{LOAD, quoted};
use hostprof_analyze::throughput::Throughput;
use hostprof_recording::{Recording, Side};
use hostprof_testbed::servers::Server;
use nix::sys::signal::Signal;

/// A desk on which several recorders share one directory of sockets, and `./load` is a program.
fn shared_desk() -> Desk {
    let desk = Desk::new();
    std::fs::write(desk.path("load"), format!("#!/bin/bash\n{LOAD}load \"$@\"")).unwrap();
    desk.run("chmod 755 load; mkdir feed.sock; cp $(command -v hostprof-feed) feed");
    desk
}

#[track_caller]
fn assert_holds(recording: &Recording, rate: f64, who: &str, marks: &[&str]) {
    let throughput = Throughput::of(recording);
    let [run] = &throughput.runs[..] else { panic!("{:?}", recording.feeds) };
    assert_within(3.0, run.mean(), rate, who);
    assert_eq!((run.generators, run.labels["test"].as_str()), (1, who));
    assert_eq!(Vec::from_iter(recording.marks.iter().map(|mark| &mark.name)), marks);
}

#[test]
#[ignore = "needs python3"]
fn each_record_counts_its_own_load_and_the_sidecar_that_of_its_server() {
    let desk = shared_desk();
    let [a, b] = [(); 2].map(|()| desk.shell("exec sleep 600"));
    let service = desk.serve("", &format!("--no-bpf --pid {}", a.pid()));
    let watcher = desk.start(&format!("--no-bpf --quiet --pid {}", b.pid()), crate::NO_COMMAND);
    // A feed is the load's even if it has lost its environment, or else its parent.
    let meet = "until [ -e go ]; do sleep 0.02; done";
    let loads = [
        ("a", a.pid(), "./load 2 10 | env -u HOSTPROF_RECORDING ./feed -l test=a > /dev/null"),
        (
            "b",
            b.pid(),
            r#"(setsid sh -c "./load 2 500 | ./feed -l test=b; touch done" &); until [ -e done ]; do sleep 0.1; done"#,
        ),
    ];
    let recorders = loads.map(|(name, pid, load)| {
        let script = format!("{meet}; ./feed mark in-{name}; {load}; until [ -e end ]; do sleep 0.02; done");
        let recorder =
            desk.shell(&format!("hostprof record --no-bpf -q -p {pid} -o {name}.json -- sh -c '{script}'"));
        recorder.wait_to_say("hostprof: recording");
        recorder
    });
    desk.run("./feed mark outside; touch go; until [ -e done ]; do sleep 0.1; done");
    desk.runs(1);
    desk.stop(watcher);
    assert_within(
        3.0,
        desk.json("runs --dir kept")[0]["throughput"]["mean"].as_f64().unwrap(),
        100.0,
        "serve",
    );
    drop(service);
    desk.run("./load 0.5 70 | ./feed -l test=stray; touch end");
    recorders.into_iter().for_each(|recorder| drop(recorder.succeeds()));
    assert_holds(&desk.recording("a.json"), 100.0, "a", &["outside", "in-a"]);
    assert_holds(&desk.recording("b.json"), 5000.0, "b", &["outside", "in-b"]);
    let watched = desk.recording("run.json");
    assert!(watched.marks.iter().all(|mark| mark.name != "in-a"), "{:?}", watched.marks);
}

#[test]
#[ignore = "needs root and python3"]
fn no_feed_reaches_the_record_of_another_user() {
    let desk = shared_desk();
    let sudo = |uid: u32| format!("env SUDO_UID={uid} SUDO_GID={uid}");
    let recorders = [("alice", sudo(50001)), ("root", String::new())].map(|(name, sudo)| {
        let recorder = desk.shell(&format!("exec {sudo} hostprof record --no-bpf -q -o {name}.json"));
        recorder.wait_to_say("hostprof: recording");
        recorder
    });
    let (alice, bob) = (sudo(50001), sudo(50002));
    desk.run(&format!(
        "./load 2 10 | setpriv --reuid 50001 --regid 50001 --clear-groups ./feed -l test=alice &
         ./load 2 30 | ./feed -l test=root &
         {bob} hostprof record --no-bpf -q -o bob.json -- ./load 2 500 &
         {alice} ./feed mark hers; ./feed mark roots; {bob} ./feed mark his; wait"
    ));
    assert!(desk.run(&format!("{bob} ./feed mark lost 2>&1")).contains("is closed to this user"));
    for recorder in recorders {
        recorder.signal(Signal::SIGINT);
        recorder.succeeds();
    }
    assert_holds(&desk.recording("alice.json"), 100.0, "alice", &["hers"]);
    assert_holds(&desk.recording("root.json"), 300.0, "root", &["roots"]);
    assert_within(3.0, desk.report("bob.json").number("/throughput/mean"), 5000.0, "bob");
}

#[test]
#[ignore = "needs root and Redis"]
fn benchmarks_and_pollers_count_only_for_the_server_that_they_are_connected_to() {
    let desk = shared_desk();
    let [ours, other] = ["111", "222"].map(|limit| Server::redis(&["--maxclients", limit]));
    let service = desk.serve("", &format!("--no-bpf --pid {}", ours.pid()));
    let recorder = desk.start(&format!("--no-bpf --quiet --pid {}", ours.pid()), crate::NO_COMMAND);
    let with_load =
        desk.shell(&format!("exec hostprof record --no-bpf -q -p {} -o load.json -- sleep 600", ours.pid()));
    with_load.wait_to_say("hostprof: recording");
    for (name, server) in [("other", &other), ("ours", &ours)] {
        let (port, socket) = (server.port(), server.socket().display().to_string());
        let load = quoted(&server.redis_benchmark(&["-t", "get", "-c", "2", "-n", "1000000000"]));
        desk.run(&format!(
            "./feed poll redis://127.0.0.1:{port} -l test={name} --duration 2500ms &
             ./feed poll 'redis://?socket={socket}' --settings-only --duration 1s &
             timeout 2.5 redis-benchmark -s {socket} -t get -c 2 -n 1000000000 | cat | ./feed -l test={name} > /dev/null &
             ./feed -l test={name} -- timeout 2.5 {load} > /dev/null || true; wait"
        ));
    }
    desk.stop(recorder);
    for process in [with_load, service] {
        process.signal(Signal::SIGTERM);
        process.succeeds();
    }
    let history = desk.run("ls kept/history/*");
    for (file, loads) in [("run.json", 2), (history.trim(), 2), ("load.json", 0)] {
        let Recording { feeds, settings, .. } = desk.recording(file);
        let count = |side| feeds.iter().filter(|feed| feed.side == side).count();
        assert_eq!((count(Side::Client), count(Side::Server)), (loads, 1), "{file}: {feeds:?}");
        assert!(feeds.iter().all(|feed| feed.labels["test"] == "ours"), "{file}: {feeds:?}");
        let limits = Vec::from_iter(settings.iter().filter_map(|it| it.values.get("server.maxclients")));
        assert!(!limits.is_empty() && limits.iter().all(|limit| *limit == "111"), "{file}: {limits:?}");
    }
}
