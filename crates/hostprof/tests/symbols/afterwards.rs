use crate::fixture::*;
use hostprof_recording::{End, EndReason, Entry, Header, Recording, Writer};
use std::fs::{self, File};
use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::process::Command;

const BUILD_ID: &str = "0123456789abcdef";

/// Leaves `run.json`, made from a stripped program that is then deleted, and its `symbols`.
fn recorded(finished: bool) -> Workshop {
    let workshop = Workshop::new(&format!("-Wl,--build-id=0x{BUILD_ID}"));
    workshop.shell("objcopy --only-keep-debug sleeper symbols; strip sleeper");
    let mut sleeper = workshop.run(&["plain"]);
    let asleep = sleeper.asleep();
    let mut symbolizer = symbolizer();
    symbolizer.unwind(&asleep.copy.sample()).unwrap();
    symbolizer.variable(sleeper.pid(), 0, asleep.private_lock + 4).unwrap();
    let mut entries = symbolizer.take_definitions();
    entries.extend(finished.then_some(Entry::End(End { reason: EndReason::DurationPassed })));
    let file = File::create(workshop.path("run.json")).unwrap();
    Writer::new(file, &Header::default()).unwrap().append(&entries).unwrap();
    workshop.shell("rm sleeper");
    workshop
}

fn symbolize(workshop: &Workshop, arguments: &[&str], servers: &str) -> (Option<i32>, String) {
    let mut command = Command::new(HOSTPROF);
    command.args(["symbolize", "run.json"]).args(arguments).current_dir(workshop.path(""));
    command.env("DEBUGINFOD_URLS", servers).env("DEBUGINFOD_CACHE_PATH", workshop.path("cache"));
    let output = command.env("no_proxy", "127.0.0.1").output().unwrap();
    (output.status.code(), String::from_utf8(output.stderr).unwrap())
}

fn is_named(workshop: &Workshop, file: &str) -> bool {
    let frames = Recording::parse(&fs::read(workshop.path(file)).unwrap()).unwrap().frames;
    ["stripped", "private_lock"]
        .iter()
        .all(|name| frames.iter().any(|frame| frame.name.as_deref() == Some(name)))
}

#[test]
#[ignore = "needs gcc"]
fn names_are_added_only_from_a_file_of_the_same_build() {
    let workshop = recorded(true);
    let before = fs::read_to_string(workshop.path("run.json")).unwrap();
    workshop.shell("gzip symbols");
    workshop.compile("sleeper", "sleeper.c", "-rdynamic -Wl,--build-id");
    let (status, said) = symbolize(&workshop, &["--debug-dir", "."], "");
    assert!(
        status == Some(0) && said.contains("sleeper: no name for 2 frames") && said.contains(BUILD_ID),
        "{said}"
    );
    assert!(!is_named(&workshop, "run.json"));

    workshop.shell("gunzip symbols.gz; chmod 640 run.json");
    assert_eq!(symbolize(&workshop, &["--debug-dir", "."], "").0, Some(0));
    let after = fs::read_to_string(workshop.path("run.json")).unwrap();
    assert_eq!(after.replace("\"stripped\"", "null").replace("\"private_lock\"", "null"), before);
    assert!(is_named(&workshop, "run.json"));
    assert_eq!(workshop.shell("stat -c %a run.json"), "640\n");
}

#[test]
#[ignore = "needs gcc"]
fn a_debug_file_is_found_under_any_name_for_each_of_several_recordings() {
    let workshop = recorded(true);
    workshop.shell("mkdir -p builds/old; mv symbols builds/old/tuesday.bin; cp run.json other.json");
    let (status, said) = symbolize(&workshop, &["absent.json", "other.json", "--debug-dir", "builds"], "");
    assert!(status == Some(2) && said.contains("cannot read absent.json"), "{said}");
    assert!(is_named(&workshop, "run.json") && is_named(&workshop, "other.json"));
}

#[test]
#[ignore = "needs gcc"]
fn an_unfinished_recording_is_only_copied() {
    let workshop = recorded(false);
    workshop.shell("mv symbols sleeper.debug");
    let (status, said) = symbolize(&workshop, &["--debug-dir", "."], "");
    assert!(status == Some(2) && said.contains("-o FILE"), "{said}");
    assert_eq!(symbolize(&workshop, &["--debug-dir", ".", "-o", "run.json"], "").0, Some(2));
    assert_eq!(symbolize(&workshop, &["--debug-dir", ".", "-o", "copy.json"], "").0, Some(0));
    assert!(is_named(&workshop, "copy.json") && !is_named(&workshop, "run.json"));
}

#[test]
#[ignore = "needs gcc and curl"]
fn debuginfod_servers_are_tried_in_turn() {
    let workshop = recorded(true);
    let symbols = fs::read(workshop.path("symbols")).unwrap();
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap();
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let lines = BufReader::new(&stream).lines().map_while(Result::ok);
            let request: Vec<String> = lines.take_while(|line| !line.is_empty()).collect();
            let (status, body) = match request[0].split_once(&format!("/buildid/{BUILD_ID}/debuginfo ")) {
                Some(("GET /whole", _)) => ("200 OK", &symbols[..]),
                Some(("GET /cut", _)) => ("200 OK", &symbols[..100]),
                _ => ("404 Not Found", &[][..]),
            };
            write!(stream, "HTTP/1.1 {status}\r\nContent-Length: {}\r\n\r\n", symbols.len()).unwrap();
            let _ = stream.write_all(body);
        }
    });
    let failing = format!("http://{address}/none http://{address}/cut");
    assert_eq!(symbolize(&workshop, &[], &failing).0, Some(0));
    assert!(!is_named(&workshop, "run.json"));
    assert_eq!(workshop.shell("find cache -type f"), "");
    assert_eq!(symbolize(&workshop, &[], &format!("{failing} http://{address}/whole/")).0, Some(0));
    assert!(is_named(&workshop, "run.json"));
}
