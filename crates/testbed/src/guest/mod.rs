//! A QEMU guest that runs one shell script as root, for tests that need another kernel, little
//! memory, their own disks or a change to a host-wide setting.
//!
//! ```no_run
//! # use hostprof_testbed::guest::Guest;
//! let run = Guest::new("6.1").program("jq").run("uname -r; echo 1 > /out/answer").unwrap();
//! assert!(run.output.starts_with("6.1"));
//! assert_eq!(run.text("answer"), "1\n");
//! ```

use anyhow::{Context, ensure};
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use tempfile::TempDir;

const INIT: &str = include_str!("init.sh");
const RUN: &str = include_str!("run.sh");
const UNIT: &str = include_str!("script.service");

/// Where `scripts/install-test-tools` keeps what is not a package of this machine's.
pub fn cache() -> PathBuf {
    std::env::var_os("HOSTPROF_TEST_CACHE").unwrap_or("/var/tmp/hostprof-test-tools".into()).into()
}

pub struct Guest {
    kernel: PathBuf,
    memory_mb: u32,
    cpus: u32,
    possible_cpus: u32,
    programs: Vec<PathBuf>,
    modules: Vec<String>,
    disks_mb: Vec<u64>,
    system: Option<PathBuf>,
    files: Vec<PathBuf>,
    timeout_s: u32,
}

/// What a script that succeeded left behind.
pub struct Finished {
    /// Its standard output and error.
    pub output: String,
    directory: TempDir,
}

impl Finished {
    /// A file that the script wrote to `/out`, which is also where it starts.
    pub fn path(&self, name: &str) -> PathBuf {
        self.directory.path().join("out").join(name)
    }

    pub fn text(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap_or_else(|error| panic!("{name}: {error}\n{}", self.output))
    }
}

impl Guest {
    /// A guest with two CPUs, 1 GB of memory, busybox and no network. `kernel` is a name that
    /// `scripts/install-test-kernels` knows; all but `arm64` are for x86-64.
    pub fn new(kernel: &str) -> Self {
        Self {
            kernel: cache().join("kernels").join(kernel),
            memory_mb: 1024,
            cpus: 2,
            possible_cpus: 2,
            programs: Vec::new(),
            modules: vec!["virtio_pci".into(), "virtio_blk".into()],
            disks_mb: Vec::new(),
            system: None,
            files: Vec::new(),
            timeout_s: 150,
        }
    }

    pub fn memory_mb(self, memory_mb: u32) -> Self {
        Self { memory_mb, ..self }
    }

    /// `possible_cpus` takes in those that could be plugged in later.
    pub fn cpus(self, cpus: u32, possible_cpus: u32) -> Self {
        Self { cpus, possible_cpus, ..self }
    }

    pub fn timeout_s(self, timeout_s: u32) -> Self {
        Self { timeout_s, ..self }
    }

    /// Copies a program, by path or by name, into `/bin`, with its libraries.
    pub fn program(mut self, program: impl Into<PathBuf>) -> Self {
        self.programs.push(program.into());
        self
    }

    /// Copies a file into `/files`.
    pub fn file(mut self, path: impl Into<PathBuf>) -> Self {
        self.files.push(path.into());
        self
    }

    /// Runs the script under the systemd of this ext4 image, which is left unchanged.
    pub fn system(self, image: impl Into<PathBuf>) -> Self {
        Self { system: Some(image.into()), ..self }.module("crc32c_generic")
    }

    /// Loads a kernel module, with those that it needs.
    pub fn module(mut self, name: &str) -> Self {
        self.modules.push(name.into());
        self
    }

    /// Adds an empty disk. The first is `/dev/vdb`.
    pub fn disk_mb(mut self, megabytes: u64) -> Self {
        self.disks_mb.push(megabytes);
        self
    }

    /// Boots, runs the script under `sh -e` and powers off. Fails if the script does.
    pub fn run(self, script: &str) -> anyhow::Result<Finished> {
        ensure!(
            self.kernel.join("vmlinuz").exists(),
            "{} is missing; run scripts/install-test-tools",
            self.kernel.display()
        );
        let directory = tempfile::tempdir()?;
        let work = directory.path();
        self.fill(&work.join("root"), script)?;
        output_of(
            Command::new("sh")
                .args(["-c", "find . | cpio -o -H newc --quiet > ../initrd"])
                .current_dir(work.join("root")),
        )?;

        let (machine, console) = match self.is_arm64() {
            // This CPU signs return addresses, as Graviton 3 and later do.
            true => ("qemu-system-aarch64 -machine virt -cpu max,pauth-impdef=on,sve=off", "ttyAMA0"),
            false => ("qemu-system-x86_64 -cpu Nehalem", "ttyS0"),
        };
        let mut qemu = Command::new("timeout");
        qemu.current_dir(work).arg(self.timeout_s.to_string()).args(machine.split(' '));
        // With a thread for each CPU, Linux 6.1 locks up while it patches in a tracepoint.
        qemu.args([
            "-accel",
            "tcg,thread=single",
            "-smp",
            &self.cpus.to_string(),
            "-nic",
            "none",
            "-nographic",
            "-no-reboot",
        ]);
        qemu.args(["-m", &self.memory_mb.to_string(), "-initrd", "initrd"]);
        let options = "quiet panic=-1 mitigations=off cryptomgr.notests";
        qemu.args(["-append", &format!("console={console} possible_cpus={} {options}", self.possible_cpus)]);
        qemu.arg("-kernel").arg(self.kernel.join("vmlinuz"));
        for (number, megabytes) in [256].iter().chain(&self.disks_mb).enumerate() {
            fs::File::create(work.join(format!("disk{number}")))?.set_len(megabytes << 20)?;
            qemu.args(["-drive", &format!("file=disk{number},format=raw,if=virtio,cache=unsafe")]);
        }
        if let Some(image) = &self.system {
            qemu.args(["-drive", &format!("file={},format=raw,if=virtio,snapshot=on", image.display())]);
        }
        let console = output_of(&mut qemu)?;

        fs::create_dir(work.join("out"))?;
        output_of(Command::new("tar").args(["-xmf", "disk0", "-C", "out"]).current_dir(work))?;
        let status = fs::read_to_string(work.join("out/.status"))
            .with_context(|| format!("the guest stopped early:\n{console}"))?;
        let output = String::from_utf8_lossy(&fs::read(work.join("out/.output"))?).into_owned();
        ensure!(status.trim() == "0", "the script ended with status {}:\n{console}", status.trim());
        Ok(Finished { output, directory })
    }

    fn is_arm64(&self) -> bool {
        self.kernel.ends_with("arm64")
    }

    /// Where programs and libraries come from. Those for arm64 are unpacked with its kernel.
    fn system_root(&self) -> &Path {
        if self.is_arm64() { &self.kernel } else { Path::new("/") }
    }

    fn copy_with_libraries(&self, program: &Path, root: &Path) -> anyhow::Result<()> {
        let (system, path) = (self.system_root(), locate(self.system_root(), program)?);
        copy(&path, &root.join("bin").join(path.file_name().context("a program has no name")?))?;
        let mut list = Command::new(if self.is_arm64() { "qemu-aarch64" } else { "ldd" });
        if self.is_arm64() {
            list.current_dir(system).arg("-L").arg(system).args(["lib/ld-linux-aarch64.so.1", "--list"]);
        }
        let libraries = output_of(list.arg(&path))?;
        let mut paths = libraries.split_whitespace().filter_map(|word| word.strip_prefix('/'));
        paths.try_for_each(|library| {
            // The guest's loader has no cache, so it looks in the standard places only.
            let is_standard = library.starts_with("lib") || library.starts_with("usr/lib");
            let name = library.rsplit('/').next().unwrap_or(library);
            copy(
                &system.join(library),
                &if is_standard { root.join(library) } else { root.join("usr/lib").join(name) },
            )
        })
    }

    fn fill(&self, root: &Path, script: &str) -> anyhow::Result<()> {
        self.programs.iter().try_for_each(|program| self.copy_with_libraries(program, root))?;
        copy(&locate(self.system_root(), Path::new("busybox"))?, &root.join("bin/busybox"))?;
        let release =
            fs::read_dir(self.kernel.join("lib/modules"))?.next().context("the kernel has no modules")??;
        let mut modprobe = Command::new(locate(Path::new("/"), Path::new("modprobe"))?);
        modprobe
            .arg("-d")
            .arg(&self.kernel)
            .arg("-S")
            .arg(release.file_name())
            .args(["--show-depends", "-a"]);
        let steps = output_of(modprobe.args(&self.modules))?;
        let mut seen = std::collections::HashSet::new();
        let modules = steps.lines().filter_map(|line| line.strip_prefix("insmod ")?.split(' ').next());
        for (number, module) in modules.filter(|module| seen.insert(*module)).enumerate() {
            let name = module.rsplit('/').next().unwrap_or(module);
            copy(Path::new(module), &root.join(format!("modules/{number:03}-{name}")))?;
        }
        std::os::unix::fs::symlink("busybox", root.join("bin/sh"))?;
        fs::write(root.join("script"), script)?;
        for path in &self.files {
            copy(path, &root.join("files").join(path.file_name().context("a file has no name")?))?;
        }
        if self.system.is_some() {
            fs::write(root.join("script.service"), UNIT)?;
        }
        fs::write(root.join("run.sh"), RUN)?;
        fs::write(root.join("init"), INIT)?;
        Ok(fs::set_permissions(root.join("init"), fs::Permissions::from_mode(0o755))?)
    }
}

fn locate(system: &Path, program: &Path) -> anyhow::Result<PathBuf> {
    let directories = ["usr/bin", "usr/sbin", "bin", "sbin"].into_iter().map(|name| system.join(name));
    let found = directories.map(|directory| directory.join(program)).find(|path| path.is_file());
    found.with_context(|| format!("{} is not installed; run scripts/install-test-tools", program.display()))
}

fn copy(from: &Path, to: &Path) -> anyhow::Result<()> {
    fs::create_dir_all(to.parent().context("no directory")?)?;
    fs::copy(from, to).map(drop).with_context(|| format!("cannot copy {}", from.display()))
}

fn output_of(command: &mut Command) -> anyhow::Result<String> {
    let output = command.stdin(Stdio::null()).output().with_context(|| format!("cannot run {command:?}"))?;
    let text = String::from_utf8_lossy(&output.stdout).into_owned();
    ensure!(
        output.status.success(),
        "{command:?}: {}\n{text}{}",
        output.status,
        String::from_utf8_lossy(&output.stderr)
    );
    Ok(text)
}
