//! Starts hostprof and its peers on a process, and reads what they have cost.

use anyhow::{Context, ensure};
use hostprof_recording::Recording;
use nix::sys::signal::{Signal, kill};
use nix::time::clock_getcpuclockid;
use nix::unistd::Pid;
use procfs::process::Process;
use std::collections::BTreeMap;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};
use tempfile::TempDir;

/// A private mount, so that the host is left as it was.
const WITH_TRACEFS: [&str; 6] =
    ["unshare", "-m", "sh", "-c", r#"mount -t tracefs none /sys/kernel/tracing; exec "$@""#, "sh"];

pub fn beside_us(program: &str) -> std::io::Result<PathBuf> {
    Ok(std::env::current_exe()?.with_file_name(program))
}

/// Compiles `shim.c` the first time.
pub fn shim() -> anyhow::Result<PathBuf> {
    static IS_BUILT: AtomicBool = AtomicBool::new(false);
    let [source, library] = [beside_us("shim.c")?, beside_us("shim.so")?];
    if !IS_BUILT.swap(true, Ordering::Relaxed) {
        std::fs::write(&source, include_str!("shim.c"))?;
        let status = Command::new("gcc")
            .args(["-std=gnu23", "-O2", "-shared", "-fPIC", "-o"])
            .args([&library, &source])
            .status();
        ensure!(status?.success(), "cannot compile {}", source.display());
    }
    Ok(library)
}

/// Killed when dropped.
pub struct Running(pub Child);

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

impl Running {
    pub fn start(words: &[&str]) -> anyhow::Result<Self> {
        let child = Command::new(words[0])
            .args(&words[1..])
            .env("LD_PRELOAD", shim()?)
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn();
        Ok(Self(child.with_context(|| format!("cannot run {}", words[0]))?))
    }

    pub fn pid(&self) -> u32 {
        self.0.id()
    }

    /// The process and its children.
    fn family(&self) -> anyhow::Result<Vec<Process>> {
        let pid = self.pid() as i32;
        let is_kin =
            |process: &Process| process.pid == pid || process.stat().is_ok_and(|stat| stat.ppid == pid);
        Ok(procfs::process::all_processes()?.flatten().filter(is_kin).collect())
    }

    pub fn cpu_seconds(&self) -> anyhow::Result<f64> {
        let seconds = |process: &Process| {
            Ok(Duration::from(clock_getcpuclockid(Pid::from_raw(process.pid))?.now()?).as_secs_f64())
        };
        self.family()?.iter().map(seconds).sum()
    }

    pub fn anonymous_megabytes(&self) -> anyhow::Result<f64> {
        self.family()?.iter().map(|process| Ok(process.status()?.rssanon.unwrap_or(0) as f64 * 1024e-6)).sum()
    }

    /// The sum of a field over the BPF programs (`prog_id`) or maps (`map_id`) that it holds.
    pub fn bpf_total(&self, kind: &str, field: &str) -> anyhow::Result<f64> {
        Ok(self.bpf_field(kind, field)?.values().sum::<u64>() as f64)
    }

    fn bpf_field(&self, kind: &str, field: &str) -> anyhow::Result<BTreeMap<u64, u64>> {
        let mut by_id = BTreeMap::new();
        for entry in std::fs::read_dir(format!("/proc/{}/fdinfo", self.pid()))? {
            let text = std::fs::read_to_string(entry?.path()).unwrap_or_default();
            let value = |name: &str| {
                text.lines()
                    .find_map(|line| line.strip_prefix(name)?.strip_prefix(':')?.trim().parse::<u64>().ok())
            };
            by_id.extend(value(kind).zip(value(field)));
        }
        Ok(by_id)
    }

    fn wait_until(&mut self, name: &str, is_ready: impl Fn(&Self) -> bool) -> anyhow::Result<()> {
        let started = Instant::now();
        while !is_ready(self) {
            ensure!(self.0.try_wait()?.is_none() && started.elapsed().as_secs() < 30, "{name} did not start");
            std::thread::sleep(Duration::from_millis(5));
        }
        Ok(())
    }
}

pub struct Hostprof {
    pub process: Running,
    pub file: PathBuf,
    _directory: TempDir,
}

impl Hostprof {
    /// Returns once the recording has begun.
    pub fn start(pid: u32, options: &[&str]) -> anyhow::Result<Self> {
        let directory = TempDir::new_in("/var/tmp")?;
        let [file, socket] = ["run.json", "feed.sock"].map(|name| directory.path().join(name));
        let program = beside_us("hostprof")?;
        let [program, path, socket] = [&program, &file, &socket].map(|path| path.to_string_lossy());
        let words = [&program, "record", "--pid", &pid.to_string(), "-o", &path, "--socket", &socket];
        let mut process = Running::start(&[&words, options].concat())?;
        process.wait_until("hostprof", |_| file.exists())?;
        Ok(Self { process, file, _directory: directory })
    }

    /// Presses Ctrl-C, and waits for the summary.
    pub fn stop(&mut self) -> anyhow::Result<()> {
        kill(Pid::from_raw(self.process.pid() as i32), Signal::SIGINT)?;
        ensure!(self.process.0.wait()?.success(), "hostprof failed");
        Ok(())
    }

    pub fn recording(&self) -> anyhow::Result<Recording> {
        Ok(Recording::parse(&std::fs::read(&self.file)?)?)
    }

    pub fn file_bytes(&self) -> anyhow::Result<u64> {
        Ok(self.file.metadata()?.len())
    }
}

/// Returns once it traces. It follows one process, so of a server with several it is given all tasks.
pub fn offcputime(pid: u32) -> anyhow::Result<Running> {
    let has_children =
        procfs::process::all_processes()?.flatten().any(|it| it.stat().is_ok_and(|it| it.ppid == pid as i32));
    let scope = if has_children { "--user-threads-only".into() } else { format!("--pid={pid}") };
    let mut process = Running::start(&[&WITH_TRACEFS[..], &["offcputime", &scope]].concat())?;
    process.wait_until("offcputime", |process| {
        process.bpf_total("link_id", "link_id").is_ok_and(|ids| ids > 0.0)
    })?;
    Ok(process)
}
