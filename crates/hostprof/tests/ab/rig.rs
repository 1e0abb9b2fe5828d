//! A directory to run experiments in.

use serde_json::Value;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::process::{Command, Output};
use tempfile::TempDir;

pub struct Rig(TempDir);

pub struct Ran {
    pub status: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Rig {
    pub fn new() -> Self {
        let directory = tempfile::tempdir().unwrap();
        std::fs::set_permissions(&directory, std::fs::Permissions::from_mode(0o777)).unwrap();
        Self(directory)
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap_or_default()
    }

    pub fn hostprof(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_hostprof"));
        command.args(arguments).current_dir(&self.0).env("HOSTPROF_SOCKET", self.path("feed.sock"));
        command.env_remove("SUDO_UID").env_remove("SUDO_GID");
        command
    }

    /// It keeps its recordings in `kept`, and writes JSON.
    pub fn ab(&self, options: &[&str], load: &[impl AsRef<std::ffi::OsStr>]) -> Command {
        let mut command = self.hostprof(&["ab", "-o", "kept", "--format", "json"]);
        command.args(options).arg("--").args(load);
        command
    }

    pub fn diff(&self, options: &[&str]) -> Ran {
        run(self.hostprof(&["diff", "kept"]).args(options))
    }
}

pub fn run(command: &mut Command) -> Ran {
    command.output().unwrap().into()
}

impl From<Output> for Ran {
    fn from(output: Output) -> Self {
        let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        Self { status: output.status.code(), stdout, stderr }
    }
}

impl Ran {
    #[track_caller]
    pub fn json(&self, status: i32) -> Value {
        assert_eq!(self.status, Some(status), "{}", self.stderr);
        serde_json::from_str(&self.stdout).unwrap_or_else(|_| panic!("{}{}", self.stdout, self.stderr))
    }

    #[track_caller]
    pub fn refused(&self, status: i32, words: &str) {
        assert!(
            self.status == Some(status) && self.stderr.contains(words),
            "{:?}: {}",
            self.status,
            self.stderr
        );
    }
}
