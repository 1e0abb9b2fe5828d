//! Experiments on real servers, in which `examples/ab/slowdown.c` takes a known share of the time.

use crate::rig::{Rig, run};
use hostprof_testbed::servers::{Kind, Server};
use serde_json::Value;
use std::process::Command;

/// The file `name` holds its share, which starts as `digits`.
fn slowed(rig: &Rig, kind: Kind, name: &str, digits: &str) -> Server {
    let (library, share) = (rig.path(&format!("{name}.so")), rig.path(name));
    let source = concat!(env!("CARGO_MANIFEST_DIR"), "/../../examples/ab/slowdown.c");
    let mut compiler = Command::new("cc");
    compiler.args(["-std=c23", "-O2", "-shared", "-fPIC", source, "-o"]).arg(&library);
    assert!(compiler.args((kind == Kind::Redis).then_some("-DREDIS")).status().unwrap().success());
    std::fs::write(&share, digits).unwrap();
    let variables =
        [format!("LD_PRELOAD={}", library.display()), format!("SLOWDOWN_FILE={}", share.display())];
    Server::start(kind, &["env", &variables[0], &variables[1]], &[])
}

#[track_caller]
fn assert_half_is_lost_to_the_planted_function(result: &Value) {
    let said = format!(
        "{} {} {} {}",
        result["answer"], result["throughput"], result["reading"], result["functions"]
    );
    let holds_half = |at: &Value| at[0].as_f64() <= Some(-0.45) && at[1].as_f64() >= Some(-0.55);
    assert!(result["verdict"] == "slower" && holds_half(&result["throughput"]["interval"]), "{said}");
    let functions = result["functions"].as_array().unwrap();
    let planted = functions.iter().find(|function| function["name"] == "planted_slowdown");
    assert!(planted.is_some_and(|planted| planted["interval"][0].as_f64() > Some(0.0)), "{said}");
    assert!(result["causes"][0]["interval"].is_array(), "{said}");
}

#[test]
#[ignore = "needs root, MariaDB and sysbench"]
fn a_live_switch_is_measured_in_slices_of_the_servers_count() {
    let rig = Rig::new();
    let server = slowed(&rig, Kind::MariaDb, "share", "0000");
    server.sysbench_prepare(1, 1000);
    let [before, after] = [("0000", 100), ("5000", 200)].map(|(share, value)| {
        let set = format!("SET GLOBAL max_connections = {value}");
        format!(
            "printf {share} 1<>share; mariadb --no-defaults -uroot -S {} -e '{set}'",
            server.socket().display()
        )
    });
    let pid = server.pid().to_string();
    let options = [
        "--live",
        "--frequency=500",
        "--pid",
        &pid,
        "--max-time",
        "20s",
        "--before",
        &before,
        "--after",
        &after,
    ];
    let result = run(&mut rig.ab(&options, &server.sysbench("oltp_point_select", &["--time=0"]))).json(0);
    assert_half_is_lost_to_the_planted_function(&result);
    assert_eq!([&result["slices"]["meter"], &result["unit"]], ["server", "transactions"]);
    assert!(result["statements"][0]["interval"].is_array());
    let setting =
        result["settings"].as_array().unwrap().iter().find(|it| it["name"] == "server.max_connections");
    assert!(
        setting.is_some_and(|it| it["before"] == "100" && it["after"] == "200"),
        "{}",
        result["settings"]
    );
    assert_eq!(server.sql("SELECT @@max_connections"), "100");
    assert_eq!(rig.diff(&["--format", "json"]).json(0)["throughput"], result["throughput"]);
}

#[test]
#[ignore = "needs root and Redis"]
fn each_of_two_builds_side_by_side_is_recorded_in_its_own_turns() {
    let rig = Rig::new();
    let servers = [("before", "0000"), ("after", "5000")].map(|(side, share)| {
        let server = slowed(&rig, Kind::Redis, side, share);
        std::os::unix::fs::symlink(server.socket(), rig.path(&format!("{side}.sock"))).unwrap();
        server
    });
    let pids = servers.each_ref().map(|server| server.pid().to_string());
    let load = ["sh", "-c", "exec redis-benchmark -s $HOSTPROF_SIDE.sock -c 1 -n 8000 -t get"];
    let ran = run(&mut rig.ab(&["--frequency=500", "--interval=20ms", "--pid", &pids[0], &pids[1]], &load));
    let result = ran.json(0);
    assert_half_is_lost_to_the_planted_function(&result);
    assert!(
        result["side_by_side"] == true && ran.stderr.contains(&format!("\"after\" goes to pid {}", pids[1]))
    );
}

#[test]
#[ignore = "needs root and Redis"]
fn a_server_that_a_command_restarts_is_found_anew() {
    let rig = Rig::new();
    // The name is this test's alone, so that no other server is recorded.
    let name = format!("redis-{}", std::process::id());
    let setup = format!("cp $(command -v redis-server) {name}");
    assert!(Command::new("sh").args(["-c", &setup]).current_dir(rig.path("")).status().unwrap().success());
    let stop = "redis-cli -s redis.sock shutdown nosave; while test -e redis.sock; do sleep 0.01; done";
    let restart = |hz: u32| {
        let start = format!("./{name} --set-proc-title no --port 0 --unixsocket redis.sock --hz {hz} &");
        format!("{stop}; {start} echo $! >>pids; until redis-cli -s redis.sock ping; do sleep 0.01; done")
    };
    let options =
        ["--name", &name, "--margin", "99%", "--no-bpf", "--before", &restart(10), "--after", &restart(20)];
    let ran = run(&mut rig.ab(&options, &["redis-benchmark", "-s", "redis.sock", "-n", "2000", "-t", "get"]));
    Command::new("sh").args(["-c", stop]).current_dir(rig.path("")).output().unwrap();
    let result = ran.json(0);
    assert!(rig.read("pids").lines().count() as u64 >= 2 * result["rounds"].as_u64().unwrap());
    let setting = result["settings"].as_array().unwrap().iter().find(|it| it["name"] == "target.option.hz");
    assert!(setting.is_some_and(|it| it["before"] == "10" && it["after"] == "20"), "{}", result["settings"]);
}
