//! Builds small programs, and samples them through ptrace as the BPF program would.

use hostprof_recording::{Entry, Header, Recording};
use hostprof_symbols::{Sample, Symbolizer, Unwound};
use nix::sys::ptrace;
use nix::sys::wait::{WaitPidFlag, waitpid};
use nix::unistd::Pid;
use std::fs::{self, File};
use std::io::{BufRead, BufReader, Write};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdout, Command, Stdio};
use std::time::Duration;

pub const HOSTPROF: &str = env!("CARGO_BIN_EXE_hostprof");

pub fn symbolizer() -> Symbolizer {
    Symbolizer::with_worker(Path::new(HOSTPROF)).unwrap()
}

pub fn recording(symbolizer: &mut Symbolizer) -> Recording {
    let entries: Vec<Entry> = symbolizer.take_definitions();
    Recording::from_entries(Header::default(), entries).unwrap()
}

pub struct Workshop(tempfile::TempDir);

impl Workshop {
    /// With `sleeper` built in it: optimised, without frame pointers, and not yet stripped.
    pub fn new(flags: &str) -> Self {
        let workshop = Self(tempfile::tempdir().unwrap());
        workshop.compile("sleeper", "sleeper.c", &format!("-rdynamic -pthread -Wl,--build-id {flags}"));
        workshop
    }

    pub fn compile(&self, output: &str, source: &str, flags: &str) {
        let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/symbols").join(source);
        let options = "-O2 -fomit-frame-pointer -fno-optimize-sibling-calls -fno-toplevel-reorder";
        self.shell(&format!("gcc {options} -o {output} '{}' {flags}", source.display()));
    }

    pub fn shell(&self, script: &str) -> String {
        let output = Command::new("sh").args(["-ec", script]).current_dir(&self.0).output().unwrap();
        assert!(output.status.success(), "{script}: {}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap()
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    /// A symbol's address according to `nm`.
    pub fn address_of(&self, symbol: &str) -> u64 {
        hex(&self.shell(&format!("nm sleeper | grep ' {symbol}$'"))[..16])
    }

    pub fn run(&self, arguments: &[&str]) -> Sleeper {
        Sleeper::start(Command::new(self.path("sleeper")).args(arguments).current_dir(&self.0))
    }
}

fn hex(text: &str) -> u64 {
    u64::from_str_radix(text.trim_start_matches("0x"), 16).unwrap()
}

pub struct Sleeper {
    process: Child,
    output: BufReader<ChildStdout>,
}

/// What a sleeper said of itself.
pub struct Asleep {
    pub copy: Copied,
    pub exported_lock: u64,
    pub private_lock: u64,
    pub callers: Vec<u64>,
}

impl Sleeper {
    pub fn start(command: &mut Command) -> Self {
        let mut process = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        Self { output: BufReader::new(process.stdout.take().unwrap()), process }
    }

    pub fn pid(&self) -> u32 {
        self.process.id()
    }

    pub fn asleep(&mut self) -> Asleep {
        let mut line = String::new();
        self.output.read_line(&mut line).unwrap();
        let numbers: Vec<u64> = line.split_whitespace().map(hex).collect();
        let thread = numbers[0] as u32;
        while !fs::read_to_string(format!("/proc/{thread}/stat")).unwrap().contains(") S ") {
            std::thread::sleep(Duration::from_millis(1));
        }
        let (exported_lock, private_lock) = (numbers[1], numbers[2]);
        Asleep {
            copy: Copied::of(thread).unwrap(),
            exported_lock,
            private_lock,
            callers: numbers[3..].into(),
        }
    }

    pub fn wake(&mut self) {
        self.process.stdin.as_ref().unwrap().write_all(b"x").unwrap();
    }
}

impl Drop for Sleeper {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}

pub struct Copied {
    registers: Sample<'static>,
    pub stack: Vec<u8>,
}

impl Copied {
    /// None if the thread has ended, or has no stack in user space.
    pub fn of(thread: u32) -> Option<Self> {
        let pid = Pid::from_raw(thread as i32);
        ptrace::seize(pid, ptrace::Options::empty()).ok()?;
        ptrace::interrupt(pid).ok()?;
        waitpid(pid, Some(WaitPidFlag::__WALL)).ok()?;
        let saved = ptrace::getregs(pid).ok()?;
        #[cfg(target_arch = "x86_64")]
        let (ip, sp, fp, lr) = (saved.rip, saved.rsp, saved.rbp, 0);
        #[cfg(target_arch = "aarch64")]
        let (ip, sp, fp, lr) = (saved.pc, saved.sp, saved.regs[29], saved.regs[30]);
        let mut stack = vec![0; 64 << 10];
        let length =
            File::open(format!("/proc/{thread}/mem")).and_then(|memory| memory.read_at(&mut stack, sp));
        ptrace::detach(pid, None).ok()?;
        stack.truncate(length.ok()?);
        Some(Self { registers: Sample { pid: thread, ip, sp, fp: Some(fp), lr, ..Sample::default() }, stack })
    }

    pub fn sample(&self) -> Sample<'_> {
        Sample { stack: &self.stack, ..self.registers }
    }
}

/// The frames outside the C library, whose names depend on what is installed. `?` has no name.
pub fn own_names(unwound: &Unwound) -> Vec<&str> {
    let own = unwound.functions.iter().filter(|function| !function.module.starts_with("libc."));
    own.map(|function| match &function.name {
        None if function.module.starts_with('[') => &function.module,
        name => name.as_deref().unwrap_or("?"),
    })
    .collect()
}
