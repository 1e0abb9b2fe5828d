//! Runs hostprof as a user would, in a directory and on a socket of its own.

use hostprof_recording::Recording;
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use serde_json::Value;
use std::cell::Cell;
use std::ffi::OsStr;
use std::fs::{self, File};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};

pub const HOSTPROF: &str = env!("CARGO_BIN_EXE_hostprof");
pub const NOBODY: u32 = 65534;
pub const NO_COMMAND: &[&str] = &[];

pub struct Desk {
    directory: tempfile::TempDir,
    processes: Cell<u32>,
}

impl Desk {
    pub fn new() -> Self {
        // Unlike /tmp, it is on a disk on every distribution.
        let directory = tempfile::Builder::new().prefix("hostprof-test-").tempdir_in("/var/tmp").unwrap();
        fs::set_permissions(&directory, fs::Permissions::from_mode(0o777)).unwrap();
        Self { directory, processes: Cell::new(0) }
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.directory.path().join(name)
    }

    /// A command that runs here, and finds hostprof in its PATH.
    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let binaries = Path::new(HOSTPROF).parent().unwrap().display();
        let mut command = Command::new(program);
        command.current_dir(&self.directory).stdin(Stdio::null()).env_remove("SUDO_UID");
        command.env("HOSTPROF_SOCKET", self.path("feed.sock")).env("COLUMNS", "200");
        command.env("PATH", format!("{binaries}:{}", std::env::var("PATH").unwrap()));
        command
    }

    pub fn shell(&self, script: &str) -> Process {
        self.spawn(self.command("bash").args(["-ec", script]))
    }

    pub fn spawn(&self, command: &mut Command) -> Process {
        let number = self.processes.replace(self.processes.get() + 1);
        let [stdout, stderr] = ["stdout", "stderr"].map(|name| self.path(&format!("{name}.{number}")));
        command.stdout(File::create(&stdout).unwrap()).stderr(File::create(&stderr).unwrap());
        Process { child: command.process_group(0).spawn().unwrap(), stdout, stderr }
    }

    /// Builds `programs/NAME.c` as distributions do: optimised, and without frame pointers.
    pub fn compile(&self, name: &str, flags: &str) {
        let source = format!("{}/tests/record/programs/{name}.c", env!("CARGO_MANIFEST_DIR"));
        let options =
            "-O2 -Wall -Werror -fomit-frame-pointer -fno-optimize-sibling-calls -fno-ipa-icf -pthread";
        self.shell(&format!("gcc {options} -o {name} '{source}' {flags}")).succeeds();
    }

    /// Starts `hostprof record -o run.json OPTIONS -- COMMAND`, and waits until it records.
    pub fn start(&self, options: &str, command: &[impl AsRef<OsStr>]) -> Process {
        let mut record = self.command(HOSTPROF);
        record.args(["record", "--force", "-o", "run.json"]).args(options.split_whitespace());
        let recorder = self.spawn(record.arg("--").args(command));
        recorder.wait_to_say("hostprof: recording");
        recorder
    }

    /// Records with eBPF, to the end.
    pub fn record(&self, options: &str, command: &[impl AsRef<OsStr>]) -> Recorded {
        self.finish(self.start(options, command))
    }

    pub fn finish(&self, recorder: Process) -> Recorded {
        let ended = recorder.succeeds();
        let report = self.report("run.json");
        assert_eq!(report.0["collectors"]["wait_stacks"]["status"], "active", "{}", ended.stderr);
        Recorded { report, recording: self.recording("run.json"), output: ended.stdout + &ended.stderr }
    }

    pub fn json(&self, arguments: &str) -> Value {
        serde_json::from_str(&self.shell(&format!("hostprof {arguments} --format json")).succeeds().stdout)
            .unwrap()
    }

    pub fn report(&self, arguments: &str) -> Report {
        Report(self.json(&format!("report {arguments}")))
    }

    pub fn recording(&self, name: &str) -> Recording {
        Recording::parse(&fs::read(self.path(name)).unwrap()).unwrap()
    }

    pub fn wait_for_ticks(&self, name: &str, ticks: usize) {
        let written =
            || fs::read_to_string(self.path(name)).unwrap_or_default().matches(r#"{"tick":"#).count();
        wait_until(|| written() >= ticks, || format!("{name} has {} ticks", written()));
    }
}

pub fn wait_until(mut holds: impl FnMut() -> bool, state: impl Fn() -> String) {
    let deadline = Instant::now() + Duration::from_secs(150);
    while !holds() {
        assert!(Instant::now() < deadline, "waited in vain: {}", state());
        std::thread::sleep(Duration::from_millis(10));
    }
}

/// A process group, killed when dropped.
pub struct Process {
    child: Child,
    stdout: PathBuf,
    stderr: PathBuf,
}

#[derive(Debug)]
pub struct Ended {
    pub status: ExitStatus,
    pub stdout: String,
    pub stderr: String,
}

impl Process {
    pub fn pid(&self) -> u32 {
        self.child.id()
    }

    /// To the whole group, as a terminal sends it.
    pub fn signal(&self, signal: Signal) {
        let _ = kill(Pid::from_raw(-(self.pid() as i32)), signal);
    }

    pub fn output(&self) -> String {
        text_of(&self.stdout) + &text_of(&self.stderr)
    }

    pub fn wait_to_say(&self, text: &str) {
        let says = || {
            let stat = procfs::process::Process::new(self.pid() as i32).unwrap().stat().unwrap();
            let said = self.output().contains(text);
            assert!(said || stat.state != 'Z', "it ended without saying {text:?}: {}", self.output());
            said
        };
        wait_until(says, || self.output());
    }

    pub fn ends(mut self) -> Ended {
        let stderr = self.stderr.clone();
        wait_until(|| self.child.try_wait().unwrap().is_some(), || text_of(&stderr));
        Ended { status: self.child.wait().unwrap(), stdout: text_of(&self.stdout), stderr: text_of(&stderr) }
    }

    #[track_caller]
    pub fn succeeds(self) -> Ended {
        let ended = self.ends();
        assert!(ended.status.success(), "{}: {}{}", ended.status, ended.stdout, ended.stderr);
        ended
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        if self.child.try_wait().unwrap().is_none() {
            self.signal(Signal::SIGKILL);
            let _ = self.child.wait();
        }
    }
}

fn text_of(path: &Path) -> String {
    String::from_utf8_lossy(&fs::read(path).unwrap()).into_owned()
}

pub struct Recorded {
    pub report: Report,
    pub recording: Recording,
    /// What the command and hostprof printed.
    pub output: String,
}

impl Recorded {
    /// A counter's sum over the recording.
    pub fn total(&self, metric: &str) -> f64 {
        let series = self.recording.series(metric, "").unwrap_or_else(|| panic!("no {metric}"));
        self.recording.total(series, self.recording.ticks()).unwrap().sum
    }

    /// The first number that the command printed after this text.
    pub fn printed(&self, text: &str) -> f64 {
        let rest = self.output.split_once(text).unwrap_or_else(|| panic!("no {text:?} in {}", self.output)).1;
        rest.split_whitespace().find_map(|word| word.trim_end_matches('s').parse().ok()).unwrap()
    }
}

/// What `report --format json` prints.
pub struct Report(pub Value);

#[derive(Debug, serde::Deserialize)]
pub struct Wait {
    pub class: String,
    pub role: String,
    pub lock: Option<String>,
    pub file: Option<String>,
    pub seconds: f64,
    pub count: u64,
    pub stack: Vec<String>,
}

impl Wait {
    pub fn passes(&self, function: &str) -> bool {
        self.stack.iter().any(|name| name == function)
    }
}

impl Report {
    #[track_caller]
    pub fn number(&self, pointer: &str) -> f64 {
        self.0.pointer(pointer).and_then(Value::as_f64).unwrap_or_else(|| panic!("no number at {pointer}"))
    }

    pub fn class(&self, class: &str) -> f64 {
        self.number(&format!("/thread_seconds/{class}"))
    }

    pub fn all_classes(&self) -> f64 {
        self.0["thread_seconds"].as_object().unwrap().keys().map(|class| self.class(class)).sum()
    }

    pub fn waits(&self, test: impl Fn(&Wait) -> bool) -> Vec<Wait> {
        let waits: Vec<Wait> = serde_json::from_value(self.0["waits"].clone()).unwrap();
        waits.into_iter().filter(test).collect()
    }

    pub fn seconds(&self, test: impl Fn(&Wait) -> bool) -> f64 {
        self.waits(test).iter().map(|wait| wait.seconds).sum()
    }

    #[track_caller]
    pub fn lock(&self, name: &str) -> &Value {
        let lock = self.0["locks"].as_array().unwrap().iter().find(|lock| lock["name"] == name);
        lock.unwrap_or_else(|| panic!("no lock {name} in {}", self.longest_waits()))
    }

    /// Of a lock for which some thread waits during most syncs of the file that ends in this name.
    /// Its own share would say less, as that depends on the disk and on the load of the host.
    #[track_caller]
    pub fn assert_behind_fsync(&self, lock: &str, file: &str) {
        let is_sync = |row: &Value| row["class"] == "fsync" && row["file"].as_str().unwrap().ends_with(file);
        let (syncing, lock) = (sum_of(&self.0["files"], is_sync), self.lock(lock));
        let behind = sum_of(&lock["behind"], |blame| blame["cause"] == "fsync");
        println!("{}: {behind:.2} of {} s behind {syncing:.2} s of fsync", lock["name"], lock["seconds"]);
        assert!(syncing > 0.0 && behind > 0.3 * syncing, "{}", lock["behind"]);
    }

    /// For the message of a failed assertion.
    pub fn longest_waits(&self) -> String {
        let line = |wait: &Wait| format!("\n{wait:?}");
        let lines =
            |idle| self.waits(|wait| (wait.class == "idle") == idle).iter().take(10).map(line).collect();
        [self.0["thread_seconds"].to_string(), lines(false), lines(true)].concat()
    }
}

/// The `seconds` of those rows of a list that pass the test.
pub fn sum_of(rows: &Value, test: impl Fn(&Value) -> bool) -> f64 {
    rows.as_array().unwrap().iter().filter(|row| test(row)).map(|row| row["seconds"].as_f64().unwrap()).sum()
}

#[track_caller]
pub fn assert_within(percent: f64, ours: f64, independent: f64, what: &str) {
    let error = 100.0 * (ours / independent - 1.0);
    println!("{what}: {ours:.4} against {independent:.4}, {error:+.2}%");
    assert!(error.abs() <= percent, "{what}: {ours} is not within {percent}% of {independent}");
}
