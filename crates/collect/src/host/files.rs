//! Reading the kernel's text files cheaply.

use std::fs::File;
use std::io::{self, Read};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

/// The directory that holds `proc` and `sys`.
#[derive(Clone, Debug)]
pub struct Root(pub PathBuf);

impl Root {
    pub fn path(&self, relative: impl AsRef<Path>) -> PathBuf {
        let relative = relative.as_ref();
        self.0.join(relative.strip_prefix("/").unwrap_or(relative))
    }

    /// Whether the files describe the kernel that answers our system calls.
    pub fn is_live(&self) -> bool {
        self.0 == Path::new("/")
    }

    /// A file of a process. Most of them describe its first thread, and are empty or gone once that
    /// has exited, so another thread's stand in.
    pub fn process(&self, pid: u32, file: &str) -> PathBuf {
        let outlives_first_thread = ["stat", "io", "comm"].contains(&file) || file.starts_with("task");
        let id = if outlives_first_thread || !self.is_live() { pid } else { hostprof_maps::live_thread(pid) };
        self.0.join(format!("proc/{id}/{file}"))
    }

    pub fn text(&self, relative: impl AsRef<Path>) -> Option<String> {
        text(self.path(relative))
    }

    pub fn file(&self, relative: impl AsRef<Path>) -> KernelFile {
        KernelFile::new(self.path(relative))
    }
}

/// A file that is read again and again through one descriptor.
pub struct KernelFile {
    path: PathBuf,
    file: Option<File>,
    keep_open: bool,
    /// The kernel hands out a table a page at a time, and any other file at once.
    is_table: bool,
}

impl KernelFile {
    pub fn new(path: PathBuf) -> Self {
        Self { path, file: None, keep_open: true, is_table: false }
    }

    pub fn table(self) -> Self {
        Self { is_table: true, ..self }
    }

    pub fn keep_open(self, keep_open: bool) -> Self {
        Self { keep_open, ..self }
    }

    pub fn read<'a>(&mut self, buffer: &'a mut Buffer) -> io::Result<&'a str> {
        let file = self.file.take().map_or_else(|| File::open(&self.path), Ok)?;
        let bytes = &mut buffer.0;
        let mut length = 0;
        loop {
            if length == bytes.len() {
                bytes.resize((length * 2).max(16 << 10), 0);
            }
            let count = file.read_at(&mut bytes[length..], length as u64)?;
            length += count;
            if count == 0 || (!self.is_table && length < bytes.len()) {
                break;
            }
        }
        self.file = self.keep_open.then_some(file);
        let bytes = &mut bytes[..length];
        // A process may give itself any bytes as a name.
        if !bytes.is_ascii() {
            bytes.iter_mut().filter(|byte| !byte.is_ascii()).for_each(|byte| *byte = b'?');
        }
        std::str::from_utf8(bytes).map_err(io::Error::other)
    }

    pub fn number(&mut self, buffer: &mut Buffer) -> Option<u64> {
        numbers(self.read(buffer).ok()?).next()
    }

    pub fn failure(&self, error: &io::Error) -> String {
        format!("cannot read {}: {error}", self.path.display())
    }
}

#[derive(Default)]
pub struct Buffer(Vec<u8>);

/// A whole file, trimmed.
pub fn text(path: impl AsRef<Path>) -> Option<String> {
    // These files state no size, and the standard library would start with reads of 32 bytes.
    let mut bytes = Vec::with_capacity(4096);
    File::open(path).ok()?.take(u64::MAX).read_to_end(&mut bytes).ok()?;
    Some(String::from_utf8_lossy(&bytes).trim().to_owned())
}

pub fn number(path: impl AsRef<Path>) -> Option<u64> {
    numbers(&text(path)?).next()
}

/// The names in a directory, sorted. Empty if it cannot be read.
pub fn names(directory: impl AsRef<Path>) -> Vec<String> {
    let entries = std::fs::read_dir(directory).into_iter().flatten().flatten();
    let mut names: Vec<_> = entries.map(|entry| entry.file_name().to_string_lossy().into_owned()).collect();
    names.sort_unstable();
    names
}

/// The leading words of `text` that are numbers.
pub fn numbers(text: &str) -> impl Iterator<Item = u64> {
    text.split_ascii_whitespace().map_while(|word| word.parse().ok())
}

/// The values of some keys, in lines of the form `key value` or `key: value unit`.
pub fn lookup<const N: usize>(text: &str, keys: [&str; N]) -> [Option<u64>; N] {
    let mut values = [None; N];
    for (key, rest) in text.lines().filter_map(|line| line.split_once([' ', ':'])) {
        if let Some(index) = keys.iter().position(|wanted| *wanted == key) {
            values[index] = numbers(rest).next();
            if values.iter().all(Option::is_some) {
                break;
            }
        }
    }
    values
}

/// The rest of the line that starts with `key` and a colon.
pub fn field<'a>(text: &'a str, key: &str) -> Option<&'a str> {
    text.lines().find_map(|line| Some(line.strip_prefix(key)?.trim_start().strip_prefix(':')?.trim()))
}
