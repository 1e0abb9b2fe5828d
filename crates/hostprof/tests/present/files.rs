//! Input and output: bad files, text from outside, and where results go.

use crate::made::{Desk, Made, assert_says, noisy};
use std::fs;
use std::process::Stdio;

#[test]
fn bad_files_are_named_with_the_reason() {
    let desk = Desk::new();
    fs::write(desk.0.path().join("notes"), "Buy milk.\n").unwrap();
    fs::write(desk.0.path().join("newer"), r#"{"format":"hostprof","version":99,"header":{},"entries":[]}"#)
        .unwrap();
    assert_says(&desk.error("report absent"), "cannot read absent: No such file");
    assert_says(&desk.error("report notes"), "not a hostprof recording");
    assert_says(&desk.error("report newer"), "upgrade hostprof");
    assert_says(&desk.save("empty", Made::default()).error("report empty"), "no finished window");
}

#[test]
fn output_replaces_a_result_but_never_a_recording() {
    let desk = Desk::new();
    desk.save("a.json", Made::of(&[5.0; 9])).save("b.json", Made::of(&[5.0; 9]));
    assert_says(&desk.error("report a.json -o ./a.json"), "one of the inputs");
    assert_says(&desk.error("report a.json -o b.json"), "is a recording");
    for (name, start) in [("out.json", "{"), ("out.json", "{"), ("out.md", "**a.json"), ("out.txt", "a.json")]
    {
        assert_eq!(desk.text(&format!("diff a.json b.json -o {name}")), "");
        assert!(fs::read_to_string(desk.0.path().join(name)).unwrap().starts_with(start), "{name}");
    }
}

#[test]
fn no_layout_or_compression_makes_a_recording_replaceable() {
    let desk = Desk::new();
    desk.save("a.json", Made::of(&[5.0; 900]));
    let plain = fs::read(desk.0.path().join("a.json")).unwrap();
    let value: serde_json::Value = serde_json::from_slice(&plain).unwrap();
    let sorted =
        format!("{{\n  \"entries\" : {:#},\n  \"format\": \"hostprof\"}}", value["entries"]).into_bytes();
    let gzip = |bytes: &[u8]| {
        let mut packed = Vec::new();
        hostprof_recording::input::compress(bytes, &mut packed).unwrap();
        packed
    };
    let (zstd, xz) = (b"\x28\xb5\x2f\xfd\x24\x10".to_vec(), b"\xfd7zXZ\0\0\x04".to_vec());
    let utf16 = plain.iter().flat_map(|byte| [*byte, 0]).collect();
    for bytes in [gzip(&sorted), sorted[..5000].to_vec(), gzip(&gzip(&plain)), sorted, zstd, xz, utf16] {
        fs::write(desk.0.path().join("kept"), &bytes).unwrap();
        for line in ["report a.json", "diff a.json a.json", "table a.json", "export a.json"] {
            assert_says(&desk.error(&format!("{line} -o kept")), "recording");
            assert!(fs::read(desk.0.path().join("kept")).unwrap() == bytes);
        }
    }
}

#[test]
fn text_from_outside_stays_text_within_80_columns() {
    let odd = format!("<script>*b*[x](y) # {}", "長".repeat(100));
    let worse = format!("\u{1b}[2J\u{9b}31m\u{202e}|\n{odd}");
    let made = |seed| {
        let run = Made::default().run(&[("test", &odd)], &noisy(seed, 900.0, 200));
        run.label("build", &odd).label(&worse, &worse).mark(&worse, 3)
    };
    let desk = Desk::new();
    desk.save("a", made(1)).save("b", made(2).label("kind", &odd));
    for line in ["report a", "diff a b", "table a b"] {
        for format in ["text", "markdown", "json"] {
            let output = desk.text(&format!("{line} --format {format}"));
            assert!(output.chars().all(|character| character == '\n' || !character.is_control()), "{output}");
        }
        let columns = |line: &str| line.chars().count() + line.matches('長').count();
        assert!(desk.text(line).lines().all(|line| columns(line) <= 80), "{}", desk.text(line));
        assert_says(&desk.text(&format!("{line} --format markdown")), r"&lt;script&gt;\*b\*\[x\](y)");
    }
    assert_eq!(desk.json("report a")["labels"]["build"], *odd);
}

#[test]
fn a_closed_pipe_is_no_error() {
    let desk = Desk::new();
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let mut command = desk.save("a", Made::of(&[5.0; 9])).command("report a");
    let output = command.stdout(writer).stderr(Stdio::piped()).output().unwrap();
    assert_eq!((output.status.code(), &output.stderr[..]), (Some(0), &[][..]));
}

#[test]
fn colour_is_for_terminals_that_want_it() {
    let desk = Desk::new();
    desk.save("a", Made::of(&[5.0; 9]));
    let on_a_terminal = |no_color: &str| {
        let terminal = nix::pty::openpty(None, None).unwrap();
        let mut command = desk.command("diff a a");
        assert!(
            command
                .env("NO_COLOR", no_color)
                .env("TERM", "xterm")
                .stdout(terminal.slave)
                .status()
                .unwrap()
                .success()
        );
        let mut output = [0; 4096];
        let length = nix::unistd::read(&terminal.master, &mut output).unwrap();
        output[..length].contains(&0x1b)
    };
    assert_eq!(
        [on_a_terminal(""), on_a_terminal("1"), desk.text("diff a a").contains('\u{1b}')],
        [true, false, false]
    );
}
