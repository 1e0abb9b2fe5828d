//! Runs `hostprof` on the targets of `planted.c`.

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use serde_json::Value;
use std::io::{BufRead, BufReader, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdout, Command, Stdio};
use std::time::{Duration, Instant};

pub const HOSTPROF: &str = env!("CARGO_BIN_EXE_hostprof");
pub const ROOT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../..");

/// A directory on a disk, in which every command runs.
pub struct Rig(tempfile::TempDir);

impl Rig {
    pub fn new() -> Self {
        let directory = tempfile::tempdir_in("/var/tmp").unwrap();
        std::fs::set_permissions(&directory, std::fs::Permissions::from_mode(0o755)).unwrap();
        Self(directory)
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn text(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap()
    }

    /// A shell script, which finds the program under test in `$hostprof`.
    pub fn command(&self, script: &str) -> Command {
        let mut shell = Command::new("sh");
        shell.args(["-ec", script]).current_dir(&self.0).env("hostprof", HOSTPROF);
        shell.env("HOSTPROF_SOCKET", self.path("feed.socket"));
        shell
    }

    pub fn shell(&self, script: &str) -> String {
        let output = self.command(script).output().unwrap();
        let text = String::from_utf8_lossy(&output.stdout).into_owned();
        assert!(output.status.success(), "{script}: {text}{}", String::from_utf8_lossy(&output.stderr));
        text
    }

    pub fn json(&self, script: &str) -> Value {
        serde_json::from_str(&self.shell(script)).unwrap()
    }

    pub fn report(&self, file: impl AsRef<Path>) -> Value {
        self.json(&format!("$hostprof report --format json --from 0s '{}'", file.as_ref().display()))
    }

    pub fn planted(&self) -> PathBuf {
        self.planted_by("gcc")
    }

    pub fn planted_by(&self, compiler: &str) -> PathBuf {
        let source = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/host/planted.c");
        self.shell(&format!(
            "[ -e planted ] || {compiler} -O2 -pthread -fno-optimize-sibling-calls -o planted '{source}'"
        ));
        self.path("planted")
    }

    /// The path of a new .deb, or of the one in `HOSTPROF_TEST_DEB`.
    pub fn package(&self, architecture: &str) -> String {
        let built = |_| self.shell(&format!("'{ROOT}/packaging/build' {architecture}"));
        std::env::var("HOSTPROF_TEST_DEB").unwrap_or_else(built).lines().next().unwrap().into()
    }

    /// Runs a script that ends by executing `./planted`, and waits until that is ready.
    pub fn start(&self, script: &str) -> Target {
        self.planted();
        let mut child = self.command(script).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let mut target = Target { lines: BufReader::new(child.stdout.take().unwrap()), child };
        assert_eq!(target.line(), "ready");
        target
    }

    /// Returns once the recording has begun.
    pub fn record(&self, file: &str, options: &str) -> Recorder<'_> {
        let child = self.command(&format!("exec $hostprof record -q -o {file} {options}")).spawn().unwrap();
        let mut recorder = Recorder { rig: self, file: file.into(), child };
        while !self.path(file).exists() {
            assert_eq!(recorder.child.try_wait().unwrap(), None);
            std::thread::sleep(Duration::from_millis(2));
        }
        recorder
    }
}

pub struct Target {
    child: Child,
    lines: BufReader<ChildStdout>,
}

impl Target {
    pub fn pid(&self) -> u32 {
        self.child.id()
    }

    /// Lets it take its next step, and returns what it then prints.
    pub fn step(&mut self) -> String {
        self.child.stdin.as_mut().unwrap().write_all(b"\n").unwrap();
        self.line()
    }

    fn line(&mut self) -> String {
        let mut line = String::new();
        self.lines.read_line(&mut line).unwrap();
        line.trim().into()
    }
}

impl Drop for Target {
    /// The end of their input ends it and its children.
    fn drop(&mut self) {
        let _ = self.child.wait();
    }
}

pub struct Recorder<'a> {
    rig: &'a Rig,
    file: String,
    child: Child,
}

impl Recorder<'_> {
    pub fn await_ticks(&self, count: usize) {
        let ticks = || self.rig.text(&self.file).matches(r#"{"tick":"#).count();
        let (wanted, deadline) = (ticks() + count, Instant::now() + Duration::from_secs(60));
        while ticks() < wanted {
            assert!(Instant::now() < deadline, "the recorder has stopped ticking");
            std::thread::sleep(Duration::from_millis(20));
        }
    }

    /// Ends the recording as Ctrl-C does, and returns its report.
    pub fn interrupt(self) -> Value {
        kill(Pid::from_raw(self.child.id() as i32), Signal::SIGINT).unwrap();
        self.finish()
    }

    pub fn finish(mut self) -> Value {
        assert!(self.child.wait().unwrap().success());
        self.rig.report(&self.file)
    }
}

impl Drop for Recorder<'_> {
    fn drop(&mut self) {
        let _ = self.child.kill().and_then(|()| self.child.wait());
    }
}

#[track_caller]
pub fn number(value: &Value) -> f64 {
    value.as_f64().unwrap_or_else(|| panic!("{value} is no number"))
}

pub fn list(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}

/// One of the host's figures in a report.
#[track_caller]
pub fn figure(report: &Value, key: &str) -> f64 {
    let mut figures = list(&report["host"]).flat_map(|section| list(&section["figures"]));
    let found = figures.find(|figure| figure["key"] == key).unwrap_or_else(|| panic!("there is no {key}"));
    found["value"].as_f64().unwrap_or_else(|| panic!("{found}"))
}

/// The count behind a figure that is given for each second.
#[track_caller]
pub fn total(report: &Value, key: &str) -> f64 {
    figure(report, key) * number(&report["duration_s"])
}

/// The number after `key` in a file such as `/proc/vmstat` or `smaps_rollup`.
pub fn kernel_number(text: &str, key: &str) -> f64 {
    let mut words = text.split_whitespace().skip_while(|word| word.trim_end_matches(':') != key);
    words.nth(1).unwrap_or_else(|| panic!("there is no {key} in {text}")).parse().unwrap()
}

/// `share` of the expected value and `slack` are both allowed.
#[track_caller]
pub fn assert_near(what: &str, found: f64, expected: f64, share: f64, slack: f64) {
    println!("{what}: {found:.4}, against {expected:.4}");
    assert!((found - expected).abs() <= expected * share + slack, "{what} is {found}, not {expected}");
}

#[track_caller]
pub fn assert_says(text: impl ToString, part: &str) {
    let text = text.to_string().split_whitespace().collect::<Vec<_>>().join(" ");
    assert!(text.contains(part), "{part:?} is not in: {text}");
}
