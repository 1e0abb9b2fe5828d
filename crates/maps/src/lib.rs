//! The lines of `/proc/PID/maps`. The procfs crate refuses the whole file if one path is not UTF-8.

use std::ops::Range;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Mapping<'a> {
    pub addresses: Range<u64>,
    pub is_writable: bool,
    pub is_executable: bool,
    pub is_shared: bool,
    pub file_offset: u64,
    /// The device and inode of its file. The inode of a System V segment is its id, which can be 0.
    pub file: (&'a str, u64),
    pub path: &'a [u8],
}

impl Mapping<'_> {
    pub fn has_file(&self) -> bool {
        self.file.0 != "00:00"
    }
}

/// The id under which `/proc` shows a process's memory: its pid or, once its main thread has exited,
/// the id of another thread.
pub fn live_thread(pid: u32) -> u32 {
    // A thread leaves its namespaces as it exits, and anyone may look for this file.
    let lives = |tid: &u32| std::fs::metadata(format!("/proc/{tid}/net/dev")).is_ok();
    if lives(&pid) {
        return pid;
    }
    let threads = std::fs::read_dir(format!("/proc/{pid}/task")).into_iter().flatten();
    threads.filter_map(|thread| thread.ok()?.file_name().to_str()?.parse().ok()).find(lives).unwrap_or(pid)
}

/// A mapping's path under `/proc/PID`.
pub fn link(addresses: &Range<u64>) -> String {
    format!("map_files/{:x}-{:x}", addresses.start, addresses.end)
}

pub fn parse(maps: &[u8]) -> impl Iterator<Item = Mapping<'_>> {
    maps.split(|byte| *byte == b'\n').filter_map(|line| {
        let mut fields = line.splitn(6, |byte| *byte == b' ');
        let mut text = || str::from_utf8(fields.next()?).ok();
        let hex = |text| u64::from_str_radix(text, 16).ok();
        let ((start, end), rights) = (text()?.split_once('-')?, text()?);
        Some(Mapping {
            addresses: hex(start)?..hex(end)?,
            is_writable: rights.contains('w'),
            is_executable: rights.contains('x'),
            is_shared: rights.ends_with('s'),
            file_offset: hex(text()?)?,
            file: (text()?, text()?.parse().ok()?),
            path: fields.next().unwrap_or_default().trim_ascii_start(),
        })
    })
}
