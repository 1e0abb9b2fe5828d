//! Who may feed a recorder, and what it does with junk.

use crate::fixture::Desk;
use std::io::{Read, Write};
use std::os::unix::fs::MetadataExt;
use std::os::unix::net::UnixStream;

#[test]
fn junk_endless_lines_and_floods_are_refused_and_recording_goes_on() {
    let desk = Desk::new();
    let recorder = desk.listen();
    let mark = r#"{"mark":{"at_us":0,"name":"again"}}"#.to_owned() + "\n";
    let negative = r#"{"window":{"start_us":1,"end_us":2,"ops":-5}}"#.to_owned() + "\n";
    for (bytes, answer) in [
        ("GET / HTTP/1.1\r\n\r\n".into(), "hostprof-feed"),
        ("x".repeat(1 << 20), "a line is longer"),
        (negative, "negative count"),
        (mark.repeat(1 << 20), "a flood"),
    ] {
        let mut stream = UnixStream::connect(desk.path("feed.sock")).unwrap();
        // The recorder hangs up on it.
        let _ = stream.write_all(bytes.as_bytes());
        let mut reply = [0; 512];
        let length = stream.read(&mut reply).unwrap();
        let reply = String::from_utf8_lossy(&reply[..length]);
        assert!(reply.contains(answer), "{reply}");
    }
    desk.run("hostprof-feed mark afterwards");
    let written = || std::fs::read_to_string(desk.path("run.json")).unwrap();
    crate::wait_until(|| written().contains("afterwards"), || recorder.output());
    desk.stop(recorder);
    let notices = desk.recording("run.json").notices;
    assert_eq!(notices.iter().filter(|notice| notice.text.contains("a feed was refused")).count(), 4);
}

#[test]
#[ignore = "needs root"]
fn only_root_the_starter_and_the_group_may_feed_the_sidecar() {
    let desk = Desk::new();
    // The group exists only in the recorder's own mount namespace.
    let recorder = desk.shell(
        "cp $(command -v hostprof-feed) feed; (grep -v ^hostprof: /etc/group; echo hostprof:x:54321:) > group
         exec unshare --mount sh -c 'mount --bind group /etc/group
           SUDO_UID=50001 SUDO_GID=50001 exec hostprof serve --no-bpf --name none --config /dev/null --dir kept'",
    );
    recorder.wait_to_say("hostprof: ready");
    let socket = desk.path("feed.sock").metadata().unwrap();
    assert_eq!((socket.uid(), socket.gid(), socket.mode() & 0o777), (50001, 54321, 0o660));
    let mark = |uid: u32, groups: &str, name: &str| {
        let script = format!("setpriv --reuid {uid} --regid {uid} {groups} ./feed mark {name}");
        desk.shell(&script).ends().stderr
    };
    assert_eq!(mark(0, "--clear-groups", "root") + &mark(50001, "--clear-groups", "starter"), "");
    assert_eq!(mark(50002, "--groups 54321", "member"), "");
    assert!(mark(50003, "--clear-groups", "stranger").contains("is closed to this user"));
    desk.run("chmod 666 feed.sock");
    mark(50003, "--clear-groups", "stranger");
    recorder.signal(nix::sys::signal::Signal::SIGTERM);
    recorder.succeeds();
    let recording = desk.recording(desk.run("ls kept/history/*").trim());
    assert_eq!(Vec::from_iter(recording.marks.iter().map(|mark| &mark.name)), ["root", "starter", "member"]);
    assert!(recording.notices.iter().any(|notice| notice.text.contains("their own user")));
}
