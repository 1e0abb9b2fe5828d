//! One process's `stat` file, and its CPU clock.

use super::files::{self, Root};
use std::sync::LazyLock;

/// Microseconds in the clock tick that `/proc` counts in.
pub static TICK_US: LazyLock<u64> = LazyLock::new(|| 1_000_000 / procfs::ticks_per_second());

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Stat {
    pub name: String,
    pub state: char,
    pub parent: u32,
    pub threads: u64,
    pub started: u64,
    /// These four include the children that it has waited for.
    pub minor_faults: u64,
    pub major_faults: u64,
    pub user_us: u64,
    pub system_us: u64,
    /// The children's part of `minor_faults`. It rises whenever one is waited for.
    pub inherited_faults: u64,
    pub is_kernel_thread: bool,
    pub io_wait_us: u64,
}

impl Stat {
    pub fn of(root: &Root, pid: u32) -> Option<Self> {
        Self::parse(&files::text(root.process(pid, "stat"))?)
    }

    pub fn parse(text: &str) -> Option<Self> {
        const PF_KTHREAD: u64 = 0x0020_0000;
        let (name, rest) = text.split_once('(')?.1.rsplit_once(") ")?;
        // Indexed by the field numbers of proc_pid_stat(5).
        let mut field = [0u64; 43];
        for (slot, word) in field[3..].iter_mut().zip(rest.split(' ')) {
            *slot = word.parse().unwrap_or(0);
        }
        Some(Self {
            name: name.into(),
            state: rest.chars().next()?,
            parent: field[4] as u32,
            threads: field[20],
            started: field[22],
            minor_faults: field[10] + field[11],
            major_faults: field[12] + field[13],
            user_us: (field[14] + field[16]) * *TICK_US,
            system_us: (field[15] + field[17]) * *TICK_US,
            inherited_faults: field[11],
            is_kernel_thread: field[9] & PF_KTHREAD != 0,
            io_wait_us: field[42] * *TICK_US,
        })
    }

    /// A process whose first thread has exited shows as a zombie while its other threads run.
    pub fn is_dead(&self) -> bool {
        matches!(self.state, 'Z' | 'X') && self.threads <= 1
    }
}

/// A process's CPU time, for a tenth of the cost of its `stat` file and to the nanosecond.
pub fn cpu_nanoseconds(pid: u32) -> Option<u64> {
    // What clock_getcpuclockid returns, without its system call.
    let clock = nix::time::ClockId::from_raw(!(pid as i32) << 3 | 2);
    Some(std::time::Duration::from(clock.now().ok()?).as_nanos() as u64)
}

pub static PAGE_BYTES: LazyLock<u64> = LazyLock::new(procfs::page_size);

/// The numbered entries of a directory such as `/proc`, each with its inode number.
pub fn numbered(directory: impl AsRef<std::path::Path>) -> impl Iterator<Item = (u32, u64)> {
    use std::os::unix::fs::DirEntryExt;
    let entries = std::fs::read_dir(directory).into_iter().flatten().flatten();
    entries.filter_map(|entry| Some((entry.file_name().to_str()?.parse().ok()?, entry.ino())))
}

/// The first processor's part of `/proc/cpuinfo`. The whole file is slow to make on a large host.
pub fn first_cpuinfo(root: &Root) -> String {
    use std::io::BufRead;
    let file = std::fs::File::open(root.path("proc/cpuinfo")).map(std::io::BufReader::new);
    let lines = file.into_iter().flat_map(|file| file.lines().map_while(Result::ok));
    lines.take_while(|line| !line.is_empty()).map(|line| line + "\n").collect()
}
