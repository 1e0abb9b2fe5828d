use crate::fixture::*;
use hostprof_symbols::Sample;
use hostprof_testbed::servers::Server;
use std::fs::{self, File};
use std::os::unix::fs::FileExt;
use std::process::Stdio;
use std::time::{Duration, Instant};

fn threads(pid: u32) -> impl Iterator<Item = u32> {
    let tasks = fs::read_dir(format!("/proc/{pid}/task")).unwrap();
    tasks.map(|task| task.unwrap().file_name().to_str().unwrap().parse().unwrap())
}

#[test]
#[ignore = "needs root, MariaDB and MySQL"]
fn every_thread_of_mariadb_and_mysql_unwinds_to_its_root() {
    for start in [Server::mariadb, Server::mysql] {
        let server = start(&[]);
        let mut symbolizer = symbolizer();
        let copies: Vec<Copied> = threads(server.pid()).filter_map(Copied::of).collect();
        let samples: Vec<Sample> =
            copies.iter().map(|copy| Sample { pid: server.pid(), ..copy.sample() }).collect();
        let mut names = Vec::new();
        for sample in &samples {
            let unwound = symbolizer.unwind(sample).unwrap();
            assert!(unwound.complete, "{unwound:?}");
            names.extend(unwound.functions.into_iter().filter_map(|function| function.name));
        }
        assert!(names.iter().any(|name| &**name == "mysqld_main"), "{names:?}");
        let status =
            fs::read_to_string(format!("/proc/{}/status", symbolizer.worker_pid().unwrap())).unwrap();
        let anonymous = status.lines().find_map(|line| line.strip_prefix("RssAnon:")).unwrap();
        assert!(anonymous.trim_end_matches("kB").trim().parse::<u64>().unwrap() < 16_000, "{anonymous}");
    }
}

#[test]
#[ignore = "needs root and PostgreSQL"]
fn wait_events_are_named_as_postgresql_names_them() {
    let server = Server::postgres(&[]);
    let hold = "begin; lock held; select pg_sleep(60)";
    server.sql("create table held ()");
    let mut clients = [0, 1].map(|_| server.client(hold).stderr(Stdio::null()).spawn().unwrap());
    let ask =
        || server.sql("select pid || ' ' || wait_event_type || ':' || wait_event from pg_stat_activity");
    let mut symbolizer = symbolizer();
    let memory = |pid, address| {
        let mut bytes = [0; 8];
        File::open(format!("/proc/{pid}/mem")).ok()?.read_exact_at(&mut bytes, address).ok()?;
        Some(u64::from_le_bytes(bytes))
    };
    let pointer = symbolizer.postgres_wait_event_pointer(server.pid()).unwrap();
    let mut agreed = Vec::new();
    let deadline = Instant::now() + Duration::from_secs(20);
    while !["Lock:relation", "Timeout:PgSleep", "Activity:CheckpointerMain"]
        .iter()
        .all(|name| agreed.contains(&name.to_string()))
    {
        assert!(Instant::now() < deadline, "{agreed:?}");
        for (pid, name) in ask().lines().filter_map(|line| line.trim().split_once(' ')) {
            let pid = pid.parse().unwrap();
            let event = memory(pid, pointer).and_then(|address| memory(pid, address));
            if event.is_some_and(|event| symbolizer.postgres_wait_event(pid, event as u32) == name) {
                agreed.push(name.to_owned());
            }
        }
    }
    for client in &mut clients {
        client.kill().unwrap();
        client.wait().unwrap();
    }
    assert_eq!(symbolizer.postgres_wait_event_pointer(std::process::id()), None);

    // Every event there is, against the server's own naming function.
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/../../scripts/postgres-wait-events");
    let program = fs::read_link(format!("/proc/{}/exe", server.pid())).unwrap();
    let listed = std::process::Command::new(script).arg(program).output().unwrap().stdout;
    let lines: Vec<&str> = str::from_utf8(&listed).unwrap().lines().collect();
    assert_eq!(lines.len(), 9);
    for (line, class_number) in lines.into_iter().zip([1, 3, 4, 5, 6, 7, 8, 9, 10]) {
        let words: Vec<&str> = line.split(' ').collect();
        for (name, number) in words[2..].iter().zip(0..).filter(|(name, _)| **name != "-") {
            let ours = symbolizer.postgres_wait_event(server.pid(), class_number << 24 | number);
            assert_eq!(ours, format!("{}:{name}", words[1]));
        }
    }
}
